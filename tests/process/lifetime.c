/* Exits, signals and reaping. */
#include "children.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ptrace.h>

PROCESS_TEST(lifetime, each_exit_status_arrives)
{
    struct child children[10];
    for (int i = 0; i < 10; i++) {
        char code[] = {(char)('0' + i), '\0'};
        spawn_child(loop, ARGV("sh", "-c", "exit $0", code), NULL, &children[i]);
    }
    CHECK_OK(eddy_run(loop));
    for (int i = 0; i < 10; i++) {
        CHECK_EQ(children[i].exits, 1);
        CHECK_EQ(children[i].status, i);
        CHECK_EQ(children[i].signo, 0);
    }
    check_no_children();
}

PROCESS_TEST(lifetime, a_stopped_child_has_not_ended_but_a_killed_one_has)
{
    struct child child;
    eddy_process *process = spawn_child(loop, SLEEPER, NULL, &child);
    CHECK(eddy_process_loop(process) == loop);
    CHECK_EQ(eddy_process_kill(process, -1), -EINVAL);
    CHECK_OK(eddy_process_kill(process, SIGSTOP));
    CHECK_NO_SPIN(loop);
    CHECK_EQ(child.exits, 0);
    CHECK_OK(eddy_process_kill(process, SIGKILL));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.signo, SIGKILL);
    CHECK_EQ(child.status, 128 + SIGKILL);
}

PROCESS_TEST(lifetime, other_children_and_sigchld_are_left_alone)
{
    pid_t other = fork_child();
    if (other == 0)
        _exit(7);
    await_exit_of(other);
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGCHLD);
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &blocked, NULL));

    struct child child;
    spawn_child(loop, ARGV("true"), NULL, &child);
    CHECK(signal(SIGCHLD, SIG_DFL) == SIG_DFL);
    RUN_UNTIL(loop, child.exits);
    CHECK_EQ(wait_for_child(other), 7);
}

PROCESS_TEST(lifetime, a_child_reaped_by_the_program_is_never_signalled)
{
    struct child child;
    eddy_process *process = spawn_child(loop, ARGV("true"), NULL, &child);
    CHECK_OK(wait_for_child(eddy_process_id(process)));
    CHECK_EQ(eddy_process_kill(process, 0), -ESRCH);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.status, -ECHILD);
}

PROCESS_TEST(lifetime, an_ignored_sigchld_still_gives_an_exit)
{
    signal(SIGCHLD, SIG_IGN);
    CHECK_EQ(run_child(loop, ARGV("true"), NULL)->status, -ECHILD);
}

static void spawn_again(eddy_process *process, int status, int signo, void *arg)
{
    eddy_process *next = eddy_spawn(eddy_process_loop(process), ARGV("true"), NULL, NULL, NULL);
    trace("%d %s", signo, next ? "started" : errno == ECANCELED ? "refused" : "failed");
}

