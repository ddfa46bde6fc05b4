#include "peer.h"

#include <poll.h>
#include <sys/socket.h>

static struct record record;

static void close_it(eddy_loop *loop, void *stream)
{
    CHECK_OK(eddy_stream_write(stream, "last", 4));
    eddy_stream_close(stream);
    eddy_stream_close(stream);
    CHECK_OK(eddy_immediate(loop, trace_call, label("immediate")));
}

/* Whatever a handler calls on a closing stream is harmless. */
static void try_everything(eddy_stream *stream, void *arg)
{
    trace("close");
    CHECK_EQ(eddy_stream_write(stream, "x", 1), -EPIPE);
    CHECK_EQ(eddy_stream_unread(stream, "x", 1), -EPIPE);
    CHECK_EQ(eddy_stream_pipe(stream, stream, 0), -EPIPE);
    CHECK_OK(eddy_stream_set_timeout(stream, 1));
    eddy_stream_pause(stream);
    eddy_stream_resume(stream);
    eddy_stream_await_drain(stream);
    eddy_stream_reference(stream, false);
    eddy_stream_end(stream);
    eddy_stream_finish(stream);
    eddy_stream_abort(stream);
    eddy_stream_close(stream);
}

TEST(closing, close_comes_once_in_the_close_phase_and_the_peer_sees_it_at_once)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .close = try_everything};
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &handlers, NULL);
    CHECK(tick_now(loop));
    CHECK_OK(eddy_defer(loop, close_it, stream));
    CHECK(!tick(loop));
    CHECK_TRACE("immediate close");
    char text[8];
    CHECK_EQ(read(pair.far, text, sizeof text), 4);
    CHECK_EQ(read(pair.far, text, sizeof text), 0);
}

TEST(closing, input_that_was_waiting_never_follows_close)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK(tick_now(loop));
    write_text(pair.far, "late");
    CHECK_OK(eddy_defer(loop, close_it, stream));
    CHECK_OK(eddy_run(loop));
    CHECK(record.received == 0 && record.errors == 0 && record.closes == 1);
}

TEST(closing, a_half_closed_peer_gets_a_late_reply_whole)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    write_text(pair.far, "request");
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    RUN_UNTIL(loop, record.ends);
    CHECK_NO_SPIN(loop);
    CHECK_EQ(eddy_stream_write(stream, pattern(0), 8 * MB), EDDY_STREAM_FULL);
    eddy_stream_end(stream);
    CHECK_EQ(read_pattern_to_end(loop, pair.far), 8 * MB);
    CHECK_OK(eddy_run(loop));
    CHECK(record.closes == 1 && record.errors == 0);
}

TEST(closing, without_an_end_handler_the_stream_flushes_and_closes)
{
    static eddy_stream_handlers handlers;
    handlers = recording;
    handlers.end = NULL;
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &handlers, &record);
    CHECK_EQ(eddy_stream_write(stream, pattern(0), MB), EDDY_STREAM_FULL);
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_NO_SPIN(loop);
    CHECK_EQ(read_pattern_to_end(loop, pair.far), MB);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.closes, 1);
}

TEST(closing, end_half_closes_and_goes_on_reading)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_write(stream, pattern(0), 10));
    eddy_stream_end(stream);
    CHECK(!eddy_stream_is_writable(stream));
    CHECK_EQ(eddy_stream_write(stream, "x", 1), -EPIPE);
    CHECK_EQ(read_pattern_to_end(loop, pair.far), 10);
    write_text(pair.far, "reply");
    RUN_UNTIL(loop, record.received == 5);
    CHECK_EQ(record.closes, 0);
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_OK(eddy_run(loop));
    CHECK(record.ends == 1 && record.closes == 1 && record.errors == 0);
}

TEST(closing, finish_flushes_and_does_not_wait_for_the_peer)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_EQ(eddy_stream_write(stream, pattern(0), MB), EDDY_STREAM_FULL);
    eddy_stream_finish(stream);
    CHECK_EQ(read_pattern_to_end(loop, pair.far), MB);
    CHECK_OK(eddy_run(loop));
    CHECK(record.ends == 0 && record.closes == 1);
}

