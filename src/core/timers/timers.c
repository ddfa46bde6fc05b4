/* Arming, restarting and cancelling timers. */
#include "core/loop_state.h"

#include <errno.h>

/* A large pool's timers are sorted a sixteenth at a time, within these bounds. */
enum {
    USUAL_BATCH = 8192,
    LARGEST_BATCH = 65536
};

void eddy_timers_init(timer_set *timers)
{
    *timers = (timer_set){0};
    timers_allow_sharing(timers, false);
    eddy_wheel_init(&timers->wheel);
}

void eddy_timers_destroy(timer_set *timers)
{
    eddy_wheel_destroy(&timers->wheel);
    eddy_free(timers->log);
    eddy_timers_init(timers);
}

/* Fills in the next entry, which commit() then counts. */
static inline log_entry *note(timer_set *timers, eddy_timer id, uint64_t delay, unsigned how)
{
    log_entry *entry = timers->log_end;
    entry->id = id;
    entry->delay = delay;
    entry->how = how;
    return entry;
}

static inline void commit(timer_set *timers)
{
    if (unlikely(timers->log_end++ == timers->log_last))
        eddy_timers_apply_log(timers);
}

/* Between ticks no reading is sure to come soon, but with no delay that can't put a timer off. */
static inline bool may_share(const sharing_rule *rule, eddy_ns delay)
{
    return likely(delay > rule->longer_than) || (delay == 0 && rule->precise_left == 0);
}

/* Whether an arming needs no clock and fits in the log. Such a call needs no stack frame. */
static inline bool is_quick(const timer_set *timers, eddy_ns delay)
{
    return may_share(&timers->sharing, delay) && timers->log_end != timers->log_last;
}

/* Returns the timer's id, so that callers can end in a jump here. */
static NOINLINE eddy_timer commit_slowly(eddy_loop *loop, log_entry *entry)
{
    eddy_timer id = entry->id;
    sharing_rule *rule = &loop->timers.sharing;
    if (!may_share(rule, (eddy_ns)entry->delay)) {
        eddy_timers_stamp_log(loop, entry);
        if (rule->precise_left && !loop->clock.is_virtual && !--rule->precise_left &&
            rule->longer_than != EDDY_FOREVER)
            rule->longer_than = -1;
    }
    commit(&loop->timers);
    return id;
}

/* Sized for the pool after its next growth. */
static int reserve_batch(timer_set *timers)
{
    /* Ties on the virtual clock can only be put in order if they all come in one batch. */
    const timer_pool *pool = &timers->wheel.pool;
    size_t all = 2 * (size_t)pool->capacity + BLOCK_NODES;
    if (pool->arming_order || all < USUAL_BATCH)
        return eddy_wheel_reserve(&timers->wheel, all);
    size_t batch = USUAL_BATCH;
    while (batch < LARGEST_BATCH && batch < pool->capacity / 16)
        batch *= 2;
    return eddy_wheel_reserve(&timers->wheel, batch);
}

static int reserve_log(timer_set *timers)
{
    if (timers->log)
        return 0;
    if (!EDDY_RESIZE_ARRAY(timers->log, LOG_CAPACITY))
        return -ENOMEM;
    timers->log_end = timers->first_unstamped = timers->log;
    timers->log_last = timers->log + LOG_CAPACITY - 1;
    return 0;
}

static NOINLINE int grow(eddy_loop *loop)
{
    timer_set *timers = &loop->timers;
    timer_pool *pool = &timers->wheel.pool;
    if (reserve_log(timers) ||
        (loop->clock.is_virtual && eddy_timer_pool_keep_arming_order(pool)) ||
        reserve_batch(timers))
        return -ENOMEM;
    return eddy_timer_pool_grow(pool);
}

static inline uint32_t take_node(eddy_loop *loop)
{
    timer_pool *pool = &loop->timers.wheel.pool;
    if (!pool->spare_count) {
        if (unlikely(pool->first_open == NO_NODE) && grow(loop))
            return NO_NODE;
        eddy_timer_pool_take_spares(pool);
    }
    return pool->spares[--pool->spare_count];
}

static inline uint64_t at_least_zero(eddy_ns delay)
{
    return delay > 0 ? (uint64_t)delay : 0;
}

static inline log_entry *note_new(timer_set *timers, uint32_t index, uint64_t delay, void *arg,
                                  unsigned flags)
{
    timer_pool *pool = &timers->wheel.pool;
    log_entry *entry = note(timers, timer_pool_issue_id(pool, index), delay, LOG_IS_NEW | flags);
    entry->arg = arg;
    timers->live++;
    return entry;
}

static NOINLINE eddy_timer add(eddy_loop *loop, eddy_ns delay, eddy_timer_fn fn, void *arg,
                               unsigned flags)
{
    if (unlikely(!loop || !fn)) {
        eddy_reject_null(loop, "add a timer");
        return 0;
    }
    timer_pool *pool = &loop->timers.wheel.pool;
    int place = (int)timer_fn_home(fn);
    if (unlikely(pool->known_fns[place] != fn) && (place = eddy_timer_pool_place_fn(pool, fn)) < 0)
        return 0;
    if (flags & TIMER_PERIODIC && eddy_timer_pool_keep_intervals(pool))
        return 0;
    uint32_t index = take_node(loop);
    if (unlikely(index == NO_NODE))
        return 0;

    if (unlikely(!place))
        pool->other_fns[index] = fn;
    flags |= (unsigned)place << LOG_FN_SHIFT;
    return commit_slowly(loop, note_new(&loop->timers, index, at_least_zero(delay), arg, flags));
}

