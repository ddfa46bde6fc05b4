/* Taking a descriptor back, borrowing one, and moving a connection to another loop. */
#include "../process/ptys.h"
#include "rig.h"

#include "support/scrambler.h"

#include <poll.h>
#include <stdatomic.h>

static int returned;

static void note_detached(int fd, const char *input, size_t size, void *arg)
{
    (void)arg;
    returned = fd < 0 ? fd : close_after_test(fd);
    trace("detached(%.*s)", (int)size, input);
}

static void detach_at_once(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    tracing.data(stream, data, size, arg);
    CHECK_GE(eddy_stream_write(stream, pattern(0), 4 * MB), 0);
    CHECK_OK(eddy_stream_detach(stream, note_detached, NULL));
    CHECK_EQ(eddy_stream_detach(stream, note_detached, NULL), -EPIPE);
}

TEST(detach, gives_the_unread_input_after_sending_all_that_was_queued)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream_handlers handlers = tracing;
    handlers.data = detach_at_once;
    CHECK_OK(eddy_stream_read_lines(open_stream(loop, pair.near, &handlers, NULL), 0, 0));
    write_text(pair.far, "go\nrest\nand mo");
    tick(loop);
    write_text(pair.far, "re");
    for (size_t offset = 0; offset < 4 * MB || !returned; tick_now(loop))
        CHECK(read_pattern(pair.far, &offset));
    CHECK_TRACE("go close detached(rest\nand mo)");
    CHECK_EQ(returned, pair.near);
    CHECK_STR(next_text(loop, returned), "re");
    write_text(returned, "still open");
    CHECK_STR(next_text(loop, pair.far), "still open");
    CHECK(!tick_now(loop));
}

TEST(detach, gives_what_was_put_back_and_then_a_partial_message)
{
    struct pipe_ends ends = open_pipe();
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(ends.reader), EDDY_STREAM_READ, &tracing, NULL);
    CHECK_OK(eddy_stream_read_exactly(stream, 100, 0));
    write_text(ends.writer, "part");
    size_t size = 0;
    while (eddy_stream_unfinished(stream, &size), !size)
        tick(loop);
    CHECK_OK(eddy_stream_unread(stream, "back ", 5));
    CHECK_OK(eddy_stream_detach(stream, note_detached, NULL));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("close detached(back part)");
    CHECK_EQ(returned, ends.reader);
}

static void detach_after_line(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    tracing.data(stream, data, size, arg);
    CHECK_OK(eddy_stream_detach(stream, note_detached, NULL));
}

THREADED_TEST(detach, leaves_a_file_where_the_stream_had_come_to)
{
    eddy_stream_handlers handlers = tracing;
    handlers.data = detach_after_line;
    int fd = hand_over(open_temporary_file("head\nbody"));
    CHECK_OK(eddy_stream_read_lines(eddy_stream_open(loop, fd, EDDY_STREAM_READ, &handlers, NULL),
                                    0, 0));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("head close detached(body)");

    eddy_stream *writer = eddy_stream_open(loop, returned, EDDY_STREAM_WRITE, NULL, NULL);
    CHECK_OK(eddy_stream_printf(writer, " tail"));
    CHECK_OK(eddy_stream_detach(writer, note_detached, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(lseek(returned, 0, SEEK_SET), 0);
    CHECK_STR(read_text(returned), "head\nbody tail");
}

TEST(detach, reports_a_failure_and_closes_the_descriptor)
{
    for (int is_aborted = 0; is_aborted < 2; is_aborted++) {
        struct socket_pair pair = open_socket_pair();
        eddy_stream *stream = open_stream(loop, pair.near, &tracing, NULL);
        eddy_stream_write(stream, pattern(0), 4 * MB);
        CHECK_OK(eddy_stream_detach(stream, note_detached, NULL));
        tick_now(loop);
        if (is_aborted)
            eddy_stream_abort(stream);
        else
            close(pair.far);
        CHECK_OK(eddy_run(loop));
        CHECK_TRACE(is_aborted ? "close detached()" : "error close detached()");
        CHECK(returned < 0 && !fd_is_open(pair.near));
    }
}

TEST(detach, puts_a_terminal_back)
{
    struct pty pty = open_pty();
    struct termios before = settings_of(pty.slave);
    eddy_stream *stream = open_stream(loop, pty.slave, NULL, NULL);
    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_BINARY));
    CHECK_OK(eddy_stream_detach(stream, note_detached, NULL));
    CHECK_OK(eddy_run(loop));
    check_settings(returned, before);
}

