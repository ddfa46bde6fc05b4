/* The server object: its options, its events, its shutdown and its place in the loop. */
#include "../message/defaults.h"
#include "connection.h"
#include "guest.h"
#include "log.h"

#include <eddy/clock.h>
#include <eddy/layer.h>

/* What a loop's servers share. */
typedef struct http_layer {
    list_link servers, woken;
    http_pool pool;
} http_layer;

struct eddy_http_server {
    http_connections connections;
    list_link link, guests;
    /* NULL once it has closed. */
    eddy_server *socket;
    /* It was made without one, and lasts until the close phase after its shutdown. */
    bool is_standalone;
    eddy_emitter *emitter;
    eddy_timer grace_timer;
    eddy_ns grace_end;
};

static void close_if_done(http_connections *connections);

static void run_close_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    http_layer *layer = state;
    eddy_http_advance_woken(&layer->woken);
    for (list_link *link = layer->servers.next, *next; link != &layer->servers; link = next) {
        next = link->next;
        eddy_http_server *server = OWNER_OF(link, eddy_http_server, link);
        if (server->is_standalone && server->connections.service.phase != PHASE_SERVING) {
            server->is_standalone = false;
            close_if_done(&server->connections);
            /* Its listeners may have closed other servers. */
            next = layer->servers.next;
        }
    }
    eddy_http_pool_collect(&layer->pool);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    http_layer *layer = state;
    LIST_FOR_EACH (link, &layer->servers) {
        eddy_http_server *server = OWNER_OF(link, eddy_http_server, link);
        char name[512];
        eddy_function_name(eddy_first_listener(server->emitter, "request"), name, sizeof name);
        if (server->socket)
            fprintf(out, "http server on %s: %s\n", eddy_server_address(server->socket), name);
        else
            fprintf(out, "http server, %s listening: %s\n",
                    server->is_standalone ? "not" : "no longer", name);
        eddy_http_connections_dump(&server->connections, out);
    }
    eddy_http_pool_dump(&layer->pool, out);
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    http_layer *layer = state;
    LIST_FOR_EACH (link, &layer->servers) {
        eddy_http_server_shutdown(OWNER_OF(link, eddy_http_server, link), 0);
    }
}

static void restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    http_layer *layer = state;
    if (!forked)
        return;
    LIST_FOR_EACH (link, &layer->servers) {
        eddy_http_connections_inherit(&OWNER_OF(link, eddy_http_server, link)->connections);
    }
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    eddy_http_pool_free(&((http_layer *)state)->pool);
}

static bool trim(eddy_loop *loop, void *state)
{
    (void)loop;
    return eddy_http_pool_trim(&((http_layer *)state)->pool);
}

static http_layer *layer_of(eddy_loop *loop)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(http_layer),
        .close = run_close_phase,
        .restarted = restart,
        .dump = dump,
        .shutdown = shut_down,
        .release = release,
        .trim = trim,
    };
    http_layer *layer = eddy_layer_state(loop, &operations);
    if (layer && !layer->pool.loop) {
        list_init(&layer->servers);
        list_init(&layer->woken);
        eddy_http_pool_init(&layer->pool, loop);
    }
    return layer;
}

