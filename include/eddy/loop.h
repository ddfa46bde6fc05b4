/*
 * The event loop: descriptors, timers, queued callbacks and signals.
 *
 * Errors. A call that returns int fails with a negative errno. One that returns a pointer or an id
 * fails with NULL or 0 and sets errno. Either way eddy_last_error() names the cause and the loop is
 * as it was. A NULL loop or callback gives EINVAL, and calls that cannot fail ignore a NULL loop.
 * If eddy_loop_new() has just failed, its message stands, so a chain of calls needs only one check.
 *
 * Threads. A loop belongs to one thread at a time: it may be made on one, run on a second and freed
 * on a third, if something such as a join orders them. Only eddy_post() and eddy_wake() may be
 * called at any time from any thread. Loops share nothing with each other.
 *
 * Callbacks. No call here runs the callback that it is given before it returns. A callback may make
 * any call on its loop except eddy_run(), eddy_tick() and eddy_loop_free(). It must return: after
 * an exception or a longjmp() through it, the loop can't be used or freed.
 */
#ifndef EDDY_LOOP_H
#define EDDY_LOOP_H

#include <eddy/api.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

EDDY_BEGIN_DECLS

/** An event loop. */
typedef struct eddy_loop eddy_loop;

/** A length of time, or a point on a loop's clock, in nanoseconds. */
typedef int64_t eddy_ns;

/* The last term rounds: it is a half for a floating n, 0 for an integer, and never evaluates n. */
#define EDDY_IN_UNITS(n, unit) ((eddy_ns)((n) * (unit) + (1 ? 1 : (n)) / 2))

/** Microseconds, milliseconds and seconds, up to 292 years. `n` may be fractional. */
#define EDDY_US(n)  EDDY_IN_UNITS(n, INT64_C(1000))
#define EDDY_MS(n)  EDDY_IN_UNITS(n, INT64_C(1000000))
#define EDDY_SEC(n) EDDY_IN_UNITS(n, INT64_C(1000000000))

/** A time that never comes. */
#define EDDY_FOREVER INT64_MAX

/** Names a timer of one loop. 0 is never a timer, and a dead id never names another one. */
typedef uint64_t eddy_timer;

/** A queued callback. */
typedef void (*eddy_fn)(eddy_loop *loop, void *arg);

/** A timer's callback. */
typedef void (*eddy_timer_fn)(eddy_loop *loop, eddy_timer timer, void *arg);

/**
 * A reader or a writer. It returns true to go on listening. False removes the registration that was
 * called, but not one that the callback has added, so `close(fd); return false;` is correct.
 */
typedef bool (*eddy_io_fn)(eddy_loop *loop, int fd, void *arg);

/** A signal listener. It runs in the loop, so it may call anything. */
typedef void (*eddy_signal_fn)(eddy_loop *loop, int signo, void *arg);

/**
 * Makes a loop, which the caller frees with eddy_loop_free().
 *
 * `backend` is a name (select, poll, epoll, kqueue, libevent, libev, io_uring, or a registered one)
 * or a comma list in order of preference. Letter case, surrounding white space and `-` for `_`
 * don't matter. Empty or `auto` is the default order, which passes over whatever can't start. NULL
 * takes the list from $EDDY_BACKEND, except in a set-uid or set-gid program.
 *
 * Nothing outside the list is tried. If no entry starts, errno tells of the first: ENOENT for an
 * unknown name, ENOSYS for one that wasn't built, or else the backend's own error. It also fails
 * with E2BIG for a list of more than 1,024 bytes, and EINVAL if $EDDY_STALL_MS isn't a number.
 */
EDDY_API eddy_loop *eddy_loop_new(const char *backend);

/**
 * Returns this thread's loop, made with eddy_loop_new(NULL) on first use and again after it has
 * been freed. It is freed when the thread ends.
 */
EDDY_API eddy_loop *eddy_default_loop(void);

