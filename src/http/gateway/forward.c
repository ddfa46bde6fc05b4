/*
 * A relay joins a server's request to a client's call. Each side's events drive the other, and the
 * relay lasts until both have had their last.
 */
#include "../client/call.h"
#include "../client/response.h"
#include "../client/secure.h"
#include "../client/url.h"
#include "../message/defaults.h"
#include "../message/observed.h"
#include "../server/answers.h"
#include "../server/exchange.h"
#include "../server/response.h"
#include "headers.h"
#include "tunnel.h"

#include <eddy/http_gateway.h>

/*
 * A client that has ended its side has most likely gone, but may be waiting. Only a write can tell,
 * so the upstream gets this long to give something to write.
 */
#define PARTING_TIME EDDY_SEC(1)

#define ALLOWED_METHODS "GET, HEAD, POST, PUT, PATCH, DELETE, OPTIONS"

enum {
    /* A shorter body gains little from it, and may have to be kept for a second try. */
    SHORTEST_SPLICED = 128 * 1024
};

typedef struct relay {
    /* Each is NULL after its side's last event. */
    eddy_http_request *request;
    eddy_http_response *response;
    eddy_http_call *call;
    eddy_loop *loop;
    eddy_timer parting;
    eddy_ns tunnel_timeout;
    eddy_http_buffer changed_names;
    /* The response has grown since the timer last fired, or waits for the client to read. */
    bool has_moved, is_full;
    /* The upstream's whole response has been passed on. */
    bool is_answered;
    void (*on_response)(const eddy_http_call *call, eddy_http_response *response, void *arg);
    void (*on_close)(eddy_http_request *request, int error, const char *message, void *arg);
    void *arg;
} relay;

static bool can_write(const relay *self)
{
    return self->response && !self->response->ended && !self->response->error;
}

static const eddy_http_reader *reader_of(const eddy_http_call *call)
{
    return &eddy_client_response_of(call)->reader;
}

/* Failures. */

static int status_for(int error)
{
    if (error == -ETIMEDOUT)
        return 504;
    return error == -EBUSY || error == -ENOMEM || error == -ECANCELED || error == -EMFILE ? 503
                                                                                          : 502;
}

static void fail(relay *self, int status, int error, const char *cause)
{
    if (self->response)
        eddy_http_answer_failure(self->response, status, error, cause);
    eddy_http_call_cancel(self->call);
}

static void free_if_done(relay *self)
{
    if (self->request || self->call)
        return;
    if (self->changed_names.data)
        eddy_http_buffer_free(&self->changed_names);
    eddy_free(self);
}

/* Long bodies of known length pass inside the kernel, whenever the streams allow it. */

static size_t splice_request(eddy_stream *from, uint64_t most, void *arg)
{
    const relay *self = arg;
    return self->call ? eddy_http_call_splice(self->call, from, most) : 0;
}

static size_t splice_response(eddy_stream *from, uint64_t most, void *arg)
{
    relay *self = arg;
    size_t size = eddy_http_response_splice(self->response, from, most);
    self->has_moved |= size > 0;
    return size;
}

static void offer_splicing(relay *self, eddy_http_reader *reader,
                           size_t (*splice)(eddy_stream *, uint64_t, void *))
{
    if (reader->head.length < SHORTEST_SPLICED)
        return;
    reader->splice = splice;
    reader->splice_arg = self;
}

/* The upstream's events. */

static void on_interim(eddy_http_call *call, void *arg)
{
    relay *self = arg;
    /* The server has sent its own 100. The rest are only hints, and can be done without. */
    if (!can_write(self) || eddy_http_call_status(call) == 100)
        return;
    const char **headers = eddy_gateway_response_headers(reader_of(call));
    if (headers)
        eddy_http_write_head(self->response, eddy_http_call_status(call), headers);
    eddy_free(headers);
}

static int copy_head(eddy_http_response *response, const eddy_http_reader *from,
                     const eddy_http_outgoing *own)
{
    const eddy_http_head *head = &from->head;
    int result = head->status == 101 ? 0 : eddy_http_write_head(response, head->status, NULL);
    if (!result && *head->reason &&
        strcmp(head->reason, eddy_http_reason_phrase(head->status)) != 0)
        result = eddy_http_set_reason(response, head->reason);
    return result ? result : eddy_gateway_copy_headers(response, from, own);
}

