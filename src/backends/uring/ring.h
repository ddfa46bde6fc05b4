/* An io_uring: setting it up, submitting requests and reaping completions. */
#ifndef EDDY_BACKENDS_URING_RING_H
#define EDDY_BACKENDS_URING_RING_H

#include <eddy/backend.h>

#include <liburing.h>

/* The low bits of user_data say what a request is. */
enum uring_kind {
    URING_CANCEL = 0,
    URING_POLL = 1,
    URING_SWEEP = 2,
    /* Also the kind of the timeouts that liburing submits on kernels before 5.11. */
    URING_KIND_MASK = 7,
};

/* Takes note of a completion. Any call below may run it, so it must make none of them. */
typedef void (*uring_complete_fn)(void *context, const struct io_uring_cqe *completion);

struct uring_ring {
    struct io_uring queues;
    /* Those that have been given an entry, and haven't had their last completion. */
    size_t requests;
    uring_complete_fn complete;
    void *context;
};

/*
 * Opens a ring whose `complete` and `context` are set. Fails with a negative errno, and sets
 * eddy_last_error().
 */
int eddy_uring_open(struct uring_ring *ring);

/*
 * The same for a ring that only this thread can ever use, and that makes completions only when
 * asked for them, which is cheaper. It needs Linux 6.1, and leaves eddy_last_error() alone.
 */
bool eddy_uring_open_bound(struct uring_ring *ring);

static inline bool uring_is_bound(const struct uring_ring *ring)
{
    return ring->queues.flags & IORING_SETUP_DEFER_TASKRUN;
}

/* Leaves the shared queues untouched, so a forked child may call it. */
void eddy_uring_close(struct uring_ring *ring);

/* Returns an entry to fill in, submitting earlier ones to make room. Fails with NULL and errno. */
struct io_uring_sqe *eddy_uring_entry(struct uring_ring *ring);

/* Queues the cancellation of a request, which still ends in its own completion. */
int eddy_uring_cancel(struct uring_ring *ring, uint64_t user_data);

/* Submits every queued entry, then waits up to `timeout` for a completion. It may return early. */
int eddy_uring_submit(struct uring_ring *ring, eddy_ns timeout);

/* Passes on every completion that was due, those outside the queue included. */
void eddy_uring_reap(struct uring_ring *ring);

#endif
