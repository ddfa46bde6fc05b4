/* The connector: outgoing connections, by name or by address. */
#ifndef EDDY_CONNECTOR_H
#define EDDY_CONNECTOR_H

#include <eddy/filter.h>

EDDY_BEGIN_DECLS

/** Options for eddy_connect(). Zero is the default for each. */
typedef struct eddy_connect_options {
    /** sizeof(eddy_connect_options). */
    size_t size;
    /** For the look-up and all attempts together. The default is 30 s; EDDY_FOREVER is none. */
    eddy_ns timeout;
    /** The head start of each address over the next. The default is 250 ms, the least 10 ms. */
    eddy_ns attempt_delay;
    /** Leaves Nagle's algorithm on, instead of setting TCP_NODELAY. */
    bool nagle;
    /** Leave these zero. */
    bool reserved[7];
    /** A filter to push onto the stream, and the `arg` of its `open`. The default is none. */
    const eddy_filter_ops *filter;
    void *filter_arg;
    /**
     * A numeric address to connect from, with or without a port, or "unix:@name". Only its family
     * is then tried.
     */
    const char *local_address;
    /** As in eddy_server_options: when TCP starts to probe, and the kernel's buffers. */
    eddy_ns keep_alive;
    size_t send_buffer, receive_buffer;
} eddy_connect_options;

/**
 * Starts to connect to "host:port", "[::1]:port", a bare port (on 127.0.0.1) or "unix:path", and
 * returns the stream at once. It can be written, piped and ended straight away, and
 * eddy_stream_close() cancels it. `options` and `handlers` may be NULL.
 *
 * A name is resolved by getaddrinfo() on other threads. Its IPv6 and IPv4 addresses are raced as
 * RFC 8305 describes, up to 16 of each, and the first to connect wins.
 *
 * The outcome is `connect`, or else `error` and `close`: -ETIMEDOUT, -ENOENT for an unknown name,
 * -EAGAIN for a look-up that failed for now, or the error of the last attempt, such as
 * -ECONNREFUSED. The call itself fails only with EINVAL for a malformed address, ENOMEM, or
 * ECANCELED while the loop is being freed. A NULL `loop` keeps the error of the call that returned
 * it.
 */
EDDY_API eddy_stream *eddy_connect(eddy_loop *loop, const char *address,
                                   const eddy_connect_options *options,
                                   const eddy_stream_handlers *handlers, void *arg);

EDDY_END_DECLS

#endif
