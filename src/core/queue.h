/* A queue of callbacks that is run a whole batch at a time, while the next batch fills. */
#ifndef EDDY_CORE_QUEUE_H
#define EDDY_CORE_QUEUE_H

#include "inspect/observer.h"

typedef struct queued_call {
    eddy_fn fn;
    void *arg;
} queued_call;

typedef struct call_buffer {
    queued_call *end, *limit, *start;
} call_buffer;

typedef struct call_queue {
    call_buffer filling;
    call_buffer taken;
    size_t peak;
} call_queue;

int eddy_call_buffer_grow(call_buffer *buffer);

void eddy_queue_destroy(call_queue *queue);

/* Runs the batch that queue_take() set aside. */
void eddy_queue_run(eddy_loop *loop, call_queue *queue, callback_kind kind);

/* Gives back the room that the peak since the last call didn't need. True if it is still large. */
bool eddy_queue_trim(call_queue *queue);

static inline bool buffer_is_empty(const call_buffer *buffer)
{
    return buffer->end == buffer->start;
}

static inline size_t buffer_length(const call_buffer *buffer)
{
    return buffer->start ? (size_t)(buffer->end - buffer->start) : 0;
}

static inline size_t buffer_capacity(const call_buffer *buffer)
{
    return buffer->start ? (size_t)(buffer->limit - buffer->start) : 0;
}

static inline void queue_take(call_queue *queue)
{
    call_buffer empty = queue->taken;
    queue->taken = queue->filling;
    queue->filling = empty;
}

#endif
