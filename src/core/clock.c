/* The loop's clock, real or virtual. */
#include "loop_state.h"

#include <errno.h>

eddy_ns eddy_now(const eddy_loop *loop)
{
    return loop ? loop_now(loop) : real_now();
}

int eddy_use_virtual_clock(eddy_loop *loop)
{
    if (!loop)
        return eddy_reject_null(loop, "use the virtual clock");
    if (loop->clock.is_virtual)
        return 0;
    if (loop->in_tick || loop->timers.live)
        return eddy_fail(EBUSY, "the clock can't be changed %s",
                         loop->in_tick ? "from a callback" : "while the loop has timers");
    if (eddy_timers_go_virtual(&loop->timers))
        return -ENOMEM;
    loop->timers.wall_offset = eddy_wall_time(loop);
    loop->clock.is_virtual = true;
    return 0;
}

int eddy_advance_clock(eddy_loop *loop, eddy_ns time)
{
    if (!loop)
        return eddy_reject_null(loop, "advance the clock");
    if (!loop->clock.is_virtual)
        return eddy_fail(EINVAL, "only the virtual clock can be advanced");
    if (time < 0)
        return eddy_fail(EINVAL, "the clock can't go back");
    /* It stops just short of the time that never comes. */
    eddy_ns now = saturating_sum(loop->clock.now, time);
    loop->clock.now = now < EDDY_FOREVER ? now : EDDY_FOREVER - 1;
    return 0;
}

eddy_ns eddy_timer_left(eddy_loop *loop, eddy_timer timer)
{
    if (!loop)
        return eddy_reject_null(loop, "ask for a timer's time");
    const timer_pool *pool = &loop->timers.wheel.pool;
    if (!timer_pool_has(pool, timer))
        return eddy_fail(ENOENT, "the timer has fired or been cancelled");
    eddy_timers_apply_log(&loop->timers);
    const timer_node *node = &pool->nodes[(uint32_t)timer];
    bool on_wall_clock = node->flags & TIMER_WALL_CLOCK;
    eddy_ns due = on_wall_clock ? pool->intervals[(uint32_t)timer] : (eddy_ns)node->deadline;
    eddy_ns now = on_wall_clock ? eddy_wall_time(loop) : eddy_now(loop);
    if (due == EDDY_FOREVER)
        return due;
    return due > now ? due - now : 0;
}
