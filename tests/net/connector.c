#include "mock_resolver.h"
#include "peer.h"

#include <netdb.h>
#include <poll.h>

static struct record record;

static const char *at_port(const char *host, int port)
{
    static char text[64];
    snprintf(text, sizeof text, "%s:%d", host, port);
    return text;
}

static eddy_stream *dial(eddy_loop *loop, const char *host, int port)
{
    eddy_stream *stream = eddy_connect(loop, at_port(host, port), NULL, &checking, &record);
    CHECK(stream && !record.connects && !record.errors);
    return stream;
}

static void check_winner(eddy_loop *loop, eddy_stream *stream, const char *host, int port)
{
    RUN_UNTIL(loop, record.connects || record.closes);
    CHECK_STR(record.message, "");
    char peer[EDDY_ADDRESS_SIZE];
    CHECK_OK(eddy_stream_peer_address(stream, peer, sizeof peer));
    CHECK_STR(peer, at_port(host, port));
}

/* A listener that accepts nothing. With `full`, its backlog is, so that connecting hangs. */
static int idle_listener(eddy_loop *loop, const char *host, int port, bool full)
{
    eddy_server_options options = {.size = sizeof options, .backlog = 1};
    eddy_server *server = eddy_listen(loop, at_port(host, port), &options);
    if (!server)
        skip_test("%s", eddy_last_error());
    eddy_server_pause(server);
    static struct record fillers[8];
    static size_t used;
    for (int i = 0; full && i < 2; i++) {
        struct record *filler = &fillers[used++];
        eddy_stream *stream =
            eddy_connect(loop, eddy_server_address(server), NULL, &recording, filler);
        RUN_UNTIL(loop, filler->connects);
        eddy_stream_pause(stream);
    }
    return eddy_server_port(server);
}

static void echo(eddy_stream *stream, void *arg)
{
    CHECK_OK(eddy_stream_pipe(stream, stream, 0));
}

THREADED_TEST(connector, output_and_the_end_wait_for_the_connection)
{
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, echo, NULL));
    eddy_stream *stream = dial(loop, "localhost", eddy_server_port(server));
    CHECK_EQ(eddy_stream_write(stream, pattern(0), 8 * MB), EDDY_STREAM_FULL);
    eddy_stream_end(stream);
    RUN_UNTIL(loop, record.closes);
    CHECK(record.connects == 1 && record.drains == 1 && record.ends == 1 && !record.errors);
    CHECK_EQ(record.received, 8 * MB);
}

TEST(connector, an_answer_from_before_a_reset_comes_before_the_error)
{
    eddy_server *server = eddy_listen(loop, "0", NULL);
    eddy_server_pause(server);
    CHECK(eddy_connect(loop, eddy_server_address(server), NULL, &recording, &record));
    await_fd(eddy_server_fd(server), POLLIN);
    int fd = close_after_test(accept(eddy_server_fd(server), NULL, NULL));
    write_text(fd, "421 busy");
    reset_connection(fd);
    RUN_UNTIL(loop, record.closes || record.ends);
    CHECK_STR(record.text, "421 busy");
    if (!is_on_libkqueue(loop))
        CHECK_EQ(record.error, -ECONNRESET);
}

TEST(connector, a_refusal_names_the_address)
{
    int port = refusing_port();
    CHECK_OK(eddy_stream_write(dial(loop, "127.0.0.1", port), "x", 1));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -ECONNREFUSED);
    CHECK_CONTAINS(record.message, at_port("127.0.0.1", port));
    CHECK(record.closes == 1 && record.connects == 0);
}

THREADED_TEST(connector, an_unknown_name_differs_from_a_failed_look_up)
{
    dial(loop, "mock.test", 1);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -ENOENT);
    CHECK_CONTAINS(record.message, "mock.test:1");
    record = (struct record){0};
    mock_ipv6.status = EAI_AGAIN;
    dial(loop, "mock.test", 1);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -EAGAIN);
}

TEST(connector, times_out_on_the_loops_clock)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    int port = idle_listener(loop, "127.0.0.1", 0, true);
    eddy_connect_options options = {.size = sizeof options, .timeout = EDDY_SEC(3)};
    CHECK(eddy_connect(loop, at_port("127.0.0.1", port), &options, &recording, &record));
    CHECK_CONTAINS(dump_of(loop), "connecting to 127.0.0.1");
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -ETIMEDOUT);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(3));
}

TEST(connector, close_cancels_an_attempt)
{
    eddy_stream_close(dial(loop, "127.0.0.1", idle_listener(loop, "127.0.0.1", 0, false)));
    CHECK_OK(eddy_run(loop));
    CHECK(record.closes == 1 && !record.connects && !record.errors);
}

THREADED_TEST(connector, prefers_ipv6)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    int port = idle_listener(loop, "[::1]", idle_listener(loop, "127.0.0.1", 0, false), false);
    check_winner(loop, dial(loop, "localhost", port), "[::1]", port);
}

