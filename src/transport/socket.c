/*
 * The transport for stream sockets. It reads only when the loop says that there is input, and only
 * what it delivers at once. So bytes stay with the kernel, for whichever process reads next.
 */
#include "descriptor.h"
#include "passing.h"
#include "splice.h"
#include "system.h"

#include <poll.h>

static struct descriptor *descriptor_of(eddy_stream *stream)
{
    return &stream->transport.descriptor;
}

static bool is_shared(const eddy_stream *stream)
{
    return descriptor_is_shared(stream, &stream->transport.descriptor);
}

/* A program's own `data` handler, or a destination with a low cap, gets no more than CHUNK_MAX. */
static bool takes_bulk(const eddy_stream *stream)
{
    const eddy_stream *sink = stream_sink(stream);
    if (!sink)
        return stream->is_claimed;
    const struct rarities *limits = sink->extras->rarities;
    return !SIZED_FUNCTION(stream->handlers, data) &&
           limits->cap - limits->high_water > (size_t)4 * CHUNK_BULK;
}

/* Between two spliced bodies comes a head, and what is read along with it has to be copied. */
static struct chunk *read_buffer(eddy_stream *stream, unsigned flags)
{
    descriptor_of(stream)->flags &= ~(unsigned)SOCKET_IS_BULKY;
    bool is_large = flags & SOCKET_IS_BULKY && flags & SOCKET_IS_TCP &&
                    !(flags & SOCKET_HAS_SPLICED) && takes_bulk(stream);
    struct chunk *chunk = is_large ? eddy_chunk_take(stream_cache(stream), CHUNK_BULK) : NULL;
    return chunk ? chunk : descriptor_read_buffer(stream);
}

static bool stream_readable(eddy_loop *loop, int fd, void *arg)
{
    eddy_stream *stream = arg;
    if (!descriptor_may_read(stream, descriptor_of(stream)))
        return true;
    unsigned flags = descriptor_of(stream)->flags;
    if (flags & SOCKET_IS_BULKY && eddy_splice_input(stream, takes_bulk(stream)))
        return true;
    struct chunk *chunk = read_buffer(stream, flags);
    if (chunk && (UNWANTED_FDS_LEAK || SIZED_FUNCTION(stream->handlers, fds)) &&
        !(descriptor_of(stream)->flags & SOCKET_IS_TCP)) {
        eddy_passing_read(stream, chunk);
    } else if (chunk) {
        ssize_t result = recv(fd, chunk->data, chunk->room, MSG_DONTWAIT);
        if (result >= FLOOD_READ)
            descriptor_of(stream)->flags |= SOCKET_IS_BULKY;
        else if (!result)
            descriptor_of(stream)->flags |= SOCKET_HAS_MET_END;
        /* On a Unix socket, short reads are common with more to come. */
        if (result > 0 && (size_t)result < chunk->room &&
            descriptor_of(stream)->flags & SOCKET_IS_TCP)
            eddy_reader_drained(loop, fd);
        descriptor_report_read(stream, chunk, result < 0 ? -errno : result);
    }
    return true;
}

static int set_reading(eddy_stream *stream, bool reading)
{
    return eddy_descriptor_set_reading(stream, descriptor_of(stream), reading, stream_readable);
}

static ssize_t send_pieces(eddy_stream *stream, const struct iovec *pieces, size_t count,
                           enum send_sequel sequel)
{
    struct msghdr message = {.msg_iov = (struct iovec *)(uintptr_t)pieces,
                             .msg_iovlen = (unsigned short)count};
    bool more_follows = sequel != SEQUEL_NOTHING && !is_shared(stream);
    ssize_t result;
    do
        result = eddy_socket_send(descriptor_of(stream)->fd, &message, more_follows);
    while (result == -EINTR);
    return result;
}

static ssize_t send_file(eddy_stream *stream, struct file_part *part, size_t size)
{
    /* sendfile() has no flag against waiting, and a child may have made the socket blocking. */
    int fd = descriptor_of(stream)->fd;
    if (!eddy_is_nonblocking(fd))
        return -ENOTSUP;
    ssize_t result;
    do
        result = eddy_quiet_sendfile(fd, part->fd, part->offset, size);
    while (result == -EINTR);
    return result;
}

static int await_room(eddy_stream *stream, bool waiting)
{
    return eddy_descriptor_await_room(stream, descriptor_of(stream), waiting);
}

