/* Descriptors that travel with the bytes. */
#include "rig.h"

#include "support/scrambler.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>

static int write_with_fd(eddy_stream *stream, const void *data, size_t size, int number)
{
    int fd = numbered_fd(number), result = eddy_stream_write_fds(stream, data, size, &fd, 1);
    close(fd);
    return result;
}

TEST(passing, descriptors_come_just_before_the_first_byte_of_their_write)
{
    struct socket_pair pair = open_socket_pair();
    write_text(pair.far, "earlier");
    send_with_fd(pair.far, "first", 1);
    send_with_fd(pair.far, "second", 2);
    write_text(pair.far, "x");
    send_with_fd(pair.far, "y", 3);
    close(pair.far);
    open_stream(loop, pair.near, &tracing, NULL);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("earlier fd1 first fd2 second x fd3 y close");
}

static void pause_after(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    tracing.data(stream, data, size, arg);
    eddy_stream_pause(stream);
}

TEST(passing, descriptors_keep_their_place_across_framing_and_pauses)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *sender = open_stream(loop, pair.far, NULL, NULL);
    CHECK_OK(eddy_stream_printf(sender, "a\nb\nc"));
    CHECK_OK(write_with_fd(sender, "c\nd\n", 4, 1));
    CHECK_OK(write_with_fd(sender, "e\n", 2, 2));
    eddy_stream_handlers pausing = tracing;
    pausing.data = pause_after;
    eddy_stream *stream = open_stream(loop, pair.near, &pausing, NULL);
    CHECK_OK(eddy_stream_read_lines(stream, 0, 0));
    const char *const steps[] = {"a", "b", "fd1 cc", "d", "fd2 e"};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        CHECK_OK(eddy_run(loop));
        CHECK_TRACE(steps[i]);
        eddy_stream_resume(stream);
    }
    CHECK_OK(eddy_loop_free(loop));
}

static int taken[EDDY_MOST_FDS];
static size_t taken_count;

static void take_all(eddy_stream *stream, int *fds, size_t count, void *arg)
{
    (void)stream, (void)arg;
    CHECK_LE(taken_count + count, EDDY_MOST_FDS);
    for (size_t i = 0; i < count; i++) {
        CHECK(fcntl(fds[i], F_GETFD) & FD_CLOEXEC);
        taken[taken_count++] = close_after_test(fds[i]);
        fds[i] = -1;
    }
}

static const eddy_stream_handlers *taking(void)
{
    static eddy_stream_handlers handlers;
    handlers = checking;
    handlers.fds = take_all;
    return &handlers;
}

TEST(passing, a_large_write_through_a_small_buffer_carries_its_descriptor_once)
{
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    eddy_stream *sender = open_stream(loop, pair.far, NULL, NULL);
    CHECK_OK(eddy_stream_set_buffers(sender, 4096, 0));
    CHECK_EQ(write_with_fd(sender, pattern(0), MB, 7), EDDY_STREAM_FULL);
    eddy_stream_end(sender);
    open_stream(loop, pair.near, taking(), &seen);
    RUN_UNTIL(loop, seen.ends);
    CHECK_EQ(seen.received, MB);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(taken_count, 1);
    CHECK_EQ(number_of(taken[0]), 7);
}

static void take_connection(eddy_stream *stream, void *seen)
{
    CHECK_OK(eddy_stream_set_handlers(stream, taking(), seen));
}

TEST(passing, the_most_descriptors_arrive_in_order_from_a_stream_that_is_connecting)
{
    require_fds(1000);
    char address[EDDY_ADDRESS_SIZE];
    snprintf(address, sizeof address, "unix:%s", scratch_path());
    struct record seen = {0};
    eddy_server *server = eddy_listen(loop, address, NULL);
    CHECK_OK(eddy_server_on_connection(server, take_connection, &seen));
    int fds[EDDY_MOST_FDS + 1];
    for (int i = 0; i <= EDDY_MOST_FDS; i++)
        fds[i] = close_after_test(numbered_fd(i));
    eddy_stream *sender = eddy_connect(loop, address, NULL, NULL, NULL);
    CHECK_EQ(eddy_stream_write_fds(sender, pattern(0), 1, fds, EDDY_MOST_FDS + 1), -EINVAL);
    CHECK_EQ(eddy_stream_write_fds(sender, pattern(0), 1, fds, EDDY_MOST_FDS), EDDY_STREAM_FULL);
    RUN_UNTIL(loop, seen.received);
    CHECK_EQ(taken_count, EDDY_MOST_FDS);
    for (int i = 0; i < EDDY_MOST_FDS; i++)
        CHECK_EQ(number_of(taken[i]), i);
    CHECK_OK(eddy_loop_free(loop));
    remove_scratch_folder();
}

