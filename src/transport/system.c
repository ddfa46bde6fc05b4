#include "system.h"

#include "base/descriptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#if EDDY_HAVE_LINUX_SENDFILE
#include <sys/sendfile.h>
#endif

static ssize_t or_errno(ssize_t result)
{
    return result < 0 ? -errno : result;
}

int eddy_set_nonblocking(int fd)
{
    int mode = fcntl(fd, F_GETFL);
    return mode < 0 || fcntl(fd, F_SETFL, mode | O_NONBLOCK) < 0 ? -errno : 0;
}

bool eddy_is_nonblocking(int fd)
{
    int mode = fcntl(fd, F_GETFL);
    return mode >= 0 && mode & O_NONBLOCK;
}

#if EDDY_HAVE_ACCEPT4
int eddy_socket_open(int family, int type)
{
    return (int)or_errno(fd_off_stdio(socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)));
}

int eddy_socket_accept(int listener)
{
    return (int)or_errno(fd_off_stdio(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)));
}
#else
static int set_up(int fd)
{
    if (fd < 0)
        return -errno;
    int error = fcntl(fd, F_SETFD, FD_CLOEXEC) < 0 ? -errno : eddy_set_nonblocking(fd);
    if (error < 0) {
        close(fd);
        return error;
    }
    return fd;
}

int eddy_socket_open(int family, int type)
{
    return set_up(fd_off_stdio(socket(family, type, 0)));
}

int eddy_socket_accept(int listener)
{
    return set_up(fd_off_stdio(accept(listener, NULL, NULL)));
}
#endif

int eddy_socket_connect_result(int fd)
{
    struct sockaddr_storage peer = {0}, local = {0};
    socklen_t peer_size = sizeof peer;
    socklen_t local_size = sizeof local;
    if (getsockname(fd, (struct sockaddr *)&local, &local_size) < 0)
        return -errno;
    /* With nobody listening on a local port, TCP may pick that very port and answer itself. */
    if (local.ss_family != AF_UNIX && getpeername(fd, (struct sockaddr *)&peer, &peer_size) == 0)
        return memcmp(&peer, &local, local_size) == 0 ? -ECONNREFUSED : 0;
    /* The peer has answered and gone. Asking for the error would clear it; reading finds it. */
    if (eddy_bytes_arrived(fd))
        return 0;
    int error = 0;
    socklen_t size = sizeof error;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
        return -errno;
    /* libkqueue takes the error first. On BSD, a Unix socket whose peer has closed has no peer. */
    return error || local.ss_family == AF_UNIX ? -error : -ECONNREFUSED;
}

bool eddy_socket_is_connected(int fd)
{
    struct sockaddr_storage peer;
    return getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){sizeof peer}) == 0;
}

#ifdef SO_REUSEPORT_LB
#define SHARE_PORT SO_REUSEPORT_LB
#else
#define SHARE_PORT SO_REUSEPORT
#endif

int eddy_socket_set(int fd, int level, int name, int value)
{
    return (int)or_errno(setsockopt(fd, level, name, &value, sizeof value));
}

int eddy_socket_share_port(int fd)
{
    return eddy_socket_set(fd, SOL_SOCKET, SHARE_PORT, 1);
}

#ifndef TCP_KEEPIDLE
#define TCP_KEEPIDLE TCP_KEEPALIVE
#endif

