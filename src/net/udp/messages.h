/*
 * Datagrams as the kernel takes and gives them: batches, and what their control messages say. The
 * calls never wait, and fail with a negative errno and no sentence.
 */
#ifndef EDDY_NET_UDP_MESSAGES_H
#define EDDY_NET_UDP_MESSAGES_H

#include "config.h"

#include <eddy/udp.h>

#include <stdalign.h>

#if !EDDY_HAVE_MMSG
struct mmsghdr {
    struct msghdr msg_hdr;
    unsigned msg_len;
};
#endif

/* With room for whatever else an inherited socket has been told to report. */
struct received_control {
    alignas(max_align_t) char bytes[256];
};

struct sent_control {
    alignas(max_align_t) char bytes[80];
};

/* The address that a datagram is to leave from. A `family` of 0 leaves that to the kernel. */
struct source {
    int family;
    unsigned interface;
    union {
        struct in_addr v4;
        struct in6_addr v6;
    };
};

/* Both return how many messages moved, which is at least one. */
int eddy_receive_messages(int fd, struct mmsghdr *messages, unsigned count);
int eddy_send_messages(int fd, struct mmsghdr *messages, unsigned count);

/* Has the kernel say which address each datagram came to. */
int eddy_report_destinations(int fd, int family);

/* Lets the kernel join equal datagrams from one sender into one message, if it can. */
void eddy_allow_joining(int fd);

/* Can the kernel split one message into equal datagrams? */
bool eddy_can_segment(int fd);

/* Is IP_RECVERR on? Then even an unconnected socket hears of refusals. */
bool eddy_queues_errors(int fd);

/* Empties the queue that IP_RECVERR fills, which would keep the socket ready for ever. */
void eddy_discard_queued_errors(int fd);

/* After shutdown(), Linux keeps a socket ready for ever, and answers each receive with EAGAIN. */
bool eddy_is_shut_down(int fd);

/*
 * Puts the destination, if the message names one, into `datagram`, whose `to` has its port. Returns
 * the size of the datagrams that were joined in it, or 0.
 */
size_t eddy_read_control(struct msghdr *message, eddy_datagram *datagram);

/* Gives the message its source and, unless `segment` is 0, the size to split it at. */
void eddy_write_control(struct msghdr *message, struct sent_control *control,
                        const struct source *source, size_t segment);

#endif
