/* Timers against the real clock. Only lower bounds on time are checked. */
#include "support/test.h"

struct stopwatch {
    eddy_ns earliest;
    bool fired;
};

static void check_not_early(eddy_loop *loop, eddy_timer timer, void *arg)
{
    struct stopwatch *watch = arg;
    CHECK_GE(real_now(), watch->earliest);
    watch->fired = true;
}

static eddy_timer arm(eddy_loop *loop, eddy_ns delay, struct stopwatch *watch)
{
    *watch = (struct stopwatch){.earliest = real_now() + delay};
    eddy_timer timer = eddy_add_timer(loop, delay, check_not_early, watch);
    CHECK(timer);
    return timer;
}

TEST(real_time, now_is_the_monotonic_clock)
{
    eddy_ns before = real_now();
    eddy_ns now = eddy_now(loop);
    CHECK(before <= now && now <= real_now());
}

static struct stopwatch watches[200];

static bool arm_at_an_odd_moment(eddy_loop *loop, int fd, void *count)
{
    static uint64_t seed;
    int *armed = count;
    for (eddy_ns end = real_now() + random_below(&seed, 100000); real_now() < end;)
        ;
    if (*armed < 200)
        arm(loop, EDDY_MS(1), &watches[(*armed)++]);
    return true;
}

TEST(real_time, busy_loop_fires_nothing_early)
{
    int armed = 0;
    CHECK_OK(eddy_add_reader(loop, open_readable_pipe().reader, arm_at_an_odd_moment, &armed));
    for (int i = 0; i < 200; i++)
        RUN_UNTIL(loop, watches[i].fired);
}

static bool work_then_arm(eddy_loop *loop, int fd, void *arg)
{
    eddy_timer restarted = arm(loop, EDDY_SEC(60), &watches[0]);
    work_for(EDDY_MS(50));
    watches[0].earliest = real_now() + EDDY_MS(100);
    CHECK(eddy_restart_timer(loop, restarted, EDDY_MS(100)));
    arm(loop, EDDY_MS(100), &watches[1]);
    return false;
}

TEST(real_time, delay_counts_from_the_call_and_not_from_the_tick)
{
    CHECK_OK(eddy_add_reader(loop, open_readable_pipe().reader, work_then_arm, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK(watches[0].fired && watches[1].fired);
}

static void arm_long_timers(eddy_loop *loop, void *old)
{
    work_for(EDDY_MS(20));
    CHECK(eddy_add_timer(loop, EDDY_SEC(1), trace_timer, label("a")));
    arm(loop, EDDY_SEC(1), &watches[0]);
    CHECK(eddy_cancel_timer(loop, eddy_add_timer(loop, EDDY_SEC(1), trace_timer, label("gone"))));
    watches[1].earliest = real_now() + EDDY_SEC(1);
    CHECK(eddy_restart_timer(loop, ((eddy_timer *)old)[0], EDDY_SEC(1)));
    CHECK(eddy_restart_timer(loop, ((eddy_timer *)old)[1], EDDY_SEC(1)));
    CHECK(eddy_add_timer(loop, EDDY_SEC(1), trace_timer, label("c")));
    eddy_timer hurried = eddy_add_timer(loop, EDDY_SEC(60), trace_timer, label("hurried"));
    CHECK(eddy_restart_timer(loop, hurried, EDDY_MS(1)));
    eddy_stop(loop);
}

/* Delays of a second or more that are set in a callback always share a clock reading. */
TEST_ONCE(real_time, long_delays_set_in_a_callback_keep_time_and_order)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_timer old[] = {arm(loop, EDDY_MS(500), &watches[1]),
                        eddy_add_timer(loop, EDDY_SEC(60), trace_timer, label("b"))};
    CHECK_OK(eddy_defer(loop, arm_long_timers, old));
    CHECK_OK(eddy_run(loop));
    CHECK(eddy_add_timer(loop, EDDY_SEC(1), trace_timer, label("d")));
    CHECK_OK(eddy_run(loop));
    CHECK(watches[0].fired && watches[1].fired);
    CHECK_TRACE("hurried a b c d");
    CHECK_OK(eddy_loop_free(loop));
}

TEST(real_time, short_timers_take_about_one_wait_each)
{
    CHECK_OK(eddy_enable_counters(loop, true));
    for (int i = 0; i < 100; i++) {
        arm(loop, i < 50 ? EDDY_MS(0.5) : EDDY_MS(1.5), &watches[i]);
        CHECK(!tick(loop));
        CHECK(watches[i].fired);
    }
    CHECK_LE(counters_of(loop).ticks, 220);
}

static void check_turn(eddy_loop *loop, eddy_timer timer, void *number)
{
    static uintptr_t next = 1;
    CHECK_EQ((uintptr_t)number, next);
    next += next % 3 == 1 ? 1 : 2;
    watches[(uintptr_t)number].fired = true;
}

TEST(real_time, equal_delays_fire_in_the_order_armed)
{
    eddy_timer timers[100];
    for (uintptr_t i = 0; i < 100; i++)
        timers[i] = eddy_add_timer(loop, EDDY_MS(2), check_turn, (void *)i);
    for (int i = 0; i < 100; i += 3)
        CHECK(eddy_cancel_timer(loop, timers[i]));
    CHECK_OK(eddy_run(loop));
    CHECK(watches[98].fired);
}

static void check_round(eddy_loop *loop, eddy_timer timer, void *arg)
{
    check_not_early(loop, timer, arg);
    ((struct stopwatch *)arg)->earliest += EDDY_MS(1);
}

TEST(real_time, periodic_rounds_are_never_early_and_saturated_timers_never_come)
{
    CHECK(eddy_add_timer(loop, EDDY_FOREVER, trace_timer, label("never")));
    CHECK(eddy_add_timer(loop, EDDY_FOREVER - real_now(), trace_timer, label("never")));
    eddy_ns start = real_now();
    watches[0].earliest = start + EDDY_MS(1);
    CHECK(eddy_add_periodic_timer(loop, EDDY_MS(1), check_round, &watches[0]));
    RUN_UNTIL(loop, watches[0].earliest > start + EDDY_MS(10));
    CHECK_TRACE("");
}
