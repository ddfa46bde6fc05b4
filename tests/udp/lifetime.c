/* A socket and its loop: work, closing, forks, dumps, stall reports and memory. */
#include "rig.h"

#include <poll.h>
#include <stdio.h>

static struct log events, other;

static eddy_udp *with_three_waiting(eddy_loop *loop)
{
    eddy_udp *udp = bind_logged(loop, "0", NULL, &events);
    for (int i = 0; i < 3; i++)
        CHECK_OK(eddy_udp_send_to(udp, eddy_udp_local(udp), &"abc"[i], 1));
    return udp;
}

TEST(lifetime, closing_from_a_handler_ends_the_batch_and_frees_the_port)
{
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "%s", eddy_udp_address(with_three_waiting(loop)));
    events.then = eddy_udp_close;
    CHECK_OK(eddy_run(loop));
    CHECK(events.datagrams == 1 && events.closes && !events.errors);
    bind_logged(loop, address, NULL, &other);
}

TEST(lifetime, an_unreferenced_socket_receives_but_isnt_work)
{
    eddy_udp *udp = with_three_waiting(loop);
    eddy_udp_reference(udp, false);
    eddy_udp_pause(udp);
    CHECK_OK(eddy_udp_resume(udp));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(eddy_udp_queued(udp), 0);
    eddy_hold(loop);
    RUN_UNTIL(loop, events.datagrams == 3);
}

static void bind_again(eddy_udp *udp, void *arg)
{
    CHECK(!eddy_udp_bind(eddy_udp_loop(udp), "0", NULL, NULL, NULL) && errno == ECANCELED);
    ++*(int *)arg;
}

THREADED_TEST(lifetime, freeing_the_loop_closes_every_socket)
{
    static int closes;
    eddy_udp_handlers handlers = {.size = sizeof handlers, .close = bind_again};
    CHECK(eddy_udp_bind(loop, "0", NULL, &handlers, &closes));
    with_three_waiting(loop);
    events.then = eddy_udp_pause;
    RUN_UNTIL(loop, events.datagrams);
    CHECK(eddy_udp_connect(loop, "mock.test:9", NULL, &handlers, &closes));
    CHECK_OK(eddy_loop_free(loop));
    CHECK(closes == 2 && events.closes);
    /* The look-up's thread may have been left behind, and frees its own memory. */
    while (live_blocks())
        work_for(EDDY_US(200));
}

TEST(lifetime, a_forked_child_sends_its_own_datagrams_and_not_the_parents)
{
    require_fork(loop);
    struct plain peer = open_plain(new_unix_address());
    eddy_udp *udp = bind_logged(loop, new_unix_address(), NULL, &events);
    CHECK_OK(eddy_udp_send_to(udp, &peer.address, "parent", 6));
    for (int sends = 0; sends < 2; sends++) {
        pid_t child = fork_child();
        if (!child) {
            if (sends)
                CHECK_OK(eddy_udp_send_to(udp, &peer.address, "child", 5));
            CHECK_OK(eddy_loop_free(loop));
            _exit(events.errors);
        }
        CHECK_OK(wait_for_child(child));
    }
    CHECK_STR(plain_receive(peer), "child");
    CHECK(!plain_receive(peer));
    plain_send(peer, eddy_udp_local(udp), "the file is still there");
    RUN_UNTIL(loop, events.datagrams);
    CHECK_STR(plain_receive(peer), "parent");
}

static pid_t forked = -1;

static void fork_once(eddy_udp *udp)
{
    (void)udp;
    if (forked < 0)
        forked = fork_child();
}

TEST(lifetime, a_child_forked_by_a_handler_leaves_the_batch_to_the_parent)
{
    require_fork(loop);
    with_three_waiting(loop);
    events.then = fork_once;
    RUN_UNTIL(loop, events.datagrams);
    if (!forked) {
        tick_now(loop);
        _exit(events.datagrams);
    }
    int in_child = wait_for_child(forked) - 1;
    RUN_UNTIL(loop, events.datagrams + in_child >= 3);
    CHECK_EQ(events.datagrams + in_child, 3);
}

static void dawdle(eddy_udp *udp)
{
    (void)udp;
    work_for(EDDY_MS(2));
}

static void note_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    (void)loop;
    if (stall->fn == (eddy_any_fn)logging.datagram)
        snprintf(arg, 256, "%s", stall->text);
}

TEST(lifetime, dumps_and_stall_reports_name_the_socket)
{
    static char report[256];
    eddy_udp *udp = with_three_waiting(loop);
    char line[128];
    snprintf(line, sizeof line, "UDP socket fd %d (open on %s, 3 queued)", eddy_udp_fd(udp),
             eddy_udp_address(udp));
    CHECK_CONTAINS(dump_of(loop), line);
    events.then = dawdle;
    CHECK_OK(eddy_report_stalls(loop, EDDY_MS(1), note_stall, report));
    RUN_UNTIL(loop, events.datagrams);
    CHECK_CONTAINS(report, "UDP datagram");
}

TEST_ONCE(lifetime, the_memory_of_a_burst_is_given_back)
{
    static const char bytes[1000];
    eddy_loop *loop = eddy_loop_new(NULL);
    struct plain peer = open_plain("0");
    eddy_udp *udp = connect_logged(loop, text_of(&peer.address), &events);
    tick_now(loop);
    size_t before = live_bytes();
    for (int i = 0; i < 500; i++)
        CHECK_OK(eddy_udp_send(udp, bytes, sizeof bytes));
    CHECK_GE(live_bytes(), before + 500 * sizeof bytes);
    while (live_bytes() > before + 10000)
        CHECK_EQ(eddy_tick(loop, EDDY_MS(50)), 1);
    CHECK_OK(eddy_loop_free(loop));
}
