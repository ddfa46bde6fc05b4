/* A stream's time limits. */
#include "stream_state.h"

#include <eddy/clock.h>
#include <eddy/embed.h>

#include <errno.h>

static double in_seconds(eddy_ns time)
{
    return (double)time / (double)EDDY_SEC(1);
}

static void idle_expired(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    eddy_stream *stream = arg;
    if (stream->handlers->timeout)
        eddy_stream_raise(stream, "stream timeout", stream->handlers->timeout);
    else
        eddy_stream_break(stream, eddy_fail(ETIMEDOUT, "the stream was idle for %g s",
                                            in_seconds(stream->extras->idle_limit)));
}

/* Returns 1 if there is a limit to change, 0 if there is nothing to do, or a negative errno. */
static int prepare(eddy_stream *stream, eddy_ns limit)
{
    if (!stream)
        return eddy_fail(EINVAL, "can't set a timeout: the stream is NULL");
    if (stream->flags & STREAM_CLOSING || (limit <= 0 && !stream->extras))
        return 0;
    return eddy_stream_extras(stream) ? 1 : -ENOMEM;
}

int eddy_stream_set_timeout(eddy_stream *stream, eddy_ns limit)
{
    int result = prepare(stream, limit);
    if (result <= 0)
        return result;
    eddy_loop *loop = stream->group->loop;
    struct extras *extras = stream->extras;
    extras->idle_limit = limit;
    if (limit <= 0 || limit == EDDY_FOREVER) {
        eddy_cancel_timer(loop, extras->idle_timer);
        extras->idle_timer = 0;
    } else if (!eddy_restart_timer(loop, extras->idle_timer, limit)) {
        extras->idle_timer = eddy_add_periodic_timer(loop, limit, idle_expired, stream);
        if (!extras->idle_timer)
            return -errno;
        eddy_reference_timer(loop, extras->idle_timer, !(stream->flags & STREAM_UNREFERENCED));
    }
    return 0;
}

static void write_expired(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    eddy_stream *stream = arg;
    /* A socket only counts as writable with a third of its buffer free, so ask the kernel. */
    uint64_t before = eddy_stream_queued(stream);
    eddy_output_send(stream);
    if (before && eddy_stream_queued(stream) == before)
        eddy_stream_break(stream, eddy_fail(ETIMEDOUT, "the peer took no output for %g s",
                                            in_seconds(stream->extras->write_limit)));
    eddy_output_release_spent(stream->group->hub);
}

int eddy_write_timeout_restart(eddy_stream *stream)
{
    eddy_loop *loop = stream->group->loop;
    struct output *output = stream->output;
    eddy_ns limit = stream->extras ? stream->extras->write_limit : 0;
    if (limit <= 0 || limit == EDDY_FOREVER) {
        eddy_cancel_timer(loop, output->timer);
        return 0;
    }
    if (!eddy_restart_timer(loop, output->timer, limit))
        output->timer = eddy_add_timer(loop, limit, write_expired, stream);
    return output->timer ? 0 : -errno;
}

int eddy_stream_set_write_timeout(eddy_stream *stream, eddy_ns limit)
{
    int result = prepare(stream, limit);
    if (result <= 0)
        return result;
    stream->extras->write_limit = limit;
    return stream->output && stream->output->blocked ? eddy_write_timeout_restart(stream) : 0;
}

eddy_ns eddy_stream_stalled_for(const eddy_stream *stream)
{
    if (!stream || !stream->output || !stream->output->blocked)
        return 0;
    return eddy_now(stream->group->loop) - stream->output->blocked_since;
}
