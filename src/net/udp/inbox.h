/* Datagrams that have been taken from the kernel, and have yet to be delivered. */
#ifndef EDDY_NET_UDP_INBOX_H
#define EDDY_NET_UDP_INBOX_H

#include <eddy/udp.h>

enum {
    /* How many messages a socket is asked for in one tick. */
    INBOX_MESSAGES = 32
};

/* One message: a datagram, or several that the kernel has joined. */
struct arrival {
    eddy_datagram datagram;
    const char *rest;
    size_t left, segment;
    /* It was too long to be read whole. */
    bool cut;
};

struct inbox {
    struct arrival *next, *end;
};

/* The memory that a loop's sockets receive into. */
struct receiver;

/* It is one block, for eddy_free(). */
struct receiver *eddy_receiver_new(void);

/* Gives the system back the pages that large datagrams have used. */
void eddy_receiver_trim(struct receiver *receiver);

/*
 * Takes what has come to a socket that is bound to `local`, though from a Unix socket only one
 * datagram. It lasts until the next call. Returns how many bytes that was, or a negative errno:
 * -ESHUTDOWN if the socket `is_ready` only because it has been shut down.
 */
ssize_t eddy_inbox_fill(struct inbox *inbox, struct receiver *receiver, int fd,
                        const eddy_address *local, bool is_ready);

/* Returns a copy of what is left that is one block, for eddy_free(), or NULL without memory. */
struct inbox *eddy_inbox_copy(const struct inbox *inbox);

static inline bool inbox_is_empty(const struct inbox *inbox)
{
    return inbox->next == inbox->end;
}

/* Takes the next datagram of an inbox that isn't empty. */
static inline const struct arrival *inbox_take(struct inbox *inbox)
{
    struct arrival *arrival = inbox->next;
    size_t size = arrival->segment < arrival->left ? arrival->segment : arrival->left;
    arrival->datagram.data = arrival->rest;
    arrival->datagram.size = size;
    arrival->rest += size;
    arrival->left -= size;
    inbox->next += !arrival->left;
    return arrival;
}

#endif