/* `own` has the headers that the program had added. */
static int pass_head(relay *self, eddy_http_call *call, const eddy_http_outgoing *own)
{
    eddy_http_request *request = self->request;
    eddy_http_response *response = self->response;
    int status = eddy_http_call_status(call), result = copy_head(response, reader_of(call), own);
    if (result)
        return result;
    request->may_go_unread = true;
    if (self->on_response)
        CALL_OBSERVED(self->loop, "gateway response", NULL, 0, self->on_response,
                      self->on_response(call, response, self->arg));
    if (!can_write(self)) {
        eddy_http_give_up_body(request);
        eddy_http_call_cancel(call);
        return 0;
    }
    /* The call sends no more of the request once such a response has ended. */
    request->may_go_unread = status >= 300 || reader_of(call)->head.says_close;
    self->has_moved = true;
    if (status == 101 || (status < 300 && has_method(request, HTTP_CONNECT)))
        return eddy_gateway_open_tunnel(request, call, self->tunnel_timeout);
    return eddy_http_write(response, NULL, 0);
}

static void on_response(eddy_http_call *call, void *arg)
{
    relay *self = arg;
    eddy_http_response *response = self->response;
    if (!can_write(self)) {
        eddy_http_call_cancel(call);
        return;
    }
    eddy_http_outgoing own = response->headers;
    if (own.lines.size)
        response->headers.lines = (eddy_http_buffer){0};
    else
        own.lines = (eddy_http_buffer){0};
    int result = pass_head(self, call, &own);
    if (result >= 0) {
        if (own.lines.data)
            eddy_http_buffer_free(&own.lines);
        offer_splicing(self, eddy_client_reader_of(call), splice_response);
        return;
    }
    eddy_http_response_clear(response);
    eddy_http_buffer_free(&response->headers.lines);
    response->headers = own;
    response->has_reason = false;
    /* Here EBUSY is a 101 that came before the request's body had ended. */
    fail(self, result == -EBUSY ? 502 : status_for(result), result, eddy_last_error());
}

static void on_response_data(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    relay *self = arg;
    int result = eddy_http_write(self->response, data, size);
    self->has_moved = true;
    if (result < 0) {
        eddy_http_call_cancel(call);
    } else if (result == EDDY_STREAM_FULL) {
        self->is_full = true;
        eddy_http_call_pause(call);
    }
}

static void on_response_end(eddy_http_call *call, void *arg)
{
    relay *self = arg;
    if (!can_write(self))
        return;
    if (eddy_gateway_copy_response_trailers(self->response, reader_of(call)))
        fail(self, 503, -ENOMEM, eddy_last_error());
    else
        self->is_answered = eddy_http_end(self->response, NULL, 0) == 0;
    /* No `drain` follows the end, and the upload may go on. */
    eddy_http_call_resume(call);
}

static void on_upstream_drain(eddy_http_call *call, void *arg)
{
    (void)call;
    eddy_http_resume(((relay *)arg)->request);
}

static void on_done(eddy_http_call *call, int error, const char *message, void *arg)
{
    (void)call;
    relay *self = arg;
    self->call = NULL;
    if (self->response && error && (!self->response->ended || self->is_answered))
        eddy_http_answer_failure(self->response, status_for(error), error, message);
    else if (self->request)
        eddy_http_give_up_body(self->request);
    free_if_done(self);
}

/* The client's events. */

static void on_request_data(eddy_http_request *request, const char *data, size_t size, void *arg)
{
    /* After a failure, `done` is on its way. */
    if (eddy_http_call_write(((relay *)arg)->call, data, size))
        eddy_http_pause(request);
}

static void on_request_end(eddy_http_request *request, void *arg)
{
    relay *self = arg;
    if (eddy_gateway_copy_request_trailers(self->call, &request->reader, &self->changed_names))
        fail(self, 503, -ENOMEM, eddy_last_error());
    else
        eddy_http_call_end(self->call);
}

