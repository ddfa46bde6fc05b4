/* The life of a stream's output queue. */
#include "transport.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    /* Enough to read all that a socket's buffer holds. */
    MOST_ERROR_TICKS = 200
};

void eddy_output_list(eddy_stream *stream)
{
    struct output *output = stream->output;
    struct hub *hub = stream->group->hub;
    output->listed = true;
    output->next_unsent = NULL;
    if (hub->first_unsent) {
        hub->last_unsent->next_unsent = output;
    } else {
        hub->first_unsent = output;
        eddy_request_phases(hub->own.loop, EDDY_PHASE_FLUSH);
    }
    hub->last_unsent = output;
}

struct output *eddy_output_open(eddy_stream *stream)
{
    struct chunk *home = eddy_chunk_take(&stream->group->hub->cache, sizeof(struct output));
    if (!home)
        return NULL;
    struct output *output = (void *)home->bytes;
    *output = (struct output){
        .high_water = stream->extras ? stream->extras->high_water : EDDY_STREAM_HIGH_WATER,
        .stream = stream,
        .home = home,
    };
    stream->output = output;
    if (stream->fd >= 0)
        eddy_output_list(stream);
    return output;
}

static void spend(struct hub *hub, struct chunk *chunk)
{
    if (chunk->kind == CHUNK_OWNED && chunk->release) {
        eddy_chunks_append(&hub->spent, chunk);
        return;
    }
    if (chunk->kind == CHUNK_FILE)
        close(chunk->fd);
    eddy_chunk_give(&hub->cache, chunk);
}

void eddy_output_consume(eddy_stream *stream, uint64_t size)
{
    struct output *output = stream->output;
    output->queued -= size;
    for (struct chunk *chunk; (chunk = output->chunks.first);) {
        uint64_t part = size < chunk->length ? size : chunk->length;
        size -= part;
        chunk->length -= part;
        if (chunk->kind == CHUNK_FILE) {
            chunk->offset += part;
            output->file_bytes -= part;
        } else if (chunk->length) {
            chunk->data += part;
        }
        if (chunk->length)
            return;
        output->references -= chunk->kind != CHUNK_BYTES;
        spend(stream->group->hub, eddy_chunks_shift(&output->chunks));
    }
}

void eddy_output_release_spent(struct hub *hub)
{
    for (struct chunk *chunk; (chunk = eddy_chunks_shift(&hub->spent));) {
        bool timed = eddy_handler_begin(hub->own.loop, "buffer release", NULL, 0,
                                        (eddy_any_fn)chunk->release);
        chunk->release(chunk->owner);
        if (timed)
            eddy_handler_end(hub->own.loop);
        eddy_chunk_give(&hub->cache, chunk);
    }
}

void eddy_output_close(eddy_stream *stream)
{
    struct output *output = stream->output;
    stream->output = NULL;
    if (output->blocked) {
        eddy_transport_of(stream)->await_room(stream, false);
        eddy_cancel_timer(stream->group->loop, output->timer);
        eddy_stream_update_reference(stream);
    }
    if (output->listed)
        output->stream = NULL;
    else
        eddy_chunk_give(&stream->group->hub->cache, output->home);

    if (stream->flags & STREAM_WANTS_DRAIN) {
        stream->flags |= STREAM_DRAINED;
        eddy_hub_make_due(stream);
    }
    if (stream->flags & STREAM_ENDING)
        eddy_stream_advance(stream);
}

static void report_send_error(eddy_stream *stream)
{
    eddy_stream_break(
        stream, eddy_fail_system(-stream->output->send_error, "can't write to fd %d", stream->fd));
}

void eddy_output_fail(eddy_stream *stream, int error)
{
    stream->output->send_error = error;
    stream->flags |= STREAM_BROKEN;
    /* A peer that hangs up in the middle of a request has often said why. */
    if ((error == -EPIPE || error == -ECONNRESET) && eddy_input_is_flowing(stream))
        eddy_hub_make_due(stream);
    else
        report_send_error(stream);
}

static bool may_have_more_input(eddy_stream *stream)
{
    unsigned ticks = stream->output->error_ticks++;
    if (!eddy_input_is_flowing(stream) || ticks == MOST_ERROR_TICKS)
        return false;
    /* The first tick's wait may have come before the last input did. */
    int unread = 0;
    return !ticks || (stream->extras && stream->extras->input.first) ||
           (ioctl(stream->fd, FIONREAD, &unread) == 0 && unread > 0);
}

void eddy_output_serve(eddy_stream *stream)
{
    if (stream->output && stream->output->send_error) {
        if (may_have_more_input(stream))
            eddy_hub_make_due(stream);
        else
            report_send_error(stream);
        return;
    }
    /* A fork leaves an emptied queue behind. */
    if (stream->output && !stream->output->chunks.first) {
        eddy_output_close(stream);
        eddy_output_release_spent(stream->group->hub);
    }
    if (!(stream->flags & STREAM_DRAINED) || stream->flags & STREAM_CLOSING)
        return;
    stream->flags &= ~(STREAM_DRAINED | STREAM_WANTS_DRAIN);
    eddy_pipe_drained(stream);
    eddy_stream_raise(stream, "stream drain", stream->handlers->drain);
}
