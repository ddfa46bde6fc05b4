/* Connections: making them, passing their events to a call, and keeping them between calls. */
#include "state.h"

#include <eddy/connector.h>

static void leave_pool(client_connection *connection)
{
    client_origin *origin = connection->pool;
    if (!origin)
        return;
    connection->pool = NULL;
    list_remove(&connection->link);
    list_remove(&connection->origin_link);
    origin->client->idle_count--;
    eddy_http_origin_trim(origin);
}

static void discard(client_connection *connection)
{
    leave_pool(connection);
    /* Aborting keeps a request that was given up from leaving with the stream's last flush. */
    if (eddy_stream_queued(connection->stream))
        eddy_stream_abort(connection->stream);
    else
        eddy_stream_close(connection->stream);
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream;
    client_connection *connection = arg;
    if (connection->call)
        eddy_http_call_receive(connection->call, data, size);
    else
        discard(connection);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream;
    client_connection *connection = arg;
    if (connection->call)
        eddy_http_call_cut(connection->call, error, message);
    else
        discard(connection);
}

static void on_end(eddy_stream *stream, void *arg)
{
    on_error(stream, 0, "", arg);
}

static void on_close(eddy_stream *stream, void *arg)
{
    on_error(stream, -ECONNRESET, "the connection was closed", arg);
    eddy_free(arg);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    (void)stream;
    eddy_http_call *call = ((client_connection *)arg)->call;
    if (call && call->is_answered)
        eddy_http_call_check_sent(call);
    if (!call || !call->wants_drain || !call->is_body_open)
        return;
    call->wants_drain = false;
    CALL_HANDLER(call, drain, call);
}

static void on_connect(eddy_stream *stream, void *arg)
{
    client_connection *connection = arg;
    connection->is_connected = true;
    eddy_http_call *call = connection->call;
    if (call && eddy_stream_set_timeout(stream, call->client->options.silence_timeout) < 0)
        eddy_http_call_fail(call, -ENOMEM, "%s", eddy_last_error());
}

static void on_timeout(eddy_stream *stream, void *arg)
{
    client_connection *connection = arg;
    eddy_http_call *call = connection->call;
    if (!call) {
        discard(connection);
        return;
    }
    /* What the program has only just written hasn't been offered to the server yet. */
    if (call->is_paused || (call->is_body_open && !eddy_stream_stalled_for(stream)))
        return;
    char message[64];
    snprintf(message, sizeof message, "the server has been silent for %g s",
             (double)call->client->options.silence_timeout / 1e9);
    eddy_http_call_cut(call, -ETIMEDOUT, message);
}

static const eddy_stream_handlers handlers = {
    .size = sizeof handlers,
    .data = on_data,
    .end = on_end,
    .drain = on_drain,
    .error = on_error,
    .close = on_close,
    .connect = on_connect,
    .timeout = on_timeout,
};

static client_connection *connect_to(const client_origin *origin)
{
    const eddy_http_client *client = origin->client;
    client_connection *connection = eddy_alloc(sizeof *connection);
    if (!connection)
        return NULL;
    eddy_connect_options options = {.size = sizeof options,
                                    .timeout = client->options.connect_timeout};
    connection->stream =
        eddy_connect(client->loop, origin->address, &options, &handlers, connection);
    if (connection->stream)
        return connection;
    eddy_free(connection);
    return NULL;
}

/* The connection used last is the one that the server is least likely to have closed. */
static client_connection *take_idle(client_origin *origin)
{
    eddy_ns limit = origin->client->options.silence_timeout;
    for (list_link *link = origin->idle.previous; link != &origin->idle; link = link->previous) {
        client_connection *connection = OWNER_OF(link, client_connection, origin_link);
        if (!eddy_stream_is_writable(connection->stream) ||
            eddy_stream_set_timeout(connection->stream, limit) < 0)
            continue;
        leave_pool(connection);
        connection->is_reused = true;
        eddy_stream_reference(connection->stream, true);
        return connection;
    }
    return NULL;
}

int eddy_http_pool_attach(eddy_http_call *call)
{
    client_connection *connection = call->needs_new_connection ? NULL : take_idle(call->origin);
    if (!connection && !(connection = connect_to(call->origin)))
        return -errno;
    connection->call = call;
    call->connection = connection;
    if (call->is_paused)
        eddy_stream_pause(connection->stream);
    return 0;
}

static void enter_pool(client_connection *connection, client_origin *origin)
{
    eddy_http_client *client = origin->client;
    if (client->idle_count == client->options.max_idle_connections)
        discard((client_connection *)client->idle.next);
    eddy_stream_resume(connection->stream);
    eddy_stream_reference(connection->stream, false);
    connection->pool = origin;
    list_append(&client->idle, &connection->link);
    list_append(&origin->idle, &connection->origin_link);
    client->idle_count++;
}

void eddy_http_pool_detach(eddy_http_call *call, bool is_reusable)
{
    client_connection *connection = call->connection;
    if (connection) {
        call->connection = NULL;
        connection->call = NULL;
        if (is_reusable &&
            eddy_stream_set_timeout(connection->stream, call->client->options.idle_timeout) == 0)
            enter_pool(connection, call->origin);
        else
            discard(connection);
    }
    eddy_http_origin_leave(call);
}

void eddy_http_pool_empty(eddy_http_client *client)
{
    while (!list_is_empty(&client->idle))
        discard((client_connection *)client->idle.next);
}
