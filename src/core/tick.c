/* The tick: how long to wait, and the order of the phases. */
#include "loop_state.h"

#include <errno.h>

static inline bool has_work(const eddy_loop *loop)
{
    const size_t *pending = loop->layers.pending;
    return loop->fds.referenced || loop->timers.live > loop->timers.unreferenced ||
           !buffer_is_empty(&loop->deferred.filling) || loop->holds || loop->signals.referenced ||
           !buffer_is_empty(&loop->immediates.filling) || loop->hooks[EDDY_IDLE].count ||
           loop->layers.requested || pending[EDDY_PENDING_OBJECT] || pending[EDDY_PENDING_IO] ||
           pending[EDDY_PENDING_JOB] || waker_has(&loop->waker, WAKE_POSTS | WAKE_PROGRAM);
}

/* Whether anything but a timer can run without waiting. */
static inline bool is_due(const eddy_loop *loop)
{
    return !buffer_is_empty(&loop->deferred.filling) ||
           !buffer_is_empty(&loop->immediates.filling) || loop->layers.requested ||
           loop->fds.always_ready_count || loop->fds.ready_count || loop->hooks[EDDY_IDLE].count ||
           wheel_has_expired(&loop->timers.wheel) || waker_has(&loop->waker, WAKE_REASONS);
}

static inline void run_hooks(eddy_loop *loop, eddy_hook when)
{
    if (unlikely(loop->hooks[when].count))
        eddy_hooks_run(loop, when);
}

static inline void run_layers(eddy_loop *loop, unsigned phase)
{
    if (loop->layers.requested & phase)
        eddy_layers_run(loop, phase);
}

static inline void mark(eddy_loop *loop, tick_point point)
{
    if (unlikely(loop->observing))
        eddy_observe_tick(loop, point);
}

static inline bool wants_trim(const eddy_loop *loop)
{
    return loop->trim.due || timer_pool_wants_trim(&loop->timers.wheel.pool);
}

/* How long the loop may sleep, and how far the virtual clock jumps if nothing turns out ready. */
typedef struct wait_plan {
    eddy_ns timeout, jump;
} wait_plan;

static wait_plan plan_sleep(eddy_loop *loop, eddy_ns max_wait)
{
    eddy_ns to_timer = loop->timers.live ? eddy_timers_longest_sleep(loop) : EDDY_FOREVER;
    eddy_ns least = to_timer < max_wait ? to_timer : max_wait;
    if (!loop->clock.is_virtual || to_timer == 0)
        return (wait_plan){.timeout = least};
    if (to_timer == EDDY_FOREVER || loop->layers.pending[EDDY_PENDING_JOB])
        return (wait_plan){.timeout = max_wait};
    return (wait_plan){.jump = least};
}

static inline wait_plan plan_wait(eddy_loop *loop, eddy_ns max_wait)
{
    wait_plan plan = {0, 0};
    if (max_wait > 0 && !is_due(loop))
        plan = plan_sleep(loop, max_wait);
    if (unlikely(wants_trim(loop))) {
        eddy_ns to_trim = eddy_trim(loop);
        plan.timeout = to_trim < plan.timeout ? to_trim : plan.timeout;
    }
    return plan;
}

/*
 * Leaves what is ready in the fd table. The path from the public call to here is inlined, because
 * each return that follows a system call is mispredicted.
 */
static ALWAYS_INLINE int ask_backend(eddy_loop *loop, eddy_ns timeout)
{
    backend_instance *instance = &loop->instance;
    int result = instance_prepare(loop);
    if (!result && timeout)
        result = eddy_instance_before_sleep(loop, &timeout);
    if (unlikely(result))
        return result;

    instance->waiting = true;
    if (likely(!instance->stale))
        result = instance->backend.wait(instance->state, timeout);
    instance->waiting = false;
    waker_take(&loop->waker, WAKE_ASLEEP);
    return unlikely(result < 0 || instance->stale) ? eddy_instance_recover(loop, result) : 0;
}

