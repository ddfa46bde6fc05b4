/* Modes and sizes of terminals, and children on ptys. */
#include "children.h"
#include "ptys.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

static eddy_stream *open_terminal(eddy_loop *loop, struct pty pty)
{
    eddy_stream *stream = eddy_stream_open(loop, fcntl(pty.slave, F_DUPFD_CLOEXEC, 0),
                                           EDDY_STREAM_DUPLEX, NULL, NULL);
    CHECK(eddy_stream_is_terminal(stream));
    return stream;
}

static void close_now(eddy_stream *stream)
{
    eddy_loop *loop = eddy_stream_loop(stream);
    eddy_stream_finish(stream);
    CHECK_OK(eddy_run(loop));
}

static const char *await_text(int fd)
{
    await_fd(fd, POLLIN);
    return read_text(fd);
}

TEST(modes, raw_gives_each_key_and_binary_leaves_output_alone)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    eddy_stream *stream = open_terminal(loop, pty);
    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_BINARY));
    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_RAW));
    CHECK_CONTAINS(dump_of(loop), "in raw mode");
    write_text(pty.master, "\3\r\23");
    CHECK_STR(await_text(pty.slave), "\3\r\23");
    write_text(pty.slave, "\n");
    CHECK_STR(await_text(pty.master), "\r\n");
    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_NORMAL));
    check_settings(pty.slave, usual);

    /* The mode lasts until the last output has gone. */
    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_BINARY));
    CHECK_OK(eddy_stream_write(stream, "\n", 1));
    close_now(stream);
    CHECK_STR(await_text(pty.master), "\n");
    check_settings(pty.slave, usual);
}

TEST(modes, are_put_back_in_any_order_and_when_the_loop_is_freed)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    eddy_stream *first = open_terminal(loop, pty), *second = open_terminal(loop, pty);
    CHECK_OK(eddy_terminal_set_mode(first, EDDY_TERMINAL_RAW));
    CHECK_OK(eddy_terminal_set_mode(second, EDDY_TERMINAL_BINARY));
    close_now(first);
    CHECK_OK(eddy_loop_free(loop));
    check_settings(pty.slave, usual);
}

TEST(modes, the_terminal_stays_as_a_pager_left_it)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave), paging = usual;
    paging.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    for (int sets_mode = 0; sets_mode < 2; sets_mode++) {
        CHECK_OK(tcsetattr(pty.slave, TCSANOW, &paging));
        eddy_stream *stream = open_terminal(loop, pty);
        CHECK(!sets_mode || eddy_terminal_set_mode(stream, EDDY_TERMINAL_RAW) == 0);
        CHECK_OK(eddy_stream_write(stream, "text", 4));
        CHECK_OK(eddy_run(loop));
        CHECK_OK(tcsetattr(pty.slave, TCSANOW, &usual));
        close_now(stream);
        eddy_terminal_reset();
        check_settings(pty.slave, usual);
    }
}

static void reset_on_signal(int signo)
{
    eddy_terminal_reset(); /* NOLINT(bugprone-signal-handler,cert-sig30-c) */
}

static void *raise_signals(void *arg)
{
    for (int i = 0; i < 200; i++)
        CHECK_OK(kill(getpid(), SIGUSR1) || raise(SIGUSR1));
    return NULL;
}

THREADED_TEST(modes, can_be_reset_from_a_signal_handler_at_any_moment)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    eddy_stream *stream = open_terminal(loop, pty);
    CHECK_OK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = reset_on_signal}, NULL));
    pthread_t thread = start_thread(raise_signals, NULL);
    for (int i = 0; i < 200; i++)
        CHECK_OK(eddy_terminal_set_mode(stream, i % 2 ? EDDY_TERMINAL_RAW : EDDY_TERMINAL_BINARY));
    join_thread(thread);

    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_RAW));
    CHECK(!(settings_of(pty.slave).c_lflag & ICANON));
    CHECK_OK(raise(SIGUSR1));
    check_settings(pty.slave, usual);
    CHECK_CONTAINS(dump_of(loop), "in normal mode");
}

