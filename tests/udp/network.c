/* Wildcards, broadcast and multicast, each in a private network namespace that nothing can leave.
 */
#include "rig.h"

#include "support/private_network.h"

static struct log first, second, client;

/* The loopback interface has no broadcast address, no IPv6 multicast, and always loops back. */
static void enter_private_network_with_link(void)
{
    enter_private_network();
    run_ip("link add near type veth peer name far\n"
           "address add 10.9.0.1/24 broadcast + dev near\n"
           "address add fd09::1/64 dev near nodad\n"
           "link set far up\n"
           "link set near up");
}

static void send_text(eddy_udp *udp, const char *address, const char *text)
{
    eddy_address to = address_from(address);
    CHECK_OK(eddy_udp_send_to(udp, &to, text, strlen(text)));
}

static void check_reply_source(eddy_loop *loop, const char *wildcard)
{
    enter_private_network();
    first.echoes = true;
    eddy_udp *server = bind_logged(loop, wildcard, NULL, &first);
    eddy_udp *udp = bind_logged(loop, "127.0.0.1:0", NULL, &client);
    const char *hosts[] = {"127.0.0.2", "127.0.0.3"};
    for (int i = 0; i < 2; i++) {
        send_text(udp, port_on(hosts[i], server), "a");
        send_text(udp, port_on(hosts[i], server), "b");
        RUN_UNTIL(loop, client.datagrams == 2 * (i + 1));
        CHECK_STR(text_of(&first.last.to), port_on(hosts[i], server));
        CHECK_STR(text_of(&client.last.from), port_on(hosts[i], server));
    }
    CHECK(first.last.from.any.sa_family == AF_INET && first.last.interface && !first.last.to_many);
}

TEST(network, a_wildcard_socket_replies_from_the_address_that_was_asked)
{
    check_reply_source(loop, "0.0.0.0:0");
}

TEST(network, so_does_a_dual_stack_one)
{
    check_reply_source(loop, "[::]:0");
}

TEST(network, so_does_an_inherited_one_with_a_request_waiting)
{
    enter_private_network();
    struct plain shared = open_plain("0.0.0.0:53"), peer = open_plain("0");
    eddy_address asked = address_from("127.0.0.2:53");
    CHECK_OK(connect(peer.fd, &asked.any, asked.length));
    plain_send(peer, &asked, "early");
    first.echoes = true;
    CHECK(eddy_udp_open(loop, hand_over(shared.fd), NULL, &logging, &first));
    RUN_UNTIL(loop, has_datagram(peer.fd));
    CHECK_STR(plain_receive(peer), "early");
}

TEST(network, only_a_member_gets_a_groups_datagram)
{
    enter_private_network();
    const eddy_udp_options *shared = UDP_OPTIONS(.reuse_address = true);
    eddy_udp *one = bind_logged(loop, "0.0.0.0:5000", shared, &first);
    eddy_udp *two = bind_logged(loop, "0.0.0.0:5000", shared, &second);
    eddy_udp *udp = bind_logged(loop, "127.0.0.1:0", NULL, &client);
    first.echoes = true;
    CHECK_OK(eddy_udp_join(one, "239.1.1.1", "lo", NULL));
    CHECK_OK(eddy_udp_join(two, " 239.1.1.2\n", " 127.0.0.1 ", NULL));
    CHECK_OK(eddy_udp_set_multicast_interface(udp, "1"));
    send_text(udp, "239.1.1.1:5000", "one");
    send_text(udp, "239.1.1.1:5000", "uno");
    send_text(udp, "239.1.1.2:5000", "two");
    RUN_UNTIL(loop, client.datagrams == 2 && second.datagrams);
    CHECK_STR(first.text, "[one][uno]");
    CHECK_STR(second.text, "[two]");
    CHECK_STR(text_of(&first.last.to), "239.1.1.1:5000");
    CHECK(first.last.to_many);

    CHECK_EQ(eddy_udp_join(one, "239.1.1.1", "lo", NULL), -EADDRINUSE);
    CHECK_EQ(eddy_udp_join(one, "239.1.1.3", "none0", NULL), -ENODEV);
    CHECK_EQ(eddy_udp_join(one, "127.0.0.1", "lo", NULL), -EINVAL);
    CHECK_EQ(eddy_udp_join(one, "ff02::9", "lo", NULL), -EINVAL);
    CHECK_OK(eddy_udp_leave(one, "239.1.1.1", "lo", NULL));
    CHECK_OK(eddy_udp_join(one, "239.1.1.3", "lo", "127.0.0.9"));
    CHECK_OK(eddy_udp_join(one, "239.1.1.4", "lo", "127.0.0.1"));
    send_text(udp, "239.1.1.1:5000", "left");
    send_text(udp, "239.1.1.3:5000", "stranger");
    send_text(udp, "239.1.1.4:5000", "source");
    RUN_UNTIL(loop, first.datagrams > 2);
    CHECK_STR(first.text, "[one][uno][source]");
}

