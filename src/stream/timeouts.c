/* A stream's time limits, and whether it keeps its loop alive. */
#include "stream.h"

#include <eddy/embed.h>

#include <errno.h>

/* What a stream has piped is moving for as long as its destination's peer is taking it. */
static uint64_t backlog_of(const eddy_stream *stream)
{
    uint64_t backlog = eddy_stream_in_flight(stream);
    const struct rarities *rarities = stream_rarities(stream);
    if (rarities && rarities->sink)
        return backlog + eddy_stream_in_flight(rarities->sink);
    /* The input's end has undone that pipe, but in a relay the one back leads to the same place. */
    if (!backlog && rarities && rarities->source && stream->input == INPUT_OVER)
        return eddy_stream_in_flight(rarities->source);
    return backlog;
}

/* Is it the program that the stream is waiting for, and not the peer? */
static bool waits_for_program(const eddy_stream *stream)
{
    if (stream->input > INPUT_ENDING || stream->holds & (HOLD_UNWANTED | HOLD_THROTTLED) ||
        stream->phase == PHASE_OPENING)
        return false;
    if (!stream->holds)
        return eddy_stream_poll(stream) != 0;
    return !eddy_stream_queued(stream) && eddy_stream_poll(stream) & EDDY_STREAM_HAS_INPUT;
}

static void check_idle_timeout(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)timer;
    eddy_stream *stream = arg;
    struct progress *progress = &stream->extras->idle;
    eddy_ns limit = stream->extras->idle_limit;
    if (progress_check(progress, loop, limit, sample_step(limit), backlog_of(stream)))
        return;
    stream_touch(stream, false);
    if (waits_for_program(stream))
        return;
    void (*timeout)(eddy_stream *, void *) = SIZED_FUNCTION(stream->handlers, timeout);
    if (timeout && !stream->error) {
        eddy_stream_raise(stream, "stream timeout", timeout);
        return;
    }
    int error = eddy_fail(ETIMEDOUT, "the stream was idle for %g s", in_seconds(limit));
    /* Input that a pipe's destination won't take has no way to be delivered. */
    if (stream->holds == HOLD_PAUSED)
        eddy_stream_lost(stream, error, false);
    else
        eddy_stream_break(stream, error);
}

/* Returns 1 if there is a limit to change, 0 if there is nothing to do, or a negative errno. */
static int prepare(eddy_stream *stream, eddy_ns *limit)
{
    if (!stream)
        return eddy_fail_null("stream");
    if (*limit < 0 || *limit == EDDY_FOREVER)
        *limit = 0;
    if (stream_is_closing(stream) || (!*limit && !stream->extras))
        return 0;
    return eddy_stream_extras(stream) ? 1 : -ENOMEM;
}

int eddy_stream_set_timeout(eddy_stream *stream, eddy_ns limit)
{
    int result = prepare(stream, &limit);
    if (result <= 0)
        return result;
    eddy_loop *loop = stream->group->loop;
    struct progress *progress = &stream->extras->idle;
    stream->extras->idle_limit = limit;
    if (!limit) {
        progress_cancel(progress, loop);
        return 0;
    }
    if (!progress->timer) {
        /* An open stream can ask the kernel for itself; one that is opening needs the loop to. */
        progress->timer = (stream->phase == PHASE_OPENING ? eddy_add_time_limit : eddy_add_timer)(
            loop, limit, check_idle_timeout, stream);
        if (!progress->timer)
            return -errno;
        if (stream->is_unreferenced)
            eddy_reference_timer(loop, progress->timer, false);
    }
    stream_touch(stream, true);
    return 0;
}

int eddy_stream_set_write_timeout(eddy_stream *stream, eddy_ns limit)
{
    int result = prepare(stream, &limit);
    /* A stream that is ending as failed keeps the limit that bounds it. */
    if (result <= 0 || (!limit && stream->is_cut))
        return result < 0 ? result : 0;
    return eddy_output_set_timeout(stream, limit);
}

void eddy_stream_reference(eddy_stream *stream, bool referenced)
{
    if (!stream || stream_is_closing(stream) || stream->is_unreferenced == !referenced)
        return;
    stream->is_unreferenced = !referenced;
    if (stream->ops->update)
        stream->ops->update(stream);
    if (stream->extras)
        eddy_reference_timer(stream->group->loop, stream->extras->idle.timer, referenced);
}
