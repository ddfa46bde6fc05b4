/*
 * posix_spawn() can't set a user, a controlling terminal or a death signal, and only some versions
 * can close unknown descriptors. So the child is made with vfork(), and sets itself up.
 */
#include "launch.h"

#include "base/compiler.h"
#include "base/thread.h"
#include "config.h"
#include "darwin_spawn.h"
#include "exit_watch.h"
#include "platform.h"

#include <eddy/error.h>

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* macOS has deprecated vfork(), and made it a fork(). */
#if EDDY_HAVE_SPAWN_CLOEXEC_DEFAULT
#define vfork fork
#endif

enum step {
    STEP_START,
    STEP_SESSION,
    STEP_TERMINAL,
    STEP_IDENTITY,
    STEP_DEATH_SIGNAL,
    STEP_FOLDER,
    STEP_DESCRIPTORS,
    STEP_EXEC,
};

static const char *const step_phrases[] = {
    [STEP_START] = "",
    [STEP_SESSION] = " in a new group",
    [STEP_TERMINAL] = " on a pty",
    [STEP_IDENTITY] = " as that user and group",
    [STEP_DEATH_SIGNAL] = " with that `parent_death_signal`",
    [STEP_FOLDER] = " in that folder",
    [STEP_DESCRIPTORS] = " with those descriptors",
    [STEP_EXEC] = "",
};

typedef struct failure {
    enum step step;
    int error;
} failure;

typedef struct attempt {
    const launch_plan *plan;
    pid_t parent, child;
    /* The child writes a `failure` to this pipe, or else its exec closes it. */
    int report[2];
    failure failed;
    /* The child sets this. A parent that sees it was suspended until the exec. */
    volatile bool shares_memory;
} attempt;

/* The child. It may share the parent's memory, so it makes nothing but system calls. */

static void reset_signals(bool keep_ignored)
{
    struct sigaction usual = {.sa_handler = SIG_DFL}, current;
    for (int signo = 1; signo <= LAST_SIGNAL; signo++)
        if (!keep_ignored || eddy_sigaction(signo, NULL, &current) < 0 ||
            current.sa_handler != SIG_IGN)
            eddy_sigaction(signo, &usual, NULL);
}

static int take_identity(const eddy_identity *identity)
{
    /* Only a privileged process may set its groups, even to none. */
    if (eddy_set_groups(identity->group, identity->groups, identity->group_count) < 0 &&
        (errno != EPERM || identity->group_count || identity->user != getuid()))
        return -1;
    if (setregid(identity->group, identity->group) < 0)
        return -1;
    if (identity->user != getuid())
        eddy_drop_ambient_capabilities();
    return setreuid(identity->user, identity->user);
}

static int follow_parent(pid_t parent, int signo)
{
    if (eddy_set_death_signal(signo) < 0)
        return -1;
    return getppid() == parent ? 0 : kill(getpid(), signo);
}

/* Returns the step that has failed. */
static enum step become_program(const attempt *launch)
{
    const launch_plan *plan = launch->plan;
    const eddy_spawn_options *options = plan->options;
    reset_signals(options->keep_ignored_signals);
    if (options->new_session ? setsid() < 0 : options->new_group && setpgid(0, 0) < 0)
        return STEP_SESSION;
    if (plan->terminal >= 0 && ioctl(plan->terminal, TIOCSCTTY, 0) < 0)
        return STEP_TERMINAL;
    if (options->identity && take_identity(options->identity) < 0)
        return STEP_IDENTITY;
    /* Only now, since a change of user clears it. */
    if (options->parent_death_signal &&
        follow_parent(launch->parent, options->parent_death_signal) < 0)
        return STEP_DEATH_SIGNAL;
    if (options->folder && chdir(options->folder) < 0)
        return STEP_FOLDER;
    if (eddy_child_fds_move(&plan->fds) < 0)
        return STEP_DESCRIPTORS;
    if (!options->inherit_fds)
        eddy_child_fds_close_others(&plan->fds, launch->report[1]);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execve(plan->path, plan->argv, plan->environment);
    return STEP_EXEC;
}

