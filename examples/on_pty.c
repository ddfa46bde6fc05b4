/*
 * Runs a program on a terminal of its own, copies its input and output, and exits as it does. The
 * terminal follows the size of ours, and is 80 by 24 if we have none.
 *
 *     on_pty ls --color=auto | less -R
 */
#include <eddy/eddy.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <termios.h>
#include <unistd.h>

enum {
    /* A terminal drops the rest of a line after 4,095 bytes, or on some systems 1,023. */
    LONGEST_LINE = 1000,
    FAILED = 125,
    NOT_STARTED = 127,
};

static eddy_stream *input, *output, *pty;
static eddy_process *child;
static eddy_terminal_mode input_mode;
static eddy_timer eof_timer;
static size_t line_length;
static int exit_status;
static bool has_failed;

static struct termios pty_settings(void)
{
    struct termios settings = {0};
    tcgetattr(eddy_stream_fd(pty), &settings);
    return settings;
}

static void type(const void *data, size_t size)
{
    if (eddy_stream_write(pty, data, size) != 0)
        eddy_stream_pause(input);
}

static void on_input(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream, (void)arg;
    if (!pty)
        return;
    struct termios settings = pty_settings();
    size_t typed = 0;
    for (size_t i = 0; i < size && (settings.c_lflag & ICANON); i++) {
        line_length = data[i] == '\n' || data[i] == '\r' ? 0 : line_length + 1;
        if (line_length > LONGEST_LINE) {
            /* In the middle of a line, the end-of-file key only hands that part over. */
            type(data + typed, i - typed);
            type(&settings.c_cc[VEOF], 1);
            typed = i;
            line_length = 1;
        }
    }
    type(data + typed, size - typed);
}

/* Each key ends only one read, and is lost if the program changes its mode before that. */
static void repeat_eof(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop, (void)timer, (void)arg;
    bool would_show = (pty_settings().c_lflag & (ICANON | ECHO)) == ECHO;
    if (!would_show && !eddy_stream_queued(pty))
        eddy_terminal_send_eof(pty);
}

static void end_input(eddy_loop *loop)
{
    eddy_terminal_send_eof(pty);
    eof_timer = eddy_add_periodic_timer(loop, EDDY_MS(100), repeat_eof, NULL);
}

static void on_input_closed(eddy_stream *stream, void *arg)
{
    (void)arg;
    input = NULL;
    if (pty)
        end_input(eddy_stream_loop(stream));
}

static void on_pty_drain(eddy_stream *stream, void *arg)
{
    (void)stream, (void)arg;
    if (input)
        eddy_stream_resume(input);
}

/* Nobody is left to read what we have yet to type. */
static void on_pty_end(eddy_stream *stream, void *arg)
{
    (void)arg;
    eddy_stream_abort(stream);
}

static void on_pty_closed(eddy_stream *stream, void *arg)
{
    (void)arg;
    pty = NULL;
    eddy_cancel_timer(eddy_stream_loop(stream), eof_timer);
    if (output)
        eddy_stream_finish(output);
}

/* The input closes last, because that puts our terminal's mode back. */
static void on_output_closed(eddy_stream *stream, void *arg)
{
    (void)stream, (void)arg;
    output = NULL;
    eddy_stream_close(pty);
    eddy_stream_close(input);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream, (void)arg;
    if (error != -EPIPE)
        fprintf(stderr, "on_pty: %s\n", message);
    has_failed = true;
}

static void on_resize(eddy_stream *stream, eddy_terminal_size size, void *arg)
{
    (void)stream, (void)arg;
    if (pty)
        eddy_terminal_set_size(pty, size);
}

static void on_child_exit(eddy_process *process, int status, int signo, void *arg)
{
    (void)process, (void)signo, (void)arg;
    exit_status = status;
    child = NULL;
}

static void on_signal(eddy_loop *loop, int signo, void *arg)
{
    (void)loop, (void)arg;
    if (child)
        eddy_process_kill(child, signo);
    else
        eddy_stream_close(pty);
    /* A reader that has stalled mustn't keep us from going. */
    if (output && (!child || signo == SIGTERM))
        eddy_stream_set_write_timeout(output, EDDY_SEC(2));
}

