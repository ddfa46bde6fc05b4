/* Filters: what the stream model, which also runs through them, doesn't look at. */
#include "peer.h"

#include "support/scrambler.h"

#include <poll.h>
#include <sys/socket.h>

static struct record near, far;
static eddy_stream *accepted;

static void keep(eddy_stream *stream, void *arg)
{
    accepted = stream;
    CHECK_OK(eddy_stream_set_handlers(stream, &recording, &far));
}

static void note_refusal(eddy_stream *stream, int error, const char *message, void *arg)
{
    char peer[EDDY_ADDRESS_SIZE];
    CHECK_OK(eddy_stream_peer_address(stream, peer, sizeof peer));
    trace("%s", message);
}

static void count_release(void *arg)
{
    trace("released");
}

static eddy_server *listen_scrambled(eddy_loop *loop)
{
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_add_filter(server, &scrambler, NULL, count_release));
    CHECK_OK(eddy_server_on_connection(server, keep, NULL));
    CHECK_OK(eddy_server_on_handshake_error(server, note_refusal, NULL));
    return server;
}

static eddy_stream *connect_scrambled(eddy_loop *loop, const eddy_server *server)
{
    eddy_connect_options options = {.size = sizeof options, .filter = &scrambler};
    return eddy_connect(loop, eddy_server_address(server), &options, &recording, &near);
}

TEST(filters, addresses_state_and_the_dump_work_through_one)
{
    eddy_server *server = listen_scrambled(loop);
    eddy_stream *client = connect_scrambled(loop, server);
    CHECK_CONTAINS(dump_of(loop), "scrambler handshake");
    RUN_UNTIL(loop, near.connects && accepted);
    char text[EDDY_ADDRESS_SIZE];
    CHECK_OK(eddy_stream_peer_address(client, text, sizeof text));
    CHECK_STR(text, eddy_server_address(server));
    CHECK(eddy_stream_filter_state(client, &scrambler));
    CHECK_CONTAINS(dump_of(loop), "(scrambler, reading, 0 bytes");
    CHECK_EQ(far.connects, 0);

    eddy_server_close(server);
    eddy_stream_close(client);
    RUN_UNTIL(loop, far.ends);
    CHECK_TRACE("released");
}

TEST(filters, a_server_tells_of_handshakes_that_fail_or_take_too_long)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_server *server = listen_scrambled(loop);
    int clients[2];
    for (int i = 0; i < 2; i++)
        await_fd(clients[i] = connect_to_loopback(eddy_server_port(server)), POLLOUT);
    write_text(clients[0], "GET / HTTP/1.1\r\n");
    RUN_UNTIL(loop, eddy_now(loop) && !eddy_server_connections(server));
    CHECK_TRACE("the peer doesn't scramble the scrambler handshake timed out after 30 s");
    CHECK_EQ(eddy_now(loop), EDDY_SEC(30));
    CHECK(!accepted);
}

TEST(filters, closing_when_accepted_lets_a_handshake_finish)
{
    eddy_server *server = listen_scrambled(loop);
    int fd = connect_to_loopback(eddy_server_port(server));
    await_fd(fd, POLLOUT);
    eddy_server_close_when_accepted(server);
    CHECK(eddy_stream_push_filter(open_stream(loop, fd, &recording, &near), &scrambler, NULL));
    RUN_UNTIL(loop, accepted);
    tick_now(loop);
    CHECK_TRACE("released");
}

static void start_scrambling(eddy_stream *stream, const char *line, size_t size, void *arg)
{
    CHECK(size == 5 && memcmp(line, "START", 5) == 0);
    CHECK_OK(eddy_stream_set_handlers(stream, &recording, &far));
    CHECK(eddy_stream_push_filter(stream, &scrambler, NULL));
    CHECK_OK(eddy_stream_write(stream, "secret", 6));
}

TEST(filters, one_pushed_from_a_handler_gets_the_rest_of_the_read)
{
    static const eddy_stream_handlers plain = {.size = sizeof plain, .data = start_scrambling};
    struct socket_pair pair = open_tcp_pair();
    CHECK_OK(eddy_stream_read_lines(open_stream(loop, pair.far, &plain, NULL), 0, 0));
    eddy_stream *client = open_stream(loop, pair.near, &recording, &near);
    CHECK_OK(eddy_stream_write(client, "START\n", 6));
    CHECK(eddy_stream_push_filter(client, &scrambler, NULL));
    CHECK_OK(eddy_stream_write(client, "a line\n", 7));
    RUN_UNTIL(loop, near.received && far.received);
    CHECK_STR(near.text, "secret");
    CHECK_STR(far.text, "a line");
    CHECK(near.connects == 1 && far.connects == 1);
}