/**
 * Frees a loop. NULL is harmless; from one of the loop's callbacks it fails with -EBUSY.
 *
 * The library's own objects (streams, servers, requests) are closed and get their close or cancel
 * callbacks, and running pool jobs are waited for. Timers, listeners and queued callbacks are
 * dropped without running. The caller's descriptors stay open. The eddy_on_free() callbacks run
 * last.
 *
 * Streams write what they hold for standard output and error out first. If other output is dropped
 * and no `error` handler hears of it, the result is -ECANCELED; any other loss that a layer reports
 * has its own errno. The loop is freed all the same: only -EBUSY leaves it alive.
 */
EDDY_API int eddy_loop_free(eddy_loop *loop);

/**
 * In a forked child, gives its copy of the loop kernel objects of its own, so that it can go on
 * using it. With or without this call, nothing that the child does to its copy reaches the parent's
 * loop. In the process that already owns the loop it does nothing.
 */
EDDY_API int eddy_loop_after_fork(eddy_loop *loop);

/** Has eddy_loop_free() call `fn`. These callbacks run newest first. Fails with -ENOMEM. */
EDDY_API int eddy_on_free(eddy_loop *loop, eddy_fn fn, void *arg);

/** Returns the name of the loop's backend. The string outlives the loop. */
EDDY_API const char *eddy_loop_backend(const eddy_loop *loop);

/** Returns this thread's last failure as a sentence, valid until its next one; "" if none. */
EDDY_API const char *eddy_last_error(void);

/** Returns the version of the library that is loaded, such as "0.2.0". */
EDDY_API const char *eddy_version(void);

/**
 * Runs ticks until eddy_stop() or until no work remains, and returns 0. It may be called again.
 * Readers, writers, timers, signal listeners, queued callbacks, holds, unsent output and pool jobs
 * are work.
 *
 * From a callback it fails with -EBUSY. If the backend can't wait, as for want of memory, it fails
 * with that error; nothing is lost, and it may be tried again.
 */
EDDY_API int eddy_run(eddy_loop *loop);

/**
 * Runs one tick. Returns 1 if work remains and 0 if not; it fails as eddy_run() does.
 *
 * A tick waits, unless something is due already, and then runs these phases: deferred and posted
 * callbacks, timers, I/O and signals, immediates, close callbacks. Each runs only what was queued
 * or due when it began. Batched output is flushed before the wait and after the last phase.
 *
 * It returns once it has run a callback, `max_wait` has passed or no work remains. With a
 * `max_wait` of zero or less it never waits.
 */
EDDY_API int eddy_tick(eddy_loop *loop, eddy_ns max_wait);

/** Makes eddy_run() return after the current tick. Outside eddy_run() it does nothing. */
EDDY_API void eddy_stop(eddy_loop *loop);

/** Counts as work until the matching eddy_release(), for a loop that only waits for posts. */
EDDY_API void eddy_hold(eddy_loop *loop);

/** Undoes one eddy_hold(). With none to undo it does nothing. */
EDDY_API void eddy_release(eddy_loop *loop);

/**
 * Calls `fn` in every tick in which `fd` can be read, is at its end, has hung up or has an error.
 * Regular files and /dev/null are always ready.
 *
 * A descriptor has one reader. Adding again replaces it, also when the number has since been given
 * to another file. Fails with -EBADF if `fd` isn't open, or -ENOMEM.
 *
 * Remove the listeners before closing `fd`, or close it in the callback and return false. A
 * listener left on a closed descriptor may be woken spuriously, also by the number's next file, and
 * stays work until it is removed.
 */
EDDY_API int eddy_add_reader(eddy_loop *loop, int fd, eddy_io_fn fn, void *arg);

/**
 * As eddy_add_reader(), for when `fd` can be written, has hung up in both directions or has an
 * error. A peer that only stops sending doesn't wake the writer.
 */
EDDY_API int eddy_add_writer(eddy_loop *loop, int fd, eddy_io_fn fn, void *arg);

/** Removes the reader, if any. It never runs again, even if its event was already fetched. */
EDDY_API void eddy_remove_reader(eddy_loop *loop, int fd);

/** Removes the writer, if any. It never runs again, even if its event was already fetched. */
EDDY_API void eddy_remove_writer(eddy_loop *loop, int fd);

