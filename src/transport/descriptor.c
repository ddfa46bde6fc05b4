#include "descriptor.h"

#include "system.h"

#include "base/descriptor.h"

#include <eddy/embed.h>

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

/* Where it is missing, the peer's end shows only once the input before it has been read. */
#ifndef POLLRDHUP
#define POLLRDHUP 0
#endif

void eddy_descriptor_update(const eddy_stream *stream, const struct descriptor *descriptor)
{
    eddy_reference_fd(stream->group->loop, descriptor->fd,
                      descriptor->flags & HAS_WRITER || !stream->is_unreferenced);
}

static int set_listener(eddy_stream *stream, struct descriptor *descriptor, unsigned flag,
                        eddy_io_fn fn)
{
    eddy_loop *loop = stream->group->loop;
    if ((fn != NULL) == !!(descriptor->flags & flag))
        return 0;
    int error = 0;
    if (fn)
        error = (flag == HAS_READER ? eddy_add_reader : eddy_add_writer)(loop, descriptor->fd, fn,
                                                                         stream);
    else
        (flag == HAS_READER ? eddy_remove_reader : eddy_remove_writer)(loop, descriptor->fd);
    if (error)
        return error;
    descriptor->flags ^= flag;
    if (stream->is_unreferenced)
        eddy_descriptor_update(stream, descriptor);
    return 0;
}

int eddy_descriptor_set_reading(eddy_stream *stream, struct descriptor *descriptor, bool reading,
                                eddy_io_fn reader)
{
    if (stream->input == INPUT_STOPPED && descriptor_is_shared(stream, descriptor))
        reading = false;
    return set_listener(stream, descriptor, HAS_READER, reading ? reader : NULL);
}

static bool stream_writable(eddy_loop *loop, int fd, void *stream)
{
    (void)loop;
    (void)fd;
    eddy_stream_has_room(stream);
    return true;
}

/* A number has one writer, so a stream that may not be its only user waits on a duplicate. */
int eddy_descriptor_await_room(eddy_stream *stream, struct descriptor *descriptor, bool waiting)
{
    eddy_loop *loop = stream->group->loop;
    int *copy = &stream->output->waiting_fd;
    if (*copy >= 0) {
        if (!waiting) {
            eddy_remove_writer(loop, *copy);
            close(*copy);
            *copy = -1;
        }
        return 0;
    }
    if (waiting && descriptor->flags & (IS_BORROWED | IS_STANDARD_OUTPUT) &&
        !(descriptor->flags & HAS_WRITER) && (*copy = fd_duplicate(descriptor->fd)) >= 0)
        return eddy_add_writer(loop, *copy, stream_writable, stream);
    return set_listener(stream, descriptor, HAS_WRITER, waiting ? stream_writable : NULL);
}

static int wait_for(int fd, short events, int timeout)
{
    struct pollfd probe = {.fd = fd, .events = events};
    while (poll(&probe, 1, timeout) < 0)
        if (errno != EINTR)
            return 0;
    return probe.revents;
}

int eddy_descriptor_events(int fd, short events)
{
    return wait_for(fd, events, 0);
}

unsigned eddy_descriptor_poll(int fd)
{
    int events = eddy_descriptor_events(fd, POLLIN | POLLRDHUP);
    /* Linux counts nothing that is behind an urgent byte, such as telnet and FTP send. */
    bool has_input = events & POLLIN && (eddy_bytes_arrived(fd) || eddy_is_at_urgent_byte(fd));
    unsigned state = has_input ? EDDY_STREAM_HAS_INPUT : 0;
    if (events & (POLLHUP | POLLERR | POLLNVAL))
        return state | EDDY_STREAM_PEER_ENDED | EDDY_STREAM_PEER_GONE;
    return events & POLLRDHUP || (events & POLLIN && !state) ? state | EDDY_STREAM_PEER_ENDED
                                                             : state;
}

/* What a program has printed is written out at its end, as stdio does, however long that takes. */
bool eddy_descriptor_flush(const eddy_stream *stream, const struct descriptor *descriptor)
{
    return descriptor->flags & IS_STANDARD_OUTPUT && stream->output &&
           stream->output_state != OUTPUT_FAILED && eddy_loop_is_closing(stream->group->loop) &&
           wait_for(descriptor->fd, POLLOUT, -1) == POLLOUT;
}

void eddy_descriptor_close(const eddy_stream *stream, const struct descriptor *descriptor)
{
    int fd = descriptor->fd;
    if (descriptor->flags & (HAS_READER | HAS_WRITER))
        eddy_remove_fd(stream->group->loop, fd);
    if (!(descriptor->flags & IS_BORROWED))
        fd_close(fd);
}
