#include "ring.h"

#include "backends/support/timeout.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    MOST_ENTRIES = 256,
    FEWEST_ENTRIES = 8,
    COMPLETIONS_PER_ENTRY = 16,
    /* Deferred work may yield no completion, but its flag may also stay up when none is left. */
    MOST_EMPTY_ROUNDS = 4,
    /* Linux 5.19. */
    OPTIONAL_FLAGS =
        IORING_SETUP_SUBMIT_ALL | IORING_SETUP_COOP_TASKRUN | IORING_SETUP_TASKRUN_FLAG,
    BOUND_FLAGS = OPTIONAL_FLAGS | IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN,
};

/*
 * A new ring may be mapped where another thread's was. liburing maps behind ThreadSanitizer's back,
 * so counting both events is what shows it their order.
 */
static atomic_uint mapping_changes;

static int set_up(struct uring_ring *ring, unsigned flags)
{
    for (unsigned entries = MOST_ENTRIES;; entries /= 2) {
        struct io_uring_params params = {
            .flags = IORING_SETUP_CQSIZE | flags,
            .cq_entries = entries * COMPLETIONS_PER_ENTRY,
        };
        int error = io_uring_queue_init_params(entries, &ring->queues, &params);
        if (!error) {
            mapping_changes++;
            ring->requests = 0;
        }
        /* Some kernels charge the queues to RLIMIT_MEMLOCK. */
        if (error != -ENOMEM || entries == FEWEST_ENTRIES)
            return error;
    }
}

int eddy_uring_open(struct uring_ring *ring)
{
    int error = set_up(ring, OPTIONAL_FLAGS);
    if (error == -EINVAL)
        error = set_up(ring, 0);
    /* The queue-size flag came in 5.5, along with cancellation and a queue that drops nothing. */
    if (error == -EINVAL)
        return eddy_fail(ENOSYS, "refused by the kernel: io_uring needs Linux 5.5 or newer");
    return error ? eddy_fail_system(-error, "refused by the kernel: io_uring_setup") : 0;
}

bool eddy_uring_open_bound(struct uring_ring *ring)
{
    if (set_up(ring, BOUND_FLAGS))
        return false;
    /* The ring's number can't be changed, and one of 0 to 2 is the program's to point elsewhere. */
    if (ring->queues.ring_fd > STDERR_FILENO)
        return true;
    eddy_uring_close(ring);
    return false;
}

void eddy_uring_close(struct uring_ring *ring)
{
    mapping_changes++;
    io_uring_queue_exit(&ring->queues);
}

struct io_uring_sqe *eddy_uring_entry(struct uring_ring *ring)
{
    struct io_uring_sqe *entry;
    while (!(entry = io_uring_get_sqe(&ring->queues))) {
        int error = eddy_uring_submit(ring, 0);
        if (error) {
            errno = -error;
            return NULL;
        }
    }
    ring->requests++;
    return entry;
}

int eddy_uring_cancel(struct uring_ring *ring, uint64_t user_data)
{
    struct io_uring_sqe *entry = eddy_uring_entry(ring);
    if (!entry)
        return -errno;
    io_uring_prep_cancel64(entry, user_data, 0);
    io_uring_sqe_set_data64(entry, URING_CANCEL);
    return 0;
}

static int enter(struct io_uring *queues, eddy_ns timeout)
{
    /* With nothing queued and no work flagged, this makes no system call. */
    if (timeout == 0)
        return io_uring_submit(queues);
    if (timeout == EDDY_FOREVER)
        return io_uring_submit_and_wait(queues, 1);
    struct __kernel_timespec time = {timeout / NS_PER_SECOND, timeout % NS_PER_SECOND};
    struct io_uring_cqe *first;
    return io_uring_submit_and_wait_timeout(queues, &first, 1, &time, NULL);
}

int eddy_uring_submit(struct uring_ring *ring, eddy_ns timeout)
{
    do {
        int result = enter(&ring->queues, timeout);
        /* Older kernels take no more entries while completions have overflowed. */
        if (result == -EBUSY && io_uring_cq_ready(&ring->queues))
            eddy_uring_reap(ring);
        else if (result < 0 && result != -ETIME && result != -EINTR)
            return result;
        timeout = 0;
    } while (io_uring_sq_ready(&ring->queues));
    return 0;
}

/* Whether there may be completions that the kernel has yet to make. */
static bool has_deferred(const struct uring_ring *ring)
{
    return IO_URING_READ_ONCE(*ring->queues.sq.kflags) & IORING_SQ_TASKRUN && uring_is_bound(ring);
}

void eddy_uring_reap(struct uring_ring *ring)
{
    struct io_uring *queues = &ring->queues;
    /* One call makes only some, oldest first. Past one for each request, the rest are news. */
    size_t most = ring->requests, reaped = 0, empty_rounds = 0;
    do {
        unsigned head, count = 0;
        struct io_uring_cqe *completion;
        io_uring_for_each_cqe(queues, head, completion)
        {
            if (!(completion->flags & IORING_CQE_F_MORE) &&
                completion->user_data != LIBURING_UDATA_TIMEOUT)
                ring->requests--;
            ring->complete(ring->context, completion);
            count++;
        }
        io_uring_cq_advance(queues, count);
        reaped += count;
        empty_rounds += !count;
    } while ((io_uring_cq_has_overflow(queues) ||
              (has_deferred(ring) && reaped < most && empty_rounds < MOST_EMPTY_ROUNDS)) &&
             io_uring_get_events(queues) >= 0);
}
