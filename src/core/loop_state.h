/* The loop itself, for the files of the core. */
#ifndef EDDY_CORE_LOOP_STATE_H
#define EDDY_CORE_LOOP_STATE_H

#include "base/errors.h"
#include "base/memory.h"
#include "descriptors.h"
#include "fork.h"
#include "inspect/observer.h"
#include "instance.h"
#include "layers.h"
#include "platform.h"
#include "posts.h"
#include "signals.h"
#include "timers/timers.h"
#include "trim.h"

#include <eddy/clock.h>
#include <eddy/embed.h>

enum {
    HOOK_KINDS = EDDY_WOKEN + 1
};

struct eddy_loop {
    call_queue deferred;
    bool observing;
    /* What the latest pass through the phases did. */
    bool slept, ran_callback;
    size_t posts_in_last_pass;
    /* Also set while the loop is being freed. */
    bool in_tick;
    bool in_run;
    bool stopping;
    bool is_closing;
    /* All that is left of eddy_loop_free() is the eddy_on_free() callbacks. */
    bool is_dismantled;
    size_t holds;
    struct {
        bool is_virtual;
        eddy_ns now;
    } clock;

    fd_table fds;
    call_queue immediates;
    layer_set layers;
    backend_instance instance;
    listener_array hooks[HOOK_KINDS];
    signal_set signals;
    trim_state trim;
    loop_observer *observer;
    call_buffer on_free;
    void *data;
    /* What eddy_loop_free() is to return. */
    struct {
        int error;
        char message[124];
    } loss;
    /* Where its thread keeps it, if it is a default loop. */
    eddy_loop **default_slot;

    timer_set timers;
    loop_waker waker;
    post_queue posts;
};

void eddy_hooks_run(eddy_loop *loop, eddy_hook when);

static inline eddy_ns saturating_sum(eddy_ns time, eddy_ns more)
{
    return more < EDDY_FOREVER - time ? time + more : EDDY_FOREVER;
}

static inline eddy_ns loop_now(const eddy_loop *loop)
{
    return loop->clock.is_virtual ? loop->clock.now : real_now();
}

static inline void loop_leave_tick(eddy_loop *loop)
{
    loop->in_tick = loop->in_run = false;
    timers_allow_sharing(&loop->timers, false);
}

static inline bool loop_is_inherited(const eddy_loop *loop)
{
    return loop->instance.fork_generation != fork_generation();
}

/* Ends the tick of a thread that was waiting in it, and that this forked child doesn't have. */
static inline void loop_end_orphaned_tick(eddy_loop *loop)
{
    if (loop_is_inherited(loop) && loop->instance.waiting) {
        loop->instance.waiting = false;
        loop_leave_tick(loop);
    }
}

/* Makes sure that the backend instance is this process's own, and sound. */
static inline int instance_prepare(eddy_loop *loop)
{
    return unlikely(loop->instance.stale || loop_is_inherited(loop)) ? eddy_instance_replace(loop)
                                                                     : 0;
}

/* Precedes a callback. Returns true if eddy_handler_end() must follow it. */
static inline bool observe(eddy_loop *loop, callback_kind kind, uint64_t id, eddy_any_fn fn)
{
    timers_begin_callback(&loop->timers);
    if (likely(!loop->observing))
        return false;
    eddy_observe(loop, kind, id, fn);
    return true;
}

#endif
