/* GSO and GRO on a plain socket. */
#ifndef BENCH_OFFLOAD_H
#define BENCH_OFFLOAD_H

#include "harness.h"

#include <netinet/in.h>
#include <netinet/udp.h>
#include <string.h>
#include <sys/socket.h>

struct segment_control {
    _Alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(uint16_t))];
};

static inline void ask_to_segment(struct msghdr *message, struct segment_control *control,
                                  uint16_t size)
{
    struct cmsghdr header = {
        .cmsg_len = CMSG_LEN(sizeof size), .cmsg_level = IPPROTO_UDP, .cmsg_type = UDP_SEGMENT};
    memcpy(control->bytes, &header, sizeof header);
    memcpy(control->bytes + CMSG_LEN(0), &size, sizeof size);
    message->msg_control = control->bytes;
    message->msg_controllen = sizeof control->bytes;
}

static inline void allow_joining(int fd)
{
    if (setsockopt(fd, IPPROTO_UDP, UDP_GRO, &(int){1}, sizeof(int)) < 0)
        skip("this kernel has no UDP_GRO");
}

#endif
