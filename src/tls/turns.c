#include "turns.h"

#include "base/spin.h"

#define LEAST_SHARE EDDY_MS(1)

static void give_turns(eddy_loop *loop, void *state)
{
    struct turn_queue *queue = state;
    /* The loop doesn't sleep while some wait, so the time since then went to other work. */
    eddy_ns share = queue->yielded_at ? real_now() - queue->yielded_at : 0;
    if (share < LEAST_SHARE)
        share = LEAST_SHARE;
    queue->is_due = true;
    while (!list_is_empty(&queue->waiting) && queue->spent < share)
        queue->take_turn(list_shift(&queue->waiting));
    queue->spent = 0;
    queue->is_due = !list_is_empty(&queue->waiting);
    queue->yielded_at = queue->is_due ? real_now() : 0;
    if (queue->is_due)
        eddy_request_phases(loop, EDDY_PHASE_IO);
}

static void count_fork(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    struct turn_queue *queue = state;
    queue->forks += forked;
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    struct turn_queue *queue = state;
    size_t count = 0;
    LIST_FOR_EACH (link, &queue->waiting)
        count++;
    if (count)
        fprintf(out, "TLS handshakes: %zu waiting for a turn\n", count);
}

struct turn_queue *eddy_tls_turn_queue(eddy_loop *loop, void (*take_turn)(list_link *link))
{
    static const eddy_layer layer = {
        .size = sizeof layer,
        .state_size = sizeof(struct turn_queue),
        .io = give_turns,
        .restarted = count_fork,
        .dump = dump,
    };
    struct turn_queue *queue = eddy_layer_state(loop, &layer);
    if (queue && !queue->loop) {
        queue->loop = loop;
        queue->take_turn = take_turn;
        list_init(&queue->waiting);
    }
    return queue;
}

bool eddy_tls_has_turn(const struct turn_queue *queue)
{
    return list_is_empty(&queue->waiting) && queue->spent < LEAST_SHARE;
}

static void make_due(struct turn_queue *queue)
{
    if (!queue->is_due)
        eddy_request_phases(queue->loop, EDDY_PHASE_IO);
    queue->is_due = true;
}

void eddy_tls_await_turn(struct turn_queue *queue, list_link *link)
{
    if (list_is_empty(link))
        list_append(&queue->waiting, link);
    make_due(queue);
}

void eddy_tls_count_step(struct turn_queue *queue, eddy_ns time)
{
    queue->spent += time;
    make_due(queue);
}
