#include "turns.h"

#include "base/spin.h"

#define LEAST_SHARE EDDY_MS(1)

static void give_turns(eddy_loop *loop, void *state)
{
    struct turn_queue *queue = state;
    eddy_ns yielded_at = queue->yielded_at;
    queue->yielded_at = 0;
    if (list_is_empty(&queue->waiting))
        return;
    /* The loop doesn't sleep while some wait, so the time since then went to other work. */
    eddy_ns now = real_now(), share = yielded_at ? now - yielded_at : 0;
    eddy_ns end = now + (share > LEAST_SHARE ? share : LEAST_SHARE);
    do {
        struct turn *turn = OWNER_OF(list_shift(&queue->waiting), struct turn, link);
        turn->take(turn);
        if (list_is_empty(&queue->waiting))
            return;
    } while ((now = real_now()) < end);
    queue->yielded_at = now;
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
    LIST_FOR_EACH(link, &queue->waiting)
    count++;
    if (count)
        fprintf(out, "TLS handshakes: %zu waiting for a turn\n", count);
}

struct turn_queue *eddy_tls_turn_queue(eddy_loop *loop)
{
    static const eddy_layer layer = {
        .size = sizeof layer,
        .state_size = sizeof(struct turn_queue),
        .io = give_turns,
        .restarted = count_fork,
        .dump = dump,
    };
    struct turn_queue *queue = eddy_layer_state(loop, &layer);
    if (queue && !queue->waiting.next)
        list_init(&queue->waiting);
    return queue;
}

void eddy_tls_await_turn(eddy_loop *loop, struct turn_queue *queue, struct turn *turn)
{
    if (!list_is_empty(&turn->link))
        return;
    list_append(&queue->waiting, &turn->link);
    eddy_request_phases(loop, EDDY_PHASE_IO);
}
