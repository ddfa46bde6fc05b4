/* What a stream can tell about itself. */
#include "stream.h"

#include <eddy/clock.h>

bool eddy_stream_is_writable(const eddy_stream *stream)
{
    return stream && stream->output_state == OUTPUT_OPEN;
}

eddy_loop *eddy_stream_loop(const eddy_stream *stream)
{
    if (stream)
        return stream->group->loop;
    eddy_fail_null("stream");
    return eddy_fail_to_make("loop");
}

void *eddy_stream_arg(const eddy_stream *stream)
{
    return stream ? stream->arg : NULL;
}

int eddy_stream_fd(const eddy_stream *stream)
{
    return stream ? stream_fd(stream) : -1;
}

uint64_t eddy_stream_queued(const eddy_stream *stream)
{
    if (!stream || stream->phase > PHASE_CLOSING)
        return 0;
    return (stream->output ? stream->output->queued : 0) +
           (stream->ops->queued ? stream->ops->queued(stream) : 0);
}

uint64_t eddy_stream_dropped(const eddy_stream *stream)
{
    if (!stream)
        return 0;
    return (stream->extras ? stream->extras->dropped : 0) +
           (stream->ops->dropped ? stream->ops->dropped(stream) : 0);
}

uint64_t eddy_stream_in_flight(const eddy_stream *stream)
{
    if (!stream)
        return 0;
    return (stream->output ? stream->output->queued : 0) + stream->ops->ask(stream, ASK_IN_FLIGHT);
}

eddy_ns eddy_stream_stalled_for(const eddy_stream *stream)
{
    if (!stream)
        return 0;
    if (!stream->output || !stream->output->is_blocked)
        return (eddy_ns)stream->ops->ask(stream, ASK_STALLED_FOR);
    return eddy_now(stream->group->loop) - stream->output->progress.moved_at;
}

uint64_t eddy_stream_arrived(const eddy_stream *stream)
{
    if (!stream || stream->input > INPUT_ENDING)
        return 0;
    uint64_t size = stream->input == INPUT_OPEN ? stream->ops->ask(stream, ASK_ARRIVED) : 0;
    const struct rarities *rarities = stream_rarities(stream);
    for (const struct chunk *chunk = rarities ? rarities->input.first : NULL; chunk;
         chunk = chunk->next)
        size += chunk->length;
    return size;
}

unsigned eddy_stream_poll(const eddy_stream *stream)
{
    const unsigned gone = EDDY_STREAM_PEER_ENDED | EDDY_STREAM_PEER_GONE;
    if (!stream || stream->phase > PHASE_CLOSING)
        return gone;
    unsigned state = (unsigned)stream->ops->ask(stream, ASK_POLL);
    if (stream->input != INPUT_OPEN)
        state &= gone;
    if (stream->input <= INPUT_ENDING && stream_holds_input(stream))
        state |= EDDY_STREAM_HAS_INPUT;
    if (stream->input == INPUT_ENDING || stream->input == INPUT_OVER)
        state |= EDDY_STREAM_PEER_ENDED;
    return stream->phase == PHASE_FAILING || stream->phase == PHASE_CLOSING ? state | gone : state;
}
