/* What a library provides for connecting by name. None of them sets a socket option. */
#ifndef BENCH_NAMES_H
#define BENCH_NAMES_H

#include "adapter.h"

extern uint64_t connections_made;

/* Says where names are to be resolved. It skips the job if the library has no such way. */
void choose_resolver(event_loop *loop, bool on_threads);

/* Starts to connect. Once the connection is up, it is counted and closed. */
void connect_by_name(event_loop *loop, const char *name, uint16_t port);

#endif
