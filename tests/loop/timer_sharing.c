/* Which delays count from their call, and which may share a later reading of the real clock. */
#include "support/test.h"

#include <eddy/layer.h>

#include <signal.h>

enum {
    PRECISE = 4,
    CROWD = 700
};

#define BRIEF EDDY_US(100)

static int callbacks, fired;

/* Every callback sets more than its share, which must take nothing from the next one's. */
static void check_precision(eddy_loop *loop, void *arg)
{
    eddy_timer timers[3 * PRECISE];
    eddy_timer long_one = eddy_add_timer(loop, EDDY_SEC(60), count_timer, &fired);
    for (int i = 0; i < 3 * PRECISE; i++)
        CHECK(timers[i] = eddy_add_timer(loop, BRIEF, count_timer, &fired));
    work_for(2 * BRIEF);
    for (int i = 0; i < PRECISE; i++)
        CHECK_EQ(eddy_timer_left(loop, timers[i]), 0);
    for (int i = 0; i < 3 * PRECISE; i++)
        CHECK(eddy_cancel_timer(loop, timers[i]));
    CHECK(eddy_cancel_timer(loop, long_one));
    callbacks++;
}

static void check_in_timer(eddy_loop *loop, eddy_timer timer, void *arg)
{
    check_precision(loop, arg);
}

static void check_in_signal(eddy_loop *loop, int signo, void *arg)
{
    check_precision(loop, arg);
}

static bool check_in_reader(eddy_loop *loop, int fd, void *arg)
{
    check_precision(loop, arg);
    return false;
}

static void check_in_layer(eddy_loop *loop, void *state)
{
    check_precision(loop, state);
    if (eddy_handler_begin(loop, "check", NULL, 0, (eddy_any_fn)check_precision))
        eddy_handler_end(loop);
    check_precision(loop, state);
}

TEST_ONCE(timer_sharing, first_short_delays_of_every_callback_count_from_the_call)
{
    static const eddy_layer layer = {.size = sizeof layer, .state_size = 1, .io = check_in_layer};
    for (int observed = 0; observed < 2; observed++) {
        eddy_loop *loop = eddy_loop_new(NULL);
        CHECK_OK(eddy_enable_counters(loop, observed));
        for (int i = 0; i < 10; i++)
            CHECK_OK(eddy_defer(loop, check_precision, NULL));
        CHECK_OK(eddy_post(loop, check_precision, NULL));
        CHECK(eddy_add_timer(loop, 0, check_in_timer, NULL));
        CHECK(eddy_add_timer_at(loop, 0, check_in_timer, NULL));
        CHECK_OK(eddy_add_reader(loop, open_readable_pipe().reader, check_in_reader, NULL));
        CHECK(eddy_layer_state(loop, &layer));
        eddy_request_phases(loop, EDDY_PHASE_IO);
        CHECK_OK(eddy_add_signal(loop, SIGUSR1, check_in_signal, NULL));
        CHECK_OK(raise(SIGUSR1));
        CHECK_OK(eddy_immediate(loop, check_precision, NULL));
        CHECK_OK(eddy_add_hook(loop, EDDY_BEFORE_WAIT, check_precision, NULL));
        CHECK_OK(eddy_add_hook(loop, EDDY_AFTER_WAIT, check_precision, NULL));
        callbacks = 0;
        tick_now(loop);
        CHECK_EQ(callbacks, 20);
        CHECK_OK(eddy_loop_free(loop));
    }
}

static struct turn {
    eddy_timer id;
    eddy_ns earliest;
} turns[3 * CROWD];
static int armed;

static void check_turn(eddy_loop *loop, eddy_timer timer, void *turn)
{
    CHECK(turn == &turns[fired]);
    CHECK_GE(real_now(), turns[fired].earliest);
    fired++;
}

static void arm_crowd(eddy_loop *loop, void *delay)
{
    for (int i = 0; i < CROWD; i++) {
        struct turn *turn = &turns[armed++];
        turn->earliest = real_now() + *(eddy_ns *)delay;
        CHECK(turn->id = eddy_add_timer(loop, *(eddy_ns *)delay, check_turn, turn));
    }
}

TEST(timer_sharing, equal_delays_keep_time_and_order_across_callbacks)
{
    eddy_ns delays[] = {0, 50, EDDY_US(300), EDDY_MS(3)};
    for (size_t i = 0; i < sizeof delays / sizeof *delays; i++) {
        armed = fired = 0;
        arm_crowd(loop, &delays[i]);
        CHECK_OK(eddy_defer(loop, arm_crowd, &delays[i]));
        CHECK_OK(eddy_defer(loop, arm_crowd, &delays[i]));
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(fired, 3 * CROWD);
    }
}

