/*
 * Thousands of timers on the real clock's code path, with its shared clock readings, crowded
 * buckets and shared wake-ups. The test supplies the clock, and a backend whose sleep moves it.
 */

#include "support/seeds.h"
#include "support/test.h"

#include <inttypes.h>
#include <sys/syscall.h>
#include <time.h>

enum {
    TIMERS = 12000,
    CHANGES = 40000,
    PRECISE_ARMINGS = 4
};

/* Timers that share a clock reading get stamps a nanosecond apart. */
#define STAMP_SPREAD   256
#define WAKE_UP_WINDOW (INT64_C(1) << 20)

typedef struct {
    eddy_timer id;
    eddy_ns delay;
    /* The deadline is somewhere from the first to the second, which is 0 until it is known. */
    eddy_ns soonest, latest;
    uint64_t arming;
} expectation;

static expectation timers[TIMERS];
static uint64_t seed, random_state, armings;
static int changes_left, precise_left;
static eddy_ns fake_now, usual_delay, last_soonest, last_delay;
static uint64_t last_arming;

__attribute__((visibility("default"))) int
clock_gettime(clockid_t clock, struct timespec *now) // NOLINT(readability-inconsistent-*)
{
    if (!fake_now)
        return (int)syscall(SYS_clock_gettime, clock, now);
    *now = (struct timespec){(time_t)(fake_now / EDDY_SEC(1)), (long)(fake_now % EDDY_SEC(1))};
    return 0;
}

