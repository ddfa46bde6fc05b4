/* Time limits look at what has arrived before they fire. The model covers their order. */
#include "support/test.h"

static eddy_timer limit;
static struct pipe_ends reply;
static eddy_ns fired_at;

static void note_time(eddy_loop *loop, eddy_timer timer, void *arg)
{
    fired_at = eddy_now(loop);
}

static bool take_reply(eddy_loop *loop, int fd, void *arg)
{
    trace("%s", read_text(fd));
    CHECK(eddy_cancel_timer(loop, limit));
    return false;
}

static void send_reply(eddy_loop *loop, eddy_timer timer, void *arg)
{
    write_text(reply.writer, "reply");
}

TEST(time_limits, see_what_came_after_the_wait_in_which_they_came_due)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    reply = open_pipe();
    CHECK_OK(eddy_add_reader(loop, reply.reader, take_reply, NULL));
    CHECK(limit = eddy_add_time_limit(loop, EDDY_SEC(5), trace_timer, label("timeout")));
    CHECK(eddy_add_timer(loop, EDDY_SEC(5), send_reply, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("reply");
}

TEST(time_limits, fire_at_their_virtual_deadline_in_one_waiting_tick)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    CHECK(eddy_add_timer(loop, EDDY_SEC(6), trace_timer, label("later")));
    CHECK(eddy_add_time_limit(loop, EDDY_SEC(5), note_time, NULL));
    CHECK_CONTAINS(dump_of(loop), "time limit ");
    CHECK_EQ(eddy_tick(loop, EDDY_SEC(5)), 1);
    CHECK_EQ(fired_at, EDDY_SEC(5));
    CHECK_TRACE("");
}

/* Stays away from the loop until the limit is `lateness` overdue, and returns when it came back. */
static eddy_ns come_late(eddy_loop *loop, eddy_ns lateness)
{
    work_for(lateness);
    eddy_ns back = real_now();
    tick_now(loop);
    return back;
}

TEST(time_limits, allow_their_lateness_once)
{
    CHECK(eddy_add_time_limit(loop, 0, note_time, NULL));
    eddy_ns back = come_late(loop, EDDY_MS(10));
    CHECK_OK(eddy_run(loop));
    CHECK_GE(fired_at, back + EDDY_MS(10));

    fired_at = 0;
    eddy_ns armed = real_now();
    CHECK(eddy_add_time_limit(loop, 0, note_time, NULL));
    come_late(loop, EDDY_MS(6));
    come_late(loop, real_now() - armed + EDDY_MS(6));
    tick_now(loop);
    CHECK(fired_at);
}

TEST(time_limits, a_restart_renews_the_allowance)
{
    CHECK(limit = eddy_add_time_limit(loop, 0, note_time, NULL));
    come_late(loop, EDDY_MS(6));
    CHECK(eddy_restart_timer(loop, limit, 0));
    eddy_ns back = come_late(loop, EDDY_MS(10));
    CHECK_OK(eddy_run(loop));
    CHECK_GE(fired_at, back + EDDY_MS(10));
}

TEST(time_limits, unreferenced_ones_are_not_work)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    CHECK(limit = eddy_add_time_limit(loop, 0, trace_timer, label("timeout")));
    CHECK(tick_now(loop));
    CHECK(eddy_reference_timer(loop, limit, false));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("");
    CHECK(!tick_now(loop));
    CHECK_TRACE("timeout");
}
