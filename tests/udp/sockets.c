/* Opening sockets, and what travels between them. */
#include "rig.h"

#include "../net/mock_resolver.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

static struct log server = {.echoes = true}, client;
static char large[150000];

static void check_echoes(eddy_loop *loop, const char *address, const char *local)
{
    eddy_udp *bound = bind_logged(loop, address, NULL, &server);
    eddy_udp *udp = eddy_udp_connect(loop, eddy_udp_address(bound),
                                     UDP_OPTIONS(.local_address = local), &logging, &client);
    const char *texts[] = {"a", "", "b"};
    for (int i = 0; i < 3; i++) {
        CHECK_OK(eddy_udp_send(udp, texts[i], strlen(texts[i])));
        RUN_UNTIL(loop, client.datagrams > i);
    }
    for (int i = 0; i < 3; i++)
        CHECK_OK(eddy_udp_send(udp, texts[i], strlen(texts[i])));
    CHECK_EQ(eddy_udp_queued(udp), 3);
    RUN_UNTIL(loop, client.datagrams == 6);
    CHECK_STR(client.text, "[a][][b][a][][b]");
    CHECK_STR(text_of(&server.last.from), eddy_udp_address(udp));
    CHECK_STR(text_of(&server.last.to), eddy_udp_address(bound));
    CHECK_OK(eddy_address_compare(&client.last.from, eddy_udp_peer(udp)));
    CHECK(client.connects && !server.connects && !eddy_udp_peer(bound));
    CHECK(!client.errors && !server.errors && !client.closes && !server.closes);
}

TEST(udp, ipv4_datagrams_keep_their_bounds_and_order)
{
    check_echoes(loop, " UDP://127.0.0.1:0\n", NULL);
}

TEST(udp, ipv6_datagrams_keep_their_bounds_and_order)
{
    check_echoes(loop, "[::1]:0", "[::1]:0");
}

TEST(udp, unix_datagrams_keep_their_bounds_and_order)
{
    char local[64];
    snprintf(local, sizeof local, "%s", new_unix_address());
    check_echoes(loop, new_unix_address(), local);
}

TEST(udp, a_socket_file_stays_for_a_successor)
{
    const char *address = new_unix_address();
    eddy_udp *udp = bind_logged(loop, address, NULL, &client);
    close_after_test(dup(eddy_udp_fd(udp)));
    eddy_udp_close(udp);
    CHECK_OK(eddy_run(loop));
    CHECK_OK(unlink(strchr(address, ':') + 1));
}

TEST(udp, a_unix_client_without_a_name_is_given_an_abstract_one)
{
    char address[64];
    eddy_address parsed;
    snprintf(address, sizeof address, "unix:@eddy-udp-%d", (int)getpid());
    if (eddy_address_parse(&parsed, address))
        skip_test("%s", eddy_last_error());
    check_echoes(loop, address, NULL);
    CHECK_CONTAINS(text_of(&server.last.from), "unix:@");
}

static void check_longest(eddy_loop *loop, const char *address, size_t size, bool is_limit)
{
    static struct log logs[3], *next = logs;
    struct log *log = next++;
    const eddy_udp_options *options = UDP_OPTIONS(.send_buffer = 200000, .receive_buffer = 200000);
    eddy_udp *udp = bind_logged(loop, address, options, log);
    if (is_limit)
        CHECK_EQ(eddy_udp_send_to(udp, eddy_udp_local(udp), large, size + 1), -EMSGSIZE);
    CHECK_OK(eddy_udp_send_to(udp, eddy_udp_local(udp), large, size));
    RUN_UNTIL(loop, log->last.size == size || log->errors);
    CHECK_STR(log->message, "");
}

TEST(udp, the_longest_datagrams_come_whole)
{
    check_longest(loop, "0", 65507, true);
    check_longest(loop, new_unix_address(), sizeof large, false);
    check_longest(loop, "[::1]:0", 65527, true);
}