static ALWAYS_INLINE eddy_timer add_once(eddy_loop *loop, eddy_ns delay, eddy_timer_fn fn,
                                         void *arg, unsigned flags)
{
    unsigned place = timer_fn_home(fn);
    if (unlikely(!loop || !fn || !is_quick(&loop->timers, delay) ||
                 loop->timers.wheel.pool.known_fns[place] != fn ||
                 !loop->timers.wheel.pool.spare_count))
        return add(loop, delay, fn, arg, flags);
    timer_set *timers = &loop->timers;
    uint32_t index = timers->wheel.pool.spares[--timers->wheel.pool.spare_count];
    log_entry *entry = note_new(timers, index, (uint64_t)delay, arg, flags | place << LOG_FN_SHIFT);
    timers->log_end = entry + 1;
    return entry->id;
}

eddy_timer eddy_add_timer(eddy_loop *loop, eddy_ns delay, eddy_timer_fn fn, void *arg)
{
    return add_once(loop, delay, fn, arg, 0);
}

eddy_timer eddy_add_time_limit(eddy_loop *loop, eddy_ns limit, eddy_timer_fn fn, void *arg)
{
    return add_once(loop, limit, fn, arg, TIMER_LIMIT);
}

eddy_timer eddy_add_periodic_timer(eddy_loop *loop, eddy_ns interval, eddy_timer_fn fn, void *arg)
{
    return add(loop, interval, fn, arg, TIMER_PERIODIC);
}

static inline bool is_alive(const eddy_loop *loop, eddy_timer timer)
{
    return likely(loop) && timer_pool_has(&loop->timers.wheel.pool, timer);
}

static NOINLINE bool restart_slowly(eddy_loop *loop, eddy_timer timer, eddy_ns delay)
{
    return commit_slowly(loop, note(&loop->timers, timer, at_least_zero(delay), 0));
}

bool eddy_restart_timer(eddy_loop *loop, eddy_timer timer, eddy_ns delay)
{
    if (unlikely(!is_alive(loop, timer)))
        return false;
    timer_set *timers = &loop->timers;
    if (unlikely(timers->firing))
        timers->wheel.pool.nodes[(uint32_t)timer].flags &= (uint8_t)~TIMER_DUE;
    if (unlikely(!is_quick(timers, delay)))
        return restart_slowly(loop, timer, delay);
    /* An idle timeout that is put off for each message of a batch needs only one entry. */
    log_entry *next = timers->log_end;
    if (next != timers->first_unstamped && unlikely(next[-1].id == timer)) {
        next[-1].delay = (uint64_t)delay;
        return true;
    }
    timers->log_end = note(timers, timer, (uint64_t)delay, 0) + 1;
    return true;
}

static NOINLINE bool remove_and_return(timer_wheel *wheel, uint32_t index)
{
    eddy_wheel_remove(wheel, index);
    timer_pool_recycle(&wheel->pool, index);
    return true;
}

bool eddy_cancel_timer(eddy_loop *loop, eddy_timer timer)
{
    if (!is_alive(loop, timer))
        return false;
    loop->timers.wheel.changed = true;
    if (unlikely(timers_release(&loop->timers, (uint32_t)timer)))
        return remove_and_return(&loop->timers.wheel, (uint32_t)timer);
    return true;
}

bool eddy_reference_timer(eddy_loop *loop, eddy_timer timer, bool referenced)
{
    if (!is_alive(loop, timer))
        return false;
    eddy_timers_apply_log(&loop->timers);
    timer_node *node = &loop->timers.wheel.pool.nodes[(uint32_t)timer];
    if (referenced == !(node->flags & TIMER_UNREFERENCED))
        return true;
    node->flags ^= TIMER_UNREFERENCED;
    if (referenced)
        loop->timers.unreferenced--;
    else
        loop->timers.unreferenced++;
    return true;
}

int eddy_timers_go_virtual(timer_set *timers)
{
    timer_wheel *wheel = &timers->wheel;
    if (eddy_timer_pool_keep_arming_order(&wheel->pool) || reserve_batch(timers)) {
        /* The wheel knows the virtual clock by this array. */
        eddy_free(wheel->pool.arming_order);
        wheel->pool.arming_order = NULL;
        return -ENOMEM;
    }
    eddy_timers_apply_log(timers);
    eddy_wheel_rewind(wheel);
    timers_allow_sharing(timers, false);
    timers->due_until = 0;
    return 0;
}

void eddy_timers_begin_trim(timer_set *timers)
{
    eddy_wheel_drop_spares(&timers->wheel);
    eddy_timer_pool_begin_trim(&timers->wheel.pool);
}

bool eddy_timers_trim_step(timer_set *timers)
{
    if (!timers->wheel.pool.trim_cursor)
        return false;
    /* The log may name freed nodes, which are about to go. */
    eddy_timers_apply_log(timers);
    eddy_timer_pool_trim_step(&timers->wheel.pool);
    /* If this fails, the batch is large enough all the same. */
    if (!timers->wheel.pool.trim_cursor)
        (void)reserve_batch(timers);
    return true;
}
