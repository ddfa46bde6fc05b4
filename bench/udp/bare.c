/* The floor: recvmmsg() and sendmmsg() on the same messages, which the kernel joins and splits. */
#include "offload.h"
#include "udp_server.h"

#include "sockets.h"

#include <errno.h>

enum {
    SLOTS = 32,
    SLOT_SIZE = 65536,
};

static struct mmsghdr messages[SLOTS];
static struct {
    struct sockaddr_in peer;
    struct iovec piece;
    struct segment_control control;
    char bytes[SLOT_SIZE];
} slots[SLOTS];
static char *packets;

static void prepare_to_receive(int i)
{
    slots[i].piece = (struct iovec){slots[i].bytes, SLOT_SIZE};
    messages[i].msg_hdr = (struct msghdr){.msg_name = &slots[i].peer,
                                          .msg_namelen = sizeof slots[i].peer,
                                          .msg_iov = &slots[i].piece,
                                          .msg_iovlen = 1};
}

static inline void answer(struct watch *watch, int fd)
{
    (void)watch;
    int count = (int)recvmmsg(fd, messages, SLOTS, 0, NULL);
    if (count < 0 && errno == EAGAIN)
        return;
    for (int i = 0; i < count; i++) {
        slots[i].piece.iov_len = messages[i].msg_len;
        if (packets)
            slots[i].piece = (struct iovec){packets, (size_t)BURST * PACKET_SIZE};
        if (slots[i].piece.iov_len > PACKET_SIZE)
            ask_to_segment(&messages[i].msg_hdr, &slots[i].control, PACKET_SIZE);
    }
    if (count < 0 || sendmmsg(fd, messages, (unsigned)count, 0) != count)
        fail_system("echoing datagrams");
    while (count--)
        prepare_to_receive(count);
}

IO_CALLBACK(on_readable, answer)

uint16_t udp_server_open(event_loop *loop, char *burst)
{
    static struct watch watch;
    struct sockaddr_in address = loopback(0);
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address}) < 0)
        fail_system("opening a UDP socket");
    allow_joining(fd);
    packets = burst;
    for (int i = 0; i < SLOTS; i++)
        prepare_to_receive(i);
    watch_init(loop, &watch, fd, on_readable);
    watch_start_reading(loop, &watch, on_readable);
    return ntohs(address.sin_port);
}
