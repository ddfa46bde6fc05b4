/* A child's life in the loop, from its start to its exit callback and its release. */
#include "platform.h"
#include "reaper.h"
#include "start.h"
#include "terminal.h"
#include "transport/descriptor.h"

#include <eddy/embed.h>
#include <eddy/layer.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    /* A killed child goes at once, unless it is stuck in the kernel. */
    KILLED_WAIT_MS = 1000,
    TRACED_RETRY_MS = 20,
};

enum stage {
    /* The loop watches for its end. */
    STAGE_WATCHED,
    /* Its exit callback is running. */
    STAGE_REPORTING,
    /* It is only retained, or waits to go to the reaper. */
    STAGE_REPORTED,
};

struct eddy_process {
    list_link link;
    eddy_loop *loop;
    eddy_exit_fn on_exit;
    void *arg;
    /* NULL once the child has been reaped. */
    exit_watch *watch;
    eddy_timer retry;
    pid_t pid, parent;
    /*
     * A side of its pty, or -1. Programs close their descriptors just before they exit. If that
     * ended the stream, its closing would hang the terminal up, and SIGHUP replace their status.
     */
    int terminal;
    unsigned retains;
    enum stage stage;
    bool leads_group, kill_on_free, was_killed, is_left_running, is_unreferenced;
    char name[];
};

typedef struct process_list {
    list_link all;
    bool has_abandoned;
} process_list;

static eddy_process *process_of(list_link *link)
{
    return OWNER_OF(link, eddy_process, link);
}

/* In a forked copy of the loop, the child is a sibling. */
static bool is_ours(const eddy_process *process)
{
    return process->parent == getpid();
}

static int send_signal(const eddy_process *process, int signo)
{
    if (!process->watch || !is_ours(process))
        return -ESRCH;
    return eddy_exit_watch_signal(process->watch, signo, process->leads_group);
}

static void reap(eddy_process *process)
{
    if (process->watch && is_ours(process))
        eddy_exit_watch_reap(process->watch);
    eddy_exit_watch_free(process->watch);
    process->watch = NULL;
}

static void destroy(eddy_process *process)
{
    reap(process);
    list_remove(&process->link);
    eddy_free(process);
}

static void destroy_if_unused(eddy_process *process)
{
    if (process->stage == STAGE_REPORTED && !process->retains && !process->is_left_running)
        destroy(process);
}

static void report(eddy_process *process, exit_status ended)
{
    eddy_remove_fd(process->loop, process->watch->fd);
    eddy_cancel_timer(process->loop, process->retry);
    if (process->terminal >= 0)
        close(process->terminal);
    process->terminal = -1;
    if (!process->leads_group && !process->is_left_running)
        reap(process);

    process->stage = STAGE_REPORTING;
    if (process->on_exit) {
        bool observed = eddy_handler_begin(process->loop, "process exit", "pid",
                                           (uint64_t)process->pid, (eddy_any_fn)process->on_exit);
        process->on_exit(process, ended.status, ended.signo, process->arg);
        if (observed)
            eddy_handler_end(process->loop);
    }
    process->stage = STAGE_REPORTED;
    destroy_if_unused(process);
}

static bool report_if_ended(eddy_process *process)
{
    exit_status ended = {-ECHILD, 0};
    if (is_ours(process) && !eddy_exit_watch_peek(process->watch, &ended))
        return false;
    report(process, ended);
    return true;
}

static void on_retry(eddy_loop *loop, eddy_timer timer, void *process)
{
    (void)loop, (void)timer;
    report_if_ended(process);
}

static bool on_child_ended(eddy_loop *loop, int fd, void *arg)
{
    (void)fd;
    eddy_process *process = arg;
    if (report_if_ended(process))
        return true;
    /* A debugger hears of the exit first, and the pidfd stays readable until it lets go. */
    process->retry = eddy_add_periodic_timer(loop, EDDY_MS(TRACED_RETRY_MS), on_retry, process);
    eddy_process_reference(process, !process->is_unreferenced);
    return !process->retry;
}

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void await_killed(const exit_watch *watch, int64_t deadline)
{
    struct pollfd ended = {.fd = eddy_exit_watch_is_started(watch) ? watch->fd : -1,
                           .events = POLLIN};
    exit_status status;
    while (!eddy_exit_watch_peek(watch, &status) && now_ms() < deadline && !ended.revents)
        poll(&ended, 1, 1);
}