static int refuse_to_open(eddy_filter *filter, void *state, void *arg)
{
    return eddy_fail(EACCES, "no key");
}

static void must_not_close(eddy_filter *filter, void *state, bool is_whole)
{
    FAIL("a filter that didn't open was closed");
}

TEST(filters, nothing_leaves_unfiltered_after_a_push_has_failed)
{
    static const eddy_filter_ops refusing = {
        .size = sizeof refusing, .open = refuse_to_open, .close = must_not_close};
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &near);
    CHECK(!eddy_stream_push_filter(stream, &refusing, NULL));
    CHECK_EQ(errno, EACCES);
    CHECK_EQ(eddy_stream_write(stream, "secret", 6), -EPIPE);
    CHECK_OK(eddy_run(loop));
    CHECK_STR(near.message, "no key");
    CHECK_STR(read_text(pair.far), "");
}

static eddy_stream *open_scrambled_pair(eddy_loop *loop, eddy_stream *ends[2])
{
    CHECK_OK(eddy_stream_pair(loop, ends));
    for (int i = 0; i < 2; i++) {
        CHECK_OK(eddy_stream_set_handlers(ends[i], &recording, i ? &far : &near));
        CHECK(eddy_stream_push_filter(ends[i], &scrambler, NULL));
    }
    RUN_UNTIL(loop, near.connects && far.connects);
    return ends[0];
}

TEST(filters, back_pressure_and_the_write_timeout_reach_through)
{
    eddy_stream *ends[2];
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_stream *stream = open_scrambled_pair(loop, ends);
    eddy_stream_pause(ends[1]);
    CHECK_OK(eddy_stream_set_write_timeout(stream, EDDY_SEC(8)));
    CHECK_EQ(eddy_stream_write_owned(stream, pattern(0), 5 * MB, NULL, NULL), EDDY_STREAM_FULL);
    ticks_while_waiting(loop, EDDY_SEC(7));
    CHECK_GE(eddy_stream_queued(stream), 4 * MB);
    CHECK(!near.drains && !near.errors);
    RUN_UNTIL(loop, near.closes);
    CHECK_EQ(near.error, -ETIMEDOUT);

    eddy_stream_resume(ends[1]);
    RUN_UNTIL(loop, far.closes);
    CHECK(far.received && !far.ends && far.error == -ECONNRESET);
}

static void write_and_close(eddy_loop *loop, void *stream)
{
    CHECK_OK(eddy_stream_write(stream, pattern(0), 5000));
    eddy_stream_close(stream);
}

static void note_dropped(eddy_stream *stream, void *dropped)
{
    *(uint64_t *)dropped = eddy_stream_dropped(stream);
}

TEST(filters, what_is_dropped_below_one_counts_as_dropped)
{
    static const eddy_filter_ops nothing = {.size = sizeof nothing};
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .close = note_dropped};
    struct socket_pair pair = open_socket_pair();
    uint64_t dropped = 0;
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(pair.near), EDDY_STREAM_DUPLEX, &handlers, &dropped);
    CHECK(eddy_stream_push_filter(stream, &nothing, NULL));
    CHECK_GE(eddy_stream_write_owned(stream, pattern(0), 5 * MB, NULL, NULL), 0);
    tick_now(loop);
    eddy_stream_close(stream);
    RUN_UNTIL(loop, dropped);
    size_t received = 0;
    while (read_pattern(pair.far, &received))
        await_fd(pair.far, POLLIN);
    CHECK_EQ(received + dropped, 5 * MB);
}

TEST(filters, output_that_a_filter_still_holds_counts_as_lost_at_a_close)
{
    eddy_stream *ends[2];
    CHECK_OK(eddy_defer(loop, write_and_close, open_scrambled_pair(loop, ends)));
    RUN_UNTIL(loop, near.closes && far.closes);
    CHECK_EQ(near.error, -ECANCELED);
    CHECK(!far.ends && far.errors);
}

TEST(filters, the_stream_below_has_one_owner)
{
    static const eddy_filter_ops nothing = {.size = offsetof(eddy_filter_ops, open)};
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, NULL, NULL);
    eddy_stream *below = eddy_filter_below(eddy_stream_push_filter(stream, &nothing, NULL));
    CHECK_EQ(eddy_stream_set_handlers(below, &recording, NULL), -EBUSY);
    CHECK_EQ(eddy_stream_pipe(stream, below, 0), -EBUSY);
    CHECK_EQ(eddy_stream_unclaim(below, eddy_stream_arg(below)), -EPERM);
    CHECK_OK(eddy_stream_set_handlers(stream, &recording, &near));
    eddy_stream_close(below);
    RUN_UNTIL(loop, near.closes);
    CHECK_EQ(near.error, -ECANCELED);
}

