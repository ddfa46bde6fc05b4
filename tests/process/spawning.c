/* What a child starts with, and how starting can fail. */
#include "children.h"
#include "support/sandbox.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

TEST(spawning, arguments_reach_the_program_untouched)
{
    const struct child *child =
        run_child(loop, ARGV("printf", "[%s]", "a b", "", "$HOME;*"), OPTIONS(.output = RECORDED));
    CHECK_STR(child->output, "[a b][][$HOME;*]");
    CHECK_EQ(child->closed_streams, 1);
}

TEST(spawning, environment_is_inherited_or_replaced)
{
    CHECK_OK(setenv("COLOUR", "red", 1));
    CHECK_STR(run_child(loop, ARGV("printenv", "COLOUR"), OPTIONS(.output = RECORDED))->output,
              "red\n");
    CHECK_STR(
        run_child(loop, ARGV("env"), OPTIONS(.output = RECORDED, .environment = ARGV("A=1", "B=")))
            ->output,
        "A=1\nB=\n");
}

TEST(spawning, paths_count_from_the_folder)
{
    CHECK_STR(
        run_child(loop, ARGV("bin/sh", "-c", "pwd"), OPTIONS(.output = RECORDED, .folder = "/"))
            ->output,
        "/\n");
    CHECK_EQ(run_child(loop, ARGV("sh", "-c", "exit 4"),
                       OPTIONS(.folder = "/bin", .environment = ARGV("PATH=/no/such:")))
                 ->status,
             4);
}

#ifdef SYS_faccessat2
TEST(spawning, a_program_is_found_in_an_old_container)
{
    deny_call(SYS_faccessat2, EPERM);
    CHECK_EQ(run_child(loop, ARGV("sh", "-c", "exit 4"), OPTIONS(.folder = "/"))->status, 4);
    check_refused(loop, ARGV("./LICENSE"), OPTIONS(.folder = source_path("")), EACCES, "LICENSE");
}
#endif

TEST(spawning, failures_name_their_cause)
{
    check_refused(loop, ARGV("eddy-no-such"), NULL, ENOENT, "\"eddy-no-such\": no such program");
    check_refused(loop, ARGV("/no/such"), NULL, ENOENT, "\"/no/such\"");
    check_refused(loop, ARGV("true"), OPTIONS(.environment = ARGV("PATH=/no/such")), ENOENT,
                  "PATH (/no/such)");
    check_refused(loop, ARGV("true"), OPTIONS(.folder = "/no/such"), ENOENT, "folder \"/no/such\"");
    check_refused(loop, ARGV("true"), OPTIONS(.folder = "/dev/null"), ENOTDIR, "folder");
    check_refused(loop, ARGV("/"), NULL, EACCES, "can't run");
    check_refused(loop, ARGV("LICENSE"),
                  OPTIONS(.folder = source_path(""), .environment = ARGV("PATH=.")), EACCES,
                  "LICENSE");
    check_refused(loop, ARGV(""), NULL, EINVAL, "no program");
    check_refused(loop, NULL, NULL, EINVAL, "no program");
    check_refused(loop, ARGV("true"), &(eddy_spawn_options){0}, EINVAL, "size");
    check_refused(loop, ARGV("true"), OPTIONS(.input = RECORDED), EINVAL, "standard input");
    check_refused(loop, ARGV("true"), OPTIONS(.output = {.kind = EDDY_STDIO_OUTPUT}), EINVAL,
                  "standard output");
    check_refused(loop, ARGV("true"),
                  OPTIONS(.output = RECORDED, .error = {.kind = EDDY_STDIO_FD, .fd = -1}), EBADF,
                  "standard error");
}

TEST(spawning, a_large_input_comes_back_through_streams)
{
    static const char input[1000000];
    struct child child;
    eddy_stream *stream = NULL;
    spawn_child(
        loop, ARGV("cat"),
        OPTIONS(.input = {.kind = EDDY_STDIO_STREAM, .stream = &stream}, .output = RECORDED),
        &child);
    CHECK_GE(eddy_stream_write(stream, input, sizeof input), 0);
    eddy_stream_end(stream);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.size, sizeof input);
    CHECK_EQ(child.exits, 1);
    CHECK_EQ(child.status, 0);
}

TEST(spawning, stdio_can_be_a_file_null_or_merged)
{
    const char *const *argv = ARGV("sh", "-c", "cat; echo out; echo err >&2");
    eddy_stdio file = {.kind = EDDY_STDIO_FD, .fd = open_temporary_file("in\n")};
    eddy_stdio null = {.kind = EDDY_STDIO_NULL}, merged = {.kind = EDDY_STDIO_OUTPUT};
    CHECK_STR(
        run_child(loop, argv, OPTIONS(.input = file, .output = RECORDED, .error = merged))->output,
        "in\nout\nerr\n");
    CHECK(fd_is_open(file.fd));
    CHECK_STR(
        run_child(loop, argv, OPTIONS(.input = null, .output = null, .error = RECORDED))->output,
        "err\n");
}