#define EXPECT(condition)                                                                          \
    ((condition) ? (void)0 : FAIL("EDDY_TEST_SEED=%" PRIu64 ": " #condition, seed))

static eddy_ns roll(eddy_ns limit)
{
    eddy_ns high = random_below(&random_state, INT32_MAX);
    return (high << 31 | random_below(&random_state, INT32_MAX)) % limit;
}

static eddy_ns any_delay(void)
{
    switch (roll(4)) {
    case 0:
        return usual_delay;
    case 1:
        /* A pile on one deadline. */
        return usual_delay - fake_now % usual_delay;
    case 2:
        return usual_delay + roll(usual_delay);
    default:
        return roll(INT64_C(1) << roll(48));
    }
}

static void on_timer(eddy_loop *loop, eddy_timer id, void *arg);

/* Each call takes a little time. */
static eddy_ns next_delay(void)
{
    fake_now += 2;
    if (seed % 4 == 0)
        return usual_delay - fake_now % usual_delay;
    /* One delay for nearly all leaves the buckets in order. */
    return seed % 4 == 1 && roll(3000) ? usual_delay : any_delay();
}

static bool counts_from_the_call(eddy_ns delay, bool in_callback)
{
    if (in_callback && delay >= EDDY_SEC(1))
        return false;
    return precise_left-- > 0 || (!in_callback && delay > 0);
}

static void arm(eddy_loop *loop, expectation *timer, eddy_ns delay, bool in_callback)
{
    if (timer->id && roll(2)) {
        EXPECT(eddy_restart_timer(loop, timer->id, delay));
    } else {
        EXPECT(eddy_cancel_timer(loop, timer->id) == (timer->id != 0));
        EXPECT(timer->id = eddy_add_timer(loop, delay, on_timer, timer));
    }
    timer->delay = delay;
    timer->soonest = fake_now + delay;
    timer->latest =
        counts_from_the_call(delay, in_callback) ? timer->soonest + 2 * STAMP_SPREAD : 0;
    timer->arming = ++armings;
}

static void on_timer(eddy_loop *loop, eddy_timer id, void *arg)
{
    expectation *timer = arg;
    EXPECT(id == timer->id);
    EXPECT(fake_now >= timer->soonest);
    EXPECT(timer->latest >= last_soonest);
    EXPECT(timer->delay != last_delay || timer->arming > last_arming);
    last_soonest = timer->soonest;
    last_delay = timer->delay;
    last_arming = timer->arming;
    timer->id = 0;

    if (seed % 8 == 1 && roll(500))
        return;
    precise_left = PRECISE_ARMINGS;
    for (eddy_ns left = roll(roll(300) ? 3 : 600); left > 0 && changes_left-- > 0; left--)
        arm(loop, &timers[roll(TIMERS)], next_delay(), true);
    /* Work, by which a timer would be late if it had waited for a reading that it shouldn't. */
    if (roll(200) == 0)
        fake_now += roll(8 * STAMP_SPREAD);
}

static int open_sleeper(eddy_loop *loop, void **state)
{
    return 0;
}

static void close_sleeper(void *state, bool forked)
{
}

static int watch_nothing(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    return 0;
}

static int sleep_for(void *state, eddy_ns timeout)
{
    EXPECT(timeout != EDDY_FOREVER);
    fake_now += timeout;
    return 0;
}

/* Returns the time by which some timer must be due. */
static eddy_ns settle_deadlines(void)
{
    eddy_ns first = EDDY_FOREVER;
    for (expectation *timer = timers; timer < timers + TIMERS; timer++) {
        if (!timer->latest)
            timer->latest = fake_now + timer->delay + 2 * STAMP_SPREAD;
        if (timer->id && timer->latest < first)
            first = timer->latest;
    }
    return first;
}

static eddy_ns woke_at;

static void note_waking(eddy_loop *loop, void *arg)
{
    woke_at = fake_now;
}

static void run_storm(void)
{
    random_state = seed;
    changes_left = CHANGES;
    last_soonest = 0;
    fake_now = 1 + roll(INT64_C(1) << 50);
    usual_delay = INT64_C(1) << (16 + roll(22));
    eddy_loop *loop = eddy_loop_new("sleeper");
    CHECK(loop);
    CHECK_OK(eddy_add_hook(loop, EDDY_AFTER_WAIT, note_waking, NULL));
    precise_left = PRECISE_ARMINGS;
    for (size_t i = 0; i < TIMERS; i++) {
        fake_now += seed % 4 == 1 ? roll(1 + usual_delay / TIMERS) : 0;
        arm(loop, &timers[i], next_delay(), false);
    }
    /* This begins any last delays of 0. */
    EXPECT(eddy_timer_left(loop, timers[0].id) >= 0);

    eddy_ns first = settle_deadlines();
    for (int ticks = 0; first != EDDY_FOREVER; ticks++) {
        /* Ever longer absences bring whole buckets due at once, and end the storm. */
        if (roll(8) == 0)
            fake_now += roll(INT64_C(1) << roll(ticks < 250 ? 10 + ticks / 6 : 51));
        eddy_ns began = fake_now;
        EXPECT(eddy_tick(loop, EDDY_FOREVER) >= 0);
        EXPECT(woke_at == began || (first > began && woke_at <= first + WAKE_UP_WINDOW));
        fake_now += STAMP_SPREAD;
        first = settle_deadlines();
        EXPECT(first > woke_at);
    }
    EXPECT(eddy_tick(loop, 0) == 0);
    CHECK_OK(eddy_loop_free(loop));
    fake_now = 0;
}

/* Runs of timers with one delay, set as one time nears, fill overlapping buckets in order. */
static void run_queues(void)
{
    random_state = seed;
    last_soonest = 0;
    fake_now = 1 + roll(INT64_C(1) << 50);
    eddy_ns target = fake_now + EDDY_MS(50), spread = INT64_C(1) << (12 + roll(10));
    usual_delay = spread / 16;
    eddy_loop *loop = eddy_loop_new("sleeper");
    CHECK(loop);
    for (expectation *next = timers; next + 600 < timers + TIMERS / 2;) {
        eddy_ns left = target > fake_now ? target - fake_now : 0;
        eddy_ns delay = 1 + left + roll(spread), count = 1 + roll(roll(8) ? 90 : 600);
        for (eddy_ns i = 0; i < count; i++) {
            fake_now += 2 + roll(spread / count);
            arm(loop, next++, delay, false);
        }
        expectation *other = &timers[roll(1 + (next - timers))];
        if (roll(4) == 0)
            arm(loop, other, 1 + left + roll(spread), false);
        eddy_ns began = fake_now += roll(left + spread);
        changes_left = (int)roll(8);
        EXPECT(eddy_tick(loop, 0) >= 0);
        fake_now += STAMP_SPREAD;
        EXPECT(settle_deadlines() > began);
        if (left == 0 && roll(3) == 0)
            target = fake_now + roll(EDDY_MS(50));
    }
    changes_left = 0;
    CHECK_OK(eddy_run(loop));
    EXPECT(settle_deadlines() == EDDY_FOREVER);
    CHECK_OK(eddy_loop_free(loop));
    fake_now = 0;
}

static void run_seeds(void (*run)(void))
{
    const eddy_backend sleeper = {.size = sizeof sleeper,
                                  .name = "sleeper",
                                  .open = open_sleeper,
                                  .close = close_sleeper,
                                  .watch = watch_nothing,
                                  .wait = sleep_for};
    CHECK_OK(eddy_register_backend(&sleeper));
    expect_lasting_blocks(1);
    for (seed = first_seed(); seed < end_seed(40); seed++)
        run();
}

TEST_ONCE(model, timer_storms_fire_in_order_and_on_time)
{
    run_seeds(run_storm);
}

TEST_ONCE(model, timer_storms_with_one_delay_at_a_time_fire_in_order_and_on_time)
{
    run_seeds(run_queues);
}
