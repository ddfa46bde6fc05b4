/*
 * The kernel queue inside a libev loop or a libevent base.
 *
 * On Linux (inner_queue_epoll.c) it is an epoll instance. Sleeping on its descriptor, rather than
 * inside the library, makes timers precise and the loop embeddable, and shows when the queue holds
 * an event that the library can't deliver. Elsewhere (inner_queue_hidden.c) the library sleeps.
 */
#ifndef EDDY_BACKENDS_INNER_QUEUE_H
#define EDDY_BACKENDS_INNER_QUEUE_H

#include <eddy/backend.h>

struct inner_queue {
    /* The library's descriptor, or -ENOTSUP while it isn't known. */
    int fd;
    /* An empty epoll instance of our own, or -1. */
    int probe;
    /* The library's runs have reported this many events, and at most this many in one run. */
    size_t reported, most_reported;
    /* Waits in a row in which the descriptor was readable, yet nothing was reported. */
    unsigned empty_wakeups;
    /* Set by the backend once a registration may have outlived its descriptor. */
    bool suspect;
};

/* Runs the library once, adding to `reported`. `timeout` is 0 unless the descriptor is unknown. */
typedef int (*inner_run_fn)(void *context, eddy_ns timeout);

/* Fails with a negative errno, and sets eddy_last_error(). */
int eddy_inner_open(struct inner_queue *queue);
void eddy_inner_close(struct inner_queue *queue);

/* Finds the library's descriptor, once the library has registered `probe` with it. */
void eddy_inner_find(struct inner_queue *queue);

/* In a forked child, cuts the library off from the queue that it shares with the parent. */
void eddy_inner_detach(struct inner_queue *queue);

/* Returns 0 if the library can take `fd`, else -EBADF or -EPERM as eddy_backend.watch does. */
int eddy_inner_check(const struct inner_queue *queue, int fd);

/* Takes `fd` out of the queue now, for a library that would leave it until its next event. */
void eddy_inner_remove(const struct inner_queue *queue, int fd);

/* As eddy_backend.has_lost. `registered` says that the library has told its queue of `fd`. */
bool eddy_inner_has_lost(const struct inner_queue *queue, int fd, bool registered);

/* As eddy_backend.wait, with `watched` descriptors in the queue. */
int eddy_inner_wait(struct inner_queue *queue, eddy_ns timeout, size_t watched, inner_run_fn run,
                    void *context);

#endif
