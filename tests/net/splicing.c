/* Bulk that passes between two sockets inside the kernel, which nobody must be able to tell. */
#include "failing_calls.h"
#include "peer.h"

#include "support/scrambler.h"

#include <eddy/clock.h>
#include <eddy/handover.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    PIECE = 48 * 1024,
};

static struct record from_record, to_record;
static struct socket_pair in, out;
static eddy_stream *from, *to;
static size_t sent, received, pipe_ends;

/* The library grows its pipe past the usual 64 KiB. */
static void count_pipe_end(int fd)
{
#ifdef F_GETPIPE_SZ
    pipe_ends += fcntl(fd, F_GETPIPE_SZ) > 64 * 1024;
#endif
}

static bool has_kernel_pipe(void)
{
    pipe_ends = 0;
    for_each_new_fd(count_pipe_end);
    CHECK(pipe_ends == 0 || pipe_ends == 2);
    return pipe_ends;
}

static void open_ends(eddy_loop *loop, const eddy_stream_handlers *handlers)
{
#ifndef F_GETPIPE_SZ
    skip_test("only Linux splices");
#endif
    require_no_filters("splicing");
    require_socket_errors(loop);
    in = open_tcp_pair();
    out = open_tcp_pair();
    CHECK_OK(setsockopt(in.near, SOL_SOCKET, SO_RCVBUF, &(int){200000}, sizeof(int)));
    from = open_stream(loop, in.near, handlers, &from_record);
    to = open_stream(loop, out.near, &recording, &to_record);
}

static void open_relay(eddy_loop *loop)
{
    static eddy_stream_handlers without_data;
    without_data = recording;
    without_data.data = NULL;
    open_ends(loop, &without_data);
    CHECK_OK(eddy_stream_pipe(from, to, 0));
}

/* Sends a piece, and waits until all of it is there to be read. */
static void send_piece(void)
{
    CHECK_EQ(write(in.far, pattern(sent), PIECE), PIECE);
    sent += PIECE;
    while (eddy_stream_arrived(from) < PIECE)
        await_fd(in.near, POLLIN);
}

static void receive_all(eddy_loop *loop)
{
    for (; received < sent; tick_now(loop))
        CHECK(read_pattern(out.far, &received));
}

/* The first is read in the usual way, and shows that the input is bulky. */
static void pass_pieces(eddy_loop *loop, int count)
{
    while (count--) {
        send_piece();
        receive_all(loop);
    }
}

static void send_until_full(eddy_loop *loop)
{
    for (int refusals = 0; refusals < 8; tick_now(loop)) {
        ssize_t size = write(in.far, pattern(sent), MB);
        refusals = size < 0 ? refusals + 1 : 0;
        sent += size < 0 ? 0 : (size_t)size;
        CHECK_LE(eddy_stream_queued(to), MB / 2);
    }
}

static void expect_reset(eddy_loop *loop, int fd)
{
    char byte;
    while (read(fd, &byte, 1) < 0 && errno == EAGAIN)
        eddy_tick(loop, EDDY_MS(1));
    CHECK_EQ(errno, ECONNRESET);
}

TEST(splicing, keeps_order_and_back_pressure_and_then_the_end)
{
    open_relay(loop);
    pass_pieces(loop, 2);
    CHECK(has_kernel_pipe());
    send_piece();
    size_t before = live_bytes();
    send_until_full(loop);
    CHECK_LE(live_bytes(), before + 2 * MB);
    CHECK_NO_SPIN(loop);
    CHECK_OK(shutdown(in.far, SHUT_WR));
    while (read_pattern(out.far, &received))
        tick_now(loop);
    CHECK_EQ(received, sent);
    CHECK(from_record.ends == 1 && !from_record.errors && !to_record.errors);
}

TEST(splicing, stays_behind_what_the_program_has_written)
{
    open_relay(loop);
    pass_pieces(loop, 2);
    CHECK_GE(eddy_stream_write_owned(to, pattern(sent), 7 * MB, NULL, NULL), 0);
    sent += 7 * MB;
    send_piece();
    receive_all(loop);
}

TEST(splicing, counts_as_activity_for_both_idle_timeouts)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    open_relay(loop);
    CHECK_OK(eddy_stream_set_timeout(from, EDDY_SEC(10)));
    CHECK_OK(eddy_stream_set_timeout(to, EDDY_SEC(10)));
    pass_pieces(loop, 1);
    for (int i = 0; i < 4; i++) {
        pass_pieces(loop, 1);
        CHECK(has_kernel_pipe());
        ticks_while_waiting(loop, EDDY_SEC(6));
        CHECK(!from_record.closes && !to_record.closes);
    }
    RUN_UNTIL(loop, from_record.closes);
    CHECK_EQ(from_record.error, -ETIMEDOUT);
}

/* A run that ends trims at once. */
TEST(splicing, holds_no_descriptors_for_idle_connections)
{
    open_relay(loop);
    pass_pieces(loop, 2);
    CHECK(has_kernel_pipe());
    eddy_stream_reference(from, false);
    eddy_stream_reference(to, false);
    CHECK_OK(eddy_run(loop));
    CHECK(!has_kernel_pipe());
    eddy_stream_reference(from, true);
    pass_pieces(loop, 1);
    CHECK(has_kernel_pipe());
}

/* The destination isn't read, so only the splice can find out. */
static void check_lost_destination(eddy_loop *loop, bool ends_first)
{
    open_relay(loop);
    eddy_stream_pause(to);
    pass_pieces(loop, 2);
    if (ends_first)
        CHECK_OK(shutdown(out.far, SHUT_WR));
    reset_connection(out.far);
    await_fd(out.near, 0);
    send_piece();
    expect_reset(loop, in.far);
    CHECK_EQ(to_record.error, ends_first ? -EPIPE : -ECONNRESET);
    CHECK(!to_record.ends && from_record.errors == 1);
}