TEST(spawning, standard_descriptors_are_inherited_or_swapped)
{
    struct pipe_ends first = open_pipe(), second = open_pipe();
    int saved_input = dup(0), saved_output = dup(1);
    CHECK_EQ(dup2(first.writer, 0), 0);
    CHECK_EQ(dup2(second.writer, 1), 1);
    const char *const *argv = ARGV("sh", "-c", "echo zero >&0; echo one");
    run_child(loop, argv, NULL);
    run_child(loop, argv,
              OPTIONS(.input = {.kind = EDDY_STDIO_FD, .fd = 1},
                      .output = {.kind = EDDY_STDIO_FD, .fd = 0}));
    CHECK_EQ(dup2(close_after_test(saved_input), 0), 0);
    CHECK_EQ(dup2(close_after_test(saved_output), 1), 1);
    CHECK_STR(read_text(first.reader), "zero\none\n");
    CHECK_STR(read_text(second.reader), "one\nzero\n");
}

TEST(spawning, blocked_and_ignored_signals_are_not_passed_on)
{
    sigset_t blocked;
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    CHECK_OK(pthread_sigmask(SIG_BLOCK, &blocked, NULL));
    signal(SIGPIPE, SIG_IGN);
    static const int signals[] = {SIGTERM, SIGPIPE};
    for (size_t i = 0; i < 2; i++) {
        struct child child;
        CHECK_OK(eddy_process_kill(spawn_child(loop, SLEEPER, NULL, &child), signals[i]));
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(child.signo, signals[i]);
    }
}

TEST(spawning, ignored_signals_can_be_kept)
{
    signal(SIGHUP, SIG_IGN);
    const char *script = "kill -HUP $$; echo alive; kill -TERM $$; echo immortal";
    CHECK_STR(script_output(loop, script, OPTIONS(.keep_ignored_signals = true)), "alive\n");
    CHECK_STR(script_output(loop, script, OPTIONS(.keep_ignored_signals = false)), "");
}

TEST(spawning, the_first_argument_can_differ_from_the_program)
{
    CHECK_STR(script_output(loop, "echo $0", OPTIONS(.argv0 = "other")), "other\n");
}

TEST(spawning, a_file_that_is_no_program_fails_the_call)
{
    char path[] = "/tmp/eddy-test-XXXXXX";
    int fd = mkstemp(path);
    write_text(fd, "#!/no/such/interpreter\n");
    CHECK_OK(fchmod(fd, 0700));
    CHECK_OK(close(fd));
    if (!UNDER_VALGRIND)
        check_refused(loop, ARGV(path), OPTIONS(.output = RECORDED), ENOENT, path);
    CHECK_OK(unlink(path));
}

TEST(spawning, a_child_can_be_another_user)
{
    if (geteuid() != 0)
        skip_test("only root can change its user");
    const char *script = "id -ru; id -u; id -G";
    eddy_identity identity = {.user = 4001, .group = 4002};
    CHECK_OK(setgroups(1, &(gid_t){4005}));
    CHECK_STR(script_output(loop, script, OPTIONS(.identity = &identity, .folder = "/")),
              "4001\n4001\n4002\n");
    identity.groups = (gid_t[]){4003, 4004};
    identity.group_count = 2;
    CHECK_STR(script_output(loop, script, OPTIONS(.identity = &identity, .folder = "/")),
              "4001\n4001\n4002 4003 4004\n");
    CHECK_EQ(geteuid(), 0);
}

TEST(spawning, an_identity_that_cannot_be_had_fails_the_call)
{
    require_fork(loop);
    check_refused(loop, ARGV("true"), OPTIONS(.identity = &(eddy_identity){.group = (gid_t)-1}),
                  EINVAL, "both a user and a group");
    pid_t pid = fork_child();
    if (pid == 0) {
        CHECK(geteuid() != 0 || setuid(4001) == 0);
        CHECK_OK(eddy_loop_after_fork(loop));
        check_refused(loop, ARGV("/bin/sh"), OPTIONS(.identity = &(eddy_identity){0}), EPERM,
                      "as that user");
        eddy_identity own = {.user = getuid(), .group = getgid()};
        CHECK_OK(run_child(loop, ARGV("/bin/sh", "-c", ":"), OPTIONS(.identity = &own))->status);
        CHECK_OK(eddy_loop_free(loop));
        _exit(0);
    }
    CHECK_OK(wait_for_child(pid));
}

#ifdef __linux__
#include <linux/capability.h>
#include <sys/prctl.h>

