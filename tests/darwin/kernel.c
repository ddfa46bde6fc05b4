#include "kernel.h"

#include "support/real_call.h"
#include "support/test.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum {
    DARWIN_MSG_NBIO = 0x20000,
    FIRST_DATAGRAM_BUFFER = 9216,
    LARGEST_BUFFER = 8 << 20,
    USUAL_KEEP_ALIVE = 7200,
    MOST_FDS = 1024,
};

_Thread_local struct darwin darwin = {.library_folder = "/usr/local/lib/"};

static bool refuses_sigpipe[MOST_FDS];

static void ignore(int fd)
{
    (void)fd;
}

int count_fds(void)
{
    return (int)for_each_new_fd(ignore);
}

static int fail(int error)
{
    errno = error;
    return -1;
}

static int meet_closing_peer(void)
{
    darwin.is_peer_closing = false;
    return fail(EPROTOTYPE);
}

static int option_of(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (command == F_GETNOSIGPIPE)
        return refuses_sigpipe[fd];
    if (command != F_SETNOSIGPIPE)
        return REAL(fcntl)(fd, command, argument);
    refuses_sigpipe[fd] = (int)(intptr_t)argument;
    return 0;
}

ssize_t pwritev2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    return fail(ENOSYS);
}

/* The signal goes to any thread that doesn't block it, so a mask is no protection. */
ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    ssize_t result = REAL(writev)(fd, pieces, count);
    CHECK(result >= 0 || errno != EPIPE || refuses_sigpipe[fd]);
    return result;
}

/* The end of the input is a hang-up for whoever asks about input, and hides the room for output. */
int poll(struct pollfd *entries, nfds_t count, int timeout)
{
    int ready = REAL(poll)(entries, count, timeout);
    for (struct pollfd *entry = entries; entry < entries + count; entry++) {
        struct pollfd end = {.fd = entry->fd, .events = POLLRDHUP};
        if (entry->revents & POLLIN && REAL(poll)(&end, 1, 0) && end.revents & POLLRDHUP)
            entry->revents = POLLIN | POLLHUP;
    }
    return ready;
}

int socket(int family, int type, int protocol)
{
    int fd = REAL(socket)(family, type, protocol), half = FIRST_DATAGRAM_BUFFER / 2;
    if (fd >= 0 && option_of(fd, SO_TYPE) == SOCK_DGRAM) {
        CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &half, sizeof half));
        CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &half, sizeof half));
    }
    return fd;
}

int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    if (level == SOL_SOCKET && (name == SO_SNDBUF || name == SO_RCVBUF) &&
        *(const int *)value > LARGEST_BUFFER)
        return fail(ENOBUFS);
    if (level == IPPROTO_IP && option_of(fd, SO_DOMAIN) == AF_INET6)
        return fail(EINVAL);
    const struct ipv6_mreq *request = value;
    if (level != IPPROTO_IPV6 || (name != IPV6_JOIN_GROUP && name != IPV6_LEAVE_GROUP) ||
        !IN6_IS_ADDR_V4MAPPED(&request->ipv6mr_multiaddr))
        return REAL(setsockopt)(fd, level, name, value, size);
    struct ip_mreqn plain = {.imr_ifindex = (int)request->ipv6mr_interface};
    memcpy(&plain.imr_multiaddr, &request->ipv6mr_multiaddr.s6_addr[12], sizeof(struct in_addr));
    name = name == IPV6_JOIN_GROUP ? IP_ADD_MEMBERSHIP : IP_DROP_MEMBERSHIP;
    return REAL(setsockopt)(fd, IPPROTO_IP, name, &plain, sizeof plain);
}

int accept4(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    int fd = REAL(accept4)(listener, address, size, flags);
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){USUAL_KEEP_ALIVE}, sizeof(int));
    return fd;
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    if (darwin.is_peer_closing)
        return meet_closing_peer();
    if (message->msg_control && darwin.is_too_full_for_fds) {
        darwin.refusals++;
        return fail(EMSGSIZE);
    }
    if (flags & DARWIN_MSG_NBIO)
        flags ^= DARWIN_MSG_NBIO | MSG_DONTWAIT;
    return REAL(sendmsg)(fd, message, flags);
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
    struct iovec piece = {(void *)(uintptr_t)data, size};
    return sendmsg(fd, &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1}, flags);
}

ssize_t sendfile(int fd, int file, off_t *offset, size_t size)
{
    return darwin.is_peer_closing ? meet_closing_peer() : REAL(sendfile)(fd, file, offset, size);
}

/* Descriptors are opened whether or not there is room to tell of them. */
ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    if (darwin.is_out_of_fds && message->msg_control) {
        darwin.is_out_of_fds = false;
        return fail(EMSGSIZE);
    }
    if (message->msg_control || flags & MSG_PEEK)
        return REAL(recvmsg)(fd, message, flags);
    _Alignas(struct cmsghdr) char control[256];
    message->msg_control = control;
    message->msg_controllen = sizeof control;
    ssize_t size = REAL(recvmsg)(fd, message, flags);
    message->msg_control = NULL;
    message->msg_controllen = 0;
    return size;
}

ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    struct iovec piece = {buffer, size};
    return recvmsg(fd, &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1}, flags);
}

/*
 * Nothing says which of our own addresses a broadcast has reached, and an IPv6 socket gets no IPv4
 * control messages.
 */
int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags, struct timespec *timeout)
{
    struct msghdr *message = &messages->msg_hdr;
    ssize_t size = recvmsg(fd, message, flags);
    if (size < 0)
        return -1;
    messages->msg_len = (unsigned)size;
    for (struct cmsghdr *at = CMSG_FIRSTHDR(message); at; at = CMSG_NXTHDR(message, at)) {
        if (at->cmsg_level != IPPROTO_IP || at->cmsg_type != IP_PKTINFO)
            continue;
        memset(CMSG_DATA(at) + offsetof(struct in_pktinfo, ipi_spec_dst), 0, sizeof(in_addr_t));
        if (option_of(fd, SO_DOMAIN) == AF_INET6)
            at->cmsg_type = 0;
    }
    return 1;
}

/* An IPv6 source is ignored for an IPv4 peer. */
int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    struct msghdr message = messages->msg_hdr;
    const struct sockaddr_in6 *to = message.msg_name;
    const struct cmsghdr *first = CMSG_FIRSTHDR(&message);
    if (message.msg_iov->iov_len > (size_t)option_of(fd, SO_SNDBUF))
        return fail(EMSGSIZE);
    if (first && first->cmsg_level == IPPROTO_IPV6 && IN6_IS_ADDR_V4MAPPED(&to->sin6_addr))
        message.msg_controllen = 0;
    return sendmsg(fd, &message, flags) < 0 ? -1 : 1;
}

/* Members that have ended don't count, and a group without others refuses the signal. */
int kill(pid_t pid, int signo)
{
    siginfo_t leader = {0};
    if (pid < -1 && waitid(P_PID, (id_t)-pid, &leader, WEXITED | WNOWAIT | WNOHANG) == 0 &&
        leader.si_pid)
        return fail(EPERM);
    return REAL(kill)(pid, signo);
}

#if !SANITIZE_ADDRESS && !SANITIZE_THREAD
void *dlopen(const char *file, int mode)
{
    const char *folder = darwin.library_folder;
    if (file && strstr(file, "libev"))
        file = strncmp(file, folder, strlen(folder)) == 0 ? file + strlen(folder) : "/nonexistent";
    return REAL(dlopen)(file, mode);
}
#endif

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
