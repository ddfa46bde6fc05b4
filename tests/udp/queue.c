/* Back-pressure, in both directions. */
#include "rig.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    /* More than any system keeps for a Unix socket that doesn't read. */
    PLENTY = 2000
};

static struct log events, other;

static void send_numbers(eddy_udp *udp, const eddy_address *to, int count)
{
    char text[16];
    for (int i = 0; i < count; i++)
        CHECK_GE(eddy_udp_send_to(udp, to, text, (size_t)snprintf(text, sizeof text, "%d", i)), 0);
}

static void expect_numbers(eddy_loop *loop, struct plain peer, int count)
{
    for (int i = 0; i < count; i++) {
        const char *text;
        while (!(text = plain_receive(peer)))
            CHECK_GE(eddy_tick(loop, EDDY_MS(1)), 0);
        CHECK_EQ(strtol(text, NULL, 10), i);
    }
}

TEST(queue, says_when_it_is_full_and_when_it_has_drained)
{
    struct plain peer = open_plain("0");
    eddy_udp *udp = bind_logged(loop, "0", UDP_OPTIONS(.high_water = 1000, .cap = 2000), &events);
    for (int i = 0; i < 3; i++)
        CHECK_OK(eddy_udp_send_to(udp, &peer.address, "", 0));
    /* While the kernel takes them, the cap refuses none. */
    CHECK_EQ(eddy_udp_send_to(udp, &peer.address, "", 0), EDDY_UDP_FULL);
    send_numbers(udp, &peer.address, 50);
    CHECK_LE(eddy_udp_queued(udp), 7);
    CHECK_EQ(events.drains, 0);
    RUN_UNTIL(loop, events.drains);
    CHECK_NO_SPIN(loop);
    CHECK_EQ(events.drains, 1);
}

static void check_bounded(eddy_loop *loop, struct plain peer, eddy_udp *udp)
{
    char text[16];
    int count = 0;
    while (eddy_udp_send_to(udp, &peer.address, text,
                            (size_t)snprintf(text, sizeof text, "%d", count)) >= 0)
        CHECK_LE(++count, PLENTY);
    CHECK_EQ(errno, ENOBUFS);
    CHECK_LE(ticks_while_waiting(loop, EDDY_MS(20)), 20);
    CHECK_EQ(events.drains, 0);
    expect_numbers(loop, peer, count);
    RUN_UNTIL(loop, events.drains);
    CHECK_EQ(events.errors, 0);
}

TEST(queue, is_bounded_while_a_connected_peer_doesnt_read)
{
    struct plain peer = open_plain(new_unix_address());
    check_bounded(loop, peer,
                  eddy_udp_connect(loop, text_of(&peer.address), UDP_OPTIONS(.cap = 10000),
                                   &logging, &events));
}

TEST(queue, is_bounded_while_an_unconnected_peer_doesnt_read)
{
    struct plain peer = open_plain(new_unix_address());
    check_bounded(loop, peer,
                  bind_logged(loop, new_unix_address(), UDP_OPTIONS(.cap = 10000), &events));
}

TEST(queue, a_full_peer_holds_up_no_other_and_is_given_up_in_time)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct plain full = open_plain(new_unix_address()), peer = open_plain(new_unix_address());
    /* Filled by others, since what a socket has sent counts against its own buffer until read. */
    for (int taken = 1; taken;) {
        int filler = close_after_test(socket(AF_UNIX, SOCK_DGRAM, 0));
        for (taken = 0;
             sendto(filler, "x", 1, MSG_DONTWAIT, &full.address.any, full.address.length) == 1;)
            taken++;
    }
    eddy_udp *udp = bind_logged(loop, new_unix_address(), NULL, &events);
    eddy_ns start = eddy_now(loop);
    send_numbers(udp, &full.address, 5);
    CHECK_OK(eddy_udp_send_to(udp, &peer.address, "past", 4));
    tick_now(loop);
    CHECK_STR(plain_receive(peer), "past");
    CHECK_EQ(eddy_udp_queued(udp), 5);
    RUN_UNTIL(loop, events.errors);
    CHECK_GE(eddy_now(loop) - start, EDDY_SEC(30));
    CHECK_EQ(events.error, -ETIMEDOUT);
    CHECK_CONTAINS(events.message, "5 datagrams");
    CHECK(!eddy_udp_queued(udp) && !events.closes);
}

TEST(queue, a_peer_that_has_read_meanwhile_isnt_timed_out)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct plain peer = open_plain(new_unix_address());
    eddy_udp *udp = connect_logged(loop, text_of(&peer.address), &events);
    send_numbers(udp, NULL, PLENTY);
    eddy_udp_finish(udp);
    int count = 0;
    for (const char *text; count < PLENTY;) {
        tick_now(loop);
        while ((text = plain_receive(peer)))
            CHECK_EQ(strtol(text, NULL, 10), count++);
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(60)));
        CHECK_EQ(events.errors, 0);
    }
    CHECK_OK(eddy_run(loop));
    CHECK(events.closes && !events.errors);
}

