/*
 * Runs several shell commands, and prints their lines with the command's number in front. One that
 * fails is started again, after a pause that doubles each time. SIGINT, SIGQUIT, SIGTERM or
 * SIGHUP stops them all, and whatever they have started.
 *
 *     supervisor 'make watch' 'tail -f build.log | grep error'
 */
#include <eddy/eddy.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_PAUSE   EDDY_MS(100)
#define LONGEST_PAUSE EDDY_SEC(30)
/* From SIGTERM to SIGKILL. */
#define GRACE EDDY_SEC(2)

struct service {
    int number;
    const char *command;
    /* Retained until the run is over, since its group may outlast it. */
    eddy_process *process;
    eddy_stream *pipe;
    /* The pause before a start, or the grace before SIGKILL. */
    eddy_timer timer;
    eddy_ns started, pause;
    int status;
    bool has_exited, was_killed;
    size_t length;
    char line[16384];
};

static eddy_loop *loop;
static eddy_stream *output;
static struct service *services;
static int service_count, exit_status;
static bool is_stopping;

static void start(eddy_loop *unused, eddy_timer timer, void *arg);

static void end_line(struct service *service)
{
    if (output) {
        eddy_stream_printf(output, "[%d] ", service->number);
        eddy_stream_write(output, service->line, service->length);
        if (eddy_stream_write(output, "\n", 1) == EDDY_STREAM_FULL && service->pipe &&
            !service->was_killed)
            eddy_stream_pause(service->pipe);
    }
    service->length = 0;
}

static void on_data(eddy_stream *pipe, const char *data, size_t size, void *arg)
{
    (void)pipe;
    struct service *service = arg;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\n' || service->length == sizeof service->line)
            end_line(service);
        if (data[i] != '\n')
            service->line[service->length++] = data[i];
    }
}

static void start_later(struct service *service)
{
    if (eddy_now(loop) - service->started > LONGEST_PAUSE)
        service->pause = FIRST_PAUSE;
    if (output)
        eddy_stream_printf(output, "[%d] failed with status %d; restarting in %.1f s\n",
                           service->number, service->status, (double)service->pause / 1e9);
    service->timer = eddy_add_timer(loop, service->pause, start, service);
    service->pause = service->pause < LONGEST_PAUSE / 2 ? service->pause * 2 : LONGEST_PAUSE;
}

/* A run is over when the shell has exited and nothing that it started can print any more. */
static void end_run_if_over(struct service *service)
{
    if (!service->has_exited || service->pipe)
        return;
    eddy_cancel_timer(loop, service->timer);
    eddy_process_kill(service->process, SIGKILL);
    eddy_process_release(service->process);
    service->process = NULL;
    if (service->status != 0 && !is_stopping)
        start_later(service);
}

static void on_grace_over(eddy_loop *unused, eddy_timer timer, void *arg)
{
    (void)unused;
    struct service *service = arg;
    if (service->was_killed) {
        /* Something that has left the group holds the pipe. */
        eddy_stream_close(service->pipe);
        return;
    }
    service->was_killed = true;
    eddy_process_kill(service->process, SIGKILL);
    if (service->pipe)
        eddy_stream_resume(service->pipe);
    eddy_restart_timer(loop, timer, GRACE);
}

static void terminate(struct service *service)
{
    if (service->timer)
        return;
    eddy_process_kill(service->process, SIGTERM);
    service->timer = eddy_add_timer(loop, GRACE, on_grace_over, service);
}

static void on_shell_exit(eddy_process *process, int status, int signo, void *arg)
{
    (void)process, (void)signo;
    struct service *service = arg;
    service->status = status;
    service->has_exited = true;
    terminate(service);
    end_run_if_over(service);
}

static void on_pipe_closed(eddy_stream *pipe, void *arg)
{
    (void)pipe;
    struct service *service = arg;
    service->pipe = NULL;
    if (service->length)
        end_line(service);
    end_run_if_over(service);
}

static void start(eddy_loop *unused, eddy_timer timer, void *arg)
{
    (void)unused, (void)timer;
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers, .data = on_data, .close = on_pipe_closed};
    struct service *service = arg;
    eddy_spawn_options options = {
        .size = sizeof options,
        .input = {.kind = EDDY_STDIO_NULL},
        .output = {.kind = EDDY_STDIO_STREAM, .handlers = &handlers, .stream = &service->pipe},
        .error = {.kind = EDDY_STDIO_OUTPUT},
        .new_session = true,
        .kill_on_free = true,
    };
    service->timer = 0;
    service->started = eddy_now(loop);
    service->has_exited = service->was_killed = false;
    const char *argv[] = {"sh", "-c", service->command, NULL};
    service->process =
        eddy_process_retain(eddy_spawn(loop, argv, &options, on_shell_exit, service));
    if (!service->process) {
        fprintf(stderr, "supervisor: %s\n", eddy_last_error());
        service->status = 127;
        start_later(service);
    }
}

static void stop_all(eddy_loop *unused, int signo, void *arg)
{
    (void)unused, (void)signo, (void)arg;
    is_stopping = true;
    if (output)
        eddy_stream_set_write_timeout(output, GRACE);
    for (struct service *each = services; each < services + service_count; each++)
        if (each->process)
            terminate(each);
        else
            eddy_cancel_timer(loop, each->timer);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    (void)stream, (void)arg;
    for (struct service *each = services; each < services + service_count; each++)
        if (each->pipe)
            eddy_stream_resume(each->pipe);
}

static void on_output_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)error;
    fprintf(stderr, "supervisor: %s\n", message);
    exit_status = 1;
    output = NULL;
    on_drain(stream, arg);
    stop_all(loop, 0, NULL);
}

static bool stop_on(int signo)
{
    /* One that we were told to ignore, as by nohup, stays ignored. */
    struct sigaction action;
    if (sigaction(signo, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return true;
    return eddy_add_signal(loop, signo, stop_all, NULL) == 0 &&
           eddy_reference_signal(loop, signo, stop_all, NULL, false);
}

int main(int argc, char *argv[])
{
    service_count = argc - 1;
    services = argc > 1 ? calloc((size_t)service_count, sizeof *services) : NULL;
    if (!services) {
        fputs("usage: supervisor COMMAND...\n", stderr);
        return 2;
    }
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers, .drain = on_drain, .error = on_output_error};
    /* If our parent left this ignored, the system would throw exit statuses away. */
    signal(SIGCHLD, SIG_DFL);
    loop = eddy_loop_new(NULL);
    output = eddy_stream_open(loop, STDOUT_FILENO, EDDY_STREAM_WRITE, &handlers, NULL);
    bool is_ready =
        output && stop_on(SIGINT) && stop_on(SIGQUIT) && stop_on(SIGTERM) && stop_on(SIGHUP);
    for (int i = 0; is_ready && i < service_count; i++) {
        services[i].number = i + 1;
        services[i].command = argv[i + 1];
        services[i].pause = FIRST_PAUSE;
        start(loop, 0, &services[i]);
    }
    if (!is_ready || eddy_run(loop) < 0) {
        fprintf(stderr, "supervisor: %s\n", eddy_last_error());
        exit_status = 1;
    }
    is_stopping = true;
    output = NULL;
    eddy_loop_free(loop);
    free(services);
    return exit_status;
}
