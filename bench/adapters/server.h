/*
 * A TCP server on each library's own streams. libev and the bare loop have none, and share
 * plain_server.c. A thread has one server, and its connections have TCP_NODELAY.
 */
#ifndef BENCH_SERVER_H
#define BENCH_SERVER_H

#include "adapter.h"

struct connection;

/* `data` lasts for this call only. */
typedef void (*data_callback)(struct connection *connection, const char *data, size_t size);

/* Listens on 127.0.0.1, and returns the port. */
uint16_t server_open(event_loop *loop, data_callback fn);

/* Writes from the data callback. `more` says that this call of it will write again. */
void connection_write(struct connection *connection, const char *data, size_t size, bool more);

/* The last write, after which it closes the connection. */
void connection_finish(struct connection *connection, const char *data, size_t size);

#endif
