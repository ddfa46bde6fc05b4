/*
 * Runs a program for a limited time, numbers the lines that it prints, and exits as it does. When
 * the time is up, it and all that it has started get SIGTERM, and a second later SIGKILL.
 *
 *     time_limit 2.5 ls -l /
 */
#include <eddy/eddy.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

struct run {
    eddy_process *child;
    eddy_stream *output;
    int status;
    unsigned lines;
    bool is_mid_line, has_exited, is_late;
};

static void stop_if_done(struct run *run)
{
    if (!run->has_exited || run->output)
        return;
    if (run->is_late)
        eddy_process_kill(run->child, SIGKILL);
    eddy_stop(eddy_process_loop(run->child));
}

static void on_output(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream;
    struct run *run = arg;
    for (size_t i = 0; i < size; i++) {
        if (!run->is_mid_line)
            printf("%u: ", ++run->lines);
        putchar(data[i]);
        run->is_mid_line = data[i] != '\n';
    }
    fflush(stdout);
}

static void on_output_closed(eddy_stream *stream, void *arg)
{
    (void)stream;
    struct run *run = arg;
    run->output = NULL;
    stop_if_done(run);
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
    if (run->is_late) {
        eddy_process_kill(run->child, SIGKILL);
        /* A process that has left the group may still hold the pipe. */
        eddy_stream_close(run->output);
        return;
    }
    run->is_late = true;
    eddy_process_kill(run->child, SIGTERM);
    eddy_restart_timer(loop, timer, EDDY_SEC(1));
}

/* The child is in a session of its own, which the terminal's signals don't reach. */
static void pass_on(eddy_loop *loop, int signo, void *arg)
{
    (void)loop;
    eddy_process_kill(((struct run *)arg)->child, signo);
}

int main(int argc, const char *argv[])
{
    char *end = NULL;
    double seconds = argc > 2 ? strtod(argv[1], &end) : 0;
    if (!(seconds > 0 && seconds < 1e9) || *end) {
        fputs("usage: time_limit SECONDS PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }

    static const eddy_stream_handlers output = {
        .size = sizeof output, .data = on_output, .close = on_output_closed};
    struct run run = {0};
    eddy_spawn_options options = {
        .size = sizeof options,
        .output = {.kind = EDDY_STDIO_STREAM, .handlers = &output, .stream = &run.output},
        .error = {.kind = EDDY_STDIO_OUTPUT},
        .new_session = true,
    };
    eddy_loop *loop = eddy_loop_new(NULL);
    bool is_ready = eddy_add_signal(loop, SIGINT, pass_on, &run) == 0 &&
                    eddy_add_signal(loop, SIGTERM, pass_on, &run) == 0 &&
                    eddy_add_signal(loop, SIGHUP, pass_on, &run) == 0 &&
                    eddy_add_timer(loop, EDDY_SEC(seconds), on_time_up, &run);
    /* Retained, so that its group can be signalled after it has exited. */
    if (is_ready)
        run.child = eddy_process_retain(eddy_spawn(loop, argv + 2, &options, on_child_exit, &run));
    bool failed = !run.child || eddy_run(loop) < 0;
    if (failed)
        fprintf(stderr, "time_limit: %s\n", eddy_last_error());
    eddy_loop_free(loop);
    return failed ? 127 : run.status;
}