TEST(detach, is_refused_where_more_than_a_descriptor_is_at_stake)
{
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, NULL, NULL), *memory[2];
    CHECK_OK(eddy_stream_pair(loop, memory));
    CHECK_EQ(eddy_stream_detach(memory[0], note_detached, NULL), -ENOTSUP);
    CHECK_EQ(eddy_stream_detach(NULL, note_detached, NULL), -EINVAL);
    CHECK_EQ(eddy_stream_detach(stream, NULL, NULL), -EINVAL);
    CHECK_OK(eddy_stream_pipe(stream, memory[0], 0));
    CHECK_EQ(eddy_stream_detach(stream, note_detached, NULL), -EBUSY);
    eddy_stream_unpipe(stream);
    CHECK(eddy_stream_push_filter(stream, &scrambler, &(struct scrambling){.is_one_way = true}));
    CHECK_EQ(eddy_stream_detach(stream, note_detached, NULL), -ENOTSUP);
    char address[32];
    snprintf(address, sizeof address, "%d", refusing_port());
    CHECK_EQ(eddy_stream_detach(eddy_connect(loop, address, NULL, NULL, NULL), note_detached, NULL),
             -ENOTCONN);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("");
}

TEST(borrow, neither_ending_nor_aborting_touches_the_connection)
{
    struct socket_pair pair = open_tcp_pair();
    void (*const endings[])(eddy_stream *) = {eddy_stream_end, eddy_stream_finish,
                                              eddy_stream_close, eddy_stream_abort};
    for (size_t i = 0; i < 4; i++) {
        eddy_stream *stream = eddy_stream_open(
            loop, pair.near, EDDY_STREAM_DUPLEX | EDDY_STREAM_BORROW, &tracing, NULL);
        CHECK_OK(eddy_stream_printf(stream, "sent"));
        CHECK_STR(next_text(loop, pair.far), "sent");
        endings[i](stream);
        CHECK_OK(eddy_run(loop));
        CHECK_TRACE("close");
        write_text(pair.near, "mine");
        CHECK_STR(next_text(loop, pair.far), "mine");
    }
    CHECK_EQ(socket_option(pair.near, SOL_SOCKET, SO_KEEPALIVE), 0);
    close(pair.near);
    CHECK_STR(next_text(loop, pair.far), "");
}

static eddy_loop *arrived_on;

static void trace_arrival(eddy_stream *stream, void *arg)
{
    (void)arg;
    trace(stream ? "arrived" : "lost");
    if (stream) {
        arrived_on = eddy_stream_loop(stream);
        CHECK_OK(eddy_stream_set_handlers(stream, &tracing, NULL));
    }
}

static void move_at_once(eddy_stream *stream, int *fds, size_t count, void *inbox)
{
    tracing.fds(stream, fds, count, NULL);
    CHECK_OK(eddy_stream_move(stream, inbox, trace_arrival, NULL));
}

