/* A cut is never shown as an end, and what had arrived comes before the error. */
#include "peer.h"

#include <eddy/clock.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

static struct record first, second;

/* Returns how much of the pattern came before the reset, which must come. */
static size_t read_to_reset(eddy_loop *loop, int fd)
{
    static char buffer[65536];
    for (size_t total = 0;; eddy_tick(loop, EDDY_MS(1))) {
        ssize_t size;
        while ((size = read(fd, buffer, sizeof buffer)) > 0) {
            CHECK(memcmp(buffer, pattern(total), (size_t)size) == 0);
            total += (size_t)size;
        }
        CHECK(size < 0 && (errno == EAGAIN || errno == ECONNRESET));
        if (errno == ECONNRESET)
            return total;
    }
}

struct relay {
    eddy_stream *from, *to;
    int sender, receiver;
};

static struct relay open_relay(eddy_loop *loop)
{
    require_socket_errors(loop);
    struct socket_pair in = open_tcp_pair(), out = open_tcp_pair();
    struct relay relay = {open_stream(loop, in.near, &recording, &first),
                          open_stream(loop, out.near, &recording, &second), in.far, out.far};
    CHECK_OK(eddy_stream_pipe(relay.from, relay.to, 0));
    return relay;
}

TEST(failures, a_source_s_reset_follows_all_that_arrived_to_a_slow_receiver)
{
    struct relay relay = open_relay(loop);
    size_t sent = 0;
    for (int refusals = 0; refusals < 50; tick_now(loop)) {
        ssize_t size = write(relay.sender, pattern(sent), 100000);
        refusals = size < 0 ? refusals + 1 : 0;
        sent += size < 0 ? 0 : (size_t)size;
    }
    size_t arrived = first.received + (size_t)eddy_stream_arrived(relay.from);
    reset_connection(relay.sender);
    CHECK_GE(read_to_reset(loop, relay.receiver), arrived);
    RUN_UNTIL(loop, second.closes);
    CHECK(first.error == -ECONNRESET && second.error == -ECONNRESET);
    CHECK_CONTAINS(second.message, "the pipe's source failed");
}

TEST(failures, a_destination_s_reset_reaches_the_sender)
{
    struct relay relay = open_relay(loop);
    reset_connection(relay.receiver);
    CHECK_EQ(read_to_reset(loop, relay.sender), 0);
    CHECK_CONTAINS(first.message, "the pipe's destination failed");
}

TEST(failures, an_abort_or_a_close_with_input_waiting_is_a_cut_too)
{
    for (int aborts = 0; aborts < 2; aborts++) {
        first = second = (struct record){0};
        struct relay relay = open_relay(loop);
        if (!aborts) {
            write_text(relay.sender, "unread");
            await_fd(eddy_stream_fd(relay.from), POLLIN);
        }
        (aborts ? eddy_stream_abort : eddy_stream_close)(relay.from);
        CHECK_EQ(read_to_reset(loop, relay.receiver), 0);
        CHECK_EQ(second.error, -ECANCELED);
    }
}

TEST(failures, freeing_the_loop_cuts_both_sides_of_a_proxy)
{
    struct relay relay = open_relay(loop);
    CHECK_OK(eddy_stream_pipe(relay.to, relay.from, 0));
    CHECK_OK(eddy_loop_free(loop));
    for (int i = 0; i < 2; i++) {
        int fd = i ? relay.sender : relay.receiver;
        await_fd(fd, POLLIN);
        CHECK(read(fd, &(char){0}, 1) < 0 && errno == ECONNRESET);
    }
}

TEST(failures, failing_a_stream_delivers_its_queue_and_then_resets)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &first);
    eddy_stream_write_owned(stream, pattern(0), 7 * MB, NULL, NULL);
    eddy_stream_fail(stream, -EIO, "the disk broke");
    CHECK_EQ(eddy_stream_write(stream, "x", 1), -EPIPE);
    write_text(pair.far, "dropped");
    CHECK_EQ(read_to_reset(loop, pair.far), 7 * MB);
    CHECK(first.error == -EIO && !first.received);
    CHECK_STR(first.message, "the disk broke");
}

