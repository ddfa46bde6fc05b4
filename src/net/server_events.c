/* Typed listeners for a socket server's events. */
#include <eddy/error.h>
#include <eddy/server.h>

static void call_connection(eddy_any_fn fn, void *payload, void *arg)
{
    ((eddy_connection_fn)fn)(payload, arg);
}

static void call_error(eddy_any_fn fn, void *payload, void *arg)
{
    const eddy_server_error *error = payload;
    ((eddy_server_error_fn)fn)(error->server, error->error, error->message, arg);
}

static void call_handshake_error(eddy_any_fn fn, void *payload, void *arg)
{
    const eddy_server_error *error = payload;
    ((eddy_handshake_error_fn)fn)(error->stream, error->error, error->message, arg);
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
    return eddy_on_typed(eddy_server_emitter(server), event, adapter, fn, arg);
}

int eddy_server_on_connection(eddy_server *server, eddy_connection_fn fn, void *arg)
{
    return add_listener(server, "connection", call_connection, (eddy_any_fn)fn, arg);
}

int eddy_server_on_error(eddy_server *server, eddy_server_error_fn fn, void *arg)
{
    return add_listener(server, "error", call_error, (eddy_any_fn)fn, arg);
}

int eddy_server_on_handshake_error(eddy_server *server, eddy_handshake_error_fn fn, void *arg)
{
    return add_listener(server, "handshake_error", call_handshake_error, (eddy_any_fn)fn, arg);
}

int eddy_server_on_close(eddy_server *server, eddy_server_close_fn fn, void *arg)
{
    return add_listener(server, "close", call_close, (eddy_any_fn)fn, arg);
}
