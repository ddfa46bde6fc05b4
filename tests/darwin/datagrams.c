/* Datagram sockets, where macOS and the BSDs differ from Linux. */
#include "kernel.h"

#include "../sockets/rig.h"
#include "../udp/rig.h"
#include "support/private_network.h"

static struct log server = {.echoes = true}, client;

/* Has a wildcard socket answer a datagram that was sent to `host`. */
static void ask(const char *wildcard, const char *host, const char *answerer)
{
    enter_private_network();
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_udp *udp = bind_logged(loop, wildcard, NULL, &server);
    eddy_address to = address_from(port_on(host, udp));
    CHECK_OK(eddy_udp_send_to(bind_logged(loop, "0", UDP_OPTIONS(.broadcast = true), &client), &to,
                              "x", 1));
    RUN_UNTIL(loop, client.datagrams || client.errors || server.errors);
    CHECK_EQ(client.datagrams, 1);
    CHECK_STR(text_of(&client.last.from), port_on(answerer, udp));
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(datagrams, a_dual_stack_socket_replies_from_the_ipv4_address_that_was_asked)
{
    ask("[::]:0", "127.0.0.3", "127.0.0.3");
    CHECK(!server.last.to_many);
}

TEST_ONCE(datagrams, a_broadcast_is_known_for_one_and_can_be_answered)
{
    ask("0.0.0.0:0", "127.255.255.255", "127.0.0.1");
    CHECK(server.last.to_many);
}

TEST_ONCE(datagrams, a_dual_stack_socket_can_answer_a_broadcast)
{
    ask("[::]:0", "127.255.255.255", "127.0.0.1");
    CHECK(server.last.to_many);
}

TEST_ONCE(datagrams, a_dual_stack_socket_can_join_an_ipv4_group)
{
    enter_private_network();
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_udp *udp = bind_logged(loop, "[::]:0", NULL, &server);
    CHECK_OK(eddy_udp_join(udp, "239.1.2.3", "lo", NULL));
    CHECK_EQ(eddy_udp_join(udp, "239.1.2.3", "lo", NULL), -EADDRINUSE);
    CHECK_OK(eddy_udp_leave(udp, "239.1.2.3", "lo", NULL));
    CHECK_OK(eddy_loop_free(loop));
}

TEST(datagrams, the_longest_needs_no_option)
{
    static const char bytes[65507];
    eddy_udp *udp = bind_logged(loop, "0", NULL, &server);
    CHECK_OK(
        eddy_udp_send(connect_logged(loop, eddy_udp_address(udp), &client), bytes, sizeof bytes));
    RUN_UNTIL(loop, client.datagrams || client.errors || server.errors);
    CHECK_EQ(client.last.size, sizeof bytes);
}

TEST(datagrams, descriptors_that_come_with_one_are_closed)
{
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    CHECK(eddy_udp_open(loop, ends[0], NULL, &logging, &client));
    close_after_test(ends[1]);
    tick_now(loop);
    int before = count_fds();
    send_with_fd(ends[1], "x", 1);
    RUN_UNTIL(loop, client.datagrams);
    CHECK_STR(client.text, "[x]");
    CHECK_EQ(count_fds(), before);
}
