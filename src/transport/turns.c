/*
 * The handlers of floods share a budget of time in each tick. Once it is spent, floods sit out the
 * rest of that tick and all of the next, in which the other streams are read and answered. Those
 * that were turned away go first after that. Input that waits stays with the kernel.
 */
#include "turns.h"

#include "descriptor.h"

#define LEAST_BUDGET EDDY_US(50)

enum {
    /* Asking the backend can be slow, and doing it more often must cost the floods little. */
    WAITS_IN_A_BUDGET = 16
};

eddy_ns eddy_turn_begin(eddy_stream *stream)
{
    stream->ops->descriptor(stream)->flags |= IS_FLOODING;
    return eddy_now(stream->group->loop);
}

void eddy_turn_end(struct stream_layer *layer, eddy_ns start)
{
    layer->turns.ended_at = eddy_now(layer->own.loop);
    layer->turns.spent += layer->turns.ended_at - start;
}

void eddy_turn_deliver(eddy_stream *stream, struct chunk *chunk)
{
    struct stream_layer *layer = stream->group->layer;
    eddy_ns start = eddy_turn_begin(stream);
    eddy_stream_received_chunk(stream, chunk);
    eddy_turn_end(layer, start);
}

/* Returns the lesser of this time and the one before, since a single long one may be a sleep. */
static eddy_ns usual(eddy_ns *last, eddy_ns time)
{
    eddy_ns before = *last;
    *last = time < EDDY_SEC(1) ? time : EDDY_SEC(1);
    return time < before ? time : before;
}

static void begin_tick(struct turns *turns, eddy_loop *loop)
{
    eddy_ns now = eddy_now(loop), wait = usual(&turns->last_wait, now - turns->flushed_at);
    turns->is_in_tick = true;
    eddy_request_phases(loop, EDDY_PHASE_FLUSH);
    turns->is_resting = !turns->is_resting && turns->spent > turns->budget;
    if (turns->is_resting)
        return;
    /* Floods get as long as everything else has had, so a busy loop doesn't starve them. */
    eddy_ns others = usual(&turns->last_gap, now - turns->ended_at);
    turns->budget = WAITS_IN_A_BUDGET * wait > others ? WAITS_IN_A_BUDGET * wait : others;
    if (turns->budget < LEAST_BUDGET)
        turns->budget = LEAST_BUDGET;
    turns->spent = 0;
    turns->is_for_the_owed = turns->owes;
    turns->owes = false;
}

/* Returns false if it is this one's turn. */
static bool turn_away(struct turns *turns, struct descriptor *descriptor)
{
    if (turns->is_resting || (turns->is_for_the_owed && !(descriptor->flags & IS_OWED_A_TURN)))
        return true;
    if (turns->spent <= turns->budget)
        return false;
    descriptor->flags |= IS_OWED_A_TURN;
    turns->owes = true;
    return true;
}

bool eddy_turn_is_due(eddy_stream *stream, struct descriptor *descriptor)
{
    struct turns *turns = &stream->group->layer->turns;
    if (!turns->is_in_tick)
        begin_tick(turns, stream->group->loop);
    if (!eddy_time_limit_is_due(stream->group->loop) && turn_away(turns, descriptor))
        return false;
    descriptor->flags &= ~(unsigned)(IS_FLOODING | IS_OWED_A_TURN);
    return true;
}
