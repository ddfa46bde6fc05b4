#include "support/test.h"

#include <stdlib.h>

static eddy_emitter *emitter;

static void note(void *payload, void *arg)
{
    trace("%s%s", (const char *)arg, payload ? (const char *)payload : "");
}

static void begin(void)
{
    emitter = eddy_emitter_new();
    CHECK(emitter);
}

TEST_ONCE(emitter, runs_listeners_in_order_with_the_payload_and_allocates_nothing)
{
    begin();
    CHECK_OK(eddy_on(emitter, "x", note, label("a")));
    CHECK_OK(eddy_once(emitter, "x", note, label("b")));
    CHECK_OK(eddy_on(emitter, "w", note, label("other")));
    CHECK_OK(eddy_on(emitter, "x", note, label("a")));
    CHECK_EQ(eddy_listener_count(emitter, "x"), 3);
    void *one = label("1");
    size_t before = allocation_count();
    CHECK_EQ(eddy_emit(emitter, "x", one), 3);
    CHECK_EQ(eddy_emit(emitter, "x", NULL), 2);
    CHECK_EQ(eddy_emit(emitter, "X", NULL), 0);
    CHECK_EQ(allocation_count(), before);
    CHECK_TRACE("a1 b1 a1 a a");
    eddy_emitter_free(emitter);
}

TEST_ONCE(emitter, off_removes_a_once_listener)
{
    begin();
    CHECK_OK(eddy_once(emitter, "x", note, label("f")));
    CHECK(eddy_off(emitter, "x", note, label("f")));
    CHECK(!eddy_off(emitter, "x", note, label("f")));
    CHECK_EQ(eddy_emit(emitter, "x", NULL), 0);
    eddy_emitter_free(emitter);
}

TEST_ONCE(emitter, off_all_takes_one_event_or_every_event)
{
    begin();
    const char *names[] = {"e", "c", "a", "d", "b", "f"};
    for (size_t i = 0; i < 6; i++)
        CHECK_OK(eddy_on(emitter, names[i], note, label(names[i])));
    eddy_off_all(emitter, "c");
    eddy_off_all(emitter, "unknown");
    for (size_t i = 0; i < 6; i++)
        eddy_emit(emitter, names[i], NULL);
    CHECK_TRACE("e a d b f");
    eddy_off_all(emitter, NULL);
    for (size_t i = 0; i < 6; i++)
        CHECK_EQ(eddy_listener_count(emitter, names[i]), 0);
    eddy_emitter_free(emitter);
}

static void emit_again(void *payload, void *arg)
{
    trace("first");
    eddy_emit(emitter, "x", NULL);
}

TEST_ONCE(emitter, once_listeners_run_once_in_a_nested_emit)
{
    begin();
    CHECK_OK(eddy_once(emitter, "x", emit_again, NULL));
    CHECK_OK(eddy_once(emitter, "x", note, label("second")));
    eddy_emit(emitter, "x", NULL);
    CHECK_TRACE("first second");
    eddy_emitter_free(emitter);
}

static void rearrange(void *payload, void *arg)
{
    trace("A");
    CHECK(eddy_off(emitter, "x", rearrange, arg));
    CHECK(eddy_off(emitter, "x", note, arg));
    free(arg);
    CHECK_OK(eddy_on(emitter, "x", note, label("D")));
    CHECK_OK(eddy_on(emitter, "x", note, label("E")));
}

TEST_ONCE(emitter, changes_during_an_emit_are_safe)
{
    begin();
    char *b = strdup("B");
    CHECK_OK(eddy_on(emitter, "x", rearrange, b));
    CHECK_OK(eddy_on(emitter, "x", note, b));
    CHECK_OK(eddy_on(emitter, "x", note, label("C")));
    eddy_emit(emitter, "x", NULL);
    CHECK_TRACE("A C");
    eddy_emit(emitter, "x", NULL);
    CHECK_TRACE("C D E");
    eddy_emitter_free(emitter);
}

static void free_emitter(void *payload, void *arg)
{
    eddy_emitter_free(emitter);
}

TEST_ONCE(emitter, can_be_freed_in_a_nested_emit)
{
    begin();
    CHECK_OK(eddy_on(emitter, "outer", emit_again, NULL));
    CHECK_OK(eddy_on(emitter, "outer", note, label("late")));
    CHECK_OK(eddy_on(emitter, "x", free_emitter, NULL));
    CHECK_OK(eddy_on(emitter, "x", note, label("late")));
    CHECK_EQ(eddy_emit(emitter, "outer", NULL), 1);
    CHECK_TRACE("first");
}

