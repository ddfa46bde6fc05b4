/*
 * A loop's queue for the steps of handshakes, each of which costs as much as hundreds of requests.
 * They run after the tick's other I/O, and while both have work each gets about half of the time.
 */
#ifndef EDDY_TLS_TURNS_H
#define EDDY_TLS_TURNS_H

#include "base/list.h"

#include <eddy/layer.h>

struct turn_queue {
    list_link waiting;
    /* When the last tick's turns ended with some still waiting, or 0. */
    eddy_ns yielded_at;
    /* How many forks this copy of the loop has come through. */
    unsigned forks;
};

struct turn {
    list_link link;
    void (*take)(struct turn *turn);
};

/* Fails as eddy_layer_state() does. */
struct turn_queue *eddy_tls_turn_queue(eddy_loop *loop);

/* Has `take` called once, unless the turn's link is removed first. */
void eddy_tls_await_turn(eddy_loop *loop, struct turn_queue *queue, struct turn *turn);

#endif
