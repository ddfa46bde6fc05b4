/* The streams' place in their loop: its phases, its forks, its dump and its end. */
#include "stream.h"

#include <errno.h>
#include <inttypes.h>

/* One queue serves both phases, which saves each stream a link. */
static void run_due(struct stream_layer *layer, bool is_close_phase)
{
    eddy_stream *stream = layer->first_due;
    layer->first_due = NULL;
    for (eddy_stream *next; stream; stream = next) {
        next = stream->next_due;
        stream->is_due = false;
        if (stream->phase == PHASE_GONE) {
            eddy_free(stream);
        } else if (is_close_phase != stream_is_closing(stream)) {
            eddy_stream_make_due(stream);
        } else if (!is_close_phase) {
            eddy_stream_serve(stream);
        } else if (stream->phase == PHASE_CLOSING && !eddy_output_awaits_disk(stream)) {
            eddy_stream_conclude(stream);
            if (!stream->is_below)
                eddy_stream_dispose(stream);
        }
    }
}

static void io_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    run_due(state, false);
}

static void close_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    run_due(state, true);
}

static void flush_phase(eddy_loop *loop, void *state)
{
    struct stream_layer *layer = state;
    eddy_output_flush(layer);
    if (layer->turns.is_in_tick)
        layer->turns.flushed_at = eddy_now(loop);
    layer->turns.is_in_tick = false;
}

static void for_each_stream(struct stream_layer *layer, void (*act)(eddy_stream *, void *),
                            void *arg)
{
    LIST_FOR_EACH (group, &layer->groups)
        LIST_FOR_EACH (link, &OWNER_OF(group, struct stream_group, link)->streams)
            act(OWNER_OF(link, eddy_stream, link), arg);
}

static void inherit(eddy_stream *stream, void *arg)
{
    (void)arg;
    stream->is_inherited = true;
    if (stream->output) {
        eddy_output_discard(stream);
        eddy_output_list(stream);
    }
}

static void restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    struct stream_layer *layer = state;
    if (!forked)
        return;
    for_each_stream(layer, inherit, NULL);
    LIST_FOR_EACH (link, &layer->concluded)
        OWNER_OF(link, eddy_stream, link)->is_inherited = true;
}

static const char *describe(const eddy_stream *stream)
{
    static const char *const phases[] = {[PHASE_OPENING] = "opening",
                                         [PHASE_FAILING] = "failed",
                                         [PHASE_LINGERING] = "lingering",
                                         [PHASE_CLOSING] = "closing"};
    if (stream->phase != PHASE_OPEN)
        return phases[stream_is_closing(stream) ? PHASE_CLOSING : stream->phase];
    if (stream->input != INPUT_OPEN)
        return "not reading";
    if (stream->holds & (HOLD_PAUSED | HOLD_THROTTLED))
        return "paused";
    return stream->holds ? "waiting for handlers" : "reading";
}

/* The handler that best tells one stream from another. */
static eddy_any_fn main_handler(const eddy_stream_handlers *handlers)
{
    const eddy_any_fn choices[] = {
        (eddy_any_fn)SIZED_FUNCTION(handlers, data), (eddy_any_fn)SIZED_FUNCTION(handlers, connect),
        (eddy_any_fn)SIZED_FUNCTION(handlers, close), (eddy_any_fn)SIZED_FUNCTION(handlers, error)};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (choices[i])
            return choices[i];
    return NULL;
}

static void dump_stream(eddy_stream *stream, void *out)
{
    if (stream->is_below)
        return;
    if (stream_fd(stream) >= 0)
        fprintf(out, "stream fd %d (", stream_fd(stream));
    else
        fputs("stream (", out);
    if (stream->ops->dump)
        stream->ops->dump(stream, out);
    if (stream->phase != PHASE_OPENING || !stream->ops->dump)
        fprintf(out, "%s, ", describe(stream));
    char name[256];
    eddy_any_fn handler = main_handler(stream->handlers);
    fprintf(out, "%" PRIu64 " bytes queued): %s%s\n", eddy_stream_queued(stream),
            handler ? eddy_function_name(handler, name, sizeof name) : "no handler",
            stream->is_unreferenced ? " (unreferenced)" : "");
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    for_each_stream(state, dump_stream, out);
}

static void close_stream(eddy_stream *stream, void *arg)
{
    (void)arg;
    if (!stream->is_below)
        eddy_stream_close(stream);
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    for_each_stream(state, close_stream, NULL);
}

static bool trim(eddy_loop *loop, void *state)
{
    (void)loop;
    return eddy_chunk_cache_trim(&((struct stream_layer *)state)->cache);
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    struct stream_layer *layer = state;
    run_due(layer, true);
    eddy_chunk_cache_empty(&layer->cache);
}

void eddy_stream_group_init(struct stream_group *group, struct stream_layer *layer)
{
    *group = (struct stream_group){.loop = layer->cache.loop, .layer = layer};
    list_init(&group->streams);
    list_append(&layer->groups, &group->link);
}

struct stream_layer *eddy_stream_layer(eddy_loop *loop)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(struct stream_layer),
        .io = io_phase,
        .close = close_phase,
        .flush = flush_phase,
        .restarted = restart,
        .dump = dump,
        .shutdown = shut_down,
        .release = release,
        .trim = trim,
    };
    if (!loop) {
        eddy_fail_null("loop");
        return NULL;
    }
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "the loop is being freed");
        return NULL;
    }
    /* Taking a forked copy over later would count the new object as the parent's. */
    if (eddy_loop_is_inherited(loop) && eddy_loop_after_fork(loop) < 0)
        return NULL;
    struct stream_layer *layer = eddy_layer_state(loop, &operations);
    if (layer && !layer->cache.loop) {
        layer->cache.loop = loop;
        list_init(&layer->groups);
        list_init(&layer->concluded);
        eddy_stream_group_init(&layer->own, layer);
    }
    return layer;
}
