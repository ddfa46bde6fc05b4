/*
 * Level-triggered readiness on an io_uring. A one-shot poll checks its file when armed, so each is
 * armed again before the wait that follows its completion.
 */
#ifndef EDDY_BACKENDS_URING_POLLS_H
#define EDDY_BACKENDS_URING_POLLS_H

#include "ring.h"

#include <poll.h>

enum {
    URING_RECHECKS = 64
};

/* What to make of a completion. */
enum uring_trust {
    /* Outside a wait, nothing can be reported: the descriptor is just armed again. */
    URING_IGNORE,
    /* It came before this wait, so the file may have been drained since. poll() decides. */
    URING_RECHECK,
    URING_BELIEVE,
};

struct uring_polls {
    eddy_loop *loop;
    struct uring_ring *ring;
    /* Indexed by descriptor. */
    struct uring_poll *table;
    size_t capacity;
    /* The descriptors to arm, linked through the table; -1 if there are none. */
    int first_queued, last_queued;
    /*
     * An epoll instance, itself polled by the ring. It takes blocked writers whose peer has
     * half-closed, since the ring would complete their polls at once, with POLLRDHUP, for ever. It
     * also takes sockets that hold a port, which a ring would keep for a while after a crash.
     */
    void *epoll;
    int epoll_fd;
    size_t recheck_count;
    struct pollfd rechecks[URING_RECHECKS];
};

/* Fails with a negative errno, and sets eddy_last_error(). */
int eddy_uring_polls_open(struct uring_polls *polls, eddy_loop *loop, struct uring_ring *ring);

/* As eddy_backend.close and eddy_backend.watch. */
void eddy_uring_polls_close(struct uring_polls *polls, bool forked);
int eddy_uring_polls_watch(struct uring_polls *polls, int fd, unsigned before, unsigned interest,
                           uint32_t token);

/* Queues a request for each descriptor that needs one. */
int eddy_uring_polls_arm(struct uring_polls *polls);

/* Has the next arming replace every request. */
void eddy_uring_polls_renew(struct uring_polls *polls);

/* Takes a completion of kind URING_POLL. */
void eddy_uring_polls_complete(struct uring_polls *polls, const struct io_uring_cqe *completion,
                               enum uring_trust trust);

/* Reports the descriptors to recheck that are still ready. Every wait ends with it. */
void eddy_uring_polls_settle(struct uring_polls *polls);

#endif
