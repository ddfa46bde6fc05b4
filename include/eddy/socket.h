/*
 * What a stream can do because it is a socket: addresses, options and, on a Unix socket, the peer's
 * credentials and passing descriptors.
 *
 * These calls fail with -ENOTSOCK on a pipe, a terminal or a file, and with -ENOTCONN on a stream
 * that has no descriptor, as while it is connecting.
 */
#ifndef EDDY_SOCKET_H
#define EDDY_SOCKET_H

#include <eddy/address.h>

#include <sys/types.h>

EDDY_BEGIN_DECLS

/** Stores the peer's address. After a reset it fails with -ENOTCONN. A failure zeroes `address`. */
EDDY_API int eddy_stream_peer(const eddy_stream *stream, eddy_address *address);

/** As eddy_stream_peer(), for this side. */
EDDY_API int eddy_stream_local(const eddy_stream *stream, eddy_address *address);

/**
 * Sets after how much silence TCP probes the peer, as eddy_server_options.keep_alive does: 0 is
 * 60 s, and EDDY_FOREVER is never. On a Unix socket, which needs no probes, it does nothing.
 */
EDDY_API int eddy_stream_set_keep_alive(eddy_stream *stream, eddy_ns silence);

/** Sets the kernel's buffers, in bytes. It may round or limit them. 0 leaves one as it is. */
EDDY_API int eddy_stream_set_buffers(eddy_stream *stream, size_t send_size, size_t receive_size);

/** Who a process was when it connected, listened or made the pair of sockets. */
typedef struct eddy_credentials {
    /** The effective user and group. */
    uid_t user;
    gid_t group;
    /** 0 if the system can't say. The process may have gone, and another have its number. */
    pid_t process;
} eddy_credentials;

/**
 * Stores the credentials of a Unix socket's peer. On TCP it fails with -ENOTSUP. After any failure
 * the user and the group are -1, which is nobody's.
 */
EDDY_API int eddy_stream_peer_credentials(const eddy_stream *stream, eddy_credentials *credentials);

enum {
    /** The most descriptors that one write can carry. */
    EDDY_MOST_FDS = 253,
};

/**
 * As eddy_stream_write(), and passes `count` descriptors along with the first byte. They are
 * duplicated, so the caller may close its own at once. The peer takes them in its `fds` handler.
 * It also returns EDDY_STREAM_FULL once about 128 descriptors are queued. On macOS, a socket can
 * lose its input unless you keep it open until the peer has it.
 *
 * These failures leave the stream as it was: -EINVAL for no data or too many descriptors, -EBADF,
 * -EMFILE, and -ENOTSUP unless it is a Unix socket without a filter. A stream that is connecting
 * takes the write, and fails later if it turns out to be TCP.
 */
EDDY_API int eddy_stream_write_fds(eddy_stream *stream, const void *data, size_t size,
                                   const int *fds, size_t count);

EDDY_END_DECLS

#endif