TEST(udp, equal_datagrams_reach_a_plain_socket_one_by_one)
{
    struct plain peer = open_plain("0");
    eddy_udp *udp = connect_logged(loop, text_of(&peer.address), &client);
    char text[8];
    for (int i = 170; i > 90; i--)
        CHECK_OK(eddy_udp_send(udp, text, (size_t)snprintf(text, sizeof text, "%d", i)));
    tick_now(loop);
    for (int i = 170; i > 90; i--) {
        await_fd(peer.fd, POLLIN);
        snprintf(text, sizeof text, "%d", i);
        CHECK_STR(plain_receive(peer), text);
    }
    CHECK(!plain_receive(peer));
}

TEST(udp, a_refusal_is_reported_and_the_socket_goes_on)
{
    require_socket_errors(loop);
    /* A socket that is connected to itself holds the port, and refuses everybody else. */
    struct plain peer = open_plain("0");
    CHECK_OK(connect(peer.fd, &peer.address.any, peer.address.length));
    eddy_udp *udp = connect_logged(loop, text_of(&peer.address), &client);
    CHECK_OK(eddy_udp_send(udp, "lost", 4));
    RUN_UNTIL(loop, client.errors);
    CHECK_EQ(client.error, -ECONNREFUSED);
    CHECK_CONTAINS(client.message, text_of(&peer.address));
    CHECK_OK(eddy_address_compare(&client.peer, &peer.address));
    CHECK_NO_SPIN(loop);

    /* Paused, it hears of a refusal from the next send, which mustn't be lost to that. */
    eddy_udp_pause(udp);
    CHECK_OK(eddy_udp_send(udp, "lost", 4));
    tick_now(loop);
    await_fd(eddy_udp_fd(udp), POLLIN);
    CHECK_OK(connect(peer.fd, &eddy_udp_local(udp)->any, eddy_udp_local(udp)->length));
    CHECK_OK(eddy_udp_send(udp, "kept", 4));
    RUN_UNTIL(loop, client.errors == 2);
    await_fd(peer.fd, POLLIN);
    CHECK_STR(plain_receive(peer), "kept");
}

TEST(udp, one_peers_error_spares_the_others)
{
    struct plain peer = open_plain(new_unix_address());
    eddy_udp *udp = bind_logged(loop, new_unix_address(), NULL, &client);
    eddy_address missing = address_from(new_unix_address());
    CHECK_OK(eddy_udp_send_to(udp, &peer.address, "a", 1));
    CHECK_OK(eddy_udp_send_to(udp, &missing, "b", 1));
    CHECK_OK(eddy_udp_send_to(udp, &peer.address, "c", 1));
    RUN_UNTIL(loop, client.errors);
    CHECK_EQ(client.error, -ENOENT);
    CHECK_OK(eddy_address_compare(&client.peer, &missing));
    CHECK_STR(plain_receive(peer), "a");
    CHECK_STR(plain_receive(peer), "c");
    CHECK(client.errors == 1 && !client.closes);
}

static void check_inherited(eddy_loop *loop, struct plain shared, eddy_udp *udp)
{
    struct plain peer = open_plain("0");
    CHECK_STR(eddy_udp_address(udp), text_of(&shared.address));
    plain_send(peer, &shared.address, "hello");
    RUN_UNTIL(loop, has_datagram(peer.fd));
    CHECK_STR(plain_receive(peer), "hello");
    CHECK_EQ(fcntl(shared.fd, F_GETFL) & O_NONBLOCK, 0);
    eddy_udp_close(udp);
    CHECK_OK(eddy_run(loop));
    server.closes = 0;

    /* What a batch has joined must still come apart for whoever reads the socket now. */
    udp = connect_logged(loop, text_of(&shared.address), &client);
    CHECK_OK(eddy_udp_send(udp, "one", 3));
    CHECK_OK(eddy_udp_send(udp, "two", 3));
    eddy_udp_close(udp);
    await_fd(shared.fd, POLLIN);
    CHECK_STR(plain_receive(shared), "one");
}

TEST(udp, an_inherited_socket_stays_as_others_need_it)
{
    struct plain shared = open_plain("0");
    check_inherited(loop, shared, eddy_udp_open(loop, dup(shared.fd), NULL, &logging, &server));
}

