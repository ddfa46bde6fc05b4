/* The system calls that differ between systems. They fail with a negative errno and no message. */
#ifndef EDDY_TRANSPORT_SYSTEM_H
#define EDDY_TRANSPORT_SYSTEM_H

#include "config.h"

#include <eddy/loop.h>

#include <limits.h>
#include <sys/socket.h>
#include <sys/uio.h>

/* Only for a descriptor that nobody else has. */
int eddy_set_nonblocking(int fd);

/* Whoever shares the open file can change the answer at any time. */
bool eddy_is_nonblocking(int fd);

/* Both return a socket that is non-blocking and close-on-exec. */
int eddy_socket_open(int family, int type);
int eddy_socket_accept(int listener);

/* How a connect() went, once its socket is writable. */
int eddy_socket_connect_result(int fd);

/* False once the connection has been reset or has timed out. */
bool eddy_socket_is_connected(int fd);

int eddy_socket_set(int fd, int level, int name, int value);

/* Lets several sockets listen on one port, with the load shared out where the system can. */
int eddy_socket_share_port(int fd);

/* Probes a TCP peer after `idle` of silence: 0 for the default, or EDDY_FOREVER for never. */
int eddy_socket_keep_alive(int fd, eddy_ns idle);

/* 0 leaves one as it is, and a size that is too large is cut down. */
int eddy_socket_size_buffers(int fd, size_t send_size, size_t receive_size);

/* Both of those, though keep-alive only on TCP. */
int eddy_socket_configure(int fd, int family, eddy_ns keep_alive, size_t send_size,
                          size_t receive_size);

int eddy_socket_no_delay(int fd);

/* Has the close that follows reset the connection. */
void eddy_socket_reset(int fd);

/* Bytes that wait to be read; and of those written, the unacknowledged and the unsent. */
size_t eddy_bytes_arrived(int fd);
size_t eddy_bytes_unacknowledged(int fd);
size_t eddy_bytes_unsent(int fd);

/* As sockatmark(), whose glibc form draws a warning from valgrind. */
bool eddy_is_at_urgent_byte(int fd);

/* Never waits, and raises no SIGPIPE. If `more_follows`, a short packet may be held back. */
ssize_t eddy_socket_send(int fd, const struct msghdr *message, bool more_follows);

/* Neither raises SIGPIPE. The second fails with -ENOTSUP where it can't be used. */
ssize_t eddy_quiet_writev(int fd, const struct iovec *pieces, size_t count);
ssize_t eddy_quiet_sendfile(int fd, int file, uint64_t offset, size_t size);

/* Opens a pipe that never waits and holds `size` bytes. Fails with -ENOTSUP where none splices. */
int eddy_splice_pipe_open(int ends[2], int size);

/* From a socket into such a pipe, and out to one, with no SIGPIPE. A blocking socket waits. */
ssize_t eddy_splice_in(int fd, int pipe, size_t size);
ssize_t eddy_splice_out(int pipe, int fd, size_t size);

/* These never wait, whatever the descriptor's mode, or else they fail with -ENOTSUP. */
ssize_t eddy_read_now(int fd, void *buffer, size_t size);
ssize_t eddy_quiet_writev_now(int fd, const struct iovec *pieces, size_t count);

/*
 * As eddy_quiet_writev() or, with `now`, eddy_quiet_writev_now(), in one system call where they
 * take three. Fails with -ENOTSUP, as it always does before Linux 6.18.
 */
ssize_t eddy_writev_no_signal(int fd, const struct iovec *pieces, size_t count, bool now);

bool eddy_is_pty_master(int fd);

/* Opens a pipe or a terminal again, with flags of its own. Fails with -ENOTSUP. */
int eddy_reopen_nonblocking(int fd, int access);

#endif
