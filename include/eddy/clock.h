/* The loop's clock, the wall clock, and a virtual clock for tests. */
#ifndef EDDY_CLOCK_H
#define EDDY_CLOCK_H

#include <eddy/loop.h>

EDDY_BEGIN_DECLS

/** Reads the clock that the loop's timers follow: CLOCK_MONOTONIC, or the virtual clock. */
EDDY_API eddy_ns eddy_now(const eddy_loop *loop);

/**
 * Returns how long a timer has left, which is 0 once it is due and may be EDDY_FOREVER. A delay
 * that hasn't begun to count (see eddy_add_timer()) begins now. Fails with -ENOENT if the id is
 * dead.
 */
EDDY_API eddy_ns eddy_timer_left(eddy_loop *loop, eddy_timer timer);

/**
 * Reads the wall clock, in nanoseconds since 1970 UTC. Under the virtual clock it goes on from the
 * real time of eddy_use_virtual_clock(), at the virtual clock's pace.
 */
EDDY_API eddy_ns eddy_wall_time(const eddy_loop *loop);

/**
 * Calls `fn` once, when eddy_wall_time() has reached `moment` and never before. For a time_t, pass
 * EDDY_SEC(time). A moment that has passed means the next timer phase. Fails with 0 and ENOMEM.
 *
 * Unlike a delay, it follows the clock when that is set, and counts the time that the machine is
 * suspended. It notices a jump forward within a second, for which the loop wakes once a second
 * while it has any such timer. The id is an ordinary timer's, and a restart makes it a plain delay.
 */
EDDY_API eddy_timer eddy_add_timer_at(eddy_loop *loop, eddy_ns moment, eddy_timer_fn fn, void *arg);

/**
 * Puts the loop on a virtual clock for good. The clock starts at 0 and stands still while callbacks
 * run. When a tick would wait for a timer, with nothing ready and no pool job pending, the clock
 * jumps to that timer, or by `max_wait` if that is less. With no timer to jump to, the tick waits
 * in real time. Timers with one deadline fire in the order armed, and ready descriptors are served
 * lowest first, so that a test runs the same way on every backend.
 *
 * Fails with -EBUSY from a callback or while the loop has timers, or with -ENOMEM.
 */
EDDY_API int eddy_use_virtual_clock(eddy_loop *loop);

/**
 * Moves the virtual clock forward. Timers that come due fire in the next timer phase, and time
 * limits in the tick after. Fails with -EINVAL on the real clock or for a negative `time`.
 */
EDDY_API int eddy_advance_clock(eddy_loop *loop, eddy_ns time);

EDDY_END_DECLS

#endif