TEST(splicing, passes_a_destination_s_reset_back)
{
    check_lost_destination(loop, false);
}

TEST(splicing, raises_no_sigpipe)
{
    check_lost_destination(loop, true);
}

static void check_urgent_byte(eddy_loop *loop, int is_inline)
{
    open_relay(loop);
    CHECK_OK(setsockopt(in.near, SOL_SOCKET, SO_OOBINLINE, &is_inline, sizeof is_inline));
    pass_pieces(loop, 2);
    send_piece();
    CHECK_EQ(send(in.far, pattern(sent), 1, MSG_OOB), 1);
    sent += (size_t)is_inline;
    CHECK_EQ(write(in.far, pattern(sent), PIECE), PIECE);
    sent += PIECE;
    eddy_stream *sender = open_stream(loop, in.far, NULL, NULL);
    eddy_stream_pause(from);
    eddy_stream_fail(sender, -EIO, NULL);
    while (!(eddy_stream_poll(from) & EDDY_STREAM_PEER_GONE))
        eddy_tick(loop, EDDY_MS(1));
    eddy_stream_resume(from);
    receive_all(loop);
    expect_reset(loop, out.far);
    CHECK(from_record.error == -ECONNRESET && !from_record.ends);
}

TEST(splicing, skips_an_urgent_byte_and_passes_a_reset_on_after_the_rest)
{
    check_urgent_byte(loop, 0);
}

TEST(splicing, keeps_an_urgent_byte_that_is_inline)
{
    check_urgent_byte(loop, 1);
}

TEST(splicing, never_waits_for_a_socket_that_has_been_made_blocking)
{
    open_relay(loop);
    pass_pieces(loop, 2);
    CHECK_OK(fcntl(out.near, F_SETFL, 0));
    send_until_full(loop);
    receive_all(loop);
}

static void read_on(int fd, const char *input, size_t size, void *arg)
{
    CHECK_GE(fd, 0);
    CHECK(!size || memcmp(input, pattern(received), size) == 0);
    for (received += size; received < sent;)
        CHECK(read_pattern(fd, &received));
    CHECK_OK(close(fd));
}

TEST(splicing, leaves_nothing_behind_when_the_source_is_unpiped_and_detached)
{
    open_relay(loop);
    pass_pieces(loop, 2);
    send_until_full(loop);
    eddy_stream_unpipe(from);
    eddy_stream_end(to);
    while (read_pattern(out.far, &received))
        tick_now(loop);
    CHECK_LE(received + 1, sent);
    CHECK_OK(eddy_stream_detach(from, read_on, NULL));
    RUN_UNTIL(loop, received == sent);
}

TEST(splicing, in_a_forked_child_uses_another_pipe)
{
    require_fork(loop);
    open_relay(loop);
    pass_pieces(loop, 2);
    pid_t child = fork_child();
    if (!child) {
        CHECK_OK(eddy_loop_after_fork(loop));
        CHECK(!has_kernel_pipe());
        pass_pieces(loop, 1);
        CHECK(has_kernel_pipe());
        _exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
    received = sent += PIECE;
    pass_pieces(loop, 1);
}

static void check_copying(eddy_loop *loop, const char *call, int error)
{
    open_relay(loop);
    spoil_every(call, error);
    pass_pieces(loop, 3);
    CHECK(spoiled_call());
    spoil_calls(0, 0, 0);
}

TEST(splicing, gives_way_to_copying_without_descriptors)
{
    check_copying(loop, "pipe2", EMFILE);
}

TEST(splicing, gives_way_to_copying_where_the_call_is_denied)
{
    check_copying(loop, "splice", EPERM);
}

/* A program's own splicing. */

static size_t left_to_splice;

static void on_bulk(eddy_stream *stream, void *arg)
{
    size_t size = eddy_stream_splice(stream, to, left_to_splice);
    CHECK_LE(size, left_to_splice);
    left_to_splice -= size;
}

TEST(splicing, by_a_handler_stops_at_the_count_that_it_gives)
{
    static eddy_stream_handlers handlers;
    handlers = recording;
    handlers.bulk = on_bulk;
    open_ends(loop, &handlers);
    send_piece();
    RUN_UNTIL(loop, from_record.received == PIECE);
    left_to_splice = PIECE - 10;
    send_piece();
    RUN_UNTIL(loop, from_record.received == PIECE + 10);
    received = PIECE;
    sent -= 10;
    receive_all(loop);
    CHECK(received == sent && !left_to_splice);
}

TEST(splicing, by_a_call_moves_nothing_where_that_would_show)
{
    open_ends(loop, &recording);
    send_piece();
    CHECK_EQ(eddy_stream_splice(NULL, to, PIECE) + eddy_stream_splice(from, NULL, PIECE), 0);
    eddy_stream_pause(from);
    CHECK_EQ(eddy_stream_splice(from, to, PIECE), 0);
    eddy_stream_resume(from);
    CHECK_OK(eddy_stream_read_lines(from, 0, 0));
    CHECK_EQ(eddy_stream_splice(from, to, PIECE), 0);
    eddy_stream_read_bytes(from);
    CHECK_EQ(eddy_stream_splice(from, to, PIECE), PIECE);
    receive_all(loop);
    send_piece();
    CHECK(eddy_stream_push_filter(to, &scrambler, NULL));
    CHECK_EQ(eddy_stream_splice(from, to, PIECE), 0);
    eddy_stream_abort(to);
}