TEST(closing, abort_drops_the_output_and_resets)
{
    require_socket_errors(loop);
    static struct record other;
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    open_stream(loop, pair.far, &recording, &other);
    CHECK(tick_now(loop));
    CHECK_OK(eddy_stream_write(stream, "dropped", 7));
    eddy_stream_abort(stream);
    CHECK_OK(eddy_run(loop));
    CHECK(record.errors == 0 && record.closes == 1);
    CHECK(other.received == 0 && other.ends == 0 && other.closes == 1);
    CHECK_EQ(other.error, -ECONNRESET);
}

TEST(closing, a_reset_ends_blocked_output_of_a_paused_stream)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    eddy_stream_pause(stream);
    for (int i = 0; i < 4; i++)
        CHECK_GE(eddy_stream_write_owned(stream, pattern(0), 8 * MB, NULL, NULL), 0);
    CHECK(tick_now(loop));
    reset_connection(pair.far);
    CHECK_OK(eddy_run(loop));
    CHECK(record.error == -ECONNRESET || record.error == -EPIPE);
    CHECK_EQ(record.closes, 1);
}

TEST(closing, input_from_before_a_reset_comes_before_the_write_error)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    write_text(pair.far, "too large");
    reset_connection(pair.far);
    await_fd(pair.near, 0);
    CHECK_OK(eddy_stream_write(stream, "body", 4));
    CHECK_OK(eddy_run(loop));
    CHECK_STR(record.text, "too large");
    CHECK(record.error == -ECONNRESET || record.error == -EPIPE);
    CHECK(record.ends == 0 && record.closes == 1);
}

TEST(closing, a_peer_that_only_stops_reading_is_an_error_too)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(shutdown(pair.far, SHUT_RD));
    CHECK_OK(eddy_stream_write(stream, "x", 1));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -EPIPE);
}

/* Closing with input unread resets the connection, and drops whatever the kernel still holds. */
TEST(closing, finish_sends_the_last_bytes_despite_unread_input)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_write(stream, "last", 4));
    eddy_stream_finish(stream);
    write_text(pair.far, "unread");
    CHECK_OK(eddy_run(loop));
    char text[8];
    CHECK_EQ(read(pair.far, text, sizeof text), 4);
}

/* The kernel takes this much at once, but can't send it to a peer that isn't reading. */
#define HELD_BY_KERNEL (MB / 4)

static struct socket_pair open_pair_with_input(void)
{
    struct socket_pair pair = open_tcp_pair();
    int room = HELD_BY_KERNEL;
    CHECK_OK(setsockopt(pair.near, SOL_SOCKET, SO_SNDBUF, &room, sizeof room));
    write_text(pair.far, "unread");
    await_fd(pair.near, POLLIN);
    return pair;
}

/* Unread input has the close look like a reset, so this doesn't ask for a clean end. */
static void check_late_reader_gets_all(eddy_loop *loop, int fd)
{
    for (int i = 0; i < 3; i++)
        tick_now(loop);
    for (size_t offset = 0; offset < HELD_BY_KERNEL; tick_now(loop)) {
        char bytes[4096];
        ssize_t size = recv(fd, bytes, sizeof bytes, MSG_DONTWAIT);
        CHECK(size > 0 || (size < 0 && errno == EAGAIN));
        offset += size > 0 ? (size_t)size : 0;
    }
}

TEST(closing, finish_outlasts_a_peer_that_has_half_closed_behind_unread_input)
{
    struct socket_pair pair = open_pair_with_input();
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_GE(eddy_stream_write(stream, pattern(0), HELD_BY_KERNEL), 0);
    eddy_stream_finish(stream);
    check_late_reader_gets_all(loop, pair.far);
    CHECK_OK(eddy_run(loop));
    CHECK(record.closes == 1 && !record.errors);
}

