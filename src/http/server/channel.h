/* What a connection lends to the exchange that it carries. The connection owns all of it. */
#ifndef EDDY_HTTP_SERVER_CHANNEL_H
#define EDDY_HTTP_SERVER_CHANNEL_H

#include "../message/reader.h"
#include "head_text.h"

#include <eddy/http_server.h>

typedef enum http_phase {
    PHASE_SERVING,
    /* Shutdown has begun. */
    PHASE_STOPPING,
    /* Its grace is over. */
    PHASE_OVERDUE,
} http_phase;

typedef struct http_channel http_channel;

/* What the connections of one server have in common. */
typedef struct http_service {
    eddy_loop *loop;
    struct http_pool *pool;
    eddy_event *request_event, *finish_event;
    /* `finish` has had a listener. */
    bool logs;
    /* Has the connection advance in the close phase of this tick. */
    void (*wake)(http_channel *channel);
    http_phase phase;
    http_date date;
    eddy_http_limits limits;
    eddy_http_server_options options;
} http_service;

struct http_channel {
    http_service *service;
    /* Claimed, with the channel as its `arg`. NULL once it has closed or been handed over. */
    eddy_stream *stream;
    /* NULL until it is needed. */
    struct http_log *log;
    /* Input that is yet to be read. */
    const char *at, *end;
    /* During a shutdown: what had arrived when it began, less what has been delivered since. */
    int64_t owed;
    /* Nothing follows `end`. */
    bool input_ended : 1;
    /* The client has ended its side, maybe behind input that the stream still holds. */
    bool peer_ended : 1;
    /* Nothing can reach the client any more. */
    bool is_gone : 1;
    /* The output so far would look whole if the connection closed, and isn't. */
    bool needs_reset : 1;
    /* The connection is running the exchange, and needs no waking. */
    bool is_advancing;
    /* No further request is read until the stream has drained. */
    bool is_full;
    /* A head or a piece of a body has come, so the time limit starts afresh. */
    bool has_moved;
    /* Since input last came. */
    bool has_answered;
};

static inline size_t unread_size(const http_channel *channel)
{
    return (size_t)(channel->end - channel->at);
}

#endif
