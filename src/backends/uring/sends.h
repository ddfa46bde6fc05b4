/*
 * Many sends in one system call. They never wait, so each is over when the call returns, and the
 * kernel keeps no pointer to a stream's memory. A ring of their own keeps their results apart.
 */
#ifndef EDDY_BACKENDS_URING_SENDS_H
#define EDDY_BACKENDS_URING_SENDS_H

#include "ring.h"

#include <eddy/completion.h>

/* Zeroed at first. The ring is made on first use. */
struct uring_sends {
    struct io_uring queues;
    bool open;
    /* Batches to pass over before trying again for a ring that couldn't be made. */
    unsigned backoff;
};

/* As eddy_backend.send. */
size_t eddy_uring_send(struct uring_sends *self, eddy_send *sends, size_t count);

/* A forked child may call it. */
void eddy_uring_sends_close(struct uring_sends *self);

#endif