TEST(udp, an_inherited_socket_can_be_named_as_an_address)
{
    struct plain shared = open_plain("0");
    char address[16];
    snprintf(address, sizeof address, "fd:%d", dup(shared.fd));
    check_inherited(loop, shared, bind_logged(loop, address, NULL, &server));
}

TEST(udp, a_socket_pair_is_connected)
{
    int fds[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
    CHECK(eddy_udp_open(loop, fds[0], NULL, &logging, &server));
    CHECK_OK(eddy_udp_send(eddy_udp_open(loop, fds[1], NULL, &logging, &client), "hi", 2));
    RUN_UNTIL(loop, client.datagrams);
    CHECK_STR(text_of(&client.last.from), "unix:");
}

TEST(udp, a_socket_that_is_shut_down_says_so_and_pauses)
{
    int fds[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, fds));
    CHECK(eddy_udp_open(loop, fds[0], NULL, &logging, &server));
    struct plain peer = open_plain("0");
    eddy_udp *udp = connect_logged(loop, text_of(&peer.address), &client);
    CHECK_EQ(write(fds[1], "hi", 2), 2);
    CHECK_OK(shutdown(fds[0], SHUT_RD));
    CHECK_OK(shutdown(eddy_udp_fd(udp), SHUT_RD));
    CHECK_NO_SPIN(loop);
    RUN_UNTIL(loop, server.errors && client.errors);
    CHECK(server.error == -ESHUTDOWN && client.error == -ESHUTDOWN);
    CHECK(server.errors == 1 && client.errors == 1);
    CHECK(server.datagrams == 1 && client.datagrams == 0);
    CHECK_OK(close(fds[1]));
}

THREADED_TEST(udp, connects_by_name_and_sends_meanwhile)
{
    eddy_udp *bound = bind_logged(loop, "0", NULL, &server);
    mock_ipv4.addresses[0] = "127.0.0.1";
    eddy_udp *udp = connect_logged(loop, port_on("mock.test", bound), &client);
    CHECK_OK(eddy_udp_send(udp, "early", 5));
    CHECK_EQ(eddy_udp_set_ttl(udp, 1), -ENOTCONN);
    CHECK_CONTAINS(dump_of(loop), "resolving");
    RUN_UNTIL(loop, client.datagrams);
    CHECK(client.connects);
    CHECK_STR(text_of(eddy_udp_peer(udp)), eddy_udp_address(bound));
}

THREADED_TEST(udp, a_name_without_ipv4_is_tried_on_ipv6)
{
    eddy_udp *bound = bind_logged(loop, "[::1]:0", NULL, &server);
    mock_ipv6.addresses[0] = "::1";
    CHECK_OK(eddy_udp_send(connect_logged(loop, port_on("mock.test", bound), &client), "", 0));
    RUN_UNTIL(loop, client.datagrams);
}

THREADED_TEST(udp, an_unknown_name_is_one_error_and_then_close)
{
    CHECK_OK(eddy_udp_send(connect_logged(loop, "mock.test:9", &client), "a", 1));
    CHECK_OK(eddy_run(loop));
    CHECK(client.errors == 1 && client.closes && !client.connects);
    CHECK_EQ(client.error, -ENOENT);
    CHECK_CONTAINS(client.message, "mock.test:9");
}

TEST(udp, a_port_is_shared_only_when_asked)
{
    static struct log third;
    eddy_udp *udp = bind_logged(loop, "0", UDP_OPTIONS(.reuse_port = true), &server);
    CHECK(!eddy_udp_bind(loop, eddy_udp_address(udp), NULL, NULL, NULL) && errno == EADDRINUSE);
    CHECK_CONTAINS(eddy_last_error(), eddy_udp_address(udp));
    bind_logged(loop, eddy_udp_address(udp), UDP_OPTIONS(.reuse_port = true), &third);
}