TEST(failures, a_peer_that_takes_nothing_can_t_hold_a_failed_stream)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (size_t size = MB; size < 8 * MB; size *= 7) {
        first = (struct record){0};
        eddy_stream *stream = open_stream(loop, open_tcp_pair().near, &recording, &first);
        eddy_stream_write_owned(stream, pattern(0), size, NULL, NULL);
        eddy_stream_fail(stream, -EIO, NULL);
        RUN_UNTIL(loop, first.closes);
        CHECK_EQ(first.error, -EIO);
    }
    CHECK_LE(eddy_now(loop), EDDY_SEC(600));
}

TEST(failures, finishing_loses_nothing_to_a_peer_that_is_still_sending)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &first);
    eddy_stream_write_owned(stream, pattern(0), MB, NULL, NULL);
    eddy_stream_finish(stream);
    write_text(pair.far, "unread");
    for (int i = 0; i < 5; i++)
        tick_now(loop);
    size_t received = 0;
    for (; received < MB; tick_now(loop))
        CHECK(read_pattern(pair.far, &received));
    RUN_UNTIL(loop, first.closes);
    CHECK(!first.errors && !first.received);
}

TEST(failures, a_paused_stream_gets_its_input_before_a_failed_send_s_error)
{
    struct socket_pair pair = open_socket_pair();
    CHECK_EQ(write(pair.far, pattern(0), 100000), 100000);
    CHECK_OK(close(hand_over(pair.far)));
    eddy_stream *stream = open_stream(loop, pair.near, &checking, &first);
    eddy_stream_pause(stream);
    CHECK_OK(eddy_stream_write(stream, "x", 1));
    CHECK_OK(eddy_run(loop));
    CHECK(!first.errors && !first.drains);
    CHECK_EQ(eddy_stream_write(stream, "x", 1), -EPIPE);
    eddy_stream_resume(stream);
    CHECK_OK(eddy_run(loop));
    CHECK(first.received == 100000 && !first.ends && first.error == -EPIPE);
}

static void echo_by_hand(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    first.received += size;
    if (eddy_stream_write(stream, data, size) == EDDY_STREAM_FULL)
        eddy_stream_pause(stream);
}

static void resume(eddy_stream *stream, void *arg)
{
    eddy_stream_resume(stream);
}

TEST(failures, a_stream_that_paused_until_drain_isn_t_left_waiting)
{
    eddy_stream_handlers handlers = recording;
    handlers.data = echo_by_hand;
    handlers.drain = resume;
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &handlers, &first);
    size_t sent = 0;
    while (eddy_stream_queued(stream) <= EDDY_STREAM_HIGH_WATER) {
        sent += fill_fd(pair.far);
        tick_now(loop);
    }
    sent += fill_fd(pair.far);
    CHECK_OK(close(hand_over(pair.far)));
    RUN_UNTIL(loop, first.closes);
    CHECK(first.errors && first.received == sent);
}

TEST(failures, freeing_the_loop_says_so_if_nobody_hears_of_dropped_output)
{
    eddy_stream_write_owned(open_stream(loop, open_socket_pair().near, NULL, NULL), pattern(0), MB,
                            NULL, NULL);
    CHECK_EQ(eddy_loop_free(loop), -ECANCELED);
    CHECK_CONTAINS(eddy_last_error(), "bytes of output unsent");
}

TEST(failures, a_claimed_stream_or_server_has_one_owner)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, NULL, NULL);
    CHECK_OK(eddy_stream_claim(stream, &recording, &first));
    CHECK_EQ(eddy_stream_claim(stream, &recording, &second), -EBUSY);
    CHECK_EQ(eddy_stream_set_handlers(stream, &recording, &second), -EBUSY);
    CHECK_EQ(eddy_stream_pipe(stream, stream, 0), -EBUSY);
    CHECK_EQ(eddy_stream_unclaim(stream, &second), -EPERM);
    CHECK_OK(eddy_stream_unclaim(stream, &first));
    CHECK_OK(eddy_stream_pipe(stream, stream, 0));
    CHECK_EQ(eddy_stream_claim(stream, &recording, &first), -EBUSY);

    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_claim(server, resume, NULL, NULL));
    CHECK_EQ(eddy_server_claim(server, resume, NULL, NULL), -EBUSY);
}

static void count_bytes(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    first.received += size;
}

