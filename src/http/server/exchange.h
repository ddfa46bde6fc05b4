/*
 * One request and its response, from the head's first byte to the close notice. It reads its
 * connection's channel and runs the program's handlers, and leaves closing and time to the caller.
 */
#ifndef EDDY_HTTP_SERVER_EXCHANGE_H
#define EDDY_HTTP_SERVER_EXCHANGE_H

#include "base/list.h"
#include "channel.h"

#include <stdio.h>

typedef struct http_exchange http_exchange;

/* A loop's exchanges that have no connection. */
typedef struct http_pool {
    eddy_loop *loop;
    /* Those that the program has yet to end, and those that it has just ended. */
    list_link orphans, ended;
    /* For reuse, newest first, while it is in the cache. */
    http_exchange *spares;
    /* `unneeded` is the lowest that the count has been since the last trim. */
    size_t spare_count, unneeded;
    bool is_trimming;
} http_pool;

/* The last four are for the layer's operations: close, trim, dump and release. */
void eddy_http_pool_init(http_pool *pool, eddy_loop *loop);
void eddy_http_pool_collect(http_pool *pool);
bool eddy_http_pool_trim(http_pool *pool);
void eddy_http_pool_dump(const http_pool *pool, FILE *out);
void eddy_http_pool_free(http_pool *pool);

/* How far an exchange has come. */
typedef enum http_progress {
    /* It waits for the client, */
    NEEDS_HEAD,
    NEEDS_BODY,
    /* or for the program, which may only have to end a response that the client has whole. */
    NEEDS_PROGRAM,
    NEEDS_END,
    /* From here on it is over. Only empty lines came. */
    OVER_UNUSED,
    /* The connection can carry another request. */
    OVER_REUSABLE,
    /* It can't, and the client has said that it sends no more, or hasn't. */
    OVER_LAST,
    OVER_UNSETTLED,
} http_progress;

/* Fails with ENOMEM. */
http_exchange *eddy_http_exchange_begin(http_channel *channel);

/* Goes as far as it can without waiting. */
http_progress eddy_http_exchange_advance(http_exchange *exchange);

/* After NEEDS_BODY: has more of the body spliced, if it is being forwarded. Returns how much. */
size_t eddy_http_exchange_splice(http_exchange *exchange);

/* Takes an exchange that is over off its channel, and gives the close notice. */
void eddy_http_exchange_retire(http_exchange *exchange);

/* These three run no handler, and wake the connection. The first sends `status`, unless it is 0. */
void eddy_http_exchange_fail(http_exchange *exchange, int status, int error, const char *reason);
void eddy_http_exchange_lose_client(http_exchange *exchange, int error, const char *reason);
/* After NEEDS_END: stops waiting for the program, and spares the connection. */
void eddy_http_exchange_dismiss(http_exchange *exchange);

/* After NEEDS_BODY: returns how long the next piece may take. */
eddy_ns eddy_http_exchange_body_limit(const http_exchange *exchange);

/* After NEEDS_PROGRAM: returns how long the program has left to send a head, or EDDY_FOREVER. */
eddy_ns eddy_http_exchange_program_limit(http_exchange *exchange);

/* For a channel with a log: emits `finish` for those that are ready. `current` may be NULL. */
void eddy_http_report_finished(http_channel *channel, const http_exchange *current);

/* In a forked child: drops what the parent has written and has yet to queue. */
void eddy_http_exchange_forget_output(http_exchange *exchange);

/* Returns true if the program holds back a body that has more to come. */
bool eddy_http_exchange_is_paused(const http_exchange *exchange);

/* Returns true if the input that follows the request may have to go back to the stream. */
bool eddy_http_exchange_may_upgrade(const http_exchange *exchange);

/* Returns true if a handler of the program's is to hear that the exchange has failed. */
bool eddy_http_exchange_tells_failure(const http_exchange *exchange);

/* Returns true if the request has handlers, or its body has been asked for. */
bool eddy_http_is_attended(eddy_http_request *request);

/* Treats what is left of a streamed body as if it had never been asked for. */
void eddy_http_give_up_body(eddy_http_request *request);

/* Writes the rest of a line. */
void eddy_http_exchange_dump(const http_exchange *exchange, FILE *out);

#endif