TEST_ONCE(timer_sharing, crowd_counts_from_the_end_of_its_tick_at_the_latest)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_ns delay = EDDY_MS(1);
    CHECK_OK(eddy_immediate(loop, arm_crowd, &delay));
    tick_now(loop);
    work_for(2 * delay);
    tick_now(loop);
    CHECK_EQ(fired, CROWD);
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(timer_sharing, crowd_set_between_ticks_counts_from_its_calls)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_ns delay = EDDY_MS(1);
    CHECK_OK(eddy_immediate(loop, check_precision, NULL));
    tick_now(loop);
    arm_crowd(loop, &delay);
    work_for(2 * delay);
    tick_now(loop);
    CHECK_EQ(fired, CROWD);
    CHECK_OK(eddy_loop_free(loop));
}

static void arm_crowd_once(eddy_loop *loop, eddy_timer timer, void *delay)
{
    arm_crowd(loop, delay);
}

TEST(timer_sharing, no_delay_means_the_next_timer_phase_for_a_whole_crowd)
{
    eddy_ns none = 0, timeout;
    arm_crowd(loop, &none);
    CHECK(eddy_add_timer(loop, none, arm_crowd_once, &none));
    if (eddy_embed_prepare(loop, &timeout) >= 0)
        CHECK_EQ(timeout, 0);
    tick_now(loop);
    CHECK_EQ(fired, CROWD);
    tick_now(loop);
    CHECK_EQ(fired, 2 * CROWD);
}

static void arm_two_and_work(eddy_loop *loop, eddy_timer timer, void *arg)
{
    CHECK(eddy_add_timer(loop, 0, trace_timer, label("first")));
    CHECK(eddy_add_timer(loop, BRIEF, trace_timer, label("second")));
    work_for(2 * BRIEF);
}

/* The phase reads the clock again for the periodic timer. */
TEST_ONCE(timer_sharing, lone_timer_with_no_delay_keeps_its_turn_through_a_slow_phase)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK(eddy_add_timer(loop, 0, arm_two_and_work, NULL));
    eddy_timer periodic = eddy_add_periodic_timer(loop, 0, count_timer, &fired);
    tick_now(loop);
    CHECK(eddy_cancel_timer(loop, periodic));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("first second");
    CHECK_OK(eddy_loop_free(loop));
}

static void look_at_shared_timers(eddy_loop *loop, void *arg)
{
    eddy_ns delay = EDDY_MS(900);
    arm_crowd(loop, &delay);
    eddy_ns left = eddy_timer_left(loop, turns[CROWD - 1].id);
    CHECK_GE(left, turns[CROWD - 1].earliest - real_now());
    CHECK_LE(left, delay + EDDY_US(1));
    work_for(EDDY_MS(2));
    CHECK_LE(eddy_timer_left(loop, turns[CROWD - 2].id), delay - EDDY_MS(1));

    CHECK(eddy_add_time_limit(loop, delay, count_timer, &fired));
    CHECK(eddy_add_periodic_timer(loop, delay, count_timer, &fired));
    const char *dump = dump_of(loop);
    CHECK(strstr(dump, "time limit ") && strstr(dump, ", every 900.000 ms"));

    eddy_ns moment = eddy_wall_time(loop) + EDDY_MS(1);
    eddy_timer dated = eddy_add_timer_at(loop, moment, count_timer, &fired);
    work_for(EDDY_MS(2));
    CHECK_EQ(eddy_timer_left(loop, dated), 0);
    callbacks++;
}

TEST_ONCE(timer_sharing, asking_about_a_timer_begins_the_delays_that_were_waiting)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK_OK(eddy_immediate(loop, look_at_shared_timers, NULL));
    tick_now(loop);
    CHECK_EQ(callbacks, 1);
    CHECK_OK(eddy_loop_free(loop));
}

static void arm_and_advance(eddy_loop *loop, void *arg)
{
    for (int i = 0; i < 3 * PRECISE; i++) {
        CHECK(eddy_add_timer(loop, i % 2 ? 0 : EDDY_SEC(2), count_timer, &fired));
        CHECK_OK(eddy_advance_clock(loop, 1));
    }
    eddy_timer last = eddy_add_timer(loop, EDDY_MS(5), count_timer, &fired);
    CHECK_OK(eddy_advance_clock(loop, EDDY_MS(2)));
    CHECK_EQ(eddy_timer_left(loop, last), EDDY_MS(3));
}

TEST_ONCE(timer_sharing, virtual_clock_shares_nothing)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    for (int i = 0; i < 3 * PRECISE; i++)
        CHECK(eddy_cancel_timer(loop, eddy_add_timer(loop, 0, count_timer, &fired)));
    CHECK_OK(eddy_use_virtual_clock(loop));
    CHECK(eddy_add_timer(loop, 0, count_timer, &fired));
    CHECK_OK(eddy_defer(loop, arm_and_advance, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(fired, 3 * PRECISE + 2);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(2) + 3 * PRECISE - 2);
    CHECK_OK(eddy_loop_free(loop));
}
