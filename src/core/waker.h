/*
 * How other threads and signal handlers get the loop's attention. They set a bit, and write to a
 * descriptor only if the loop is asleep.
 */
#ifndef EDDY_CORE_WAKER_H
#define EDDY_CORE_WAKER_H

#include <stdatomic.h>
#include <stdbool.h>

enum {
    WAKE_POSTS = 1,
    WAKE_SIGNALS = 2,
    WAKE_LAYERS = 4,
    WAKE_PROGRAM = 8,
    WAKE_REASONS = 15,
    WAKE_ASLEEP = 16,
};

typedef struct loop_waker {
    atomic_uint state;
    /* Threads that are about to write, and so keep the loop from being freed. */
    atomic_uint writers;
    int read_fd, write_fd;
    /* The process in which the descriptors were opened. */
    unsigned fork_generation;
    bool watched;
    bool needs_drain;
} loop_waker;

int eddy_waker_open(loop_waker *waker);
void eddy_waker_close(loop_waker *waker);

/* Writes to the descriptor after waker_raise() returned true. The loop may be gone afterwards. */
void eddy_waker_write(loop_waker *waker);

void eddy_waker_drain(loop_waker *waker);

/* Returns true if the caller must call eddy_waker_write(). Safe in a signal handler. */
static inline bool waker_raise(loop_waker *waker, unsigned reason)
{
    if (atomic_fetch_or(&waker->state, reason) != WAKE_ASLEEP)
        return false;
    atomic_fetch_add(&waker->writers, 1);
    return true;
}

/* Both steps at once. It keeps errno. */
static inline void waker_wake(loop_waker *waker, unsigned reason)
{
    if (waker_raise(waker, reason))
        eddy_waker_write(waker);
}

static inline bool waker_has(const loop_waker *waker, unsigned reasons)
{
    return atomic_load_explicit(&waker->state, memory_order_relaxed) & reasons;
}

/* Clears a reason, and returns whether it was set. */
static inline bool waker_take(loop_waker *waker, unsigned reason)
{
    return waker_has(waker, reason) && atomic_fetch_and(&waker->state, ~reason) & reason;
}

/* Returns false if there is a reason to stay awake. */
static inline bool waker_fall_asleep(loop_waker *waker)
{
    return !(atomic_fetch_or(&waker->state, WAKE_ASLEEP) & WAKE_REASONS);
}

#endif
