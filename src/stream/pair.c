/* Two streams that are joined in memory. Each holds what the other has sent, as its own input. */
#include "stream.h"

#include <errno.h>

enum {
    /* Stands for a socket's buffer. */
    PAIR_ROOM = 64 * 1024
};

struct side {
    /* NULL once it has closed. */
    eddy_stream *stream;
    struct side *other;
    bool awaits_room, has_room;
};

static struct side *side_of(const eddy_stream *stream)
{
    return stream->transport.context;
}

static size_t held_by(const struct side *side)
{
    return (size_t)eddy_stream_arrived(side->stream);
}

static void wake_sender(struct side *sender)
{
    if (sender->stream && sender->awaits_room) {
        sender->has_room = true;
        eddy_stream_make_due(sender->stream);
    }
}

/* Nothing here counts as work: with no kernel between them, only the program can make input come.
 */
static int set_reading(eddy_stream *stream, bool reading)
{
    if (reading || stream->input > INPUT_ENDING)
        wake_sender(side_of(stream)->other);
    return 0;
}

static ssize_t send_across(eddy_stream *stream, const struct iovec *pieces, size_t count,
                           enum send_sequel sequel)
{
    (void)sequel;
    const struct side *other = side_of(stream)->other;
    if (!other->stream)
        return -EPIPE;
    size_t held = held_by(other), sent = 0;
    for (size_t i = 0; i < count && held + sent < PAIR_ROOM; i++) {
        size_t room = PAIR_ROOM - held - sent,
               part = pieces[i].iov_len < room ? pieces[i].iov_len : room;
        if (eddy_stream_received_later(other->stream, pieces[i].iov_base, part))
            return -ECONNRESET;
        sent += part;
    }
    return sent ? (ssize_t)sent : -EAGAIN;
}

static int await_room(eddy_stream *stream, bool waiting)
{
    struct side *side = side_of(stream);
    side->awaits_room = waiting;
    if (!side->other->stream || held_by(side->other) < PAIR_ROOM)
        wake_sender(side);
    return 0;
}

static void serve(eddy_stream *stream)
{
    struct side *side = side_of(stream);
    if (!side->has_room)
        return;
    side->has_room = false;
    eddy_stream_has_room(stream);
}

static int end_output(eddy_stream *stream)
{
    if (side_of(stream)->other->stream)
        eddy_stream_input_ended(side_of(stream)->other->stream);
    return END_DONE;
}

static uint64_t ask(const eddy_stream *stream, enum question question)
{
    const struct side *other = side_of(stream)->other;
    if (question == ASK_POLL)
        return other->stream ? 0 : EDDY_STREAM_PEER_ENDED | EDDY_STREAM_PEER_GONE;
    return question == ASK_IN_FLIGHT ? held_by(other) : 0;
}

static void close_side(eddy_stream *stream, bool is_cut)
{
    struct side *side = side_of(stream), *other = side->other;
    side->stream = NULL;
    if (!other->stream) {
        eddy_free(side < other ? side : other);
        return;
    }
    /* As with TCP, closing with input unread is a reset, unless the end has gone ahead. */
    if (is_cut || (stream_holds_input(stream) && stream->output_state != OUTPUT_OVER))
        eddy_stream_lost(other->stream,
                         eddy_fail(ECONNRESET, "the other stream of the pair was reset"), true);
    else
        eddy_stream_input_ended(other->stream);
    wake_sender(other);
}

static int no_fd(const eddy_stream *stream)
{
    (void)stream;
    return -1;
}

static void moved(eddy_stream *stream)
{
    side_of(stream)->stream = stream;
}

static void dump(const eddy_stream *stream, FILE *out)
{
    (void)stream;
    fputs("in memory, ", out);
}

int eddy_stream_pair(eddy_loop *loop, eddy_stream *streams[2])
{
    static const struct transport_ops pair_transport = {
        .set_reading = set_reading,
        .send = send_across,
        .await_room = await_room,
        .end_output = end_output,
        .ask = ask,
        .close = close_side,
        .fd = no_fd,
        .moved = moved,
        .serve = serve,
        .dump = dump,
    };
    if (!streams)
        return eddy_fail(EINVAL, "there is nowhere to store the pair of streams");
    streams[0] = streams[1] = NULL;
    struct stream_layer *layer = eddy_stream_layer(loop);
    struct side *sides = layer ? eddy_alloc(2 * sizeof *sides) : NULL;
    for (int i = 0; sides && i < 2 && (!i || streams[0]); i++) {
        streams[i] =
            eddy_stream_new(&layer->own, &pair_transport, (union transport){.context = &sides[i]});
        sides[i] = (struct side){.stream = streams[i], .other = &sides[1 - i]};
    }
    if (streams[1])
        return 0;
    if (streams[0])
        eddy_stream_discard(streams[0]);
    eddy_free(sides);
    streams[0] = eddy_fail_to_make("stream");
    return -errno;
}
