/* Seeing into a loop: what blocks it, what keeps it alive, and what it spends its time on. */
#ifndef EDDY_INSPECT_H
#define EDDY_INSPECT_H

#include <eddy/loop.h>

#include <stdio.h>

EDDY_BEGIN_DECLS

/** Any callback, cast for eddy_function_name(). Never call one through this type. */
typedef void (*eddy_any_fn)(void);

/** A callback that ran for too long. It is valid during the hook only. */
typedef struct eddy_stall {
    /** sizeof(eddy_stall) in the library. */
    size_t size;
    /** Such as "reader", "timer" or "deferred". */
    const char *kind;
    /** What `id` is: "fd", "timer", "signal" and so on. NULL if the callback has no id. */
    const char *id_kind;
    uint64_t id;
    /** In real time, also under the virtual clock. */
    eddy_ns duration;
    /** The program's own handler, not the library code that called it. */
    eddy_any_fn fn;
    /** How many stalls the rate limit has left out since the last report. */
    uint64_t suppressed;
    /** All of the above as one line, without a line end. */
    const char *text;
} eddy_stall;

/** Receives stall reports, on the loop's thread. */
typedef void (*eddy_stall_fn)(eddy_loop *loop, const eddy_stall *stall, void *arg);

/**
 * Reports each callback that runs longer than `threshold`, once it has returned: to `fn`, or on
 * standard error if that is NULL. At most 10 reports are made each second. A `threshold` of zero or
 * less turns them off. Fails with -ENOMEM.
 *
 * $EDDY_STALL_MS, in milliseconds, does the same for every new loop.
 */
EDDY_API int eddy_report_stalls(eddy_loop *loop, eddy_ns threshold, eddy_stall_fn fn, void *arg);

/* Qt makes this word a macro. */
#pragma push_macro("signals")
#undef signals

/** Totals since eddy_enable_counters(). Times are real, except for timer lateness. */
typedef struct eddy_counters {
    /** The caller sets this to sizeof(eddy_counters). */
    size_t size;
    /** Passes through the phases, including those that found nothing to run. */
    uint64_t ticks;
    /** Callbacks, by kind. Streams and other layers count as the listeners that they use. */
    uint64_t deferred, posted, timers, readers, writers, signals, immediates, hooks;
    /** Calls that layers made to the program's handlers: streams, servers, jobs and so on. */
    uint64_t handlers;
    /** Time that ticks spent outside and inside the backend's wait. */
    eddy_ns busy, idle;
    /** How long after their deadlines timers fired: the sum, and the worst. */
    eddy_ns timer_lateness, worst_timer_lateness;
    /** The most busy time in one tick. */
    eddy_ns longest_tick;
} eddy_counters;

#pragma pop_macro("signals")

/** Starts the counters from zero, or stops them. They are off at first. Fails with -ENOMEM. */
EDDY_API int eddy_enable_counters(eddy_loop *loop, bool enabled);

/**
 * Fills the first `counters->size` bytes of `counters`; fields that this library doesn't know are
 * zeroed. Fails with -EINVAL if the counters were never enabled.
 */
EDDY_API int eddy_read_counters(const eddy_loop *loop, eddy_counters *counters);

/**
 * Writes one line to `out` for each thing that keeps the loop alive, with its callback.
 * Unreferenced ones are listed too, and marked; queued callbacks of the phase that is running are
 * not. Fails with the stream's error.
 */
EDDY_API int eddy_dump(eddy_loop *loop, FILE *out);

/**
 * Writes the name of `fn` into `text` and returns `text`. A function that isn't exported is given
 * as "module+0xoffset", for `addr2line -f -e module 0xoffset`.
 */
EDDY_API const char *eddy_function_name(eddy_any_fn fn, char *text, size_t size);

EDDY_END_DECLS

#endif
