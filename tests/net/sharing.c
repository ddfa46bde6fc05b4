/* What other processes share with this one: file flags, standard descriptors, sockets and ports. */
#include "peer.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

static struct record record;

static struct pipe_ends open_raw_terminal(bool writes_to_master)
{
    int master = close_after_test(posix_openpt(O_RDWR | O_NOCTTY));
    CHECK(grantpt(master) == 0 && unlockpt(master) == 0);
    int slave = close_after_test(open(ptsname(master), O_RDWR | O_NOCTTY));
    struct termios mode;
    CHECK_OK(tcgetattr(slave, &mode));
    cfmakeraw(&mode);
    CHECK_OK(tcsetattr(slave, TCSANOW, &mode));
    return writes_to_master ? (struct pipe_ends){slave, master} : (struct pipe_ends){master, slave};
}

static struct pipe_ends open_named_pipe(void)
{
    const char *path = scratch_path();
    CHECK_OK(mkfifo(path, 0600));
    struct pipe_ends ends = {close_after_test(open(path, O_RDONLY | O_NONBLOCK)), -1};
    ends.writer = close_after_test(open(path, O_WRONLY));
    CHECK_OK(unlink(path));
    remove_scratch_folder();
    return ends;
}

static _Atomic bool is_over;

static void *watch_flags(void *arg)
{
    const struct pipe_ends *ends = arg;
    while (!is_over)
        CHECK(!((fcntl(ends->reader, F_GETFL) | fcntl(ends->writer, F_GETFL)) & O_NONBLOCK));
    return NULL;
}

/* Both ends are on one loop, so a call that waited would wait for ever. */
THREADED_TEST(sharing, a_blocking_file_is_never_waited_on_and_never_made_non_blocking)
{
    struct socket_pair sockets = open_socket_pair();
    struct pipe_ends kinds[] = {open_pipe(),
                                open_named_pipe(),
                                open_raw_terminal(false),
                                open_raw_terminal(true),
                                {sockets.near, sockets.far}};
    int file = open_temporary_file("");
    CHECK_EQ(write(file, pattern(0), 300000), 300000);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        CHECK(fcntl(kinds[i].reader, F_SETFL, 0) == 0 && fcntl(kinds[i].writer, F_SETFL, 0) == 0);
        is_over = false;
        pthread_t watcher = start_thread(watch_flags, &kinds[i]);
        record = (struct record){0};
        eddy_stream *in = eddy_stream_open(
            loop, kinds[i].reader, EDDY_STREAM_READ | EDDY_STREAM_BORROW, &checking, &record);
        eddy_stream *out = eddy_stream_open(loop, kinds[i].writer,
                                            EDDY_STREAM_WRITE | EDDY_STREAM_BORROW, NULL, NULL);
        CHECK_GE(eddy_stream_send_file(out, file, 0, 300000), 0);
        CHECK_GE(eddy_stream_write(out, pattern(300000), 100000), 0);
        eddy_stream_end(out);
        RUN_UNTIL(loop, record.received == 400000);
        eddy_stream_close(in);
        CHECK_OK(eddy_run(loop));
        is_over = true;
        join_thread(watcher);
        CHECK(!record.ends && fd_is_open(kinds[i].reader) && fd_is_open(kinds[i].writer));
    }
}

TEST(sharing, writing_to_a_terminal_whose_other_side_has_gone_fails)
{
    struct pipe_ends terminal = open_raw_terminal(true);
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(terminal.writer), EDDY_STREAM_WRITE, &recording, &record);
    eddy_stream_write_owned(stream, pattern(0), MB, NULL, NULL);
    tick_now(loop);
    CHECK_OK(close(hand_over(terminal.reader)));
    RUN_UNTIL(loop, record.closes);
    CHECK(record.errors);
}

static _Noreturn void print_and_free(int fd, int number, bool ends)
{
    CHECK_EQ(dup2(fd, number), number);
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_stream *out =
        eddy_stream_open(loop, ends ? number : dup(number), EDDY_STREAM_WRITE, NULL, NULL);
    eddy_stream_write_owned(out, pattern(0), MB, NULL, NULL);
    if (ends) {
        eddy_stream_end(out);
        CHECK_OK(eddy_run(loop));
        /* The number stays taken, and takes no output. */
        CHECK(fd_is_open(number) && write(number, "x", 1) < 0);
    }
    _exit(eddy_loop_free(loop) != 0);
}

TEST(sharing, standard_output_is_written_out_and_never_shut_down)
{
    require_fork(loop);
    for (int way = 0; way < 4; way++) {
        struct socket_pair pair = open_socket_pair();
        pid_t child = fork_child();
        if (child == 0)
            print_and_free(pair.near, 1 + way % 2, way / 2);
        for (size_t received = 0; received < MB;) {
            await_fd(pair.far, POLLIN);
            CHECK(read_pattern(pair.far, &received));
        }
        CHECK_OK(wait_for_child(child));
        write_text(pair.near, "next");
        CHECK_STR(read_text(pair.far), "next");
    }
}

static eddy_stream *printer;

static void print_last(void)
{
    eddy_stream_write(printer, pattern(3 * MB), 10);
}

static void print_and_exit(eddy_loop *loop, void *arg)
{
    eddy_stream_write(printer, pattern(MB), 2 * MB);
    CHECK_OK(atexit(print_last));
    exit(0);
}

static void *run_loop(void *loop)
{
    eddy_run(loop);
    return NULL;
}

