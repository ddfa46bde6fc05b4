/* Firing timers, and deciding when to wake for them. */
#include "core/loop_state.h"

enum {
    /* Once this many timers have fired in a window of 2^20 ns, the rest wait for its end. */
    CROWD = 8,
    WINDOW_BITS = 20,
    /* A window ends this much before the wheel's slot does, so most of a slot fires in one go. */
    WINDOW_LEAD = 1 << 18,
    /* A crowd that is due together shares one clock reading among this many. */
    SHARED_READING = 64,
};

/* How late a time limit must be for that time to be allowed again, and the most that is. */
#define LEAST_ALLOWANCE EDDY_MS(5)
#define MOST_ALLOWANCE  EDDY_SEC(1)

static uint64_t window_of(uint64_t time)
{
    return (time + WINDOW_LEAD) >> WINDOW_BITS;
}

static ALWAYS_INLINE void call(eddy_loop *loop, uint32_t index, uint64_t now)
{
    timer_pool *pool = &loop->timers.wheel.pool;
    timer_node *node = &pool->nodes[index];
    eddy_timer id = timer_pool_id(pool, index);
    eddy_timer_fn fn = timer_pool_fn(pool, index);
    loop->ran_callback = true;
    bool observed = loop->observing;
    if (unlikely(observed))
        eddy_observe_timer(loop, id, fn, (eddy_ns)node->deadline);
    if (node->flags & TIMER_PERIODIC)
        eddy_timers_repeat(loop, index, now);

    fn(loop, id, node->arg);

    if (unlikely(observed))
        eddy_handler_end(loop);
    bool is_spent = pool->generations[index] == id >> 32 &&
                    (pool->nodes[index].flags & (TIMER_DUE | TIMER_PERIODIC)) == TIMER_DUE;
    if (is_spent && timers_release(&loop->timers, index))
        timer_pool_return_to_block(pool, index);
}

/* A peer can't be blamed for time in which the program wasn't there to do its own part. */
static NOINLINE void extend_or_expire(eddy_loop *loop, uint32_t index)
{
    timer_wheel *wheel = &loop->timers.wheel;
    timer_node *node = &wheel->pool.nodes[index];
    eddy_ns now = loop_now(loop);
    eddy_ns lateness = now - (eddy_ns)node->deadline;
    if (loop->clock.is_virtual || node->flags & TIMER_EXTENDED || lateness < LEAST_ALLOWANCE) {
        eddy_wheel_expire(wheel, index);
        return;
    }
    node->flags |= TIMER_EXTENDED;
    node->deadline = (uint64_t)(now + (lateness < MOST_ALLOWANCE ? lateness : MOST_ALLOWANCE));
    eddy_wheel_move(wheel, index, node->deadline);
}

static inline void fire(eddy_loop *loop, due_entry due, uint64_t now)
{
    const timer_pool *pool = &loop->timers.wheel.pool;
    if (unlikely(pool->generations[due.index] != due.generation))
        return;
    unsigned flags = pool->nodes[due.index].flags;
    if (unlikely((flags & (TIMER_DUE | TIMER_LIMIT | TIMER_WALL_CLOCK)) != TIMER_DUE)) {
        if (!(flags & TIMER_DUE))
            return;
        if (flags & TIMER_LIMIT) {
            extend_or_expire(loop, due.index);
            return;
        }
        if (!eddy_wall_timer_confirm(loop, due.index))
            return;
    }
    call(loop, due.index, now);
}

static void sort_by_arming_order(timer_wheel *wheel)
{
    due_list *due = &wheel->due;
    for (size_t i = 0; i < due->count; i++)
        due->entries[i].key = wheel->pool.arming_order[due->entries[i].index];
    eddy_due_list_sort(due);
    for (size_t i = 0; i < due->count; i++)
        due->entries[i].key = wheel->pool.nodes[due->entries[i].index].deadline;
}

static uint64_t phase_time(eddy_loop *loop)
{
    if (loop->clock.is_virtual)
        return (uint64_t)loop->clock.now;
    uint64_t now = (uint64_t)real_now();
    if (now > loop->timers.last_stamp)
        loop->timers.last_stamp = now;
    return loop->timers.last_stamp;
}