/** Removes both listeners. Once the last one is gone, the library holds nothing of the file. */
EDDY_API void eddy_remove_fd(eddy_loop *loop, int fd);

/**
 * Calls `fn` once, when `delay` has passed on the monotonic clock and never before. Fails with 0
 * and ENOMEM, also past about four billion timers.
 *
 * The delay counts from this call or, inside a callback, from as late as the end of the tick. The
 * first four delays under a second that each callback sets, itself or through other calls, always
 * count from the call. Timers fire in deadline order, and equal delays in the order armed.
 *
 * A huge delay saturates. Zero or less means the next timer phase. Between ticks, a delay of zero
 * after the first four timers may count from that phase, which only affects the order.
 *
 * The id dies on eddy_cancel_timer(), or when the callback returns without restarting it.
 */
EDDY_API eddy_timer eddy_add_timer(eddy_loop *loop, eddy_ns delay, eddy_timer_fn fn, void *arg);

/**
 * Calls `fn` every `interval` until the timer is cancelled. The first interval counts as a delay
 * does. Round n is due n intervals after its start, however long the callbacks take, and missed
 * rounds are skipped.
 */
EDDY_API eddy_timer eddy_add_periodic_timer(eddy_loop *loop, eddy_ns interval, eddy_timer_fn fn,
                                            void *arg);

/**
 * As eddy_add_timer(), for a limit on something that comes from outside, such as a reply. When it
 * is due, the loop first asks the kernel again and runs the callbacks of what has come, so that
 * they can cancel or restart it. So it fires one tick later than a timer would, after that tick's
 * I/O; a waiting eddy_tick() goes on until then, and the virtual clock stands still meanwhile.
 *
 * If the program was busy, stopped or away when it came due, by 5 ms or more on the real clock, the
 * time that it was late by is allowed once more, up to a second. A restart begins all this anew.
 */
EDDY_API eddy_timer eddy_add_time_limit(eddy_loop *loop, eddy_ns limit, eddy_timer_fn fn,
                                        void *arg);

/**
 * Arms a timer anew, to fire after `delay`, which also becomes a periodic timer's interval. Returns
 * false if the id is dead. It never allocates.
 */
EDDY_API bool eddy_restart_timer(eddy_loop *loop, eddy_timer timer, eddy_ns delay);

/** Cancels a timer, even one that is due in this tick. Returns false if the id is dead. */
EDDY_API bool eddy_cancel_timer(eddy_loop *loop, eddy_timer timer);

/** Queues `fn` for the start of the next tick, first in, first out. Fails with -ENOMEM. */
EDDY_API int eddy_defer(eddy_loop *loop, eddy_fn fn, void *arg);

/** Queues `fn` for after this tick's I/O, first in, first out. Fails with -ENOMEM. */
EDDY_API int eddy_immediate(eddy_loop *loop, eddy_fn fn, void *arg);

/**
 * eddy_defer() from any thread, though not from a signal handler; it wakes the loop.
 *
 * A post that happens before another runs first, across threads too, so it is safe to join the
 * workers and then post a stop. The loop may be freed as soon as the last posted callback has run,
 * even if its eddy_post() has yet to return.
 */
EDDY_API int eddy_post(eddy_loop *loop, eddy_fn fn, void *arg);

/**
 * Calls `fn` in the loop after the process receives `signo`. Repeats of a signal may merge into one
 * call. A signal may have any number of listeners on any number of loops; the same (fn, arg) counts
 * once. No signal mask is changed, so some thread must leave the signal unblocked. Fails with
 * -ENOMEM, or with -EINVAL for a signal that can't be caught or that comes from a fault (SIGSEGV,
 * SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS), after which the program can't go back to its loop.
 */
EDDY_API int eddy_add_signal(eddy_loop *loop, int signo, eddy_signal_fn fn, void *arg);

/** Removes a signal listener, if present. The process's last one puts the old handler back. */
EDDY_API void eddy_remove_signal(eddy_loop *loop, int signo, eddy_signal_fn fn, void *arg);

EDDY_END_DECLS

#endif
