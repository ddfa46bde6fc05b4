/* NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): macOS asks for it. */
#define __APPLE_USE_RFC_3542

#include "messages.h"

#include "broadcast.h"

#include "net/address.h"
#include "net/option.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#if EDDY_HAVE_UDP_OFFLOAD
#include <netinet/udp.h>
#endif

#define NEVER_WAIT (MSG_DONTWAIT | MSG_NOSIGNAL)

enum {
    MOST_QUEUED_ERRORS = 64
};

#if EDDY_HAVE_MMSG
int eddy_receive_messages(int fd, struct mmsghdr *messages, unsigned count)
{
    int moved = (int)recvmmsg(fd, messages, count, MSG_DONTWAIT, NULL);
    return moved < 0 ? -errno : moved;
}

int eddy_send_messages(int fd, struct mmsghdr *messages, unsigned count)
{
    int moved = (int)sendmmsg(fd, messages, count, NEVER_WAIT);
    return moved < 0 ? -errno : moved;
}
#else
int eddy_receive_messages(int fd, struct mmsghdr *messages, unsigned count)
{
    for (unsigned i = 0; i < count; i++) {
        ssize_t size = recvmsg(fd, &messages[i].msg_hdr, MSG_DONTWAIT);
        if (size < 0)
            return i ? (int)i : -errno;
        messages[i].msg_len = (unsigned)size;
    }
    return (int)count;
}

int eddy_send_messages(int fd, struct mmsghdr *messages, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (sendmsg(fd, &messages[i].msg_hdr, NEVER_WAIT) < 0)
            return i ? (int)i : -errno;
    return (int)count;
}
#endif

static void append(struct msghdr *message, int level, int type, const void *value, socklen_t size)
{
    struct cmsghdr *header = (void *)((char *)message->msg_control + message->msg_controllen);
    memset(header, 0, CMSG_SPACE(size));
    header->cmsg_level = level;
    header->cmsg_type = type;
    header->cmsg_len = (socklen_t)CMSG_LEN(size);
    memcpy(CMSG_DATA(header), value, size);
    message->msg_controllen += (socklen_t)CMSG_SPACE(size);
}

static bool extract(struct cmsghdr *header, int level, int type, void *value, socklen_t size)
{
    if (header->cmsg_level != level || header->cmsg_type != type ||
        header->cmsg_len < CMSG_LEN(size))
        return false;
    memcpy(value, CMSG_DATA(header), size);
    return true;
}

static void set_ipv4_destination(eddy_datagram *datagram, struct in_addr host)
{
    in_port_t port = htons((in_port_t)eddy_address_port(&datagram->to));
    datagram->to.v4 =
        (struct sockaddr_in){.sin_family = AF_INET, .sin_port = port, .sin_addr = host};
    datagram->to.length = sizeof datagram->to.v4;
}

#if EDDY_HAVE_IN_PKTINFO
#ifdef IP_RECVPKTINFO
#define REPORT_IPV4_DESTINATION IP_RECVPKTINFO
#else
#define REPORT_IPV4_DESTINATION IP_PKTINFO
#endif

/* Each of these readers notes if its message leaves open whether the address is a broadcast one. */
static void read_ipv4_destination(struct cmsghdr *header, eddy_datagram *datagram, bool *in_doubt)
{
    struct in_pktinfo info;
    if (!extract(header, IPPROTO_IP, IP_PKTINFO, &info, sizeof info))
        return;
    set_ipv4_destination(datagram, info.ipi_addr);
    datagram->interface = (unsigned)info.ipi_ifindex;
    /* Linux adds our own address, which is how a network's broadcast address can be told. */
    in_addr_t own = info.ipi_spec_dst.s_addr;
    datagram->to_many = own && own != info.ipi_addr.s_addr;
    *in_doubt = !own;
}

static void write_ipv4_source(struct msghdr *message, struct in_addr host)
{
    struct in_pktinfo info = {.ipi_spec_dst = host};
    append(message, IPPROTO_IP, IP_PKTINFO, &info, sizeof info);
}
#else
#define REPORT_IPV4_DESTINATION IP_RECVDSTADDR

static void read_ipv4_destination(struct cmsghdr *header, eddy_datagram *datagram, bool *in_doubt)
{
    struct in_addr host;
    if (!extract(header, IPPROTO_IP, IP_RECVDSTADDR, &host, sizeof host))
        return;
    set_ipv4_destination(datagram, host);
    *in_doubt = true;
}

static void write_ipv4_source(struct msghdr *message, struct in_addr host)
{
    append(message, IPPROTO_IP, IP_SENDSRCADDR, &host, sizeof host);
}
#endif

