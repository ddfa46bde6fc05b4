/* Sending queued output: one send for each stream, and many streams to a batch. */
#include "system.h"
#include "transport.h"

#include <eddy/clock.h>

#include <errno.h>
#include <unistd.h>

enum {
    BATCH_STREAMS = 64,
    /* IOV_MAX on every supported system. */
    MOST_PIECES = 1024,
    /* More than a socket takes at once, and little enough for an int. */
    MOST_BYTES = 1 << 30,
    /* How much of a file is sent before other streams get a turn: what a socket takes at once. */
    FILE_TURN = 4 << 20,
};

struct batch {
    const struct transport *transport;
    size_t count, pieces_used;
    eddy_stream *streams[BATCH_STREAMS];
    size_t offered[BATCH_STREAMS];
    eddy_send sends[BATCH_STREAMS];
    /* Twice the most for one send, so that a send is never cut short by the others. */
    struct iovec pieces[2 * MOST_PIECES];
};

static bool is_small_file(const struct chunk *chunk)
{
    return chunk->kind == CHUNK_FILE && chunk->length && chunk->length < CHUNK_MAX;
}

static bool half_closes_when_sent(const eddy_stream *stream)
{
    uint32_t mask = STREAM_SOCKET | STREAM_ENDING | STREAM_CLOSING | STREAM_INHERITED;
    return (stream->flags & mask) == (STREAM_SOCKET | STREAM_ENDING);
}

/*
 * Describes the memory at the front of the queue, and returns its size. If a small file or the end
 * of the output follows at once, they share a packet.
 */
static size_t gather(const eddy_stream *stream, eddy_send *send, struct iovec *pieces)
{
    size_t size = 0;
    unsigned short count = 0;
    const struct chunk *chunk = stream->output->chunks.first;
    for (; chunk && chunk->kind != CHUNK_FILE && count < MOST_PIECES && size < MOST_BYTES;
         chunk = chunk->next) {
        size_t part = chunk->length < MOST_BYTES - size ? (size_t)chunk->length : MOST_BYTES - size;
        pieces[count++] = (struct iovec){chunk->data, part};
        size += part;
    }
    *send = (eddy_send){.message = {.msg_iov = pieces, .msg_iovlen = count}, .fd = stream->fd};
    if (chunk ? is_small_file(chunk) : half_closes_when_sent(stream))
        send->message.msg_flags = EDDY_SEND_MORE;
    return size;
}

static void block(eddy_stream *stream, bool progressed)
{
    struct output *output = stream->output;
    if (stream->flags & STREAM_CLOSING || (output->blocked && !progressed))
        return;
    output->blocked_since = eddy_now(stream->group->loop);
    int error = 0;
    if (!output->blocked) {
        error = eddy_transport_of(stream)->await_room(stream, true);
        output->blocked = !error;
        eddy_stream_update_reference(stream);
    }
    if (error || (error = eddy_write_timeout_restart(stream)))
        eddy_stream_break(stream, error);
}

/* Books the result of a send. Returns true if there is more, and the kernel may take it. */
static bool account(eddy_stream *stream, ssize_t result, size_t offered)
{
    if (result < 0 && result != -EAGAIN) {
        eddy_output_fail(stream, (int)result);
        return false;
    }
    if (result > 0) {
        eddy_output_consume(stream, (uint64_t)result);
        eddy_stream_touch(stream);
    }
    if (!stream->output->queued) {
        /* Leaving this to close() could drop what was held back, if unread input causes a reset. */
        if (half_closes_when_sent(stream))
            eddy_stream_half_close(stream);
        eddy_output_close(stream);
        return false;
    }
    bool all_taken = result == (ssize_t)offered;
    if (!all_taken || stream->output->blocked)
        block(stream, result > 0);
    return all_taken;
}

