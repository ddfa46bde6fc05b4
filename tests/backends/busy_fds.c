/* Readiness that some kernel interfaces report too often, too rarely or too late. */
#include "support/test.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

TEST(busy_fds, a_blocked_writer_sleeps_through_a_half_close)
{
    struct socket_pair pair = open_socket_pair();
    fill_fd(pair.near);
    write_text(pair.far, "unread");
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_OK(eddy_add_writer(loop, pair.near, trace_io, label("writer")));
    CHECK_NO_SPIN(loop);
    CHECK_TRACE("");

    drain_fd(pair.far);
    tick(loop);
    tick(loop);
    CHECK_TRACE("writer writer");
    fill_fd(pair.near);
    CHECK_OK(eddy_add_reader(loop, pair.near, trace_io_once, label("reader")));
    CHECK_NO_SPIN(loop);
    CHECK_TRACE("reader");
}

TEST(busy_fds, a_hang_up_wakes_a_writer_that_is_still_full)
{
    struct socket_pair pair = open_socket_pair();
    fill_fd(pair.near);
    CHECK_OK(eddy_add_writer(loop, pair.near, trace_io_once, label("writer")));
    tick_now(loop);
    CHECK_OK(shutdown(pair.far, SHUT_RDWR));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("writer");
}

TEST(busy_fds, a_hang_up_wakes_a_full_writer_whose_input_nobody_reads)
{
    struct socket_pair pair = open_socket_pair();
    fill_fd(pair.near);
    write_text(pair.far, "unread");
    CHECK_OK(eddy_add_writer(loop, pair.near, trace_io_once, label("writer")));
    CHECK_NO_SPIN(loop);
    CHECK_OK(eddy_add_reader(loop, open_readable_pipe().reader, trace_io_once, label("other")));
    CHECK(tick(loop));
    CHECK_OK(shutdown(pair.far, SHUT_RDWR));
    CHECK_OK(eddy_tick(loop, EDDY_SEC(2)));
    CHECK_TRACE("other writer");
}

TEST(busy_fds, input_drained_between_ticks_is_not_reported)
{
    struct pipe_ends ends = open_pipe();
    CHECK_OK(eddy_add_reader(loop, ends.reader, trace_io, label("reader")));
    tick_now(loop);
    write_text(ends.writer, "x");
    drain_fd(ends.reader);
    tick_now(loop);
    CHECK_TRACE("");
}

static void *write_bytes_and_close(void *fd)
{
    for (int i = 0; i < 5000; i++)
        while (write(*(int *)fd, "x", 1) != 1)
            await_fd(*(int *)fd, POLLOUT);
    CHECK_OK(shutdown(*(int *)fd, SHUT_WR));
    return NULL;
}

static bool read_something(eddy_loop *loop, int fd, void *arg)
{
    char bytes[1024];
    ssize_t count = read(fd, bytes, sizeof bytes);
    CHECK_GE(count, 0);
    return count > 0;
}

/* The kernel wakes readers after it has queued the bytes, which may have been read by then. */
THREADED_TEST(busy_fds, a_late_wake_up_is_not_reported)
{
    struct socket_pair pair = open_socket_pair();
    CHECK_OK(eddy_add_reader(loop, pair.near, read_something, NULL));
    pthread_t writer = start_thread(write_bytes_and_close, &pair.far);
    CHECK_OK(eddy_run(loop));
    join_thread(writer);
}

TEST(busy_fds, one_tick_serves_more_than_any_batch_or_ring_holds)
{
    enum {
        COUNT = 4500
    };
    require_fds(COUNT + 50);
    struct pipe_ends ends = open_readable_pipe();
    int calls = 0;
    for (int i = 0; i < COUNT; i++) {
        int fd = close_after_test(fcntl(ends.reader, F_DUPFD_CLOEXEC, 0));
        CHECK_OK(eddy_add_reader(loop, fd, count_io, &calls));
    }
    for (int round = 1; round <= 2; round++) {
        tick_now(loop);
        CHECK_EQ(calls, round * COUNT);
    }
}

TEST(busy_fds, the_embedding_descriptor_shows_a_change_made_just_before)
{
    struct pipe_ends ends = open_pipe();
    CHECK_OK(eddy_add_reader(loop, ends.reader, trace_io_once, label("reader")));
    eddy_ns timeout;
    int fd = eddy_embed_prepare(loop, &timeout);
    if (fd == -ENOTSUP)
        skip_test("%s", eddy_last_error());
    CHECK_EQ(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0), 0);
    write_text(ends.writer, "x");
    await_fd(fd, POLLIN);
    tick_now(loop);
    CHECK_TRACE("reader");
}
