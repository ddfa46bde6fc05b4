/* One loop's signal listeners. */
#ifndef EDDY_CORE_SIGNALS_H
#define EDDY_CORE_SIGNALS_H

#include "base/listeners.h"
#include "signal_table.h"

typedef struct signal_set {
    listener_array listeners;
    size_t referenced;
    signal_subscriber subscriber;
    /* What had been raised, and how many listeners there were, when the I/O phase began. */
    uint32_t due[SIGNAL_WORDS];
    size_t due_length;
} signal_set;

/* Notes what is due. eddy_signals_run() must follow. */
void eddy_signals_take(signal_set *signals);
void eddy_signals_run(eddy_loop *loop);
void eddy_signals_destroy(signal_set *signals);

#endif