static int end_output(eddy_stream *stream)
{
    const struct descriptor *descriptor = descriptor_of(stream);
    if (is_shared(stream))
        return END_BY_CLOSING;
    /*
     * A close alone wouldn't do: a forked child may have a copy, and unread input makes it a reset.
     */
    int error = shutdown(descriptor->fd, SHUT_WR) == 0 ? 0 : errno;
    /*
     * ENOTCONN follows a reset, which reading reports better, unless that has met the end already.
     * Below a filter, the reset may only answer the filter's own farewell.
     */
    if (error == ENOTCONN) {
        error = 0;
        if (descriptor->flags & SOCKET_IS_TCP && !stream->is_below &&
            (stream->input == INPUT_ENDING || stream->input == INPUT_OVER))
            getsockopt(descriptor->fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    }
    return error ? eddy_fail_system(error, "can't end the output of fd %d", descriptor->fd)
                 : END_DONE;
}

/*
 * On TCP, POLLHUP also follows two half-closes, after which output still leaves. On macOS it
 * follows the peer's alone, unless only the output is asked about.
 */
static bool can_still_send(const struct descriptor *descriptor)
{
    if (descriptor->flags & SOCKET_IS_TCP)
        return eddy_socket_is_connected(descriptor->fd);
    return !(eddy_descriptor_events(descriptor->fd, POLLOUT) & (POLLHUP | POLLERR | POLLNVAL));
}

static unsigned poll_socket(const eddy_stream *stream)
{
    const struct descriptor *descriptor = &stream->transport.descriptor;
    unsigned state = eddy_descriptor_poll(descriptor->fd);
    if (state & EDDY_STREAM_PEER_GONE && can_still_send(descriptor))
        state ^= EDDY_STREAM_PEER_GONE;
    return state;
}

/*
 * A reset throws away what the kernel holds, and closing causes one if input is waiting or still to
 * come. What has been sent once is ahead of any reset that later input could cause.
 */
static bool closing_loses(const eddy_stream *stream, bool resets)
{
    int fd = stream->transport.descriptor.fd;
    unsigned flags = stream->transport.descriptor.flags;
    /* A Unix socket loses only the end: its peer reads a reset instead, even after a shutdown. */
    if (!(flags & SOCKET_IS_TCP))
        return !resets && !is_shared(stream) && stream->input == INPUT_STOPPED &&
               eddy_descriptor_poll(fd) == EDDY_STREAM_HAS_INPUT;
    /* The end of the output counts as a byte. */
    size_t end = stream->output_state == OUTPUT_OVER && !is_shared(stream);
    if (resets ? is_shared(stream) : flags & (SOCKET_HAS_MET_END | IS_BORROWED))
        return false;
    unsigned state = poll_socket(stream);
    if (state & EDDY_STREAM_PEER_GONE)
        return false;
    /* The last output is seldom acknowledged yet, so asking that first would settle nothing. */
    return (resets || state & EDDY_STREAM_HAS_INPUT ||
            (!(state & EDDY_STREAM_PEER_ENDED) && eddy_bytes_unsent(fd))) &&
           eddy_bytes_unacknowledged(fd) > end;
}

static size_t bytes_at_risk(const eddy_stream *stream)
{
    int fd = stream->transport.descriptor.fd;
    unsigned flags = stream->transport.descriptor.flags;
    if (!(flags & SOCKET_IS_TCP) || flags & SOCKET_HAS_MET_END || is_shared(stream))
        return 0;
    return eddy_bytes_unsent(fd);
}

static uint64_t ask(const eddy_stream *stream, enum question question)
{
    int fd = stream->transport.descriptor.fd;
    switch (question) {
    case ASK_POLL:
        return poll_socket(stream);
    case ASK_ARRIVED:
        return eddy_bytes_arrived(fd);
    case ASK_IN_FLIGHT:
        return eddy_bytes_unacknowledged(fd);
    case ASK_STALLED_FOR:
        return 0;
    case ASK_IS_TCP:
        return stream->transport.descriptor.flags & SOCKET_IS_TCP;
    case ASK_DOOMED: {
        size_t at_risk = bytes_at_risk(stream);
        return at_risk && eddy_bytes_arrived(fd) ? at_risk : 0;
    }
    case ASK_AT_RISK:
        return bytes_at_risk(stream);
    default:
        return closing_loses(stream, question == ASK_RESET_LOSES);
    }
}

static bool flush(eddy_stream *stream)
{
    return eddy_descriptor_flush(stream, descriptor_of(stream));
}

static void update(eddy_stream *stream)
{
    eddy_descriptor_update(stream, descriptor_of(stream));
}

static void close_socket(eddy_stream *stream, bool is_cut)
{
    if (is_cut && !is_shared(stream))
        eddy_socket_reset(descriptor_of(stream)->fd);
    eddy_descriptor_close(stream, descriptor_of(stream));
}

const struct transport_ops eddy_socket_transport = {
    .set_reading = set_reading,
    .send = send_pieces,
    .await_room = await_room,
    .end_output = end_output,
    .ask = ask,
    .close = close_socket,
    .descriptor = descriptor_of,
    .send_file = send_file,
    .flush = flush,
    .update = update,
    .is_socket = true,
};