TEST(modes, a_forked_child_leaves_the_parents_alone)
{
    require_fork(loop);
    struct pty pty = open_pty();
    CHECK_OK(eddy_terminal_set_mode(open_terminal(loop, pty), EDDY_TERMINAL_RAW));
    struct termios raw = settings_of(pty.slave);
    pid_t pid = fork_child();
    if (pid == 0) {
        eddy_terminal_reset();
        _exit(eddy_loop_free(loop));
    }
    CHECK_OK(wait_for_child(pid));
    check_settings(pty.slave, raw);
}

TEST_ONCE(modes, are_put_back_by_exit)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    CHECK_OK(wait_for_child(start_on_terminal(pty, ARGV(build_path("tests/process/leave_raw")))));
    check_settings(pty.slave, usual);
}

TEST_ONCE(modes, a_job_in_the_background_is_stopped_before_it_changes_any)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind lets no signal from the terminal stop a process");
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    pid_t shell = fork_child();
    if (shell == 0) {
        take_terminal(pty);
        pid_t job = fork_child();
        if (job == 0) {
            CHECK_OK(setpgid(0, 0));
            signal(SIGTTOU, SIG_DFL);
            eddy_terminal_set_mode(open_terminal(eddy_loop_new("poll"), pty), EDDY_TERMINAL_RAW);
            _exit(0);
        }
        int status;
        CHECK_EQ(waitpid(job, &status, WUNTRACED), job);
        CHECK(WIFSTOPPED(status));
        check_settings(pty.slave, usual);
        CHECK_OK(kill(job, SIGKILL));
        _exit(wait_for_child(job) != 128 + SIGKILL);
    }
    CHECK_OK(wait_for_child(shell));
}

TEST_ONCE(modes, a_job_that_ends_in_the_background_leaves_the_shells_alone)
{
    if (UNDER_VALGRIND)
        skip_test("valgrind doesn't know what tcgetsid() writes");
    struct pty pty = open_pty();
    struct termios prompt = settings_of(pty.slave);
    prompt.c_lflag &= ~(tcflag_t)(ECHO | ICANON);
    pid_t shell = fork_child();
    if (shell == 0) {
        take_terminal(pty);
        pid_t job = fork_child();
        if (job == 0) {
            eddy_terminal_set_mode(open_terminal(eddy_loop_new("poll"), pty), EDDY_TERMINAL_RAW);
            CHECK_OK(tcsetattr(pty.slave, TCSANOW, &prompt));
            CHECK_OK(setpgid(0, 0));
            eddy_terminal_reset();
            _exit(0);
        }
        _exit(wait_for_child(job));
    }
    CHECK_OK(wait_for_child(shell));
    check_settings(pty.slave, prompt);
}

static void trace_size(eddy_stream *stream, eddy_terminal_size size, void *arg)
{
    trace("%ux%u", size.columns, size.rows);
}

static void resize(eddy_loop *loop, struct pty pty, unsigned short columns)
{
    CHECK_OK(ioctl(pty.master, TIOCSWINSZ, &(struct winsize){.ws_col = columns, .ws_row = 30}));
    /* It isn't our controlling terminal. */
    CHECK_OK(raise(SIGWINCH));
    ticks_while_waiting(loop, EDDY_MS(1));
}

TEST(sizes, changes_are_reported_until_the_stream_closes)
{
    struct pty pty = open_pty();
    eddy_stream *stream = open_terminal(loop, pty);
    resize(loop, pty, 100);
    eddy_terminal_size size;
    CHECK_OK(eddy_terminal_get_size(stream, &size));
    trace_size(stream, size, NULL);
    CHECK_OK(eddy_terminal_on_resize(stream, trace_size, NULL));
    CHECK_CONTAINS(dump_of(loop), "in normal mode: ");
    CHECK(!tick_now(loop));
    resize(loop, pty, 100);
    resize(loop, pty, 101);
    CHECK_OK(eddy_terminal_on_resize(stream, NULL, NULL));
    resize(loop, pty, 102);
    CHECK_OK(eddy_terminal_on_resize(stream, trace_size, NULL));
    resize(loop, pty, 103);
    close_now(stream);
    resize(loop, pty, 104);
    CHECK_TRACE("100x30 101x30 103x30");
}