TEST(closing, a_stream_that_only_writes_outlasts_unread_input)
{
    struct socket_pair pair = open_pair_with_input();
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(pair.near), EDDY_STREAM_WRITE, &recording, &record);
    CHECK_GE(eddy_stream_write(stream, pattern(0), HELD_BY_KERNEL), 0);
    eddy_stream_end(stream);
    check_late_reader_gets_all(loop, pair.far);
    CHECK_OK(eddy_run(loop));
    CHECK(record.closes == 1 && !record.errors);
}

TEST(closing, a_forked_child_s_reply_outlasts_unread_input)
{
    require_fork(loop);
    struct socket_pair pair = open_pair_with_input(), signal = open_socket_pair();
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(pair.near), EDDY_STREAM_DUPLEX, NULL, NULL);
    pid_t child = fork_child();
    if (child == 0) {
        await_fd(signal.far, POLLIN);
        eddy_stream_write(stream, pattern(0), HELD_BY_KERNEL);
        eddy_stream_finish(stream);
        for (int i = 0; i < 3; i++)
            tick_now(loop);
        write_text(signal.far, "sent");
        _exit(eddy_run(loop) < 0);
    }
    eddy_stream_close(stream);
    CHECK_OK(eddy_run(loop));
    write_text(signal.near, "yours");
    await_fd(signal.near, POLLIN);
    check_late_reader_gets_all(loop, pair.far);
    CHECK_OK(wait_for_child(child));
}

TEST(closing, output_that_unread_input_dooms_is_an_error)
{
    struct socket_pair pair = open_pair_with_input();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_GE(eddy_stream_write(stream, pattern(0), HELD_BY_KERNEL), 0);
    eddy_stream_close(stream);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -ECANCELED);
}

TEST(closing, finish_does_not_hold_up_a_peer_that_writes_before_it_reads)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_EQ(eddy_stream_write(stream, pattern(0), MB), EDDY_STREAM_FULL);
    eddy_stream_finish(stream);
    for (int i = 0; i < 256; i++) {
        CHECK_EQ(send(pair.far, pattern(0), 4096, MSG_DONTWAIT), 4096);
        tick_now(loop);
    }
    CHECK_EQ(read_pattern_to_end(loop, pair.far), MB);
    CHECK_EQ(record.received, 0);
}

TEST(closing, finish_leaves_a_borrowed_socket_s_input_alone)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = eddy_stream_open(loop, pair.near, EDDY_STREAM_DUPLEX | EDDY_STREAM_BORROW,
                                           &recording, &record);
    CHECK_EQ(eddy_stream_write(stream, pattern(0), MB), EDDY_STREAM_FULL);
    eddy_stream_finish(stream);
    write_text(pair.far, "next");
    CHECK_NO_SPIN(loop);
    char text[8];
    CHECK_EQ(recv(pair.near, text, sizeof text, MSG_DONTWAIT), 4);
}

TEST(closing, output_that_close_loses_is_an_error_on_both_sides)
{
    struct socket_pair pair = open_tcp_pair();
    static struct record writer, reader;
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &writer);
    for (size_t i = 0; i < 4; i++)
        CHECK_GE(eddy_stream_write_owned(stream, pattern(i * 8 * MB), 8 * MB, NULL, NULL), 0);
    eddy_stream_close(stream);
    RUN_UNTIL(loop, writer.closes);
    CHECK_EQ(writer.error, -ECANCELED);
    CHECK_CONTAINS(writer.message, "bytes of output unsent");

    open_stream(loop, pair.far, &checking, &reader);
    RUN_UNTIL(loop, reader.closes || reader.ends);
    if (!is_on_libkqueue(loop))
        CHECK_EQ(reader.error, -ECONNRESET);
}

TEST(closing, end_drains_a_stream_that_only_reads_and_has_no_handlers)
{
    struct pipe_ends ends = open_readable_pipe();
    CHECK_OK(close(ends.writer));
    eddy_stream_end(eddy_stream_open(loop, hand_over(ends.reader), EDDY_STREAM_READ, NULL, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_LACKS(dump_of(loop), "stream");
}
