/* A loop's timers: the wheel, joined to the clock and to the tick. */
#ifndef EDDY_CORE_TIMERS_H
#define EDDY_CORE_TIMERS_H

#include "core/platform.h"
#include "wheel.h"

/* A delay from this length up is mostly restarted or cancelled, and needs no precise start. */
#define LONG_DELAY ((uint64_t)EDDY_SEC(1))

enum {
    LOG_CAPACITY = 256,
    /* How many short delays of each callback read the clock for themselves. */
    PRECISE_ARMINGS = 4
};

/* log_entry.how: a new timer's flags, its callback's place in the next byte, and this bit. */
enum {
    LOG_FN_SHIFT = 8,
    LOG_IS_NEW = 0x10000
};

/*
 * A call that armed a timer. These are noted at once and applied in batches, so that the
 * nodes can be loaded together, and so that many calls can share a clock reading.
 */
typedef struct log_entry {
    eddy_timer id;
    uint64_t delay;
    unsigned how;
    /* Only with LOG_IS_NEW. */
    void *arg;
    /* When the delay began. Only before `first_unstamped`. */
    uint64_t stamp;
} log_entry;

/* Which calls may leave the clock to be read later. */
typedef struct sharing_rule {
    /* Longer delays than this may. Outside a tick and on the virtual clock, none is long enough. */
    eddy_ns longer_than;
    uint64_t precise_left;
} sharing_rule;

typedef struct timer_set {
    size_t live, unreferenced, on_wall_clock;

    /* The rule in force, and the one that each callback starts with. */
    sharing_rule sharing, fresh_sharing;
    /* The log's start, its first free entry, and its last entry, which is applied at once. */
    log_entry *log, *log_end, *log_last;
    /* The entries from here on are waiting for the next reading of the clock. */
    log_entry *first_unstamped;
    /*
     * Real stamps only rise, so equal delays get deadlines in the order armed. Those that share a
     * reading may run ahead of the clock.
     */
    uint64_t last_stamp, last_reading;
    /* The next timer phase fires every deadline up to this, whatever the real clock says. */
    uint64_t due_until;
    /* The virtual clock stands still, so there ties are broken by this count. */
    uint64_t armings;
    bool firing;
    /* Where the last periodic timer of this batch had its next round. */
    wheel_reach rounds;

    /* What decides whether timers share a wake-up. */
    uint64_t window;
    size_t fired_in_window;
    uint64_t precise_until;

    /* The wall clock less the loop's, as the deadlines assume it, and when to look again. */
    eddy_ns wall_offset, next_wall_check;

    timer_wheel wheel;
} timer_set;

void eddy_timers_init(timer_set *timers);
void eddy_timers_destroy(timer_set *timers);

/* Must precede each callback, so that its first timers are precise whatever the last one armed. */
static inline void timers_begin_callback(timer_set *timers)
{
    timers->sharing = timers->fresh_sharing;
}

/* Readings are shared only within a tick on the real clock, whose end is sure to take one. */
static inline void timers_allow_sharing(timer_set *timers, bool allowed)
{
    timers->sharing = timers->fresh_sharing =
        (sharing_rule){allowed ? (eddy_ns)LONG_DELAY - 1 : EDDY_FOREVER, PRECISE_ARMINGS};
}

/* Puts the timers that were armed lately into the wheel, reading the clock if they need it. */
void eddy_timers_apply_log(timer_set *timers);

/* Reads the clock for `last`. Earlier entries that were waiting get it too, and keep their turn. */
void eddy_timers_stamp_log(eddy_loop *loop, log_entry *last);

static inline bool timers_have_log(const timer_set *timers)
{
    return timers->log_end != timers->log;
}

/* Arms the next round of a periodic timer that is due at `now`. */
void eddy_timers_repeat(eddy_loop *loop, uint32_t index, uint64_t now);

/* Readies a set that has no live timers for a clock that starts again at 0. */
int eddy_timers_go_virtual(timer_set *timers);

/* The pool is trimmed in steps, so that no tick takes long. A step is false once none is left. */
void eddy_timers_begin_trim(timer_set *timers);
bool eddy_timers_trim_step(timer_set *timers);

/* Returns true if a wall-clock timer that was collected is really due; otherwise puts it back. */
bool eddy_wall_timer_confirm(eddy_loop *loop, uint32_t index);

/* Once a second, sees whether the wall clock has jumped, and moves its timers if so. */
void eddy_timers_follow_wall_clock(eddy_loop *loop);

/* The timer phase. */
void eddy_timers_run(eddy_loop *loop);

/* After the I/O phase: fires the time limits that had expired before this tick's wait. */
void eddy_timers_run_limits(eddy_loop *loop);

/* Returns how long the timers let the loop sleep, on its own clock: 0 if one is due. */
eddy_ns eddy_timers_longest_sleep(eddy_loop *loop);

/*
 * Ends a timer's life, and keeps its node as a spare if it can. Returns true if it couldn't: the
 * caller must then take the node out of its bucket and recycle it.
 */
static inline bool timers_release(timer_set *timers, uint32_t index)
{
    timer_pool *pool = &timers->wheel.pool;
    if (unlikely(timers->unreferenced | timers->on_wall_clock)) {
        uint8_t *flags = &pool->nodes[index].flags;
        timers->unreferenced -= (*flags & TIMER_UNREFERENCED) != 0;
        timers->on_wall_clock -= (*flags & TIMER_WALL_CLOCK) != 0;
        *flags = 0;
    }
    timers->live--;
    if (unlikely(!timer_pool_kill_id(pool, index) || pool->spare_count == MOST_SPARES))
        return true;
    pool->spares[pool->spare_count++] = index;
    return false;
}

#endif