static ALWAYS_INLINE int wait_for_events(eddy_loop *loop, eddy_ns max_wait)
{
    run_hooks(loop, EDDY_BEFORE_WAIT);
    run_layers(loop, EDDY_PHASE_FLUSH);
    wait_plan plan = plan_wait(loop, !loop->stopping && has_work(loop) ? max_wait : 0);

    /* With no sleep to take and no descriptor to ask about, the kernel has nothing to say. */
    int error = 0;
    loop->slept = plan.timeout != 0;
    if (loop->slept || loop->fds.listened > loop->fds.always_ready_count ||
        loop->layers.pending[EDDY_PENDING_IO] || unlikely(waker_has(&loop->waker, WAKE_ASLEEP))) {
        mark(loop, WAIT_BEGINS);
        error = ask_backend(loop, plan.timeout);
        mark(loop, WAIT_ENDS);
    }
    if (unlikely(plan.jump) && !error && !loop->instance.stale && !is_due(loop))
        loop->clock.now += plan.jump;
    if (loop->fds.always_ready_count)
        eddy_fd_report_files(&loop->fds);
    run_hooks(loop, EDDY_AFTER_WAIT);
    return error;
}

static inline void run_deferred(eddy_loop *loop)
{
    if (!buffer_is_empty(&loop->deferred.filling)) {
        queue_take(&loop->deferred);
        eddy_queue_run(loop, &loop->deferred, CALL_DEFERRED);
    }
}

static inline void run_queued_phase(eddy_loop *loop)
{
    if (likely(!waker_has(&loop->waker, WAKE_POSTS | WAKE_LAYERS | WAKE_PROGRAM))) {
        loop->posts_in_last_pass = 0;
        run_deferred(loop);
        return;
    }
    size_t posts = waker_has(&loop->waker, WAKE_POSTS) ? eddy_posts_take(loop) : 0;
    loop->posts_in_last_pass = posts;
    bool notified = waker_take(&loop->waker, WAKE_LAYERS);
    bool woken = waker_take(&loop->waker, WAKE_PROGRAM);
    run_deferred(loop);
    if (posts)
        eddy_queue_run(loop, &loop->posts.queue, CALL_POSTED);
    if (notified)
        eddy_layers_notified(loop);
    if (woken) {
        loop->ran_callback = true;
        run_hooks(loop, EDDY_WOKEN);
    }
}

static inline void run_io_phase(eddy_loop *loop)
{
    bool has_signals = waker_take(&loop->waker, WAKE_SIGNALS);
    if (has_signals)
        eddy_signals_take(&loop->signals);
    if (loop->fds.ready_count)
        eddy_fd_dispatch(loop);
    run_layers(loop, EDDY_PHASE_IO);
    if (has_signals)
        eddy_signals_run(loop);
}

static inline void finish_batches(eddy_loop *loop)
{
    run_layers(loop, EDDY_PHASE_FLUSH);
    if (timers_have_log(&loop->timers))
        eddy_timers_apply_log(&loop->timers);
}

static ALWAYS_INLINE int run_pass(eddy_loop *loop, eddy_ns max_wait)
{
    int error = instance_prepare(loop);
    if (error)
        return error;
    end_any_chain();
    mark(loop, TICK_BEGINS);
    loop->ran_callback = false;
    error = wait_for_events(loop, max_wait);
    if (likely(!error)) {
        run_queued_phase(loop);
        if (loop->timers.live)
            eddy_timers_run(loop);
        else if (loop->timers.wheel.occupied_levels)
            eddy_wheel_drop_spares(&loop->timers.wheel);
        run_io_phase(loop);
        if (unlikely(wheel_has_expired(&loop->timers.wheel)))
            eddy_timers_run_limits(loop);
        if (!buffer_is_empty(&loop->immediates.filling)) {
            queue_take(&loop->immediates);
            eddy_queue_run(loop, &loop->immediates, CALL_IMMEDIATE);
        }
        if (unlikely(loop->hooks[EDDY_IDLE].count) && !loop->ran_callback) {
            loop->ran_callback = true;
            eddy_hooks_run(loop, EDDY_IDLE);
        }
        run_layers(loop, EDDY_PHASE_CLOSE);
    }
    finish_batches(loop);
    mark(loop, TICK_ENDS);
    return error;
}

