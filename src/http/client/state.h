/* What the parts of the client share. Each object starts with its link, so a cast finds it. */
#ifndef EDDY_HTTP_CLIENT_STATE_H
#define EDDY_HTTP_CLIENT_STATE_H

#include "../message/observed.h"
#include "../message/outgoing.h"
#include "../message/reader.h"
#include "../message/writer.h"
#include "base/list.h"
#include "url.h"

#include <eddy/http_client.h>
#include <eddy/layer.h>

enum {
    ORIGIN_BUCKETS = 128
};

/* One for each loop. */
typedef struct client_layer {
    list_link clients;
    /* Calls that wait for their `done`. */
    list_link settled;
    uint64_t last_call_id;
    bool has_closed_clients, has_forked, has_turns;
} client_layer;

struct eddy_http_client {
    list_link link;
    eddy_loop *loop;
    client_layer *layer;
    eddy_http_client_options options;
    eddy_http_limits limits;
    /* Spare calls are kept with their buffers, so that a steady load allocates nothing. */
    list_link running, spare;
    /* Connections, the longest unused first. */
    list_link idle;
    /* Origins with a waiting call that only `max_connections` holds back. */
    list_link turns;
    size_t call_count, spare_count, idle_count, busy_count;
    bool is_closed;
    list_link origins[ORIGIN_BUCKETS];
};

/* A host and a port. It lasts while it has a call or an idle connection. */
typedef struct client_origin {
    list_link link, turn_link;
    eddy_http_client *client;
    list_link waiting, idle;
    size_t busy_count, authority_size;
    /* For eddy_connect(). */
    char address[];
} client_origin;

/* It serves a call, is in the pool, or is neither and waits for its stream to close. */
typedef struct client_connection {
    list_link link, origin_link;
    eddy_stream *stream;
    eddy_http_call *call;
    /* Set while it is in the pool. */
    client_origin *pool;
    bool is_connected, is_reused;
} client_connection;

struct eddy_http_call {
    list_link link;
    eddy_http_client *client;

    eddy_http_url url;
    eddy_http_buffer method, request_body, response_body;
    eddy_http_outgoing headers;
    eddy_http_reader reader;
    char message[512];

    /* From here on, zeroed for each use. */
    uint64_t id;
    eddy_http_call_handlers handlers;
    void *arg;
    client_origin *origin;
    /* NULL while the call waits for its turn, and once it is settled. */
    client_connection *connection;
    list_link waiting_link;
    eddy_timer deadline;
    /* As the head announces it, and as it stands on this connection. */
    eddy_http_writer framing, writer;
    size_t redirects;
    unsigned interim_responses;
    int error;
    /* The program may still write. */
    bool is_body_open;
    /* `request_body` lacks some of what was written, so the request can't be sent again. */
    bool is_body_lost;
    /* The response is whole, and only the rest of the request's body remains to be sent. */
    bool is_answered;
    bool wants_drain, is_paused, ignores_redirects, needs_new_connection;
    bool has_input, has_response, is_settled, is_reported;
};

/* Runs one of a call's handlers, if it is set. */
#define CALL_HANDLER(call, name, ...)                                                              \
    do {                                                                                           \
        if ((call)->handlers.name)                                                                 \
            CALL_OBSERVED((call)->client->loop, "HTTP client " #name, "call", (call)->id,          \
                          (call)->handlers.name, (call)->handlers.name(__VA_ARGS__, (call)->arg)); \
    } while (0)

static inline bool call_method_is(const eddy_http_call *call, const char *method)
{
    return call->method.size == strlen(method) &&
           memcmp(call->method.data, method, strlen(method)) == 0;
}

/* client.c */

/* Fails with -ECANCELED if the client is closed. */
int eddy_http_client_admit(eddy_http_client *client);

/* call.c */

/* Fixes the outcome and queues `done`. On a call that is settled already, they do nothing. */
void eddy_http_call_settle(eddy_http_call *call);
void eddy_http_call_fail(eddy_http_call *call, int error, const char *format, ...)
    EDDY_PRINTF(3, 4);

/* Runs `done`, and then frees the call or keeps it as a spare. */
void eddy_http_call_report(eddy_http_call *call);
void eddy_http_call_free(eddy_http_call *call);

/* origins.c */

/* Sends the call, or has it wait for its turn: first in line, if it has been sent before. */
int eddy_http_origin_enter(eddy_http_call *call, bool is_resent);
void eddy_http_origin_leave(eddy_http_call *call);

/* Sends the waiting calls that there is room for. */
void eddy_http_give_turns(eddy_http_client *client);

/* Frees the origin if nothing uses it. */
void eddy_http_origin_trim(client_origin *origin);

/* Returns "host:port". */
const char *eddy_http_origin_endpoint(const client_origin *origin);

/* pool.c */

/* Gives the call a connection to its origin: from the pool if allowed, else a new one. */
int eddy_http_pool_attach(eddy_http_call *call);

/* Takes the call from its origin. Its connection, if any, is pooled if reusable, else closed. */
void eddy_http_pool_detach(eddy_http_call *call, bool is_reusable);
void eddy_http_pool_empty(eddy_http_client *client);

/* request.c */

/* Checks and copies what is to be sent. */
int eddy_http_call_prepare(eddy_http_call *call, const char *url,
                           const eddy_http_call_options *options);

/* Gets a connection and sends the request, as far as it has been written. */
int eddy_http_call_send(eddy_http_call *call);

/* Starts over after a redirect or for a retry. A failure is the call's. */
void eddy_http_call_resend(eddy_http_call *call, bool may_reuse);

/* headers.c */

size_t eddy_http_lines_count(const eddy_http_buffer *lines, const char *name);
void eddy_http_lines_remove(eddy_http_buffer *lines, const char *const *names);
int eddy_http_lines_add_basic(eddy_http_buffer *lines, eddy_http_view credentials);

/* response.c */

void eddy_http_call_expect(eddy_http_call *call);
void eddy_http_call_receive(eddy_http_call *call, const char *data, size_t size);

/* Settles a call that is answered, if the whole request has left by now. */
void eddy_http_call_check_sent(eddy_http_call *call);

/* The connection has ended, in order if `error` is 0. */
void eddy_http_call_cut(eddy_http_call *call, int error, const char *message);

/* redirect.c */

/* Returns true if the head that was just read is a redirect to follow. */
bool eddy_http_redirect_is_due(const eddy_http_call *call);

/* Follows it, or fails the call. The call has no connection by now. */
void eddy_http_redirect_follow(eddy_http_call *call);

#endif
