/* The answer to one request, written to a channel's stream. It never runs a handler. */
#ifndef EDDY_HTTP_SERVER_RESPONSE_H
#define EDDY_HTTP_SERVER_RESPONSE_H

#include "../message/outgoing.h"
#include "../message/writer.h"
#include "base/list.h"
#include "channel.h"
#include "request.h"

typedef enum http_fate {
    FATE_WELL,
    /* The client has gone, but the body that it had sent may still be read. */
    FATE_GONE,
    /* The exchange is over. */
    FATE_FAILED,
} http_fate;

struct eddy_http_response {
    http_fate fate;
    int status;
    /* A negative errno, if the program had yet to finish when the fate changed. */
    int error;
    bool head_failed, head_sent, has_reason, ended, keeps_connection;
    /* A write has returned EDDY_STREAM_FULL. */
    bool wants_drain;
    /* Bytes written to a response that has no body, since it last said that it was full. */
    size_t dropped;
    /* Bytes queued: all, and those up to the end of the head. */
    uint64_t size, head_size;
    /* NULL once the exchange has left its connection. */
    http_channel *channel;
    /* The owner sets these two. `changed` hears of the end, a failure and a new chunk. */
    eddy_http_request *request;
    void (*changed)(eddy_http_response *response);
    eddy_http_writer writer;
    eddy_http_outgoing headers;
    eddy_http_buffer reason, trailers;
    /* Small writes, which are to leave as one chunk. */
    eddy_http_buffer chunk;
    /* For log.c. The owner sets `began`. */
    list_link log_link;
    eddy_ns began;
    /* The sentence for `error`. */
    char failure[192];
};

/* These three are as for a request. */
void eddy_http_response_start(eddy_http_response *response, http_channel *channel);
void eddy_http_response_clear(eddy_http_response *response);
void eddy_http_response_free(eddy_http_response *response);

/* Returns 0 while the program may still write, or set the head; otherwise these fail. */
int eddy_http_check_open(const eddy_http_response *response);
int eddy_http_check_head_open(const eddy_http_response *response);

/* Sets what `close` and `finish` will report, unless that is set. `error` is positive. */
EDDY_COLD void eddy_http_note_failure(eddy_http_response *response, int error, const char *reason);

/* Changes the fate, unless it is as bad already. `error` is positive. */
EDDY_COLD void eddy_http_seal_fate(eddy_http_response *response, http_fate fate, int error,
                                   const char *reason);

/* Fails the exchange and its connection, with `status` if that isn't 0 and can still be sent. */
EDDY_COLD void eddy_http_fail_response(eddy_http_response *response, int status, int error,
                                       const char *reason);

/* Sends "100 Continue" if the client waits for it and the body would be taken. */
void eddy_http_send_continue(eddy_http_response *response);

/* Sends a status line and `lines`, which may be NULL. Returns as eddy_stream_write() does. */
int eddy_http_send_bare_head(eddy_http_response *response, int status,
                             const eddy_http_buffer *lines);

/* Queues the chunk that has been gathered. The owner calls it in the tick of the writes. */
void eddy_http_send_chunk(eddy_http_response *response);

/* As eddy_stream_splice(), for a response whose head has been sent. */
size_t eddy_http_response_splice(eddy_http_response *response, eddy_stream *from, uint64_t most);

/* The program has let go of the response. */
void eddy_http_mark_ended(eddy_http_response *response);

static inline bool is_bodiless(const eddy_http_response *response)
{
    return response->head_sent && response->writer.framing == EDDY_HTTP_NO_BODY;
}

#endif
