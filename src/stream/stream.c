/* A stream's life: its handlers, its input, and the ways in which it closes. */
#include "stream.h"

#include <eddy/embed.h>

#include <errno.h>
#include <inttypes.h>

/* How often a stream whose input has ended asks whether its connection is still there. */
#define HALF_OPEN_STEP EDDY_SEC(5)

enum {
    CHUNKS_FOR_EACH_TURN = 64,
    /* More than any socket's buffer holds, so that only a peer that goes on is cut off. */
    MOST_READ_WHILE_FAILING = 64 << 20,
};

const eddy_stream_handlers eddy_no_stream_handlers = {.size = sizeof eddy_no_stream_handlers};

eddy_stream *eddy_stream_new(struct stream_group *group, const struct transport_ops *ops,
                             union transport transport)
{
    eddy_stream *stream = eddy_resize(NULL, 1, sizeof *stream);
    if (!stream)
        return NULL;
    *stream = (eddy_stream){.ops = ops,
                            .transport = transport,
                            .phase = PHASE_OPEN,
                            .holds = HOLD_UNWANTED,
                            .handlers = &eddy_no_stream_handlers,
                            .group = group};
    list_append(&group->streams, &stream->link);
    group->count++;
    return stream;
}

struct extras *eddy_stream_extras(eddy_stream *stream)
{
    if (!stream->extras)
        stream->extras = eddy_alloc(sizeof *stream->extras);
    return stream->extras;
}

struct rarities *eddy_stream_rarities(eddy_stream *stream)
{
    struct extras *extras = eddy_stream_extras(stream);
    if (extras && !extras->rarities && (extras->rarities = eddy_alloc(sizeof *extras->rarities))) {
        extras->rarities->high_water = EDDY_STREAM_HIGH_WATER;
        extras->rarities->cap = EDDY_STREAM_CAP;
    }
    return stream_rarities(stream);
}

void eddy_stream_make_due(eddy_stream *stream)
{
    struct stream_layer *layer = stream->group->layer;
    if (stream->phase > PHASE_CLOSING)
        return;
    eddy_request_phases(layer->own.loop,
                        stream_is_closing(stream) ? EDDY_PHASE_CLOSE : EDDY_PHASE_IO);
    if (stream->is_due)
        return;
    stream->is_due = true;
    stream->next_due = NULL;
    *(layer->first_due ? &layer->last_due->next_due : &layer->first_due) = stream;
    layer->last_due = stream;
}

void eddy_stream_move_down(eddy_stream *stream, eddy_stream *below)
{
    struct rarities *rarities = stream_rarities(stream);
    stream->ops->set_reading(stream, false);
    eddy_output_unblock(stream);
    below->ops = stream->ops;
    below->transport = stream->transport;
    below->phase = stream->phase;
    below->input = stream->input;
    below->is_inherited = stream->is_inherited;
    stream->input = INPUT_OPEN;
    if (stream_holds_input(stream)) {
        below->extras->rarities->input = rarities->input;
        rarities->input = (struct chunk_queue){0};
    }
    if ((below->output = stream->output))
        below->output->stream = below;
    stream->output = NULL;
    if (below->ops->moved)
        below->ops->moved(below);
    eddy_output_list(below);
    /* The transport may have asked to be served. */
    if (stream->is_due)
        eddy_stream_make_due(below);
}

/* Handlers. */

void eddy_stream_want_input(eddy_stream *stream)
{
    if (!(stream->holds & HOLD_UNWANTED))
        return;
    stream->holds ^= HOLD_UNWANTED;
    eddy_stream_update_input(stream);
}

void eddy_stream_raise(eddy_stream *stream, const char *kind, void (*fn)(eddy_stream *, void *))
{
    if (!fn)
        return;
    bool timed = stream_handler_begin(stream, kind, (eddy_any_fn)fn);
    fn(stream, stream->arg);
    if (timed)
        eddy_handler_end(stream->group->loop);
}

