#include "peer.h"

#include <fcntl.h>
#include <sys/socket.h>

static struct record record;

static void count_release(void *owner)
{
    CHECK_EQ(record.closes, 0);
    ++*(int *)owner;
}

static int open_pattern_file(size_t size)
{
    int file = open_temporary_file("");
    CHECK_EQ(pwrite(file, pattern(0), size, 0), size);
    return file;
}

TEST(writing, one_ticks_writes_leave_in_one_call)
{
    int released = 0;
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(pair.near), EDDY_STREAM_WRITE, NULL, NULL);
    /* The stream's number is given to a socket that shows where each call's bytes end. */
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends));
    CHECK_EQ(dup2(ends[0], pair.near), pair.near);
    CHECK_OK(close(ends[0]));
    char changing[] = "a";
    CHECK_OK(eddy_stream_write(stream, changing, 1));
    changing[0] = 'b';
    CHECK_OK(
        eddy_stream_writev(stream, (struct iovec[]){{changing, 1}, {NULL, 0}, {changing, 1}}, 3));
    CHECK_OK(eddy_stream_write_owned(stream, "cd", 2, count_release, &released));
    CHECK_OK(eddy_stream_printf(stream, "%d", 12));
    *eddy_stream_reserve(stream, 5000) = 'e';
    CHECK_OK(eddy_stream_commit(stream, 1));
    CHECK_OK(eddy_stream_printf(stream, "%300s", ""));
    CHECK_EQ(eddy_stream_queued(stream), 308);
    CHECK_OK(eddy_run(loop));

    char datagram[1000];
    CHECK_EQ(recv(close_after_test(ends[1]), datagram, sizeof datagram, 0), 308);
    CHECK(memcmp(datagram, "abbcd12e ", 9) == 0);
    CHECK_EQ(released, 1);
    CHECK_EQ(eddy_stream_queued(stream), 0);
}

static void write_and_stop(eddy_loop *loop, void *streams)
{
    for (int i = 0; i < 3; i++)
        CHECK_OK(eddy_stream_write(((eddy_stream **)streams)[i], "bye", 3));
    eddy_stop(loop);
}

TEST(writing, a_write_before_stop_still_leaves)
{
    eddy_stream *streams[3];
    struct socket_pair pairs[3];
    for (int i = 0; i < 3; i++)
        streams[i] = open_stream(loop, (pairs[i] = open_socket_pair()).near, NULL, NULL);
    CHECK_OK(eddy_defer(loop, write_and_stop, streams));
    CHECK_OK(eddy_run(loop));
    for (int i = 0; i < 3; i++)
        CHECK_STR(read_text(pairs[i].far), "bye");
}

TEST(writing, full_is_followed_by_one_drain)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_write(stream, pattern(0), EDDY_STREAM_HIGH_WATER));
    CHECK_EQ(eddy_stream_write(stream, pattern(EDDY_STREAM_HIGH_WATER), MB), EDDY_STREAM_FULL);
    CHECK_NO_SPIN(loop);
    CHECK_EQ(record.drains, 0);
    eddy_stream_end(stream);
    CHECK_EQ(read_pattern_to_end(loop, pair.far), EDDY_STREAM_HIGH_WATER + MB);
    CHECK_EQ(record.drains, 1);
}

TEST(writing, await_drain_works_on_any_queue)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, &recording, &record);
    eddy_stream_await_drain(stream);
    CHECK_EQ(record.drains, 0);
    RUN_UNTIL(loop, record.drains == 1);
    CHECK_OK(eddy_stream_write(stream, "x", 1));
    eddy_stream_await_drain(stream);
    RUN_UNTIL(loop, record.drains == 2);
}

static void write_more(eddy_stream *stream, void *arg)
{
    size_t *written = arg;
    if (*written == 4 * MB) {
        eddy_stream_close(stream);
        CHECK_EQ(eddy_stream_write(stream, "x", 1), -EPIPE);
        return;
    }
    CHECK_EQ(eddy_stream_write(stream, pattern(*written), MB / 4), EDDY_STREAM_FULL);
    *written += MB / 4;
}

TEST(writing, drain_may_write_or_close)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .drain = write_more};
    struct socket_pair pair = open_tcp_pair();
    size_t written = 0;
    write_more(open_stream(loop, pair.near, &handlers, &written), &written);
    CHECK_EQ(read_pattern_to_end(loop, pair.far), 4 * MB);
}

TEST(writing, ignoring_back_pressure_fails_at_the_cap)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, &recording, &record);
    int result;
    size_t taken = 0;
    while ((result = eddy_stream_write_owned(stream, pattern(0), MB, NULL, NULL)) > 0)
        taken += MB;
    CHECK_EQ(result, -ENOBUFS);
    CHECK(taken >= EDDY_STREAM_CAP - MB && taken <= EDDY_STREAM_CAP);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -ENOBUFS);
    CHECK_CONTAINS(record.message, "67108864");
    CHECK_EQ(record.closes, 1);
}

