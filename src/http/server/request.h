/* What a client has asked. It knows nothing of connections. */
#ifndef EDDY_HTTP_SERVER_REQUEST_H
#define EDDY_HTTP_SERVER_REQUEST_H

#include "../message/reader.h"
#include "form.h"

#include <eddy/http_server.h>

typedef enum body_use {
    BODY_UNASKED,
    BODY_STREAMED,
    BODY_COLLECTED,
} body_use;

struct eddy_http_request {
    body_use body_use;
    /* The program has had all of the body. */
    bool body_ended;
    /* The client holds the body back until it gets "100 Continue". */
    bool awaits_continue;
    /* If the head leaves now, the rest of a streamed body is given up. */
    bool may_go_unread;
    size_t max_body;
    eddy_http_reader reader;

    /* The rest is for request.c. The first three are made on first use. */
    const char *decoded_path, *normal_path;
    eddy_http_form parameters;
    const char *path, *host, *query;
    /* Parts of the target. Room for all is made first, so that asking for one can't fail. */
    eddy_http_buffer derived;
};

/* Makes a zeroed or cleared request ready to be read. */
void eddy_http_request_start(eddy_http_request *request, const eddy_http_limits *limits,
                             size_t max_body);

/* Judges a well-formed head and finds the target's parts, or sets the reader's fault. */
bool eddy_http_request_admit(eddy_http_request *request);

/* Makes a request that was refused safe to ask about. `has_head` says that it was read whole. */
void eddy_http_request_blank(eddy_http_request *request, bool has_head);

/* Clearing keeps the memory that an ordinary request needs. */
void eddy_http_request_clear(eddy_http_request *request);
void eddy_http_request_free(eddy_http_request *request);

static inline bool has_method(const eddy_http_request *request, llhttp_method_t method)
{
    return request->reader.parser.method == method;
}

/* Returns true once the request's last byte has left the connection's input. */
static inline bool is_read(const eddy_http_request *request)
{
    return request->reader.stage == EDDY_HTTP_AT_END;
}

static inline bool awaits_body(const eddy_http_request *request)
{
    return request->body_use != BODY_UNASKED && !request->body_ended;
}

static inline bool is_declared_too_large(const eddy_http_request *request)
{
    return request->body_use != BODY_STREAMED && request->reader.head.length > request->max_body;
}

#endif