void eddy_stream_opened(eddy_stream *stream)
{
    if (stream->phase != PHASE_OPENING)
        return;
    stream->phase = PHASE_OPEN;
    eddy_output_list(stream);
    stream_touch(stream, false);
    eddy_stream_raise(stream, "stream connect", SIZED_FUNCTION(stream->handlers, connect));
    eddy_stream_update_input(stream);
    eddy_stream_advance(stream);
}

/* Input. */

/* Unread input would have the close reset the connection, or keep the peer from reading. */
static bool drops_input(const eddy_stream *stream)
{
    return stream->input == INPUT_STOPPED && stream->phase != PHASE_OPENING;
}

void eddy_stream_update_input(eddy_stream *stream)
{
    bool flowing = stream_is_flowing(stream);
    bool behind = stream_holds_input(stream) || stream->input == INPUT_ENDING;
    if (flowing && (behind || stream->phase == PHASE_FAILING))
        eddy_stream_make_due(stream);
    int error = stream->ops->set_reading(stream, (flowing && !behind) || drops_input(stream));
    if (error)
        eddy_stream_break(stream, error);
}

static int hold_input(eddy_stream *stream, const char *data, size_t size, bool in_front)
{
    struct rarities *rarities = eddy_stream_rarities(stream);
    if (!rarities)
        return eddy_stream_break(stream, -ENOMEM);
    struct chunk_queue later = {0};
    if (in_front) {
        later = rarities->input;
        rarities->input = (struct chunk_queue){0};
    }
    bool is_held = eddy_chunks_copy(&rarities->input, stream_cache(stream), data, size) == size;
    if (later.first) {
        *(rarities->input.last ? &rarities->input.last->next : &rarities->input.first) =
            later.first;
        rarities->input.last = later.last;
    }
    if (!is_held)
        return eddy_stream_break(stream, -ENOMEM);
    eddy_stream_update_input(stream);
    return 0;
}

int eddy_stream_hold(eddy_stream *stream, const char *data, size_t size)
{
    return size && stream->input <= INPUT_ENDING ? hold_input(stream, data, size, true) : 0;
}

int eddy_stream_received_later(eddy_stream *stream, const char *data, size_t size)
{
    if (stream->input != INPUT_OPEN || !size)
        return 0;
    stream_touch(stream, false);
    return hold_input(stream, data, size, false);
}

static void deliver(eddy_stream *stream, const char *data, size_t size)
{
    const struct rarities *rarities = stream_rarities(stream);
    if (rarities && rarities->framing)
        rarities->framing->feed(stream, data, size);
    else if (!rarities || !rarities->sink || eddy_pipe_forward(stream, data, size))
        eddy_stream_raise_data(stream, data, size);
}

void eddy_stream_received(eddy_stream *stream, const char *data, size_t size)
{
    if (stream->input != INPUT_OPEN || !stream_is_flowing(stream) || stream_holds_input(stream)) {
        eddy_stream_received_later(stream, data, size);
        return;
    }
    stream_touch(stream, false);
    if (stream->phase == PHASE_FAILING) {
        stream->extras->rarities->read_while_failing += size;
        eddy_stream_make_due(stream);
    }
    deliver(stream, data, size);
}

/* While a chunk is lent, a write or an unread of its bytes can take it over instead of copying. */
static inline void lend(eddy_stream *stream, struct chunk *chunk,
                        void (*use)(eddy_stream *, const char *, size_t))
{
    struct chunk_cache *cache = stream_cache(stream);
    cache->lent = chunk;
    use(stream, chunk->data, (size_t)chunk->length);
    if (cache->lent)
        eddy_chunk_give(cache, chunk);
    cache->lent = NULL;
}

void eddy_stream_received_chunk(eddy_stream *stream, struct chunk *chunk)
{
    lend(stream, chunk, eddy_stream_received);
}