TEST(passing, a_writer_is_told_to_wait_long_before_descriptors_run_out)
{
    struct socket_pair pair = open_socket_pair();
    struct record sent = {0}, seen = {0};
    eddy_stream *sender = open_stream(loop, pair.far, &recording, &sent);
    size_t count = 1;
    for (; write_with_fd(sender, "x", 1, 0) == 0; count++)
        CHECK_LE(count, 200);
    /* With no `fds` handler the bytes come, and the harness sees that nothing leaks. */
    open_stream(loop, pair.near, &recording, &seen);
    RUN_UNTIL(loop, sent.drains && seen.received == count);
    CHECK_OK(eddy_loop_free(loop));
}

TEST(passing, queued_and_unread_descriptors_are_closed_with_their_stream)
{
    struct socket_pair pair = open_socket_pair();
    struct pipe_ends ends = open_pipe();
    eddy_stream *sender = open_stream(loop, pair.far, NULL, NULL);
    eddy_stream *receiver = open_stream(loop, pair.near, &tracing, NULL);
    eddy_stream_pause(receiver);
    CHECK_OK(eddy_stream_write_fds(sender, "a", 1, &ends.writer, 1));
    tick_now(loop);
    CHECK_OK(eddy_stream_write_fds(sender, "b", 1, &ends.writer, 1));
    close(ends.writer);
    eddy_stream_abort(sender);
    eddy_stream_close(receiver);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("close");
    CHECK_STR(next_text(loop, ends.reader), "");
}

TEST(passing, a_full_descriptor_table_fails_the_stream_instead_of_losing_one_silently)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind only imitates the limit on descriptors");
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    open_stream(loop, pair.near, taking(), &seen);
    tick_now(loop);
    send_with_fd(pair.far, "x", 1);
    int lowest = dup(pair.far);
    close(lowest);
    struct rlimit usual;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &usual));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){(rlim_t)lowest, usual.rlim_max}));
    RUN_UNTIL(loop, seen.closes);
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &usual));
    CHECK_EQ(seen.error, -EMFILE);
    CHECK_EQ(seen.received + taken_count, 0);
}

TEST(passing, a_socket_that_also_gets_credentials_loses_nothing)
{
#ifdef SO_PASSCRED
    struct socket_pair pair = open_socket_pair();
    CHECK_OK(setsockopt(pair.near, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)));
    write_text(pair.far, "plain");
    send_with_fd(pair.far, "first", 1);
    write_text(pair.far, "last");
    close(pair.far);
    open_stream(loop, pair.near, &tracing, NULL);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("plain fd1 first last close");
#else
    (void)loop;
    skip_test("only Linux has SO_PASSCRED");
#endif
}

TEST(passing, bad_writes_are_refused_and_leave_the_stream_alone)
{
    struct socket_pair pair = open_socket_pair();
    int fds[] = {pair.far, numbered_fd(0)};
    close(fds[1]);
    eddy_stream *stream = open_stream(loop, pair.near, NULL, NULL), *memory[2];
    CHECK_EQ(eddy_stream_write_fds(stream, "x", 1, fds, 2), -EBADF);
    CHECK_EQ(eddy_stream_write_fds(stream, "", 0, fds, 1), -EINVAL);
    CHECK_EQ(eddy_stream_write_fds(stream, "x", 1, NULL, 1), -EINVAL);
    CHECK_EQ(eddy_stream_write_fds(NULL, "x", 1, fds, 1), -EINVAL);
    CHECK_OK(eddy_stream_write_fds(stream, "plain", 5, NULL, 0));
    CHECK_STR(next_text(loop, pair.far), "plain");

    CHECK_OK(eddy_stream_pair(loop, memory));
    CHECK(eddy_stream_push_filter(stream, &scrambler, NULL));
    eddy_stream *unable[] = {stream, memory[0],
                             open_stream(loop, open_tcp_pair().near, NULL, NULL)};
    for (size_t i = 0; i < 3; i++)
        CHECK_EQ(eddy_stream_write_fds(unable[i], "x", 1, fds, 1), -ENOTSUP);
    eddy_stream_abort(stream);
}

