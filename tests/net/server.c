#include "peer.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

static eddy_stream *streams[64];
static size_t accepted;
static int errors, closes;

static void keep(eddy_stream *stream, void *arg)
{
    CHECK_LE(accepted, 63);
    streams[accepted++] = stream;
    CHECK_OK(eddy_stream_pipe(stream, stream, 0));
}

static void count_close(eddy_server *server, void *arg)
{
    eddy_server_close(server);
    closes++;
}

static eddy_server *serve(eddy_loop *loop, const eddy_server_options *options)
{
    eddy_server *server = eddy_listen(loop, "0", options);
    CHECK(server && eddy_server_loop(server) == loop);
    CHECK_OK(eddy_server_on_connection(server, keep, NULL));
    CHECK_OK(eddy_server_on_close(server, count_close, NULL));
    return server;
}

static int call(const eddy_server *server)
{
    int fd = connect_to_loopback(eddy_server_port(server));
    await_fd(fd, POLLOUT);
    return fd;
}

static void check_echo(eddy_loop *loop, int fd)
{
    write_text(fd, "x");
    while (!drain_fd(fd))
        CHECK_GE(eddy_tick(loop, EDDY_MS(1)), 0);
}

static bool has_nodelay(const eddy_stream *stream)
{
    int value;
    socklen_t size = sizeof value;
    CHECK_OK(getsockopt(eddy_stream_fd(stream), IPPROTO_TCP, TCP_NODELAY, &value, &size));
    return value;
}

TEST(server, connections_are_close_on_exec_and_without_nagle_by_default)
{
    call(serve(loop, NULL));
    RUN_UNTIL(loop, accepted == 1);
    call(serve(loop, &(eddy_server_options){.size = sizeof(eddy_server_options), .nagle = true}));
    RUN_UNTIL(loop, accepted == 2);
    CHECK(has_nodelay(streams[0]) && !has_nodelay(streams[1]));
    CHECK(fcntl(eddy_stream_fd(streams[0]), F_GETFD) & FD_CLOEXEC);
}

TEST(server, a_busy_port_is_named)
{
    eddy_server *server = serve(loop, NULL);
    char port[8];
    snprintf(port, sizeof port, "%d", eddy_server_port(server));
    CHECK(!eddy_listen(loop, port, NULL) && errno == EADDRINUSE);
    CHECK_CONTAINS(eddy_last_error(), eddy_server_address(server));
}

TEST(server, reuse_port_lets_two_listen)
{
    eddy_server_options options = {.size = sizeof options, .reuse_port = true};
    CHECK(eddy_listen(loop, eddy_server_address(serve(loop, &options)), &options));
}

TEST(server, close_frees_the_port_at_once_and_spares_connections)
{
    eddy_server *server = serve(loop, NULL);
    int client = call(server);
    RUN_UNTIL(loop, accepted);
    eddy_server_close(server);
    eddy_server *successor = eddy_listen(loop, eddy_server_address(server), NULL);
    CHECK(successor);
    eddy_server_close(successor);
    CHECK_EQ(closes, 0);
    check_echo(loop, client);
    CHECK_EQ(closes, 1);
    CHECK_OK(shutdown(client, SHUT_WR));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(closes, 1);
}

static void pause_server(void *payload, void *server)
{
    CHECK(payload == streams[accepted - 1]);
    eddy_server_pause(server);
}

TEST(server, pause_holds_connections_back_even_from_a_listener)
{
    eddy_server *server = serve(loop, NULL);
    CHECK_OK(eddy_once(eddy_server_emitter(server), "connection", pause_server, server));
    for (int i = 0; i < 40; i++)
        call(server);
    RUN_UNTIL(loop, accepted);
    CHECK_NO_SPIN(loop);
    CHECK_EQ(accepted, 1);
    eddy_server_resume(server);
    RUN_UNTIL(loop, accepted == 40);
    CHECK_EQ(eddy_server_connections(server), 40);
}

static void close_stream(eddy_stream *stream, void *arg)
{
    eddy_stream_close(stream);
}

