/*
 * Runs a program for a limited time, numbers the lines that it prints, and exits as it does. When
 * the time is up, it and all that it has started get SIGTERM, and a second later SIGKILL.
 *
 *     time_limit 2.5 ls -l /
 */
#include <eddy/eddy.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define GRACE EDDY_SEC(1)

enum {
    FAILED = 125,
    NOT_STARTED = 127,
};

struct run {
    eddy_process *child;
    /* Our output is a stream too: printf() could block, and the limit would wait with it. */
    eddy_stream *pipe, *output;
    eddy_timer timer;
    int status;
    unsigned lines;
    bool is_mid_line, has_exited, is_late, was_killed, has_failed;
};

static void stop_if_done(struct run *run)
{
    if (!run->has_exited || run->pipe)
        return;
    if (run->is_late)
        eddy_process_kill(run->child, SIGKILL);
    eddy_cancel_timer(eddy_process_loop(run->child), run->timer);
}

static void on_data(eddy_stream *pipe, const char *data, size_t size, void *arg)
{
    struct run *run = arg;
    for (const char *end = data + size; data < end && run->output;) {
        if (!run->is_mid_line)
            eddy_stream_printf(run->output, "%u: ", ++run->lines);
        const char *line_end = memchr(data, '\n', (size_t)(end - data));
        size_t length = (size_t)((line_end ? line_end + 1 : end) - data);
        if (eddy_stream_write(run->output, data, length) == EDDY_STREAM_FULL && !run->was_killed)
            eddy_stream_pause(pipe);
        run->is_mid_line = !line_end;
        data += length;
    }
}

static void on_pipe_closed(eddy_stream *pipe, void *arg)
{
    (void)pipe;
    struct run *run = arg;
    run->pipe = NULL;
    stop_if_done(run);
}

static void on_drain(eddy_stream *output, void *arg)
{
    (void)output;
    eddy_stream_resume(((struct run *)arg)->pipe);
}

/* The program's next write gets SIGPIPE, as in a pipeline, and the limit still holds. */
static void on_output_error(eddy_stream *output, int error, const char *message, void *arg)
{
    (void)output;
    struct run *run = arg;
    if (error != -EPIPE)
        fprintf(stderr, "time_limit: %s\n", message);
    run->has_failed = true;
    run->is_late = true;
    run->output = NULL;
    eddy_stream_close(run->pipe);
}

static void on_child_exit(eddy_process *child, int status, int signo, void *arg)
{
    (void)child, (void)signo;
    struct run *run = arg;
    run->status = status;
    run->has_exited = true;
    stop_if_done(run);
}

static void on_time_up(eddy_loop *loop, eddy_timer timer, void *arg)
{
    struct run *run = arg;
    if (run->was_killed) {
        /* A process that has left the group holds the pipe. */
        eddy_stream_close(run->pipe);
        return;
    }
    run->was_killed = run->is_late;
    run->is_late = true;
    eddy_process_kill(run->child, run->was_killed ? SIGKILL : SIGTERM);
    if (run->was_killed)
        eddy_stream_resume(run->pipe);
    eddy_restart_timer(loop, timer, GRACE);
}

/* The child is in a session of its own, which the terminal's signals don't reach. */
static void pass_on(eddy_loop *loop, int signo, void *arg)
{
    (void)loop;
    struct run *run = arg;
    eddy_process_kill(run->child, signo);
    /* A reader that has stalled mustn't keep us from going. */
    if (run->output && (run->has_exited || signo == SIGTERM))
        eddy_stream_set_write_timeout(run->output, GRACE);
}

static bool listen_for(eddy_loop *loop, int signo, eddy_signal_fn fn, struct run *run)
{
    /* One that we were told to ignore, as by nohup, stays ignored. */
    struct sigaction action;
    if (sigaction(signo, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return true;
    return eddy_add_signal(loop, signo, fn, run) == 0 &&
           eddy_reference_signal(loop, signo, fn, run, false);
}

/* After Ctrl-Z nobody watches the time, so the child has to stop with us. */
static void suspend(eddy_loop *loop, int signo, void *arg)
{
    struct run *run = arg;
    eddy_process_kill(run->child, SIGSTOP);
    eddy_remove_signal(loop, signo, suspend, run);
    raise(signo);
    listen_for(loop, signo, suspend, run);
    eddy_process_kill(run->child, SIGCONT);
}

int main(int argc, const char *argv[])
{
    char *end = NULL;
    double seconds = argc > 2 ? strtod(argv[1], &end) : 0;
    if (!(seconds > 0 && seconds < 1e9) || *end) {
        fputs("usage: time_limit SECONDS PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }

    static const eddy_stream_handlers pipe = {
        .size = sizeof pipe, .data = on_data, .close = on_pipe_closed};
    static const eddy_stream_handlers output = {
        .size = sizeof output, .drain = on_drain, .error = on_output_error};
    struct run run = {0};
    eddy_spawn_options options = {
        .size = sizeof options,
        .output = {.kind = EDDY_STDIO_STREAM, .handlers = &pipe, .stream = &run.pipe},
        .error = {.kind = EDDY_STDIO_OUTPUT},
        .new_session = true,
    };
    /* If our parent left this ignored, the system would throw exit statuses away. */
    signal(SIGCHLD, SIG_DFL);
    eddy_loop *loop = eddy_loop_new(NULL);
    run.output = eddy_stream_open(loop, STDOUT_FILENO, EDDY_STREAM_WRITE, &output, &run);
    if (run.output && listen_for(loop, SIGINT, pass_on, &run) &&
        listen_for(loop, SIGQUIT, pass_on, &run) && listen_for(loop, SIGTERM, pass_on, &run) &&
        listen_for(loop, SIGHUP, pass_on, &run) && listen_for(loop, SIGTSTP, suspend, &run))
        run.timer = eddy_add_timer(loop, EDDY_SEC(seconds), on_time_up, &run);
    /* Retained, so that its group can be signalled after it has exited. */
    if (run.timer)
        run.child = eddy_process_retain(eddy_spawn(loop, argv + 2, &options, on_child_exit, &run));
    bool has_run = run.child && eddy_run(loop) == 0;
    if (!has_run)
        fprintf(stderr, "time_limit: %s\n", eddy_last_error());
    eddy_loop_free(loop);
    if (!has_run)
        return NOT_STARTED;
    return run.has_failed && !run.status ? FAILED : run.status;
}