static void set_raw(eddy_stream *stream, void *arg)
{
    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_RAW));
    trace("raw");
}

TEST(modes, one_that_is_set_in_the_close_handler_is_put_back_too)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .close = set_raw};
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    eddy_stream *stream = open_terminal(loop, pty);
    CHECK_OK(eddy_stream_set_handlers(stream, &handlers, NULL));
    close_now(stream);
    CHECK_TRACE("raw");
    check_settings(pty.slave, usual);
}

TEST(terminals, misuse_is_refused)
{
    eddy_stream *piped =
        eddy_stream_open(loop, hand_over(open_pipe().reader), EDDY_STREAM_READ, NULL, NULL);
    eddy_stream *stream = open_terminal(loop, open_pty());
    eddy_terminal_size size = {1, 1};
    CHECK(!eddy_stream_is_terminal(piped) && !eddy_stream_is_terminal(NULL));
    CHECK_EQ(eddy_terminal_set_mode(piped, EDDY_TERMINAL_RAW), -ENOTTY);
    CHECK_EQ(eddy_terminal_get_size(piped, &size), -ENOTTY);
    CHECK_EQ(size.columns + size.rows, 0);
    CHECK_EQ(eddy_terminal_on_resize(piped, trace_size, NULL), -ENOTTY);
    CHECK_EQ(eddy_terminal_send_eof(stream), -ENOTTY);
    CHECK_EQ(eddy_terminal_set_mode(stream, (eddy_terminal_mode)3), -EINVAL);
    CHECK_EQ(eddy_terminal_get_size(stream, NULL), -EINVAL);
    CHECK_EQ(eddy_terminal_set_size(stream, (eddy_terminal_size){70000, 1}), -EINVAL);
    CHECK_EQ(eddy_terminal_set_size(NULL, size), -EINVAL);
}

TEST(terminals, survive_each_failed_allocation)
{
    struct pty pty = open_pty();
    struct termios usual = settings_of(pty.slave);
    bool did_fail = true;
    for (size_t successes = 0; did_fail; successes++) {
        eddy_loop *fresh = eddy_loop_new(NULL);
        eddy_stream *stream = open_terminal(fresh, pty);
        fail_one_allocation(successes);
        int mode = eddy_terminal_set_mode(stream, EDDY_TERMINAL_RAW);
        int watch = eddy_terminal_on_resize(stream, trace_size, NULL);
        did_fail = stop_failing_allocations();
        CHECK(mode + watch == 0 || (did_fail && mode + watch == -ENOMEM));
        CHECK_EQ(!(settings_of(pty.slave).c_lflag & ICANON), mode == 0);
        CHECK_OK(eddy_loop_free(fresh));
        check_settings(pty.slave, usual);
    }
}

static eddy_stream *run_on_pty(eddy_loop *loop, const char *script, eddy_pty pty,
                               struct child *child)
{
    eddy_stream *stream = NULL;
    pty.handlers = &recording;
    pty.stream = &stream;
    spawn_child(loop, ARGV("sh", "-c", script), OPTIONS(.pty = pty), child);
    return stream;
}

PROCESS_TEST(ptys, the_child_has_a_controlling_terminal_of_80_by_24)
{
    struct child child;
    run_on_pty(loop, "stty size </dev/tty >&2; exit 7", (eddy_pty){0}, &child);
    CHECK_OK(eddy_run(loop));
    CHECK_STR(child.output, "24 80\r\n");
    CHECK_EQ(child.status, 7);
    CHECK_EQ(child.closed_streams, 1);
}

TEST(ptys, a_backspace_erases_a_whole_character)
{
#ifndef IUTF8
    skip_test("this system's terminals edit only bytes");
#endif
    struct child child;
    eddy_stream *stream = run_on_pty(loop, "read -r line; echo \"<$line>\"", (eddy_pty){0}, &child);
    CHECK_OK(eddy_stream_printf(stream, "x\xc3\xa9\x7fy\n"));
    CHECK_OK(eddy_run(loop));
    CHECK_CONTAINS(child.output, "<xy>");
}

