/* What the transports over a descriptor share: waiting for it in the loop, and closing it. */
#ifndef EDDY_TRANSPORT_DESCRIPTOR_H
#define EDDY_TRANSPORT_DESCRIPTOR_H

#include "turns.h"

#include "stream/stream.h"

#include <errno.h>
#include <sys/stat.h>

/* Bits of descriptor.flags. */
enum {
    HAS_READER = 1 << 0,
    HAS_WRITER = 1 << 1,
    /* It came from the caller, who may have duplicates that keep the connection open. */
    IS_ADOPTED = 1 << 2,
    /* It stays the caller's. */
    IS_BORROWED = 1 << 3,
    /* It is the process's standard output or error, or another descriptor for the same file. */
    IS_STANDARD_OUTPUT = 1 << 4,
    /* Its last read was a large one, so the next waits its turn; and it has been turned away. */
    IS_FLOODING = 1 << 5,
    IS_OWED_A_TURN = 1 << 6,
    SOCKET_IS_TCP = 1 << 7,
    /* The peer's end has been read, so no input can have the close reset the connection. */
    SOCKET_HAS_MET_END = 1 << 8,
    /* The last read was a large one, so the next can be larger still, or be spliced. */
    SOCKET_IS_BULKY = 1 << 9,
    /* Its last chance to splice was taken. */
    SOCKET_HAS_SPLICED = 1 << 10,
};

/* Is somebody else to go on using it, whom a shutdown, a reset or dropped input would hit? */
static inline bool descriptor_is_shared(const eddy_stream *stream,
                                        const struct descriptor *descriptor)
{
    return descriptor->flags & (IS_BORROWED | IS_STANDARD_OUTPUT) || stream_is_inherited(stream);
}

/* These are the transport's operations of the same names. `reader` gets the stream. */
int eddy_descriptor_set_reading(eddy_stream *stream, struct descriptor *descriptor, bool reading,
                                eddy_io_fn reader);
int eddy_descriptor_await_room(eddy_stream *stream, struct descriptor *descriptor, bool waiting);
void eddy_descriptor_update(const eddy_stream *stream, const struct descriptor *descriptor);
bool eddy_descriptor_flush(const eddy_stream *stream, const struct descriptor *descriptor);
void eddy_descriptor_close(const eddy_stream *stream, const struct descriptor *descriptor);

/* Answers ASK_POLL. */
unsigned eddy_descriptor_poll(int fd);

/* Returns what poll() says of `fd` now. */
int eddy_descriptor_events(int fd, short events);

/* Tells the stream of a read that gave 0 or a negative errno. */
static inline void descriptor_report_no_input(eddy_stream *stream, int result)
{
    if (result == 0)
        eddy_stream_input_ended(stream);
    else if (result != -EAGAIN && result != -EINTR)
        eddy_stream_lost(
            stream, eddy_fail_system(-result, "can't read from fd %d", stream_fd(stream)), true);
}

static inline bool descriptor_may_read(eddy_stream *stream, struct descriptor *descriptor)
{
    return !(descriptor->flags & IS_FLOODING) || eddy_turn_is_due(stream, descriptor);
}

/* Hands the result of a read into `chunk` to the stream. */
static inline void descriptor_report_read(eddy_stream *stream, struct chunk *chunk, ssize_t result)
{
    if (result > 0) {
        chunk->length = (uint64_t)result;
        if (result < FLOOD_READ)
            eddy_stream_received_chunk(stream, chunk);
        else
            eddy_turn_deliver(stream, chunk);
        return;
    }
    eddy_chunk_give(stream_cache(stream), chunk);
    descriptor_report_no_input(stream, (int)result);
}

/* Returns a chunk to read into, or fails the stream. */
static inline struct chunk *descriptor_read_buffer(eddy_stream *stream)
{
    struct chunk *chunk = eddy_chunk_take(stream_cache(stream), CHUNK_MAX);
    if (!chunk)
        eddy_stream_break(stream, -ENOMEM);
    return chunk;
}

/* socket.c: its state is the stream's `transport.descriptor`. */
extern const struct transport_ops eddy_socket_transport;

/* file.c: regular files and disks. */
eddy_stream *eddy_file_stream(struct stream_group *group, struct descriptor descriptor,
                              const struct stat *status);

/* device.c: pipes and terminals. `mode` is the file's type, as stat() gives it. */
eddy_stream *eddy_device_stream(struct stream_group *group, struct descriptor descriptor,
                                mode_t mode);

#endif