static int take_options(http_service *service, const eddy_http_server_options *given)
{
    eddy_http_server_options *options = &service->options;
    int result = eddy_copy_sized(options, sizeof *options, given, "eddy_http_server_options");
    if (result)
        return result;
    if (options->header_timeout < 0 || options->body_timeout < 0 || options->write_timeout < 0 ||
        options->idle_timeout < 0 || options->linger_timeout < 0 || options->handler_timeout < 0)
        return eddy_fail(EINVAL, "an HTTP timeout can't be negative; EDDY_FOREVER turns one off");
    service->limits = (eddy_http_limits){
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
    options->handler_timeout = time_or(options->handler_timeout, EDDY_FOREVER);
    options->min_body_rate = size_or(options->min_body_rate, 256);
    return 0;
}

static void free_server(eddy_http_server *server)
{
    eddy_emitter_free(server->emitter);
    eddy_free(server);
}

static void close_if_done(http_connections *connections)
{
    eddy_http_server *server = OWNER_OF(connections, eddy_http_server, connections);
    if (server->socket || server->is_standalone || !list_is_empty(&connections->all) ||
        !list_is_empty(&server->guests))
        return;
    list_remove(&server->link);
    eddy_emit(server->emitter, "close", server);
    eddy_cancel_timer(connections->service.loop, server->grace_timer);
    free_server(server);
}

static void on_connection(eddy_stream *stream, void *arg)
{
    eddy_http_server *server = arg;
    if (eddy_http_connections_add(&server->connections, stream))
        eddy_stream_close(stream);
}

static void on_socket_close(eddy_server *socket, void *arg)
{
    (void)socket;
    eddy_http_server *server = arg;
    server->socket = NULL;
    close_if_done(&server->connections);
}

static int attach(eddy_http_server *server, eddy_loop *loop, eddy_server *socket)
{
    http_service *service = &server->connections.service;
    service->loop = loop;
    if (eddy_loop_is_closing(loop))
        return eddy_fail(ECANCELED, "can't make an HTTP server: the loop is being freed");
    http_layer *layer = layer_of(loop);
    if (!layer || !(server->emitter = eddy_emitter_new()) ||
        !(service->request_event = eddy_emitter_event(server->emitter, "request")) ||
        !(service->finish_event = eddy_emitter_event(server->emitter, "finish")))
        return -ENOMEM;
    eddy_emitter_set_loop(server->emitter, loop);
    int result = socket ? eddy_server_claim(socket, on_connection, on_socket_close, server) : 0;
    if (result)
        return result;
    service->pool = &layer->pool;
    server->connections.woken = &layer->woken;
    server->connections.on_empty = close_if_done;
    eddy_http_connections_init(&server->connections);
    list_init(&server->guests);
    server->socket = socket;
    server->is_standalone = !socket;
    server->grace_end = EDDY_FOREVER;
    list_append(&layer->servers, &server->link);
    return 0;
}

static eddy_http_server *make_server(eddy_loop *loop, eddy_server *socket,
                                     const eddy_http_server_options *options)
{
    eddy_http_server *server = eddy_alloc(sizeof *server);
    if (!server)
        return eddy_fail_to_make("HTTP server");
    if (take_options(&server->connections.service, options) || attach(server, loop, socket)) {
        free_server(server);
        return eddy_fail_to_make("HTTP server");
    }
    return server;
}

eddy_http_server *eddy_http_server_new(eddy_server *socket, const eddy_http_server_options *options)
{
    if (socket)
        return make_server(eddy_server_loop(socket), socket, options);
    eddy_fail_null("socket server");
    return eddy_fail_to_make("HTTP server");
}

eddy_http_server *eddy_http_server_standalone(eddy_loop *loop,
                                              const eddy_http_server_options *options)
{
    if (loop)
        return make_server(loop, NULL, options);
    eddy_fail_null("loop");
    return eddy_fail_to_make("HTTP server");
}

int eddy_http_server_add_stream(eddy_http_server *server, eddy_stream *stream)
{
    if (!server || !stream)
        return eddy_fail_null(server ? "stream" : "HTTP server");
    const http_service *service = &server->connections.service;
    if (eddy_stream_loop(stream) != service->loop)
        return eddy_fail(EINVAL, "can't serve HTTP on a stream of another loop");
    if (service->phase != PHASE_SERVING || (!server->socket && !server->is_standalone))
        return eddy_fail(EPIPE, "can't add a stream: the HTTP server is closing");
    if (!eddy_stream_is_writable(stream))
        return eddy_fail(EPIPE, "can't serve HTTP on a stream that can't be written");
    int error = eddy_http_connections_add(&server->connections, stream);
    if (error)
        return error;
    eddy_stream_set_timeout(stream, 0);
    eddy_stream_resume(stream);
    return 0;
}

static void call_request_listener(eddy_any_fn fn, void *payload, void *arg)
{
    ((eddy_http_request_fn)fn)(payload, eddy_http_response_of(payload), arg);
}

static void call_finish_listener(eddy_any_fn fn, void *payload, void *arg)
{
    http_finish *finish = payload;
    ((eddy_http_finish_fn)fn)(finish->request, &finish->summary, arg);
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

int eddy_http_server_on_finish(eddy_http_server *server, eddy_http_finish_fn fn, void *arg)
{
    int result = listen_for(server, "finish", call_finish_listener, (eddy_any_fn)fn, arg);
    if (!result)
        server->connections.service.logs = true;
    return result;
}

int eddy_http_server_on_close(eddy_http_server *server, eddy_http_server_close_fn fn, void *arg)
{
    return listen_for(server, "close", call_close_listener, (eddy_any_fn)fn, arg);
}

eddy_emitter *eddy_http_server_emitter(eddy_http_server *server)
{
    if (server)
        return server->emitter;
    eddy_fail_null("HTTP server");
    return eddy_fail_to_make("emitter");
}

eddy_http_server *eddy_http_server_of(eddy_http_request *request)
{
    const http_channel *channel = eddy_http_response_of(request)->channel;
    return channel ? OWNER_OF(channel->service, eddy_http_server, connections.service) : NULL;
}

bool eddy_http_server_is_stopping(const eddy_http_server *server)
{
    return server->connections.service.phase != PHASE_SERVING;
}

void eddy_http_server_add_guest(eddy_http_server *server, http_guest *guest)
{
    list_append(&server->guests, &guest->link);
}

void eddy_http_server_remove_guest(eddy_http_server *server, http_guest *guest)
{
    list_remove(&guest->link);
    close_if_done(&server->connections);
}

static void stop_guests(eddy_http_server *server, bool is_overdue)
{
    LIST_FOR_EACH (link, &server->guests) {
        http_guest *guest = OWNER_OF(link, http_guest, link);
        guest->stop(guest, is_overdue);
    }
}

static void on_grace_over(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop, (void)timer;
    eddy_http_server *server = arg;
    eddy_server_close(server->socket);
    eddy_http_connections_end_grace(&server->connections);
    stop_guests(server, true);
}

/* Returns false if there is no memory for the timer. */
static bool set_deadline(eddy_http_server *server, eddy_ns grace)
{
    eddy_loop *loop = server->connections.service.loop;
    eddy_ns now = eddy_now(loop);
    if (grace >= server->grace_end - now)
        return true;
    server->grace_end = now + grace;
    return eddy_restart_timer(loop, server->grace_timer, grace) ||
           (server->grace_timer = eddy_add_time_limit(loop, grace, on_grace_over, server));
}

void eddy_http_server_shutdown(eddy_http_server *server, eddy_ns grace)
{
    if (!server)
        return;
    if (server->is_standalone)
        eddy_request_phases(server->connections.service.loop, EDDY_PHASE_CLOSE);
    if (grace > 0 && set_deadline(server, grace)) {
        eddy_server_close_when_accepted(server->socket);
        eddy_http_connections_stop(&server->connections);
        stop_guests(server, false);
    } else {
        eddy_server_close(server->socket);
        eddy_http_connections_close(&server->connections);
        stop_guests(server, true);
    }
}