TEST(move, takes_the_input_and_its_descriptors_along)
{
    eddy_loop *other = eddy_loop_new(NULL);
    eddy_inbox *inbox = eddy_inbox_new(other);
    CHECK_CONTAINS(dump_of(other), "inbox");
    struct socket_pair pair = open_socket_pair();
    send_with_fd(pair.far, "a", 1);
    send_with_fd(pair.far, "b", 2);
    close(pair.far);
    eddy_stream_handlers handlers = tracing;
    handlers.fds = move_at_once;
    open_stream(loop, pair.near, &handlers, inbox);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("fd1 close");
    eddy_inbox_free(inbox);
    CHECK_OK(eddy_run(other));
    CHECK_TRACE("arrived a fd2 b close");
    CHECK(arrived_on == other);
    CHECK_OK(eddy_loop_free(other));
}

TEST(move, survives_the_other_loop_being_freed_at_any_point)
{
    const char *const outcomes[] = {"kept", "close arrived kept", "close lost"};
    for (int point = 0; point < 3; point++) {
        eddy_loop *other = eddy_loop_new(NULL);
        eddy_inbox *inbox = eddy_inbox_new(other);
        struct socket_pair pair = open_tcp_pair();
        eddy_stream *stream = open_stream(loop, pair.near, &tracing, NULL);
        CHECK_OK(eddy_stream_unread(stream, "kept", 4));
        if (point == 0)
            CHECK_OK(eddy_loop_free(other));
        CHECK_EQ(eddy_stream_move(stream, inbox, trace_arrival, NULL), point ? 0 : -ECANCELED);
        eddy_stream_resume(stream);
        if (point == 2)
            CHECK_OK(eddy_run(loop));
        if (point)
            CHECK_OK(eddy_loop_free(other));
        eddy_inbox_free(inbox);
        for (int i = 0; i < 3; i++)
            tick_now(loop);
        CHECK_TRACE(outcomes[point]);
        if (point == 2) {
            await_fd(pair.far, POLLIN);
            CHECK(read(pair.far, &(char){0}, 1) < 0 && errno == ECONNRESET);
        }
        close(pair.far);
        CHECK_OK(eddy_run(loop));
        take_trace();
    }
}

TEST(move, a_child_leaves_the_streams_in_its_parents_inbox_alone)
{
    require_fork(loop);
    eddy_inbox *inbox = eddy_inbox_new(loop);
    struct socket_pair pair = open_tcp_pair();
    CHECK_OK(
        eddy_stream_move(open_stream(loop, pair.near, NULL, NULL), inbox, trace_arrival, NULL));
    tick_now(loop);
    pid_t child = fork_child();
    if (!child) {
        CHECK_OK(eddy_loop_free(loop));
        CHECK_TRACE("lost");
        _exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
    eddy_inbox_free(inbox);
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    struct linger linger;
    CHECK_OK(getsockopt(pair.near, SOL_SOCKET, SO_LINGER, &linger, &(socklen_t){sizeof linger}));
    CHECK(!linger.l_onoff);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("arrived close");
}

enum {
    TRAVELLERS = 40
};
static atomic_int outcomes;

static void count_outcome(eddy_stream *stream, void *arg)
{
    (void)arg;
    eddy_stream_close(stream);
    outcomes++;
}

static void *take_some_and_go(void *loop)
{
    RUN_UNTIL(loop, outcomes >= TRAVELLERS / 4);
    CHECK_OK(eddy_loop_free(loop));
    return NULL;
}

THREADED_TEST(move, races_with_the_freeing_of_the_other_loop)
{
    eddy_loop *other = eddy_loop_new(NULL);
    eddy_inbox *inbox = eddy_inbox_new(other);
    pthread_t thread = start_thread(take_some_and_go, other);
    for (int i = 0; i < TRAVELLERS; i++) {
        int fds[2];
        CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
        close(fds[1]);
        eddy_stream *stream = eddy_stream_open(loop, fds[0], EDDY_STREAM_DUPLEX, NULL, NULL);
        if (eddy_stream_move(stream, inbox, count_outcome, NULL) == -ECANCELED)
            count_outcome(stream, NULL);
        CHECK_OK(eddy_run(loop));
    }
    eddy_inbox_free(inbox);
    join_thread(thread);
    CHECK_EQ(outcomes, TRAVELLERS);
}