TEST(udp, options_reach_the_socket)
{
    eddy_udp *udp = bind_logged(loop, "0", UDP_OPTIONS(.receive_buffer = 50000), &server);
    CHECK_EQ(eddy_udp_receive_buffer(udp), 50000);
    CHECK_OK(eddy_udp_set_ttl(udp, 7));
    int ttl;
    CHECK_OK(getsockopt(eddy_udp_fd(udp), IPPROTO_IP, IP_TTL, &ttl, &(socklen_t){sizeof ttl}));
    CHECK_EQ(ttl, 7);

    const char *address = new_unix_address(), *path = address + strlen("unix:");
    udp = bind_logged(loop, address, UDP_OPTIONS(.mode = 0662), &client);
    struct stat file;
    CHECK(stat(path, &file) == 0 && (file.st_mode & 0777) == 0662);
    CHECK(!eddy_udp_bind(loop, address, NULL, NULL, NULL) && errno == EADDRINUSE);
    CHECK_EQ(eddy_udp_set_ttl(udp, 7), -EINVAL);
    eddy_udp_close(udp);
    CHECK_EQ(access(path, F_OK), -1);
}

TEST(udp, misuse_is_refused_by_name)
{
    eddy_udp *udp = bind_logged(loop, "0", NULL, &server);
    eddy_address ipv6 = address_from("[::1]:9"), portless = address_from("127.0.0.1");
    CHECK_EQ(eddy_udp_send(udp, "a", 1), -EDESTADDRREQ);
    CHECK_EQ(eddy_udp_send_to(udp, &portless, "a", 1), -EDESTADDRREQ);
    CHECK_EQ(eddy_udp_send_to(udp, &ipv6, "a", 1), -EAFNOSUPPORT);
    CHECK_EQ(eddy_udp_send_to(udp, eddy_udp_local(udp), NULL, 1), -EINVAL);
    CHECK_EQ(eddy_udp_reply(udp, NULL, "a", 1), -EINVAL);
    CHECK_EQ(eddy_udp_set_ttl(udp, 0), -EINVAL);
    CHECK_EQ(eddy_udp_set_multicast_ttl(udp, 256), -EINVAL);
    CHECK_EQ(eddy_udp_queued(udp), 0);
    udp = connect_logged(loop, eddy_udp_address(udp), &client);
    CHECK_EQ(eddy_udp_send_to(udp, eddy_udp_local(udp), "a", 1), -EISCONN);

    int stream = open_socket_pair().near;
    CHECK(!eddy_udp_open(loop, stream, NULL, NULL, NULL) && errno == EPROTOTYPE);
    CHECK(fd_is_open(stream));
    CHECK(!eddy_udp_open(loop, open_pipe().reader, NULL, NULL, NULL) && errno == ENOTSOCK);
    CHECK(!eddy_udp_open(loop, -1, NULL, NULL, NULL) && errno == EBADF);
    CHECK(!eddy_udp_bind(loop, "0", UDP_OPTIONS(.high_water = 2, .cap = 1), NULL, NULL));
    CHECK(!eddy_udp_bind(loop, "0", NULL, &(eddy_udp_handlers){0}, NULL) && errno == EINVAL);
    CHECK_EQ(eddy_udp_send(eddy_udp_connect(loop, "tcp://127.0.0.1:9", NULL, NULL, NULL), "", 0),
             -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "for TCP, not UDP");
}

TEST_ONCE(udp, null_is_harmless)
{
    CHECK(!eddy_udp_bind(NULL, "0", NULL, NULL, NULL));
    eddy_udp_pause(NULL);
    eddy_udp_reference(NULL, false);
    eddy_udp_finish(NULL);
    eddy_udp_close(NULL);
    CHECK_EQ(eddy_udp_resume(NULL), -EINVAL);
    CHECK_EQ(eddy_udp_reply(NULL, NULL, "", 0), -EINVAL);
    CHECK_EQ(eddy_udp_join(NULL, NULL, NULL, NULL), -EINVAL);
    CHECK(!eddy_udp_local(NULL) && !eddy_udp_peer(NULL) && !eddy_udp_loop(NULL));
    CHECK(!eddy_udp_arg(NULL) && !eddy_udp_queued(NULL) && !eddy_udp_receive_buffer(NULL));
    CHECK(eddy_udp_fd(NULL) == -1 && !*eddy_udp_address(NULL));
}