TEST(server, keeps_to_its_connection_limit)
{
    eddy_server_options options = {.size = sizeof options, .max_connections = 2};
    eddy_server *server = serve(loop, &options);
    for (int i = 0; i < 5; i++)
        call(server);
    RUN_UNTIL(loop, accepted == 2);
    CHECK_NO_SPIN(loop);
    CHECK_EQ(accepted, 2);
    eddy_server_each_connection(server, close_stream, NULL);
    RUN_UNTIL(loop, accepted == 4);
    CHECK_NO_SPIN(loop);
    CHECK_EQ(eddy_server_connections(server), 2);
}

TEST(server, closes_a_connection_that_nobody_listens_for)
{
    CHECK_EQ(read_pattern_to_end(loop, call(eddy_listen(loop, "0", NULL))), 0);
}

static void count_error(eddy_server *server, int error, const char *message, void *arg)
{
    CHECK_EQ(error, -EMFILE);
    CHECK_CONTAINS(message, eddy_server_address(server));
    errors++;
}

TEST(server, out_of_descriptors_it_serves_rests_and_recovers)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind imitates the limit on descriptors, and loses the connection");
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, limit.rlim_max}));
    eddy_server *server = serve(loop, NULL);
    CHECK_OK(eddy_server_on_error(server, count_error, NULL));
    int client = call(server);
    check_echo(loop, client);

    struct sockaddr_in address = {.sin_family = AF_INET};
    address.sin_port = htons((in_port_t)eddy_server_port(server));
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int late = close_after_test(socket(AF_INET, SOCK_STREAM, 0)), spares[128], count = 0;
    while ((spares[count] = dup(late)) >= 0)
        count++;
    CHECK_OK(connect(late, (const struct sockaddr *)&address, sizeof address));
    RUN_UNTIL(loop, errors);
    CHECK_LE(ticks_while_waiting(loop, EDDY_MS(120)), 12);
    check_echo(loop, client);
    CHECK(errors == 1 && accepted == 1);

    while (count)
        CHECK_OK(close(spares[--count]));
    RUN_UNTIL(loop, accepted == 2);
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
}

TEST_ONCE(server, listening_without_a_loop_keeps_the_cause)
{
    eddy_loop *none = eddy_loop_new("abacus");
    int cause = errno;
    CHECK(!none && !eddy_listen(none, "0", NULL));
    CHECK_EQ(errno, cause);
    CHECK(strstr(eddy_last_error(), "abacus"));

    CHECK(eddy_set_allocator(NULL) < 0);
    CHECK(!eddy_listen(NULL, "0", NULL));
    CHECK_EQ(errno, EINVAL);
    CHECK(strstr(eddy_last_error(), "the loop is NULL"));
}

TEST(server, replaces_only_a_socket_file_that_nothing_is_bound_to)
{
    struct sockaddr_un local = {.sun_family = AF_UNIX};
    snprintf(local.sun_path, sizeof local.sun_path, "%s", scratch_path());
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", local.sun_path);

    CHECK_OK(close(open(local.sun_path, O_CREAT | O_WRONLY, 0600)));
    CHECK(!eddy_listen(loop, address, NULL) && errno == EADDRINUSE);
    CHECK_OK(unlink(local.sun_path));

    /* A server that is starting up, and then one that is listening, which notices nothing. */
    int other = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK_OK(bind(other, (const struct sockaddr *)&local, sizeof local));
    CHECK(!eddy_listen(loop, address, NULL) && errno == EADDRINUSE);
    CHECK_OK(listen(other, 1));
    CHECK(!eddy_listen(loop, address, NULL) && errno == EADDRINUSE);
    CHECK_EQ(poll(&(struct pollfd){.fd = other, .events = POLLIN}, 1, 0), 0);
    CHECK_OK(close(other));

    eddy_server *server = eddy_listen(loop, address, NULL);
    CHECK_OK(eddy_server_on_connection(server, keep, NULL));
    CHECK(eddy_connect(loop, address, NULL, NULL, NULL));
    RUN_UNTIL(loop, accepted);
    eddy_server_close(server);
    remove_scratch_folder();
}