void eddy_stream_input_ended(eddy_stream *stream)
{
    if (stream->input == INPUT_OPEN)
        stream->input = INPUT_ENDING;
    else if (stream->input == INPUT_STOPPED)
        stream->input = INPUT_OVER;
    eddy_stream_make_due(stream);
}

static void check_half_open(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    eddy_stream *stream = arg;
    const eddy_stream *source = stream->extras->rarities->source;
    /* What the peer sent whole before it went must reach the other side of a relay whole. */
    if (!(eddy_stream_poll(stream) & EDDY_STREAM_PEER_GONE) ||
        stream->output_state != OUTPUT_OPEN || (source && eddy_stream_queued(source)))
        return;
    eddy_stream_lost(stream, eddy_fail(ECONNRESET, "the peer has gone, after ending its side"),
                     false);
}

/* A socket at its end is always readable, so no backend can wait for its failure. */
static void watch_half_open(eddy_stream *stream)
{
    if (stream->phase != PHASE_OPEN || stream->output_state != OUTPUT_OPEN || stream->is_below ||
        !stream->ops->ask(stream, ASK_IS_TCP))
        return;
    eddy_loop *loop = stream->group->loop;
    struct rarities *rarities = eddy_stream_rarities(stream);
    eddy_timer timer =
        rarities ? eddy_add_periodic_timer(loop, HALF_OPEN_STEP, check_half_open, stream) : 0;
    if (!timer) {
        eddy_stream_break(stream, -ENOMEM);
        return;
    }
    rarities->progress.timer = timer;
    eddy_reference_timer(loop, timer, false);
}

static void deliver_end(eddy_stream *stream)
{
    const struct rarities *rarities = stream_rarities(stream);
    if (rarities && rarities->framing) {
        rarities->framing->end(stream);
        if (!stream_is_flowing(stream) || stream_holds_input(stream))
            return;
    }
    stream->input = INPUT_OVER;
    eddy_pipe_input_ended(stream);
    void (*end)(eddy_stream *, void *) = SIZED_FUNCTION(stream->handlers, end);
    if (stream->output_state == OUTPUT_FAILED)
        return;
    /* A destination that is still joined has failed, and is about to pass that on. */
    bool awaits_failure =
        rarities && rarities->sink && !(rarities->pipe_options & EDDY_PIPE_KEEP_OPEN);
    if (end)
        eddy_stream_raise(stream, "stream end", end);
    else if (!awaits_failure && (!rarities || !rarities->source))
        eddy_stream_end(stream);
    watch_half_open(stream);
}

static void serve_input(eddy_stream *stream)
{
    /* Counted first, so that a handler that unreads and resumes can't keep the tick here. */
    size_t held = 0;
    struct rarities *rarities = stream_rarities(stream);
    for (const struct chunk *chunk = rarities ? rarities->input.first : NULL;
         chunk && held < CHUNKS_FOR_EACH_TURN; chunk = chunk->next)
        held++;
    for (; held && stream_is_flowing(stream) && rarities->input.first; held--)
        lend(stream, chunks_shift(&rarities->input), deliver);
    /* A send that has taken a reset's error leaves what looks like a clean end. */
    if (stream->input == INPUT_ENDING && stream->phase == PHASE_OPEN && !stream->holds &&
        !stream_holds_input(stream))
        deliver_end(stream);
}

void eddy_stream_stop_framing(eddy_stream *stream)
{
    struct rarities *rarities = stream_rarities(stream);
    if (!rarities || !rarities->framing)
        return;
    rarities->framing->spill(stream);
    rarities->framing = NULL;
}

void eddy_stream_pause(eddy_stream *stream)
{
    if (!stream)
        return;
    stream->holds |= HOLD_PAUSED;
    eddy_stream_update_input(stream);
}

void eddy_stream_resume(eddy_stream *stream)
{
    if (!stream || !(stream->holds & HOLD_PAUSED))
        return;
    stream->holds ^= HOLD_PAUSED;
    eddy_stream_update_input(stream);
}

