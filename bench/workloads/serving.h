/* The parts of the echo server that other workloads build on. */
#ifndef BENCH_SERVING_H
#define BENCH_SERVING_H

#include "server.h"

enum {
    SMALL_MESSAGE = 64
};

/* Counts the bytes, and sends them back. */
void echo(struct connection *connection, const char *data, size_t size);

/* Serves runs in which `job.size` connections send messages of `size` bytes to `fn`. */
void run_on_open_connections(data_callback fn, size_t size);

event_loop *serving_loop(void);

#endif
