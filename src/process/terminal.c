/* Streams on terminals. One with a mode or a callback has a record until it closes. */
#include "terminal.h"

#include "base/hash.h"
#include "modes.h"
#include "pty.h"
#include "stream/stream.h"
#include "transport/system.h"

#include <eddy/embed.h>
#include <eddy/layer.h>

#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

typedef struct terminal {
    hash_link link;
    hash_table *table;
    eddy_stream *stream;
    mode_change change;
    eddy_resize_fn on_resize;
    void *arg;
    eddy_terminal_size size;
    void (*before_close)(void *arg);
    void *before_close_arg;
} terminal;

static void dump_one(const terminal *each, FILE *out)
{
    static const char *const modes[] = {"normal", "raw", "binary"};
    char name[512];
    fprintf(out, "terminal at fd %d, in %s mode", eddy_stream_fd(each->stream),
            modes[eddy_mode_in_force(&each->change)]);
    if (each->on_resize)
        fprintf(out, ": %s", eddy_function_name((eddy_any_fn)each->on_resize, name, sizeof name));
    fputc('\n', out);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    const hash_table *table = state;
    for (size_t i = 0; i < table->width; i++)
        for (hash_link *link = table->chains[i]; link; link = link->next)
            dump_one(OWNER_OF(link, terminal, link), out);
}

static const eddy_layer layer = {
    .size = sizeof layer,
    .state_size = sizeof(hash_table),
    .dump = dump,
};

/* Returns the stream's descriptor, if that is a terminal. */
static int terminal_fd(const eddy_stream *stream, const char *action)
{
    if (!stream)
        return eddy_fail_null("stream");
    int fd = eddy_stream_fd(stream);
    return isatty(fd) ? fd : eddy_fail(ENOTTY, "can't %s: the stream isn't a terminal", action);
}

static bool read_size(int fd, eddy_terminal_size *size)
{
    struct winsize window;
    if (ioctl(fd, TIOCGWINSZ, &window) < 0)
        return false;
    *size = (eddy_terminal_size){.columns = window.ws_col, .rows = window.ws_row};
    return true;
}

static void on_window_signal(eddy_loop *loop, int signo, void *arg)
{
    (void)signo;
    terminal *self = arg;
    int fd = eddy_stream_fd(self->stream);
    eddy_terminal_size size;
    if (!read_size(fd, &size) ||
        (size.columns == self->size.columns && size.rows == self->size.rows))
        return;
    self->size = size;
    bool observed = eddy_handler_begin(loop, "terminal resize", "fd", (uint64_t)fd,
                                       (eddy_any_fn)self->on_resize);
    self->on_resize(self->stream, size, self->arg);
    if (observed)
        eddy_handler_end(loop);
}

static void forget(eddy_stream *stream, void *arg)
{
    terminal *self = arg;
    eddy_mode_end(&self->change);
    if (self->before_close)
        self->before_close(self->before_close_arg);
    if (self->on_resize)
        eddy_remove_signal(eddy_stream_loop(stream), SIGWINCH, on_window_signal, self);
    hash_remove(self->table, &self->link);
    eddy_free(self);
}

/* Finds the stream's record, or makes it. */
static terminal *terminal_of(eddy_stream *stream)
{
    hash_table *table = eddy_layer_state(eddy_stream_loop(stream), &layer);
    if (!table)
        return NULL;
    uint64_t hash = hash_number((uintptr_t)stream);
    HASH_FOR_EACH (link, table, hash)
        if (OWNER_OF(link, terminal, link)->stream == stream)
            return OWNER_OF(link, terminal, link);

    terminal *self = eddy_alloc(sizeof *self);
    if (!self || hash_add(table, &self->link, hash) < 0) {
        eddy_free(self);
        return NULL;
    }
    self->table = table;
    self->stream = stream;
    int error = eddy_stream_before_close(stream, forget, self);
    if (!error)
        return self;
    forget(stream, self);
    errno = -error;
    return NULL;
}

int eddy_terminal_before_close(eddy_stream *stream, void (*fn)(void *arg), void *arg)
{
    terminal *self = terminal_of(stream);
    if (!self)
        return -errno;
    self->before_close = fn;
    self->before_close_arg = arg;
    return 0;
}

bool eddy_stream_is_terminal(const eddy_stream *stream)
{
    return stream && isatty(eddy_stream_fd(stream));
}

int eddy_terminal_set_mode(eddy_stream *stream, eddy_terminal_mode mode)
{
    int fd = terminal_fd(stream, "set a terminal's mode");
    if (fd < 0)
        return fd;
    if ((unsigned)mode > EDDY_TERMINAL_BINARY)
        return eddy_fail(EINVAL, "a terminal has no mode %d", (int)mode);
    terminal *self = terminal_of(stream);
    return self ? eddy_mode_set(&self->change, fd, mode) : -errno;
}

int eddy_terminal_get_size(const eddy_stream *stream, eddy_terminal_size *size)
{
    if (size)
        *size = (eddy_terminal_size){0};
    int fd = terminal_fd(stream, "get a terminal's size");
    if (fd < 0)
        return fd;
    if (!size)
        return eddy_fail(EINVAL, "can't get a terminal's size: `size` is NULL");
    if (!read_size(fd, size))
        return eddy_fail_system(errno, "can't get the size of the terminal at fd %d", fd);
    return 0;
}

int eddy_terminal_set_size(eddy_stream *stream, eddy_terminal_size size)
{
    int fd = terminal_fd(stream, "set a terminal's size");
    return fd < 0 ? fd : eddy_pty_resize(fd, size);
}

int eddy_terminal_on_resize(eddy_stream *stream, eddy_resize_fn fn, void *arg)
{
    int fd = terminal_fd(stream, "watch a terminal's size");
    if (fd < 0)
        return fd;
    terminal *self = terminal_of(stream);
    if (!self)
        return -errno;
    eddy_loop *loop = eddy_stream_loop(stream);
    if (!fn) {
        eddy_remove_signal(loop, SIGWINCH, on_window_signal, self);
    } else if (!self->on_resize) {
        int error = eddy_add_signal(loop, SIGWINCH, on_window_signal, self);
        if (error)
            return error;
        eddy_reference_signal(loop, SIGWINCH, on_window_signal, self, false);
        read_size(fd, &self->size);
    }
    self->on_resize = fn;
    self->arg = arg;
    return 0;
}

int eddy_terminal_send_eof(eddy_stream *stream)
{
    int fd = terminal_fd(stream, "end a pty's input");
    if (fd < 0)
        return fd;
    struct termios settings;
    if (!eddy_is_pty_master(fd) || tcgetattr(fd, &settings) < 0)
        return eddy_fail(ENOTTY, "can't end a pty's input: fd %d isn't a pty's master", fd);
    cc_t key = settings.c_cc[VEOF];
    if (key == _POSIX_VDISABLE)
        return eddy_fail(ENOTSUP, "can't end a pty's input: it has no end-of-file key");
    /* After an unfinished line, the first key only hands that line over. */
    return eddy_stream_write(stream, (cc_t[]){key, key}, settings.c_lflag & ICANON ? 2 : 1);
}
