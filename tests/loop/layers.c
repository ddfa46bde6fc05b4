/* What the core offers to the layers above it. */
#include "support/test.h"

enum {
    ALL_PHASES = EDDY_PHASE_IO | EDDY_PHASE_CLOSE | EDDY_PHASE_FLUSH
};

struct state {
    const char *name;
    unsigned request_on_close;
};

static void on_notified(eddy_loop *loop, void *state)
{
    trace("notified");
}

static void on_io(eddy_loop *loop, void *state)
{
    trace("io");
}

static void on_close(eddy_loop *loop, void *arg)
{
    struct state *state = arg;
    trace("close");
    eddy_request_phases(loop, state->request_on_close);
    state->request_on_close = 0;
}

static void on_flush(eddy_loop *loop, void *state)
{
    trace("flush");
}

static void on_restarted(eddy_loop *loop, void *state, bool forked)
{
    trace("restarted:%d", forked);
}

static void on_dump(eddy_loop *loop, void *state, FILE *out)
{
    fputs("an object\n", out);
}

static const eddy_layer unused = {.size = sizeof unused, .state_size = 1};

static void on_shutdown(eddy_loop *loop, void *state)
{
    CHECK(eddy_loop_is_closing(loop));
    CHECK(!eddy_layer_state(loop, &unused) && errno == ECANCELED);
    trace("shutdown:%s", ((struct state *)state)->name);
    eddy_request_phases(loop, EDDY_PHASE_CLOSE);
}

static void on_release(eddy_loop *loop, void *state)
{
    trace("release");
}

static const eddy_layer full = {
    .size = sizeof full,
    .state_size = sizeof(struct state),
    .notified = on_notified,
    .io = on_io,
    .close = on_close,
    .flush = on_flush,
    .restarted = on_restarted,
    .dump = on_dump,
    .shutdown = on_shutdown,
    .release = on_release,
};

static struct state *attach(eddy_loop *loop, const eddy_layer *layer, const char *name)
{
    struct state *state = eddy_layer_state(loop, layer);
    CHECK(state && !state->name && eddy_layer_state(loop, layer) == state);
    state->name = name;
    return state;
}

TEST(layers, phases_take_their_places_in_the_tick)
{
    attach(loop, &full, "")->request_on_close = EDDY_PHASE_FLUSH | EDDY_PHASE_CLOSE;
    eddy_request_phases(loop, ALL_PHASES);
    eddy_notify(loop);
    CHECK_OK(eddy_immediate(loop, trace_call, label("immediate")));
    CHECK_OK(eddy_add_reader(loop, open_readable_pipe().reader, trace_io_once, label("reader")));
    CHECK(eddy_add_timer(loop, 0, trace_timer, label("timer")));
    CHECK(tick(loop));
    CHECK_TRACE("flush notified timer reader io immediate close flush");
    CHECK(!tick(loop));
    CHECK_TRACE("close");
}

static void write_and_stop(eddy_loop *loop, void *arg)
{
    eddy_request_phases(loop, EDDY_PHASE_FLUSH);
    eddy_stop(loop);
}

TEST(layers, output_is_flushed_even_after_stop_or_from_a_hook)
{
    attach(loop, &full, "");
    eddy_hold(loop);
    CHECK_OK(eddy_immediate(loop, write_and_stop, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("flush");

    CHECK_OK(eddy_add_hook(loop, EDDY_BEFORE_WAIT, write_and_stop, NULL));
    CHECK_OK(eddy_add_hook(loop, EDDY_AFTER_WAIT, trace_call, label("waited")));
    CHECK(tick_now(loop));
    CHECK_TRACE("flush waited");
}

TEST(layers, pending_objects_are_work_that_release_cannot_undo)
{
    for (eddy_pending kind = EDDY_PENDING_OBJECT; kind <= EDDY_PENDING_JOB; kind++) {
        eddy_count_pending(loop, kind, 2);
        eddy_count_pending(loop, kind, -1);
        eddy_release(loop);
        CHECK(tick_now(loop));
        eddy_count_pending(loop, kind, -1);
        CHECK(!tick_now(loop));
    }
}

TEST(layers, take_part_in_dump_and_free)
{
    static const eddy_layer newer = {
        .size = sizeof newer, .state_size = sizeof(struct state), .shutdown = on_shutdown};
    attach(loop, &full, "older")->request_on_close = EDDY_PHASE_CLOSE;
    attach(loop, &newer, "newer");
    CHECK_CONTAINS(dump_of(loop), "an object\n");
    CHECK(!eddy_loop_is_closing(loop));
    CHECK_OK(eddy_on_free(loop, trace_call, label("on_free")));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("shutdown:newer shutdown:older close close release on_free");
}

TEST(layers, learn_of_a_fork)
{
    require_fork(loop);
    attach(loop, &full, "");
    pid_t child = fork_child();
    CHECK_EQ(eddy_loop_is_inherited(loop), child == 0);
    CHECK_OK(eddy_loop_after_fork(loop));
    CHECK(!eddy_loop_is_inherited(loop));
    CHECK_TRACE(child == 0 ? "restarted:1" : "");
    if (child == 0)
        _exit(0);
    CHECK_OK(wait_for_child(child));
}

static void release_when_notified(eddy_loop *loop, void *state)
{
    eddy_release(loop);
}

static void *notify_soon(void *loop)
{
    work_for(EDDY_MS(2));
    eddy_notify(loop);
    return NULL;
}

THREADED_TEST(layers, notify_wakes_the_loop_from_another_thread)
{
    static const eddy_layer layer = {.size = sizeof layer, .notified = release_when_notified};
    CHECK(eddy_layer_state(loop, &layer));
    eddy_hold(loop);
    pthread_t thread = start_thread(notify_soon, loop);
    CHECK(!tick(loop));
    join_thread(thread);
}

TEST_ONCE(layers, sized_structs_may_be_older_or_newer)
{
    struct options {
        size_t size, first, second;
    } from = {.size = 2 * sizeof(size_t), .first = 1, .second = 2}, to = {9, 9, 9};
    CHECK_OK(eddy_copy_sized(&to, sizeof to, &from, "options"));
    CHECK(to.first == 1 && to.second == 0);
    CHECK_OK(eddy_copy_sized(&to, sizeof to, NULL, "options"));
    CHECK_EQ(to.first, 0);

    from.size = sizeof from;
    CHECK_EQ(eddy_copy_sized(&to, 2 * sizeof(size_t), &from, "options"), -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "options");
    from.second = 0;
    CHECK_OK(eddy_copy_sized(&to, 2 * sizeof(size_t), &from, "options"));
    from.size = 0;
    CHECK_EQ(eddy_copy_sized(&to, sizeof to, &from, "options"), -EINVAL);
}
