/*
 * Splicing: bytes go from one socket to another through a kernel pipe, and are never copied.
 *
 * A loop has one such pipe, which is empty between calls. What the destination doesn't take at once
 * is read out, and held as the source's input. So nothing else need know that a stream splices.
 */
#include "splice.h"

#include "descriptor.h"
#include "system.h"

#include <eddy/embed.h>

#include <unistd.h>

enum {
    /* Below this, the two copies cost less than the calls that avoid them. */
    LEAST_SPLICED = 32 * 1024,
    /* How much moves before other streams get a turn. */
    TURN_BYTES = 1 << 20,
};

enum pipe_state {
    PIPE_ABSENT,
    PIPE_OPEN,
    /* None could be had, and the next try is after a trim. */
    PIPE_REFUSED,
};

struct kernel_pipe {
    enum pipe_state state;
    int ends[2];
    /* Since the last trim. */
    bool was_used;
};

static void close_pipe(eddy_loop *loop, void *state)
{
    (void)loop;
    struct kernel_pipe *pipe = state;
    if (pipe->state == PIPE_OPEN) {
        close(pipe->ends[0]);
        close(pipe->ends[1]);
    }
    pipe->state = PIPE_ABSENT;
}

static void restart(eddy_loop *loop, void *state, bool forked)
{
    if (forked)
        close_pipe(loop, state);
}

static bool trim(eddy_loop *loop, void *state)
{
    struct kernel_pipe *pipe = state;
    if (!pipe->was_used)
        close_pipe(loop, pipe);
    pipe->was_used = false;
    return pipe->state != PIPE_ABSENT;
}

static struct kernel_pipe *pipe_of(eddy_loop *loop)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(struct kernel_pipe),
        .restarted = restart,
        .release = close_pipe,
        .trim = trim,
    };
    struct kernel_pipe *pipe = eddy_layer_state(loop, &operations);
    if (pipe && pipe->state == PIPE_ABSENT) {
        pipe->state = eddy_splice_pipe_open(pipe->ends, CHUNK_BULK) ? PIPE_REFUSED : PIPE_OPEN;
        eddy_request_trim(loop);
    }
    if (!pipe || pipe->state != PIPE_OPEN)
        return NULL;
    pipe->was_used = true;
    return pipe;
}

/* Any other error is the connection's, which the kernel tells only once. */
static bool leaves_it_to_copying(ssize_t result)
{
    return !result || result == -EAGAIN || result == -EINTR || result == -ENOMEM ||
           result == -ENOBUFS || result == -EINVAL || result == -ENOSYS || result == -EPERM ||
           result == -EACCES || result == -ENOTSUP;
}

/* Returns how many bytes are now in the pipe. It stops at urgent data, which only a read passes. */
static size_t fill(const struct kernel_pipe *pipe, eddy_stream *from, size_t size)
{
    int fd = stream_fd(from);
    ssize_t result = eddy_splice_in(fd, pipe->ends[1], size);
    if (result > 0)
        return (size_t)result;
    if (!leaves_it_to_copying(result))
        eddy_stream_lost(from, eddy_fail_system((int)-result, "can't read from fd %d", fd), false);
    return 0;
}

/*
 * Returns how many bytes `to` took. A call that falls short may have swallowed a reset's error,
 * after which a read would find a clean end, so only a call that fails ends this.
 */
static size_t empty(const struct kernel_pipe *pipe, eddy_stream *to, size_t size)
{
    int fd = stream_fd(to);
    size_t sent = 0;
    ssize_t result = 0;
    while (sent < size && (result = eddy_splice_out(pipe->ends[0], fd, size - sent)) > 0)
        sent += (size_t)result;
    if (sent)
        stream_touch(to, true);
    if (sent < size && !leaves_it_to_copying(result))
        eddy_stream_lost(to, eddy_fail_system((int)-result, "can't write to fd %d", fd), false);
    return sent;
}

static int read_out(const struct kernel_pipe *pipe, struct chunk *chunk, size_t size)
{
    while (chunk->length < size) {
        ssize_t result = read(pipe->ends[0], chunk->data + chunk->length, chunk->room);
        if (result > 0)
            chunk_fill(chunk, (size_t)result);
        else if (errno != EINTR && errno != EAGAIN)
            return eddy_fail_system(errno, "can't read spliced input back");
    }
    return 0;
}

