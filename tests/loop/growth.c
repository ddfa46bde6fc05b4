/*
 * Tables at a size at which a search or a move for each item would take minutes, and so outlast
 * the test. Done right, each takes a fraction of a second.
 */
#include "support/test.h"

#include <signal.h>
#include <stdio.h>

enum {
    COUNT = 400000,
    /* Shares no factor with COUNT, so its multiples visit every item, in a scattered order. */
    STRIDE = 7919,
    LEFTOVER = 128 * 1024,
};

static void *item(size_t step)
{
    return (void *)(uintptr_t)((uint64_t)step * STRIDE % COUNT);
}

static void ignore(void *payload, void *arg)
{
}

TEST_ONCE(growth, listeners_of_one_event)
{
    eddy_emitter *emitter = eddy_emitter_new();
    for (uintptr_t i = 0; i < COUNT; i++)
        CHECK_OK(eddy_on(emitter, "e", ignore, i % 2 ? (void *)i : NULL));
    for (size_t i = 1; i < COUNT; i++)
        CHECK(eddy_off(emitter, "e", ignore, i % 2 ? item(i) : NULL));
    CHECK_EQ(eddy_emit(emitter, "e", NULL), 1);
    CHECK_LE(live_bytes(), LEFTOVER);
    eddy_emitter_free(emitter);
}

static const char *name_of(size_t number)
{
    static char name[32];
    snprintf(name, sizeof name, "reply:%09zu", number);
    return name;
}

TEST_ONCE(growth, names_of_events)
{
    eddy_emitter *emitter = eddy_emitter_new();
    for (size_t i = 0; i < COUNT; i++)
        CHECK_OK(eddy_once(emitter, name_of(COUNT - i), ignore, NULL));
    for (size_t i = 1; i < COUNT; i++)
        CHECK_EQ(eddy_emit(emitter, name_of(i), NULL), 1);
    CHECK_LE(live_bytes(), LEFTOVER);
    eddy_emitter_free(emitter);
}

TEST_ONCE(growth, hooks_and_signal_listeners)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    for (uintptr_t i = 0; i < COUNT; i++) {
        CHECK_OK(eddy_add_hook(loop, EDDY_IDLE, trace_call, (void *)i));
        CHECK_OK(eddy_add_signal(loop, i % 2 ? SIGUSR1 : SIGUSR2, trace_signal, (void *)i));
    }
    for (size_t i = 0; i < COUNT; i++) {
        eddy_remove_hook(loop, EDDY_IDLE, trace_call, item(i));
        eddy_remove_signal(loop, i % 2 ? SIGUSR1 : SIGUSR2, trace_signal, item(i));
    }
    CHECK(!tick(loop));
    CHECK_LE(live_bytes(), LEFTOVER);
    CHECK_OK(eddy_loop_free(loop));
}