TEST(spawning, another_user_does_not_get_the_power_to_change_back)
{
    require_fork(loop);
    if (geteuid() != 0)
        skip_test("only root can change its user");
    pid_t pid = fork_child();
    if (pid == 0) {
        const unsigned powers = 1U << CAP_SETUID | 1U << CAP_SETGID;
        struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
        struct __user_cap_data_struct sets[2] = {{powers, powers, powers}};
        CHECK_OK(prctl(PR_SET_KEEPCAPS, 1UL, 0UL, 0UL, 0UL));
        CHECK_OK(setuid(4001));
        CHECK_OK(syscall(SYS_capset, &header, sets));
        CHECK_OK(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, CAP_SETUID, 0UL, 0UL));
        CHECK_OK(eddy_loop_after_fork(loop));
        eddy_identity other = {.user = 4002, .group = 4002};
        CHECK_STR(script_output(loop, "grep CapPrm /proc/self/status",
                                OPTIONS(.identity = &other, .folder = "/")),
                  "CapPrm:\t0000000000000000\n");
        CHECK_OK(eddy_loop_free(loop));
        _exit(0);
    }
    CHECK_OK(wait_for_child(pid));
}
#endif

TEST(spawning, a_failure_passes_through_later_calls)
{
    eddy_process *process = eddy_spawn(loop, ARGV("eddy-no-such"), NULL, NULL, NULL);
    eddy_process_reference(process, false);
    eddy_process_release(eddy_process_retain(process));
    CHECK_EQ(eddy_process_kill(process, 0), -ENOENT);
    CHECK_EQ(eddy_process_id(process), INT_MIN);
    CHECK(!eddy_process_watch(eddy_process_loop(process), 1, NULL, NULL));
    CHECK_CONTAINS(eddy_last_error(), "no such program");

    process = eddy_spawn(eddy_loop_new("no-such-backend"), ARGV("true"), NULL, NULL, NULL);
    CHECK_EQ(eddy_process_kill(process, 0), -ENOENT);
    CHECK_CONTAINS(eddy_last_error(), "no-such-backend");

    CHECK_EQ(eddy_add_reader(loop, -1, NULL, NULL) < 0, true);
    CHECK_EQ(eddy_process_kill(NULL, 0), -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "the process is NULL");
}

TEST(spawning, a_handler_table_may_be_short)
{
    size_t size = offsetof(eddy_stream_handlers, end);
    void *table = malloc(size);
    memcpy(table, &(eddy_stream_handlers){.size = size, .data = recording.data}, size);
    eddy_stdio output = {.kind = EDDY_STDIO_STREAM, .handlers = table};
    CHECK_STR(run_child(loop, ARGV("echo", "hi"), OPTIONS(.output = output))->output, "hi\n");
    free(table);
}

static void check_cloexec(int fd)
{
    CHECK(fcntl(fd, F_GETFD) & FD_CLOEXEC);
}

PROCESS_TEST(spawning, descriptors_are_close_on_exec)
{
    static struct child child;
    spawn_child(loop, SLEEPER, OPTIONS(.output = RECORDED, .kill_on_free = true), &child);
    CHECK_GE(for_each_new_fd(check_cloexec), 2);
}

/* Returns true if the child ran. Either way it leaves nothing behind. */
static bool try_echo(eddy_loop *loop, void (*restore)(void))
{
    struct child child = {0};
    eddy_child_fd moved = {.fd = STDOUT_FILENO, .as = 3};
    eddy_process *process =
        eddy_spawn(loop, ARGV("echo", "hi"),
                   OPTIONS(.output = RECORDED, .error = RECORDED, .argv0 = "echo", .fds = &moved,
                           .fd_count = 1, .pty = {.handlers = &recording}),
                   record_exit, &child);
    CHECK(process || errno == ENOMEM || errno == EMFILE);
    restore();
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.exits, process != NULL);
    CHECK_EQ(child.closed_streams, process ? 3 : 0);
    check_no_children();
    return strcmp(child.output, "hi\n") == 0;
}

static bool did_fail;

static void restore_memory(void)
{
    did_fail = stop_failing_allocations();
}

PROCESS_TEST(spawning, survives_each_failed_allocation)
{
    did_fail = true;
    for (size_t successes = 0; did_fail; successes++) {
        eddy_loop *fresh = eddy_loop_new(NULL);
        fail_one_allocation(successes);
        CHECK(try_echo(fresh, restore_memory) || did_fail);
        CHECK_OK(eddy_loop_free(fresh));
    }
}

static struct rlimit usual_limit;

static void restore_limit(void)
{
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &usual_limit));
}

PROCESS_TEST(spawning, survives_running_out_of_descriptors)
{
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &usual_limit));
    struct rlimit limit = {.rlim_cur = 4, .rlim_max = usual_limit.rlim_max};
    do {
        CHECK_LE(++limit.rlim_cur, 200);
        CHECK_OK(setrlimit(RLIMIT_NOFILE, &limit));
    } while (!try_echo(loop, restore_limit));
}
