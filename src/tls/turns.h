/*
 * Rations the steps of handshakes on one loop, since each costs as much as dozens of requests. A
 * tick takes a millisecond's worth as they come. The rest wait for their turn after the other I/O,
 * and while both have work each gets about half of the time.
 */
#ifndef EDDY_TLS_TURNS_H
#define EDDY_TLS_TURNS_H

#include "base/list.h"

#include <eddy/layer.h>

struct turn_queue {
    eddy_loop *loop;
    list_link waiting;
    void (*take_turn)(list_link *link);
    /* Real time that steps have taken in this tick. */
    eddy_ns spent;
    /* When the last tick's turns ended with some still waiting, or 0. */
    eddy_ns yielded_at;
    /* How many forks this copy of the loop has come through. */
    unsigned forks;
    /* The I/O phase has been requested, or is running. */
    bool is_due;
};

/* Fails as eddy_layer_state() does. */
struct turn_queue *eddy_tls_turn_queue(eddy_loop *loop, void (*take_turn)(list_link *link));

/* May a step run now, without waiting? */
bool eddy_tls_has_turn(const struct turn_queue *queue);

/* Has `take_turn` called once, unless the link is removed first. */
void eddy_tls_await_turn(struct turn_queue *queue, list_link *link);

/* Counts the time of a step, with or without a wait before it. */
void eddy_tls_count_step(struct turn_queue *queue, eddy_ns time);

#endif
