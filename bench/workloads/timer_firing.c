/* The CPU that it takes to arm timers and have them fire, the waits between them included. */
#include "workloads.h"

#include "clocks.h"
#include "timer_set.h"

enum {
    PERIODIC_ROUNDS = 3,
    /* With more timers than this, a run is long enough to warm the caches itself. */
    MOST_TIMERS_TO_REHEARSE = 100000,
};

static struct timer starter;
static uint64_t last_firing;

TIMER_CALLBACK(on_timer, count_firing)

static inline void start_timers(struct timer *timer)
{
    (void)timer;
    set_start_all(on_timer);
}

TIMER_CALLBACK(on_start, start_timers)

/* The timers are armed in a callback, where the peers have a cached time. */
static void add_and_fire(void)
{
    delay none = delay_once(0);
    set.fired = 0;
    timer_start(set.loop, &starter, &none, on_start);
    loop_run(set.loop);
    check_count("fired timers", set.fired, job.size);
}

static double measure_add_and_fire(void)
{
    uint64_t fired = 0;
    int64_t end = wall_time() + job.duration;
    int64_t start = process_cpu_time();
    do {
        add_and_fire();
        fired += job.size;
    } while (wall_time() < end);
    return (double)(process_cpu_time() - start) / (double)fired;
}

static void serve_add_and_fire(int64_t shortest, int64_t longest)
{
    set_open(on_timer);
    set_choose_delays(shortest, longest);
    timer_init(set.loop, &starter, on_start);
    if (job.size <= MOST_TIMERS_TO_REHEARSE) {
        add_and_fire();
    } else {
        set_start_all(on_timer);
        check_count("live timers", set_cancel_all(), job.size);
    }
    serve_runs(measure_add_and_fire);
}

WORKLOAD(timer_fire)
{
    serve_add_and_fire(MILLISECOND, 16 * MILLISECOND);
}

WORKLOAD(timer_one_deadline)
{
    serve_add_and_fire(5 * MILLISECOND, 5 * MILLISECOND);
}

static uint64_t fire_without_delay(uint64_t wanted)
{
    delay none = delay_once(0);
    uint64_t armed = 0;
    set.fired = 0;
    while (armed < wanted) {
        for (size_t i = 0; i < job.size; i++)
            timer_start(set.loop, &set.timers[i], &none, on_timer);
        armed += job.size;
        loop_run(set.loop);
    }
    check_count("fired timers", set.fired, armed);
    return armed;
}

WORKLOAD(timer_zero)
{
    set_open(on_timer);
    serve_cost(fire_without_delay);
}

static inline void count_round(struct timer *timer)
{
    (void)timer;
    if (++set.fired == last_firing)
        loop_stop(set.loop);
}

TIMER_CALLBACK(on_round, count_round)

/* Each run arms the timers afresh, because they would all be overdue after the others' turns. */
static double measure_periodic(void)
{
    loop_refresh_clock(set.loop);
    for (size_t i = 0; i < job.size; i++) {
        set.random = next_random(set.random);
        timer_start_periodic(set.loop, &set.timers[i], random_delay(set.random), on_round);
    }
    set.fired = 0;
    last_firing = PERIODIC_ROUNDS * job.size;

    int64_t start = process_cpu_time();
    loop_run(set.loop);
    double cost = (double)(process_cpu_time() - start) / (double)set.fired;

    if (set.fired < last_firing)
        fail("the periodic timers stopped repeating");
    check_count("live timers", set_cancel_all(), job.size);
    return cost;
}

WORKLOAD(timer_periodic)
{
    set_open(on_round);
    set_choose_delays(4 * MILLISECOND, 12 * MILLISECOND);
    measure_periodic();
    serve_runs(measure_periodic);
}