TEST_ONCE(emitter, refuses_bad_arguments_and_survives_failed_allocations)
{
    begin();
    CHECK_EQ(eddy_on(NULL, "x", note, NULL), -EINVAL);
    CHECK_EQ(eddy_on(emitter, NULL, note, NULL), -EINVAL);
    CHECK_EQ(eddy_on(emitter, "x", NULL, NULL), -EINVAL);
    for (size_t successes = 0;; successes++) {
        fail_one_allocation(successes);
        int result = eddy_on(emitter, "x", note, NULL);
        bool failed = stop_failing_allocations();
        CHECK_EQ(result, failed ? -ENOMEM : 0);
        CHECK_EQ(eddy_listener_count(emitter, "x"), !failed);
        if (!failed)
            break;
    }
    eddy_emitter_free(emitter);
}

static void free_emitter_now(void *payload, void *arg)
{
    (void)payload, (void)arg;
    eddy_emitter_free(emitter);
}

TEST_ONCE(emitter, held_event_outlasts_its_listeners)
{
    begin();
    CHECK(!eddy_emitter_event(emitter, NULL));
    CHECK_EQ(eddy_event_emit(NULL, NULL), 0);
    eddy_event *event = eddy_emitter_event(emitter, "x");
    CHECK(event && eddy_emitter_event(emitter, "unheard"));
    CHECK_EQ(eddy_event_emit(event, NULL), 0);
    CHECK_OK(eddy_once(emitter, "x", note, label("a")));
    CHECK_EQ(eddy_event_emit(event, NULL), 1);
    CHECK_OK(eddy_on(emitter, "x", note, label("b")));
    eddy_off_all(emitter, NULL);
    CHECK_EQ(eddy_event_emit(event, NULL), 0);
    CHECK(eddy_emitter_event(emitter, "x") == event);
    CHECK_OK(eddy_on(emitter, "x", free_emitter_now, NULL));
    CHECK_OK(eddy_on(emitter, "x", note, label("c")));
    CHECK_EQ(eddy_event_emit(event, NULL), 1);
}

enum {
    KEYS = 24,
    MOST_LISTENERS = 400
};

/* The model: the listeners' keys in order, negative for those that run once. */
static intptr_t expected[MOST_LISTENERS];
static size_t expected_count, heard;

static void check_order(void *payload, void *key)
{
    CHECK_EQ((intptr_t)key, labs(expected[heard++]));
}

static bool forget(intptr_t key)
{
    for (size_t i = 0; i < expected_count; i++) {
        if (labs(expected[i]) == key) {
            memmove(expected + i, expected + i + 1, (--expected_count - i) * sizeof *expected);
            return true;
        }
    }
    return false;
}

static void emit_and_compare(eddy_emitter *events)
{
    heard = 0;
    CHECK_EQ(eddy_emit(events, "e", NULL), expected_count);
    expected_count = 0;
    for (size_t i = 0; i < heard; i++)
        if (expected[i] > 0)
            expected[expected_count++] = expected[i];
}

TEST_ONCE(emitter, random_changes_match_a_plain_list)
{
    eddy_emitter *events = eddy_emitter_new();
    uint64_t seed = 1;
    for (int step = 0; step < 40000; step++) {
        intptr_t key = 1 + (intptr_t)random_below(&seed, KEYS);
        uint32_t choice = random_below(&seed, 100), adding = step / 1000 % 2 ? 25 : 70;
        if (choice < adding && expected_count < MOST_LISTENERS) {
            bool once = choice % 8 == 0;
            CHECK_OK((once ? eddy_once : eddy_on)(events, "e", check_order, (void *)key));
            expected[expected_count++] = once ? -key : key;
        } else if (choice < 97) {
            CHECK_EQ(eddy_off(events, "e", check_order, (void *)key), forget(key));
        } else {
            emit_and_compare(events);
        }
    }
    eddy_emitter_free(events);
}

static void count_emit(void *payload, void *count)
{
    ++*(int *)count;
}

TEST_ONCE(emitter, a_buffer_may_hold_one_name_after_another)
{
    enum {
        NAMES = 5
    };
    eddy_emitter *events = eddy_emitter_new();
    int listening[NAMES] = {0}, calls[NAMES] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 2000; step++) {
        uint32_t which = random_below(&seed, NAMES), choice = random_below(&seed, 8);
        char name[] = {(char)('a' + which), '\0'};
        if (choice < 4) {
            CHECK_OK(eddy_once(events, name, count_emit, &calls[which]));
            listening[which]++;
        } else if (choice < 7) {
            calls[which] = 0;
            CHECK_EQ(eddy_emit(events, name, NULL), listening[which]);
            CHECK_EQ(calls[which], listening[which]);
            listening[which] = 0;
        } else {
            eddy_off_all(events, name);
            listening[which] = 0;
        }
    }
    eddy_emitter_free(events);
}

TEST_ONCE(emitter, a_failed_one_keeps_its_cause)
{
    fail_one_allocation(0);
    eddy_emitter *none = eddy_emitter_new();
    CHECK_EQ(eddy_on(none, "a", check_order, NULL), -ENOMEM);
    CHECK(!eddy_emitter_event(none, "a"));
    CHECK_CONTAINS(eddy_last_error(), "memory");
}