TEST(filters, a_paused_stream_still_shakes_hands)
{
    eddy_stream_pause(connect_scrambled(loop, listen_scrambled(loop)));
    RUN_UNTIL(loop, near.connects && accepted);
}

TEST(filters, a_peer_that_ends_and_goes_isn_t_a_failure_unless_output_is_lost)
{
    for (int writes = 0; writes < 2; writes++) {
        eddy_stream *ends[2];
        near = far = (struct record){0};
        eddy_stream_close(open_scrambled_pair(loop, ends));
        RUN_UNTIL(loop, far.ends && near.closes);
        if (writes)
            CHECK_OK(eddy_stream_write(ends[1], "late", 4));
        eddy_stream_end(ends[1]);
        RUN_UNTIL(loop, far.closes);
        CHECK_EQ(far.error, writes ? -EPIPE : 0);
    }
}

TEST(filters, output_that_a_reset_has_answered_is_no_clean_end)
{
    require_socket_errors(loop);
    eddy_stream *client = connect_scrambled(loop, listen_scrambled(loop));
    RUN_UNTIL(loop, near.connects && accepted);
    eddy_stream_close(client);
    RUN_UNTIL(loop, near.closes && far.ends);
    CHECK_OK(eddy_stream_write(accepted, "late", 4));
    while (eddy_stream_queued(accepted))
        tick_now(loop);
    await_fd(eddy_stream_fd(accepted), 0);
    eddy_stream_end(accepted);
    RUN_UNTIL(loop, far.closes);
    CHECK_EQ(far.error, -ECONNRESET);
}

static const eddy_filter_ops passing = {.size = sizeof passing};

static int begin_handshake(eddy_filter *filter, void *state, void *arg)
{
    return EDDY_FILTER_HANDSHAKE;
}

static int pass_up(eddy_filter *filter, void *state, const char *data, size_t size)
{
    return eddy_filter_deliver(filter, data, size);
}

static int stack_on_scrambler(eddy_filter *filter, void *state, void *arg)
{
    CHECK(eddy_stream_push_filter(eddy_filter_below(filter), &scrambler, NULL));
    return 0;
}

TEST(filters, a_connection_that_fails_below_one_gets_no_connect)
{
    eddy_connect_options options = {.size = sizeof options, .filter = &passing};
    char address[300];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    CHECK(eddy_connect(loop, address, &options, &recording, &near));
    RUN_UNTIL(loop, near.closes);
    CHECK(near.error == -ENOENT && !near.connects);
    remove_scratch_folder();
}

TEST(filters, a_handshake_that_fails_below_one_gives_no_connection)
{
    static const eddy_filter_ops stacking = {.size = sizeof stacking, .open = stack_on_scrambler};
    eddy_server *servers[2] = {eddy_listen(loop, "0", NULL), eddy_listen(loop, "0", NULL)};
    CHECK_OK(eddy_server_add_filter(servers[0], &scrambler, NULL, NULL));
    CHECK_OK(eddy_server_add_filter(servers[0], &passing, NULL, NULL));
    CHECK_OK(eddy_server_add_filter(servers[1], &stacking, NULL, NULL));
    for (int i = 0; i < 2; i++) {
        CHECK_OK(eddy_server_on_connection(servers[i], keep, NULL));
        CHECK_OK(eddy_server_on_handshake_error(servers[i], note_refusal, NULL));
        near = (struct record){0};
        eddy_stream *client =
            eddy_connect(loop, eddy_server_address(servers[i]), NULL, &recording, &near);
        CHECK_OK(eddy_stream_printf(client, "GET / HTTP/1.1\r\n"));
        RUN_UNTIL(loop, accepted || near.ends || near.closes);
        CHECK(!accepted);
        CHECK_TRACE("the peer doesn't scramble");
        eddy_stream_close(client);
        RUN_UNTIL(loop, near.closes);
    }
}

TEST(filters, input_waits_for_a_handshake_that_waits_for_something_else)
{
    static const eddy_filter_ops deaf = {.size = sizeof deaf, .open = begin_handshake};
    static const eddy_filter_ops eager = {
        .size = sizeof eager, .open = begin_handshake, .receive = pass_up};
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (int is_eager = 0; is_eager < 2; is_eager++) {
        eddy_stream *ends[2];
        size_t size = is_eager ? 2 * MB : 10;
        near = (struct record){0};
        CHECK_OK(eddy_stream_pair(loop, ends));
        CHECK_OK(eddy_stream_set_handlers(ends[0], &checking, &near));
        eddy_filter *filter = eddy_stream_push_filter(ends[0], is_eager ? &eager : &deaf, NULL);
        CHECK_GE(eddy_stream_write(ends[1], pattern(0), size), 0);
        eddy_stream_end(ends[1]);
        ticks_while_waiting(loop, EDDY_SEC(1));
        CHECK(!near.received && !near.errors);
        CHECK_GE(eddy_stream_queued(ends[1]), is_eager ? MB : 0);
        eddy_filter_ready(filter);
        RUN_UNTIL(loop, near.ends);
        CHECK_EQ(near.received, size);
        eddy_stream_close(ends[0]);
        RUN_UNTIL(loop, near.closes);
    }
}

