/* A socket's send queue. It sends what the kernel takes, and keeps a note of what that turns down.
 */
#ifndef EDDY_NET_UDP_OUTBOX_H
#define EDDY_NET_UDP_OUTBOX_H

#include "messages.h"

enum {
    /* What a datagram costs beyond its bytes, so that limits bound the count too. */
    DATAGRAM_COST = 256
};

/* A zeroed one is empty. Its owner sets the first group of fields, and may read the second. */
struct outbox {
    eddy_loop *loop;
    eddy_ns timeout;
    /* The longest datagrams that the kernel may be asked to cut from one message, or 0. */
    size_t largest_segment;
    /* A send may fail for the sake of an earlier one, as on a connected UDP socket. */
    bool hears_refusals;
    /* Each peer has a queue of its own in the kernel, as with an unconnected Unix socket. */
    bool peers_fill_up;
    /* Where to connect again, since the kernel disconnects a Unix socket whose peer has gone. */
    const eddy_address *redial;

    /* Datagrams yet to be sent, failures yet to be taken, and the cost of both. */
    size_t waiting, failures, cost;
    /* A refusal of some earlier datagram, as a negative errno. The owner clears it. */
    int refusal;

    char *buffer;
    size_t capacity, used;
    /* Offsets of runs: the first that may be live, the last, and the first that may have failed. */
    size_t first, last, first_failed;
};

struct failure {
    int error;
    size_t count;
    /* Its length is 0 on a connected socket. */
    eddy_address peer;
};

enum outbox_result {
    OUTBOX_SENT,
    /* The rest can go once the socket is writable. */
    OUTBOX_BLOCKED,
    /* The rest must be tried again later, with no event to say when. */
    OUTBOX_POSTPONED,
};

/* Queues a copy. `to` has a length of 0 for a connected socket's peer. Fails with -ENOMEM. */
int eddy_outbox_add(struct outbox *outbox, const eddy_address *to, const struct source *source,
                    const void *data, size_t size);

enum outbox_result eddy_outbox_flush(struct outbox *outbox, int fd);

/* Turns every datagram that is waiting into a failure. */
void eddy_outbox_fail_all(struct outbox *outbox, int error);

/* Takes the oldest failure. There must be one. */
struct failure eddy_outbox_take_failure(struct outbox *outbox);

/* Forgets everything, and frees the memory. */
void eddy_outbox_clear(struct outbox *outbox);

#endif