static void read_ipv6_destination(struct cmsghdr *header, eddy_datagram *datagram, bool *in_doubt)
{
    struct in6_pktinfo info;
    /* An IPv4 control message, which says more, may have come first. */
    if (datagram->to.any.sa_family != AF_INET6 ||
        !extract(header, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info))
        return;
    datagram->interface = (unsigned)info.ipi6_ifindex;
    datagram->to.v6.sin6_addr = info.ipi6_addr;
    datagram->to.v6.sin6_scope_id =
        IN6_IS_ADDR_LINKLOCAL(&info.ipi6_addr) ? datagram->interface : 0;
    eddy_address_unmap(&datagram->to);
    /* On macOS and the BSDs, this is all that a dual-stack socket is told of an IPv4 datagram. */
    *in_doubt = true;
}

int eddy_report_destinations(int fd, int family)
{
    /* Not every system takes this on an IPv6 socket, and none needs it there. */
    int error = set_option(fd, IPPROTO_IP, REPORT_IPV4_DESTINATION, 1);
    return family == AF_INET ? error : set_option(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1);
}

#if EDDY_HAVE_UDP_OFFLOAD
void eddy_allow_joining(int fd)
{
    set_option(fd, IPPROTO_UDP, UDP_GRO, 1);
}

/* A kernel that doesn't know the control message would ignore it, and send one long datagram. */
bool eddy_can_segment(int fd)
{
    int segment;
    socklen_t size = sizeof segment;
    return getsockopt(fd, IPPROTO_UDP, UDP_SEGMENT, &segment, &size) == 0;
}

static void read_segment(struct cmsghdr *header, int *segment)
{
    extract(header, IPPROTO_UDP, UDP_GRO, segment, sizeof *segment);
}

static void write_segment(struct msghdr *message, uint16_t segment)
{
    append(message, IPPROTO_UDP, UDP_SEGMENT, &segment, sizeof segment);
}
#else
void eddy_allow_joining(int fd)
{
    (void)fd;
}

bool eddy_can_segment(int fd)
{
    (void)fd;
    return false;
}

static void read_segment(struct cmsghdr *header, const int *segment)
{
    (void)header;
    (void)segment;
}

static void write_segment(struct msghdr *message, uint16_t segment)
{
    (void)message;
    (void)segment;
}
#endif

#ifdef MSG_ERRQUEUE
static bool is_on(int fd, int level, int name)
{
    int value;
    socklen_t size = sizeof value;
    return getsockopt(fd, level, name, &value, &size) == 0 && value;
}

bool eddy_queues_errors(int fd)
{
    return is_on(fd, IPPROTO_IP, IP_RECVERR) || is_on(fd, IPPROTO_IPV6, IPV6_RECVERR);
}

void eddy_discard_queued_errors(int fd)
{
    struct msghdr message = {0};
    for (int i = 0; i < MOST_QUEUED_ERRORS; i++)
        if (recvmsg(fd, &message, MSG_ERRQUEUE | MSG_DONTWAIT) < 0)
            return;
}
#else
bool eddy_queues_errors(int fd)
{
    (void)fd;
    return false;
}

void eddy_discard_queued_errors(int fd)
{
    (void)fd;
}
#endif

bool eddy_is_shut_down(int fd)
{
#ifdef POLLRDHUP
    struct pollfd entry = {.fd = fd, .events = POLLRDHUP};
    return poll(&entry, 1, 0) > 0 && entry.revents & POLLRDHUP;
#else
    (void)fd;
    return false;
#endif
}

#ifndef MSG_BCAST
#define MSG_BCAST 0
#endif

size_t eddy_read_control(struct msghdr *message, eddy_datagram *datagram)
{
    int segment = 0;
    bool is_in_doubt = false;
    char *bytes = message->msg_control;
    /* By hand, since CMSG_NXTHDR() is a call in glibc and draws warnings in musl. */
    for (size_t at = 0; at + CMSG_LEN(0) <= (size_t)message->msg_controllen;) {
        struct cmsghdr *header = (void *)(bytes + at);
        if (header->cmsg_len < CMSG_LEN(0))
            break;
        read_segment(header, &segment);
        read_ipv6_destination(header, datagram, &is_in_doubt);
        read_ipv4_destination(header, datagram, &is_in_doubt);
        at += CMSG_SPACE(header->cmsg_len - CMSG_LEN(0));
    }
    if (message->msg_flags & MSG_BCAST || eddy_address_is_for_many(&datagram->to) ||
        (is_in_doubt && datagram->to.any.sa_family == AF_INET &&
         eddy_is_broadcast(datagram->to.v4.sin_addr)))
        datagram->to_many = true;
    return segment > 0 ? (size_t)segment : 0;
}

void eddy_write_control(struct msghdr *message, struct sent_control *control,
                        const struct source *source, size_t segment)
{
    message->msg_control = control->bytes;
    if (source->family == AF_INET) {
        write_ipv4_source(message, source->v4);
    } else if (source->family == AF_INET6) {
        struct in6_pktinfo info = {.ipi6_addr = source->v6, .ipi6_ifindex = source->interface};
        append(message, IPPROTO_IPV6, IPV6_PKTINFO, &info, sizeof info);
    }
    if (segment)
        write_segment(message, (uint16_t)segment);
}
