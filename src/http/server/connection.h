/* A server's connections. Each carries one exchange at a time, and holds none while idle. */
#ifndef EDDY_HTTP_SERVER_CONNECTION_H
#define EDDY_HTTP_SERVER_CONNECTION_H

#include "exchange.h"

typedef struct http_connections {
    http_service service;
    list_link all;
    /* The loop's list of connections that are to advance. */
    list_link *woken;
    /* Hears that the last connection has gone, and may free this. */
    void (*on_empty)(struct http_connections *connections);
} http_connections;

/* Call it once the rest of `connections` is set. */
void eddy_http_connections_init(http_connections *connections);

/* Makes a connection of the stream. After a failure that is still the caller's. */
int eddy_http_connections_add(http_connections *connections, eddy_stream *stream);

/* The steps of a shutdown, from the gentlest to the hardest. None runs a handler. */
void eddy_http_connections_stop(http_connections *connections);
void eddy_http_connections_end_grace(http_connections *connections);
void eddy_http_connections_close(http_connections *connections);

/* In a forked child. */
void eddy_http_connections_inherit(http_connections *connections);

void eddy_http_connections_dump(const http_connections *connections, FILE *out);

/* For the close phase. */
void eddy_http_advance_woken(list_link *woken);

#endif