static inline int enter(eddy_loop *loop, const char *action)
{
    if (!loop) {
        eddy_reject_null(loop, action);
        return -EINVAL;
    }
    if (unlikely(loop->in_tick)) {
        loop_end_orphaned_tick(loop);
        if (loop->in_tick)
            return eddy_fail(EBUSY, "can't %s from one of its own callbacks", action);
    }
    exit_hook_claim(&loop->layers.at_exit);
    loop->in_tick = true;
    loop->stopping = false;
    timers_allow_sharing(&loop->timers, !loop->clock.is_virtual);
    return 0;
}

static inline void leave(eddy_loop *loop)
{
    loop_leave_tick(loop);
    end_any_chain();
}

static inline void set_running(eddy_loop *loop, bool is_running)
{
    loop->in_run = is_running;
    if (loop->instance.backend.running)
        eddy_instance_set_running(loop, is_running);
}

int eddy_run(eddy_loop *loop)
{
    int error = enter(loop, "run the loop");
    if (error)
        return error;
    set_running(loop, true);
    while (!error && !loop->stopping && has_work(loop))
        error = run_pass(loop, EDDY_FOREVER);
    if (unlikely(wants_trim(loop)) && !has_work(loop))
        eddy_trim_at_end(loop);
    set_running(loop, false);
    leave(loop);
    return error;
}

/* A pass can end with nothing run: on a signal, a stale event, or some of the wheel's own work. */
static ALWAYS_INLINE int run_until_callback(eddy_loop *loop, eddy_ns max_wait)
{
    eddy_ns real_mark = max_wait == EDDY_FOREVER ? 0 : real_now();
    for (;;) {
        eddy_ns virtual_mark = loop->clock.now;
        int error = run_pass(loop, max_wait);
        if (error || loop->ran_callback || !has_work(loop))
            return error;
        if (max_wait == EDDY_FOREVER)
            continue;
        eddy_ns now = real_now();
        bool in_real_time = !loop->clock.is_virtual || loop->slept;
        max_wait -= in_real_time ? now - real_mark : loop->clock.now - virtual_mark;
        real_mark = now;
        if (max_wait <= 0 && !wheel_has_expired(&loop->timers.wheel))
            return 0;
    }
}

int eddy_tick(eddy_loop *loop, eddy_ns max_wait)
{
    int error = enter(loop, "tick the loop");
    if (error)
        return error;
    error = max_wait > 0 ? run_until_callback(loop, max_wait) : run_pass(loop, 0);
    leave(loop);
    return error ? error : has_work(loop);
}

void eddy_stop(eddy_loop *loop)
{
    if (loop && loop->in_run)
        loop->stopping = true;
}

int eddy_embed_prepare(eddy_loop *loop, eddy_ns *timeout)
{
    if (loop && !timeout)
        return eddy_fail(EINVAL, "can't embed the loop: timeout is NULL");
    if (loop && !loop->instance.backend.embed)
        return eddy_fail(ENOTSUP, "the %s backend has no descriptor for another loop to wait on",
                         loop->instance.backend.name);
    int result = enter(loop, "embed the loop");
    if (result)
        return result;
    result = instance_prepare(loop);
    if (!result) {
        finish_batches(loop);
        /* The virtual clock jumps only in a waiting tick, so the host waits for no timer. */
        wait_plan plan = plan_wait(loop, EDDY_FOREVER);
        *timeout = plan.jump ? EDDY_FOREVER : plan.timeout;
        result = eddy_instance_embed(loop, timeout);
    }
    loop_leave_tick(loop);
    return result;
}
