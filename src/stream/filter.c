/*
 * The transport of a stream that has a filter. The stream's old transport moves to a new stream
 * below, whose handlers are here: so queues and back-pressure work the same at every level.
 */
#include "stream.h"

#include <errno.h>

#define USUAL_HANDSHAKE_LIMIT EDDY_SEC(30)
#define ORPHAN_LIMIT          EDDY_SEC(30)

enum {
    /* Enough to make system calls rare, and little enough to stay in the processor's cache. */
    LARGEST_SEND = 256 * 1024
};

struct eddy_filter {
    const eddy_filter_ops *ops;
    eddy_stream *above, *below;
    eddy_ns handshake_limit;
    eddy_timer handshake_timer;
    /* The data that `receive` is looking at. Its size is 0 when none can be put back. */
    const char *received;
    size_t received_size;
    /* How much has been delivered before the stream above was open. */
    size_t early_input;
    /* The stream below has been open, whatever it is now. */
    bool has_connected;
    bool is_ready, has_failed;
    /* One of the operations that may run the program's handlers is running. */
    bool is_delivering;
    /* Why input waits: the stream above wants none, the filter has paused, or it has more itself.
     */
    bool is_wanted, is_paused, is_full;
    /* The end has come from below, and has been passed up. */
    bool has_met_end, has_input_ended;
    /* `send` has taken less than it was offered. */
    bool is_output_paused;
    /* The queue below may hold the program's output, and not only the filter's own. */
    bool carries_output;
    /* The program has sent something through it. */
    bool has_sent;
    /* What the I/O phase has to do. */
    bool must_send_end, must_send;
    max_align_t state[];
};

static const struct transport_ops filter_transport;

static eddy_filter *filter_of(const eddy_stream *stream)
{
    return stream->transport.context;
}

static eddy_loop *loop_of(const eddy_filter *filter)
{
    return filter->above->group->loop;
}

/* Is it still to be given operations other than `close`? */
static bool is_working(const eddy_filter *filter)
{
    return !filter->has_failed && !stream_is_closing(filter->above);
}

void eddy_filter_fail(eddy_filter *filter, int error)
{
    if (!filter || filter->has_failed)
        return;
    filter->has_failed = true;
    eddy_stream_lost(filter->above, error, true);
    eddy_stream_pause(filter->below);
}

/* Makes `call`, which is to the operation `member`, so that stall reports name that. */
#define OPERATE(filter, member, result, call)                                                      \
    do {                                                                                           \
        bool is_timed = stream_handler_begin((filter)->below, "filter " #member,                   \
                                             (eddy_any_fn)(filter)->ops->member);                  \
        (result) = (filter)->ops->member call;                                                     \
        if (is_timed)                                                                              \
            eddy_handler_end(loop_of(filter));                                                     \
        if ((result) < 0)                                                                          \
            eddy_filter_fail(filter, (int)(result));                                               \
    } while (0)

/* Input. */

/* A handshake may need input that the program doesn't want yet. */
static bool needs_input(const eddy_filter *filter)
{
    return filter->is_wanted ||
           (filter->above->phase == PHASE_OPENING && SIZED_FUNCTION(filter->ops, receive) &&
            filter->early_input < EDDY_STREAM_HIGH_WATER);
}

static void update_below(eddy_filter *filter)
{
    /* Input that nobody will take must not hold back the closing, or a failure, of the stream
     * below. */
    eddy_stream *below = filter->below;
    if (below->input <= INPUT_ENDING &&
        (filter->has_input_ended || filter->above->input == INPUT_OVER)) {
        below->input = below->input == INPUT_OPEN && below->ops == &filter_transport ? INPUT_STOPPED
                                                                                     : INPUT_OVER;
        eddy_stream_make_due(below);
    }
    if (needs_input(filter) && !filter->is_paused && !filter->is_full && !filter->has_input_ended &&
        is_working(filter))
        eddy_stream_resume(filter->below);
    else
        eddy_stream_pause(filter->below);
}

