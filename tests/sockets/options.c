/* Options and facts of sockets: on servers, on connecting, and on a live stream. */
#include "rig.h"

#include <eddy/resolver.h>

#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#ifndef TCP_KEEPIDLE
#define TCP_KEEPIDLE TCP_KEEPALIVE
#endif

static eddy_stream *accepted;

static void keep(eddy_stream *stream, void *arg)
{
    (void)arg;
    accepted = stream;
}

/* Linux doubles the sizes. */
static void check_options(const eddy_stream *stream, int seconds, int send_size, int receive_size)
{
    int fd = eddy_stream_fd(stream);
    CHECK_EQ(socket_option(fd, SOL_SOCKET, SO_KEEPALIVE) != 0, seconds != 0);
    if (seconds)
        CHECK_EQ(socket_option(fd, IPPROTO_TCP, TCP_KEEPIDLE), seconds);
    int sent = socket_option(fd, SOL_SOCKET, SO_SNDBUF);
    int received = socket_option(fd, SOL_SOCKET, SO_RCVBUF);
    CHECK(sent >= send_size && sent <= 2 * send_size);
    CHECK(received >= receive_size && received <= 2 * receive_size);
}

TEST(options, reach_both_ends_of_a_connection_and_can_be_changed)
{
    eddy_server_options serving = {.size = sizeof serving,
                                   .keep_alive = EDDY_SEC(7),
                                   .send_buffer = 20000,
                                   .receive_buffer = 50000};
    eddy_connect_options connecting = {.size = sizeof connecting,
                                       .keep_alive = EDDY_FOREVER,
                                       .send_buffer = 50000,
                                       .receive_buffer = 20000};
    for (int is_inherited = 0; is_inherited < 2; is_inherited++) {
        eddy_server *server =
            is_inherited ? eddy_listen_fd(loop, hand_over(listen_on_loopback(&(int){0})), &serving)
                         : eddy_listen(loop, "0", &serving);
        CHECK_OK(eddy_server_on_connection(server, keep, NULL));
        eddy_stream *client =
            eddy_connect(loop, eddy_server_address(server), &connecting, NULL, NULL);
        accepted = NULL;
        RUN_UNTIL(loop, accepted && eddy_stream_fd(client) >= 0);
        check_options(accepted, 7, 20000, 50000);
        check_options(client, 0, 50000, 20000);
        CHECK(socket_option(eddy_stream_fd(accepted), IPPROTO_TCP, TCP_NODELAY));

        CHECK_OK(eddy_stream_set_keep_alive(client, 0));
        CHECK_OK(eddy_stream_set_buffers(client, 9000, 0));
        check_options(client, 60, 9000, 20000);
        CHECK_OK(eddy_stream_set_keep_alive(accepted, EDDY_FOREVER));
        CHECK_OK(eddy_stream_set_buffers(accepted, 0, 9000));
        check_options(accepted, 0, 20000, 9000);
    }
}

TEST(options, a_connection_comes_from_its_local_address)
{
    eddy_server *server = eddy_listen(loop, "0", NULL), *spare = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, keep, NULL));
    char from[EDDY_ADDRESS_SIZE];
    snprintf(from, sizeof from, "%s", eddy_server_address(spare));
    eddy_connect_options options = {.size = sizeof options, .local_address = from};
    struct record refused = {0};
    CHECK(eddy_connect(loop, eddy_server_address(server), &options, &recording, &refused));
    RUN_UNTIL(loop, refused.closes);
    CHECK_EQ(refused.error, -EADDRINUSE);

    eddy_server_close(spare);
    eddy_stream *client = eddy_connect(loop, eddy_server_address(server), &options, NULL, NULL);
    RUN_UNTIL(loop, accepted && eddy_stream_fd(client) >= 0);
    eddy_address wanted, seen, own;
    CHECK_OK(eddy_address_parse(&wanted, from));
    CHECK_OK(eddy_stream_peer(accepted, &seen));
    CHECK_OK(eddy_stream_local(client, &own));
    CHECK_OK(eddy_address_compare(&wanted, &seen));
    CHECK_OK(eddy_address_compare(&wanted, &own));

    options.local_address = "not an address";
    CHECK(!eddy_connect(loop, eddy_server_address(server), &options, NULL, NULL) &&
          errno == EINVAL);
    options.local_address = "unix:left-behind";
    CHECK(!eddy_connect(loop, "unix:nobody", &options, NULL, NULL) && errno == EINVAL);
}

