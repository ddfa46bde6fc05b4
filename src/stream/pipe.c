/* Piping one stream into another. */
#include "stream.h"

#include <errno.h>

static eddy_stream *source_of(const eddy_stream *to)
{
    return stream_rarities(to) ? to->extras->rarities->source : NULL;
}

static unsigned options_of(const eddy_stream *from)
{
    return from->extras->rarities->pipe_options;
}

/* Returns true if the streams were to end and close each other. */
static bool disconnect(eddy_stream *from)
{
    stream_sink(from)->extras->rarities->source = NULL;
    from->extras->rarities->sink = NULL;
    from->holds &= (uint8_t)~HOLD_THROTTLED;
    return !(options_of(from) & EDDY_PIPE_KEEP_OPEN);
}

static int check_ends(const eddy_stream *from, const eddy_stream *to)
{
    if (from->group->loop != to->group->loop)
        return eddy_fail(EINVAL, "a pipe needs two streams of one loop");
    if (from->input > INPUT_ENDING)
        return eddy_fail(EPIPE, "can't pipe from a stream whose input is over");
    if (to->output_state != OUTPUT_OPEN)
        return eddy_fail(EPIPE, "can't pipe to a stream whose output is over");
    if (stream_sink(from) || source_of(to))
        return eddy_fail(EBUSY, "one of the streams is piped that way already");
    if (from->is_claimed || to->is_claimed)
        return eddy_fail(EBUSY, "can't pipe a stream that has an owner");
    return 0;
}

int eddy_stream_pipe(eddy_stream *from, eddy_stream *to, unsigned options)
{
    if (!from || !to)
        return eddy_fail_null("stream");
    if (options & ~(unsigned)EDDY_PIPE_KEEP_OPEN)
        return eddy_fail(EINVAL, "a pipe has no option %#x", options);
    int error = check_ends(from, to);
    if (error)
        return error;
    struct rarities *rarities = eddy_stream_rarities(from);
    if (!rarities || !eddy_stream_rarities(to))
        return -ENOMEM;
    eddy_stream_stop_framing(from);
    rarities->sink = to;
    rarities->pipe_options = options;
    to->extras->rarities->source = from;
    from->holds = 0;
    eddy_stream_update_input(from);
    return 0;
}

void eddy_stream_unpipe(eddy_stream *from)
{
    if (!from || !stream_sink(from))
        return;
    disconnect(from);
    eddy_stream_pause(from);
}

bool eddy_pipe_forward(eddy_stream *from, const char *data, size_t size)
{
    eddy_stream *to = stream_sink(from);
    stream_touch(from, true);
    int result = eddy_stream_write(to, data, size);
    if (result == EDDY_STREAM_FULL) {
        from->holds |= HOLD_THROTTLED;
        eddy_stream_update_input(from);
    }
    if (result >= 0)
        return true;
    if (options_of(from) & EDDY_PIPE_KEEP_OPEN) {
        disconnect(from);
        eddy_stream_unread(from, data, size);
        return false;
    }
    /* A destination that has failed says so when it closes, after its own input has been passed on.
     */
    if (to->is_cut)
        return !stream_is_closing(from);
    disconnect(from);
    eddy_stream_finish(from);
    return false;
}

void eddy_pipe_input_ended(eddy_stream *from)
{
    eddy_stream *to = stream_sink(from);
    if (to && !to->is_cut && disconnect(from))
        eddy_stream_end(to);
}

void eddy_pipe_unthrottle(eddy_stream *to)
{
    eddy_stream *from = source_of(to);
    if (!from || !(from->holds & HOLD_THROTTLED))
        return;
    from->holds ^= HOLD_THROTTLED;
    eddy_stream_update_input(from);
}

/* Has input arrived that a pipe is going to write to `to`? */
static bool has_input_on_its_way(const eddy_stream *to)
{
    const eddy_stream *source = source_of(to);
    return source && !(source->holds & HOLD_PAUSED) &&
           !(options_of(source) & EDDY_PIPE_KEEP_OPEN) && !eddy_stream_queued(source) &&
           !eddy_loop_is_closing(to->group->loop) &&
           eddy_stream_poll(source) & EDDY_STREAM_HAS_INPUT;
}

/*
 * A failure comes after what had arrived. If that is still with another source, as the answer of a
 * child that exits early is, that source fails instead, and passes on its input and then this.
 */
static void pass_failure(const eddy_stream *failed, eddy_stream *other, const char *role)
{
    bool must_wait = has_input_on_its_way(other) && stream_limit_lingering(other) == 0;
    int error = eddy_stream_recall_error(failed);
    eddy_fail(-error, "the pipe's %s failed: %s", role, eddy_last_error());
    if (must_wait) {
        eddy_stream_lost(source_of(other), error, false);
        eddy_stream_update_input(other);
    } else {
        eddy_stream_fail(other, error, eddy_last_error());
    }
}

void eddy_pipe_closed(eddy_stream *stream)
{
    eddy_stream *to = stream_sink(stream);
    if (to && disconnect(stream)) {
        if (eddy_loop_is_closing(stream->group->loop))
            to->is_cut = true;
        else if (stream->error || stream->is_cut || options_of(stream) & PIPE_LEFT_INPUT)
            pass_failure(stream, to, "source");
        else
            eddy_stream_finish(to);
    }
    eddy_stream *from = source_of(stream);
    if (!from)
        return;
    /* Freeing the loop cuts a transfer short, whichever of the two closes first. */
    bool has_failed = stream->is_cut;
    bool is_joined = disconnect(from);
    stream->is_cut |=
        is_joined && (from->is_cut || from->error || eddy_loop_is_closing(stream->group->loop));
    if (!is_joined)
        eddy_stream_pause(from);
    else if (has_failed)
        pass_failure(stream, from, "destination");
    else
        eddy_stream_finish(from);
}