int eddy_stream_unread(eddy_stream *stream, const void *data, size_t size)
{
    if (!stream)
        return eddy_fail_null("stream");
    if (size && !data)
        return eddy_fail(EINVAL, "can't put input back: the data is NULL");
    if (stream->input > INPUT_ENDING)
        return eddy_fail(EPIPE, "can't put input back: the stream's input is over");
    eddy_stream_pause(stream);
    const struct rarities *rarities = stream_rarities(stream);
    if (rarities && rarities->framing)
        rarities->framing->spill(stream);
    if (stream_is_closing(stream))
        return eddy_stream_recall_error(stream);
    return eddy_stream_hold(stream, data, size);
}

/* Failing. */

/* The first failure stands. Either way eddy_last_error() is left as it was. */
static void note_error(eddy_stream *stream, int error)
{
    if (stream->error)
        return;
    char message[512];
    size_t size = strnlen(eddy_last_error(), sizeof message - 1);
    memcpy(message, eddy_last_error(), size);
    message[size] = '\0';
    stream->error = (uint8_t)(error < 0 && error >= -UINT8_MAX ? -error : EIO);
    struct rarities *rarities = eddy_stream_rarities(stream);
    if (rarities && (rarities->error_message = eddy_alloc(size + 1)))
        memcpy(rarities->error_message, message, size);
    else
        eddy_fail(stream->error, "%s", message);
}

static const char *error_message(const eddy_stream *stream)
{
    const struct rarities *rarities = stream_rarities(stream);
    return rarities && rarities->error_message ? rarities->error_message : strerror(stream->error);
}

int eddy_stream_recall_error(const eddy_stream *stream)
{
    if (!stream->error)
        return eddy_fail(ECANCELED, "the stream was closed");
    return eddy_fail(stream->error, "%s", error_message(stream));
}

static void fail_output(eddy_stream *stream)
{
    if (stream->output_state == OUTPUT_OVER)
        return;
    stream->output_state = OUTPUT_FAILED;
    stream->is_cut = true;
    stream->has_lost_output |= eddy_stream_queued(stream) > 0;
}

static void stop_input(eddy_stream *stream)
{
    if (stream->input > INPUT_ENDING)
        return;
    struct rarities *rarities = stream_rarities(stream);
    if (rarities && rarities->sink && eddy_stream_poll(stream) & EDDY_STREAM_HAS_INPUT)
        rarities->pipe_options |= PIPE_LEFT_INPUT;
    stream->input = stream->input == INPUT_OPEN ? INPUT_STOPPED : INPUT_OVER;
}

static void begin_closing(eddy_stream *stream)
{
    if (stream_is_closing(stream))
        return;
    /* Output that was waiting for a connection or a handshake has no way to leave. */
    if (stream->phase == PHASE_OPENING && stream->output_state != OUTPUT_FAILED)
        stream->output_state = OUTPUT_ENDING;
    else if (stream->output_state == OUTPUT_OPEN)
        stream->output_state = OUTPUT_FLUSHING;
    stop_input(stream);
    stream->phase = PHASE_CLOSING;
    if (stream->extras)
        progress_cancel(&stream->extras->idle, stream->group->loop);
    struct rarities *rarities = stream_rarities(stream);
    if (rarities)
        progress_cancel(&rarities->progress, stream->group->loop);
    stream->input = INPUT_OVER;
    stream->ops->set_reading(stream, false);
    if (stream->ops->stop)
        stream->ops->stop(stream);
    eddy_stream_make_due(stream);
}

int eddy_stream_break(eddy_stream *stream, int error)
{
    if (!stream_is_closing(stream)) {
        note_error(stream, error);
        fail_output(stream);
        begin_closing(stream);
    }
    errno = -error;
    return error;
}