TEST(options, a_unix_socket_has_a_mode_and_knows_its_peer)
{
    const char *path = scratch_path();
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", path);
    eddy_server_options options = {.size = sizeof options, .mode = 0660};
    umask(077);
    CHECK_OK(eddy_server_on_connection(eddy_listen(loop, address, &options), keep, NULL));
    struct stat file;
    CHECK_OK(stat(path, &file));
    CHECK_EQ(file.st_mode & 0777, 0660);
    CHECK(!eddy_listen(loop, "0", &options) && errno == EINVAL);

    pid_t child = fork_child();
    if (!child)
        _exit(read(connect_plainly(address), &(char){0}, 1) != 0);
    RUN_UNTIL(loop, accepted);
    eddy_credentials peer;
    CHECK_OK(eddy_stream_peer_credentials(accepted, &peer));
    CHECK(peer.user == geteuid() && peer.group == getegid());
#ifndef __FreeBSD__
    CHECK_EQ(peer.process, child);
#endif
    CHECK_OK(eddy_stream_set_keep_alive(accepted, EDDY_SEC(1)));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(wait_for_child(child), 0);
    remove_scratch_folder();
}

TEST(options, are_refused_on_what_is_no_such_socket)
{
    eddy_stream *memory[2];
    CHECK_OK(eddy_stream_pair(loop, memory));
    eddy_stream *streams[] = {
        NULL, memory[0],
        eddy_stream_open(loop, hand_over(open_pipe().reader), EDDY_STREAM_READ, NULL, NULL)};
    const int errors[] = {-EINVAL, -ENOTCONN, -ENOTSOCK};
    eddy_credentials peer = {0};
    for (size_t i = 0; i < 3; i++) {
        eddy_address address = {.length = 1};
        CHECK_EQ(eddy_stream_peer(streams[i], &address), errors[i]);
        CHECK_EQ(address.length, 0);
        CHECK_EQ(eddy_stream_set_keep_alive(streams[i], 0), errors[i]);
        CHECK_EQ(eddy_stream_set_buffers(streams[i], 1, 1), errors[i]);
        CHECK_EQ(eddy_stream_peer_credentials(streams[i], &peer), errors[i]);
    }
    peer.user = 0;
    CHECK_EQ(
        eddy_stream_peer_credentials(open_stream(loop, open_tcp_pair().near, NULL, NULL), &peer),
        -ENOTSUP);
    CHECK(peer.user == (uid_t)-1);
}

#ifdef __linux__
#include "support/private_network.h"

static void confine_ports(const char *range)
{
    enter_private_network();
    int fd = open("/proc/sys/net/ipv4/ip_local_port_range", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        skip_test("can't set the range of ports: %s", strerror(errno));
    write_text(close_after_test(fd), range);
}

TEST_ONCE(options, connections_from_a_local_address_share_its_ports)
{
    confine_ports("40000 40000");
    eddy_loop *loop = eddy_default_loop();
    eddy_connect_options options = {.size = sizeof options, .local_address = "127.0.0.1"};
    static struct record seen[2];
    const char *const servers[] = {"2000", "2001"};
    for (size_t i = 0; i < 2; i++) {
        eddy_server_pause(eddy_listen(loop, servers[i], NULL));
        CHECK(eddy_connect(loop, servers[i], &options, &recording, &seen[i]));
        RUN_UNTIL(loop, seen[i].connects || seen[i].errors);
        CHECK_STR(seen[i].message, "");
    }
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(options, a_connection_to_itself_leaves_the_port_free)
{
    confine_ports("40000 40000");
    eddy_loop *loop = eddy_default_loop();
    static struct record seen;
    CHECK(eddy_connect(loop, "40000", NULL, &recording, &seen));
    RUN_UNTIL(loop, seen.closes);
    CHECK_EQ(seen.error, -ECONNREFUSED);
    CHECK(eddy_listen(loop, "40000", NULL));
    CHECK_OK(eddy_loop_free(loop));
}
#endif

static void answer_with_loopback(eddy_query *query, const char *name, int family, void *arg)
{
    (void)name, (void)arg;
    eddy_address address;
    CHECK_OK(eddy_address_parse(&address, family == AF_INET ? "127.0.0.1" : "[::1]"));
    eddy_query_add_address(query, &address.any, address.length);
    eddy_query_end(query, 0, NULL);
}

TEST(options, a_foreign_local_address_is_not_blamed_on_the_other_family)
{
    eddy_resolver both = {.size = sizeof both, .find_addresses = answer_with_loopback};
    CHECK_OK(eddy_set_resolver(loop, &both, NULL));
    eddy_connect_options options = {.size = sizeof options, .local_address = "192.0.2.1"};
    struct record seen = {0};
    CHECK(eddy_connect(loop, "both.test:1", &options, &recording, &seen));
    RUN_UNTIL(loop, seen.closes);
    CHECK_EQ(seen.error, -EADDRNOTAVAIL);
}