static void on_close_phase(eddy_loop *loop, void *state)
{
    process_list *list = state;
    if (!list->has_abandoned)
        return;
    list->has_abandoned = false;
    int64_t deadline = now_ms() + KILLED_WAIT_MS;
    /* A callback may release any process, so none is looked at before its turn. */
    list_link waiting;
    list_move(&waiting, &list->all);
    while (!list_is_empty(&waiting)) {
        eddy_process *process = process_of(list_shift(&waiting));
        list_append(&list->all, &process->link);
        if (process->stage != STAGE_WATCHED || (is_ours(process) && !eddy_loop_is_closing(loop)))
            continue;
        if (process->was_killed)
            await_killed(process->watch, deadline);
        if (!report_if_ended(process)) {
            process->is_left_running = true;
            report(process, (exit_status){-ECANCELED, 0});
        }
    }
}

static void abandon(eddy_loop *loop, process_list *list)
{
    list->has_abandoned = !list_is_empty(&list->all);
    if (list->has_abandoned)
        eddy_request_phases(loop, EDDY_PHASE_CLOSE);
}

static void on_restart(eddy_loop *loop, void *state, bool forked)
{
    if (forked)
        abandon(loop, state);
}

static void on_shutdown(eddy_loop *loop, void *state)
{
    process_list *list = state;
    LIST_FOR_EACH (link, &list->all) {
        eddy_process *process = process_of(link);
        process->was_killed = process->kill_on_free && send_signal(process, SIGKILL) == 0;
    }
    abandon(loop, list);
}

static void on_release(eddy_loop *loop, void *state)
{
    (void)loop;
    process_list *list = state;
    list_link running;
    list_init(&running);
    while (!list_is_empty(&list->all)) {
        eddy_process *process = process_of(list_shift(&list->all));
        if (process->is_left_running) {
            list_append(&running, &process->watch->link);
            process->watch = NULL;
        }
        destroy(process);
    }
    eddy_reap_later(&running);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    process_list *list = state;
    char name[512];
    LIST_FOR_EACH (link, &list->all) {
        const eddy_process *each = process_of(link);
        fprintf(out, "process %ld (%s), ", (long)each->pid, each->name);
        if (each->stage == STAGE_WATCHED)
            fprintf(out, "watched by fd %d: %s%s\n", each->watch->fd,
                    eddy_function_name((eddy_any_fn)each->on_exit, name, sizeof name),
                    each->is_unreferenced ? " (unreferenced)" : "");
        else
            fprintf(out, "%s%s\n", each->is_left_running ? "left running" : "ended",
                    each->retains ? " and retained" : "");
    }
}

static const eddy_layer layer = {
    .size = sizeof layer,
    .state_size = sizeof(process_list),
    .close = on_close_phase,
    .restarted = on_restart,
    .dump = dump,
    .shutdown = on_shutdown,
    .release = on_release,
};

static eddy_process *new_process(eddy_loop *loop, const char *name, eddy_exit_fn on_exit, void *arg)
{
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "can't take on the process \"%s\": the loop is being freed", name);
        return NULL;
    }
    process_list *list = eddy_layer_state(loop, &layer);
    if (!list)
        return NULL;
    if (!list->all.next)
        list_init(&list->all);
    size_t name_size = strlen(name) + 1;
    eddy_process *process = eddy_alloc(sizeof *process + name_size);
    exit_watch *watch = process ? eddy_exit_watch_new() : NULL;
    if (!watch) {
        eddy_free(process);
        return NULL;
    }
    process->loop = loop;
    process->on_exit = on_exit;
    process->arg = arg;
    process->watch = watch;
    process->parent = getpid();
    process->terminal = -1;
    memcpy(process->name, name, name_size);
    list_append(&list->all, &process->link);
    return process;
}

static int start_watching(eddy_process *process, pid_t pid)
{
    process->pid = pid;
    int error = eddy_exit_watch_open(process->watch, pid);
    if (!error)
        error = eddy_add_reader(process->loop, process->watch->fd, on_child_ended, process);
    if (error)
        return error;
    error = eddy_exit_watch_start(process->watch);
    if (error)
        eddy_remove_fd(process->loop, process->watch->fd);
    return error;
}

/* Frees a process that isn't watched, and leaves its child, if any, alone. */
static void *give_up(eddy_process *process)
{
    if (process) {
        eddy_exit_watch_free(process->watch);
        process->watch = NULL;
        destroy(process);
    }
    return eddy_fail_to_make("process");
}

static void kill_unwatched(eddy_process *process)
{
    if (send_signal(process, SIGKILL) == 0)
        await_killed(process->watch, now_ms() + KILLED_WAIT_MS);
    if (eddy_exit_watch_peek(process->watch, &(exit_status){0})) {
        reap(process);
        return;
    }
    list_link running;
    list_init(&running);
    list_append(&running, &process->watch->link);
    process->watch = NULL;
    eddy_reap_later(&running);
}

