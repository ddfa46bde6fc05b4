#include "stdio_ends.h"

#include "base/descriptor.h"
#include "blocking.h"
#include "platform.h"
#include "pty.h"
#include "terminal.h"

#include <eddy/error.h>

static const char *const names[STDIO_COUNT] = {"input", "output", "error"};

static int check(const eddy_stdio *wanted, int number)
{
    switch (wanted->kind) {
    case EDDY_STDIO_INHERIT:
    case EDDY_STDIO_NULL:
        return 0;
    case EDDY_STDIO_STREAM:
        if (wanted->stream || (number != STDIN_FILENO && wanted->handlers))
            return 0;
        return eddy_fail(EINVAL, "nothing could use the stream for standard %s: set its `stream`",
                         names[number]);
    case EDDY_STDIO_FD:
        if (fcntl(wanted->fd, F_GETFD) >= 0)
            return 0;
        return eddy_fail_system(errno, "can't make fd %d a child's standard %s", wanted->fd,
                                names[number]);
    case EDDY_STDIO_OUTPUT:
        if (number == STDERR_FILENO)
            return 0;
    }
    return eddy_fail(EINVAL, "standard %s can't be of kind %d", names[number], wanted->kind);
}

static int open_stream(stdio_end *end, eddy_loop *loop, int fd, unsigned directions,
                       const eddy_stream_handlers *handlers, void *arg)
{
    end->stream = eddy_stream_open(loop, fd, directions, handlers, arg);
    if (end->stream)
        return 0;
    int error = -errno;
    close(fd);
    return error;
}

static int open_pty(stdio_end *end, eddy_loop *loop, const eddy_spawn_options *options, void *arg)
{
    if (!wants_pty(options)) {
        if (options->pty.window.columns || options->pty.window.rows || options->pty.settings)
            return eddy_fail(EINVAL, "nothing could use the pty: set its `stream` or `handlers`");
        return 0;
    }
    int master, error = eddy_pty_open(options, &master, &end->opened);
    end->destination = options->pty.stream;
    if (!error)
        error = open_stream(end, loop, master, EDDY_STREAM_DUPLEX, options->pty.handlers, arg);
    /* The callback comes once the child runs, when it is too late to fail. */
    if (!error && EXIT_DROPS_PTY_OUTPUT)
        error = eddy_terminal_before_close(end->stream, NULL, NULL);
    return error;
}

static int open_pipe(stdio_end *end, int number, eddy_loop *loop, const eddy_stdio *wanted,
                     void *arg)
{
    int pipe_ends[2];
    if (eddy_open_child_pipe(pipe_ends) < 0)
        return eddy_fail_system(errno, "can't open a pipe for standard %s", names[number]);
    bool is_input = number == STDIN_FILENO;
    end->opened = pipe_ends[!is_input];
    end->destination = wanted->stream;
    fcntl(pipe_ends[is_input], F_SETFL, O_NONBLOCK);
    return open_stream(end, loop, pipe_ends[is_input],
                       is_input ? EDDY_STREAM_WRITE : EDDY_STREAM_READ, wanted->handlers, arg);
}

static int open_null(stdio_end *end)
{
    end->opened = fd_off_stdio(open("/dev/null", O_RDWR | O_CLOEXEC));
    return end->opened < 0 ? eddy_fail_system(errno, "can't open /dev/null for a child") : 0;
}

static int share(stdio_end *end, int fd)
{
    /* A socket can't be opened again, but streams don't rely on its flag. */
    end->was_made_blocking = eddy_is_own_nonblocking_socket(fd);
    if (end->was_made_blocking)
        eddy_set_blocking(fd, true);
    return eddy_open_blocking_twin(fd, &end->opened);
}

static int open_end(stdio_ends *ends, int number, eddy_loop *loop, const eddy_stdio *wanted,
                    void *arg)
{
    stdio_end *end = &ends->standard[number];
    int given = number, error = 0;
    switch (wanted->kind) {
    case EDDY_STDIO_INHERIT:
        if (ends->pty.stream)
            given = ends->pty.opened;
        else
            /* Left closed, the number would go to the first file that the child opens. */
            error = fcntl(number, F_GETFD) ? open_null(end)
                                           : eddy_open_blocking_twin(number, &end->opened);
        break;
    case EDDY_STDIO_NULL:
        error = open_null(end);
        break;
    case EDDY_STDIO_STREAM:
        error = open_pipe(end, number, loop, wanted, arg);
        break;
    case EDDY_STDIO_FD:
        given = wanted->fd;
        error = share(end, given);
        break;
    case EDDY_STDIO_OUTPUT:
        given = ends->child[STDOUT_FILENO];
    }
    ends->child[number] = end->opened < 0 ? given : end->opened;
    return error;
}

int eddy_stdio_ends_open(stdio_ends *ends, eddy_loop *loop, const eddy_spawn_options *options,
                         void *arg)
{
    const eddy_stdio *wanted[STDIO_COUNT] = {&options->input, &options->output, &options->error};
    const stdio_end unopened = {.opened = -1};
    *ends = (stdio_ends){.standard = {unopened, unopened, unopened}, .pty = unopened};
    int error = 0;
    for (int number = 0; number < STDIO_COUNT && !error; number++)
        error = check(wanted[number], number);
    if (!error)
        error = open_pty(&ends->pty, loop, options, arg);
    for (int number = 0; number < STDIO_COUNT && !error; number++)
        error = open_end(ends, number, loop, wanted[number], arg);
    return error;
}

static void settle_stream(const stdio_end *end, bool has_started)
{
    static const eddy_stream_handlers unheard = {.size = sizeof unheard};
    if (end->stream && !has_started) {
        eddy_stream_close(end->stream);
        eddy_stream_set_handlers(end->stream, &unheard, NULL);
    } else if (end->stream && end->destination) {
        *end->destination = end->stream;
    }
}

void eddy_stdio_ends_settle(const stdio_ends *ends, bool has_started)
{
    for (int number = 0; number < STDIO_COUNT; number++) {
        const stdio_end *end = &ends->standard[number];
        if (end->opened >= 0)
            close(end->opened);
        if (end->was_made_blocking && !has_started)
            eddy_set_blocking(ends->child[number], false);
        settle_stream(end, has_started);
    }
    if (ends->pty.opened >= 0 && !has_started)
        close(ends->pty.opened);
    settle_stream(&ends->pty, has_started);
}
