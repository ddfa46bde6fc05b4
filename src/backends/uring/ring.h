/* An io_uring: setting it up, submitting requests and reaping completions. */
#ifndef EDDY_BACKENDS_URING_RING_H
#define EDDY_BACKENDS_URING_RING_H

#include <eddy/backend.h>

#include <liburing.h>

/* The low bits of user_data say what a request is. */
enum uring_kind {
    URING_CANCEL = 0,
    URING_POLL = 1,
    /* Also the kind of the timeouts that liburing submits on kernels before 5.11. */
    URING_KIND_MASK = 7,
};

/* Takes note of a completion. Any call below may run it, so it must make none of them. */
typedef void (*uring_complete_fn)(void *context, const struct io_uring_cqe *completion);

struct uring_ring {
    struct io_uring queues;
    uring_complete_fn complete;
    void *context;
};

/* Fails with a negative errno, and sets eddy_last_error(). */
int eddy_uring_open(struct uring_ring *ring, uring_complete_fn complete, void *context);

/* Leaves the shared queues untouched, so a forked child may call it. */
void eddy_uring_close(struct uring_ring *ring);

/* Returns an entry to fill in, submitting earlier ones to make room. Fails with NULL and errno. */
struct io_uring_sqe *eddy_uring_entry(struct uring_ring *ring);

/* Queues the cancellation of a request, which still ends in its own completion. */
int eddy_uring_cancel(struct uring_ring *ring, uint64_t user_data);

/* Submits every queued entry, then waits up to `timeout` for a completion. It may return early. */
int eddy_uring_submit(struct uring_ring *ring, eddy_ns timeout);

/* How many completions await reaping; SIZE_MAX if they have overflowed the queue. */
size_t eddy_uring_backlog(const struct uring_ring *ring);

/* Passes on every completion, those that overflowed the queue included. */
void eddy_uring_reap(struct uring_ring *ring);

#endif