int eddy_socket_keep_alive(int fd, eddy_ns idle)
{
    enum {
        USUAL_SECONDS = 60,
        MOST_SECONDS = 32767,
        PROBES = 6,
    };
    int error = eddy_socket_set(fd, SOL_SOCKET, SO_KEEPALIVE, idle != EDDY_FOREVER);
    if (error || idle == EDDY_FOREVER)
        return error;
    eddy_ns wanted = idle > 0 ? (idle - 1) / EDDY_SEC(1) + 1 : USUAL_SECONDS;
    int seconds = wanted < MOST_SECONDS ? (int)wanted : MOST_SECONDS;
    if ((error = eddy_socket_set(fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds)) ||
        (error = eddy_socket_set(fd, IPPROTO_TCP, TCP_KEEPINTVL, (seconds + PROBES - 1) / PROBES)))
        return error;
    return eddy_socket_set(fd, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
}

/* The BSDs refuse a size that is too large, where Linux cuts it down. */
static int size_buffer(int fd, int name, size_t size)
{
    int error = 0;
    for (int left = size < INT_MAX ? (int)size : INT_MAX; left; left /= 2)
        if ((error = eddy_socket_set(fd, SOL_SOCKET, name, left)) != -ENOBUFS)
            break;
    return error;
}

int eddy_socket_size_buffers(int fd, size_t send_size, size_t receive_size)
{
    int error = size_buffer(fd, SO_SNDBUF, send_size);
    return error ? error : size_buffer(fd, SO_RCVBUF, receive_size);
}

int eddy_socket_configure(int fd, int family, eddy_ns keep_alive, size_t send_size,
                          size_t receive_size)
{
    int error = family == AF_UNIX ? 0 : eddy_socket_keep_alive(fd, keep_alive);
    return error ? error : eddy_socket_size_buffers(fd, send_size, receive_size);
}

int eddy_socket_no_delay(int fd)
{
    return eddy_socket_set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

void eddy_socket_reset(int fd)
{
    struct linger reset = {.l_onoff = 1};
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
}

/* Callers set `count` first: valgrind doesn't know all requests, and would warn users. */
#define ASK_COUNT(fd, request, count)                                                              \
    (ioctl(fd, request, &(count)) == 0 && (count) > 0 ? (size_t)(count) : 0)

size_t eddy_bytes_arrived(int fd)
{
    int count = 0;
    return ASK_COUNT(fd, FIONREAD, count);
}

bool eddy_is_at_urgent_byte(int fd)
{
    int count = 0;
    return ASK_COUNT(fd, SIOCATMARK, count);
}

#if defined FIONWRITE
size_t eddy_bytes_unacknowledged(int fd)
{
    int count = 0;
    return ASK_COUNT(fd, FIONWRITE, count);
}
#elif defined SO_NWRITE
size_t eddy_bytes_unacknowledged(int fd)
{
    int count;
    socklen_t size = sizeof count;
    return getsockopt(fd, SOL_SOCKET, SO_NWRITE, &count, &size) == 0 && count > 0 ? (size_t)count
                                                                                  : 0;
}
#else
size_t eddy_bytes_unacknowledged(int fd)
{
    int count = 0;
    return ASK_COUNT(fd, TIOCOUTQ, count);
}
#endif

#ifdef __linux__
size_t eddy_bytes_unsent(int fd)
{
    /* SIOCOUTQNSD, whose header musl lacks. */
    enum {
        OUTPUT_NOT_SENT = 0x894B
    };
    int count = 0;
    return ASK_COUNT(fd, OUTPUT_NOT_SENT, count);
}
#else
size_t eddy_bytes_unsent(int fd)
{
    return eddy_bytes_unacknowledged(fd);
}
#endif

/* macOS says EPROTOTYPE while the peer is closing. */
static ssize_t or_reset(ssize_t result)
{
    return result == -EPROTOTYPE ? -ECONNRESET : result;
}

/* On these two, a send on a blocking socket waits despite MSG_DONTWAIT, but not with MSG_NBIO. */
#ifdef __APPLE__
#define SEND_NOW 0x20000
#elif defined __NetBSD__
#define SEND_NOW (MSG_DONTWAIT | MSG_NBIO)
#else
#define SEND_NOW MSG_DONTWAIT
#endif

#ifndef MSG_MORE
#define MSG_MORE 0
#endif

ssize_t eddy_socket_send(int fd, const struct msghdr *message, bool more_follows)
{
    const struct iovec *first = message->msg_iov;
    int flags = SEND_NOW | MSG_NOSIGNAL | (more_follows ? MSG_MORE : 0);
    ssize_t result = or_errno(message->msg_iovlen == 1 && !message->msg_control
                                  ? send(fd, first->iov_base, first->iov_len, flags)
                                  : sendmsg(fd, message, flags));
    return or_reset(result);
}

/* SIGPIPE is blocked for the length of a call that has no MSG_NOSIGNAL, and taken if it came. */
struct sigpipe_guard {
    sigset_t only, before;
    bool was_pending;
};

static bool sigpipe_is_pending(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGPIPE) == 1;
}

static void guard_begin(struct sigpipe_guard *guard)
{
    sigemptyset(&guard->only);
    sigaddset(&guard->only, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &guard->only, &guard->before);
    guard->was_pending = sigismember(&guard->before, SIGPIPE) == 1 && sigpipe_is_pending();
}

#if EDDY_HAVE_SIGTIMEDWAIT
static void take_signal(const sigset_t *signals)
{
    while (sigtimedwait(signals, NULL, &(struct timespec){0}) < 0 && errno == EINTR)
        continue;
}
#else
static void take_signal(const sigset_t *signals)
{
    int taken;
    if (sigpipe_is_pending())
        sigwait(signals, &taken);
}
#endif

/* A call that the reader's leaving cuts short raises the signal too, yet returns its count. */
static ssize_t guard_end(const struct sigpipe_guard *guard, ssize_t result, size_t size)
{
    if (!guard->was_pending && (result == -EPIPE || (result >= 0 && (size_t)result < size)))
        take_signal(&guard->only);
    pthread_sigmask(SIG_SETMASK, &guard->before, NULL);
    return result;
}

static size_t size_of(const struct iovec *pieces, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].iov_len;
    return size;
}

