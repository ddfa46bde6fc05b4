/* Gateways: passing a server's request to another server, and the response back. */
#ifndef EDDY_HTTP_GATEWAY_H
#define EDDY_HTTP_GATEWAY_H

#include <eddy/http_client.h>
#include <eddy/http_server.h>

EDDY_BEGIN_DECLS

/** Options for eddy_http_forward(). Zero is the default for each, and everything is copied. */
typedef struct eddy_http_forward_options {
    /** sizeof(eddy_http_forward_options). */
    size_t size;
    /** Replaces the request's target. */
    const char *target;
    /** Where to connect instead of the URL's host, such as "unix:/run/app.sock". */
    const char *address;
    /**
     * See EDDY_HTTP_HEADERS(). Each replaces those of its name that would be sent, and an empty one
     * only removes them. Without Host, the URL's is sent. The body's framing can't be changed.
     */
    const char *const *headers;
    /** These replace the client's. Past either, the answer is 504. */
    eddy_ns connect_timeout, silence_timeout;
    /**
     * Puts the request under the client's limits on connections, to wait this long for one and then
     * get 503. By default it is outside them, so that long responses can't hold up the rest.
     */
    eddy_ns queue_timeout;
    /** For which an upgraded connection may be silent both ways: an hour. EDDY_FOREVER is none. */
    eddy_ns tunnel_timeout;
    /**
     * Runs once `response` has the upstream's status and headers, and before it is sent. It may
     * change them, or end the response, which gives up the upstream's. It must not write a piece.
     */
    void (*response)(const eddy_http_call *call, eddy_http_response *response, void *arg);
    /**
     * The last event, which comes once: free `arg` here. `error` is 0 if the upstream's response
     * was passed on whole, or `response` ended it. `message` is the sentence for `error`, or an
     * empty one, and lasts for this call.
     */
    void (*close)(eddy_http_request *request, int error, const char *message, void *arg);
    void *arg;
    /** Forwards CONNECT, and makes a tunnel if the upstream agrees. Otherwise it gets 405. */
    bool allows_connect;
    /** Leave these zero. */
    bool reserved[7];
} eddy_http_forward_options;

/**
 * Sends the request through `client` to the server at `url`, such as "http://10.0.0.1:8080", and
 * answers it with that server's response. Both bodies are streamed. `options` may be NULL.
 *
 * This takes the request over and ends its response, as eddy_http_end() does. Headers that the
 * response has already are kept, and replace the upstream's, but for those that add up, such as
 * Set-Cookie and Vary. An upstream that fails gives 502, or 504 for a time limit; once the head has
 * left, the client sees the body cut short.
 *
 * Fails with -EPIPE if the response has ended or the client has gone, -EALREADY if its head was
 * sent, -EBUSY if the request has handlers or its body was asked for, -EPERM for a CONNECT, or as
 * eddy_http_check_upstream() and eddy_http_call_start() do. The response is ended then too, with a
 * status that fits, and no handler of `options` runs.
 */
EDDY_API int eddy_http_forward(eddy_http_request *request, eddy_http_client *client,
                               const char *url, const eddy_http_forward_options *options);

/**
 * Checks a URL for eddy_http_forward(), as a program does when it starts. Fails with -EINVAL if it
 * is malformed or has a path or a query, -ENOTSUP for its scheme, or -ENOMEM.
 */
EDDY_API int eddy_http_check_upstream(const char *url);

EDDY_END_DECLS

#endif