/* Sends part of a file through memory. Returns as a send does, with 0 at the file's end. */
static ssize_t copy_file(eddy_stream *stream, const struct chunk *file, size_t *size)
{
    struct chunk_cache *cache = &stream->group->hub->cache;
    struct chunk *buffer = eddy_chunk_take(cache, CHUNK_MAX);
    if (!buffer)
        return -ENOMEM;
    ssize_t result;
    do
        result = pread(file->fd, buffer->data, *size < CHUNK_MAX ? *size : CHUNK_MAX,
                       (off_t)file->offset);
    while (result < 0 && errno == EINTR);
    if (result < 0)
        result = -errno;
    if (result > 0) {
        struct iovec piece = {buffer->data, *size = (size_t)result};
        eddy_send send = {.message = {.msg_iov = &piece, .msg_iovlen = 1}, .fd = stream->fd};
        eddy_transport_of(stream)->send(&stream, &send, 1);
        result = send.result;
    }
    eddy_chunk_give(cache, buffer);
    return result;
}

static bool send_file(eddy_stream *stream, size_t *turn)
{
    const struct chunk *file = stream->output->chunks.first;
    size_t size = file->length < *turn ? (size_t)file->length : *turn;
    if (!size) {
        block(stream, true);
        return false;
    }
    ssize_t result = eddy_transport_of(stream)->send_file(stream, file->fd, file->offset, size);
    if (result == -ENOTSUP)
        result = copy_file(stream, file, &size);
    if (result == 0) {
        eddy_stream_break(stream, eddy_fail(EIO, "the file being sent is shorter than was said"));
        return false;
    }
    *turn -= size;
    return account(stream, result, size);
}

/* Returns true if the queue starts with bytes that may be sent. An empty one is closed. */
static bool prepare(eddy_stream *stream)
{
    if (stream->fd < 0 || stream->flags & STREAM_BROKEN)
        return false;
    const struct chunk *first = stream->output->chunks.first;
    if (first && first->length)
        return true;
    eddy_output_consume(stream, 0);
    if (stream->output->queued)
        return true;
    eddy_output_close(stream);
    return false;
}

void eddy_output_send(eddy_stream *stream)
{
    if (eddy_loop_is_inherited(stream->group->loop))
        return;
    size_t file_turn = FILE_TURN;
    for (bool more = true; more && prepare(stream);) {
        if (stream->output->chunks.first->kind == CHUNK_FILE) {
            more = send_file(stream, &file_turn);
            continue;
        }
        struct iovec pieces[MOST_PIECES];
        eddy_send send;
        size_t offered = gather(stream, &send, pieces);
        eddy_transport_of(stream)->send(&stream, &send, 1);
        more = account(stream, send.result, offered);
    }
}

static void send_batch(struct batch *batch)
{
    if (batch->count)
        batch->transport->send(batch->streams, batch->sends, batch->count);
    for (size_t i = 0; i < batch->count; i++)
        if (account(batch->streams[i], batch->sends[i].result, batch->offered[i]))
            eddy_output_send(batch->streams[i]);
    batch->count = batch->pieces_used = 0;
}

static void add_to_batch(struct batch *batch, eddy_stream *stream)
{
    const struct transport *transport = eddy_transport_of(stream);
    if (transport != batch->transport || batch->count == BATCH_STREAMS ||
        batch->pieces_used > MOST_PIECES)
        send_batch(batch);
    size_t at = batch->count++;
    batch->transport = transport;
    batch->streams[at] = stream;
    batch->offered[at] = gather(stream, &batch->sends[at], batch->pieces + batch->pieces_used);
    batch->pieces_used += (size_t)batch->sends[at].message.msg_iovlen;
}

static void send_listed(struct hub *hub)
{
    bool inherited = eddy_loop_is_inherited(hub->own.loop);
    struct batch batch;
    batch.transport = NULL;
    batch.count = batch.pieces_used = 0;
    for (struct output *output; (output = hub->first_unsent);) {
        hub->first_unsent = output->next_unsent;
        output->listed = false;
        eddy_stream *stream = output->stream;
        if (!stream)
            eddy_chunk_give(&hub->cache, output->home);
        else if (inherited || !prepare(stream))
            continue;
        else if (output->chunks.first->kind == CHUNK_FILE)
            eddy_output_send(stream);
        else
            add_to_batch(&batch, stream);
    }
    send_batch(&batch);
}

void eddy_flush(struct hub *hub)
{
    if (hub->first_unsent)
        send_listed(hub);
    eddy_output_release_spent(hub);
}
