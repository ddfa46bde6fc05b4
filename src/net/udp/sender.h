/* Keeps an outbox moving: what the kernel has no room for is tried again when it may have. */
#ifndef EDDY_NET_UDP_SENDER_H
#define EDDY_NET_UDP_SENDER_H

#include "outbox.h"

/* While datagrams wait for room it has a timer, which keeps the loop alive. */
struct sender {
    struct outbox outbox;
    /* -1 while there is no socket to send on. */
    int fd;
    /* Called after each attempt, to look at the outbox. It must run no handler. */
    void (*tried)(struct sender *sender);
    bool has_writer;
    eddy_timer retry;
    eddy_ns retry_delay;
};

void eddy_sender_flush(struct sender *sender);

/* Sends what the kernel takes at once, fails the rest with -ECANCELED, and lets go of the socket.
 */
void eddy_sender_stop(struct sender *sender);

#endif
