/* How long timers can hold a loop up, and how far from its deadline one fires. In microseconds. */
#include "workloads.h"

#include "clocks.h"
#include "timer_set.h"

#include <stdlib.h>

enum {
    /* The cascade's timers lie this many nanoseconds apart, and one in this many gets to fire. */
    CASCADE_SPACING = 4000,
    CASCADE_SHARE = 14,
    MISS_DELAY = 300 * MICROSECOND,
    FEWEST_MISSES = 5,
    MOST_MISSES = 1000,
};

static int64_t tick_start, longest_tick;
static int64_t cascade_lead;
static int64_t misses[MOST_MISSES];
static int64_t armed_at, misses_end;

TIMER_CALLBACK(on_timer, count_firing)

static double in_microseconds(int64_t time)
{
    return (double)time / (double)MICROSECOND;
}

/* By the thread's CPU clock, which stands still while it sleeps or is preempted. */
static void end_tick(void)
{
    int64_t now = thread_cpu_time();
    if (now - tick_start > longest_tick)
        longest_tick = now - tick_start;
    tick_start = now;
}

static void open_with_timed_ticks(void)
{
    set_open(on_timer);
    loop_on_each_pass(set.loop, end_tick);
}

static double longest_tick_until(uint64_t fired)
{
    longest_tick = 0;
    tick_start = thread_cpu_time();
    for (set.fired = 0; set.fired < fired;) {
        loop_wait(set.loop);
        end_tick();
    }
    return in_microseconds(longest_tick);
}

static double measure_burst(void)
{
    loop_refresh_clock(set.loop);
    set_start_all(on_timer);
    /* Long enough for libevent's coarse clock too. */
    sleep_for(12 * MILLISECOND);
    double longest = longest_tick_until(job.size);
    check_count("fired timers", set.fired, job.size);
    return longest;
}

WORKLOAD(timer_burst)
{
    open_with_timed_ticks();
    set_choose_delays(MILLISECOND, MILLISECOND);
    measure_burst();
    serve_runs(measure_burst);
}

static void start_spread_timers(void)
{
    loop_refresh_clock(set.loop);
    for (size_t i = 0; i < job.size; i++) {
        set.random = next_random(set.random);
        int64_t place = (int64_t)random_below(set.random, job.size);
        delay after = delay_once(cascade_lead + (place * CASCADE_SPACING));
        timer_start(set.loop, &set.timers[i], &after, on_timer);
    }
}

/* Few timers are due in any one tick, so a long one is the container rearranging the others. */
static double measure_cascade(void)
{
    start_spread_timers();
    double longest = longest_tick_until((job.size / CASCADE_SHARE) + 1);
    uint64_t live = set_cancel_all();
    check_count("timers that fired or were live", set.fired + live, job.size);
    return longest;
}

WORKLOAD(timer_cascade)
{
    open_with_timed_ticks();
    /* The first deadline must lie beyond the time that arming takes, or a backlog is measured. */
    int64_t start = thread_cpu_time();
    start_spread_timers();
    cascade_lead = (thread_cpu_time() - start) * 3 / 2;
    check_count("live timers", set_cancel_all(), job.size);
    serve_runs(measure_cascade);
}

static inline void note_miss(struct timer *timer);

TIMER_CALLBACK(on_deadline, note_miss)

static void start_lone_timer(struct timer *timer)
{
    delay after = delay_once(MISS_DELAY);
    loop_refresh_clock(set.loop);
    armed_at = wall_time();
    timer_start(set.loop, timer, &after, on_deadline);
}

static inline void note_miss(struct timer *timer)
{
    int64_t now = wall_time();
    misses[set.fired++] = llabs(now - armed_at - MISS_DELAY);
    if (set.fired < FEWEST_MISSES || (set.fired < MOST_MISSES && now < misses_end))
        start_lone_timer(timer);
}

static double measure_miss(void)
{
    set.fired = 0;
    misses_end = wall_time() + job.duration;
    start_lone_timer(&set.timers[0]);
    loop_run(set.loop);
    if (set.fired < FEWEST_MISSES)
        fail("the loop stopped with a timer armed");
    return in_microseconds(median_of(misses, set.fired));
}

WORKLOAD(timer_miss)
{
    job.size = 1;
    set_open(on_deadline);
    measure_miss();
    serve_runs(measure_miss);
}
