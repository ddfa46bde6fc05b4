/* A call's life: starting, its outcome, and its `done`. */
#include "state.h"

#include <stdarg.h>

static eddy_http_call *take_call(eddy_http_client *client)
{
    eddy_http_call *call;
    if (!list_is_empty(&client->spare)) {
        call = (eddy_http_call *)client->spare.previous;
        list_remove(&call->link);
        client->spare_count--;
        memset((char *)call + offsetof(eddy_http_call, id), 0,
               sizeof *call - offsetof(eddy_http_call, id));
    } else if (!(call = eddy_alloc(sizeof *call))) {
        return NULL;
    }
    call->client = client;
    call->id = ++client->layer->last_call_id;
    client->call_count++;
    return call;
}

void eddy_http_call_free(eddy_http_call *call)
{
    eddy_http_buffer_free(&call->url.text);
    eddy_http_buffer_free(&call->method);
    eddy_http_buffer_free(&call->request_body);
    eddy_http_buffer_free(&call->response_body);
    eddy_http_buffer_free(&call->headers.lines);
    eddy_http_reader_free(&call->reader);
    eddy_free(call);
}

static void recycle(eddy_http_call *call)
{
    eddy_http_client *client = call->client;
    client->call_count--;
    /* One more than the pool, because `done` may start the next call before its own is spare. */
    if (client->spare_count > client->options.max_idle_connections) {
        eddy_http_call_free(call);
        return;
    }
    eddy_http_buffer_clear(&call->url.text);
    eddy_http_buffer_clear(&call->method);
    eddy_http_buffer_clear(&call->request_body);
    eddy_http_buffer_clear(&call->response_body);
    eddy_http_outgoing_clear(&call->headers);
    eddy_http_fields_clear(&call->reader.headers);
    eddy_http_fields_clear(&call->reader.trailers);
    list_append(&client->spare, &call->link);
    client->spare_count++;
}

void eddy_http_call_settle(eddy_http_call *call)
{
    if (call->is_settled)
        return;
    eddy_http_client *client = call->client;
    call->is_settled = true;
    call->is_body_open = false;
    eddy_http_pool_detach(call, false);
    if (call->deadline)
        eddy_cancel_timer(client->loop, call->deadline);
    list_remove(&call->link);
    list_append(&client->layer->settled, &call->link);
    eddy_request_phases(client->loop, EDDY_PHASE_CLOSE);
}

static void set_error(eddy_http_call *call, int error, const char *cause)
{
    call->error = error;
    snprintf(call->message, sizeof call->message, "%.32s %.200s: %.256s", call->method.data,
             call->url.text.data, cause);
}

void eddy_http_call_fail(eddy_http_call *call, int error, const char *format, ...)
{
    if (call->is_settled)
        return;
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    set_error(call, error, cause);
    eddy_http_call_settle(call);
}

void eddy_http_call_cancel(eddy_http_call *call)
{
    if (!call || call->is_reported)
        return;
    set_error(call, -ECANCELED, "the call was cancelled");
    eddy_http_call_settle(call);
}

void eddy_http_call_report(eddy_http_call *call)
{
    call->is_reported = true;
    CALL_HANDLER(call, done, call, call->error, call->error ? call->message : "");
    recycle(call);
}

static void on_deadline(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop, (void)timer;
    eddy_http_call_fail(arg, -ETIMEDOUT, "the call's timeout has passed");
}

static int begin(eddy_http_call *call, const char *url, const eddy_http_call_options *given,
                 const eddy_http_call_handlers *handlers)
{
    eddy_http_call_options options;
    if (eddy_copy_sized(&options, sizeof options, given, "eddy_http_call_options") ||
        eddy_copy_sized(&call->handlers, sizeof call->handlers, handlers,
                        "eddy_http_call_handlers"))
        return -EINVAL;
    if (options.timeout < 0)
        return eddy_fail(EINVAL, "an HTTP call's timeout is negative");
    call->ignores_redirects = options.ignores_redirects;
    int error = eddy_http_call_prepare(call, url, &options);
    if (error)
        return error;
    if (options.timeout &&
        !(call->deadline = eddy_add_timer(call->client->loop, options.timeout, on_deadline, call)))
        return -ENOMEM;
    return eddy_http_origin_enter(call, false);
}

eddy_http_call *eddy_http_call_start(eddy_http_client *client, const char *url,
                                     const eddy_http_call_options *options,
                                     const eddy_http_call_handlers *handlers, void *arg)
{
    if (!client || !url) {
        if (client)
            eddy_fail(EINVAL, "can't start an HTTP call: the URL is NULL");
        else
            eddy_fail_null("HTTP client");
        return NULL;
    }
    eddy_http_call *call = eddy_http_client_admit(client) ? NULL : take_call(client);
    if (!call)
        return NULL;
    call->arg = arg;
    int error = begin(call, url, options, handlers);
    if (error) {
        eddy_http_pool_detach(call, false);
        eddy_cancel_timer(client->loop, call->deadline);
        recycle(call);
        errno = -error;
        return NULL;
    }
    list_append(&client->running, &call->link);
    return call;
}

eddy_http_call *eddy_http_fetch(eddy_http_client *client, const char *url,
                                const eddy_http_call_options *options, eddy_http_call_done_fn done,
                                void *arg)
{
    eddy_http_call_handlers handlers = {.size = sizeof handlers, .done = done};
    return eddy_http_call_start(client, url, options, &handlers, arg);
}

const char *eddy_http_call_url(const eddy_http_call *call)
{
    return call->url.text.data;
}

eddy_loop *eddy_http_call_loop(const eddy_http_call *call)
{
    return call->client->loop;
}
