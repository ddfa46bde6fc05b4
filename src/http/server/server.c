/* The server object: its options, events and shutdown. */
#include "state.h"

#include "../message/defaults.h"

#include <eddy/clock.h>

static int take_options(eddy_http_server *server, const eddy_http_server_options *given)
{
    eddy_http_server_options *options = &server->options;
    int result = eddy_copy_sized(options, sizeof *options, given, "eddy_http_server_options");
    if (result)
        return result;
    if (options->header_timeout < 0 || options->body_timeout < 0 || options->write_timeout < 0 ||
        options->idle_timeout < 0 || options->linger_timeout < 0)
        return eddy_fail(EINVAL, "an HTTP timeout can't be negative; EDDY_FOREVER turns one off");
    server->limits = (eddy_http_limits){
        .target = size_or(options->max_target, 8 << 10),
        .head_bytes = size_or(options->max_header_bytes, 32 << 10),
        .field_count = size_or(options->max_headers, 100),
        .chunk_extensions = size_or(options->max_chunk_extensions, 16 << 10),
    };
    options->max_body = size_or(options->max_body, 1 << 20);
    options->header_timeout = time_or(options->header_timeout, EDDY_SEC(30));
    options->body_timeout = time_or(options->body_timeout, EDDY_SEC(30));
    options->write_timeout = time_or(options->write_timeout, EDDY_SEC(30));
    options->idle_timeout = time_or(options->idle_timeout, EDDY_SEC(60));
    options->linger_timeout = time_or(options->linger_timeout, EDDY_SEC(5));
    return 0;
}

static void free_server(eddy_http_server *server)
{
    eddy_emitter_free(server->emitter);
    eddy_free(server);
}

void eddy_http_settle_server(eddy_http_server *server)
{
    if (server->socket || !list_is_empty(&server->connections))
        return;
    list_remove(&server->link);
    eddy_emit(server->emitter, "close", server);
    eddy_cancel_timer(server->layer->loop, server->grace_timer);
    free_server(server);
}

static void on_socket_close(eddy_server *socket, void *arg)
{
    (void)socket;
    eddy_http_server *server = arg;
    server->socket = NULL;
    eddy_http_settle_server(server);
}

static int attach(eddy_http_server *server, eddy_server *socket)
{
    eddy_loop *loop = eddy_server_loop(socket);
    if (eddy_loop_is_closing(loop))
        return eddy_fail(ECANCELED, "can't make an HTTP server: the loop is being freed");
    if (!(server->layer = eddy_http_layer_of(loop)) || !(server->emitter = eddy_emitter_new()) ||
        !(server->request_event = eddy_emitter_event(server->emitter, "request")))
        return -ENOMEM;
    eddy_emitter_set_loop(server->emitter, loop);
    int result = eddy_server_on_close(socket, on_socket_close, server);
    if (!result && (result = eddy_server_on_connection(socket, eddy_http_accept, server)))
        eddy_off_typed(eddy_server_emitter(socket), "close", (eddy_any_fn)on_socket_close, server);
    return result;
}

eddy_http_server *eddy_http_server_new(eddy_server *socket, const eddy_http_server_options *options)
{
    if (!socket) {
        eddy_fail_null("socket server");
        return eddy_fail_to_make("HTTP server");
    }
    eddy_http_server *server = eddy_alloc(sizeof *server);
    if (!server)
        return eddy_fail_to_make("HTTP server");
    if (take_options(server, options) || attach(server, socket)) {
        free_server(server);
        return eddy_fail_to_make("HTTP server");
    }
    server->socket = socket;
    server->grace_end = EDDY_FOREVER;
    list_init(&server->connections);
    list_append(&server->layer->servers, &server->link);
    return server;
}

static void call_request_listener(eddy_any_fn fn, void *payload, void *arg)
{
    eddy_http_request *request = payload;
    ((eddy_http_request_fn)fn)(request, &request->response, arg);
}

static void call_close_listener(eddy_any_fn fn, void *payload, void *arg)
{
    ((eddy_http_server_close_fn)fn)(payload, arg);
}

static int listen_for(eddy_http_server *server, const char *event, eddy_adapter_fn adapter,
                      eddy_any_fn fn, void *arg)
{
    if (!server)
        return eddy_fail_null("HTTP server");
    return eddy_on_typed(server->emitter, event, adapter, fn, arg);
}

int eddy_http_server_on_request(eddy_http_server *server, eddy_http_request_fn fn, void *arg)
{
    return listen_for(server, "request", call_request_listener, (eddy_any_fn)fn, arg);
}

int eddy_http_server_on_close(eddy_http_server *server, eddy_http_server_close_fn fn, void *arg)
{
    return listen_for(server, "close", call_close_listener, (eddy_any_fn)fn, arg);
}

eddy_emitter *eddy_http_server_emitter(eddy_http_server *server)
{
    return server ? server->emitter : NULL;
}

static void for_each_connection(eddy_http_server *server, void (*act)(http_connection *connection))
{
    for (list_link *link = server->connections.next; link != &server->connections;
         link = link->next)
        act(OWNER_OF(link, http_connection, link));
}

static void on_grace_over(eddy_loop *loop, eddy_timer timer, void *server)
{
    (void)loop, (void)timer;
    for_each_connection(server, eddy_http_close_now);
}

/* Returns false if there is no memory for the timer. */
static bool set_deadline(eddy_http_server *server, eddy_ns grace)
{
    eddy_loop *loop = server->layer->loop;
    eddy_ns now = eddy_now(loop);
    if (grace >= server->grace_end - now)
        return true;
    server->grace_end = now + grace;
    return eddy_restart_timer(loop, server->grace_timer, grace) ||
           (server->grace_timer = eddy_add_timer(loop, grace, on_grace_over, server));
}

void eddy_http_server_shutdown(eddy_http_server *server, eddy_ns grace)
{
    if (!server)
        return;
    server->is_stopping = true;
    eddy_server_close(server->socket);
    bool has_time = grace > 0 && set_deadline(server, grace);
    for_each_connection(server, has_time ? eddy_http_wake : eddy_http_close_now);
}
