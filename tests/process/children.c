#include "children.h"

#include "support/sandbox.h"

#include <poll.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void record_output(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    struct child *child = arg;
    if (child->size + size < sizeof child->output)
        memcpy(child->output + child->size, data, size);
    child->size += size;
}

static void record_close(eddy_stream *stream, void *arg)
{
    ((struct child *)arg)->closed_streams++;
}

const eddy_stream_handlers recording = {
    .size = sizeof recording, .data = record_output, .close = record_close};

void record_exit(eddy_process *process, int status, int signo, void *arg)
{
    struct child *child = arg;
    child->exits++;
    child->status = status;
    child->signo = signo;
}

eddy_process *spawn_child(eddy_loop *loop, const char *const argv[],
                          const eddy_spawn_options *options, struct child *child)
{
    *child = (struct child){0};
    eddy_process *process = eddy_spawn(loop, argv, options, record_exit, child);
    CHECK(process);
    CHECK_EQ(child->exits, 0);
    return process;
}

const struct child *run_child(eddy_loop *loop, const char *const argv[],
                              const eddy_spawn_options *options)
{
    static struct child child;
    spawn_child(loop, argv, options, &child);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.exits, 1);
    return &child;
}

void check_refused(eddy_loop *loop, const char *const argv[], const eddy_spawn_options *options,
                   int error, const char *cause)
{
    struct child child = {0};
    CHECK(!eddy_spawn(loop, argv, options, record_exit, &child));
    CHECK_EQ(errno, error);
    CHECK_CONTAINS(eddy_last_error(), cause);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.exits + child.closed_streams, 0);
    check_no_children();
}

const char *script_output(eddy_loop *loop, const char *script, const eddy_spawn_options *options)
{
    eddy_spawn_options recorded = *options;
    recorded.output = (eddy_stdio)RECORDED;
    return run_child(loop, ARGV("sh", "-c", script), &recorded)->output;
}

void await_exit_of(pid_t pid)
{
    CHECK_OK(waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT));
}

void await_reaper(void)
{
    while (live_blocks())
        poll(NULL, 0, 1);
    check_no_children();
}

void check_no_children(void)
{
    CHECK_EQ(waitpid(-1, NULL, WNOHANG), -1);
    CHECK_EQ(errno, ECHILD);
}

#ifdef SYS_pidfd_open
void remove_pidfd(void)
{
    deny_call(SYS_pidfd_open, ENOSYS);
    CHECK_EQ(syscall(SYS_pidfd_open, getpid(), 0), -1);
}
#else
void remove_pidfd(void)
{
}
#endif