static int set_reading(eddy_stream *stream, bool reading)
{
    eddy_filter *filter = filter_of(stream);
    filter->is_wanted = reading;
    if (reading && filter->is_full)
        eddy_stream_make_due(stream);
    update_below(filter);
    return 0;
}

static bool can_open(const eddy_filter *filter)
{
    return filter->is_ready && filter->above->phase == PHASE_OPENING && filter->has_connected &&
           filter->below->phase != PHASE_OPENING;
}

static void open_above(eddy_filter *filter)
{
    if (!can_open(filter))
        return;
    if (filter->is_delivering)
        eddy_stream_opened(filter->above);
    else
        eddy_stream_make_due(filter->above);
}

void eddy_filter_ready(eddy_filter *filter)
{
    if (!filter || filter->is_ready)
        return;
    filter->is_ready = true;
    eddy_cancel_timer(loop_of(filter), filter->handshake_timer);
    open_above(filter);
}

int eddy_filter_deliver(eddy_filter *filter, const void *data, size_t size)
{
    if (!filter)
        return eddy_fail_null("filter");
    if (size && !data)
        return eddy_fail(EINVAL, "can't deliver input: the data is NULL");
    if (!is_working(filter) || filter->has_input_ended)
        return eddy_fail(EPIPE, "can't deliver input: the stream's input is over");
    if (size && filter->is_delivering)
        eddy_stream_received(filter->above, data, size);
    else if (eddy_stream_received_later(filter->above, data, size))
        return -ENOMEM;
    if (filter->above->phase == PHASE_OPENING)
        filter->early_input += size;
    if (needs_input(filter))
        return 0;
    filter->is_full = SIZED_FUNCTION(filter->ops, resume) != NULL;
    return EDDY_STREAM_FULL;
}

void eddy_filter_deliver_end(eddy_filter *filter)
{
    if (!filter || !is_working(filter) || filter->has_input_ended)
        return;
    if (!filter->is_ready) {
        eddy_filter_fail(
            filter, eddy_fail(ECONNRESET, "the peer closed the connection during the handshake"));
        return;
    }
    filter->has_input_ended = true;
    eddy_stream_input_ended(filter->above);
    update_below(filter);
}

int eddy_filter_pause_input(eddy_filter *filter, size_t unused)
{
    if (!filter)
        return eddy_fail_null("filter");
    filter->is_paused = true;
    update_below(filter);
    size_t size = filter->received_size;
    if (!unused)
        return 0;
    if (unused > size)
        return eddy_fail(EINVAL, "only what `receive` has been given can be put back, and once");
    filter->received_size = 0;
    return eddy_stream_hold(filter->below, filter->received + size - unused, unused);
}

void eddy_filter_resume_input(eddy_filter *filter)
{
    if (!filter || !filter->is_paused)
        return;
    filter->is_paused = false;
    update_below(filter);
    if (filter->below->phase > PHASE_CLOSING || filter->above->phase == PHASE_FAILING)
        eddy_stream_make_due(filter->above);
}

static size_t unsent(eddy_filter *filter)
{
    return SIZED_FUNCTION(filter->ops, unsent) && !filter->has_failed
               ? filter->ops->unsent(filter, filter->state)
               : 0;
}

/* Call this before the filter writes something of its own. */
static void note_output_gone(eddy_filter *filter)
{
    if (filter->carries_output && !filter->below->has_lost_output &&
        !eddy_stream_queued(filter->below) && !unsent(filter))
        filter->carries_output = false;
}

