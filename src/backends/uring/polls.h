/*
 * Level-triggered readiness on an io_uring. A poll tells only of its file's state when armed, and
 * of changes. So a descriptor that was reported is queued, to be looked at again in the next wait.
 *
 * On an ordinary ring polls are one-shot, and arming the next is that look. On a bound ring all
 * but a descriptor's first are multishot, and poll() looks, unless the reader has drained it.
 *
 * A completion says what woke the poll, and that input may have been read since, even before the
 * writer got round to the waking. So poll() also rechecks completions.
 */
#ifndef EDDY_BACKENDS_URING_POLLS_H
#define EDDY_BACKENDS_URING_POLLS_H

#include "ring.h"

#include <poll.h>

enum {
    URING_RECHECKS = 64
};

struct uring_polls {
    eddy_loop *loop;
    struct uring_ring *ring;
    /* Indexed by descriptor. */
    struct uring_poll *table;
    size_t capacity;
    /* How many descriptors are watched, and how many events have been reported. */
    size_t watched;
    uint64_t events;
    /* Lists linked through the table; -1 if empty. The second is of those drained since a sweep. */
    int first_queued, last_queued, first_unswept;
    /* The bound ring has a timeout for the next sweep, which stays there through a move. */
    bool sweep_is_armed;
    /*
     * An epoll instance, itself polled by the ring. It takes blocked writers whose peer has
     * half-closed, since the ring would complete their polls at once, with POLLRDHUP, for ever. It
     * also takes sockets that hold a port, which a ring would keep for a while after a crash.
     */
    void *epoll;
    int epoll_fd;
    /* Outside a wait nothing can be reported, and a completion just queues its descriptor. */
    bool waiting;
    size_t recheck_count;
    struct pollfd rechecks[URING_RECHECKS];
};

/* Fails with a negative errno, and sets eddy_last_error(). */
int eddy_uring_polls_open(struct uring_polls *polls, eddy_loop *loop, struct uring_ring *ring);

/* As eddy_backend.close and eddy_backend.watch. */
void eddy_uring_polls_close(struct uring_polls *polls, bool forked);
int eddy_uring_polls_watch(struct uring_polls *polls, int fd, unsigned before, unsigned interest,
                           uint32_t token);

/* As eddy_backend.drained. */
void eddy_uring_polls_drained(struct uring_polls *polls, int fd);

/* Has each queued descriptor looked at, by a new request or a recheck. */
int eddy_uring_polls_arm(struct uring_polls *polls);

/* Takes every request off the present ring, and has the next arming use `ring`. */
int eddy_uring_polls_move(struct uring_polls *polls, struct uring_ring *ring);

/* Has the next arming replace every request. */
void eddy_uring_polls_renew(struct uring_polls *polls);

/* A uring_complete_fn, whose context is the polls. */
void eddy_uring_polls_complete(void *context, const struct io_uring_cqe *completion);

/* Reports the descriptors to recheck that are still ready. Every wait ends with it. */
void eddy_uring_polls_settle(struct uring_polls *polls);

#endif
