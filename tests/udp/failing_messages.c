#include "failing_messages.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __GLIBC__
typedef int message_flags;
#else
typedef unsigned message_flags;
#endif

struct message_calls message_calls;

static bool is_segmented(const struct msghdr *message)
{
    struct cmsghdr header;
    for (size_t at = 0; at < message->msg_controllen; at += CMSG_ALIGN(header.cmsg_len)) {
        memcpy(&header, (const char *)message->msg_control + at, sizeof header);
        if (header.cmsg_level == IPPROTO_UDP && header.cmsg_type == UDP_SEGMENT)
            return true;
    }
    return false;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

/* As in the kernel, only the first message's error is told. */
int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, message_flags flags)
{
    message_calls.sends++;
    unsigned allowed = 0;
    for (int fault; allowed < count; allowed++) {
        bool segmented = is_segmented(&messages[allowed].msg_hdr);
        message_calls.segmented += segmented;
        if (message_calls.send_fault && (fault = message_calls.send_fault(segmented))) {
            errno = fault;
            break;
        }
    }
    return allowed ? (int)syscall(SYS_sendmmsg, fd, messages, allowed, flags) : -1;
}

int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, message_flags flags,
             struct timespec *timeout)
{
    message_calls.receives++;
    int fault = message_calls.receive_fault ? message_calls.receive_fault() : 0;
    if (!fault)
        return (int)syscall(SYS_recvmmsg, fd, messages, count, flags, timeout);
    errno = fault;
    return -1;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