static void send_end(eddy_filter *filter)
{
    int result;
    filter->must_send_end = false;
    if (!is_working(filter))
        return;
    /* A later reset may answer only the filter's farewell, so this is the last time to ask. */
    eddy_stream *below = filter->below;
    if (filter->has_sent && below->ops->ask(below, ASK_IS_TCP) &&
        below->ops->ask(below, ASK_POLL) & EDDY_STREAM_PEER_GONE) {
        eddy_stream_lost(filter->above, eddy_fail_system(ECONNRESET, "can't end the output"),
                         false);
        return;
    }
    note_output_gone(filter);
    if (below->phase == PHASE_CLOSED)
        eddy_stream_make_due(filter->above);
    if (SIZED_FUNCTION(filter->ops, send_end))
        OPERATE(filter, send_end, result, (filter, filter->state));
    else
        eddy_stream_end(below);
    /* The program's own limit outranks one that the filter has set for its farewell. */
    if (filter->above->extras && filter->above->extras->write_limit)
        filter_transport.update(filter->above);
}

/* Operations never nest, so an end that a handler asked for has waited until now. */
static void stop_delivering(eddy_filter *filter)
{
    filter->is_delivering = false;
    filter->received_size = 0;
    if (filter->must_send_end)
        send_end(filter);
    if (filter->above->phase == PHASE_FAILING)
        eddy_stream_make_due(filter->above);
    update_below(filter);
}

static void on_data(eddy_stream *below, const char *data, size_t size, void *arg)
{
    (void)below;
    eddy_filter *filter = arg;
    int result;
    if (!is_working(filter))
        return;
    stream_touch(filter->above, false);
    note_output_gone(filter);
    filter->is_delivering = true;
    filter->received = data;
    filter->received_size = size;
    open_above(filter);
    if (SIZED_FUNCTION(filter->ops, receive))
        OPERATE(filter, receive, result, (filter, filter->state, data, size));
    else
        eddy_filter_deliver(filter, data, size);
    stop_delivering(filter);
}

static void on_end(eddy_stream *below, void *arg)
{
    (void)below;
    eddy_filter *filter = arg;
    int result;
    if (!is_working(filter))
        return;
    filter->is_delivering = filter->has_met_end = true;
    if (SIZED_FUNCTION(filter->ops, receive_end))
        OPERATE(filter, receive_end, result, (filter, filter->state));
    else
        eddy_filter_deliver_end(filter);
    stop_delivering(filter);
}

/* Output. */

static bool is_below_full(const eddy_filter *filter)
{
    const struct output *output = filter->below->output;
    return output && output->queued >= output->high_water;
}

static ssize_t send_down(eddy_stream *stream, const struct iovec *pieces, size_t count,
                         enum send_sequel sequel)
{
    (void)sequel;
    eddy_filter *filter = filter_of(stream);
    eddy_stream *below = filter->below;
    if (is_below_full(filter) && !below->output->is_blocked)
        eddy_output_send(below);
    if (below->error) {
        eddy_stream_lost(stream, eddy_stream_recall_error(below), false);
        return -below->error;
    }
    if (filter->has_failed || below->output_state != OUTPUT_OPEN)
        return -EPIPE;
    if (is_below_full(filter) || filter->is_output_paused)
        return -EAGAIN;
    ssize_t offered = 0, taken;
    for (size_t i = 0; i < count; i++)
        offered += (ssize_t)pieces[i].iov_len;
    if (SIZED_FUNCTION(filter->ops, send))
        OPERATE(filter, send, taken, (filter, filter->state, pieces, count));
    else if ((taken = eddy_stream_writev(below, pieces, count)) >= 0)
        taken = offered;
    if (taken < 0)
        return taken == -EAGAIN ? -EIO : taken;
    filter->carries_output = filter->has_sent = true;
    filter->is_output_paused = taken < offered;
    return !taken ? -EAGAIN : taken < offered ? taken : offered;
}

void eddy_filter_resume_output(eddy_filter *filter)
{
    if (!filter)
        return;
    filter->must_send = true;
    eddy_stream_make_due(filter->above);
}

static uint64_t queued(const eddy_stream *stream)
{
    return unsent(filter_of(stream)) + eddy_stream_queued(filter_of(stream)->below);
}

static uint64_t dropped(const eddy_stream *stream)
{
    return filter_of(stream)->carries_output ? eddy_stream_dropped(filter_of(stream)->below) : 0;
}