PROCESS_TEST(lifetime, an_exit_callback_can_spawn)
{
    CHECK(eddy_spawn(loop, ARGV("true"), NULL, spawn_again, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("0 started");
    check_no_children();
}

PROCESS_TEST(lifetime, freeing_the_loop_kills_if_asked)
{
    struct child child;
    spawn_child(loop, SLEEPER, OPTIONS(.output = RECORDED, .kill_on_free = true), &child);
    CHECK(eddy_spawn(loop, SLEEPER, OPTIONS(.kill_on_free = true), spawn_again, NULL));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(child.signo, SIGKILL);
    CHECK_EQ(child.closed_streams, 1);
    CHECK_TRACE("9 refused");
    check_no_children();
}

/* A child that says "saved" once it is let go. */
struct gated {
    struct pipe_ends gate, result;
    struct child child;
    pid_t pid;
};

static void start_gated(eddy_loop *loop, struct gated *gated, eddy_spawn_options *options)
{
    gated->gate = open_pipe();
    gated->result = open_pipe();
    CHECK_OK(fcntl(gated->gate.reader, F_SETFL, 0));
    options->input = (eddy_stdio){.kind = EDDY_STDIO_FD, .fd = gated->gate.reader};
    options->output = (eddy_stdio){.kind = EDDY_STDIO_FD, .fd = gated->result.writer};
    gated->pid = eddy_process_id(
        spawn_child(loop, ARGV("sh", "-c", "read x; printf saved"), options, &gated->child));
    CHECK_OK(close(gated->result.writer));
}

static void check_outlived(const struct gated *gated)
{
    CHECK_EQ(gated->child.exits, 1);
    CHECK_EQ(gated->child.status, -ECANCELED);
    write_text(gated->gate.writer, "\n");
    await_fd(gated->result.reader, POLLIN);
    CHECK_STR(read_text(gated->result.reader), "saved");
    while (kill(gated->pid, 0) == 0)
        poll(NULL, 0, 1);
}

PROCESS_TEST(lifetime, children_outlive_the_loop_and_each_is_reaped_as_it_ends)
{
    struct gated first, second;
    start_gated(loop, &first, OPTIONS(.new_group = true));
    /* These are the options of a program built for 0.1.0. */
    eddy_spawn_options old = {.size = offsetof(eddy_spawn_options, fds)};
    ((bool *)&old.new_group)[1] = true;
    start_gated(loop, &second, &old);
    struct child ended;
    await_exit_of(eddy_process_id(spawn_child(loop, ARGV("false"), NULL, &ended)));

    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(ended.status, 1);
    check_outlived(&second);
    check_outlived(&first);
    await_reaper();
}

PROCESS_TEST(lifetime, a_child_outlives_a_loop_freed_without_memory)
{
    struct gated gated;
    start_gated(loop, &gated, OPTIONS(.folder = NULL));
    fail_all_allocations(0);
    CHECK_OK(eddy_loop_free(loop));
    check_outlived(&gated);
    await_reaper();
}

static void *start_gated_on_default_loop(void *gated)
{
    start_gated(eddy_default_loop(), gated, OPTIONS(.folder = NULL));
    return NULL;
}

THREADED_TEST_ONCE(lifetime, a_child_outlives_the_thread_that_started_it)
{
    struct gated gated;
    join_thread(start_thread(start_gated_on_default_loop, &gated));
    check_outlived(&gated);
    await_reaper();
}

static void terminate(eddy_process *process, int status, int signo, void *arg)
{
    CHECK_EQ(status, -ECANCELED);
    CHECK_OK(eddy_process_kill(process, SIGTERM));
}

PROCESS_TEST(lifetime, a_child_that_is_left_can_be_signalled_from_its_callback)
{
    CHECK(eddy_spawn(loop, ARGV("sleep", "60"), NULL, terminate, NULL));
    CHECK_OK(eddy_loop_free(loop));
    await_reaper();
}

static pid_t fork_to_exit(int code)
{
    pid_t pid = fork_child();
    if (pid == 0)
        _exit(code);
    return pid;
}

PROCESS_TEST(lifetime, a_forked_child_can_be_watched)
{
    struct child early = {0}, late = {0};
    pid_t ended = fork_to_exit(5), waiting = fork_child();
    if (waiting == 0)
        _exit(pause());
    await_exit_of(ended);
    CHECK(eddy_process_watch(loop, ended, record_exit, &early));
    eddy_process *process = eddy_process_watch(loop, waiting, record_exit, &late);
    CHECK_EQ(early.exits, 0);
    RUN_UNTIL(loop, early.exits);
    CHECK_EQ(early.status, 5);
    CHECK_OK(eddy_process_kill(process, SIGKILL));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(late.signo, SIGKILL);
    check_no_children();

    const pid_t strangers[] = {ended, getpid(), 0, -1};
    for (size_t i = 0; i < 4; i++) {
        CHECK(!eddy_process_watch(loop, strangers[i], NULL, NULL));
        CHECK_EQ(errno, ECHILD);
    }
}

PROCESS_TEST(lifetime, a_child_that_cannot_be_watched_is_untouched)
{
    pid_t pid = fork_to_exit(6);
    struct child child = {0};
    for (size_t successes = 0;; successes++) {
        fail_one_allocation(successes);
        if (eddy_process_watch(loop, pid, record_exit, &child))
            break;
        CHECK_EQ(errno, ENOMEM);
    }
    stop_failing_allocations();
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.status, 6);
}

static void *spawn_follower(void *gate)
{
    eddy_spawn_options *options = OPTIONS(.parent_death_signal = SIGKILL, .inherit_fds = true,
                                          .input = {.kind = EDDY_STDIO_FD, .fd = *(int *)gate});
    const char *script = "read x; echo alive; exec sleep 60";
    return eddy_spawn(eddy_default_loop(), ARGV("sh", "-c", script), options, NULL, NULL);
}

TEST_ONCE(lifetime, the_death_signal_comes_with_the_process_and_not_the_thread)
{
    struct pipe_ends gate = open_pipe(), result = open_pipe();
    CHECK_OK(fcntl(gate.reader, F_SETFL, 0));
    pid_t parent = fork_child();
    if (parent == 0) {
        CHECK_EQ(dup2(result.writer, STDOUT_FILENO), STDOUT_FILENO);
        if (!join_thread(start_thread(spawn_follower, &gate.reader)))
            _exit(2);
        write_text(gate.writer, "\n");
        for (;;)
            pause();
    }
    CHECK_OK(close(result.writer));
    await_fd(result.reader, POLLIN);
    bool has_spoken = strcmp(read_text(result.reader), "alive\n") == 0;
    kill(parent, SIGKILL);
    if (wait_for_child(parent) == 2 && !HAS_DEATH_SIGNAL)
        skip_test("this system has no signal for a parent's death");
    CHECK(has_spoken);
    await_fd(result.reader, POLLIN);
    CHECK_EQ(read(result.reader, &(char){0}, 1), 0);
}

#ifdef __linux__
TEST(lifetime, an_exit_that_a_debugger_holds_back_neither_blocks_nor_spins)
{
    struct child child;
    struct pipe_ends attached = open_pipe();
    eddy_process *process = spawn_child(loop, SLEEPER, NULL, &child);
    pid_t pid = eddy_process_id(process), debugger = fork_child();
    if (debugger == 0) {
        write_text(attached.writer, ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0 ? "yes" : "no");
        for (;;)
            pause();
    }
    await_fd(attached.reader, POLLIN);
    bool is_traced = strcmp(read_text(attached.reader), "yes") == 0;
    CHECK_OK(eddy_process_kill(process, SIGKILL));
    CHECK_NO_SPIN(loop);
    CHECK(!is_traced || !child.exits);
    CHECK_OK(kill(debugger, SIGKILL));
    CHECK_EQ(wait_for_child(debugger), 128 + SIGKILL);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.signo, SIGKILL);
    if (!is_traced)
        skip_test("this process may not trace another");
}
#endif