TEST(writing, limits_can_be_changed_and_spare_one_large_write)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, NULL, NULL);
    CHECK_EQ(eddy_stream_set_limits(stream, 10, 5), -EINVAL);
    CHECK_OK(eddy_stream_set_limits(stream, 10, 100));
    CHECK_OK(eddy_stream_write(stream, pattern(0), 10));
    CHECK_EQ(eddy_stream_write(stream, pattern(0), 1000), EDDY_STREAM_FULL);
    CHECK_EQ(eddy_stream_write(stream, "x", 1), -ENOBUFS);
}

TEST(writing, owned_buffers_are_released_once_whatever_happens)
{
    int released = 0;
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, &recording, &record);
    CHECK_GE(eddy_stream_write_owned(stream, pattern(0), 0, count_release, &released), 0);
    CHECK_GE(eddy_stream_write_owned(stream, pattern(0), 8 * MB, count_release, &released), 0);
    CHECK(tick_now(loop));
    CHECK_EQ(released, 1);
    eddy_stream_close(stream);
    CHECK_EQ(eddy_stream_write_owned(stream, "x", 1, count_release, &released), -EPIPE);
    CHECK_EQ(released, 2);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(released, 3);
}

TEST(writing, more_pieces_than_one_call_takes_stay_in_order)
{
    struct socket_pair pairs[] = {open_tcp_pair(), open_tcp_pair(), open_tcp_pair()};
    for (size_t n = 0; n < 3; n++) {
        eddy_stream *stream = open_stream(loop, pairs[n].near, NULL, NULL);
        for (size_t i = 0; i < 3000; i++)
            CHECK_OK(eddy_stream_write_owned(stream, pattern(3 * i), 3, NULL, NULL));
        eddy_stream_finish(stream);
    }
    for (size_t n = 0; n < 3; n++)
        CHECK_EQ(read_pattern_to_end(loop, pairs[n].far), 9000);
}

static void send_file_between_writes(eddy_stream *stream)
{
    int file = open_pattern_file(3 * MB);
    CHECK_OK(eddy_stream_write(stream, pattern(0), 100));
    CHECK_OK(eddy_stream_send_file(stream, file, 100, 0));
    CHECK_EQ(eddy_stream_send_file(stream, file, 100, 3 * MB - 200), EDDY_STREAM_FULL);
    CHECK_OK(close(hand_over(file)));
    CHECK_EQ(eddy_stream_write(stream, pattern(3 * MB - 100), 100), EDDY_STREAM_FULL);
    eddy_stream_end(stream);
}

TEST(writing, a_file_goes_in_order_with_other_writes)
{
    struct socket_pair pair = open_tcp_pair();
    send_file_between_writes(open_stream(loop, pair.near, NULL, NULL));
    CHECK_EQ(read_pattern_to_end(loop, pair.far), 3 * MB);
}

TEST(writing, a_file_goes_where_sendfile_does_not)
{
    int target = open_temporary_file("");
    CHECK_OK(fcntl(target, F_SETFL, O_APPEND));
    send_file_between_writes(eddy_stream_open(loop, dup(target), EDDY_STREAM_WRITE, NULL, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(lseek(target, 0, SEEK_SET), 0);
    CHECK_EQ(read_pattern_to_end(loop, target), 3 * MB);
}

TEST(writing, small_and_large_parts_of_a_file_keep_their_order)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, NULL, NULL);
    int file = open_pattern_file(MB);
    size_t offset = 0;
    for (size_t i = 0; i < 60; i++) {
        size_t length = i % 3 ? 1 + 200 * i : 20000;
        CHECK_GE(eddy_stream_send_file(stream, file, offset, length), 0);
        offset += length;
    }
    CHECK_OK(close(hand_over(file)));
    eddy_stream_end(stream);
    CHECK_EQ(read_pattern_to_end(loop, pair.far), offset);
}

TEST(writing, a_short_file_is_an_error)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_EQ(eddy_stream_send_file(stream, -1, 0, 1), -EBADF);
    CHECK_EQ(eddy_stream_send_file(stream, pair.far, 0, 1), -EINVAL);
    CHECK_OK(eddy_stream_send_file(stream, open_pattern_file(10), 0, 11));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -EIO);
}

TEST(writing, commit_needs_a_reservation)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, NULL, NULL);
    CHECK_EQ(eddy_stream_commit(stream, 1), -EINVAL);
    CHECK(eddy_stream_reserve(stream, MB));
    CHECK_EQ(eddy_stream_commit(stream, MB + 1), -EINVAL);
    CHECK_OK(eddy_run(loop));
    CHECK(!eddy_stream_reserve(stream, SIZE_MAX) && errno == ENOMEM);
}

TEST(writing, unread_output_times_out_unless_it_moves)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_set_write_timeout(stream, EDDY_SEC(10)));
    ticks_while_waiting(loop, EDDY_SEC(60));
    CHECK_EQ(eddy_stream_write(stream, pattern(0), 4 * MB), EDDY_STREAM_FULL);
    ticks_while_waiting(loop, EDDY_SEC(9));
    CHECK_EQ(eddy_stream_stalled_for(stream), EDDY_SEC(9));
    drain_fd(pair.far);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -ETIMEDOUT);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(79));
}