static void on_client_drain(eddy_http_request *request, void *arg)
{
    (void)request;
    relay *self = arg;
    self->is_full = false;
    self->has_moved = true;
    eddy_http_call_resume(self->call);
}

static void part(relay *self)
{
    fail(self, 504, -ECONNRESET, "the client has gone");
}

static void on_parting_time(eddy_loop *loop, eddy_timer timer, void *arg)
{
    relay *self = arg;
    if (self->has_moved || self->is_full)
        eddy_restart_timer(loop, timer, PARTING_TIME);
    else if (!self->response->ended)
        part(self);
    self->has_moved = false;
}

static void on_hangup(eddy_http_request *request, void *arg)
{
    (void)request;
    relay *self = arg;
    self->has_moved = false;
    if (!can_write(self) ||
        !(self->parting = eddy_add_time_limit(self->loop, PARTING_TIME, on_parting_time, self)))
        part(self);
}

static void on_request_close(eddy_http_request *request, int error, void *arg)
{
    relay *self = arg;
    const char *message = error ? self->response->failure : "";
    if (self->on_close)
        CALL_OBSERVED(self->loop, "gateway close", NULL, 0, self->on_close,
                      self->on_close(request, error, message, self->arg));
    eddy_http_abort(self->response);
    if (self->parting)
        eddy_cancel_timer(self->loop, self->parting);
    /* Otherwise the call may still have the end of the request's body to send. */
    if (error || !self->is_answered)
        eddy_http_call_cancel(self->call);
    self->request = NULL;
    self->response = NULL;
    free_if_done(self);
}

/* Starting. */

static int check_origin(const char *url)
{
    if (!url)
        return eddy_fail(EINVAL, "the upstream's URL is NULL");
    const char *rest = strpbrk(url, "/?");
    if (rest && rest[0] == '/' && rest[1] == '/' && (rest == url || rest[-1] == ':'))
        rest = strpbrk(rest + 2, "/?");
    if (!rest || (*rest == '/' && !rest[1 + strspn(rest + 1, " \t\r\n")]))
        return 0;
    return eddy_fail(EINVAL, "the upstream's URL has a path or a query, but targets are forwarded "
                             "as they came");
}

int eddy_http_check_upstream(const char *url)
{
    eddy_http_url parsed = {0};
    eddy_http_view credentials;
    int result = url ? eddy_http_url_parse(&parsed, url, &credentials) : 0;
    eddy_http_buffer_free(&parsed.text);
    if (!result && parsed.is_secure)
        result = eddy_http_require_tls();
    return result ? result : check_origin(url);
}

static bool has_body(const eddy_http_request *request)
{
    return request->reader.head.framing != EDDY_HTTP_NO_BODY;
}

/*
 * A server takes a target's host over Host (RFC 9112, section 3.2.2), so the client's must not stay
 * there if the program has its own. Fails with ENOMEM.
 */
static const char *choose_target(const eddy_http_request *request,
                                 const eddy_http_forward_options *options, eddy_http_buffer *room)
{
    if (options->target)
        return options->target;
    const char *target = eddy_http_target(request), *path = eddy_http_path(request);
    if (*target == '/' || *path != '/' || !eddy_gateway_changes_header(options->headers, "host"))
        return target;
    const char *query = target + strcspn(target, "?");
    if (eddy_http_buffer_add(room, path, strlen(path)) ||
        eddy_http_buffer_add(room, query, strlen(query)))
        return NULL;
    return room->data;
}

static int start_call(relay *self, eddy_http_client *client, const char *url,
                      const eddy_http_forward_options *options)
{
    static const eddy_http_call_handlers handlers = {
        .size = sizeof handlers,
        .interim = on_interim,
        .response = on_response,
        .data = on_response_data,
        .end = on_response_end,
        .drain = on_upstream_drain,
        .done = on_done,
    };
    if (eddy_gateway_keep_changed_names(&self->changed_names, self->request, options->headers))
        return -ENOMEM;
    const char **headers = eddy_gateway_request_headers(self->request, options->headers);
    if (!headers)
        return -errno;
    eddy_http_buffer room = {0};
    eddy_http_call_options wanted = {
        .size = sizeof wanted,
        .method = eddy_http_method(self->request),
        .target = choose_target(self->request, options, &room),
        .address = options->address,
        .headers = headers,
        .streams_body = has_body(self->request),
        .ignores_redirects = true,
        .omits_default_headers = true,
        .skips_queue = !options->queue_timeout,
        .queue_timeout = options->queue_timeout,
        .connect_timeout = options->connect_timeout,
        .silence_timeout = options->silence_timeout,
    };
    if (wanted.target)
        self->call = eddy_http_call_start(client, url, &wanted, &handlers, self);
    int result = self->call ? 0 : -errno;
    eddy_http_buffer_free(&room);
    eddy_free(headers);
    return result;
}