TEST(queue, finishing_doesnt_wait_for_ever)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct plain peer = open_plain(new_unix_address());
    eddy_udp *udp = connect_logged(loop, text_of(&peer.address), &events);
    send_numbers(udp, NULL, PLENTY);
    eddy_udp_finish(udp);
    CHECK_EQ(eddy_udp_send(udp, "", 0), -EPIPE);
    CHECK_OK(eddy_run(loop));
    CHECK(events.closes && events.error == -ETIMEDOUT);
}

TEST(queue, closing_reports_what_it_drops)
{
    struct plain peer = open_plain(new_unix_address());
    eddy_udp *udp = connect_logged(loop, text_of(&peer.address), &events);
    send_numbers(udp, NULL, PLENTY);
    eddy_udp_close(udp);
    CHECK_EQ(events.errors, 0);
    CHECK_STR(plain_receive(peer), "0");
    CHECK_OK(eddy_run(loop));
    CHECK(events.closes && events.error == -ECANCELED);
}

TEST(queue, freeing_the_loop_reports_what_no_handler_hears_of)
{
    struct plain peer = open_plain(new_unix_address());
    send_numbers(eddy_udp_connect(loop, text_of(&peer.address), NULL, NULL, NULL), NULL, PLENTY);
    CHECK_EQ(eddy_loop_free(loop), -ECANCELED);
    CHECK_CONTAINS(eddy_last_error(), text_of(&peer.address));
}

TEST(queue, freeing_the_loop_sends_what_the_kernel_takes)
{
    struct plain peer = open_plain("0");
    send_numbers(eddy_udp_connect(loop, text_of(&peer.address), NULL, NULL, NULL), NULL, 1);
    CHECK_OK(eddy_loop_free(loop));
    await_fd(peer.fd, POLLIN);
    CHECK_STR(plain_receive(peer), "0");
}

TEST(pause, leaves_datagrams_with_the_kernel)
{
    struct plain peer = open_plain("0");
    eddy_udp *udp = bind_logged(loop, "0", NULL, &events);
    tick_now(loop);
    eddy_udp_pause(udp);
    plain_send(peer, eddy_udp_local(udp), "a");
    await_fd(eddy_udp_fd(udp), POLLIN);
    CHECK_NO_SPIN(loop);
    CHECK(!tick_now(loop) && !events.datagrams && has_datagram(eddy_udp_fd(udp)));
    CHECK_OK(eddy_udp_resume(udp));
    RUN_UNTIL(loop, events.datagrams);
}

TEST(pause, from_a_handler_holds_the_rest_of_the_batch_in_order)
{
    eddy_udp *udp = bind_logged(loop, "0", NULL, &events);
    eddy_udp *sender = bind_logged(loop, "0", NULL, &other);
    events.then = eddy_udp_pause;
    send_numbers(sender, eddy_udp_local(udp), 4);
    for (int i = 1; i <= 8; i++) {
        RUN_UNTIL(loop, events.datagrams >= i);
        /* These go through the memory that the batch was in. */
        CHECK_OK(eddy_udp_send_to(sender, eddy_udp_local(sender), "other", 5));
        CHECK_OK(eddy_udp_send_to(sender, eddy_udp_local(udp), "x", 1));
        RUN_UNTIL(loop, other.datagrams == i);
        CHECK_EQ(events.datagrams, i);
        CHECK_OK(eddy_udp_resume(udp));
    }
    CHECK_STR(events.text, "[0][1][2][3][x][x][x][x]");
}

static struct plain flooder;

static void flood(eddy_udp *udp)
{
    plain_send(flooder, eddy_udp_local(udp), "more");
}

static void check_flood(eddy_loop *loop, eddy_udp *udp)
{
    events.then = flood;
    flood(udp);
    int timers = 0, reads = 0;
    CHECK_OK(eddy_add_reader(loop, open_readable_pipe().reader, count_io, &reads));
    CHECK(eddy_add_timer(loop, EDDY_MS(1), count_timer, &timers));
    RUN_UNTIL(loop, timers && events.datagrams > 100);
    CHECK_LE(events.datagrams, 32 * reads);
}

TEST(flood, of_udp_starves_nothing)
{
    flooder = open_plain("0");
    check_flood(loop, bind_logged(loop, "0", NULL, &events));
}

TEST(flood, of_unix_datagrams_starves_nothing)
{
    flooder = open_plain(new_unix_address());
    check_flood(loop, bind_logged(loop, new_unix_address(), NULL, &events));
}
