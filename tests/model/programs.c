/* Random programs must do exactly the same on a real loop as on the model. */
#include "machine.h"

#include "support/seeds.h"
#include "support/test.h"

#include <inttypes.h>

enum {
    FUEL = 40,
    ROUNDS = 5,
    LONGEST_TRACE = 4096
};

typedef struct {
    const char *what;
    int64_t detail;
} step;

typedef struct {
    step steps[LONGEST_TRACE];
    size_t length;
} trace_log;

static struct {
    const machine *on;
    trace_log *trace;
    uint64_t random;
    /* Callbacks that may still act. When it runs out, they only stop the loop. */
    int fuel;
    int tags, calls, timer_count;
    bool is_alarm[MOST_TIMERS];
    bool is_open[SLOTS];
    int last_tags[SLOTS][SIDES];
} p;

static int roll(int limit)
{
    return (int)random_below(&p.random, (uint32_t)limit);
}

static void note(const char *what, int64_t detail)
{
    CHECK(p.trace->length < LONGEST_TRACE);
    p.trace->steps[p.trace->length++] = (step){what, detail};
}

/* Few distinct values, so that ties are common, over every level of the wheel. */
static eddy_ns any_delay(void)
{
    const eddy_ns units[] = {-1,         1,           EDDY_US(1),    EDDY_MS(1),
                             EDDY_MS(1), EDDY_SEC(1), EDDY_SEC(9000)};
    eddy_ns unit = units[roll(sizeof units / sizeof units[0])];
    return unit * roll(4);
}

static void open_slot(int slot)
{
    p.on->open_file(slot, roll(8) ? SOCKET : NULL_DEVICE);
    p.is_open[slot] = true;
    if (roll(2))
        p.on->traffic(slot, SEND_BYTE);
}

static void close_slot(int slot)
{
    p.on->close_file(slot, roll(8) == 0);
    p.is_open[slot] = false;
}

static void listen_on(int slot, side which)
{
    p.last_tags[slot][which] = ++p.tags;
    note("listen", p.on->listen(slot, which, p.tags));
}

static void act_on_file(int slot)
{
    int choice = roll(12);
    if (!p.is_open[slot] && roll(8))
        open_slot(slot);
    if (choice < 5) {
        listen_on(slot, choice ? READ_SIDE : WRITE_SIDE);
    } else if (choice < 7) {
        int sides = 1 + roll(3);
        p.on->unlisten(slot, sides & 1, sides & 2);
    } else if (choice < 11 && p.is_open[slot]) {
        p.on->traffic(slot, (traffic_kind)roll(roll(4) ? HALF_CLOSE : TRAFFIC_KINDS));
    } else if (p.is_open[slot]) {
        p.on->unlisten(slot, true, true);
        close_slot(slot);
    }
}

static void add_timer(eddy_ns delay, timer_kind kind, bool is_alarm)
{
    p.is_alarm[p.timer_count] = is_alarm;
    p.on->add_timer(p.timer_count++, delay, kind);
}

static void act_on_timer(int timer)
{
    int choice = roll(4);
    eddy_ns delay = any_delay();
    if (choice < 2 && p.timer_count < MOST_TIMERS - ROUNDS)
        add_timer(delay, roll(2) ? ONCE : (timer_kind)roll(TIMER_KINDS), false);
    else if (timer >= p.timer_count || p.is_alarm[timer])
        return;
    else if (roll(8) == 0)
        note("left", p.on->timer_left(timer));
    else if (choice == 2)
        note("restart", p.on->restart_timer(timer, delay));
    else
        note("cancel", p.on->cancel_timer(timer));
}

static void act(int most)
{
    for (int left = roll(most + 1); left > 0; left--) {
        int choice = roll(20);
        if (choice < 8)
            act_on_file(roll(SLOTS));
        else if (choice < 15)
            act_on_timer(roll(p.timer_count + 1));
        else if (choice < 18 && p.calls++ < MOST_CALLS)
            p.on->enqueue((queue_kind)roll(QUEUES), ++p.tags);
        else if (choice == 18)
            p.on->advance(llabs(any_delay()));
        else if (roll(2))
            p.on->stop();
    }
}

static bool enter_callback(const char *kind, int which)
{
    note(kind, which);
    note("at", p.on->now());
    if (p.fuel-- <= 0) {
        p.on->stop();
        return false;
    }
    if (roll(32) == 0)
        note("nested", roll(2) ? p.on->tick(0) : p.on->run());
    act(2);
    return true;
}

bool program_on_io(int slot, side which, int tag)
{
    if (!enter_callback(which == READ_SIDE ? "reader" : "writer", tag * SLOTS + slot))
        return false;
    if (!p.is_open[slot])
        return roll(2);
    if (which == READ_SIDE)
        p.on->traffic(slot, TAKE_BYTE);
    if (roll(4))
        return roll(4);

    /* Close and return false, perhaps after giving the number to a new file. */
    p.on->unlisten(slot, which != READ_SIDE, which == READ_SIDE);
    if (p.last_tags[slot][which] != tag)
        p.on->unlisten(slot, true, true);
    close_slot(slot);
    if (roll(2)) {
        open_slot(slot);
        if (roll(4))
            listen_on(slot, (side)roll(SIDES));
    }
    return false;
}

void program_on_timer(int timer)
{
    if (p.is_alarm[timer])
        p.on->stop();
    if (enter_callback("timer", timer) && roll(3) == 0)
        act_on_timer(timer);
}

void program_on_call(int tag)
{
    enter_callback("call", tag);
}

static void play(const machine *on, uint64_t seed, trace_log *trace)
{
    memset(&p, 0, sizeof p);
    p.on = on;
    p.trace = trace;
    p.random = seed;
    p.fuel = FUEL;
    trace->length = 0;

    on->start();
    for (int round = 0; round < ROUNDS; round++) {
        act(8);
        /* Without a timer that is sure to stop it, the loop would wait in real time. */
        eddy_ns delay = any_delay();
        add_timer(delay, roll(4) ? ONCE : TIME_LIMIT, true);
        if (roll(2))
            note("run", on->run());
        else
            note("tick", on->tick(roll(2) ? llabs(any_delay()) : EDDY_FOREVER));
        note("at", on->now());
    }
    on->finish();
    for (int slot = 0; slot < SLOTS; slot++)
        if (p.is_open[slot])
            on->close_file(slot, false);
    note("end", 0);
}

TEST(model, random_programs_match)
{
    static trace_log expected;
    static trace_log actual;
    for (uint64_t seed = first_seed(), end = end_seed(1500); seed < end; seed++) {
        play(&model_machine, seed, &expected);
        play(&real_machine, seed, &actual);
        for (size_t i = 0; i < expected.length; i++) {
            step want = expected.steps[i];
            step got = actual.steps[i];
            if (strcmp(want.what, got.what) != 0 || want.detail != got.detail)
                FAIL("EDDY_TEST_SEED=%" PRIu64 ", step %zu: the model has %s %" PRId64
                     ", the loop %s %" PRId64,
                     seed, i, want.what, want.detail, got.what, got.detail);
        }
    }
}
