/* The calls that a socket makes, and what becomes of it when they or allocations fail. */
#include "failing_messages.h"
#include "rig.h"

#include "../net/failing_calls.h"

#include <eddy/resolver.h>

static struct log server, client;
static const char bytes[1200];

static eddy_udp *open_pair(eddy_loop *loop)
{
    eddy_udp *udp =
        connect_logged(loop, eddy_udp_address(bind_logged(loop, "0", NULL, &server)), &client);
    RUN_UNTIL(loop, client.connects);
    return udp;
}

static void send_burst(eddy_loop *loop, eddy_udp *udp, int count)
{
    int expected = server.datagrams + count;
    for (int i = 0; i < count; i++)
        CHECK_OK(eddy_udp_send(udp, bytes, sizeof bytes));
    RUN_UNTIL(loop, server.datagrams == expected || client.errors);
    CHECK(!client.errors && server.last.size == sizeof bytes);
}

TEST(calls, a_burst_takes_one_call_each_way)
{
    send_burst(loop, open_pair(loop), 50);
    if (!message_calls.segmented)
        skip_test("this kernel can't split messages");
    CHECK_EQ(message_calls.sends, 1);
    CHECK_EQ(message_calls.receives, 1);
}

static int refuse_segments(bool segmented)
{
    return segmented ? EIO : 0;
}

TEST(calls, a_device_that_cant_split_gets_single_datagrams_from_then_on)
{
    message_calls.send_fault = refuse_segments;
    eddy_udp *udp = open_pair(loop);
    send_burst(loop, udp, 16);
    send_burst(loop, udp, 16);
    CHECK_LE(message_calls.segmented, 1);
}

static int refuse_route(bool segmented)
{
    (void)segmented;
    return EINVAL;
}

TEST(calls, a_peer_that_cant_be_reached_doesnt_end_the_splitting)
{
    eddy_udp *udp = open_pair(loop);
    message_calls.send_fault = refuse_route;
    for (int i = 0; i < 2; i++)
        CHECK_OK(eddy_udp_send(udp, bytes, sizeof bytes));
    RUN_UNTIL(loop, client.errors);
    if (!message_calls.segmented)
        skip_test("this kernel can't split messages");
    message_calls = (struct message_calls){0};
    client.errors = 0;
    send_burst(loop, udp, 16);
    CHECK_EQ(message_calls.segmented, 1);
}

static int have_no_room(bool segmented)
{
    (void)segmented;
    return EAGAIN;
}

TEST(calls, a_socket_that_is_ready_and_takes_nothing_doesnt_spin)
{
    eddy_udp *udp = open_pair(loop);
    message_calls.send_fault = have_no_room;
    CHECK_OK(eddy_udp_send(udp, "a", 1));
    CHECK_LE(ticks_while_waiting(loop, EDDY_MS(20)), 40);
    message_calls.send_fault = NULL;
    RUN_UNTIL(loop, server.datagrams);
}

static void find_loopback(eddy_query *query, const char *name, int family, void *arg)
{
    (void)name;
    (void)family;
    (void)arg;
    eddy_address address = address_from("127.0.0.1");
    eddy_query_add_address(query, &address.any, address.length);
    eddy_query_end(query, 0, NULL);
}

static void echo_and_pause(eddy_udp *udp, const eddy_datagram *datagram, void *arg)
{
    if (eddy_udp_reply(udp, datagram, datagram->data, datagram->size) < 0)
        ((struct log *)arg)->errors++;
    eddy_udp_pause(udp);
}

/* Whatever fails, every datagram comes back or somebody is told. */
static void exchange(eddy_loop *loop)
{
    static const eddy_resolver resolver = {.size = sizeof resolver,
                                           .find_addresses = find_loopback};
    eddy_udp_handlers handlers = logging;
    handlers.datagram = echo_and_pause;
    eddy_udp *bound =
        eddy_udp_bind(loop, "0", UDP_OPTIONS(.send_buffer = 65536), &handlers, &server);
    if (!bound || eddy_set_resolver(loop, &resolver, NULL))
        return;
    eddy_udp *udp = eddy_udp_connect(loop, port_on("name.test", bound), NULL, &logging, &client);
    for (int i = 0; i < 3; i++)
        if (eddy_udp_send(udp, bytes, sizeof bytes))
            return;
    while (client.datagrams < 3 && !client.errors && !server.errors)
        if (eddy_udp_resume(bound) || eddy_tick(loop, EDDY_FOREVER) < 0)
            return;
}

static void begin_exchange(eddy_loop **loop)
{
    server = client = (struct log){0};
    CHECK((*loop = eddy_loop_new(NULL)));
}

TEST(faults, every_allocation_may_fail)
{
    CHECK_OK(eddy_loop_free(loop));
    bool failed = true;
    for (size_t successes = 0; failed; successes++) {
        begin_exchange(&loop);
        fail_one_allocation(successes);
        exchange(loop);
        failed = stop_failing_allocations();
        CHECK_OK(eddy_loop_free(loop));
        CHECK(failed || (client.datagrams == 3 && successes > 8));
    }
}

TEST(faults, every_call_that_opens_a_socket_may_fail)
{
    CHECK_OK(eddy_loop_free(loop));
    bool failed = true;
    for (size_t successes = 0; failed; successes++) {
        begin_exchange(&loop);
        spoil_calls(ENOBUFS, successes, 0);
        exchange(loop);
        failed = spoiled_call();
        spoil_calls(0, 0, 0);
        CHECK_OK(eddy_loop_free(loop));
        CHECK(failed || (client.datagrams == 3 && successes > 8));
    }
}
