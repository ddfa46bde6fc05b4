/* The process's signal handlers, which all loops share. */
#ifndef EDDY_CORE_SIGNAL_TABLE_H
#define EDDY_CORE_SIGNAL_TABLE_H

#include "waker.h"

#include <stdint.h>

/* Covers the real-time signals of every supported system. */
enum {
    SIGNAL_LIMIT = 129,
    SIGNAL_WORD_BITS = 32,
    SIGNAL_WORDS = 5
};

/* One loop's entry. The handler reads it without a lock. */
typedef struct signal_subscriber {
    _Atomic(struct signal_subscriber *) next;
    /* What points to it. */
    _Atomic(struct signal_subscriber *) *link;
    loop_waker *waker;
    _Atomic uint32_t wanted[SIGNAL_WORDS];
    _Atomic uint32_t raised[SIGNAL_WORDS];
    unsigned wanted_count;
    uint32_t subscriptions[SIGNAL_LIMIT];
} signal_subscriber;

/* These two count, so each subscription must be undone. */
int eddy_signal_subscribe(signal_subscriber *subscriber, int signo);

/* After its last signal, no handler touches the subscriber or its waker. */
void eddy_signal_unsubscribe(signal_subscriber *subscriber, int signo);

/* For pthread_atfork(). */
void eddy_signal_table_before_fork(void);
void eddy_signal_table_in_parent(void);
void eddy_signal_table_in_child(void);

static inline uint32_t signal_bit(int signo)
{
    return UINT32_C(1) << signo % SIGNAL_WORD_BITS;
}

#endif
