/* What a library provides for the workloads on devices and timeouts. */
#ifndef BENCH_STREAMS_H
#define BENCH_STREAMS_H

#include "server.h"

extern uint64_t bytes_relayed;

/* Writes whatever it reads from one blocking descriptor to another, which has room for it. */
void start_relay(event_loop *loop, int from, int to);

/*
 * Gives a connection an idle timeout. Helpers stand still between their turns, so one that passes
 * only starts again.
 */
void limit_idleness(event_loop *loop, struct connection *connection, int64_t limit);

/* Follows each read, for the libraries whose streams keep no timeouts. */
void note_activity(struct connection *connection);

#endif
