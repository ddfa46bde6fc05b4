/* The ways in which a stream closes. */
#include "server_state.h"
#include "transport.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    /* Spare chunks of each class that a loop may keep, over two for each open stream. */
    SPARES_WITHOUT_STREAMS = 16
};

void eddy_stream_close(eddy_stream *stream)
{
    if (!stream || stream->flags & STREAM_CLOSING)
        return;
    stream->flags &= ~STREAM_ERROR_MASK;
    stream->flags |= STREAM_CLOSING | STREAM_ENDING | STREAM_INPUT_DONE;
    eddy_input_update(stream);
    if (stream->extras) {
        eddy_connector_cancel(stream);
        eddy_cancel_timer(stream->group->loop, stream->extras->idle_timer);
        stream->extras->idle_timer = 0;
    }
    eddy_hub_make_due(stream);
}

static void reset_on_close(const eddy_stream *stream)
{
    if (stream->flags & STREAM_SOCKET && stream->fd >= 0 && !eddy_stream_is_inherited(stream)) {
        struct linger reset = {.l_onoff = 1};
        setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    }
}

void eddy_stream_abort(eddy_stream *stream)
{
    if (!stream || stream->flags & STREAM_CLOSING)
        return;
    reset_on_close(stream);
    if (stream->output)
        stream->output->aborted = true;
    stream->flags |= STREAM_BROKEN;
    eddy_stream_close(stream);
}

/* Closes the stream, if it isn't closing yet, and keeps eddy_last_error() for the `error` event. */
static int close_with_error(eddy_stream *stream, int error)
{
    char message[512];
    size_t size = strnlen(eddy_last_error(), sizeof message - 1);
    memcpy(message, eddy_last_error(), size);
    message[size] = '\0';
    struct extras *extras = eddy_stream_extras(stream);
    if (extras && (extras->error_message = eddy_alloc(size + 1)))
        memcpy(extras->error_message, message, size);

    eddy_stream_close(stream);
    stream->flags |= (uint32_t)(-error > 0xff ? EIO : -error) << STREAM_ERROR_SHIFT;
    return eddy_fail(-error, "%s", message);
}

void eddy_stream_half_close(eddy_stream *stream)
{
    stream->flags |= STREAM_OUTPUT_DONE;
    int error = eddy_transport_of(stream)->half_close(stream);
    if (error)
        eddy_stream_break(stream, error);
}

int eddy_stream_break(eddy_stream *stream, int error)
{
    stream->flags |= STREAM_BROKEN;
    return stream->flags & STREAM_CLOSING ? error : close_with_error(stream, error);
}

void eddy_stream_advance(eddy_stream *stream)
{
    if (!(stream->flags & STREAM_ENDING) || stream->flags & STREAM_CLOSING || stream->output ||
        stream->fd < 0)
        return;
    bool input_done = stream->flags & STREAM_INPUT_DONE;
    if (!(stream->flags & STREAM_OUTPUT_DONE)) {
        stream->flags |= STREAM_OUTPUT_DONE;
        if (!(stream->flags & STREAM_SOCKET) || eddy_stream_is_inherited(stream)) {
            input_done = true;
        } else if (!input_done || stream->flags & STREAM_ADOPTED) {
            eddy_stream_half_close(stream);
        }
    }
    if (input_done)
        eddy_stream_close(stream);
}

void eddy_stream_end(eddy_stream *stream)
{
    if (!stream)
        return;
    stream->flags |= STREAM_ENDING | STREAM_CONSUMED;
    eddy_stream_advance(stream);
    eddy_input_update(stream);
}

void eddy_stream_finish(eddy_stream *stream)
{
    if (!stream)
        return;
    stream->flags |= STREAM_ENDING | STREAM_INPUT_DONE;
    eddy_input_update(stream);
    eddy_stream_advance(stream);
}

/* Neither side may take output that was cut short for the whole. */
static void drop_output(eddy_stream *stream)
{
    uint64_t unsent = stream->output->queued;
    if (unsent && !stream->output->aborted && !eddy_loop_is_inherited(stream->group->loop)) {
        reset_on_close(stream);
        if (!(stream->flags & STREAM_ERROR_MASK))
            close_with_error(stream, eddy_fail(ECANCELED,
                                               "the stream was closed with %" PRIu64
                                               " bytes of output unsent",
                                               unsent));
    }
    eddy_output_discard(stream);
    eddy_output_close(stream);
}

static void raise_error(eddy_stream *stream)
{
    int error = (int)(stream->flags >> STREAM_ERROR_SHIFT);
    if (!error || !stream->handlers->error)
        return;
    const char *message = stream->extras ? stream->extras->error_message : NULL;
    bool timed =
        eddy_stream_handler_begin(stream, "stream error", (eddy_any_fn)stream->handlers->error);
    stream->handlers->error(stream, -error, message ? message : strerror(error), stream->arg);
    if (timed)
        eddy_handler_end(stream->group->loop);
}

static void free_extras(struct hub *hub, struct extras *extras)
{
    if (!extras)
        return;
    for (struct chunk *chunk; (chunk = eddy_chunks_shift(&extras->input));)
        eddy_chunk_give(&hub->cache, chunk);
    eddy_free(extras->error_message);
    eddy_free(extras);
}

void eddy_stream_free(eddy_stream *stream)
{
    struct hub *hub = stream->group->hub;
    *(stream->previous ? &stream->previous->next : &hub->streams) = stream->next;
    if (stream->next)
        stream->next->previous = stream->previous;
    stream->group->count--;
    hub->stream_count--;
    eddy_free(stream);
    eddy_chunk_cache_trim(&hub->cache, 2 * hub->stream_count + SPARES_WITHOUT_STREAMS);
}

void eddy_stream_destroy(eddy_stream *stream)
{
    struct stream_group *group = stream->group;
    struct hub *hub = group->hub;
    stream->flags &= ~STREAM_WANTS_DRAIN;
    if (stream->output)
        eddy_output_send(stream);
    if (stream->output)
        drop_output(stream);
    if (stream->flags >> STREAM_ERROR_SHIFT == ENOMEM)
        reset_on_close(stream);
    eddy_output_release_spent(hub);
    eddy_pipe_closed(stream);

    /* It leaves its server first, so that the handlers see the count without it. */
    group->count--;
    stream->group = &hub->own;
    hub->own.count++;
    if (group->server)
        eddy_server_lost_connection(group->server);

    raise_error(stream);
    eddy_stream_raise(stream, "stream close", stream->handlers->close);

    eddy_completions_let_go(hub, &stream->flags);
    if (stream->fd >= 0)
        close(stream->fd);
    free_extras(hub, stream->extras);
    stream->extras = NULL;
    stream->handlers = NULL;
    if (!(stream->flags & OPERATION_ARMED))
        eddy_stream_free(stream);
}