static eddy_stream *our_screen(void)
{
    return eddy_stream_is_terminal(output) ? output : input;
}

/* While we were stopped, the shell put its own mode back, and only it heard of a new size. */
static void on_continue(eddy_loop *loop, int signo, void *arg)
{
    (void)loop, (void)signo;
    if (input && input_mode != EDDY_TERMINAL_NORMAL)
        eddy_terminal_set_mode(input, input_mode);
    eddy_terminal_size size;
    if (eddy_terminal_get_size(our_screen(), &size) == 0)
        on_resize(NULL, size, arg);
}

static bool listen_for(eddy_loop *loop, int signo, eddy_signal_fn fn)
{
    /* One that we were told to ignore, as by nohup, stays ignored. */
    struct sigaction action;
    if (sigaction(signo, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return true;
    return eddy_add_signal(loop, signo, fn, NULL) == 0 &&
           eddy_reference_signal(loop, signo, fn, NULL, false);
}

static bool start(eddy_loop *loop, const char *const argv[])
{
    static const eddy_stream_handlers input_handlers = {.size = sizeof input_handlers,
                                                        .data = on_input,
                                                        .error = on_error,
                                                        .close = on_input_closed};
    static const eddy_stream_handlers output_handlers = {
        .size = sizeof output_handlers, .error = on_error, .close = on_output_closed};
    static const eddy_stream_handlers pty_handlers = {.size = sizeof pty_handlers,
                                                      .end = on_pty_end,
                                                      .drain = on_pty_drain,
                                                      .close = on_pty_closed};
    input = eddy_stream_open(loop, STDIN_FILENO, EDDY_STREAM_READ, &input_handlers, NULL);
    /* Input that is closed, or unreadable as nohup leaves it, counts as empty. */
    if (!input && errno != EBADF)
        return false;
    output = eddy_stream_open(loop, STDOUT_FILENO, EDDY_STREAM_WRITE, &output_handlers, NULL);
    if (!output || !listen_for(loop, SIGINT, on_signal) || !listen_for(loop, SIGQUIT, on_signal) ||
        !listen_for(loop, SIGTERM, on_signal) || !listen_for(loop, SIGHUP, on_signal) ||
        !listen_for(loop, SIGCONT, on_continue))
        return false;

    eddy_spawn_options options = {.size = sizeof options,
                                  .pty = {.handlers = &pty_handlers, .stream = &pty}};
    eddy_stream *screen = our_screen();
    if (eddy_stream_is_terminal(screen) &&
        (eddy_terminal_on_resize(screen, on_resize, NULL) < 0 ||
         eddy_terminal_get_size(screen, &options.pty.window) < 0))
        return false;
    struct termios settings;
    if (input && tcgetattr(STDIN_FILENO, &settings) == 0) {
        options.pty.settings = &settings;
        /* The other end of a pipeline may be printing on our terminal. */
        input_mode = screen == output ? EDDY_TERMINAL_BINARY : EDDY_TERMINAL_RAW;
        if (eddy_terminal_set_mode(input, input_mode) < 0)
            return false;
    }
    child = eddy_spawn(loop, argv, &options, on_child_exit, NULL);
    if (child && !input)
        end_input(loop);
    return child && eddy_stream_pipe(pty, output, EDDY_PIPE_KEEP_OPEN) == 0;
}

int main(int argc, const char *argv[])
{
    if (argc < 2) {
        fputs("usage: on_pty PROGRAM [ARGUMENT...]\n", stderr);
        return 2;
    }
    /* If our parent left this ignored, the system would throw exit statuses away. */
    signal(SIGCHLD, SIG_DFL);
    eddy_loop *loop = eddy_loop_new(NULL);
    bool has_run = start(loop, argv + 1) && eddy_run(loop) == 0;
    if (!has_run) {
        eddy_terminal_reset();
        fprintf(stderr, "on_pty: %s\n", eddy_last_error());
    }
    eddy_loop_free(loop);
    if (!has_run)
        return NOT_STARTED;
    return has_failed && !exit_status ? FAILED : exit_status;
}
