/* Turning the delays in the log into deadlines in the wheel. */
#include "core/loop_state.h"

/* Shorter delays than this don't wait for a crowd's wake-up. */
#define PRECISE_DELAY ((uint64_t)EDDY_MS(1))
/* Shorter delays than this can't saturate. */
#define SAFE_DELAY ((uint64_t)EDDY_FOREVER / 2)

/* Returns the first of `count` consecutive new stamps, none before `now`. */
static inline uint64_t take_stamps(timer_set *timers, uint64_t now, uint32_t count)
{
    uint64_t first = now > timers->last_stamp ? now : timers->last_stamp + 1;
    timers->last_stamp = first + count - 1;
    timers->last_reading = now;
    return first;
}

/* The timer phase must follow these, so they run ahead of the clock as little as they can. */
static inline uint64_t stamp_without_delay(timer_set *timers, uint64_t stamp)
{
    stamp = stamp < timers->last_reading ? stamp : timers->last_reading;
    return timers->due_until = stamp > timers->due_until ? stamp : timers->due_until + 1;
}

/* Arms a timer of any kind, with any delay. */
static NOINLINE void arm(timer_set *timers, uint32_t index, uint64_t delay, uint64_t stamp)
{
    timer_wheel *wheel = &timers->wheel;
    timer_pool *pool = &wheel->pool;
    timer_node *node = &pool->nodes[index];
    if (unlikely(pool->arming_order))
        pool->arming_order[index] = timers->armings++;
    else if (delay == 0)
        stamp = stamp_without_delay(timers, stamp);
    if (unlikely(node->flags & (TIMER_PERIODIC | TIMER_UNTIL_RESTART))) {
        timers->on_wall_clock -= (node->flags & TIMER_WALL_CLOCK) != 0;
        node->flags &= (uint8_t)~TIMER_UNTIL_RESTART;
        if (node->flags & TIMER_PERIODIC)
            pool->intervals[index] = (eddy_ns)delay;
    }
    uint64_t deadline = stamp + delay;
    uint64_t precise = delay < PRECISE_DELAY ? deadline : 0;
    timers->precise_until = precise > timers->precise_until ? precise : timers->precise_until;

    /* In a bucket, a time that never comes would still draw the virtual clock towards it. */
    if (unlikely(deadline >= EDDY_FOREVER)) {
        node->deadline = EDDY_FOREVER;
        eddy_wheel_remove(wheel, index);
        return;
    }
    /* Placed half way, a long delay can be restarted for a shorter one without a move. */
    uint64_t lead = (deadline - wheel->cursor) / 2 & -(uint64_t)(delay >= LONG_DELAY);
    eddy_wheel_reschedule(wheel, index, deadline, deadline - lead);
}

/* Fills in the node of a new timer. Returns false if the entry's timer has died since. */
static inline bool ready_node(const log_entry *armed, timer_node *node, const uint32_t *generations)
{
    if (unlikely(generations[(uint32_t)armed->id] != armed->id >> 32))
        return false;
    if (armed->how & LOG_IS_NEW) {
        node->arg = armed->arg;
        node->flags = (uint8_t)armed->how;
        node->fn = (uint8_t)(armed->how >> LOG_FN_SHIFT);
    }
    return true;
}

/* Whether a new deadline is all that an entry asks for, given a delay below `limit`. */
static inline bool is_plain(const log_entry *armed, const timer_node *node, uint64_t limit)
{
    return !(node->flags & (TIMER_PERIODIC | TIMER_UNTIL_RESTART)) &&
           armed->delay - PRECISE_DELAY < limit - PRECISE_DELAY;
}

/* Applies entries for as long as they are plain, short and in no bucket. Returns the next. */
static NOINLINE const log_entry *apply_crowd(timer_wheel *wheel, const log_entry *each,
                                             const log_entry *end, uint64_t stamp)
{
    timer_node *nodes = wheel->pool.nodes;
    const uint32_t *generations = wheel->pool.generations;
    wheel_reach reach = eddy_wheel_reach(wheel, stamp + each->delay);
    for (; each < end; each++, stamp++) {
        timer_node *node = &nodes[(uint32_t)each->id];
        if (unlikely(!ready_node(each, node, generations) || node->bucket ||
                     !is_plain(each, node, LONG_DELAY)))
            break;
        uint64_t deadline = node->deadline = stamp + each->delay;
        if (!wheel_join(wheel, reach, node, (uint32_t)each->id, deadline))
            reach = eddy_wheel_place(wheel, (uint32_t)each->id, deadline);
    }
    return each;
}

