/* Timing callbacks and ticks, for stall reports and counters. */
#ifndef EDDY_CORE_OBSERVER_H
#define EDDY_CORE_OBSERVER_H

#include <eddy/inspect.h>

typedef enum callback_kind {
    CALL_DEFERRED,
    CALL_POSTED,
    CALL_TIMER,
    CALL_READER,
    CALL_WRITER,
    CALL_SIGNAL,
    CALL_IMMEDIATE,
    CALL_HOOK,
    CALL_IDLE,
} callback_kind;

typedef struct loop_observer loop_observer;

/* Applies $EDDY_STALL_MS to a new loop. */
int eddy_observer_from_environment(eddy_loop *loop);

/* The rest are for a loop that has an observer. eddy_handler_end() ends each callback. */
void eddy_observe(eddy_loop *loop, callback_kind kind, uint64_t id, eddy_any_fn fn);
void eddy_observe_timer(eddy_loop *loop, eddy_timer id, eddy_timer_fn fn, eddy_ns deadline);

typedef enum tick_point {
    TICK_BEGINS,
    WAIT_BEGINS,
    WAIT_ENDS,
    TICK_ENDS
} tick_point;

void eddy_observe_tick(eddy_loop *loop, tick_point point);

#endif
