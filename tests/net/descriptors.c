/* Streams over each kind of descriptor. */
#include "peer.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

static struct record record;

static void check_broken_pipe(eddy_loop *loop, int fd, int peer, bool as_file)
{
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    CHECK_OK(close(hand_over(peer)));
    record = (struct record){0};
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(fd), EDDY_STREAM_WRITE, &recording, &record);
    /* Long enough to go by sendfile(). */
    size_t length = 100000;
    int file = open_temporary_file("");
    CHECK_OK(ftruncate(file, (off_t)length));
    CHECK_OK(as_file ? eddy_stream_send_file(stream, file, 0, length)
                     : eddy_stream_write(stream, "text", 4));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.error, -EPIPE);
    CHECK_EQ(record.closes, 1);
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_DFL);
}

TEST(descriptors, a_gone_reader_is_an_error_and_no_signal)
{
    for (int as_file = 0; as_file < 2; as_file++) {
        struct pipe_ends ends = open_pipe();
        check_broken_pipe(loop, ends.writer, ends.reader, as_file);
        struct socket_pair pair = open_socket_pair();
        check_broken_pipe(loop, pair.near, pair.far, as_file);
    }
    sigset_t mask;
    CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    CHECK(!sigismember(&mask, SIGPIPE));
}

TEST(descriptors, the_programs_own_pending_sigpipe_is_kept)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGPIPE);
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &signals, NULL));
    CHECK_OK(raise(SIGPIPE));
    struct pipe_ends ends = open_pipe();
    check_broken_pipe(loop, ends.writer, ends.reader, false);
    CHECK_OK(sigpending(&signals));
    CHECK(sigismember(&signals, SIGPIPE));
}

static void check_blocking(eddy_loop *loop, int reader, int writer)
{
    CHECK_OK(fcntl(reader, F_SETFL, 0));
    CHECK_OK(fcntl(writer, F_SETFL, 0));
    record = (struct record){0};
    CHECK(eddy_stream_open(loop, dup(reader), EDDY_STREAM_READ, &checking, &record));
    eddy_stream *out = eddy_stream_open(loop, hand_over(writer), EDDY_STREAM_WRITE, NULL, NULL);
    CHECK_EQ(eddy_stream_write(out, pattern(0), 2 * MB), EDDY_STREAM_FULL);
    CHECK(tick(loop));
    CHECK(!(fcntl(reader, F_GETFL) & O_NONBLOCK) && !(fcntl(writer, F_GETFL) & O_NONBLOCK));
    eddy_stream_end(out);
    CHECK_OK(eddy_run(loop));
    CHECK(record.received == 2 * MB && record.ends == 1 && record.closes == 1);
}

TEST(descriptors, blocking_ones_stay_blocking_and_never_block)
{
    struct pipe_ends ends = open_pipe();
    check_blocking(loop, ends.reader, ends.writer);
    struct socket_pair pair = open_socket_pair();
    check_blocking(loop, pair.near, pair.far);
}

TEST(descriptors, one_file_is_copied_to_another)
{
    int source = open_temporary_file(""), target = open_temporary_file("");
    CHECK_EQ(pwrite(source, pattern(0), MB, 0), MB);
    eddy_stream *in = eddy_stream_open(loop, hand_over(source), EDDY_STREAM_READ, NULL, NULL);
    eddy_stream *out = eddy_stream_open(loop, dup(target), EDDY_STREAM_WRITE, &recording, &record);
    CHECK_EQ(eddy_stream_write(in, "x", 1), -EPIPE);
    CHECK_OK(eddy_stream_pipe(in, out, 0));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(record.closes, 1);
    CHECK_EQ(lseek(target, 0, SEEK_SET), 0);
    CHECK_EQ(read_pattern_to_end(loop, target), MB);
}