static int await_room(eddy_stream *stream, bool waiting)
{
    eddy_filter *filter = filter_of(stream);
    if (waiting)
        eddy_output_await_drain(filter->below, filter->is_output_paused || unsent(filter) ||
                                                   eddy_stream_queued(filter->below));
    return 0;
}

static int end_output(eddy_stream *stream)
{
    eddy_filter *filter = filter_of(stream);
    if (filter->is_delivering)
        filter->must_send_end = true;
    else
        send_end(filter);
    return END_LATER;
}

/* What this tick has only just written above doesn't count, or a busy stream would never drain. */
static bool holds_output_back(const eddy_filter *filter)
{
    const struct output *output = filter->above->output;
    return queued(filter->above) || (output && output->is_blocked);
}

/* `is_behind` says that some of what a `drain` is waiting for has yet to leave. */
static void offer_room(eddy_filter *filter, bool is_behind)
{
    eddy_stream *above = filter->above;
    if (above->drain == DRAIN_BELOW && is_behind) {
        await_room(above, true);
        eddy_output_send(above);
    } else {
        eddy_stream_has_room(above);
    }
    if (filter->below->output_state == OUTPUT_OVER)
        eddy_stream_output_ended(above);
    eddy_stream_advance(above);
}

/* If only the filter's own words were lost, the input may yet show that the peer ended well. */
static bool can_failure_wait(const eddy_filter *filter)
{
    const eddy_stream *above = filter->above;
    return !above->output && above->drain < DRAIN_OWED &&
           (above->phase == PHASE_OPENING ||
            (filter->below->has_lost_output && !filter->carries_output));
}

static void on_drain(eddy_stream *below, void *arg)
{
    eddy_filter *filter = arg;
    if (!is_working(filter))
        return;
    if (!below->error)
        offer_room(filter, holds_output_back(filter));
    else if (!can_failure_wait(filter))
        eddy_stream_lost(filter->above, eddy_stream_recall_error(below), false);
}

/* The handshake. */

static void handshake_expired(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    eddy_filter *filter = arg;
    eddy_filter_fail(filter, eddy_fail(ETIMEDOUT, "the %s handshake timed out after %g s",
                                       filter->ops->name ? filter->ops->name : "filter's",
                                       in_seconds(filter->handshake_limit)));
}

void eddy_filter_set_handshake_timeout(eddy_filter *filter, eddy_ns limit)
{
    if (filter)
        filter->handshake_limit = limit > 0 ? limit : USUAL_HANDSHAKE_LIMIT;
}

static int start_handshake(eddy_filter *filter)
{
    if (filter->is_ready || filter->handshake_limit == EDDY_FOREVER)
        return 0;
    filter->handshake_timer =
        eddy_add_time_limit(loop_of(filter), filter->handshake_limit, handshake_expired, filter);
    return filter->handshake_timer ? 0 : eddy_stream_break(filter->above, -errno);
}

static void on_connect(eddy_stream *below, void *arg)
{
    (void)below;
    eddy_filter *filter = arg;
    filter->has_connected = true;
    if (is_working(filter) && !start_handshake(filter) && can_open(filter))
        eddy_stream_opened(filter->above);
}

/* Closing. */

/* What became of the stream below is passed on once the filter has delivered all that it has. */
static void pass_closing_on(eddy_filter *filter)
{
    eddy_stream *above = filter->above, *below = filter->below;
    if (below->phase != PHASE_CLOSED || !is_working(filter))
        return;
    if (can_open(filter))
        eddy_stream_opened(above);
    bool holds_input = (filter->is_paused || filter->is_full) && above->input == INPUT_OPEN &&
                       above->phase != PHASE_OPENING;
    /* A peer that has said all and gone needn't take the filter's own last words. */
    bool is_harmless = below->error && filter->has_input_ended &&
                       !(filter->carries_output && (below->has_lost_output || unsent(filter)));
    if (above->phase == PHASE_FAILING && (holds_input || above->input != INPUT_OPEN))
        return;
    if (!is_harmless && (below->error || below->is_cut || above->output_state < OUTPUT_ENDING ||
                         above->phase == PHASE_OPENING)) {
        eddy_stream_lost(above, eddy_stream_recall_error(below), !holds_input);
        return;
    }
    eddy_stream_output_ended(above);
    offer_room(filter, false);
    /* With no half-close, the stream below has closed without waiting for the input's end. */
    if (!filter->has_input_ended && !filter->has_met_end)
        eddy_stream_finish(above);
}