static void check_link(eddy_loop *loop, const char *wildcard, const char *local, const char *group)
{
    enter_private_network_with_link();
    eddy_udp *member = bind_logged(loop, wildcard, NULL, &first);
    eddy_udp *udp = bind_logged(loop, local, NULL, &client);
    CHECK_OK(eddy_udp_join(member, group, "near", NULL));
    CHECK_OK(eddy_udp_set_multicast_interface(udp, "near"));
    CHECK_OK(eddy_udp_set_multicast_ttl(udp, 2));
    /* IPv6 has no route until the kernel has noticed that the link is up. */
    while (!first.datagrams) {
        int errors = client.errors;
        send_text(udp, port_on(group, member), "a");
        RUN_UNTIL(loop, first.datagrams || client.errors > errors);
    }
    CHECK_STR(text_of(&first.last.to), port_on(group, member));
    CHECK_OK(eddy_udp_set_multicast_loop(udp, false));
    send_text(udp, port_on(group, member), "unheard");
    CHECK_OK(eddy_udp_set_multicast_loop(udp, true));
    first.echoes = true;
    send_text(udp, port_on(group, member), "b");
    RUN_UNTIL(loop, client.datagrams);
    CHECK_STR(first.text, "[a][b]");
}

static void in_own_loop(const char *wildcard, const char *local, const char *group)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    check_link(loop, wildcard, local, group);
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(network, ipv4_multicast_loops_back_only_when_asked)
{
    in_own_loop("0.0.0.0:0", "10.9.0.1:0", "239.1.1.1");
}

TEST_ONCE(network, ipv6_multicast_loops_back_only_when_asked)
{
    in_own_loop("[::]:0", "[fd09::1]:0", "[ff05::9]");
}

TEST_ONCE(network, a_broadcast_needs_its_option_and_can_be_answered)
{
    enter_private_network_with_link();
    eddy_loop *loop = eddy_loop_new(NULL);
    first.echoes = true;
    bind_logged(loop, "[::]:5000", NULL, &first);
    send_text(bind_logged(loop, "10.9.0.1:0", NULL, &second), "10.9.0.255:5000", "no");
    RUN_UNTIL(loop, second.errors);
    CHECK_EQ(second.error, -EACCES);
    send_text(bind_logged(loop, "10.9.0.1:0", UDP_OPTIONS(.broadcast = true), &client),
              "10.9.0.255:5000", "all");
    RUN_UNTIL(loop, client.datagrams || first.errors);
    CHECK(first.last.to_many);
    CHECK_STR(text_of(&first.last.to), "10.9.0.255:5000");
    CHECK_STR(text_of(&client.last.from), "10.9.0.1:5000");
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(network, equal_datagrams_that_need_fragmenting_all_arrive)
{
    static const char bytes[3000];
    enter_private_network();
    run_ip("link set lo mtu 1500");
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_udp *udp =
        connect_logged(loop, eddy_udp_address(bind_logged(loop, "0", NULL, &first)), &client);
    for (int i = 0; i < 4; i++)
        CHECK_OK(eddy_udp_send(udp, bytes, sizeof bytes));
    RUN_UNTIL(loop, first.datagrams == 4 || client.errors);
    CHECK(!client.errors && first.last.size == sizeof bytes);
    CHECK_OK(eddy_loop_free(loop));
}

TEST(network, an_inherited_socket_that_queues_errors_doesnt_spin)
{
    require_socket_errors(loop);
    enter_private_network();
    struct plain shared = open_plain("0");
    CHECK_OK(setsockopt(shared.fd, IPPROTO_IP, IP_RECVERR, &(int){1}, sizeof(int)));
    send_text(eddy_udp_open(loop, hand_over(shared.fd), NULL, &logging, &first), "127.0.0.1:9", "");
    RUN_UNTIL(loop, first.errors);
    CHECK_NO_SPIN(loop);
}

TEST(network, asking_for_icmp_errors_costs_no_spin_and_no_other_peers_datagram)
{
    enter_private_network();
    eddy_udp *udp = bind_logged(loop, "0", NULL, &first);
    eddy_udp *peer = bind_logged(loop, "0", NULL, &second);
    CHECK_OK(setsockopt(eddy_udp_fd(udp), IPPROTO_IP, IP_RECVERR, &(int){1}, sizeof(int)));
    send_text(udp, "127.0.0.1:9", "");
    CHECK_OK(eddy_udp_set_ttl(udp, 1));
    send_text(udp, eddy_udp_address(peer), "next");
    CHECK_OK(eddy_udp_set_ttl(udp, 1));
    RUN_UNTIL(loop, first.errors && second.datagrams);
    CHECK_NO_SPIN(loop);
}

TEST(network, an_unbound_descriptor_learns_its_port_by_sending)
{
    enter_private_network();
    second.echoes = true;
    eddy_udp *udp = eddy_udp_open(loop, socket(AF_INET, SOCK_DGRAM, 0), NULL, &logging, &first);
    send_text(udp, eddy_udp_address(bind_logged(loop, "0", NULL, &second)), "a");
    RUN_UNTIL(loop, first.datagrams);
    CHECK_EQ(eddy_address_port(&first.last.to), eddy_address_port(&second.last.from));
    CHECK_EQ(eddy_address_port(eddy_udp_local(udp)), eddy_address_port(&second.last.from));
    CHECK_STR(eddy_udp_address(udp), port_on("0.0.0.0", udp));
}
