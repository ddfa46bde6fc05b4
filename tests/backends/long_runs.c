/* io_uring waits in another way once a run has had many events. No backend may let that show. */
#include "support/test.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    FIRST_TICKS = 600,
    MANY = 100,
};

static struct socket_pair pair, other;
static int calls;

/* Is called with 0, 1, 2 and so on, once in each tick, and returns false when it is done. */
typedef bool (*script_fn)(eddy_loop *loop, int step);

static script_fn script;
static int ticks;

static void take_step(eddy_loop *loop, void *arg)
{
    if (script(loop, ticks++ - FIRST_TICKS))
        CHECK_OK(eddy_immediate(loop, take_step, NULL));
}

static bool count_first_ticks(eddy_loop *loop, int fd, void *arg)
{
    if (++ticks < FIRST_TICKS)
        return true;
    CHECK_OK(eddy_immediate(loop, take_step, NULL));
    return false;
}

static bool read_one_byte(eddy_loop *loop, int fd, void *arg)
{
    char byte;
    CHECK_EQ(read(fd, &byte, 1), 1);
    calls++;
    return true;
}

/* Gives the readers of `pair` a first event, since later ones may come in another way again. */
static void break_in(eddy_loop *loop)
{
    write_text(pair.far, "a");
    await_fd(pair.near, POLLIN);
    tick_now(loop);
    drain_fd(pair.near);
    take_trace();
    calls = 0;
}

static void run_long(eddy_loop *loop, script_fn steps)
{
    script = steps;
    ticks = 0;
    CHECK_OK(eddy_add_writer(loop, open_pipe().writer, count_first_ticks, NULL));
    CHECK_OK(eddy_run(loop));
}

static bool stop_at(eddy_loop *loop, int step, int last)
{
    if (step == last)
        eddy_stop(loop);
    return step < last;
}

static bool just_stop(eddy_loop *loop, int step)
{
    return stop_at(loop, step, 0);
}

static bool write_five_bytes(eddy_loop *loop, int step)
{
    if (!step)
        write_text(pair.far, "12345");
    CHECK_EQ(calls, step < 5 ? step : 5);
    return stop_at(loop, step, 8);
}

TEST(long_runs, input_is_reported_in_every_tick_until_it_is_read)
{
    pair = open_socket_pair();
    CHECK_OK(eddy_add_reader(loop, pair.near, read_one_byte, NULL));
    run_long(loop, write_five_bytes);
}

static bool write_and_drain(eddy_loop *loop, int step)
{
    write_text(pair.far, "x");
    drain_fd(pair.near);
    return stop_at(loop, step, 3);
}

TEST(long_runs, input_that_has_been_drained_is_not_reported)
{
    pair = open_socket_pair();
    CHECK_OK(eddy_add_reader(loop, pair.near, trace_io, label("reader")));
    break_in(loop);
    run_long(loop, write_and_drain);
    CHECK_TRACE("");
}

static bool wake_all(eddy_loop *loop, int step)
{
    if (!step)
        write_text(pair.far, "x");
    CHECK_EQ(calls, step * MANY);
    return stop_at(loop, step, 2);
}

TEST(long_runs, one_tick_serves_all_that_are_ready)
{
    pair = open_socket_pair();
    for (int i = 0; i < MANY; i++) {
        int fd = close_after_test(fcntl(pair.near, F_DUPFD_CLOEXEC, 0));
        CHECK_OK(eddy_add_reader(loop, fd, count_io, &calls));
    }
    break_in(loop);
    run_long(loop, wake_all);
}

static void check_lets_go(eddy_loop *loop, struct socket_pair watched)
{
    eddy_remove_fd(loop, watched.near);
    CHECK_OK(close(watched.near));
    CHECK_EQ(read(watched.far, &(char){0}, 1), 0);
}

static bool remove_the_other(eddy_loop *loop, int step)
{
    if (!step) {
        write_text(pair.far, "x");
        check_lets_go(loop, other);
    }
    CHECK_EQ(calls, step);
    return stop_at(loop, step, 1);
}

static void watch_both(eddy_loop *loop)
{
    pair = open_socket_pair();
    other = open_socket_pair();
    CHECK_OK(eddy_add_reader(loop, pair.near, read_one_byte, NULL));
    CHECK_OK(eddy_add_reader(loop, other.near, read_one_byte, NULL));
    break_in(loop);
}