/* A stream that closes while the child has its terminal open is meant to hang that up. */
static void on_pty_closing(void *arg)
{
    eddy_process *process = arg;
    if (process->terminal >= 0 && !(eddy_descriptor_events(process->terminal, POLLIN) & POLLHUP)) {
        close(process->terminal);
        process->terminal = -1;
    }
    eddy_process_release(process);
}

/* Where holding the slave would cost the child's last output, a second master takes its place. */
static bool hold_master_instead(const stdio_ends *ends)
{
    const stdio_end *pty = &ends->pty;
    bool child_has_slave = false;
    for (int number = 0; number < STDIO_COUNT; number++)
        child_has_slave |= ends->child[number] == pty->opened;
    return EXIT_DROPS_PTY_OUTPUT && pty->stream && child_has_slave &&
           dup2(eddy_stream_fd(pty->stream), pty->opened) >= 0 &&
           fcntl(pty->opened, F_SETFD, FD_CLOEXEC) == 0;
}

static int check_spawn(eddy_loop *loop, const char *const argv[])
{
    if (!loop)
        return eddy_fail_null("loop");
    if (!argv || !argv[0] || !argv[0][0])
        return eddy_fail(EINVAL, "can't start a process: no program is named");
    return 0;
}

eddy_process *eddy_spawn(eddy_loop *loop, const char *const argv[],
                         const eddy_spawn_options *options, eddy_exit_fn on_exit, void *arg)
{
    eddy_spawn_options copy;
    if (check_spawn(loop, argv) ||
        eddy_copy_sized(&copy, sizeof copy, options, "eddy_spawn_options"))
        return give_up(NULL);
    copy.new_session |= wants_pty(&copy);
    eddy_process *process = new_process(loop, argv[0], on_exit, arg);
    if (!process)
        return give_up(NULL);
    process->leads_group = copy.new_group || copy.new_session;
    process->kill_on_free = copy.kill_on_free;

    stdio_ends ends;
    pid_t pid = eddy_start_program(loop, argv, &copy, &ends, arg);
    if (pid < 0)
        return give_up(process);
    bool holds_master = hold_master_instead(&ends);
    int error = start_watching(process, pid);
    if (error)
        kill_unwatched(process);
    eddy_stdio_ends_settle(&ends, !error);
    if (error)
        return give_up(process);
    process->terminal = ends.pty.opened;
    if (holds_master)
        eddy_terminal_before_close(ends.pty.stream, on_pty_closing, eddy_process_retain(process));
    return process;
}

static int check_watch(eddy_loop *loop, pid_t pid)
{
    if (!loop)
        return eddy_fail_null("loop");
    if (pid <= 0 || waitid(P_PID, (id_t)pid, &(siginfo_t){0}, WEXITED | WNOWAIT | WNOHANG) < 0)
        return eddy_fail(ECHILD, "can't watch process %ld: it isn't a child, or has been reaped",
                         (long)pid);
    return 0;
}

eddy_process *eddy_process_watch(eddy_loop *loop, pid_t pid, eddy_exit_fn on_exit, void *arg)
{
    eddy_process *process =
        check_watch(loop, pid) ? NULL : new_process(loop, "forked", on_exit, arg);
    return process && start_watching(process, pid) == 0 ? process : give_up(process);
}

int eddy_process_kill(eddy_process *process, int signo)
{
    if (!process)
        return eddy_fail_null("process");
    int error = send_signal(process, signo);
    if (error)
        eddy_fail_system(-error, "can't send signal %d to \"%s\"", signo, process->name);
    return error;
}

eddy_process *eddy_process_retain(eddy_process *process)
{
    if (process)
        process->retains++;
    return process;
}

void eddy_process_release(eddy_process *process)
{
    if (!process || !process->retains)
        return;
    process->retains--;
    destroy_if_unused(process);
}

void eddy_process_reference(eddy_process *process, bool referenced)
{
    if (!process || process->stage != STAGE_WATCHED)
        return;
    process->is_unreferenced = !referenced;
    if (process->retry)
        eddy_reference_timer(process->loop, process->retry, referenced);
    else
        eddy_reference_fd(process->loop, process->watch->fd, referenced);
}

pid_t eddy_process_id(const eddy_process *process)
{
    /* Given 0 or -1, kill() would signal our own group, or everybody. */
    return process ? process->pid : INT_MIN;
}

eddy_loop *eddy_process_loop(const eddy_process *process)
{
    if (process)
        return process->loop;
    eddy_fail_null("process");
    return eddy_fail_to_make("loop");
}