static void fire_batch(eddy_loop *loop, uint64_t now)
{
    timer_set *timers = &loop->timers;
    due_list *due = &timers->wheel.due;
    if (loop->clock.is_virtual)
        sort_by_arming_order(&timers->wheel);
    if (due->count > 1)
        eddy_due_list_sort(due);

    if (timers->window != window_of(now)) {
        timers->window = window_of(now);
        timers->fired_in_window = 0;
    }
    timers->fired_in_window += due->count;
    size_t unread = due->count <= CROWD || loop->clock.is_virtual ? 0 : SHARED_READING - 1;
    for (size_t i = 0; i < due->count; i++) {
        /* A periodic timer also skips the rounds that the callbacks before it have made it miss. */
        if (!(i & unread) && timers->wheel.pool.intervals && i)
            now = phase_time(loop);
        if (i + LOOK_AHEAD < due->count)
            timer_pool_prefetch(&timers->wheel.pool, due->entries[i + LOOK_AHEAD].index);
        fire(loop, due->entries[i], now);
    }
    due->count = 0;
}

void eddy_timers_run(eddy_loop *loop)
{
    timer_set *timers = &loop->timers;
    timer_wheel *wheel = &timers->wheel;
    eddy_timers_apply_log(timers);
    if (unlikely(timers->on_wall_clock))
        eddy_timers_follow_wall_clock(loop);
    uint64_t now = phase_time(loop);

    /* Timers armed from here on have later stamps, and virtual ones come in a single batch. */
    timers->firing = true;
    while (wheel->first_start <= now && eddy_wheel_collect(wheel, now)) {
        fire_batch(loop, now);
        eddy_timers_apply_log(timers);
        if (loop->clock.is_virtual)
            break;
    }
    timers->firing = false;

    wheel_catch_up(wheel, now);
    if (wheel->pool.count > WHEEL_CROWD)
        eddy_wheel_cascade_early(wheel);
}

void eddy_timers_run_limits(eddy_loop *loop)
{
    timer_set *timers = &loop->timers;
    timer_wheel *wheel = &timers->wheel;
    timer_pool *pool = &wheel->pool;
    uint32_t index = NO_NODE;
    timers->firing = true;
    for (eddy_timers_apply_log(timers); wheel_has_expired(wheel); eddy_timers_apply_log(timers)) {
        uint32_t first = wheel->buckets[WHEEL_EXPIRED].first;
        bool is_cancelled = timer_pool_is_free(pool, first);
        if (!is_cancelled && !(pool->nodes[first].flags & TIMER_CONFIRMED)) {
            index = first;
            break;
        }
        eddy_wheel_remove(wheel, first);
        if (!is_cancelled)
            call(loop, first, 0);
    }
    timers->firing = false;

    /* The rest expired in this tick, whose wait may have begun before their deadlines. */
    for (; index != NO_NODE; index = pool->links[index].next)
        pool->nodes[index].flags |= TIMER_CONFIRMED;
}

eddy_ns eddy_timers_longest_sleep(eddy_loop *loop)
{
    timer_set *timers = &loop->timers;
    eddy_timers_apply_log(timers);
    uint64_t wake = eddy_wheel_next_wake(&timers->wheel);
    if (unlikely(timers->on_wall_clock) && !loop->clock.is_virtual &&
        wake > (uint64_t)timers->next_wall_check)
        wake = (uint64_t)timers->next_wall_check;
    if (wake >= EDDY_FOREVER)
        return EDDY_FOREVER;
    uint64_t now = (uint64_t)loop_now(loop);
    if (wake <= now)
        return 0;

    /* A wake-up costs as much as firing hundreds of timers, so a crowd of them shares one. */
    bool shares = timers->fired_in_window >= CROWD && window_of(wake) == timers->window &&
                  wake > timers->precise_until && !loop->clock.is_virtual;
    if (shares)
        wake = ((timers->window + 1) << WINDOW_BITS) - WINDOW_LEAD;
    return (eddy_ns)(wake - now);
}
