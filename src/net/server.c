/* The socket server's life, events and facts. */
#include "server_state.h"
#include "stream_state.h"

#include <errno.h>

static void free_server(eddy_server *server)
{
    eddy_emitter_free(server->emitter);
    eddy_free(server->held);
    eddy_free(server);
}

static eddy_server *make_server(eddy_loop *loop, const char *address,
                                const eddy_server_options *options)
{
    eddy_server_options settings;
    struct hub *hub = eddy_hub(loop);
    if (!hub || eddy_copy_sized(&settings, sizeof settings, options, "eddy_server_options"))
        return NULL;
    eddy_server *server = eddy_alloc(sizeof *server);
    if (!server)
        return NULL;
    eddy_completions_prepare(hub);
    server->operation = OPERATION_ACCEPTS;
    server->group = (struct stream_group){.loop = loop, .hub = hub, .server = server};
    server->max_connections = settings.max_connections;
    /* An accept operation takes whatever waits, so it can't keep to a limit or a backlog. */
    server->polled = settings.max_connections || settings.backlog;
    server->burst = 1;
    server->emitter = eddy_emitter_new();
    eddy_emitter_set_loop(server->emitter, loop);

    struct binding_options binding = {.type = SOCK_STREAM,
                                      .backlog = settings.backlog,
                                      .reuse_port = settings.reuse_port,
                                      .ipv6_only = settings.ipv6_only,
                                      .nagle = settings.nagle};
    int error = -ENOMEM;
    if (server->emitter && !(error = eddy_binding_open(&server->listener, address, &binding)) &&
        (error = eddy_accept_update(server))) {
        eddy_binding_undo(&server->listener);
        eddy_fail(-error, "can't listen on %s: %s", server->listener.text, eddy_last_error());
    }
    if (error) {
        free_server(server);
        errno = -error;
        return NULL;
    }
    server->next = hub->servers;
    if (server->next)
        server->next->previous = server;
    hub->servers = server;
    return server;
}

eddy_server *eddy_listen(eddy_loop *loop, const char *address, const eddy_server_options *options)
{
    eddy_server *server = make_server(loop, address, options);
    return server ? server : eddy_fail_to_make("socket server");
}

void eddy_server_make_due(eddy_server *server)
{
    unsigned phase = server->closing ? EDDY_PHASE_CLOSE : EDDY_PHASE_IO;
    server->group.hub->server_phases |= phase;
    eddy_request_phases(server->group.loop, phase);
}

void eddy_server_pause(eddy_server *server)
{
    if (!server)
        return;
    server->paused = true;
    eddy_accept_adjust(server);
    if (!server->closing)
        eddy_completions_let_go(server->group.hub, &server->operation);
}

void eddy_server_resume(eddy_server *server)
{
    if (!server)
        return;
    server->paused = false;
    eddy_accept_adjust(server);
}

void eddy_server_close(eddy_server *server)
{
    if (!server || server->closing)
        return;
    server->closing = true;
    eddy_accept_update(server);
    eddy_completions_let_go(server->group.hub, &server->operation);
    eddy_accept_drop_held(server);
    eddy_binding_close(&server->listener);
    eddy_server_make_due(server);
}

/* Returns the next server, as the list stands after the listeners have run. */
static eddy_server *finish_closing(eddy_server *server)
{
    if (server->emitter) {
        eddy_emit(server->emitter, "close", server);
        eddy_emitter_free(server->emitter);
        server->emitter = NULL;
    }
    eddy_server *next = server->next;
    if (!server->group.count && !(server->operation & OPERATION_ARMED)) {
        *(server->previous ? &server->previous->next : &server->group.hub->servers) = next;
        if (next)
            next->previous = server->previous;
        free_server(server);
    }
    return next;
}

void eddy_servers_serve(struct hub *hub, bool closing)
{
    unsigned phase = closing ? EDDY_PHASE_CLOSE : EDDY_PHASE_IO;
    if (!(hub->server_phases & phase))
        return;
    hub->server_phases &= ~phase;
    for (eddy_server *server = hub->servers; server;) {
        if (closing && server->closing) {
            server = finish_closing(server);
            continue;
        }
        if (!closing && !server->closing)
            eddy_accept_serve(server);
        server = server->next;
    }
}

void eddy_servers_restart(struct hub *hub, bool forked)
{
    for (eddy_server *server = hub->servers; server; server = server->next) {
        if (forked)
            eddy_accept_drop_held(server);
        if (server->operation & OPERATION_ARMED)
            eddy_server_note_accept(server, -ECANCELED, true);
    }
}

void eddy_servers_close(struct hub *hub)
{
    for (eddy_server *server = hub->servers; server; server = server->next)
        eddy_server_close(server);
}

void eddy_servers_dump(const struct hub *hub, FILE *out)
{
    for (const eddy_server *server = hub->servers; server; server = server->next) {
        if (server->closing)
            continue;
        char name[256];
        eddy_any_fn fn = eddy_first_listener(server->emitter, "connection");
        fprintf(out, "server fd %d (%s on %s, %zu connections): %s\n", server->listener.fd,
                server->paused ? "paused" : "listening", server->listener.text, server->group.count,
                fn ? eddy_function_name(fn, name, sizeof name) : "no listener");
    }
}

static void call_connection(eddy_any_fn fn, void *payload, void *arg)
{
    ((eddy_connection_fn)fn)(payload, arg);
}

static void call_error(eddy_any_fn fn, void *payload, void *arg)
{
    const eddy_server_error *error = payload;
    ((eddy_server_error_fn)fn)(error->server, error->error, error->message, arg);
}

static void call_close(eddy_any_fn fn, void *payload, void *arg)
{
    ((eddy_server_close_fn)fn)(payload, arg);
}

static int add_listener(eddy_server *server, const char *event, eddy_adapter_fn adapter,
                        eddy_any_fn fn, void *arg)
{
    if (!server)
        return eddy_fail_null("socket server");
    return eddy_on_typed(server->emitter, event, adapter, fn, arg);
}

int eddy_server_on_connection(eddy_server *server, eddy_connection_fn fn, void *arg)
{
    return add_listener(server, "connection", call_connection, (eddy_any_fn)fn, arg);
}

int eddy_server_on_error(eddy_server *server, eddy_server_error_fn fn, void *arg)
{
    return add_listener(server, "error", call_error, (eddy_any_fn)fn, arg);
}

int eddy_server_on_close(eddy_server *server, eddy_server_close_fn fn, void *arg)
{
    return add_listener(server, "close", call_close, (eddy_any_fn)fn, arg);
}

eddy_emitter *eddy_server_emitter(eddy_server *server)
{
    return server ? server->emitter : NULL;
}

size_t eddy_server_connections(const eddy_server *server)
{
    return server ? server->group.count : 0;
}

void eddy_server_each_connection(eddy_server *server, eddy_connection_fn fn, void *arg)
{
    if (!server || !fn)
        return;
    for (eddy_stream *stream = server->group.hub->streams; stream; stream = stream->next)
        if (stream->group == &server->group && !(stream->flags & STREAM_CLOSING))
            fn(stream, arg);
}

const char *eddy_server_address(const eddy_server *server)
{
    return server ? server->listener.text : "";
}

int eddy_server_port(const eddy_server *server)
{
    return server ? eddy_address_port(&server->listener.address) : 0;
}

eddy_loop *eddy_server_loop(const eddy_server *server)
{
    return server ? server->group.loop : NULL;
}