void eddy_stream_lost(eddy_stream *stream, int error, bool ends_input)
{
    if (stream_is_closing(stream))
        return;
    note_error(stream, error);
    fail_output(stream);
    if (ends_input && stream->input == INPUT_OPEN)
        stream->input = INPUT_ENDING;
    if (stream->phase == PHASE_OPENING || stream->input > INPUT_ENDING ||
        !stream_rarities(stream)) {
        begin_closing(stream);
        return;
    }
    stream->phase = PHASE_FAILING;
    eddy_stream_make_due(stream);
}

static void raise_drain(eddy_stream *stream)
{
    stream->drain = DRAIN_UNWANTED;
    eddy_pipe_unthrottle(stream);
    eddy_stream_raise(stream, "stream drain", SIZED_FUNCTION(stream->handlers, drain));
}

static void serve_failure(eddy_stream *stream)
{
    bool owes_drain = stream->drain >= DRAIN_OWED || stream->is_below;
    stream->drain = DRAIN_UNWANTED;
    eddy_output_drop(stream);
    eddy_pipe_unthrottle(stream);
    if (stream->holds & HOLD_UNWANTED || !(eddy_stream_poll(stream) & EDDY_STREAM_HAS_INPUT) ||
        (stream->extras->rarities->read_while_failing > MOST_READ_WHILE_FAILING &&
         !(stream->ops->ask(stream, ASK_POLL) & EDDY_STREAM_PEER_GONE)))
        begin_closing(stream);
    /* A program that has paused until `drain` would never take the input, nor a filter know. */
    else if (owes_drain && stream->holds && !stream_is_closing(stream))
        raise_drain(stream);
}

void eddy_stream_serve(eddy_stream *stream)
{
    if (stream->ops->serve)
        stream->ops->serve(stream);
    if (stream->drain == DRAIN_DUE && stream->phase <= PHASE_OPEN)
        raise_drain(stream);
    serve_input(stream);
    if (stream->phase == PHASE_FAILING)
        serve_failure(stream);
    /* A failing stream is due again when input comes or is resumed, not in every tick. */
    if (stream->phase != PHASE_FAILING || stream_holds_input(stream))
        eddy_stream_update_input(stream);
    else if (stream->ops->set_reading(stream, stream_is_flowing(stream)))
        begin_closing(stream);
    eddy_stream_advance(stream);
}

/* Closing. */

static bool closing_loses_output(const eddy_stream *stream)
{
    return stream->ops->ask(stream, stream->is_cut ? ASK_RESET_LOSES : ASK_CLOSE_LOSES);
}

/* No system says when a socket's output has been acknowledged, so this asks, less and less often.
 */
static void check_lingering(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)timer;
    eddy_stream *stream = arg;
    struct progress *progress = &stream->extras->rarities->progress;
    eddy_ns limit = stream->extras->write_limit ? stream->extras->write_limit : LINGER_LIMIT;
    eddy_ns quiet = eddy_now(loop) - progress->moved_at;
    eddy_ns step = quiet < EDDY_SEC(1) ? quiet / 2 + EDDY_MS(5) : EDDY_MS(500);
    /* The last bytes may leave between the two questions, and 0 would stop the asking. */
    if (!closing_loses_output(stream) ||
        !progress_check(progress, loop, limit, step, eddy_stream_in_flight(stream) + 1))
        begin_closing(stream);
}

static void linger(eddy_stream *stream)
{
    stream->is_safe_to_close = !closing_loses_output(stream);
    struct rarities *rarities = stream->is_safe_to_close ? NULL : eddy_stream_rarities(stream);
    if (rarities) {
        progress_cancel(&rarities->progress, stream->group->loop);
        rarities->progress = (struct progress){
            eddy_add_timer(stream->group->loop, EDDY_MS(1), check_lingering, stream),
            eddy_now(stream->group->loop), BACKLOG_UNKNOWN};
    }
    if (!rarities || !rarities->progress.timer) {
        begin_closing(stream);
        return;
    }
    stream->phase = PHASE_LINGERING;
    eddy_stream_update_input(stream);
}

