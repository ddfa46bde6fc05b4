/* Servers on inherited sockets, and their gentle ways of closing. */
#include "rig.h"

#include <eddy/clock.h>

#include <fcntl.h>
#include <poll.h>

static void trace_server_close(eddy_server *server, void *arg)
{
    (void)server, (void)arg;
    trace("server-close");
}

static void trace_connection(eddy_stream *stream, void *arg)
{
    (void)arg;
    trace("connection");
    CHECK_OK(eddy_stream_set_handlers(stream, &tracing, NULL));
}

static eddy_server *traced(eddy_server *server)
{
    CHECK_OK(eddy_server_on_connection(server, trace_connection, NULL));
    CHECK_OK(eddy_server_on_close(server, trace_server_close, NULL));
    return server;
}

/* Returns once the connection waits in the backlog. */
static int join_backlog(const eddy_server *server)
{
    int fd = close_after_test(connect_plainly(eddy_server_address(server)));
    await_fd(eddy_server_fd(server), POLLIN);
    return fd;
}

TEST(inherited, a_successor_takes_the_socket_over_with_its_backlog)
{
    int port = 0;
    eddy_server *old = traced(eddy_listen_fd(loop, hand_over(listen_on_loopback(&port)), NULL));
    CHECK_EQ(eddy_server_port(old), port);
    int client = join_backlog(old);
    char address[32];
    snprintf(address, sizeof address, "fd:%d", dup(eddy_server_fd(old)));
    eddy_server_shutdown(old, EDDY_FOREVER);
    CHECK_EQ(eddy_server_fd(old), -1);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("server-close");

    CHECK_OK(eddy_server_on_connection(eddy_listen(loop, address, NULL), echo_back, NULL));
    write_text(client, "hello");
    CHECK_STR(next_text(loop, client), "hello");
}

TEST(inherited, a_socket_file_is_left_in_place)
{
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    eddy_server *owner = eddy_listen(loop, address, NULL);
    eddy_server *heir = eddy_listen_fd(loop, dup(eddy_server_fd(owner)), NULL);
    CHECK_STR(eddy_server_address(heir), address);
    eddy_server_close(heir);
    close(connect_plainly(address));
    eddy_server_close(owner);
    remove_scratch_folder();
}

TEST(inherited, a_socket_file_stays_for_as_long_as_a_successor_has_the_socket)
{
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    const char *path = strchr(address, ':') + 1;
    eddy_server *old = eddy_listen(loop, address, NULL);
    int fd = dup(eddy_server_fd(old));
    tick_now(loop);
    eddy_server_shutdown(old, EDDY_FOREVER);
    CHECK_OK(eddy_run(loop));
    eddy_server *heir = eddy_listen_fd(loop, fd, NULL);
    CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
    close(connect_plainly(address));
    eddy_server_close(heir);

    eddy_server *last = eddy_listen(loop, address, NULL);
    CHECK(eddy_server_fd(last) >= 0);
    tick_now(loop);
    eddy_server_close(last);
    CHECK(access(path, F_OK) < 0);
    remove_scratch_folder();
}

TEST(inherited, a_standard_descriptor_is_not_left_free)
{
    int port = 0, input = dup(STDIN_FILENO), fd = listen_on_loopback(&port);
    CHECK_EQ(dup2(fd, STDIN_FILENO), STDIN_FILENO);
    eddy_server *server = eddy_listen(loop, "fd:0", NULL);
    CHECK_EQ(eddy_server_port(server), port);
    eddy_server_close(server);
    CHECK(fd_is_open(STDIN_FILENO));
    dup2(input, STDIN_FILENO);
    close(input);
}

TEST(inherited, what_is_not_listening_is_refused_and_stays_open)
{
    int connected = open_tcp_pair().near, reader = open_pipe().reader;
    CHECK(!eddy_listen_fd(loop, connected, NULL) && errno == EINVAL);
    CHECK(!eddy_listen_fd(loop, reader, NULL) && errno == ENOTSOCK);
    CHECK(!eddy_listen_fd(loop, -1, NULL) && errno == EBADF);
    CHECK(!eddy_listen(loop, "fd:900", NULL) && errno == EBADF);
    CHECK(!eddy_listen(loop, "fd:", NULL) && errno == EINVAL);
    CHECK(fd_is_open(connected) && fd_is_open(reader));
}

TEST(closing, when_accepted_turns_nobody_away)
{
    eddy_server *server = traced(eddy_listen(loop, "0", NULL));
    close(join_backlog(server));
    eddy_server_close_when_accepted(server);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("connection server-close close");
}

TEST(closing, when_accepted_takes_the_backlog_despite_a_pause_and_the_limit)
{
    eddy_server_options options = {.size = sizeof options, .max_connections = 1};
    eddy_server *server = traced(eddy_listen(loop, "0", &options));
    eddy_server_pause(server);
    close(join_backlog(server));
    close(join_backlog(server));
    eddy_server_close_when_accepted(server);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("connection connection server-close close close");
}

TEST(closing, a_shutdown_waits_for_the_last_connection_and_no_longer)
{
    eddy_server *server = traced(eddy_listen(loop, "0", NULL));
    int client = join_backlog(server);
    eddy_server_shutdown(server, EDDY_SEC(1000));
    for (int i = 0; i < 3; i++)
        tick_now(loop);
    CHECK_TRACE("connection");
    CHECK_EQ(eddy_server_fd(server), -1);
    close(client);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("close server-close");
}

TEST(closing, a_shutdown_cuts_off_what_is_left_at_the_earliest_deadline)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_server *server = traced(eddy_listen(loop, "0", NULL));
    int client = join_backlog(server);
    eddy_ns start = eddy_now(loop);
    eddy_server_shutdown(server, EDDY_SEC(100));
    eddy_server_shutdown(server, EDDY_SEC(5));
    eddy_server_shutdown(server, EDDY_SEC(50));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("connection error close server-close");
    CHECK_EQ(eddy_now(loop) - start, EDDY_SEC(5));
    CHECK(read(client, &(char){0}, 1) < 0 && errno == ECONNRESET);
}