static void on_close(eddy_stream *below, void *arg)
{
    (void)below;
    pass_closing_on(arg);
}

/* Having it keeps the failure from counting as one that nobody heard of. */
static void on_error(eddy_stream *below, int error, const char *message, void *arg)
{
    (void)below, (void)error, (void)message, (void)arg;
}

static void serve(eddy_stream *stream)
{
    eddy_filter *filter = filter_of(stream);
    if (can_open(filter))
        eddy_stream_opened(stream);
    if (filter->must_send && is_working(filter)) {
        filter->must_send = filter->is_output_paused = false;
        offer_room(filter, holds_output_back(filter));
    }
    if (filter->is_full && filter->is_wanted && is_working(filter)) {
        int result;
        filter->is_full = false;
        filter->is_delivering = true;
        OPERATE(filter, resume, result, (filter, filter->state));
        stop_delivering(filter);
    }
    pass_closing_on(filter);
}

static void stop(eddy_stream *stream)
{
    eddy_cancel_timer(stream->group->loop, filter_of(stream)->handshake_timer);
}

static bool flush(eddy_stream *stream)
{
    eddy_stream *below = filter_of(stream)->below;
    uint64_t before = eddy_stream_queued(below);
    eddy_output_send_last(below);
    if (below->has_lost_output && filter_of(stream)->carries_output &&
        stream->output_state != OUTPUT_FAILED)
        eddy_stream_give_up_output(stream);
    return eddy_stream_queued(below) < before;
}

static void drop_output(eddy_stream *stream)
{
    /* A filter that has failed may have written why. */
    if (filter_of(stream)->has_failed)
        eddy_output_send_last(filter_of(stream)->below);
    eddy_output_drop(filter_of(stream)->below);
}

static bool expects_input(eddy_filter *filter)
{
    return SIZED_FUNCTION(filter->ops, expects_input) && !filter->has_input_ended &&
           filter->ops->expects_input(filter, filter->state);
}

static bool can_be_orphaned(const eddy_stream *below)
{
    return !below->error && !stream_is_closing(below) && !eddy_loop_is_closing(below->group->loop);
}

static void on_orphan_close(eddy_stream *orphan, void *loop)
{
    if (eddy_loop_is_closing(loop) && orphan->ops->ask(orphan, ASK_AT_RISK))
        eddy_report_loss(loop, eddy_fail(ECANCELED, "a closed stream still had output to send"));
}

/* Lets the stream below outlive its filter and drop input, if it has output left to send. */
static bool orphan(eddy_stream *below)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers,
                                                  .close = on_orphan_close};
    if (!can_be_orphaned(below))
        return false;
    eddy_output_send_last(below);
    if (!eddy_stream_queued(below) && !below->ops->ask(below, ASK_AT_RISK))
        return false;
    below->is_below = false;
    below->handlers = &handlers;
    below->arg = below->group->loop;
    below->input = INPUT_STOPPED;
    if (!below->extras || !below->extras->write_limit)
        eddy_stream_set_write_timeout(below, ORPHAN_LIMIT);
    eddy_stream_finish(below);
    return true;
}