/* Done all at once, and not by the calls, whose own cache misses would have to queue with these. */
static void prefetch_nodes(const timer_node *nodes, const log_entry *each, const log_entry *end)
{
    for (; each < end; each++) {
        /* A node may straddle two cache lines, but a restart has no use for its end. */
        const char *node = (const char *)&nodes[(uint32_t)each->id];
        __builtin_prefetch(node, 1);
        __builtin_prefetch(
            node + (each->how & LOG_IS_NEW ? sizeof *nodes : offsetof(timer_node, arg)) - 1, 1);
    }
}

/* While timers fire, the cursor must stay behind the next rounds of the periodic ones. */
static inline void note_time(timer_set *timers, uint64_t now)
{
    if (!timers->firing && timers->first_unstamped == timers->log)
        wheel_catch_up(&timers->wheel, now);
}

/* Applies entries that share a reading, with stamps a nanosecond apart. */
static void apply_shared(timer_set *timers, const log_entry *each, const log_entry *end,
                         uint64_t stamp)
{
    timer_wheel *wheel = &timers->wheel;
    timer_node *nodes = wheel->pool.nodes;
    const uint32_t *generations = wheel->pool.generations;
    const wheel_bucket *buckets = wheel->buckets;
    for (; each < end; each++, stamp++) {
        timer_node *node = &nodes[(uint32_t)each->id];
        if (!ready_node(each, node, generations))
            continue;
        uint64_t deadline = stamp + each->delay;
        if (likely(is_plain(each, node, SAFE_DELAY) &&
                   deadline >= buckets[node->bucket].stays_from)) {
            node->deadline = deadline;
        } else if (!node->bucket && is_plain(each, node, LONG_DELAY)) {
            const log_entry *last = apply_crowd(wheel, each, end, stamp) - 1;
            stamp += (uint64_t)(last - each);
            each = last;
        } else {
            arm(timers, (uint32_t)each->id, each->delay, stamp);
        }
    }
}

void eddy_timers_apply_log(timer_set *timers)
{
    timer_pool *pool = &timers->wheel.pool;
    const log_entry *each = timers->log, *unstamped = timers->first_unstamped;
    const log_entry *end = timers->log_end;
    if (each == end)
        return;
    if (pool->count > CACHED_NODES)
        prefetch_nodes(pool->nodes, each, end);
    for (; each < unstamped; each++)
        if (ready_node(each, &pool->nodes[(uint32_t)each->id], pool->generations))
            arm(timers, (uint32_t)each->id, each->delay, each->stamp);
    timers->log_end = timers->first_unstamped = timers->log;
    timers->wheel.changed = true;
    if (each < end) {
        uint64_t now = (uint64_t)real_now();
        note_time(timers, now);
        apply_shared(timers, each, end, take_stamps(timers, now, (uint32_t)(end - each)));
    }
}

static inline uint64_t stamp_for(eddy_loop *loop, uint64_t now)
{
    return loop->clock.is_virtual ? now : take_stamps(&loop->timers, now, 1);
}

void eddy_timers_stamp_log(eddy_loop *loop, log_entry *last)
{
    timer_set *timers = &loop->timers;
    uint64_t now = (uint64_t)loop_now(loop);
    note_time(timers, now);
    for (log_entry *each = timers->first_unstamped; each <= last; each++)
        each->stamp = stamp_for(loop, now);
    timers->first_unstamped = last + 1;
}

void eddy_timers_repeat(eddy_loop *loop, uint32_t index, uint64_t now)
{
    timer_set *timers = &loop->timers;
    timer_pool *pool = &timers->wheel.pool;
    uint64_t interval = (uint64_t)pool->intervals[index];
    uint64_t round = pool->nodes[index].deadline;
    if (interval == 0) {
        eddy_timers_apply_log(timers);
        timers->wheel.changed = true;
        arm(timers, index, 0, stamp_for(loop, (uint64_t)loop_now(loop)));
        return;
    }
    if (now - round >= interval)
        round = now - (now - round) % interval;
    timers->wheel.changed = true;
    /* The node is loaded and its time known, so the log is of no use, except to order ties. */
    if (unlikely(loop->clock.is_virtual)) {
        eddy_timers_apply_log(timers);
    } else if (likely(interval >= PRECISE_DELAY && interval < LONG_DELAY)) {
        pool->nodes[index].deadline = round + interval;
        if (!wheel_join(&timers->wheel, timers->rounds, &pool->nodes[index], index,
                        round + interval))
            timers->rounds = eddy_wheel_place(&timers->wheel, index, round + interval);
        return;
    }
    arm(timers, index, interval, round);
}
