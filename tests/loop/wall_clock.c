/* Timers for a wall-clock moment. The clock is set only as this process sees it. */
#include "support/test.h"

#include <dlfcn.h>
#include <time.h>

static time_t shift;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
__attribute__((visibility("default"))) int clock_gettime(clockid_t clock, struct timespec *time)
{
    static int (*real)(clockid_t, struct timespec *);
    if (!real) {
        void *address = dlsym(RTLD_NEXT, "clock_gettime");
        memcpy((void *)&real, (const void *)&address, sizeof real);
    }
    int result = real(clock, time);
    if (clock == CLOCK_REALTIME)
        time->tv_sec += shift;
    return result;
}

/* To a timer, a suspend is the same as this: the wall clock moves, and the monotonic doesn't. */
static void set_clock_by(eddy_loop *loop, time_t seconds)
{
    eddy_ns before = eddy_wall_time(loop);
    shift += seconds;
    if (seconds > 0 && eddy_wall_time(loop) < before + EDDY_SEC(seconds))
        skip_test("this system doesn't let a program replace clock_gettime()");
}

static int fired;

static void check_not_early(eddy_loop *loop, eddy_timer timer, void *moment)
{
    CHECK_GE(eddy_wall_time(loop), *(eddy_ns *)moment);
    fired++;
}

TEST(wall_clock, timers_fire_at_their_moments_and_never_before)
{
    eddy_ns moments[] = {INT64_MIN, 0, eddy_wall_time(loop) + EDDY_MS(3)};
    CHECK_GE(moments[2], EDDY_SEC(time(NULL) - 60));
    for (size_t i = 0; i < 3; i++)
        CHECK(eddy_add_timer_at(loop, moments[i], check_not_early, &moments[i]));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(fired, 3);
}

TEST(wall_clock, setting_it_back_puts_a_timer_off)
{
    set_clock_by(loop, 1);
    eddy_ns moment = eddy_wall_time(loop) + EDDY_MS(2);
    eddy_timer timer = eddy_add_timer_at(loop, moment, check_not_early, &moment);
    tick_now(loop);
    set_clock_by(loop, -3600);
    int fired_before = fired;
    CHECK_NO_SPIN(loop);
    CHECK_EQ(fired, fired_before);
    CHECK(fired || eddy_timer_left(loop, timer) > EDDY_SEC(3000));
}

static eddy_ns moments[5000], last_moment;

static void check_order(eddy_loop *loop, eddy_timer timer, void *moment)
{
    CHECK_GE(*(eddy_ns *)moment, last_moment);
    last_moment = *(eddy_ns *)moment;
    check_not_early(loop, timer, moment);
}

TEST_ONCE(wall_clock, a_sleeping_loop_follows_a_jump_forward_in_order)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_ns start = eddy_wall_time(loop) + EDDY_SEC(3600);
    eddy_timer delay = eddy_add_timer(loop, EDDY_SEC(3600), trace_timer, label("delay"));
    eddy_timer restarted = eddy_add_timer_at(loop, start, trace_timer, label("restarted"));
    CHECK_CONTAINS(dump_of(loop), "by the wall clock");
    CHECK(eddy_restart_timer(loop, restarted, EDDY_SEC(3600)));
    CHECK(eddy_cancel_timer(loop, eddy_add_timer_at(loop, start, trace_timer, label("cancelled"))));
    uint64_t seed = 1;
    for (size_t i = 0; i < 5000; i++) {
        moments[i] = start + EDDY_SEC(random_below(&seed, 80000));
        CHECK(eddy_add_timer_at(loop, moments[i], check_order, &moments[i]));
    }
    tick_now(loop);
    /* Longer than most machines have been up, so that deadlines fall before the clock's start. */
    set_clock_by(loop, 400 * 24 * 3600);
    RUN_UNTIL(loop, fired == 5000);
    CHECK_TRACE("");
    CHECK_GE(eddy_timer_left(loop, delay), EDDY_SEC(3000));
    CHECK_OK(eddy_loop_free(loop));
}

TEST(wall_clock, stops_waking_the_loop_when_its_last_timer_has_gone)
{
    eddy_ns timeout, later = eddy_wall_time(loop) + EDDY_SEC(3600);
    eddy_timer cancelled = eddy_add_timer_at(loop, later, trace_timer, NULL);
    eddy_timer restarted = eddy_add_timer_at(loop, later, trace_timer, NULL);
    CHECK(eddy_add_timer_at(loop, 0, count_timer, &fired));
    RUN_UNTIL(loop, fired);
    if (eddy_embed_prepare(loop, &timeout) == -ENOTSUP)
        skip_test("%s", eddy_last_error());
    CHECK_LE(timeout, EDDY_SEC(1));
    CHECK(eddy_cancel_timer(loop, cancelled) && eddy_restart_timer(loop, restarted, EDDY_FOREVER));
    CHECK_GE(eddy_embed_prepare(loop, &timeout), 0);
    CHECK_EQ(timeout, EDDY_FOREVER);
    CHECK_EQ(eddy_timer_left(loop, restarted), EDDY_FOREVER);
    CHECK_EQ(eddy_timer_left(loop, cancelled), -ENOENT);
}

static void add_another(eddy_loop *loop, eddy_timer timer, void *arg)
{
    fired++;
    CHECK(eddy_add_timer_at(loop, 0, add_another, NULL));
}

TEST(wall_clock, a_past_moment_waits_for_the_next_phase)
{
    CHECK(eddy_add_timer_at(loop, 0, add_another, NULL));
    for (int round = 1; round <= 3; round++) {
        tick_now(loop);
        CHECK_EQ(fired, round);
    }
}