static void close_filter(eddy_stream *stream, bool is_cut)
{
    eddy_filter *filter = filter_of(stream);
    eddy_stream *below = filter->below;
    bool is_whole = !is_cut && !stream->error && filter->is_ready && !stream_is_inherited(stream);
    bool must_wait = is_whole && expects_input(filter);
    if (SIZED_FUNCTION(filter->ops, close))
        filter->ops->close(filter, filter->state, is_whole);
    if (must_wait && orphan(below)) {
        eddy_free(filter);
        return;
    }
    /* No stream can be cut before it has begun, and a reset could lose the filter's word on why. */
    is_cut &= filter->is_ready || !filter->has_failed;
    if (is_cut)
        eddy_stream_abort(below);
    eddy_stream_close(below);
    if (below->phase == PHASE_CLOSING)
        eddy_stream_conclude(below);
    below->is_cut |= is_cut;
    eddy_stream_dispose(below);
    eddy_free(filter);
}

/* The rest of the transport. */

static uint64_t ask(const eddy_stream *stream, enum question question)
{
    eddy_filter *filter = filter_of(stream);
    const eddy_stream *below = filter->below;
    bool has_more = (filter->is_paused || filter->is_full) && !filter->has_input_ended;
    switch (question) {
    case ASK_POLL:
        return eddy_stream_poll(below) | (has_more ? EDDY_STREAM_HAS_INPUT : 0U);
    case ASK_ARRIVED:
        return eddy_stream_arrived(below) + has_more;
    case ASK_IN_FLIGHT:
        return unsent(filter) + eddy_stream_in_flight(below);
    case ASK_STALLED_FOR:
        return (uint64_t)eddy_stream_stalled_for(below);
    case ASK_CLOSE_LOSES:
        /* The peer has ended the filter above this one, and is about to end this one too. */
        return (stream->is_below && stream->input == INPUT_STOPPED) ||
               below->ops->ask(below, question);
    case ASK_DOOMED:
        if (!expects_input(filter))
            return below->ops->ask(below, question);
        return can_be_orphaned(below) ? 0 : below->ops->ask(below, ASK_AT_RISK);
    default:
        return below->ops->ask(below, question);
    }
}

static int fd(const eddy_stream *stream)
{
    return stream_fd(filter_of(stream)->below);
}

static void update(eddy_stream *stream)
{
    eddy_stream *below = filter_of(stream)->below;
    eddy_stream_reference(below, !stream->is_unreferenced);
    if (stream->extras && eddy_stream_set_write_timeout(below, stream->extras->write_limit))
        eddy_stream_break(below, -ENOMEM);
}

static void moved(eddy_stream *stream)
{
    filter_of(stream)->above = stream;
}

static void dump(const eddy_stream *stream, FILE *out)
{
    const eddy_filter *filter = filter_of(stream);
    if (filter->below->ops->dump)
        filter->below->ops->dump(filter->below, out);
    fprintf(out, "%s%s, ", filter->ops->name ? filter->ops->name : "filter",
            filter->is_ready ? "" : " handshake");
}

static const struct transport_ops filter_transport = {
    .set_reading = set_reading,
    .send = send_down,
    .await_room = await_room,
    .end_output = end_output,
    .ask = ask,
    .close = close_filter,
    .fd = fd,
    .queued = queued,
    .dropped = dropped,
    .flush = flush,
    .drop_output = drop_output,
    .stop = stop,
    .update = update,
    .moved = moved,
    .serve = serve,
    .dump = dump,
    .largest_send = LARGEST_SEND,
};

int eddy_filter_check_ops(const eddy_filter_ops *ops)
{
    eddy_filter_ops known;
    if (!ops)
        return eddy_fail(EINVAL, "the filter's operations are NULL");
    int error = eddy_copy_sized(&known, sizeof known, ops, "eddy_filter_ops");
    if (!error && (ops->size < offsetof(eddy_filter_ops, open) || known.state_size > SIZE_MAX / 2))
        return eddy_fail(EINVAL, "eddy_filter_ops.size or .state_size is wrong");
    return error;
}

