/* What a call asks for, kept so that it can be sent again for a retry or a redirect. */
#ifndef EDDY_HTTP_CLIENT_REQUEST_H
#define EDDY_HTTP_CLIENT_REQUEST_H

#include "../message/outgoing.h"
#include "../message/writer.h"
#include "pool.h"

#include <eddy/http_client.h>

/* Zeroed or cleared, it is ready to be set. */
typedef struct client_request {
    eddy_http_url url;
    eddy_http_buffer method;
    eddy_http_outgoing headers;
    /* As the head announces it. */
    eddy_http_writer framing;
    /* What has been written so far, unless `is_body_lost`. */
    eddy_http_buffer body, trailers;
    bool is_body_lost;
    /* `headers` has a Host. */
    bool has_host;
    /* The options of these names. */
    bool allows_insecure_redirects, omits_default_headers;
    eddy_http_buffer shared_headers, target, address;
    eddy_ns queue_timeout;
    pool_wishes wishes;
} client_request;

/* Checks and copies what is to be sent. Fails with -EINVAL, -ENOTSUP or -ENOMEM. */
int eddy_client_request_set(client_request *request, const char *url,
                            const eddy_http_call_options *options,
                            const eddy_http_client_options *defaults);

/* Fails with -EINVAL or -ENOMEM. */
int eddy_client_request_add_trailer(client_request *request, const char *name, const char *value);

bool eddy_client_request_offers_upgrade(const client_request *request);

/* Returns as eddy_stream_write() does. */
int eddy_client_request_write_head(const client_request *request, eddy_stream *stream);

/* Adds to `body` a piece that is being sent, or loses the body if that makes it too long. */
void eddy_client_request_keep(client_request *request, const void *data, size_t size);

/* Returns true if sending it twice does no harm (RFC 9110, section 9.2.2), and can be done. */
bool eddy_client_request_is_repeatable(const client_request *request);

/* Returns true if `status` is a redirect, and the request can be sent again as that asks. */
bool eddy_client_request_can_follow(const client_request *request, int status);

/*
 * Becomes the request that the redirect asks for (RFC 9110, section 15.4). If that has no body, the
 * framing says so. Fails with -EINVAL, -ENOTSUP, -EPERM or -ENOMEM.
 */
int eddy_client_request_follow(client_request *request, int status, const char *location);

void eddy_client_request_clear(client_request *request);
void eddy_client_request_free(client_request *request);

static inline bool request_method_is(const client_request *request, const char *method)
{
    return request->method.size == strlen(method) &&
           memcmp(request->method.data, method, strlen(method)) == 0;
}

#endif
