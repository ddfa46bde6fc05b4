/* Which descriptors a child gets, and in what state. */
#include "children.h"
#include "ptys.h"

#include "support/sandbox.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* What tests/process-probe prints: each open descriptor, with an "n" if it is non-blocking. */
static const char *probe(eddy_loop *loop, const eddy_spawn_options *options)
{
    eddy_spawn_options recorded = *options;
    recorded.output = (eddy_stdio)RECORDED;
    return run_child(loop, ARGV(build_path("tests/process/probe")), &recorded)->output;
}

static void check_only_those_asked_for(eddy_loop *loop)
{
    int inheritable = move_fd(open_temporary_file(""), 77), private = open_temporary_file("");
    CHECK_OK(fcntl(inheritable, F_SETFD, 0));
    private = move_fd(private, 90);
    CHECK_OK(fcntl(private, F_SETFD, FD_CLOEXEC));
    CHECK_OK(fcntl(inheritable, F_SETFL, 0));
    CHECK_OK(fcntl(private, F_SETFL, O_NONBLOCK));

    CHECK_STR(probe(loop, OPTIONS(.folder = NULL)), "0 1 2");
    eddy_child_fd list[] = {{.fd = private}, {.fd = private, .as = 3}};
    CHECK_STR(probe(loop, OPTIONS(.fds = list, .fd_count = 2)), "0 1 2 3n 90n");
    const char *all = probe(loop, OPTIONS(.inherit_fds = true));
    CHECK_CONTAINS(all, " 77");
    CHECK_LACKS(all, " 90");
    CHECK_EQ(fcntl(private, F_GETFD), FD_CLOEXEC);
}

TEST(descriptors, a_child_gets_only_those_asked_for)
{
    check_only_those_asked_for(loop);
}

#ifdef SYS_close_range
TEST(descriptors, a_child_gets_only_those_asked_for_on_an_old_kernel)
{
    deny_call(SYS_close_range, ENOSYS);
    check_only_those_asked_for(loop);
}
#endif

TEST(descriptors, numbers_can_be_swapped_and_can_cover_the_librarys_own)
{
    enum {
        FIRST = 3,
        COUNT = 60
    };
    int a = move_fd(open_temporary_file("a\n"), 80), b = move_fd(open_temporary_file("b\n"), 81);
    eddy_child_fd list[COUNT + 2] = {[COUNT] = {a, b}, {b, a}};
    for (int i = 0; i < COUNT; i++)
        list[i] = (eddy_child_fd){.fd = i == 2 ? b : a, .as = FIRST + i};
    eddy_spawn_options *options = OPTIONS(.fds = list, .fd_count = COUNT + 2);
    CHECK_STR(script_output(loop, "cat <&5; cat <&9", options), "b\na\n");
    CHECK_OK(lseek(a, 0, SEEK_SET) + lseek(b, 0, SEEK_SET));
    CHECK_STR(script_output(loop, "cat /dev/fd/80 /dev/fd/81", options), "b\na\n");

    /* The child's report of a failure still gets through. */
    options->parent_death_signal = -1;
    check_refused(loop, ARGV("true"), options, HAS_DEATH_SIGNAL ? EINVAL : ENOTSUP, "death_signal");
}

TEST(descriptors, a_bad_list_is_refused)
{
    int closed = open_pipe().reader;
    CHECK_OK(close(closed));
    eddy_child_fd list[] = {{1, 5}, {2, 5}, {.fd = 1}, {1, 1 << 30}, {.fd = closed}};
    check_refused(loop, ARGV("true"), OPTIONS(.fds = list, .fd_count = 2), EINVAL, "two");
    check_refused(loop, ARGV("true"), OPTIONS(.fds = list + 2, .fd_count = 1), EINVAL, "3 to");
    check_refused(loop, ARGV("true"), OPTIONS(.fds = list + 3, .fd_count = 1), EINVAL, "3 to");
    check_refused(loop, ARGV("true"), OPTIONS(.fd_count = 1), EINVAL, "NULL");
    /* The pipe would get the closed number. */
    check_refused(loop, ARGV("true"), OPTIONS(.fds = list + 4, .fd_count = 1, .output = RECORDED),
                  EBADF, "can't give");
    check_refused(loop, ARGV("true"),
                  OPTIONS(.output = RECORDED, .error = {.kind = EDDY_STDIO_FD, .fd = closed}),
                  EBADF, "standard error");
}

static bool is_nonblocking(int fd)
{
    return fcntl(fd, F_GETFL) & O_NONBLOCK;
}

/* Probes with `fd` as our own standard input, which the child gets in either way. */
static void check_inherited(eddy_loop *loop, int fd, const char *expected)
{
    int saved = close_after_test(dup(STDIN_FILENO));
    CHECK_EQ(dup2(fd, STDIN_FILENO), STDIN_FILENO);
    CHECK_STR(probe(loop, OPTIONS(.folder = NULL)), expected);
    CHECK_STR(probe(loop, OPTIONS(.input = {.kind = EDDY_STDIO_FD, .fd = fd})), expected);
    CHECK(is_nonblocking(fd));
    CHECK_EQ(dup2(saved, STDIN_FILENO), STDIN_FILENO);
}