/* The request has run out of hops, so the gateway is its recipient (RFC 9110, section 7.6.2). */
static void answer_as_last_hop(eddy_http_request *request)
{
    eddy_http_response *response = eddy_http_response_of(request);
    eddy_http_set_header(response, "Allow", ALLOWED_METHODS);
    /* TRACE would show the client what the gateways before this one have added. */
    eddy_http_answer_plainly(response, has_method(request, HTTP_OPTIONS) ? 200 : 405);
}

static int start_relay(eddy_http_request *request, eddy_http_client *client, const char *url,
                       const eddy_http_forward_options *options)
{
    static const eddy_http_handlers with_body = {
        sizeof with_body, on_request_data, on_request_end,
        on_client_drain,  on_hangup,       on_request_close,
    };
    static const eddy_http_handlers without_body = {
        sizeof without_body, NULL, NULL, on_client_drain, on_hangup, on_request_close,
    };
    relay *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    *self = (relay){
        .request = request,
        .response = eddy_http_response_of(request),
        .loop = eddy_http_loop(request),
        .tunnel_timeout = time_or(options->tunnel_timeout, EDDY_SEC(3600)),
        .on_response = options->response,
        .on_close = options->close,
        .arg = options->arg,
    };
    uint64_t hops;
    if (client && eddy_gateway_counts_hops(request, options->headers, &hops) && !hops) {
        eddy_http_set_handlers(request, &without_body, self);
        answer_as_last_hop(request);
        return 0;
    }
    int result = start_call(self, client, url, options);
    if (result) {
        self->request = NULL;
        free_if_done(self);
        return result;
    }
    if (eddy_http_call_loop(self->call) == self->loop) {
        offer_splicing(self, &request->reader, splice_request);
        return eddy_http_set_handlers(request, has_body(request) ? &with_body : &without_body,
                                      self);
    }
    self->request = NULL;
    self->response = NULL;
    eddy_http_call_cancel(self->call);
    return eddy_fail(EINVAL, "can't forward a request through a client of another loop");
}

static int check_request(eddy_http_request *request, const eddy_http_forward_options *options)
{
    int result = eddy_http_check_unattended(request);
    if (result)
        return result;
    if (options->tunnel_timeout < 0)
        return eddy_fail(EINVAL, "tunnel_timeout is negative; EDDY_FOREVER means none");
    if (has_method(request, HTTP_CONNECT) && !options->allows_connect)
        return eddy_fail(EPERM, "CONNECT is forwarded only with allows_connect");
    return 0;
}

int eddy_http_forward(eddy_http_request *request, eddy_http_client *client, const char *url,
                      const eddy_http_forward_options *given)
{
    if (!request)
        return eddy_fail_null("HTTP request");
    eddy_http_forward_options options;
    int result = eddy_copy_sized(&options, sizeof options, given, "eddy_http_forward_options");
    if (result || (result = check_request(request, &options)) || (result = check_origin(url)) ||
        (result = start_relay(request, client, url, &options))) {
        eddy_http_response *response = eddy_http_response_of(request);
        char cause[256];
        snprintf(cause, sizeof cause, "%s", eddy_last_error());
        if (result == -EPERM)
            eddy_http_set_header(response, "Allow", ALLOWED_METHODS);
        bool is_misuse = result == -EINVAL || result == -EBUSY || result == -ENOTSUP;
        if (!response->ended)
            eddy_http_answer_failure(response,
                                     result == -EPERM ? 405
                                     : is_misuse      ? 500
                                                      : status_for(result),
                                     result, cause);
        eddy_fail(-result, "%s", cause);
    }
    return result;
}
