/*
 * A connection's exchanges that are over, kept until their responses have left so that `finish` can
 * say what became of them. A connection has a log once it needs one, or its peer's address.
 */
#ifndef EDDY_HTTP_SERVER_LOG_H
#define EDDY_HTTP_SERVER_LOG_H

#include "response.h"

typedef struct http_log {
    /* Responses, oldest first, and the sum of their sizes. */
    list_link leaving;
    uint64_t size;
    size_t count;
    /* The connection's failure, and what it had yet to send when it closed. */
    int error;
    uint64_t unsent;
    char peer[];
} http_log;

/* The payload of `finish`. */
typedef struct http_finish {
    eddy_http_summary summary;
    eddy_http_request *request;
} http_finish;

/* Returns the channel's log, making it if need be. Fails with ENOMEM. */
http_log *eddy_http_log_of(http_channel *channel);

void eddy_http_log_add(http_channel *channel, eddy_http_response *response);

/*
 * Emits `finish` for the oldest response, and returns it, if it has left or never will. `later` is
 * how many bytes have been queued behind the log's last.
 */
eddy_http_response *eddy_http_log_report(http_channel *channel, uint64_t later);

/* Call it when the stream fails, so that the responses which are lost can name the cause. */
void eddy_http_log_fail(http_channel *channel, int error, const char *message);

/* Call it when the stream closes. */
void eddy_http_log_close(http_channel *channel);

#endif