TEST(long_runs, a_removal_lets_go_of_its_file_and_loses_no_other_event)
{
    watch_both(loop);
    run_long(loop, remove_the_other);
}

static void *take_over(void *loop)
{
    check_lets_go(loop, other);
    write_text(pair.far, "x");
    tick_now(loop);
    CHECK_EQ(calls, 1);
    calls = 0;
    run_long(loop, write_five_bytes);
    return NULL;
}

THREADED_TEST(long_runs, the_loop_can_move_to_another_thread_afterwards)
{
    watch_both(loop);
    run_long(loop, just_stop);
    join_thread(start_thread(take_over, loop));
    check_lets_go(loop, pair);
}

TEST(long_runs, the_loop_can_be_embedded_afterwards)
{
    watch_both(loop);
    run_long(loop, just_stop);
    int fd = eddy_embed_prepare(loop, &(eddy_ns){0});
    if (fd == -ENOTSUP)
        skip_test("%s", eddy_last_error());
    CHECK_EQ(poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0), 0);
    write_text(pair.far, "x");
    await_fd(fd, POLLIN);
    tick_now(loop);
    CHECK_EQ(calls, 1);
}

static pid_t child;

static bool fork_and_go_on(eddy_loop *loop, int step)
{
    if (!step && (child = fork_child()))
        CHECK_OK(wait_for_child(child));
    return write_five_bytes(loop, step);
}

TEST(long_runs, go_on_in_both_processes_after_a_fork)
{
    require_fork(loop);
    watch_both(loop);
    run_long(loop, fork_and_go_on);
    if (!child)
        _exit(0);
}

static void make_room(eddy_loop *loop, eddy_timer timer, void *arg)
{
    CHECK_LE(counters_of(loop).ticks, 8);
    CHECK_EQ(calls, 1);
    drain_fd(pair.far);
}

static bool fill_twice(eddy_loop *loop, int fd, void *arg)
{
    fill_fd(fd);
    return ++calls < 2;
}

static bool half_close(eddy_loop *loop, int step)
{
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_OK(eddy_enable_counters(loop, true));
    CHECK(eddy_add_timer(loop, EDDY_MS(5), make_room, NULL));
    return false;
}

TEST(long_runs, a_blocked_writer_sleeps_through_a_half_close)
{
    pair = open_socket_pair();
    write_text(pair.far, "unread");
    CHECK_OK(eddy_add_writer(loop, pair.near, fill_twice, NULL));
    run_long(loop, half_close);
    CHECK_EQ(calls, 2);
}

static void trace_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    for (size_t i = 0; i < size; i++) {
        trace("%c", data[i]);
        if (data[i] == '.')
            eddy_stream_close(stream);
    }
}

static void trace_end(eddy_stream *stream, void *arg)
{
    trace("end");
}

static void open_tcp_stream(eddy_loop *loop)
{
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers, .data = trace_data, .end = trace_end};
    pair = open_tcp_pair();
    CHECK_OK(setsockopt(pair.far, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    CHECK(eddy_stream_open(loop, hand_over(pair.near), EDDY_STREAM_READ, &handlers, NULL));
    tick_now(loop);
    break_in(loop);
}

static bool write_twice_and_end(eddy_loop *loop, int step)
{
    if (step < 2) {
        write_text(pair.far, "a");
        await_fd(pair.near, POLLIN);
    }
    if (step == 1)
        CHECK_OK(shutdown(pair.far, SHUT_WR));
    return stop_at(loop, step, 8);
}

TEST(long_runs, a_stream_sees_an_end_that_comes_with_its_input)
{
    open_tcp_stream(loop);
    run_long(loop, write_twice_and_end);
    CHECK_TRACE("a a end");
}

static bool write_round_an_urgent_byte(eddy_loop *loop, int step)
{
    CHECK_EQ(send(pair.far, "a!", 2, MSG_OOB), 2);
    write_text(pair.far, ".");
    return false;
}

TEST(long_runs, a_stream_gets_what_is_behind_an_urgent_byte)
{
    open_tcp_stream(loop);
    run_long(loop, write_round_an_urgent_byte);
    CHECK_TRACE("a .");
}