#ifdef F_SETNOSIGPIPE
/*
 * macOS gives the signal to any thread that doesn't block it, so only this flag keeps it off.
 * Others may share the flag and count on the signal, so it is set for no longer than the write.
 */
static ssize_t write_pieces(int fd, const struct iovec *pieces, size_t count)
{
    bool has_set = fcntl(fd, F_GETNOSIGPIPE) == 0 && fcntl(fd, F_SETNOSIGPIPE, 1) == 0;
    ssize_t result = or_errno(writev(fd, pieces, (int)count));
    if (has_set)
        fcntl(fd, F_SETNOSIGPIPE, 0);
    return result;
}
#else
static ssize_t write_pieces(int fd, const struct iovec *pieces, size_t count)
{
    return or_errno(writev(fd, pieces, (int)count));
}
#endif

ssize_t eddy_quiet_writev(int fd, const struct iovec *pieces, size_t count)
{
    struct sigpipe_guard guard;
    guard_begin(&guard);
    return guard_end(&guard, write_pieces(fd, pieces, count), size_of(pieces, count));
}

#ifdef RWF_NOWAIT
static ssize_t or_unsupported(ssize_t result)
{
    return result == -ENOSYS || result == -EINVAL || result == -EPERM ? -ENOTSUP : result;
}

ssize_t eddy_read_now(int fd, void *buffer, size_t size)
{
    return or_unsupported(or_errno(preadv2(fd, &(struct iovec){buffer, size}, 1, -1, RWF_NOWAIT)));
}

ssize_t eddy_quiet_writev_now(int fd, const struct iovec *pieces, size_t count)
{
    struct sigpipe_guard guard;
    guard_begin(&guard);
    ssize_t result = or_errno(pwritev2(fd, pieces, (int)count, -1, RWF_NOWAIT));
    return or_unsupported(guard_end(&guard, result, size_of(pieces, count)));
}

ssize_t eddy_writev_no_signal(int fd, const struct iovec *pieces, size_t count, bool now)
{
    /* RWF_NOSIGNAL, which most headers lack. */
    enum {
        NO_SIGNAL = 0x100
    };
    int flags = NO_SIGNAL | (now ? RWF_NOWAIT : 0);
    return or_unsupported(or_errno(pwritev2(fd, pieces, (int)count, -1, flags)));
}
#else
ssize_t eddy_writev_no_signal(int fd, const struct iovec *pieces, size_t count, bool now)
{
    (void)fd, (void)pieces, (void)count, (void)now;
    return -ENOTSUP;
}

ssize_t eddy_read_now(int fd, void *buffer, size_t size)
{
    (void)fd, (void)buffer, (void)size;
    return -ENOTSUP;
}

ssize_t eddy_quiet_writev_now(int fd, const struct iovec *pieces, size_t count)
{
    (void)fd, (void)pieces, (void)count;
    return -ENOTSUP;
}
#endif