static void end_output(eddy_stream *stream)
{
    stream->output_state = OUTPUT_ENDING;
    int result = stream->ops->end_output(stream);
    if (result < 0) {
        eddy_stream_lost(stream, result, false);
    } else if (result == END_LATER) {
        eddy_stream_update_input(stream);
    } else {
        stream->output_state = OUTPUT_OVER;
        if (result == END_BY_CLOSING)
            stop_input(stream);
        else if (stream->is_below)
            eddy_output_await_drain(stream, false);
    }
}

void eddy_stream_output_ended(eddy_stream *stream)
{
    if (stream->output_state != OUTPUT_ENDING || stream->phase != PHASE_OPEN)
        return;
    stream->output_state = OUTPUT_OVER;
    if (stream->is_below)
        eddy_output_await_drain(stream, false);
    eddy_stream_advance(stream);
}

void eddy_stream_advance(eddy_stream *stream)
{
    if (stream->phase == PHASE_LINGERING && stream->input == INPUT_OVER &&
        !closing_loses_output(stream))
        begin_closing(stream);
    if (stream->phase != PHASE_OPEN || stream->output_state == OUTPUT_OPEN || stream->output)
        return;
    if (stream->is_cut) {
        if (!eddy_stream_queued(stream))
            linger(stream);
        else if (stream->drain != DRAIN_BELOW)
            eddy_output_await_drain(stream, true);
        return;
    }
    if (stream->output_state == OUTPUT_FLUSHING)
        end_output(stream);
    if (stream->phase == PHASE_OPEN && stream->output_state == OUTPUT_OVER &&
        stream->input > INPUT_ENDING)
        linger(stream);
}

static void stop_writes(eddy_stream *stream)
{
    if (stream->output_state == OUTPUT_OPEN)
        stream->output_state = OUTPUT_FLUSHING;
}

void eddy_stream_end(eddy_stream *stream)
{
    if (!stream)
        return;
    stop_writes(stream);
    eddy_stream_advance(stream);
    eddy_stream_want_input(stream);
}

void eddy_stream_finish(eddy_stream *stream)
{
    if (!stream || stream_is_closing(stream))
        return;
    if (stream->phase == PHASE_FAILING) {
        begin_closing(stream);
        return;
    }
    stop_writes(stream);
    stop_input(stream);
    eddy_stream_update_input(stream);
    eddy_stream_advance(stream);
}

void eddy_stream_fail(eddy_stream *stream, int error, const char *message)
{
    if (!stream || stream_is_closing(stream))
        return;
    int code = error < 0 && error >= -UINT8_MAX ? -error : EIO;
    eddy_fail(code, "%s", message && *message ? message : strerror(code));
    note_error(stream, -code);
    stream->is_cut = true;
    stream->drain = DRAIN_UNWANTED;
    if (stream_limit_lingering(stream))
        eddy_stream_break(stream, -code);
    eddy_stream_finish(stream);
}

void eddy_stream_close(eddy_stream *stream)
{
    if (stream)
        begin_closing(stream);
}

void eddy_stream_abort(eddy_stream *stream)
{
    if (!stream || stream_is_closing(stream))
        return;
    stream->output_state = OUTPUT_FAILED;
    stream->is_cut = true;
    begin_closing(stream);
}

void eddy_stream_give_up_output(eddy_stream *stream)
{
    note_error(stream,
               eddy_fail(ECANCELED, "the stream was closed with %" PRIu64 " bytes of output unsent",
                         eddy_stream_queued(stream)));
    stream->output_state = OUTPUT_FAILED;
    stream->is_cut = stream->has_lost_output = true;
}

void eddy_stream_lose_output(eddy_stream *stream, int error)
{
    eddy_loop *loop = stream->group->loop;
    if (eddy_loop_is_closing(loop) && !SIZED_FUNCTION(stream->handlers, error))
        eddy_report_loss(loop, error);
    if (!stream_is_closing(stream)) {
        eddy_stream_lost(stream, error, false);
    } else if (stream->output_state != OUTPUT_FAILED) {
        note_error(stream, error);
        eddy_stream_give_up_output(stream);
    }
}

