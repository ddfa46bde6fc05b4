/* What happens at the limits: of descriptors, of memory and of the output queue. */
#include "peer.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

enum {
    FD_LIMIT = 128
};

static eddy_stream *newest;
static int accepted, errors, spares[FD_LIMIT], spare_count;
static struct record record;

static void keep(eddy_stream *stream, void *arg)
{
    newest = stream;
    accepted++;
}

static void count_error(eddy_server *server, int error, const char *message, void *arg)
{
    errors++;
}

/* Returns a server with one connection, `waiting` more in its backlog, and no descriptor left. */
static eddy_server *starved_server(eddy_loop *loop, int waiting)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind imitates the limit on descriptors, and loses the connection");
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FD_LIMIT, limit.rlim_max}));
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, keep, NULL));
    CHECK_OK(eddy_server_on_error(server, count_error, NULL));
    int client = connect_to_loopback(eddy_server_port(server));
    RUN_UNTIL(loop, accepted);
    eddy_server_pause(server);
    tick_now(loop);
    while (waiting--)
        await_fd(connect_to_loopback(eddy_server_port(server)), POLLOUT);
    eddy_server_resume(server);
    while ((spares[spare_count] = dup(client)) >= 0)
        spare_count++;
    return server;
}

static void free_descriptors(void)
{
    while (spare_count)
        CHECK_OK(close(spares[--spare_count]));
}

TEST(limits, out_of_descriptors_and_memory_a_server_rests_and_recovers)
{
    starved_server(loop, 1);
    fail_all_allocations(0);
    RUN_UNTIL(loop, errors);
    eddy_ns start = real_now();
    for (int ticks = 0; ticks < 3; ticks++)
        CHECK(tick(loop));
    CHECK_GE(real_now() - start, EDDY_MS(50));
    stop_failing_allocations();
    free_descriptors();
    RUN_UNTIL(loop, accepted == 2);
    CHECK_EQ(errors, 1);
}

TEST(limits, a_server_that_lives_at_the_descriptor_limit_says_so_once)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_server *server = starved_server(loop, 6);
    RUN_UNTIL(loop, errors);
    for (int next = 2; next <= 5; next++) {
        eddy_stream_close(newest);
        RUN_UNTIL(loop, accepted == next);
        tick_now(loop);
    }
    CHECK_EQ(errors, 1);
    eddy_server_pause(server);
    CHECK_OK(eddy_run(loop));
    free_descriptors();
}

TEST_ONCE(limits, buffers_are_given_back_when_a_burst_is_over)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_stream *streams[100];
    for (size_t i = 0; i < 100; i++)
        streams[i] = open_stream(loop, open_socket_pair().near, NULL, NULL);
    ticks_while_waiting(loop, EDDY_MS(1));
    size_t before = live_bytes();
    for (size_t i = 0; i < 100; i++)
        CHECK_OK(eddy_stream_write(streams[i], pattern(0), 20000));
    tick_now(loop);
    CHECK_GE(live_bytes(), before + 2 * MB);
    for (int waits = 0; live_bytes() > before + MB / 2; waits++) {
        CHECK_LE(waits, 10);
        CHECK_LE(ticks_while_waiting(loop, EDDY_SEC(0.7)), 8);
    }
    CHECK_OK(eddy_loop_free(loop));
}

TEST(limits, tiny_owned_buffers_reach_the_cap_in_bounded_memory)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, &recording, &record);
    CHECK_OK(eddy_stream_set_limits(stream, 1000, MB));
    size_t before = live_bytes();
    int result;
    while ((result = eddy_stream_write_owned(stream, "x", 1, NULL, NULL)) >= 0)
        CHECK_LE(live_bytes(), before + 2 * MB);
    CHECK_EQ(result, -ENOBUFS);
}

TEST(limits, a_write_past_the_cap_is_refused_before_it_is_copied)
{
    for (int way = 0; way < 4; way++) {
        eddy_stream *stream = open_stream(loop, open_socket_pair().near, NULL, NULL);
        CHECK_EQ(eddy_stream_write(stream, pattern(0), MB), EDDY_STREAM_FULL);
        size_t before = live_bytes();
        char byte = 0;
        struct iovec piece = {&byte, SIZE_MAX / 2};
        int result = way == 0   ? eddy_stream_write(stream, &byte, piece.iov_len)
                     : way == 1 ? eddy_stream_writev(stream, &piece, 1)
                     : way == 2 ? eddy_stream_write_owned(stream, &byte, SIZE_MAX, NULL, NULL)
                                : (eddy_stream_reserve(stream, SIZE_MAX) ? 0 : -errno);
        CHECK_EQ(result, -ENOBUFS);
        CHECK_CONTAINS(eddy_last_error(), "cap");
        CHECK_LE(live_bytes(), before + 1000);
    }
}

TEST(limits, file_lengths_cannot_wrap_the_count_of_queued_bytes)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, NULL, NULL);
    int file = open_temporary_file("text");
    CHECK_EQ(eddy_stream_send_file(stream, file, 0, UINT64_MAX), -EINVAL);
    CHECK_EQ(eddy_stream_send_file(stream, file, 0, INT64_MAX), EDDY_STREAM_FULL);
    CHECK_EQ(eddy_stream_send_file(stream, file, 0, INT64_MAX), -EINVAL);
    CHECK_EQ(eddy_stream_queued(stream), INT64_MAX);
    eddy_stream_abort(stream);
}

static void pause_at_once(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    eddy_stream_pause(stream);
    record.received += size;
}

TEST(limits, input_that_outruns_a_pause_is_held_compactly)
{
    static const eddy_stream_handlers pausing = {.size = sizeof pausing, .data = pause_at_once};
    struct socket_pair pairs[8];
    eddy_stream *streams[8];
    size_t sent = 0;
    for (size_t i = 0; i < 8; i++) {
        pairs[i] = open_socket_pair();
        streams[i] = open_stream(loop, pairs[i].near, &pausing, NULL);
    }
    tick_now(loop);
    size_t before = live_bytes();
    for (size_t i = 0; i < 8; i++) {
        sent += fill_fd(pairs[i].far);
        for (size_t received = record.received; record.received == received;)
            tick(loop);
        tick_now(loop);
    }
    size_t held = sent - record.received;
    for (size_t i = 0; i < 8; i++) {
        int unread;
        CHECK_OK(ioctl(eddy_stream_fd(streams[i]), FIONREAD, &unread));
        held -= (size_t)unread;
    }
    CHECK_LE(live_bytes() - before, held + held / 2 + MB / 8);
}

TEST(limits, room_that_was_reserved_and_not_used_is_not_held)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, &recording, &record);
    size_t before = live_bytes();
    for (int result = 0; result != EDDY_STREAM_FULL; result = eddy_stream_commit(stream, 10)) {
        char *room = eddy_stream_reserve(stream, 65536);
        CHECK(room && result == 0);
        memset(room, 'x', 10);
        CHECK_LE(live_bytes(), before + MB);
    }
}