TEST(descriptors, shared_files_keep_their_flags)
{
    check_inherited(loop, open_pipe().reader, REOPENS_PIPES ? "0 1 2" : "0n 1 2");
    struct pty pty = open_pty();
    check_inherited(loop, pty.slave, "0 1 2");
    check_inherited(loop, pty.master, "0n 1 2");
    check_inherited(loop, open_socket_pair().near, "0n 1 2");

    int listening = listen_on_loopback(&(int){0});
    CHECK_STR(probe(loop, OPTIONS(.input = {.kind = EDDY_STDIO_FD, .fd = listening})), "0n 1 2");
}

TEST(descriptors, a_connection_is_made_blocking_unless_the_child_fails_to_start)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stdio connection = {.kind = EDDY_STDIO_FD, .fd = pair.near};
    check_refused(loop, ARGV("true"),
                  OPTIONS(.input = connection, .error = connection, .parent_death_signal = -1),
                  HAS_DEATH_SIGNAL ? EINVAL : ENOTSUP, "death_signal");
    CHECK(is_nonblocking(pair.near));
    CHECK_STR(probe(loop, OPTIONS(.input = connection, .error = connection)), "0 1 2");
}

#ifdef SYS_pidfd_getfd
TEST(descriptors, a_child_that_polls_a_named_pipe_sees_its_end)
{
    char folder[] = "/tmp/eddy-test-XXXXXX", path[64];
    CHECK(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/fifo", folder);
    CHECK_OK(mkfifo(path, 0600));
    int reader = close_after_test(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
    close(open(path, O_WRONLY | O_CLOEXEC));
    eddy_process *child = eddy_spawn(
        loop, SLEEPER, OPTIONS(.input = {.kind = EDDY_STDIO_FD, .fd = reader}), NULL, NULL);
    int pidfd = (int)syscall(SYS_pidfd_open, eddy_process_id(child), 0);
    struct pollfd input = {(int)syscall(SYS_pidfd_getfd, pidfd, STDIN_FILENO, 0), POLLIN, 0};
    CHECK_OK(eddy_process_kill(child, SIGKILL));
    CHECK_OK(eddy_run(loop));
    CHECK(unlink(path) == 0 && rmdir(folder) == 0);
    if (pidfd >= 0)
        close(pidfd);
    if (input.fd < 0)
        skip_test("the child's descriptors can't be looked at");
    close_after_test(input.fd);
    CHECK_EQ(poll(&input, 1, 0), 1);
}
#endif

TEST(descriptors, a_stream_never_waits_on_a_connection_that_a_child_has_had)
{
    static const char more_than_fits[4000000];
    eddy_stream *stream =
        eddy_stream_open(loop, hand_over(open_socket_pair().near), EDDY_STREAM_DUPLEX, NULL, NULL);
    eddy_stdio connection = {.kind = EDDY_STDIO_FD, .fd = eddy_stream_fd(stream)};
    CHECK_STR(probe(loop, OPTIONS(.input = connection)), "0 1 2");
    CHECK_GE(eddy_stream_write(stream, more_than_fits, sizeof more_than_fits), 0);
    CHECK_NO_SPIN(loop);
    CHECK(eddy_stream_queued(stream));
    eddy_stream_abort(stream);
}

PROCESS_TEST(descriptors, closed_standard_ones_stay_free_and_the_child_gets_null)
{
    const char *program = build_path("tests/process/probe");
    int saved[3];
    for (int fd = 0; fd < 3; fd++)
        saved[fd] = close_after_test(fcntl(fd, F_DUPFD_CLOEXEC, 3));
    for (int fd = 0; fd < 3; fd++)
        close(fd);
    struct child child = {0}, on_pty = {0};
    eddy_spawn(loop, ARGV(program), OPTIONS(.output = RECORDED), record_exit, &child);
    eddy_spawn(loop, ARGV(program), OPTIONS(.pty = {.handlers = &recording}), record_exit, &on_pty);
    int taken = fd_is_open(0) + fd_is_open(1) + fd_is_open(2);
    for (int fd = 0; fd < 3; fd++)
        CHECK_EQ(dup2(saved[fd], fd), fd);
    CHECK_EQ(taken, 0);
    CHECK_OK(eddy_run(loop));
    CHECK_STR(child.output, "0 1 2");
    CHECK_STR(on_pty.output, "0 1 2");
}

TEST(descriptors, a_private_file_that_took_a_standard_number_is_not_passed_on)
{
    int saved = close_after_test(dup(STDIN_FILENO));
    CHECK_EQ(dup2(open_temporary_file("secret"), STDIN_FILENO), STDIN_FILENO);
    CHECK_OK(fcntl(STDIN_FILENO, F_SETFD, FD_CLOEXEC));
    CHECK_STR(script_output(loop, "cat && echo end", OPTIONS(.folder = NULL)), "end\n");
    CHECK_EQ(dup2(saved, STDIN_FILENO), STDIN_FILENO);
}
