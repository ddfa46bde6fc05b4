/* The transport that reads and writes when the loop says that a descriptor is ready. */
#include "system.h"
#include "transport.h"

#include <errno.h>
#include <unistd.h>

/*
 * O_NONBLOCK belongs to the open file, which a shell or a parent may share. So a blocking one gets
 * it only for the length of a call. Returns the mode to put back, or a negative errno.
 */
static int unblock(const eddy_stream *stream)
{
    return stream->flags & STREAM_BLOCKING ? eddy_set_nonblocking(stream->fd) : EDDY_MODE_UNCHANGED;
}

static ssize_t read_once(const eddy_stream *stream, char *buffer, size_t size)
{
    ssize_t result;
    if (stream->flags & STREAM_SOCKET) {
        result = recv(stream->fd, buffer, size, MSG_DONTWAIT);
        return result < 0 ? -errno : result;
    }
    int mode = unblock(stream);
    if (mode < 0)
        return mode;
    result = read(stream->fd, buffer, size);
    if (result < 0)
        result = -errno;
    eddy_restore_mode(stream->fd, mode);
    /* Linux's way of saying that the other side of a pseudo-terminal has closed. */
    return result == -EIO && isatty(stream->fd) ? 0 : result;
}

void eddy_readiness_read(eddy_stream *stream)
{
    struct chunk_cache *cache = &stream->group->hub->cache;
    struct chunk *chunk = eddy_chunk_take(cache, CHUNK_MAX);
    if (!chunk) {
        eddy_stream_break(stream, -ENOMEM);
        return;
    }
    ssize_t result = read_once(stream, chunk->data, chunk->room);
    if (result > 0) {
        chunk->length = (uint64_t)result;
        if (stream->group->hub->completions)
            eddy_completions_note_read(stream, (size_t)result);
        eddy_input_received_chunk(stream, chunk);
        return;
    }
    eddy_chunk_give(cache, chunk);
    if (result != -EAGAIN && result != -EINTR)
        eddy_input_ended(stream, (int)result);
}

static bool stream_readable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    (void)fd;
    eddy_readiness_read(arg);
    return true;
}

static int set_reading(eddy_stream *stream, bool reading)
{
    if (reading == !!(stream->flags & STREAM_HAS_READER))
        return 0;
    if (reading) {
        int error = eddy_add_reader(stream->group->loop, stream->fd, stream_readable, stream);
        if (error)
            return error;
        if (stream->flags & STREAM_UNREFERENCED)
            eddy_stream_update_reference(stream);
    } else {
        eddy_remove_reader(stream->group->loop, stream->fd);
    }
    stream->flags ^= STREAM_HAS_READER;
    return 0;
}

static ssize_t send_once(const eddy_stream *stream, const struct msghdr *message)
{
    bool socket = stream->flags & STREAM_SOCKET;
    if (socket && (EDDY_SEND_HONOURS_DONTWAIT || !(stream->flags & STREAM_BLOCKING)))
        return eddy_socket_send(stream->fd, message);
    int mode = unblock(stream);
    if (mode < 0)
        return mode;
    ssize_t result =
        socket ? eddy_socket_send(stream->fd, message)
               : eddy_quiet_writev(stream->fd, message->msg_iov, (int)message->msg_iovlen);
    eddy_restore_mode(stream->fd, mode);
    return result;
}

static void send_each(eddy_stream *const *streams, eddy_send *sends, size_t count)
{
    for (size_t i = 0; i < count; i++)
        do
            sends[i].result = (int)send_once(streams[i], &sends[i].message);
        while (sends[i].result == -EINTR);
}

ssize_t eddy_readiness_send_file(eddy_stream *stream, int file, uint64_t offset, size_t size)
{
    int mode = unblock(stream);
    if (mode < 0)
        return mode;
    ssize_t result;
    do
        result = eddy_quiet_sendfile(stream->fd, file, offset, size);
    while (result == -EINTR);
    eddy_restore_mode(stream->fd, mode);
    return result;
}

static bool stream_writable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    (void)fd;
    eddy_stream *stream = arg;
    eddy_output_send(stream);
    eddy_output_release_spent(stream->group->hub);
    return true;
}

int eddy_readiness_await_room(eddy_stream *stream, bool waiting)
{
    if (waiting)
        return eddy_add_writer(stream->group->loop, stream->fd, stream_writable, stream);
    eddy_remove_writer(stream->group->loop, stream->fd);
    return 0;
}

int eddy_readiness_half_close(eddy_stream *stream)
{
    /* ENOTCONN follows a reset, which reading reports better. */
    if (shutdown(stream->fd, SHUT_WR) == 0 || errno == ENOTCONN)
        return 0;
    return eddy_fail_system(errno, "can't end the output of fd %d", stream->fd);
}

const struct transport eddy_readiness_transport = {
    .set_reading = set_reading,
    .send = send_each,
    .send_file = eddy_readiness_send_file,
    .await_room = eddy_readiness_await_room,
    .half_close = eddy_readiness_half_close,
};
