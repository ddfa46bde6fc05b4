/* Whose handlers a stream has: the program's, or those of an owner that has claimed it. */
#include "stream.h"

#include <errno.h>

int eddy_stream_check_handlers(const eddy_stream_handlers *handlers)
{
    eddy_stream_handlers known;
    if (!handlers || handlers->size == sizeof known)
        return 0;
    return eddy_copy_sized(&known, sizeof known, handlers, "eddy_stream_handlers");
}

int eddy_stream_set_handlers(eddy_stream *stream, const eddy_stream_handlers *handlers, void *arg)
{
    if (!stream)
        return eddy_fail_null("stream");
    if (!handlers)
        return eddy_fail(EINVAL, "the table of handlers is NULL");
    if (stream->is_claimed)
        return eddy_fail(EBUSY, "the stream has an owner, whose handlers can't be replaced");
    int error = eddy_stream_check_handlers(handlers);
    if (error)
        return error;
    stream->handlers = handlers;
    stream->arg = arg;
    eddy_stream_want_input(stream);
    return 0;
}

int eddy_stream_claim(eddy_stream *stream, const eddy_stream_handlers *handlers, void *arg)
{
    struct rarities *rarities = stream ? stream_rarities(stream) : NULL;
    if (rarities && (rarities->sink || rarities->source))
        return eddy_fail(EBUSY, "can't claim a stream that is piped");
    if (stream && stream->phase > PHASE_CLOSING)
        return eddy_fail(EPIPE, "can't claim a stream that has closed");
    int error = eddy_stream_set_handlers(stream, handlers, arg);
    if (error || !stream)
        return error;
    stream->is_claimed = true;
    eddy_stream_stop_framing(stream);
    return 0;
}

void eddy_stream_clear_handlers(eddy_stream *stream)
{
    stream->is_claimed = false;
    stream->handlers = &eddy_no_stream_handlers;
    stream->arg = NULL;
    stream->holds |= HOLD_UNWANTED;
}

int eddy_stream_unclaim(eddy_stream *stream, void *arg)
{
    if (!stream)
        return eddy_fail_null("stream");
    if (!stream->is_claimed || stream->is_below || stream->arg != arg)
        return eddy_fail(EPERM, "only the stream's owner can give it up");
    eddy_stream_clear_handlers(stream);
    /* New handlers mostly follow at once, and then the transport needn't stop. */
    eddy_stream_make_due(stream);
    return 0;
}

int eddy_stream_before_close(eddy_stream *stream, void (*fn)(eddy_stream *, void *arg), void *arg)
{
    struct rarities *rarities = eddy_stream_rarities(stream);
    if (!rarities)
        return -ENOMEM;
    rarities->before_close = fn;
    rarities->before_close_arg = arg;
    return 0;
}
