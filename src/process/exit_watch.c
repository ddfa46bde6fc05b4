#include "exit_watch.h"

#include "base/thread.h"
#include "platform.h"

#include <eddy/layer.h>

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STOPPED_POLL_MS = 50
};

exit_watch *eddy_exit_watch_new(void)
{
    exit_watch *watch = eddy_alloc(sizeof *watch);
    if (watch)
        watch->fd = watch->thread_fd = -1;
    return watch;
}

int eddy_exit_watch_open(exit_watch *watch, pid_t pid)
{
    watch->pid = pid;
    watch->fd = eddy_pidfd_open(pid);
    if (watch->fd >= 0)
        return 0;
    int ends[2];
    if (eddy_open_child_pipe(ends) < 0)
        return eddy_fail_system(errno, "can't open a pipe to watch a child");
    watch->fd = ends[0];
    watch->thread_fd = ends[1];
    return 0;
}

/* Stops are reported unasked by macOS, and to a parent that traces its child. */
static bool is_exit(const siginfo_t *info)
{
    return info->si_pid && (info->si_code == CLD_EXITED || info->si_code == CLD_KILLED ||
                            info->si_code == CLD_DUMPED);
}

void eddy_await_exit(pid_t pid)
{
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOWAIT) < 0 ? errno != EINTR
                                                                   : is_exit(&info))
            return;
        poll(NULL, 0, STOPPED_POLL_MS);
    }
}

static void *await_and_tell(void *arg)
{
    exit_watch *watch = arg;
    eddy_await_exit(watch->pid);
    atomic_store(&watch->thread_saw_exit, true);
    while (write(watch->thread_fd, "", 1) < 0)
        poll(NULL, 0, 1);
    return NULL;
}

int eddy_exit_watch_start(exit_watch *watch)
{
    if (watch->thread_fd < 0)
        return 0;
    int error = eddy_thread_start(&watch->thread, WAITER_STACK_SIZE, await_and_tell, watch);
    watch->has_thread = !error;
    return error ? eddy_fail_system(-error, "can't start a thread to watch a child") : 0;
}

static bool has_pidfd(const exit_watch *watch)
{
    return watch->fd >= 0 && watch->thread_fd < 0;
}

bool eddy_exit_watch_is_started(const exit_watch *watch)
{
    return has_pidfd(watch) || watch->has_thread;
}

/* Returns false if the program has reaped the child. Its id may then be another child's. */
static bool look(const exit_watch *watch, siginfo_t *info)
{
    *info = (siginfo_t){0};
    if (has_pidfd(watch) && eddy_pidfd_signal(watch->fd, 0, false) < 0 && errno == ESRCH)
        return false;
    bool had_ended = atomic_load(&watch->thread_saw_exit);
    return waitid(P_PID, (id_t)watch->pid, info, WEXITED | WNOWAIT | WNOHANG) == 0 &&
           (is_exit(info) || !had_ended);
}

int eddy_exit_watch_signal(const exit_watch *watch, int signo, bool whole_group)
{
    /* A pidfd names the child and its group even if the program has reaped it. */
    if (has_pidfd(watch) && eddy_pidfd_signal(watch->fd, signo, whole_group) == 0)
        return 0;
    siginfo_t info;
    if (!look(watch, &info))
        return -ESRCH;
    int error = kill(whole_group ? -watch->pid : watch->pid, signo) < 0 ? -errno : 0;
    /* macOS says this of a group in which all have ended. */
    return error == -EPERM && is_exit(&info) && kill(watch->pid, 0) == 0 ? 0 : error;
}

bool eddy_exit_watch_peek(const exit_watch *watch, exit_status *ended)
{
    siginfo_t info;
    if (!look(watch, &info))
        *ended = (exit_status){-ECHILD, 0};
    else if (!is_exit(&info))
        return false;
    else if (info.si_code == CLD_EXITED)
        /* The BSDs keep all the bits that were passed to exit(). */
        *ended = (exit_status){info.si_status & 0xff, 0};
    else
        *ended = (exit_status){128 + info.si_status, info.si_status};
    return true;
}

void eddy_exit_watch_reap(exit_watch *watch)
{
    if (watch->has_thread)
        pthread_join(watch->thread, NULL);
    watch->has_thread = false;
    siginfo_t info;
    if (look(watch, &info))
        while (waitpid(watch->pid, NULL, 0) < 0 && errno == EINTR)
            continue;
}

void eddy_exit_watch_free(exit_watch *watch)
{
    if (!watch)
        return;
    if (watch->fd >= 0)
        close(watch->fd);
    if (watch->thread_fd >= 0)
        close(watch->thread_fd);
    eddy_free(watch);
}
