/* Fitting a loop into a larger program: background listeners, hooks, and other event loops. */
#ifndef EDDY_EMBED_H
#define EDDY_EMBED_H

#include <eddy/loop.h>

EDDY_BEGIN_DECLS

/**
 * Says whether a timer counts as work, as it does at first. An unreferenced timer fires like any
 * other while the loop runs, but doesn't keep it running. Returns false if the id is dead.
 */
EDDY_API bool eddy_reference_timer(eddy_loop *loop, eddy_timer timer, bool referenced);

/**
 * The same for the listeners of `fd`, until its last one is removed. Returns false if it has none.
 */
EDDY_API bool eddy_reference_fd(eddy_loop *loop, int fd, bool referenced);

/** The same for one signal listener. Returns false if there is no such listener. */
EDDY_API bool eddy_reference_signal(eddy_loop *loop, int signo, eddy_signal_fn fn, void *arg,
                                    bool referenced);

/** When a hook runs. */
typedef enum eddy_hook {
    /** Before each wait, even one of no length. What it queues or arms shortens that wait. */
    EDDY_BEFORE_WAIT,
    /** After each wait, before the first phase. */
    EDDY_AFTER_WAIT,
    /** In a tick that has run no other callback. It is work, and the loop doesn't sleep. */
    EDDY_IDLE,
    /** After eddy_wake(), following the posted callbacks. */
    EDDY_WOKEN,
} eddy_hook;

/**
 * Calls `fn` at `when` until it is removed. Hooks run in the order added, and the same (fn, arg)
 * counts once. Only EDDY_IDLE hooks are work. Fails with -EINVAL or -ENOMEM.
 */
EDDY_API int eddy_add_hook(eddy_loop *loop, eddy_hook when, eddy_fn fn, void *arg);

/** Removes a hook, if present. It never runs again. */
EDDY_API void eddy_remove_hook(eddy_loop *loop, eddy_hook when, eddy_fn fn, void *arg);

/**
 * Ends a waiting eddy_tick(), or the next one, and has the EDDY_WOKEN hooks run. It is safe in a
 * signal handler and from any thread, until eddy_loop_free() is called. It can't fail, keeps errno,
 * and calls may merge.
 */
EDDY_API void eddy_wake(eddy_loop *loop);

/** Keeps a pointer of the program's on the loop. The library never looks at it, or frees it. */
EDDY_API void eddy_loop_set_data(eddy_loop *loop, void *data);

/** Returns that pointer, which is NULL at first. It lasts through the eddy_on_free() callbacks. */
EDDY_API void *eddy_loop_data(const eddy_loop *loop);

/**
 * Lets another event loop do the waiting. Call this before each of the host's waits. It flushes
 * output, stores how long the host may sleep in `*timeout` (possibly 0 or EDDY_FOREVER), and
 * returns a descriptor. When that is readable or the time has passed, call eddy_tick(loop, 0).
 *
 * The descriptor stays the loop's, and may be a new one on any call. Fails with -ENOTSUP on a
 * backend that has none, and -EBUSY from a callback. The wait hooks run in eddy_tick(), not around
 * the host's wait.
 */
EDDY_API int eddy_embed_prepare(eddy_loop *loop, eddy_ns *timeout);

EDDY_END_DECLS

#endif