#ifdef __NetBSD__
static bool is_device_at(int fd, const char *path)
{
    struct stat own, named;
    return fstat(fd, &own) == 0 && stat(path, &named) == 0 && own.st_rdev == named.st_rdev;
}
#endif

bool eddy_is_pty_master(int fd)
{
    char name[128];
    if (ptsname_r(fd, name, sizeof name) != 0)
        return false;
#ifdef __NetBSD__
    /* There a slave gives its name too. */
    return !is_device_at(fd, name) && !is_device_at(fd, "/dev/tty");
#else
    return true;
#endif
}

static bool find_path(int fd, char *path, size_t size)
{
#ifdef __linux__
    return snprintf(path, size, "/proc/self/fd/%d", fd) > 0;
#else
    return ttyname_r(fd, path, size) == 0;
#endif
}

int eddy_reopen_nonblocking(int fd, int access)
{
    char path[256];
    /* Opening a pseudo-terminal's master again would make a new one. */
    if (eddy_is_pty_master(fd) || !find_path(fd, path, sizeof path))
        return -ENOTSUP;
    int own = fd_off_stdio(open(path, access | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    return own < 0 ? -ENOTSUP : own;
}

#if EDDY_HAVE_LINUX_SENDFILE
static ssize_t send_file(int fd, int file, off_t offset, size_t size)
{
    return or_errno(sendfile(fd, file, &offset, size));
}
#elif EDDY_HAVE_FREEBSD_SENDFILE
static ssize_t send_file(int fd, int file, off_t offset, size_t size)
{
    off_t sent = 0;
    return sendfile(file, fd, offset, size, NULL, &sent, 0) == 0 || sent ? (ssize_t)sent : -errno;
}
#elif EDDY_HAVE_DARWIN_SENDFILE
static ssize_t send_file(int fd, int file, off_t offset, size_t size)
{
    off_t sent = (off_t)size;
    if (sendfile(file, fd, offset, &sent, NULL, 0) == 0)
        return (ssize_t)sent;
    return (errno == EAGAIN || errno == EINTR) && sent ? (ssize_t)sent : -errno;
}
#else
static ssize_t send_file(int fd, int file, off_t offset, size_t size)
{
    (void)fd;
    (void)file;
    (void)offset;
    (void)size;
    return -ENOTSUP;
}
#endif

ssize_t eddy_quiet_sendfile(int fd, int file, uint64_t offset, size_t size)
{
    struct sigpipe_guard guard;
    guard_begin(&guard);
    ssize_t result = guard_end(&guard, send_file(fd, file, (off_t)offset, size), size);
    bool unsuited =
        result == -EINVAL || result == -ENOSYS || result == -ENOTSOCK || result == -EOPNOTSUPP;
    return unsuited ? -ENOTSUP : or_reset(result);
}

#if EDDY_HAVE_SPLICE
int eddy_splice_pipe_open(int ends[2], int size)
{
    if (pipe2(ends, O_NONBLOCK | O_CLOEXEC) < 0)
        return -errno;
    ends[0] = fd_off_stdio(ends[0]);
    ends[1] = fd_off_stdio(ends[1]);
    if (ends[0] >= 0 && ends[1] >= 0 && fcntl(ends[1], F_SETPIPE_SZ, size) >= 0)
        return 0;
    int error = -errno;
    for (int i = 0; i < 2; i++)
        if (ends[i] >= 0)
            close(ends[i]);
    return error;
}

static ssize_t move_bytes(int from, int to, size_t size)
{
    return or_errno(splice(from, NULL, to, NULL, size, SPLICE_F_NONBLOCK));
}
#else
int eddy_splice_pipe_open(int ends[2], int size)
{
    (void)size;
    ends[0] = ends[1] = -1;
    return -ENOTSUP;
}

static ssize_t move_bytes(int from, int to, size_t size)
{
    (void)from, (void)to, (void)size;
    return -ENOTSUP;
}
#endif

ssize_t eddy_splice_in(int fd, int pipe, size_t size)
{
    return move_bytes(fd, pipe, size);
}

ssize_t eddy_splice_out(int pipe, int fd, size_t size)
{
    struct sigpipe_guard guard;
    guard_begin(&guard);
    return guard_end(&guard, move_bytes(pipe, fd, size), size);
}