TEST(failures, nothing_past_the_size_of_a_handler_table_is_called)
{
    eddy_stream_handlers older = recording;
    older.size = offsetof(eddy_stream_handlers, end);
    older.data = count_bytes;
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, pair.near, &older, &first);
    write_text(pair.far, "hello");
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_OK(eddy_run(loop));
    CHECK(first.received == 5 && !first.ends && !first.closes);
}

TEST_ONCE(failures, a_chain_of_nulls_keeps_its_first_cause_and_no_other)
{
    eddy_stream *none = eddy_connect(eddy_loop_new("abacus"), "1", NULL, NULL, NULL);
    char text[EDDY_ADDRESS_SIZE];
    const int results[] = {
        eddy_stream_write(none, "x", 1),
        eddy_stream_writev(none, NULL, 1),
        eddy_stream_printf(none, "x"),
        eddy_stream_commit(none, 0),
        eddy_stream_write_owned(none, "x", 1, NULL, NULL),
        eddy_stream_send_file(none, 0, 0, 1),
        eddy_stream_set_limits(none, 1, 0),
        eddy_stream_unread(none, "x", 1),
        eddy_stream_pipe(none, none, 0),
        eddy_stream_set_timeout(none, 1),
        eddy_stream_set_write_timeout(none, 1),
        eddy_stream_set_handlers(none, NULL, NULL),
        eddy_stream_claim(none, NULL, NULL),
        eddy_stream_unclaim(none, NULL),
        eddy_stream_read_lines(none, 0, 9),
        eddy_stream_peer_address(none, text, sizeof text),
        eddy_filter_deliver(eddy_stream_push_filter(none, NULL, NULL), "x", 1),
        eddy_server_add_filter(eddy_listen(eddy_stream_loop(none), "0", NULL), NULL, NULL, NULL),
    };
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        CHECK_EQ(results[i], -ENOENT);
    CHECK_CONTAINS(eddy_last_error(), "abacus");

    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK(!eddy_listen(loop, "no port", NULL));
    CHECK_EQ(eddy_stream_write(NULL, "x", 1), -EINVAL);
    CHECK_STR(eddy_last_error(), "the stream is NULL");
    CHECK_OK(eddy_loop_free(loop));
}

TEST(failures, input_behind_an_urgent_byte_is_no_end_and_comes_before_the_error)
{
    require_socket_errors(loop);
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &first);
    eddy_stream_pause(stream);
    CHECK_EQ(send(pair.far, "!", 1, MSG_OOB), 1);
    write_text(pair.far, "hello");
    await_fd(pair.near, POLLIN);
    CHECK_EQ(eddy_stream_poll(stream) & EDDY_STREAM_PEER_ENDED, 0);
    reset_connection(pair.far);
    await_fd(pair.near, 0);
    CHECK_OK(eddy_stream_write(stream, "x", 1));
    tick_now(loop);
    CHECK_EQ(first.closes, 0);
    eddy_stream_resume(stream);
    RUN_UNTIL(loop, first.closes);
    CHECK_STR(first.text, "hello");
}

TEST(failures, a_relay_with_a_silent_side_notices_a_reset_that_follows_the_end)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct relay relay = open_relay(loop);
    CHECK_OK(eddy_stream_pipe(relay.to, relay.from, 0));
    CHECK_OK(shutdown(relay.sender, SHUT_WR));
    await_fd(eddy_stream_fd(relay.from), POLLIN);
    ticks_while_waiting(loop, EDDY_SEC(20));
    CHECK(first.ends == 1 && first.closes == 0);
    reset_connection(relay.sender);
    await_fd(eddy_stream_fd(relay.from), 0);
    ticks_while_waiting(loop, EDDY_SEC(20));
    CHECK_EQ(first.error, -ECONNRESET);
    RUN_UNTIL(loop, second.closes);
}

static int open_full_device(void)
{
    int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        skip_test("there is no /dev/full");
    return fd;
}

TEST(failures, an_upload_that_could_not_be_stored_gets_no_clean_end)
{
    require_socket_errors(loop);
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *to =
        eddy_stream_open(loop, open_full_device(), EDDY_STREAM_WRITE, &recording, &second);
    CHECK_OK(eddy_stream_pipe(open_stream(loop, pair.near, NULL, NULL), to, 0));
    write_text(pair.far, "upload");
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_EQ(read_to_reset(loop, pair.far), 0);
    CHECK_EQ(second.error, -ENOSPC);
}