TEST(descriptors, a_terminal_works_both_ways_and_ends)
{
    static struct record screen;
    int master = posix_openpt(O_RDWR | O_NOCTTY);
    if (master < 0)
        skip_test("there are no pseudo-terminals");
    CHECK(grantpt(master) == 0 && unlockpt(master) == 0);
    int slave = open(ptsname(master), O_RDWR | O_NOCTTY);
    eddy_stream *user = eddy_stream_open(loop, master, EDDY_STREAM_DUPLEX, &recording, &screen);
    eddy_stream *program = eddy_stream_open(loop, slave, EDDY_STREAM_DUPLEX, &recording, &record);
    CHECK_OK(eddy_stream_printf(user, "typed\n"));
    RUN_UNTIL(loop, record.received == 6);
    CHECK_OK(eddy_stream_printf(program, "shown"));
    RUN_UNTIL(loop, strstr(screen.text, "shown"));
    eddy_stream_end(program);
    RUN_UNTIL(loop, screen.ends);
    CHECK(record.closes == 1 && screen.errors == 0);
    eddy_stream_close(user);
}

TEST(descriptors, unsuitable_ones_are_refused_and_left_open)
{
    struct pipe_ends ends = open_pipe();
    CHECK(!eddy_stream_open(loop, -1, EDDY_STREAM_READ, NULL, NULL) && errno == EBADF);
    CHECK(!eddy_stream_open(loop, ends.reader, 0, NULL, NULL) && errno == EINVAL);
    CHECK(!eddy_stream_open(loop, ends.writer, EDDY_STREAM_READ, NULL, NULL) && errno == EBADF);
    CHECK(!eddy_stream_open(loop, ends.reader, EDDY_STREAM_DUPLEX, NULL, NULL));
    CHECK_CONTAINS(eddy_last_error(), "isn't open for writing");
    CHECK(fd_is_open(ends.reader));

    char text[EDDY_ADDRESS_SIZE];
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(ends.reader), EDDY_STREAM_READ, NULL, NULL);
    CHECK_EQ(eddy_stream_peer_address(stream, text, sizeof text), -ENOTSOCK);
    CHECK_STR(text, "");
}

TEST(descriptors, two_streams_can_write_one_borrowed_descriptor)
{
    struct socket_pair pair = open_socket_pair();
    struct record records[2] = {{0}};
    for (int i = 0; i < 2; i++) {
        eddy_stream *stream = eddy_stream_open(
            loop, pair.near, EDDY_STREAM_WRITE | EDDY_STREAM_BORROW, &recording, &records[i]);
        CHECK_GE(eddy_stream_write_owned(stream, pattern(0), MB, NULL, NULL), 0);
        eddy_stream_end(stream);
    }
    static char buffer[64 * 1024];
    size_t total = 0;
    for (int turns = 0; total < 2 * MB; turns++) {
        CHECK_LE(turns, 100000);
        tick_now(loop);
        ssize_t size = recv(pair.far, buffer, sizeof buffer, MSG_DONTWAIT);
        total += size > 0 ? (size_t)size : 0;
    }
    RUN_UNTIL(loop, records[0].closes && records[1].closes);
    CHECK(!records[0].errors && !records[1].errors);
}

TEST(descriptors, a_pipe_from_a_huge_file_that_is_closed_early_is_a_failure)
{
    const uint64_t size = (uint64_t)3 << 30;
    int file = open_temporary_file("");
    CHECK_OK(ftruncate(file, (off_t)size));
    eddy_stream *from = eddy_stream_open(loop, hand_over(file), EDDY_STREAM_READ, NULL, NULL);
    uint64_t arrived = eddy_stream_arrived(from);
    CHECK_OK(
        eddy_stream_pipe(from, open_stream(loop, open_socket_pair().near, &recording, &record), 0));
    eddy_stream_close(from);
    RUN_UNTIL(loop, record.closes);
    CHECK_EQ(record.error, -ECANCELED);
    CHECK_EQ(arrived, size);
}

TEST(descriptors, a_pair_that_is_closed_with_input_unread_resets_as_tcp_does)
{
    eddy_stream *ends[2];
    CHECK_OK(eddy_stream_pair(loop, ends));
    CHECK_OK(eddy_stream_set_handlers(ends[0], &recording, &record));
    CHECK_OK(eddy_stream_write(ends[0], "unread", 6));
    RUN_UNTIL(loop, eddy_stream_arrived(ends[1]));
    eddy_stream_close(ends[1]);
    RUN_UNTIL(loop, record.ends || record.closes);
    CHECK_EQ(record.error, -ECONNRESET);
}