PROCESS_TEST(lifetime, a_forked_copy_leaves_the_child_alone)
{
    require_fork(loop);
    struct child child;
    eddy_process *process = spawn_child(loop, SLEEPER, OPTIONS(.kill_on_free = true), &child);
    for (int takes_over = 0; takes_over < 2; takes_over++) {
        pid_t copy = fork_child();
        if (copy == 0) {
            CHECK_EQ(eddy_process_kill(process, SIGKILL), -ESRCH);
            if (takes_over) {
                CHECK_OK(eddy_loop_after_fork(loop));
                RUN_UNTIL(loop, child.exits);
            }
            CHECK_OK(eddy_loop_free(loop));
            CHECK_EQ(child.exits, 1);
            CHECK_EQ(child.status, -ECHILD);
            _exit(0);
        }
        CHECK_OK(wait_for_child(copy));
    }
    CHECK_OK(eddy_process_kill(process, SIGTERM));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.signo, SIGTERM);
}

static void *run_children(void *code)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    struct child children[4];
    for (int i = 0; i < 4; i++)
        spawn_child(loop, ARGV("sh", "-c", "exit $0", code), NULL, &children[i]);
    CHECK_OK(eddy_run(loop));
    for (int i = 0; i < 4; i++)
        CHECK_EQ(children[i].status, *(char *)code - '0');
    CHECK_OK(eddy_loop_free(loop));
    return NULL;
}

PROCESS_TEST(lifetime, several_loops_get_their_own_exits)
{
    pthread_t first = start_thread(run_children, label("1"));
    pthread_t second = start_thread(run_children, label("2"));
    run_children(label("3"));
    join_thread(first);
    join_thread(second);
    check_no_children();
}

TEST(lifetime, is_dumped_and_can_be_unreferenced)
{
    static struct child child;
    eddy_process *process = spawn_child(loop, SLEEPER, OPTIONS(.kill_on_free = true), &child);
    CHECK_CONTAINS(dump_of(loop), "(sleep)");
    CHECK_CONTAINS(dump_of(loop), ": record_exit\n");
    CHECK(tick_now(loop));
    eddy_process_reference(process, false);
    CHECK_CONTAINS(dump_of(loop), ": record_exit (unreferenced)\n");
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.exits, 0);
}

static void exit_slowly(eddy_process *process, int status, int signo, void *arg)
{
    work_for(EDDY_MS(3));
}

static void trace_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (stall->fn == (eddy_any_fn)exit_slowly)
        trace("%s", stall->kind);
}

TEST(lifetime, a_stall_names_the_exit_callback)
{
    CHECK_OK(eddy_report_stalls(loop, EDDY_MS(1), trace_stall, NULL));
    CHECK(eddy_spawn(loop, ARGV("true"), NULL, exit_slowly, NULL));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("process exit");
}
