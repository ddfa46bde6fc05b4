#include "kernel.h"

#include "support/real_call.h"
#include "support/test.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <termios.h>

_Thread_local struct bsd bsd = {.room = 1 << 20};

static bool is_master(int fd)
{
    return ioctl(fd, TIOCGPTN, &(unsigned){0}) == 0;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request != FIONSPACE)
        return REAL(ioctl)(fd, request, argument);
    *(int *)argument = bsd.room;
    return 0;
}

/* NetBSD waits without MSG_NBIO, and drops a write whose descriptors outgrow the room. */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    bsd.has_waited |= !(flags & MSG_NBIO);
    const struct cmsghdr *header = CMSG_FIRSTHDR(message);
    if (header && bsd.is_too_full_for_fds) {
        bsd.refusals++;
        errno = EAGAIN;
        return -1;
    }
    size_t size = message->msg_iov->iov_len;
    size_t count = header ? (header->cmsg_len - CMSG_LEN(0)) / sizeof(int) : 0;
    if (count && CMSG_SPACE(count * sizeof(void *)) + size > (size_t)bsd.room)
        return (ssize_t)size;
    return REAL(sendmsg)(fd, message, flags & ~MSG_NBIO);
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
    struct iovec piece = {(void *)(uintptr_t)data, size};
    return sendmsg(fd, &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1}, flags);
}

int posix_openpt(int flags)
{
    return REAL(posix_openpt)(flags & ~O_CLOEXEC);
}

int ptsname_r(int fd, char *name, size_t size)
{
    return is_master(fd) ? REAL(ptsname_r)(fd, name, size) : ttyname_r(fd, name, size);
}

/* Through a master, this drops the output that hasn't been read. */
int tcsetattr(int fd, int when, const struct termios *settings)
{
    if (is_master(fd))
        tcflush(fd, TCIFLUSH);
    return REAL(tcsetattr)(fd, when, settings);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