TEST(passing, a_connection_that_turns_out_to_be_tcp_fails)
{
    int port = 0;
    listen_on_loopback(&port);
    char address[32];
    snprintf(address, sizeof address, "%d", port);
    struct record seen = {0};
    CHECK_OK(write_with_fd(eddy_connect(loop, address, NULL, &recording, &seen), "x", 1, 1));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(seen.error, -ENOTSUP);
}

#ifdef __linux__
static void count_fds(eddy_stream *stream, int *fds, size_t count, void *arg)
{
    (void)stream, (void)arg;
    for (size_t i = 0; i < count; i++) {
        taken_count += close(fds[i]) == 0;
        fds[i] = -1;
    }
}

TEST(passing, a_sender_waits_while_too_many_are_unread)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind only imitates the limit on descriptors");
    struct socket_pair pair = open_socket_pair();
    struct rlimit usual;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &usual));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, usual.rlim_max}));
    /* Root has no limit. The count is the real user's, so each run takes a user of its own. */
    uid_t stranger = 100000 + (uid_t)getpid();
    if (getuid() != 0 || setresuid(stranger, stranger, 0) < 0)
        skip_test("it takes root to become a user who has nothing else unread");
    int fds[32];
    for (size_t i = 0; i < 32; i++)
        fds[i] = STDERR_FILENO;
    static struct record sent, received;
    eddy_stream *sender = open_stream(loop, pair.near, &recording, &sent);
    for (size_t i = 0; i < 7; i++) {
        CHECK(eddy_stream_write_fds(sender, "x", 1, fds, 32) >= 0);
        CHECK(eddy_tick(loop, 0) >= 0);
        CHECK_STR(sent.message, "");
    }
    CHECK_EQ(eddy_stream_queued(sender), 2);
    eddy_stream_end(sender);
    static eddy_stream_handlers counting;
    counting = recording;
    counting.fds = count_fds;
    open_stream(loop, pair.far, &counting, &received);
    RUN_UNTIL(loop, received.ends || received.errors || sent.errors);
    CHECK_OK(setresuid(0, 0, 0));
    CHECK_EQ(taken_count, 7 * 32);
    CHECK(!sent.errors && !received.errors);
}
#endif

static void count_and_leave(eddy_stream *stream, int *fds, size_t count, void *arg)
{
    taken_count += count;
}

TEST_ONCE(excess, descriptors_that_nobody_takes_do_not_pile_up)
{
    require_fds(1000);
    eddy_loop *loop = eddy_loop_new(NULL);
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    eddy_stream_handlers leaving = recording;
    leaving.fds = count_and_leave;
    eddy_stream *sender = open_stream(loop, pair.far, NULL, NULL);
    /* They all come within one line, which never ends. */
    CHECK_OK(eddy_stream_read_lines(open_stream(loop, pair.near, &leaving, &seen), 0, 0));
    int fds[EDDY_MOST_FDS] = {close_after_test(numbered_fd(0))};
    for (size_t i = 1; i < EDDY_MOST_FDS; i++)
        fds[i] = fds[0];
    CHECK_EQ(eddy_stream_write_fds(sender, "x", 1, fds, SIZE_MAX / 8), -EINVAL);
    size_t before = for_each_new_fd(NULL);
    forget_peak();
    for (size_t round = 1; round <= 40; round++) {
        CHECK_GE(eddy_stream_write_fds(sender, "x", 1, fds, EDDY_MOST_FDS), 0);
        RUN_UNTIL(loop, taken_count == round * EDDY_MOST_FDS);
    }
    CHECK_LE(for_each_new_fd(NULL), before + 2);
    CHECK_LE(peak_growth(), MB / 4);
    CHECK_OK(eddy_loop_free(loop));
}
