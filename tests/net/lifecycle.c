/* Streams and servers when the loop is freed, forked, moved, inspected or out of memory. */
#include "peer.h"

#include <poll.h>
#include <sys/socket.h>

static struct record record;

static void echo(eddy_stream *stream, void *arg)
{
    if (eddy_stream_pipe(stream, stream, 0) < 0)
        eddy_stream_abort(stream);
}

static void open_another(eddy_server *server, void *arg)
{
    CHECK(!eddy_listen(eddy_server_loop(server), "0", NULL) && errno == ECANCELED);
    trace("closed");
}

TEST(lifecycle, freeing_the_loop_closes_everything)
{
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, echo, NULL));
    CHECK_OK(eddy_server_on_close(server, open_another, NULL));
    connect_to_loopback(eddy_server_port(server));
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    RUN_UNTIL(loop, eddy_server_connections(server));
    CHECK_OK(eddy_stream_printf(stream, "bye"));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("closed");
    CHECK_EQ(record.closes, 1);
    CHECK_STR(read_text(pair.far), "bye");
}

static void check_child_leaves_no_trace(eddy_loop *loop, bool takes_over)
{
    char address[64];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    eddy_server *server = eddy_listen(loop, address, NULL);
    CHECK_OK(eddy_server_on_connection(server, echo, NULL));
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK(tick_now(loop));
    CHECK_OK(eddy_stream_printf(stream, "once"));

    pid_t child = fork_child();
    if (!child) {
        if (takes_over)
            CHECK_OK(eddy_loop_after_fork(loop));
        eddy_stream_end(stream);
        while (takes_over && !record.closes)
            tick(loop);
        CHECK_OK(eddy_loop_free(loop));
        CHECK_EQ(record.closes, 1);
        _exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
    write_text(pair.far, "heard");
    RUN_UNTIL(loop, record.received == 5);
    CHECK_STR(read_text(pair.far), "once");
    CHECK(eddy_connect(loop, address, NULL, NULL, NULL));
    RUN_UNTIL(loop, eddy_server_connections(server));
    eddy_server_close(server);
    remove_scratch_folder();
}

TEST(lifecycle, a_child_that_frees_its_copy_leaves_no_trace)
{
    check_child_leaves_no_trace(loop, false);
}

TEST(lifecycle, a_child_that_runs_its_copy_leaves_no_trace)
{
    require_fork(loop);
    check_child_leaves_no_trace(loop, true);
}

TEST(lifecycle, a_child_can_serve_the_parents_socket)
{
    require_fork(loop);
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, echo, NULL));
    CHECK(tick_now(loop));
    int port = eddy_server_port(server);
    pid_t child = fork_child();
    if (!child) {
        CHECK_OK(eddy_loop_after_fork(loop));
        RUN_UNTIL(loop, eddy_server_connections(server));
        eddy_server_close(server);
        CHECK_OK(eddy_run(loop));
        _exit(0);
    }
    eddy_server_close(server);
    int client = connect_to_loopback(port);
    await_fd(client, POLLOUT);
    CHECK_EQ(write(client, pattern(0), 100), 100);
    CHECK_OK(shutdown(client, SHUT_WR));
    CHECK_EQ(read_pattern_to_end(loop, client), 100);
    CHECK_EQ(wait_for_child(child), 0);
}

static size_t sent;

static void send_more(int fd)
{
    CHECK_EQ(write(fd, pattern(sent), 100), 100);
    sent += 100;
}

static void *receive_all(void *loop)
{
    RUN_UNTIL(loop, record.received == sent);
    tick_now(loop);
    return NULL;
}

THREADED_TEST(lifecycle, a_loop_that_moves_between_threads_loses_no_bytes)
{
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, pair.near, &checking, &record);
    for (int i = 0; i < 20; i++) {
        send_more(pair.far);
        if (i % 3)
            join_thread(start_thread(receive_all, loop));
        else
            receive_all(loop);
    }
    CHECK_EQ(record.received, 2000);
}

static eddy_any_fn blamed[4];
static size_t stalls;

static void note_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (stall->duration >= EDDY_MS(10) && stalls < 4)
        blamed[stalls++] = stall->fn;
}

static bool was_blamed(eddy_any_fn fn)
{
    return blamed[0] == fn || blamed[1] == fn || blamed[2] == fn || blamed[3] == fn;
}

static void slow_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    work_for(EDDY_MS(10));
    record.received += size;
}

static void slow_connection(eddy_stream *stream, void *arg)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .data = slow_data};
    work_for(EDDY_MS(10));
    CHECK_OK(eddy_stream_set_handlers(stream, &handlers, NULL));
}

TEST(lifecycle, stall_reports_and_the_dump_name_the_programs_handlers)
{
    CHECK_OK(eddy_report_stalls(loop, EDDY_MS(9), note_stall, NULL));
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, slow_connection, NULL));
    int client = connect_to_loopback(eddy_server_port(server));
    await_fd(client, POLLOUT);
    write_text(client, "x");
    RUN_UNTIL(loop, record.received);
    CHECK(was_blamed((eddy_any_fn)slow_connection) && was_blamed((eddy_any_fn)slow_data));

    char name[256];
    CHECK_CONTAINS(dump_of(loop), eddy_server_address(server));
    CHECK_CONTAINS(dump_of(loop), eddy_function_name((eddy_any_fn)slow_connection, name, 256));
    CHECK_CONTAINS(dump_of(loop), eddy_function_name((eddy_any_fn)slow_data, name, 256));
}

/* Returns true if an allocation failed. */
static bool exchange_with_one_failure(size_t successes)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK(loop);
    record = (struct record){0};
    fail_one_allocation(successes);
    eddy_server *server = eddy_listen(loop, "0", NULL);
    eddy_stream *client = NULL;
    if (server && eddy_server_on_connection(server, echo, NULL) == 0)
        client = eddy_connect(loop, eddy_server_address(server), NULL, &checking, &record);
    CHECK(client || errno == ENOMEM);
    eddy_stream_write(client, pattern(0), 100000);
    eddy_stream_end(client);
    while (client && !record.closes) {
        int result = eddy_tick(loop, EDDY_FOREVER);
        CHECK(result >= 0 || result == -ENOMEM);
    }
    bool failed = stop_failing_allocations();
    /* Only the client's error excuses a short echo. */
    CHECK(!client || (failed && record.errors) || (record.received == 100000 && record.ends));
    CHECK_OK(eddy_loop_free(loop));
    return failed;
}

TEST(lifecycle, every_allocation_may_fail)
{
    size_t successes = 0;
    while (exchange_with_one_failure(successes))
        successes++;
    CHECK_GE(successes, 10);
}
