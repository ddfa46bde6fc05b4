/*
 * Timers for a moment on the wall clock. Each is an ordinary timer, whose deadline is its moment
 * less the offset between the two clocks. Setting the clock or a suspend changes that offset.
 */
#include "core/loop_state.h"

#define CHECK_PERIOD EDDY_SEC(1)
/* The clocks can't be read at one instant, so the offset always seems to move a little. */
#define LEAST_CHANGE EDDY_MS(1)

eddy_ns eddy_wall_time(const eddy_loop *loop)
{
    if (loop && loop->clock.is_virtual)
        return saturating_sum(loop->clock.now, loop->timers.wall_offset);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return EDDY_SEC(1) * now.tv_sec + now.tv_nsec;
}

static eddy_ns read_offset(const eddy_loop *loop)
{
    /* In this order, a pause between the readings makes timers late and not early. */
    eddy_ns wall = eddy_wall_time(loop);
    return wall - loop_now(loop);
}

static uint64_t deadline_for(eddy_ns moment, eddy_ns offset)
{
    if (moment <= offset)
        return 0;
    uint64_t deadline = (uint64_t)moment - (uint64_t)offset;
    return deadline < EDDY_FOREVER ? deadline : EDDY_FOREVER - 1;
}

static void set_deadline(timer_wheel *wheel, uint32_t index, uint64_t deadline)
{
    wheel->pool.nodes[index].deadline = deadline;
    eddy_wheel_move(wheel, index, deadline > wheel->cursor ? deadline : wheel->cursor);
    wheel->changed = true;
}

eddy_timer eddy_add_timer_at(eddy_loop *loop, eddy_ns moment, eddy_timer_fn fn, void *arg)
{
    if (!loop || moment == EDDY_FOREVER)
        return eddy_add_timer(loop, moment, fn, arg);
    timer_set *timers = &loop->timers;
    timer_pool *pool = &timers->wheel.pool;
    eddy_timer timer = eddy_timer_pool_keep_intervals(pool) ? 0 : eddy_add_timer(loop, 0, fn, arg);
    if (!timer)
        return 0;
    eddy_timers_apply_log(timers);

    if (!timers->on_wall_clock++ && !loop->clock.is_virtual)
        timers->wall_offset = read_offset(loop);
    timers->next_wall_check = 0;
    uint32_t index = (uint32_t)timer;
    pool->nodes[index].flags |= TIMER_WALL_CLOCK;
    pool->intervals[index] = moment;
    uint64_t deadline = deadline_for(moment, timers->wall_offset);
    if (deadline > pool->nodes[index].deadline)
        set_deadline(&timers->wheel, index, deadline);
    return timer;
}

bool eddy_wall_timer_confirm(eddy_loop *loop, uint32_t index)
{
    timer_wheel *wheel = &loop->timers.wheel;
    eddy_ns moment = wheel->pool.intervals[index];
    if (eddy_wall_time(loop) >= moment)
        return true;
    set_deadline(wheel, index, deadline_for(moment, read_offset(loop)));
    return false;
}

void eddy_timers_follow_wall_clock(eddy_loop *loop)
{
    timer_set *timers = &loop->timers;
    eddy_ns now = real_now();
    if (loop->clock.is_virtual || now < timers->next_wall_check)
        return;
    timers->next_wall_check = now + CHECK_PERIOD;
    eddy_ns offset = read_offset(loop), change = offset - timers->wall_offset;
    if (change < LEAST_CHANGE && change > -LEAST_CHANGE)
        return;
    timers->wall_offset = offset;
    const timer_pool *pool = &timers->wheel.pool;
    for (uint32_t index = 0; index < pool->count; index++) {
        if (timer_pool_is_free(pool, index) || !(pool->nodes[index].flags & TIMER_WALL_CLOCK))
            continue;
        eddy_ns moment = pool->intervals[index];
        uint64_t deadline = deadline_for(moment, offset);
        /* Those overdue are squeezed into the time since boot, in the order of their moments. */
        if (deadline < (uint64_t)now)
            deadline =
                moment > 0 ? (uint64_t)((double)moment / (double)(now + offset) * (double)now) : 0;
        set_deadline(&timers->wheel, index, deadline);
    }
}