TEST(ptys, a_new_size_is_signalled)
{
    struct child child;
    const char *script = "trap 'stty size; exit' WINCH; stty size; while sleep 0.01; do :; done";
    eddy_stream *stream = run_on_pty(loop, script, (eddy_pty){.window = {100, 40}}, &child);
    RUN_UNTIL(loop, strchr(child.output, '\n'));
    CHECK_OK(eddy_terminal_set_size(stream, (eddy_terminal_size){.columns = 132, .rows = 50}));
    CHECK_OK(eddy_run(loop));
    CHECK_STR(child.output, "40 100\r\n50 132\r\n");
}

TEST(ptys, input_can_be_ended_after_any_line)
{
    struct termios quiet = settings_of(open_pty().slave);
    quiet.c_lflag &= ~(tcflag_t)ECHO;
    quiet.c_oflag &= ~(tcflag_t)OPOST;
    static const char *const inputs[] = {"", "whole\n", "whole\nhalf"};
    for (size_t i = 0; i < 3; i++) {
        struct child child;
        eddy_stream *stream = run_on_pty(loop, "exec cat", (eddy_pty){.settings = &quiet}, &child);
        CHECK_OK(eddy_stream_write(stream, inputs[i], strlen(inputs[i])));
        CHECK_OK(eddy_terminal_send_eof(stream));
        CHECK_OK(eddy_run(loop));
        CHECK_STR(child.output, inputs[i]);
        CHECK_EQ(child.status, 0);
    }
}

TEST(ptys, a_child_that_closes_its_descriptors_is_not_hung_up)
{
    struct child child;
    run_on_pty(loop, "exec <&- >&- 2>&-; sleep 0.03; exit 4", (eddy_pty){0}, &child);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.status, 4);
}

TEST(ptys, output_outlasts_the_child)
{
    struct child child;
    eddy_stream *stream = run_on_pty(loop, "printf %0900d 0", (eddy_pty){0}, &child);
    eddy_stream_pause(stream);
    ticks_while_waiting(loop, EDDY_MS(20));
    eddy_stream_resume(stream);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.size, 900);
}

TEST(ptys, output_outlasts_input_that_the_child_never_read)
{
    static char lines[200000];
    memset(lines, '\n', sizeof lines);
    struct termios quiet = settings_of(open_pty().slave);
    quiet.c_lflag &= ~(tcflag_t)ECHO;
    struct child child;
    eddy_stream *stream =
        run_on_pty(loop, "printf %0900d 0", (eddy_pty){.settings = &quiet}, &child);
    eddy_stream_pause(stream);
    CHECK_GE(eddy_stream_write(stream, lines, sizeof lines), 0);
    ticks_while_waiting(loop, EDDY_MS(20));
    CHECK_EQ(child.closed_streams, 0);
    eddy_stream_resume(stream);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.size, 900);
    CHECK_EQ(child.closed_streams, 1);
}

TEST(ptys, closing_hangs_up_and_ctrl_c_interrupts)
{
    struct child closed, interrupted;
    eddy_stream_close(run_on_pty(loop, "exec sleep 40", (eddy_pty){0}, &closed));
    eddy_stream *stream = NULL;
    spawn_child(loop, SLEEPER, OPTIONS(.pty = {.handlers = &recording, .stream = &stream}),
                &interrupted);
    CHECK_OK(eddy_stream_write(stream, "\3", 1));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(closed.signo, SIGHUP);
    CHECK_EQ(interrupted.signo, SIGINT);
}

TEST(ptys, bad_options_are_refused)
{
    check_refused(loop, ARGV("true"), OPTIONS(.pty = {.window = {80, 24}}), EINVAL, "the pty");
    check_refused(loop, ARGV("true"),
                  OPTIONS(.pty = {.handlers = &recording, .window = {1, 70000}}), EINVAL,
                  "1 by 70000");
}
