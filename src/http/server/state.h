/*
 * The server's objects. A connection serves one request at a time, and holds none while idle.
 *
 * Handlers run only from eddy_http_advance() and from a stream's close. The program's calls change
 * state and wake the connection, which then advances in the close phase of the same tick.
 */
#ifndef EDDY_HTTP_SERVER_STATE_H
#define EDDY_HTTP_SERVER_STATE_H

#include "../message/observed.h"
#include "../message/outgoing.h"
#include "../message/reader.h"
#include "../message/writer.h"
#include "base/list.h"

#include <eddy/http_server.h>
#include <eddy/layer.h>

#include <time.h>

enum {
    DATE_LINE_SIZE = sizeof "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n" - 1
};

/* What a loop's servers share. */
typedef struct http_layer {
    eddy_loop *loop;
    list_link servers;
    /* Connections that are to advance. */
    list_link woken;
    /* Requests without a connection: not yet ended by the program, and just ended. */
    list_link orphans, ended;
    /* For reuse, newest first, while it is in the cache. */
    eddy_http_request *spares;
    size_t spare_count;
    time_t date_time;
    char date_line[DATE_LINE_SIZE];
} http_layer;

struct eddy_http_server {
    list_link link;
    http_layer *layer;
    /* NULL once it has closed. */
    eddy_server *socket;
    eddy_emitter *emitter;
    eddy_event *request_event;
    list_link connections;
    eddy_http_server_options options;
    eddy_http_limits limits;
    eddy_timer grace_timer;
    eddy_ns grace_end;
    bool is_stopping;
};

/* What a connection's timer stands for. */
typedef enum http_wait {
    /* Progress was made, so whichever wait is next starts afresh. */
    WAIT_ANEW,
    WAIT_UNTIMED,
    WAIT_IDLE,
    WAIT_HEAD,
    WAIT_BODY,
    WAIT_LINGER,
} http_wait;

typedef struct http_connection {
    eddy_http_server *server;
    /* NULL after an upgrade. */
    eddy_stream *stream;
    eddy_http_request *request;
    /* Input that is yet to be read: in the stream's own buffer, or else in `backlog`. */
    const char *at, *end;
    eddy_timer timer;
    http_wait wait;
    bool is_advancing, is_closing, is_paused, input_ended;
    /* No further request is read until the stream has drained. */
    bool is_full;
    /* The last response ends where the connection does, so only a reset can mark it as cut. */
    bool is_unframed;
    /* Since input last came. */
    bool has_answered;
    eddy_http_buffer backlog;
    list_link link, woken_link;
} http_connection;

typedef enum body_use {
    BODY_UNASKED,
    BODY_STREAMED,
    BODY_COLLECTED,
} body_use;

struct eddy_http_response {
    int status;
    bool head_failed, head_sent, has_reason, ended, keeps_connection;
    eddy_http_writer writer;
    eddy_http_outgoing headers;
    eddy_http_buffer reason, trailers;
};

/* The part of a request that starts as zero each time it is reused. */
typedef struct request_progress {
    const eddy_http_handlers *handlers;
    /* NULL once it has been called. */
    eddy_http_body_fn body_fn;
    uint64_t body_size;
    /* Bytes written to a response that has no body. */
    size_t dropped;
    /* These two are made on first use, in `derived`. */
    const char *decoded_path, *parameters;
    /* A negative errno once the exchange has failed. */
    int error;
    body_use body_use;
    bool was_emitted, body_ended, is_paused, awaits_continue;
    bool wants_drain, told_hangup, has_peer, is_orphan;
} request_progress;

struct eddy_http_request {
    http_layer *layer;
    /* NULL from just before the close notice. */
    http_connection *connection;
    request_progress progress;
    eddy_http_response response;
    eddy_http_reader reader;
    const char *path, *host, *query;
    size_t max_body;
    /* Parts of the target. Room for all is made first, so that asking for one can't fail. */
    eddy_http_buffer derived;
    eddy_http_buffer body;
    void *arg, *body_arg;
    /* Where the last look-up by index stopped, so that a walk takes linear time. */
    const char *parameter_at;
    size_t parameter_index, parameter_count;
    list_link link;
    eddy_http_request *next_spare;
    char peer[EDDY_ADDRESS_SIZE];
    char failure[128];
};

static inline eddy_http_request *request_of(eddy_http_response *response)
{
    return OWNER_OF(response, eddy_http_request, response);
}

static inline bool has_method(const eddy_http_request *request, llhttp_method_t method)
{
    return request->reader.parser.method == method;
}

/* Returns true while the program may still act on the request and the client can hear of it. */
static inline bool is_open(const eddy_http_request *request)
{
    return !request->response.ended && !request->progress.error;
}

#define CALL_HANDLER(request, kind, fn, call)                                                      \
    CALL_OBSERVED((request)->layer->loop, kind, NULL, 0, fn, call)

/* layer.c */
http_layer *eddy_http_layer_of(eddy_loop *loop);
void eddy_http_advance_soon(http_connection *connection);
eddy_http_request *eddy_http_take_request(http_connection *connection);
void eddy_http_recycle_request(eddy_http_request *request);

static inline void eddy_http_wake(http_connection *connection)
{
    if (!connection->is_advancing)
        eddy_http_advance_soon(connection);
}

/* server.c: frees the server if its socket and its connections have all closed. */
void eddy_http_settle_server(eddy_http_server *server);

/* connection.c. Advancing may free the connection. */
void eddy_http_accept(eddy_stream *stream, void *server);
void eddy_http_advance(http_connection *connection);

/* exchange.c. The first goes as far as it can without waiting; retiring gives the close notice. */
void eddy_http_take_steps(http_connection *connection);
void eddy_http_retire(http_connection *connection);
EDDY_COLD int eddy_http_refuse_closed(const eddy_http_request *request);

/* closing.c */
void eddy_http_close_gently(http_connection *connection, bool may_be_sending);
void eddy_http_close_now(http_connection *connection);
void eddy_http_note_failure(eddy_http_request *request, int error, const char *reason);
/* Fails the current request, answers with `status` if it still can, and returns `-error`. */
EDDY_COLD int eddy_http_fail_request(http_connection *connection, int status, int error,
                                     const char *reason);

/* timeouts.c */
int eddy_http_start_timer(http_connection *connection);
void eddy_http_update_timer(http_connection *connection);

/* admission.c: judges a head and finds the target's parts, or sets the reader's fault. */
bool eddy_http_admit(eddy_http_request *request);

/* request_body.c: reads as much of the body as is wanted and has come. */
void eddy_http_feed_body(eddy_http_request *request);
bool eddy_http_wants_body(const eddy_http_request *request);
/* Sends "100 Continue" if the client waits for it and the body would be taken. */
void eddy_http_send_continue(eddy_http_request *request);

/* response_head.c. These return as eddy_stream_write() does. */
#define UNKNOWN_SIZE UINT64_MAX
/* `total` is the whole body's size. If `body` isn't NULL, it is that body and is sent as well. */
int eddy_http_send_head(eddy_http_request *request, uint64_t total, const void *body);
int eddy_http_send_bare_head(eddy_http_request *request, int status, const eddy_http_buffer *lines);
int eddy_http_send_error(eddy_http_request *request, int status, const char *reason);
int eddy_http_check_head_is_open(const eddy_http_request *request);

/* response_body.c: the program has let go of the response. */
void eddy_http_mark_ended(eddy_http_request *request);

/* head_text.c */
const char *eddy_http_reason_phrase(int status);
void eddy_http_refresh_date(http_layer *layer);

#endif