TEST(udp, the_example_echoes)
{
    const char *path = build_path("examples/udp_echo");
    if (access(path, X_OK) < 0)
        skip_test("the examples aren't built");
    struct program program = start_program(ARGV(path, "0"));
    char line[128] = "";
    for (size_t size = 0; !strchr(line, '\n'); size++)
        CHECK(size < sizeof line - 1 && read(program.output, line + size, 1) == 1);
    eddy_udp *udp = connect_logged(loop, line + strlen("listening on "), &client);
    CHECK(eddy_udp_send(udp, "ping", 4) == 0 && eddy_udp_send(udp, "", 0) == 0);
    RUN_UNTIL(loop, client.datagrams == 2);
    CHECK_STR(client.text, "[ping][]");
    struct program_result second = run_program(ARGV(path, line + strlen("listening on ")));
    CHECK_EQ(second.status, 1);
    CHECK_CONTAINS(second.output, "can't bind to");
    CHECK_OK(kill(program.pid, SIGTERM));
    CHECK_STR(finish_program(program).output, "");
}

TEST(errors, a_connected_unix_socket_finds_its_peer_again_after_a_restart)
{
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "%s", new_unix_address());
    static struct log lives[] = {{0}, {.echoes = true}, {.echoes = true}};
    eddy_udp *peer = bind_logged(loop, address, NULL, &lives[0]);
    eddy_udp *udp = connect_logged(loop, address, &client);
    eddy_udp_close(peer);
    for (int i = 1; i <= 2; i++) {
        CHECK_OK(eddy_udp_send(udp, "lost", 4));
        RUN_UNTIL(loop, client.errors == i);
        CHECK_EQ(client.error, -ECONNREFUSED);
    }
    /* The second restart is one that no send has noticed. */
    for (int i = 1; i <= 2; i++) {
        peer = bind_logged(loop, address, NULL, &lives[i]);
        CHECK_OK(eddy_udp_send(udp, "a", 1));
        RUN_UNTIL(loop, client.datagrams == i || client.errors > 2);
        CHECK_EQ(client.errors, 2);
        eddy_udp_close(peer);
    }
}

TEST_ONCE(excess, a_huge_datagram_is_refused_before_it_is_copied)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    const char *const addresses[] = {"0", new_unix_address()};
    for (size_t i = 0; i < 2; i++) {
        eddy_udp *udp = bind_logged(loop, addresses[i], NULL, i ? &server : &client);
        forget_peak();
        CHECK_EQ(eddy_udp_send_to(udp, eddy_udp_local(udp), large, SIZE_MAX / 2), -EMSGSIZE);
        CHECK_EQ(peak_growth(), 0);
    }
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(excess, a_unix_datagram_past_the_limit_is_dropped_and_the_next_comes)
{
    static char huge[3 << 20];
    struct plain peer = open_plain(new_unix_address());
    int room = 2 * sizeof huge;
    setsockopt(peer.fd, SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
#ifdef SO_SNDBUFFORCE
    setsockopt(peer.fd, SOL_SOCKET, SO_SNDBUFFORCE, &room, sizeof room);
#endif
    eddy_loop *loop = eddy_loop_new(NULL);
    const eddy_address *to = eddy_udp_local(bind_logged(loop, new_unix_address(), NULL, &server));
    if (sendto(peer.fd, huge, sizeof huge, MSG_DONTWAIT, &to->any, to->length) < 0) {
        eddy_loop_free(loop);
        skip_test("the system won't send a datagram of 3 MiB");
    }
    forget_peak();
    RUN_UNTIL(loop, server.errors);
    CHECK_EQ(server.error, -EMSGSIZE);
    plain_send(peer, to, "next");
    RUN_UNTIL(loop, server.datagrams);
    CHECK_STR(server.text, "[next]");
    CHECK_LE(peak_growth(), 5 << 19);
    CHECK_OK(eddy_loop_free(loop));
}
