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
    /* A batch of up to this many is still in the cache from being collected. */
    CACHED_BATCH = 1024,
};

/* How late a time limit must be for that time to be allowed again, and the most that is. */
#define LEAST_ALLOWANCE EDDY_MS(5)
#define MOST_ALLOWANCE  EDDY_SEC(1)

static uint64_t window_of(uint64_t time)
{
    return (time + WINDOW_LEAD) >> WINDOW_BITS;
}

/* After its callback, a timer is spent unless it was restarted or cancelled, or is periodic. */
static ALWAYS_INLINE void release_if_spent(timer_set *timers, eddy_timer id)
{
    timer_pool *pool = &timers->wheel.pool;
    uint32_t index = (uint32_t)id;
    bool is_spent = pool->generations[index] == id >> 32 &&
                    (pool->nodes[index].flags & (TIMER_DUE | TIMER_PERIODIC)) == TIMER_DUE;
    if (likely(is_spent) && timers_release(timers, index))
        timer_pool_recycle(pool, index);
}

static ALWAYS_INLINE void call(eddy_loop *loop, eddy_timer id, uint64_t now)
{
    timer_pool *pool = &loop->timers.wheel.pool;
    uint32_t index = (uint32_t)id;
    timer_node *node = &pool->nodes[index];
    eddy_timer_fn fn = timer_pool_fn(pool, index);
    loop->ran_callback = true;
    bool observed = loop->observing;
    if (unlikely(observed))
        eddy_observe_timer(loop, id, fn, (eddy_ns)node->deadline);
    if (node->flags & TIMER_PERIODIC)
        eddy_timers_repeat(loop, index, now);

    timers_begin_callback(&loop->timers);
    fn(loop, id, node->arg);

    if (unlikely(observed))
        eddy_handler_end(loop);
    release_if_spent(&loop->timers, id);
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

static NOINLINE void fire_any(eddy_loop *loop, eddy_timer id, uint64_t now)
{
    unsigned flags = loop->timers.wheel.pool.nodes[(uint32_t)id].flags;
    if (!(flags & TIMER_DUE))
        return;
    if (unlikely(flags & TIMER_LIMIT))
        extend_or_expire(loop, (uint32_t)id);
    else if (likely(!(flags & TIMER_WALL_CLOCK)) || eddy_wall_timer_confirm(loop, (uint32_t)id))
        call(loop, id, now);
}

/* A plain timer takes a few nanoseconds, so it has a path with none of the others' steps. */
static NOINLINE void fire_each(eddy_loop *loop, size_t at, size_t end, uint64_t now)
{
    const timer_pool *pool = &loop->timers.wheel.pool;
    for (; at < end; at++) {
        /* A callback that adds timers may move the list. */
        eddy_timer id = loop->timers.wheel.due.entries[at].id;
        if (unlikely(pool->generations[(uint32_t)id] != id >> 32))
            continue;
        const timer_node *node = &pool->nodes[(uint32_t)id];
        if (unlikely(node->flags != TIMER_DUE || !node->fn || loop->observing)) {
            fire_any(loop, id, now);
            continue;
        }
        loop->ran_callback = true;
        timers_begin_callback(&loop->timers);
        pool->known_fns[node->fn](loop, id, node->arg);
        release_if_spent(&loop->timers, id);
    }
}

static uint64_t phase_time(eddy_loop *loop)
{
    if (loop->clock.is_virtual)
        return (uint64_t)loop->clock.now;
    timer_set *timers = &loop->timers;
    uint64_t now = (uint64_t)real_now();
    now = timers->due_until = now > timers->due_until ? now : timers->due_until;
    if (now > timers->last_stamp)
        timers->last_stamp = now;
    return now;
}

static void fire_batch(eddy_loop *loop, uint64_t now, bool is_first)
{
    timer_set *timers = &loop->timers;
    due_list *due = &timers->wheel.due;
    if (timers->window != window_of(now)) {
        timers->window = window_of(now);
        timers->fired_in_window = 0;
    }
    timers->fired_in_window += due->count;
    timers->rounds = (wheel_reach){0};

    const timer_pool *pool = &timers->wheel.pool;
    size_t count = due->count;
    size_t step =
        pool->intervals && (count <= CROWD || loop->clock.is_virtual) ? 1 : SHARED_READING;
    for (size_t at = 0, end; at < count; at = end) {
        end = at + step < count ? at + step : count;
        /* A periodic timer also skips the rounds that the callbacks before it have made it miss. */
        if (pool->intervals && (at || !is_first)) {
            uint64_t reading = (uint64_t)loop_now(loop);
            now = reading > now ? reading : now;
        }
        for (size_t i = end; count > CACHED_BATCH && i < end + step && i < count; i++)
            timer_pool_prefetch(pool->nodes, pool->generations, (uint32_t)due->entries[i].id);
        fire_each(loop, at, end, now);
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
    for (bool is_first = true; wheel->first_start <= now && eddy_wheel_collect(wheel, now);
         is_first = false) {
        fire_batch(loop, now, is_first);
        eddy_timers_apply_log(timers);
        if (loop->clock.is_virtual)
            break;
    }
    timers->firing = false;

    wheel_catch_up(wheel, now);
    if (wheel->pool.count > WHEEL_CROWD)
        eddy_wheel_cascade_early(wheel);
}

/* Those that expired in this tick are the last in their bucket. */
static bool expired_in_this_tick(const timer_pool *pool, uint32_t index)
{
    return !timer_pool_is_free(pool, index) && !(pool->nodes[index].flags & TIMER_CONFIRMED);
}

bool eddy_time_limit_is_due(const eddy_loop *loop)
{
    if (!loop)
        return false;
    const timer_wheel *wheel = &loop->timers.wheel;
    return wheel_has_expired(wheel) &&
           !expired_in_this_tick(&wheel->pool, wheel->buckets[WHEEL_EXPIRED].first);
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
        if (expired_in_this_tick(pool, first)) {
            index = first;
            break;
        }
        eddy_wheel_remove(wheel, first);
        if (!is_cancelled)
            call(loop, timer_pool_id(pool, first), 0);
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
    if (wake <= timers->due_until)
        return 0;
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