TEST(filters, a_paused_stream_fails_with_its_connection_as_a_plain_one_does)
{
    for (int layers = 0; layers < 3; layers++) {
        eddy_stream *ends[2];
        eddy_loop *own = eddy_loop_new(NULL);
        near = (struct record){0};
        CHECK_OK(eddy_stream_pair(own, ends));
        CHECK_OK(eddy_stream_set_handlers(ends[0], &recording, &near));
        for (int i = 0; i < layers; i++)
            CHECK(eddy_stream_push_filter(ends[0], &passing, NULL));
        eddy_stream_pause(ends[0]);
        CHECK_OK(eddy_stream_write(ends[1], "unread", 6));
        CHECK_OK(eddy_run(own));
        eddy_stream_abort(ends[1]);
        CHECK_OK(eddy_run(own));
        CHECK(!near.errors && !eddy_stream_is_writable(ends[0]));
        eddy_loop_free(own);
        CHECK_EQ(near.error, -ECONNRESET);
    }
}

static int pass_up_singly(eddy_filter *filter, void *state, const char *data, size_t size)
{
    for (size_t i = 0; i < size; i++)
        eddy_filter_deliver(filter, data + i, 1);
    return 0;
}

TEST(filters, input_in_many_small_records_all_comes_before_the_error)
{
    static const eddy_filter_ops cutting = {.size = sizeof cutting, .receive = pass_up_singly};
    enum {
        SIZE = 70000
    };
    struct socket_pair pair = open_socket_pair();
    CHECK_OK(setsockopt(pair.far, SOL_SOCKET, SO_SNDBUF, &(int){2 * SIZE}, sizeof(int)));
    CHECK_EQ(write(pair.far, pattern(0), SIZE), SIZE);
    CHECK_OK(close(hand_over(pair.far)));
    eddy_stream *stream = open_stream(loop, pair.near, &checking, &near);
    CHECK(eddy_stream_push_filter(stream, &cutting, NULL));
    eddy_stream_pause(stream);
    while (eddy_stream_write(stream, "?", 1) >= 0)
        tick_now(loop);
    eddy_stream_resume(stream);
    RUN_UNTIL(loop, near.closes);
    CHECK_EQ(near.received, SIZE);
    CHECK_EQ(near.error, -EPIPE);
}

static int put_back_too_much(eddy_filter *filter, void *state, const char *data, size_t size)
{
    return eddy_filter_pause_input(filter, size + 1);
}

TEST(filters, no_more_can_be_put_back_than_came)
{
    static const eddy_filter_ops wrong = {.size = sizeof wrong, .receive = put_back_too_much};
    struct socket_pair pair = open_socket_pair();
    CHECK(eddy_stream_push_filter(open_stream(loop, pair.near, &recording, &near), &wrong, NULL));
    write_text(pair.far, "abc");
    RUN_UNTIL(loop, near.closes);
    CHECK_EQ(near.error, -EINVAL);
}

static int near_copy;
static bool is_child;

static void fork_and_look_for_a_reset(eddy_stream *stream, void *loop)
{
    pid_t child = fork_child();
    if (child == 0) {
        is_child = true;
        CHECK_OK(eddy_loop_after_fork(loop));
        return;
    }
    CHECK_OK(wait_for_child(child));
    struct linger linger;
    CHECK_OK(getsockopt(near_copy, SOL_SOCKET, SO_LINGER, &linger, &(socklen_t){sizeof linger}));
    trace(linger.l_onoff ? "reset" : "untouched");
}

/* A stream below a filter may stay in this state for as long as the one above is open. */
TEST(filters, a_forked_child_leaves_alone_a_socket_whose_stream_is_over_but_still_has_it)
{
    if (is_on_libkqueue(loop))
        skip_test("libkqueue doesn't survive a fork");
    static const eddy_stream_handlers handlers = {.size = sizeof handlers,
                                                  .close = fork_and_look_for_a_reset};
    struct socket_pair pair = open_tcp_pair();
    near_copy = dup(pair.near);
    eddy_stream_abort(open_stream(loop, pair.near, &handlers, loop));
    tick_now(loop);
    if (is_child)
        _exit(0);
    CHECK_TRACE("untouched");
    close(near_copy);
}