/* Makes the `size` bytes that are left in the pipe the stream's next input, or fails the stream. */
static void take_back(struct kernel_pipe *pipe, eddy_stream *from, size_t size)
{
    struct chunk *chunk = eddy_chunk_take(stream_cache(from), size);
    int error = chunk ? read_out(pipe, chunk, size) : -ENOMEM;
    if (!error) {
        chunks_append(&from->extras->rarities->input, chunk);
        eddy_stream_update_input(from);
        return;
    }
    if (chunk)
        eddy_chunk_give(stream_cache(from), chunk);
    close_pipe(NULL, pipe);
    eddy_stream_break(from, error);
}

static bool is_bare_socket(const eddy_stream *stream)
{
    return stream->ops == &eddy_socket_transport && stream->phase == PHASE_OPEN;
}

static bool is_reading_socket(const eddy_stream *stream)
{
    return is_bare_socket(stream) && stream->input == INPUT_OPEN && !stream->holds &&
           !stream_holds_input(stream);
}

/* A Unix socket may bring descriptors, and its pages cost TCP more to send than a copy does. */
static bool suits_kinds(const eddy_stream *from, const eddy_stream *to)
{
    return from->ops->ask(from, ASK_IS_TCP) ||
           (!SIZED_FUNCTION(from->handlers, fds) && !to->ops->ask(to, ASK_IS_TCP));
}

static bool can_splice(const eddy_stream *from, const eddy_stream *to)
{
    return is_reading_socket(from) && !(stream_rarities(from) && from->extras->rarities->framing) &&
           is_bare_socket(to) && to->output_state == OUTPUT_OPEN && !to->output &&
           suits_kinds(from, to) && to->group->loop == from->group->loop &&
           !eddy_loop_is_inherited(from->group->loop);
}

/* Returns how many bytes have gone to `to`. */
static size_t splice_arrived(eddy_stream *from, eddy_stream *to, uint64_t most)
{
    if (!EDDY_HAVE_SPLICE || most < LEAST_SPLICED || !can_splice(from, to))
        return 0;
    size_t size = eddy_bytes_arrived(stream_fd(from)), moved = 0;
    size = size < most ? size : (size_t)most;
    size = size < TURN_BYTES ? size : TURN_BYTES;
    /* splice() has no flag against waiting for a socket. */
    if (size < LEAST_SPLICED || !eddy_is_nonblocking(stream_fd(from)) ||
        !eddy_is_nonblocking(stream_fd(to)) || !eddy_stream_rarities(from))
        return 0;
    struct kernel_pipe *pipe = pipe_of(from->group->loop);
    if (!pipe)
        return 0;
    eddy_ns start = eddy_turn_begin(from);
    while (moved < size) {
        /* No more than a read would take, since all of it may have to be kept. */
        size_t taken = fill(pipe, from, size - moved < CHUNK_BULK ? size - moved : CHUNK_BULK);
        if (!taken)
            break;
        from->transport.descriptor.flags |= SOCKET_HAS_SPLICED;
        stream_touch(from, true);
        size_t sent = empty(pipe, to, taken);
        moved += sent;
        if (sent < taken) {
            take_back(pipe, from, taken - sent);
            break;
        }
    }
    eddy_turn_end(from->group->layer, start);
    return moved;
}

size_t eddy_stream_splice(eddy_stream *from, eddy_stream *to, uint64_t most)
{
    return from && to && !stream_sink(from) ? splice_arrived(from, to, most) : 0;
}

bool eddy_splice_input(eddy_stream *from, bool takes_bulk)
{
    from->transport.descriptor.flags &= ~(unsigned)SOCKET_HAS_SPLICED;
    if (!is_reading_socket(from))
        return false;
    if (!stream_sink(from))
        eddy_stream_raise(from, "stream bulk", SIZED_FUNCTION(from->handlers, bulk));
    else if (takes_bulk)
        splice_arrived(from, stream_sink(from), UINT64_MAX);
    return !is_reading_socket(from) || from->transport.descriptor.flags & SOCKET_HAS_SPLICED;
}
