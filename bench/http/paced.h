/*
 * The loads that wrk can't make. Their arguments start with LOAD PORT CONNECTIONS COUNT:
 *
 *   echo       COUNT exchanges, spread over the connections
 *   broadcast  the same, but one client asks for all
 *   idle       leaves the connections open after one exchange each
 *   any other  COUNT new connections, CONNECTIONS at a time, each with one exchange
 *
 * A load writes "ready" before the work that counts and "done" after, and each time waits for a
 * line.
 */
#ifndef BENCH_HTTP_PACED_H
#define BENCH_HTTP_PACED_H

#include "rounds.h"

#include <stdint.h>

enum {
    MOST_CLIENTS = 10000
};

extern uint16_t server_port;

/* An exchange stands for `depth` of COUNT. */
void run_paced(const struct protocol *protocol, char **argv, size_t depth);

#endif
