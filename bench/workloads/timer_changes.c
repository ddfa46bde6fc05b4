/* Live timers that are picked at random and changed from a reader, as a busy server does. */
#include "workloads.h"

#include "resident.h"
#include "sockets.h"
#include "timer_set.h"

enum {
    CHANGES_IN_A_TICK = 200
};

static struct watch always_ready;
static uint64_t changes, last_change;
static size_t armed;

/* libev's restart makes a timer repeat. */
static inline void fire_once(struct timer *timer)
{
    timer_cancel(set.loop, timer);
    set.fired++;
}

TIMER_CALLBACK(on_unexpected_timer, fire_once)
TIMER_CALLBACK(on_short_timer, count_firing)

static inline void end_tick(uint64_t random)
{
    set.random = random;
    changes += CHANGES_IN_A_TICK;
    if (changes >= last_change)
        loop_stop(set.loop);
}

static inline void replace_some(timer_callback fn)
{
    event_loop *loop = set.loop;
    struct timer *timers = set.timers;
    size_t count = job.size;
    uint64_t random = set.random;
    for (int i = 0; i < CHANGES_IN_A_TICK; i++) {
        random = next_random(random);
        struct timer *timer = &timers[random_below(random, count)];
        timer_cancel(loop, timer);
        timer_start(loop, timer, random_delay(random), fn);
    }
    end_tick(random);
}

static inline void replace_long_timers(struct watch *watch, int fd)
{
    (void)watch;
    (void)fd;
    replace_some(on_unexpected_timer);
}

static inline void replace_mixed_timers(struct watch *watch, int fd)
{
    (void)watch;
    (void)fd;
    replace_some(on_short_timer);
}

static inline void restart_some(struct watch *watch, int fd)
{
    (void)watch;
    (void)fd;
    event_loop *loop = set.loop;
    struct timer *timers = set.timers;
    size_t count = job.size;
    uint64_t random = set.random;
    for (int i = 0; i < CHANGES_IN_A_TICK; i++) {
        random = next_random(random);
        timer_restart(loop, &timers[random_below(random, count)], random_delay(random),
                      on_unexpected_timer);
    }
    end_tick(random);
}

static inline void add_some(struct watch *watch, int fd)
{
    (void)watch;
    (void)fd;
    for (int i = 0; i < CHANGES_IN_A_TICK && armed < job.size; i++) {
        struct timer *timer = &set.timers[armed++];
        set.random = next_random(set.random);
        timer_init(set.loop, timer, on_unexpected_timer);
        timer_start(set.loop, timer, random_delay(set.random), on_unexpected_timer);
    }
}

IO_CALLBACK(on_replace_long, replace_long_timers)
IO_CALLBACK(on_replace_mixed, replace_mixed_timers)
IO_CALLBACK(on_restart, restart_some)
IO_CALLBACK(on_add, add_some)

static void call_in_every_tick(io_callback fn)
{
    struct socket_pair pair = open_socket_pair();
    send_byte(pair);
    watch_init(set.loop, &always_ready, pair.watched, fn);
    watch_start_reading(set.loop, &always_ready, fn);
}

static uint64_t make_changes(uint64_t wanted)
{
    uint64_t before = changes;
    last_change = changes + wanted;
    loop_run(set.loop);
    if (changes < last_change)
        fail("the loop stopped with changes still to make");
    return changes - before;
}

static void serve_changes(io_callback change, timer_callback fn)
{
    loop_refresh_clock(set.loop);
    set_start_all(fn);
    call_in_every_tick(change);
    serve_cost(make_changes);
    watch_stop_reading(set.loop, &always_ready);
}

static void measure_long_timers(io_callback change, int64_t shortest, int64_t longest)
{
    set_open(on_unexpected_timer);
    set_choose_delays(shortest, longest);
    serve_changes(change, on_unexpected_timer);
    if (set.fired > 0)
        fail("a timer fired early, or the row took longer than its timers' delay");

    /* A restart must take effect, and every other timer must still be there. */
    delay soon = delay_once(MICROSECOND);
    timer_restart(set.loop, &set.timers[0], &soon, on_unexpected_timer);
    /* A waiting tick of libuv's would run the timer and then sleep until the next one. */
    while (set.fired == 0)
        loop_poll(set.loop);
    check_count("live timers", set_cancel_all(), job.size - 1);
}

WORKLOAD(timer_cancel_add)
{
    measure_long_timers(on_replace_long, 30 * SECOND, 60 * SECOND);
}

WORKLOAD(timer_restart)
{
    measure_long_timers(on_restart, 30 * SECOND, 60 * SECOND);
}

WORKLOAD(timer_extend)
{
    measure_long_timers(on_restart, 60 * SECOND, 60 * SECOND);
}

WORKLOAD(timer_spread)
{
    /* 255 steps of this size lead from a microsecond to four days. */
    const double step = 1.1098;
    double time = (double)MICROSECOND;
    set_open(on_short_timer);
    for (int i = 0; i < DELAY_COUNT; i++) {
        set.delays[i] = delay_reused(set.loop, (int64_t)time);
        time *= step;
    }
    serve_changes(on_replace_mixed, on_short_timer);

    uint64_t live = set_cancel_all();
    if (live + set.fired < job.size)
        fail("timers were lost: they neither fired nor stayed armed");
}

static double measure_memory(void)
{
    /* The first tick pays the fixed costs. The handles aren't resident until they are used. */
    loop_wait(set.loop);
    size_t armed_before = armed;
    int64_t before = resident_bytes();
    while (armed < job.size)
        loop_wait(set.loop);
    return (double)(resident_bytes() - before) / (double)(job.size - armed_before);
}

WORKLOAD(timer_memory)
{
    job.size += CHANGES_IN_A_TICK;
    set.loop = loop_open();
    set.timers = allocate(job.size, sizeof *set.timers);
    set_choose_delays(30 * SECOND, 60 * SECOND);
    call_in_every_tick(on_add);
    serve_runs(measure_memory);

    watch_stop_reading(set.loop, &always_ready);
    check_count("timers that were added", armed, job.size);
    check_count("live timers", set_cancel_all(), job.size);
}
