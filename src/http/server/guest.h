/* Upgraded connections that take part in their server's shutdown, as WebSockets do. */
#ifndef EDDY_HTTP_SERVER_GUEST_H
#define EDDY_HTTP_SERVER_GUEST_H

#include "base/list.h"

#include <eddy/http_server.h>

/* It may stand for many connections. The server's `close` waits until every guest has left. */
typedef struct http_guest {
    list_link link;
    /* Shutdown has begun or, if `is_overdue`, its grace is over. It must not leave from here. */
    void (*stop)(struct http_guest *guest, bool is_overdue);
} http_guest;

/* Returns the server of a request that still has its connection, else NULL. */
eddy_http_server *eddy_http_server_of(eddy_http_request *request);

bool eddy_http_server_is_stopping(const eddy_http_server *server);

void eddy_http_server_add_guest(eddy_http_server *server, http_guest *guest);

/* This may raise the server's `close`, and free it. */
void eddy_http_server_remove_guest(eddy_http_server *server, http_guest *guest);

#endif