static int check_push(const eddy_stream *stream, const eddy_filter_ops *ops)
{
    int error = eddy_filter_check_ops(ops);
    bool has_input = stream->input <= INPUT_ENDING,
         has_output = stream->output_state == OUTPUT_OPEN;
    if (!error && (stream->phase > PHASE_OPEN || (!has_input && !has_output) ||
                   stream->output_state == OUTPUT_FLUSHING))
        return eddy_fail(EPIPE, "can't add a filter: the stream is ending");
    return error;
}

static eddy_filter *make_filter(eddy_stream *stream, const eddy_filter_ops *ops)
{
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers,
        .data = on_data,
        .end = on_end,
        .drain = on_drain,
        .error = on_error,
        .close = on_close,
        .connect = on_connect,
    };
    if (stream_rarities(stream) && stream->extras->rarities->framing)
        stream->extras->rarities->framing->spill(stream);
    eddy_filter *filter =
        stream_is_closing(stream) ? NULL : eddy_alloc(sizeof *filter + ops->state_size);
    eddy_stream *below =
        filter ? eddy_stream_new(&stream->group->layer->own, NULL, (union transport){0}) : NULL;
    if (!below || (stream_holds_input(stream) && !eddy_stream_rarities(below))) {
        if (below)
            eddy_stream_discard(below);
        eddy_free(filter);
        return NULL;
    }
    *filter = (eddy_filter){.ops = ops,
                            .above = stream,
                            .below = below,
                            .handshake_limit = USUAL_HANDSHAKE_LIMIT,
                            .has_input_ended = stream->input > INPUT_ENDING,
                            .carries_output = eddy_stream_queued(stream) > 0};
    eddy_stream_move_down(stream, below);
    if (filter->has_input_ended)
        stream->input = below->input;
    below->output_state = stream->output_state;
    below->handlers = &handlers;
    below->arg = filter;
    below->is_below = below->is_claimed = true;
    below->holds = HOLD_PAUSED;
    stream->ops = &filter_transport;
    stream->transport.context = filter;
    update(stream);
    return filter;
}

static int open_filter(eddy_filter *filter, void *arg)
{
    static const eddy_filter_ops nothing = {.size = sizeof nothing};
    eddy_stream *stream = filter->above;
    int result =
        SIZED_FUNCTION(filter->ops, open) ? filter->ops->open(filter, filter->state, arg) : 0;
    if (result < 0) {
        filter->ops = &nothing;
        return result;
    }
    filter->is_ready |= result != EDDY_FILTER_HANDSHAKE;
    filter->has_connected = filter->below->phase == PHASE_OPEN;
    /* `open` may have put a filter with a handshake below. */
    if (stream->phase == PHASE_OPEN && !(filter->is_ready && filter->has_connected))
        stream->phase = PHASE_OPENING;
    if (filter->has_connected && (result = start_handshake(filter)))
        return result;
    if (stream->drain != DRAIN_UNWANTED && stream->drain != DRAIN_DUE)
        eddy_output_await_drain(stream, false);
    eddy_stream_update_input(stream);
    return 0;
}

eddy_filter *eddy_stream_push_filter(eddy_stream *stream, const eddy_filter_ops *ops, void *arg)
{
    if (!stream) {
        eddy_fail_null("stream");
        return eddy_fail_to_make("filter");
    }
    int error = check_push(stream, ops);
    eddy_filter *filter = error ? NULL : make_filter(stream, ops);
    if (!error && !(error = filter ? open_filter(filter, arg) : -ENOMEM))
        return filter;
    eddy_stream_break(stream, error);
    return eddy_fail_to_make("filter");
}

void *eddy_stream_filter_state(const eddy_stream *stream, const eddy_filter_ops *ops)
{
    for (; stream && stream->ops == &filter_transport; stream = filter_of(stream)->below)
        if (filter_of(stream)->ops == ops)
            return filter_of(stream)->state;
    return NULL;
}

eddy_stream *eddy_filter_below(eddy_filter *filter)
{
    if (filter)
        return filter->below;
    eddy_fail_null("filter");
    return eddy_fail_to_make("stream");
}