/* It needs a frame of its own, below the one that the parent returns to. */
static NOINLINE int run_child(attempt *launch)
{
    launch->shares_memory = true;
    failure failed = {.step = become_program(launch)};
    failed.error = errno;
    return write(launch->report[1], &failed, sizeof failed) < 0 ? 126 : 127;
}

/* The parent. */

static NOINLINE pid_t make_child(attempt *launch)
{
    /* Another user mustn't share our memory, and libc would change the user of all our threads. */
    /* NOLINTNEXTLINE(*.insecureAPI.vfork,*.Vfork,bugprone-unsafe-functions,cert-msc*) */
    pid_t pid = launch->plan->options->identity ? fork() : vfork();
    if (pid == 0)
        _exit(run_child(launch)); /* NOLINT(clang-analyzer-unix.Vfork) */
    return pid;
}

static void read_report(attempt *launch)
{
    close(launch->report[1]);
    launch->report[1] = -1;
    /* Another thread's fork() may hold the pipe open, so don't wait for its end without need. */
    if (launch->shares_memory)
        fcntl(launch->report[0], F_SETFL, O_NONBLOCK);
    /* NOLINTNEXTLINE(clang-analyzer-unix.BlockInCriticalSection): it ends with the exec. */
    if (read(launch->report[0], &launch->failed, sizeof launch->failed) > 0)
        waitpid(launch->child, NULL, 0);
}

static void start(attempt *launch)
{
    /* No handler of the parent's may run in the child, and no cancellation. */
    sigset_t all, mask;
    int cancel_state;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    launch->child = make_child(launch);
    if (launch->child < 0)
        launch->failed.error = errno;
    else
        read_report(launch);
    pthread_setcancelstate(cancel_state, NULL);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
}

typedef struct errand {
    attempt *launch;
    pthread_mutex_t mutex;
    pthread_cond_t done;
} errand;

static void *start_and_stay(void *arg)
{
    errand *job = arg;
    pthread_mutex_lock(&job->mutex);
    start(job->launch);
    pid_t child = job->launch->failed.error ? 0 : job->launch->child;
    job->launch = NULL;
    pthread_cond_signal(&job->done);
    pthread_mutex_unlock(&job->mutex);
    if (child)
        eddy_await_exit(child);
    return NULL;
}

/* Linux sends the death signal when the parent's thread ends, so that must outlast the child. */
static void start_on_own_thread(attempt *launch)
{
    errand job = {launch, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER};
    pthread_t thread;
    int error = eddy_thread_start(&thread, WAITER_STACK_SIZE, start_and_stay, &job);
    if (error) {
        launch->failed.error = -error;
        return;
    }
    pthread_detach(thread);
    pthread_mutex_lock(&job.mutex);
    while (job.launch)
        pthread_cond_wait(&job.done, &job.mutex);
    pthread_mutex_unlock(&job.mutex);
    pthread_cond_destroy(&job.done);
    pthread_mutex_destroy(&job.mutex);
}

pid_t eddy_launch(const launch_plan *plan)
{
    attempt launch = {.plan = plan, .parent = getpid()};
    if (eddy_open_child_pipe(launch.report) < 0)
        return eddy_fail_system(errno, "can't run \"%s\"", plan->path);
    launch.report[1] = eddy_child_fds_avoid(&plan->fds, launch.report[1]);
    if (launch.report[1] < 0)
        launch.failed.error = errno;
    else if (plan->options->parent_death_signal)
        start_on_own_thread(&launch);
    else if (!eddy_darwin_spawn(plan, &launch.child, &launch.failed.error))
        start(&launch);
    close(launch.report[0]);
    if (launch.report[1] >= 0)
        close(launch.report[1]);
    if (launch.failed.error)
        return eddy_fail_system(launch.failed.error, "can't run \"%s\"%s", plan->path,
                                step_phrases[launch.failed.step]);
    return launch.child;
}