TEST(failures, a_full_disk_that_no_handler_heard_of_is_the_result_of_freeing)
{
    for (int runs = 0; runs < 2; runs++) {
        int fd = open_full_device();
        eddy_loop *own = eddy_loop_new(eddy_loop_backend(loop));
        CHECK_OK(
            eddy_stream_write(eddy_stream_open(own, fd, EDDY_STREAM_WRITE, NULL, NULL), "x", 1));
        if (runs)
            CHECK_OK(eddy_run(own));
        CHECK_EQ(eddy_loop_free(own), -ENOSPC);
    }
}

static void keep_stream(eddy_stream *stream, void *place)
{
    *(eddy_stream **)place = stream;
    CHECK_OK(eddy_stream_set_handlers(stream, &recording, &first));
}

TEST(failures, the_end_reaches_the_peer_though_a_copy_of_the_socket_is_open)
{
    eddy_stream *stream = NULL;
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, keep_stream, (void *)&stream));
    int peer = connect_to_loopback(eddy_server_port(server));
    RUN_UNTIL(loop, stream);
    close_after_test(dup(eddy_stream_fd(stream)));
    await_fd(peer, POLLOUT);
    CHECK_OK(shutdown(peer, SHUT_WR));
    RUN_UNTIL(loop, first.ends);
    eddy_stream_end(stream);
    CHECK_EQ(read_pattern_to_end(loop, peer), 0);
}

TEST(failures, finishing_a_unix_socket_with_unread_input_shows_no_reset)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &first);
    write_text(pair.far, "unread");
    eddy_stream_finish(stream);
    RUN_UNTIL(loop, first.closes);
    CHECK_EQ(read(pair.far, &(char){0}, 1), 0);
}

TEST(failures, last_output_to_a_peer_that_had_closed_is_no_clean_end)
{
    require_socket_errors(loop);
    eddy_stream *stream = NULL;
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, keep_stream, (void *)&stream));
    int peer = connect_to_loopback(eddy_server_port(server));
    RUN_UNTIL(loop, stream);
    close(peer);
    RUN_UNTIL(loop, first.ends);
    CHECK_OK(eddy_stream_write(stream, "late", 4));
    /* A tick that waited would last until the stream's own check for a reset. */
    tick_now(loop);
    CHECK(!first.closes && !eddy_stream_queued(stream));
    await_fd(eddy_stream_fd(stream), 0);
    eddy_stream_end(stream);
    RUN_UNTIL(loop, first.closes);
    CHECK(first.error == -EPIPE || first.error == -ECONNRESET);
}

static void resume_stream(eddy_loop *loop, void *stream)
{
    eddy_stream_resume(stream);
}

static void check_answer_before_failure(eddy_loop *loop, bool has_failed_too)
{
    require_socket_errors(loop);
    struct socket_pair client = open_tcp_pair();
    struct pipe_ends question = open_pipe();
    struct socket_pair answer = open_socket_pair();
    eddy_stream *connection = open_stream(loop, client.near, &recording, &first);
    eddy_stream *input =
        eddy_stream_open(loop, hand_over(question.writer), EDDY_STREAM_WRITE, NULL, NULL);
    eddy_stream *output = open_stream(loop, answer.near, NULL, NULL);
    CHECK_OK(eddy_stream_pipe(connection, input, 0));
    CHECK_OK(eddy_stream_pipe(output, connection, 0));
    CHECK_EQ(write(answer.far, pattern(0), 100), 100);
    if (has_failed_too) {
        CHECK_OK(close(hand_over(answer.far)));
        CHECK_OK(eddy_stream_write(output, "x", 1));
    }
    /* The answer comes too late for this tick's reading, but before the failure is passed on. */
    eddy_stream_abort(input);
    eddy_stream_pause(output);
    eddy_immediate(loop, resume_stream, output);
    CHECK_EQ(read_to_reset(loop, client.far), 100);
    RUN_UNTIL(loop, first.closes);
    CHECK_EQ(first.errors, 1);
}

TEST(failures, of_a_destination_wait_for_the_answer_that_a_third_stream_has)
{
    check_answer_before_failure(loop, false);
}

TEST(failures, of_a_destination_wait_for_a_third_stream_that_has_failed_too)
{
    check_answer_before_failure(loop, true);
}
