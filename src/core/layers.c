#include "loop_state.h"

#include <errno.h>

typedef struct attached_layer {
    const eddy_layer *identity;
    struct attached_layer *older;
    eddy_layer operations;
    max_align_t state[];
} attached_layer;

typedef void (*layer_fn)(eddy_loop *loop, void *state);

static void call_each(eddy_loop *loop, size_t operation_offset)
{
    for (attached_layer *each = loop->layers.newest; each; each = each->older) {
        layer_fn fn =
            *(const layer_fn *)(const void *)((char *)&each->operations + operation_offset);
        if (!fn)
            continue;
        timers_begin_callback(&loop->timers);
        fn(loop, each->state);
    }
}

static void tell_of_exit(exit_hook *hook)
{
    eddy_loop *loop = OWNER_OF(hook, eddy_loop, layers.at_exit);
    if (loop_is_inherited(loop))
        return;
    /* A later destructor may still use the loop. */
    bool was_closing = loop->is_closing;
    loop->is_closing = true;
    call_each(loop, offsetof(eddy_layer, exiting));
    loop->is_closing = was_closing;
}

static NOINLINE void *attach(eddy_loop *loop, const eddy_layer *layer)
{
    eddy_layer operations;
    if (eddy_copy_sized(&operations, sizeof operations, layer, "eddy_layer"))
        return NULL;
    if (loop->is_closing) {
        eddy_fail(ECANCELED, "the loop is being freed");
        return NULL;
    }
    attached_layer *attached = eddy_alloc(sizeof *attached + operations.state_size);
    if (!attached)
        return NULL;
    attached->identity = layer;
    attached->older = loop->layers.newest;
    attached->operations = operations;
    loop->layers.newest = attached;
    if (operations.exiting)
        eddy_exit_hook_add(&loop->layers.at_exit, tell_of_exit);
    return attached->state;
}

void *eddy_layer_state(eddy_loop *loop, const eddy_layer *layer)
{
    if (!loop) {
        eddy_reject_null(loop, "use the loop");
        return NULL;
    }
    if (!layer) {
        eddy_fail(EINVAL, "the layer is NULL");
        return NULL;
    }
    for (attached_layer *each = loop->layers.newest; each; each = each->older)
        if (each->identity == layer)
            return each->state;
    return attach(loop, layer);
}

void eddy_request_phases(eddy_loop *loop, unsigned phases)
{
    if (loop)
        loop->layers.requested |= phases & (EDDY_PHASE_IO | EDDY_PHASE_CLOSE | EDDY_PHASE_FLUSH);
}

bool eddy_layers_trim(eddy_loop *loop)
{
    bool again = false;
    for (attached_layer *each = loop->layers.newest; each; each = each->older)
        again |= each->operations.trim && each->operations.trim(loop, each->state);
    return again;
}

void eddy_report_loss(eddy_loop *loop, int error)
{
    if (!loop || loop->loss.error)
        return;
    loop->loss.error = error;
    snprintf(loop->loss.message, sizeof loop->loss.message, "%s", eddy_last_error());
}

void eddy_notify(eddy_loop *loop)
{
    if (loop)
        waker_wake(&loop->waker, WAKE_LAYERS);
}

void eddy_count_pending(eddy_loop *loop, eddy_pending kind, int change)
{
    if (loop && (unsigned)kind < PENDING_KINDS)
        loop->layers.pending[kind] += (size_t)change;
}

bool eddy_loop_is_closing(const eddy_loop *loop)
{
    return loop && loop->is_closing;
}

void eddy_layers_run(eddy_loop *loop, unsigned phase)
{
    loop->layers.requested &= ~phase;
    if (phase == EDDY_PHASE_FLUSH) {
        call_each(loop, offsetof(eddy_layer, flush));
        return;
    }
    loop->ran_callback = true;
    call_each(loop,
              phase == EDDY_PHASE_IO ? offsetof(eddy_layer, io) : offsetof(eddy_layer, close));
}

void eddy_layers_notified(eddy_loop *loop)
{
    loop->ran_callback = true;
    call_each(loop, offsetof(eddy_layer, notified));
}

void eddy_layers_restarted(eddy_loop *loop, bool forked)
{
    for (attached_layer *each = loop->layers.newest; each; each = each->older)
        if (each->operations.restarted)
            each->operations.restarted(loop, each->state, forked);
}

void eddy_layers_dump(eddy_loop *loop, FILE *out)
{
    for (attached_layer *each = loop->layers.newest; each; each = each->older)
        if (each->operations.dump)
            each->operations.dump(loop, each->state, out);
}

void eddy_layers_destroy(eddy_loop *loop)
{
    layer_set *layers = &loop->layers;
    call_each(loop, offsetof(eddy_layer, shutdown));
    while (layers->requested & (EDDY_PHASE_FLUSH | EDDY_PHASE_CLOSE))
        eddy_layers_run(loop,
                        layers->requested & EDDY_PHASE_FLUSH ? EDDY_PHASE_FLUSH : EDDY_PHASE_CLOSE);
    eddy_exit_hook_remove(&layers->at_exit);
    call_each(loop, offsetof(eddy_layer, release));

    while (layers->newest) {
        attached_layer *older = layers->newest->older;
        eddy_free(layers->newest);
        layers->newest = older;
    }
    *layers = (layer_set){0};
}
