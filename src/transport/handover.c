/* Taking a connection out of its stream, and putting it into a new one. */
#include "handover.h"

#include "system.h"

#include <eddy/handover.h>

static int check_stream(eddy_stream *stream, eddy_any_fn fn)
{
    if (!fn)
        return eddy_fail(EINVAL, "can't hand a stream over: the callback is NULL");
    const struct rarities *rarities = stream_rarities(stream);
    if (stream->is_claimed || (rarities && (rarities->sink || rarities->source)))
        return eddy_fail(EBUSY, "can't hand over a stream that is piped or has an owner");
    if (stream->phase == PHASE_OPENING)
        return eddy_fail(ENOTCONN, "can't hand a stream over before it is connected");
    if (stream->phase != PHASE_OPEN || stream->is_cut || stream->input == INPUT_STOPPED ||
        (stream->output_state != OUTPUT_OPEN && stream->output_state != OUTPUT_OVER))
        return eddy_fail(EPIPE, "can't hand over a stream that is ending");
    if (!stream->ops->descriptor)
        return eddy_fail(ENOTSUP, "can't hand over a stream that has a filter or no descriptor");
    if (!stream->ops->descriptor(stream))
        return eddy_fail(EBUSY, "can't hand a stream over during a read that can't be undone");
    return 0;
}

static void let_go(eddy_stream *stream, void *arg)
{
    struct handover *handover = arg;
    bool has_failed = stream->error || stream->is_cut;
    if (has_failed && !(handover->descriptor.flags & IS_BORROWED))
        handover->in_stream->flags &= ~(unsigned)IS_BORROWED;
    handover->is_inherited = stream_is_inherited(stream);
    stream->ops->close(stream, has_failed);
    handover->done(handover, stream->group->loop,
                   has_failed ? eddy_stream_recall_error(stream) : 0);
}

static struct handover *with_input(const struct chunk_queue *input)
{
    size_t size = 0;
    for (const struct chunk *chunk = input->first; chunk; chunk = chunk->next)
        size += (size_t)chunk->length;
    struct handover *handover = eddy_alloc(sizeof *handover + size);
    for (const struct chunk *chunk = input->first; handover && chunk; chunk = chunk->next) {
        memcpy(handover->input + handover->input_size, chunk->data, (size_t)chunk->length);
        handover->input_size += (size_t)chunk->length;
    }
    return handover;
}

struct handover *eddy_handover_begin(eddy_stream *stream, eddy_any_fn fn, void *arg)
{
    if (!stream) {
        eddy_fail_null("stream");
        return NULL;
    }
    struct rarities *rarities = check_stream(stream, fn) ? NULL : eddy_stream_rarities(stream);
    if (!rarities)
        return NULL;
    if (rarities->framing)
        rarities->framing->spill(stream);
    if (stream_is_closing(stream)) {
        eddy_stream_recall_error(stream);
        return NULL;
    }
    struct handover *handover = with_input(&rarities->input);
    if (!handover)
        return NULL;
    struct descriptor *descriptor = handover->in_stream = stream->ops->descriptor(stream);
    handover->descriptor = (struct descriptor){
        descriptor->fd, descriptor->flags & ~(unsigned)(HAS_READER | HAS_WRITER)};
    handover->input_state = stream->input;
    handover->is_writable = stream->output_state == OUTPUT_OPEN;
    handover->fn = fn;
    handover->arg = arg;
    rarities->hand_over = let_go;
    rarities->hand_over_arg = handover;
    /* A borrowed descriptor is neither shut down nor closed, and input that is over isn't read. */
    descriptor->flags |= IS_BORROWED;
    stream->input = INPUT_OVER;
    eddy_stream_finish(stream);
    return handover;
}

static void drop(const struct handover *handover)
{
    int error = errno;
    if (!handover->is_inherited &&
        !(handover->descriptor.flags & (IS_BORROWED | IS_STANDARD_OUTPUT)))
        eddy_socket_reset(handover->descriptor.fd);
    eddy_descriptor_close(NULL, &handover->descriptor);
    errno = error;
}

eddy_stream *eddy_handover_reopen(const struct handover *handover, eddy_loop *loop)
{
    unsigned directions = (handover->input_state != INPUT_OVER ? EDDY_STREAM_READ : 0U) |
                          (handover->is_writable ? EDDY_STREAM_WRITE : 0U);
    /* Opening it as borrowed leaves its options alone. */
    eddy_stream *stream = eddy_stream_open(loop, handover->descriptor.fd,
                                           directions | EDDY_STREAM_BORROW, NULL, NULL);
    if (!stream) {
        drop(handover);
        return NULL;
    }
    *stream->ops->descriptor(stream) = handover->descriptor;
    stream->is_inherited = handover->is_inherited;
    eddy_stream_hold(stream, handover->input, handover->input_size);
    if (handover->input_state == INPUT_ENDING)
        eddy_stream_input_ended(stream);
    return stream;
}

static void give_back(struct handover *handover, eddy_loop *loop, int error)
{
    bool timed = eddy_handler_begin(loop, "stream detached", NULL, 0, handover->fn);
    ((eddy_detached_fn)handover->fn)(error ? error : handover->descriptor.fd, handover->input,
                                     handover->input_size, handover->arg);
    if (timed)
        eddy_handler_end(loop);
    eddy_free(handover);
}

int eddy_stream_detach(eddy_stream *stream, eddy_detached_fn fn, void *arg)
{
    struct handover *handover = eddy_handover_begin(stream, (eddy_any_fn)fn, arg);
    if (!handover)
        return -errno;
    handover->done = give_back;
    return 0;
}
