/* A stream's input: delivering it, and holding it back. */
#include "transport.h"

#include <errno.h>
#include <string.h>

enum {
    CHUNKS_FOR_EACH_TURN = 64
};

static bool holds_input(const eddy_stream *stream)
{
    return stream->extras && stream->extras->input.first;
}

void eddy_input_update(eddy_stream *stream)
{
    if (stream->fd < 0)
        return;
    bool flowing = eddy_input_is_flowing(stream);
    bool behind = holds_input(stream) || stream->flags & (STREAM_END_SEEN | STREAM_STARVED);
    if (flowing && behind)
        eddy_hub_make_due(stream);
    int error = eddy_transport_of(stream)->set_reading(stream, flowing && !behind);
    if (error)
        eddy_stream_break(stream, error);
}

static void copy_into(struct chunk *chunk, const char *data, size_t size)
{
    memcpy(chunk->data + chunk->length, data, size);
    chunk->length += size;
    chunk->room -= size;
}

static int hold(eddy_stream *stream, const char *data, size_t size, bool in_front)
{
    struct chunk_cache *cache = &stream->group->hub->cache;
    struct extras *extras = eddy_stream_extras(stream);
    if (!extras)
        return eddy_stream_break(stream, -ENOMEM);
    /* Completions bring many small pieces, which share chunks that grow with their number. */
    struct chunk *last = in_front ? NULL : extras->input.last;
    if (last && last->room >= size) {
        copy_into(last, data, size);
        return 0;
    }
    struct chunk *chunk = eddy_chunk_adopt(cache, data, size);
    if (!chunk) {
        size_t grown = last ? (size_t)last->length + size : size;
        if (grown > CHUNK_MAX)
            grown = size > CHUNK_MAX ? size : CHUNK_MAX;
        if (!(chunk = eddy_chunk_take(cache, grown)))
            return eddy_stream_break(stream, -ENOMEM);
        copy_into(chunk, data, size);
    }
    if (in_front && extras->input.first) {
        chunk->next = extras->input.first;
        extras->input.first = chunk;
    } else {
        eddy_chunks_append(&extras->input, chunk);
    }
    return 0;
}

static void deliver(eddy_stream *stream, const char *data, size_t size)
{
    if (stream->extras && stream->extras->sink && !eddy_pipe_forward(stream, data, size))
        return;
    const eddy_stream_handlers *handlers = stream->handlers;
    if (!handlers->data || stream->flags & STREAM_INPUT_DONE)
        return;
    bool timed = eddy_stream_handler_begin(stream, "stream data", (eddy_any_fn)handlers->data);
    handlers->data(stream, data, size, stream->arg);
    if (timed)
        eddy_handler_end(stream->group->loop);
}

void eddy_input_received(eddy_stream *stream, const char *data, size_t size)
{
    if (stream->flags & STREAM_INPUT_DONE)
        return;
    eddy_stream_touch(stream);
    if (eddy_input_is_flowing(stream) && !holds_input(stream))
        deliver(stream, data, size);
    else if (hold(stream, data, size, false) == 0)
        eddy_input_update(stream);
}

/* While a chunk is lent, a write or an unread of its bytes can take it over instead of copying. */
static void lend(eddy_stream *stream, struct chunk *chunk,
                 void (*use)(eddy_stream *, const char *, size_t))
{
    struct chunk_cache *cache = &stream->group->hub->cache;
    cache->lent = chunk;
    use(stream, chunk->data, (size_t)chunk->length);
    if (cache->lent)
        eddy_chunk_give(cache, chunk);
    cache->lent = NULL;
}

void eddy_input_received_chunk(eddy_stream *stream, struct chunk *chunk)
{
    lend(stream, chunk, eddy_input_received);
}

void eddy_input_ended(eddy_stream *stream, int error)
{
    if (stream->flags & STREAM_INPUT_DONE)
        return;
    stream->flags |= STREAM_END_SEEN | ((uint32_t)-error << STREAM_ERROR_SHIFT);
    eddy_hub_make_due(stream);
}

static void deliver_end(eddy_stream *stream)
{
    /* A send that has taken a reset's error leaves what looks like a clean end. */
    if (stream->output && stream->output->send_error)
        return;
    int error = (int)(stream->flags >> STREAM_ERROR_SHIFT);
    if (error) {
        eddy_stream_break(stream, eddy_fail_system(error, "can't read from fd %d", stream->fd));
        return;
    }
    stream->flags |= STREAM_INPUT_DONE;
    eddy_pipe_input_ended(stream);
    if (stream->flags & STREAM_CLOSING && stream->flags & STREAM_BROKEN)
        return;
    if (stream->handlers->end)
        eddy_stream_raise(stream, "stream end", stream->handlers->end);
    else if (!stream->extras || !stream->extras->source)
        eddy_stream_end(stream);
    eddy_stream_advance(stream);
}

void eddy_input_serve(eddy_stream *stream)
{
    /* Counted first, so that a handler that unreads and resumes can't keep the tick here. */
    size_t held = 0;
    if (stream->extras && eddy_input_is_flowing(stream))
        for (const struct chunk *chunk = stream->extras->input.first;
             chunk && held < CHUNKS_FOR_EACH_TURN; chunk = chunk->next)
            held++;
    for (; held && eddy_input_is_flowing(stream); held--)
        lend(stream, eddy_chunks_shift(&stream->extras->input), deliver);

    if (eddy_input_is_flowing(stream) && !holds_input(stream)) {
        if (stream->flags & STREAM_END_SEEN) {
            deliver_end(stream);
        } else if (stream->flags & STREAM_STARVED) {
            stream->flags &= ~STREAM_STARVED;
            eddy_readiness_read(stream);
        }
    }
    eddy_input_update(stream);
}

void eddy_stream_pause(eddy_stream *stream)
{
    if (!stream)
        return;
    stream->flags |= STREAM_PAUSED;
    eddy_input_update(stream);
}

void eddy_stream_resume(eddy_stream *stream)
{
    if (!stream || !(stream->flags & STREAM_PAUSED))
        return;
    stream->flags &= ~STREAM_PAUSED;
    eddy_input_update(stream);
}

int eddy_stream_unread(eddy_stream *stream, const void *data, size_t size)
{
    if (!stream || (size && !data))
        return eddy_fail(EINVAL, "can't put input back: the stream or the data is NULL");
    if (stream->flags & STREAM_INPUT_DONE)
        return eddy_fail(EPIPE, "can't put input back: the stream's input is over");
    eddy_stream_pause(stream);
    return size ? hold(stream, data, size, true) : 0;
}