THREADED_TEST(connector, families_take_turns_a_quarter_second_apart)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    int port = idle_listener(loop, "[::1]", idle_listener(loop, "127.0.0.1", 0, false), true);
    mock_ipv6 = (struct mock_family){.addresses = {"::1", "::1", "::1"}};
    mock_ipv4 = (struct mock_family){.addresses = {"127.0.0.1"}};
    check_winner(loop, dial(loop, "mock.test", port), "127.0.0.1", port);
    CHECK_EQ(eddy_now(loop), EDDY_MS(250));
}

THREADED_TEST(connector, a_refusal_starts_the_next_attempt_at_once)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    int port = idle_listener(loop, "127.0.0.1", 0, false);
    check_winner(loop, dial(loop, "localhost", port), "127.0.0.1", port);
    CHECK_EQ(eddy_now(loop), 0);
}

/* Lets the look-ups go, and waits until their threads have freed everything. */
static void open_gate_after_freeing(eddy_loop *loop, int gate)
{
    CHECK_OK(eddy_loop_free(loop));
    write_text(gate, "x");
    while (live_blocks())
        work_for(EDDY_US(200));
}

THREADED_TEST(connector, a_slow_ipv6_answer_costs_only_the_resolution_delay)
{
    struct pipe_ends gate = open_pipe();
    int port = idle_listener(loop, "127.0.0.1", 0, false);
    mock_ipv6.gate = gate.reader;
    mock_ipv4.addresses[0] = "127.0.0.1";
    eddy_ns start = real_now();
    check_winner(loop, dial(loop, "mock.test", port), "127.0.0.1", port);
    CHECK_GE(real_now() - start, EDDY_MS(50));
    open_gate_after_freeing(loop, gate.writer);
}

THREADED_TEST(connector, a_child_that_frees_its_copy_makes_no_connection)
{
    static const eddy_filter_ops nothing = {.size = sizeof nothing};
    require_fork(loop);
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct pipe_ends gate = open_pipe();
    eddy_server *server = eddy_listen(loop, "0", NULL);
    mock_ipv6.gate = gate.reader;
    mock_ipv4.addresses[0] = "127.0.0.1";
    CHECK(
        eddy_stream_push_filter(dial(loop, "mock.test", eddy_server_port(server)), &nothing, NULL));
    /* Until only the IPv6 answer is missing. */
    RUN_UNTIL(loop, strstr(dump_of(loop), "look-up 1") && !strstr(dump_of(loop), "look-up 2"));
    pid_t child = fork_child();
    if (!child) {
        eddy_loop_free(loop);
        _exit(0);
    }
    CHECK_OK(wait_for_child(child));
    CHECK_EQ(poll(&(struct pollfd){.fd = eddy_server_fd(server), .events = POLLIN}, 1, 0), 0);
    open_gate_after_freeing(loop, gate.writer);
}

static void do_nothing(void *arg)
{
}

static void job_done(eddy_loop *loop, int status, void *arg)
{
    *(bool *)arg = true;
}

THREADED_TEST(connector, stuck_look_ups_hold_up_neither_jobs_nor_the_loops_end)
{
    struct pipe_ends gate = open_pipe();
    mock_ipv4.gate = mock_ipv6.gate = gate.reader;
    eddy_stream *streams[20];
    for (size_t i = 0; i < 20; i++)
        CHECK((streams[i] = eddy_connect(loop, "mock.test:1", NULL, NULL, NULL)));
    bool done = false;
    CHECK(eddy_add_job(loop, do_nothing, job_done, &done));
    RUN_UNTIL(loop, done);
    while (mock_lookups < 2)
        work_for(EDDY_US(200));
    for (size_t i = 0; i < 20; i++)
        eddy_stream_close(streams[i]);
    CHECK_OK(eddy_run(loop));
    dial(loop, "mock.test", 1);
    open_gate_after_freeing(loop, gate.writer);
    CHECK_EQ(record.closes, 1);
}

TEST(connector, a_full_unix_backlog_is_waited_for)
{
#ifndef __linux__
    skip_test("only Linux tells a full backlog from a dead server");
#endif
    CHECK_OK(eddy_use_virtual_clock(loop));
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    eddy_server_options serving = {.size = sizeof serving, .backlog = 1};
    eddy_server *server = eddy_listen(loop, address, &serving);
    CHECK_OK(eddy_server_on_connection(server, echo, NULL));
    eddy_server_pause(server);
    static struct record patient[8];
    for (size_t i = 0; i < 8; i++)
        CHECK(eddy_connect(loop, address, NULL, &recording, &patient[i]));
    eddy_connect_options hasty = {.size = sizeof hasty, .timeout = EDDY_SEC(1)};
    CHECK(eddy_connect(loop, address, &hasty, &recording, &record));
    RUN_UNTIL(loop, record.closes);
    CHECK(record.error == -ETIMEDOUT && !record.connects && !patient[7].connects);

    eddy_server_resume(server);
    for (size_t i = 0; i < 8; i++) {
        RUN_UNTIL(loop, patient[i].connects || patient[i].errors);
        CHECK_STR(patient[i].message, "");
    }
    eddy_server_close(server);
    remove_scratch_folder();
}