static _Noreturn void print_through(int fd, int way)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    printer = eddy_stream_open(loop, fd, EDDY_STREAM_WRITE, NULL, NULL);
    eddy_stream_write(printer, pattern(0), MB);
    if (way == 0)
        print_and_exit(loop, NULL);
    CHECK_OK(eddy_immediate(loop, print_and_exit, NULL));
    pthread_t thread;
    if (way == 1 || SANITIZE_THREAD)
        eddy_run(loop);
    else if (pthread_create(&thread, NULL, run_loop, loop) == 0)
        pthread_join(thread, NULL);
    _exit(1);
}

TEST(sharing, exit_writes_standard_output_out)
{
    require_fork(loop);
    for (int way = 0; way < 3; way++) {
        struct pipe_ends ends = open_pipe();
        pid_t child = fork_child();
        if (child == 0)
            print_through(dup2(ends.writer, STDOUT_FILENO), way);
        CHECK_OK(close(hand_over(ends.writer)));
        size_t received = 0;
        do
            await_fd(ends.reader, POLLIN);
        while (read_pattern(ends.reader, &received));
        CHECK_OK(wait_for_child(child));
        CHECK_EQ(received, 3 * MB + 10);
    }
}

TEST(sharing, exit_writes_files_out_and_a_child_s_exit_repeats_nothing)
{
    require_fork(loop);
    int file = open_temporary_file("");
    CHECK_OK(eddy_stream_write(eddy_stream_open(loop, dup(file), EDDY_STREAM_WRITE, NULL, NULL),
                               "parent", 6));
    pid_t child = fork_child();
    if (child == 0)
        print_through(file, 1);
    CHECK_OK(wait_for_child(child));
    CHECK_EQ(lseek(file, 0, SEEK_CUR), 3 * MB + 10);
}

static void check_fd(eddy_stream *stream, void *arg)
{
    CHECK_GE(eddy_stream_fd(stream), 3);
    record.connects++;
}

TEST(sharing, sockets_stay_off_the_standard_descriptors)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .connect = check_fd};
    int input = close_after_test(fcntl(0, F_DUPFD_CLOEXEC, 3));
    CHECK_OK(close(0));
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, check_fd, NULL));
    eddy_stream *streams[2];
    for (int i = 0; i < 2; i++)
        streams[i] = eddy_connect(loop, eddy_server_address(server), NULL, &handlers, NULL);
    RUN_UNTIL(loop, record.connects == 4);
    for (int i = 0; i < 2; i++)
        CHECK_OK(eddy_stream_write(streams[i], "x", 1));
    tick_now(loop);
    CHECK(!fd_is_open(0));
    CHECK_EQ(dup2(input, 0), 0);
}

TEST(sharing, a_socket_for_messages_is_refused)
{
    for (int i = 0; i < 2; i++) {
        int fd = close_after_test(socket(AF_UNIX, i ? SOCK_SEQPACKET : SOCK_DGRAM, 0));
        CHECK(!eddy_stream_open(loop, fd, EDDY_STREAM_DUPLEX, NULL, NULL));
        CHECK_EQ(errno, EPROTOTYPE);
        CHECK_CONTAINS(eddy_last_error(), "socket for messages");
    }
}

static void never(eddy_stream *stream, void *arg)
{
    FAIL("a connection came");
}

TEST(sharing, a_loop_that_isn_t_running_takes_no_input_and_no_connection)
{
    struct socket_pair pair = open_tcp_pair();
    open_stream(loop, pair.near, &recording, &record);
    eddy_server *server = eddy_listen(loop, "0", NULL);
    CHECK_OK(eddy_server_on_connection(server, never, NULL));
    eddy_tick(loop, EDDY_MS(1));
    write_text(pair.far, "for another process");
    connect_to_loopback(eddy_server_port(server));
    await_fd(eddy_server_fd(server), POLLIN);
    close_after_test(accept(eddy_server_fd(server), NULL, NULL));
    await_fd(pair.near, POLLIN);
    CHECK_STR(read_text(pair.near), "for another process");
    tick_now(loop);
    CHECK(!record.received && !record.errors);
}

static _Noreturn void listen_and_tell_port(int fd)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    int port = eddy_server_port(eddy_listen(loop, "0", NULL));
    eddy_tick(loop, EDDY_MS(1));
    CHECK_EQ(write(fd, &port, sizeof port), sizeof port);
    _exit(eddy_run(loop));
}

TEST(sharing, a_killed_server_s_port_is_free_once_it_has_been_waited_for)
{
    require_fork(loop);
    struct pipe_ends ports = open_pipe();
    for (int port, i = 0; i < 5; i++) {
        pid_t child = fork_child();
        if (child == 0)
            listen_and_tell_port(ports.writer);
        await_fd(ports.reader, POLLIN);
        CHECK_EQ(read(ports.reader, &port, sizeof port), sizeof port);
        CHECK_OK(kill(child, SIGKILL));
        wait_for_child(child);
        listen_on_loopback(&port);
    }
}

TEST(sharing, a_child_s_own_write_is_kept_and_its_parent_s_is_not_repeated)
{
    require_fork(loop);
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, NULL, NULL);
    CHECK_OK(eddy_stream_write(stream, "parent", 6));
    for (int in_place = 0; in_place < 2; in_place++) {
        pid_t child = fork_child();
        if (child == 0) {
            if (in_place)
                *eddy_stream_reserve(stream, 1) = 'b';
            CHECK_OK(in_place ? eddy_stream_commit(stream, 1) : eddy_stream_write(stream, "a", 1));
            _exit(eddy_run(loop));
        }
        CHECK_OK(wait_for_child(child));
    }
    CHECK_OK(eddy_run(loop));
    CHECK_STR(read_text(pair.far), "abparent");
}
