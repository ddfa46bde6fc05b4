#include "base/array.h"
#include "loop_state.h"

#include <errno.h>

enum {
    FIRST_CAPACITY = 64,
    UNROLLED = 8
};

static void set_storage(call_buffer *buffer, queued_call *start, size_t length, size_t capacity)
{
    *buffer = (call_buffer){.start = start, .end = start + length, .limit = start + capacity};
}

int eddy_call_buffer_grow(call_buffer *buffer)
{
    size_t length = buffer_length(buffer), capacity = length;
    if (!ARRAY_RESERVE(buffer->start, capacity, length + FIRST_CAPACITY))
        return -ENOMEM;
    set_storage(buffer, buffer->start, length, capacity);
    return 0;
}

void eddy_queue_destroy(call_queue *queue)
{
    eddy_free(queue->filling.start);
    eddy_free(queue->taken.start);
    *queue = (call_queue){0};
}

static inline void run(eddy_loop *loop, const queued_call *call)
{
    timers_begin_callback(&loop->timers);
    call->fn(loop, call->arg);
}

void eddy_queue_run(eddy_loop *loop, call_queue *queue, callback_kind kind)
{
    const queued_call *call = queue->taken.start;
    const queued_call *end = queue->taken.end;
    size_t length = buffer_length(&queue->taken);
    if (length > queue->peak) {
        queue->peak = length;
        if (length > KEPT_ITEMS)
            trim_request(&loop->trim);
    }
    loop->ran_callback = true;

    /* A call takes a few cycles, so the jump back would be a good part of it. */
    for (; end - call >= UNROLLED && likely(!loop->observing); call += UNROLLED) {
#pragma GCC unroll 8
        for (size_t i = 0; i < UNROLLED; i++)
            run(loop, &call[i]);
    }
    for (; call != end && likely(!loop->observing); call++)
        run(loop, call);
    for (; call != end; call++) {
        eddy_observe(loop, kind, 0, (eddy_any_fn)call->fn);
        run(loop, call);
        eddy_handler_end(loop);
    }
    queue->taken.end = queue->taken.start;
}

static bool trim_buffer(call_buffer *buffer, size_t peak)
{
    size_t length = buffer_length(buffer), capacity = buffer_capacity(buffer);
    size_t needed = peak + length + FIRST_CAPACITY;
    if (capacity > KEPT_ITEMS && capacity > 4 * needed) {
        EDDY_SHRINK_ARRAY(buffer->start, capacity, needed);
        set_storage(buffer, buffer->start, length, needed);
    }
    return buffer_capacity(buffer) > KEPT_ITEMS;
}

bool eddy_queue_trim(call_queue *queue)
{
    size_t peak = queue->peak;
    queue->peak = 0;
    bool is_large = trim_buffer(&queue->filling, peak);
    return trim_buffer(&queue->taken, peak) || is_large;
}

static NOINLINE int push_slowly(eddy_loop *loop, call_buffer *buffer, eddy_fn fn, void *arg)
{
    if (!loop || !fn)
        return eddy_reject_null(loop, "queue a callback");
    if (eddy_call_buffer_grow(buffer))
        return -ENOMEM;
    *buffer->end++ = (queued_call){fn, arg};
    return 0;
}

static inline int push(eddy_loop *loop, call_buffer *buffer, eddy_fn fn, void *arg)
{
    if (unlikely(!loop || !fn || buffer->end == buffer->limit))
        return push_slowly(loop, buffer, fn, arg);
    *buffer->end++ = (queued_call){fn, arg};
    return 0;
}

int eddy_defer(eddy_loop *loop, eddy_fn fn, void *arg)
{
    return push(loop, loop ? &loop->deferred.filling : NULL, fn, arg);
}

int eddy_immediate(eddy_loop *loop, eddy_fn fn, void *arg)
{
    return push(loop, loop ? &loop->immediates.filling : NULL, fn, arg);
}

int eddy_on_free(eddy_loop *loop, eddy_fn fn, void *arg)
{
    return push(loop, loop ? &loop->on_free : NULL, fn, arg);
}