static void note_doomed_output(eddy_stream *stream)
{
    const struct rarities *rarities = stream_rarities(stream);
    if (stream->is_cut || stream->error || stream->is_safe_to_close ||
        (rarities && rarities->hand_over))
        return;
    uint64_t doomed = stream->ops->ask(stream, ASK_DOOMED);
    if (!doomed)
        return;
    note_error(stream, eddy_fail(ECANCELED,
                                 "the stream was closed with input unread, so TCP drops %" PRIu64
                                 " bytes of output",
                                 doomed));
    stream->has_lost_output = true;
}

/* Neither side may take output that was cut short for the whole. */
static void settle_output(eddy_stream *stream)
{
    stream->drain = DRAIN_UNWANTED;
    eddy_output_send_last(stream);
    uint64_t unsent = stream->output_state == OUTPUT_FAILED ? 0 : eddy_stream_queued(stream);
    if (unsent && !eddy_loop_is_inherited(stream->group->loop))
        eddy_stream_give_up_output(stream);
    note_doomed_output(stream);
    eddy_output_drop(stream);
}

static void raise_error(eddy_stream *stream)
{
    eddy_loop *loop = stream->group->loop;
    void (*fn)(eddy_stream *, int, const char *, void *) = SIZED_FUNCTION(stream->handlers, error);
    if (!fn) {
        /* A peer's going is ordinary, and its own doing. A full disk is neither. */
        if (stream->has_lost_output && (is_disk_full(stream->error) ||
                                        (stream->error == ECANCELED && eddy_loop_is_closing(loop))))
            eddy_report_loss(loop, eddy_stream_recall_error(stream));
        return;
    }
    bool timed = stream_handler_begin(stream, "stream error", (eddy_any_fn)fn);
    fn(stream, -stream->error, error_message(stream), stream->arg);
    if (timed)
        eddy_handler_end(loop);
}

void eddy_stream_conclude(eddy_stream *stream)
{
    settle_output(stream);
    eddy_pipe_closed(stream);

    /* It leaves its server first, so that the handlers see the count without it. */
    struct stream_group *group = stream->group;
    list_remove(&stream->link);
    list_append(&group->layer->concluded, &stream->link);
    group->count--;
    stream->group = &group->layer->own;
    if (group->on_leave)
        group->on_leave(group);

    if (stream->error)
        raise_error(stream);
    stream->phase = PHASE_CLOSED;
    eddy_stream_raise(stream, "stream close", SIZED_FUNCTION(stream->handlers, close));
}

static void free_extras(eddy_stream *stream)
{
    struct rarities *rarities = stream_rarities(stream);
    if (rarities) {
        for (struct chunk *chunk; (chunk = chunks_shift(&rarities->input));)
            eddy_chunk_give(stream_cache(stream), chunk);
        if (rarities->framer)
            rarities->free_framer(stream);
        eddy_free(rarities->error_message);
        eddy_free(rarities);
    }
    eddy_free(stream->extras);
}

void eddy_stream_discard(eddy_stream *stream)
{
    list_remove(&stream->link);
    stream->group->count--;
    free_extras(stream);
    eddy_free(stream);
}

void eddy_stream_dispose(eddy_stream *stream)
{
    const struct rarities *rarities = stream_rarities(stream);
    if (rarities && rarities->before_close)
        rarities->before_close(stream, rarities->before_close_arg);
    if (rarities && rarities->hand_over)
        rarities->hand_over(stream, rarities->hand_over_arg);
    else
        stream->ops->close(stream, stream->is_cut);
    list_remove(&stream->link);
    free_extras(stream);
    stream->phase = PHASE_GONE;
    if (!stream->is_due)
        eddy_free(stream);
}
