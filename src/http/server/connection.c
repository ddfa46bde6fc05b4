/* A connection's stream: its events, and the input that has to wait. */
#include "state.h"

/* Reading goes on until this much waits, so that a client's leaving is seen behind its input. */
enum {
    MOST_BACKLOG = 64 * 1024
};

static void destroy(http_connection *connection)
{
    eddy_http_server *server = connection->server;
    eddy_cancel_timer(server->layer->loop, connection->timer);
    list_remove(&connection->link);
    list_remove(&connection->woken_link);
    eddy_http_buffer_free(&connection->backlog);
    eddy_free(connection);
    eddy_http_settle_server(server);
}

/* Appends to the backlog, which is made to start with what is still unread of it. */
static void add_to_backlog(http_connection *connection, const char *data, size_t size)
{
    eddy_http_buffer *backlog = &connection->backlog;
    if (backlog->data && connection->at != backlog->data) {
        backlog->size = (size_t)(connection->end - connection->at);
        memmove(backlog->data, connection->at, backlog->size);
    }
    if (eddy_http_buffer_add(backlog, data, size)) {
        eddy_http_fail_request(connection, 503, ENOMEM, "out of memory");
        return;
    }
    connection->at = backlog->data;
    connection->end = backlog->data + backlog->size;
}

static void release_input(http_connection *connection)
{
    size_t waiting = (size_t)(connection->end - connection->at);
    if (!waiting && connection->backlog.data)
        eddy_http_buffer_free(&connection->backlog);

    /* What follows an offer to upgrade may go back to the stream, and its end must stay behind. */
    const eddy_http_request *request = connection->request;
    bool may_be_handed_over =
        waiting && request && request->reader.stage == EDDY_HTTP_AT_END &&
        (request->reader.head.offers_upgrade || has_method(request, HTTP_CONNECT));
    bool must_pause = waiting >= MOST_BACKLOG || may_be_handed_over;
    if (must_pause == connection->is_paused)
        return;
    connection->is_paused = must_pause;
    if (must_pause)
        eddy_stream_pause(connection->stream);
    else
        eddy_stream_resume(connection->stream);
}

void eddy_http_advance(http_connection *connection)
{
    connection->is_advancing = true;
    eddy_http_refresh_date(connection->server->layer);
    eddy_http_take_steps(connection);
    connection->is_advancing = false;
    if (!connection->stream) {
        destroy(connection);
        return;
    }
    if (connection->at != connection->end && !connection->backlog.data)
        add_to_backlog(connection, connection->at, (size_t)(connection->end - connection->at));
    release_input(connection);
    eddy_http_update_timer(connection);
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    if (connection->is_closing)
        return;
    connection->has_answered = false;
    if (connection->backlog.data) {
        add_to_backlog(connection, data, size);
    } else {
        connection->at = data;
        connection->end = data + size;
    }
    eddy_http_advance(connection);
}

static void on_end(eddy_stream *stream, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    connection->input_ended = true;
    eddy_http_advance(connection);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    connection->is_full = false;
    if (connection->is_closing)
        connection->wait = WAIT_ANEW;
    eddy_http_advance(connection);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    connection->is_closing = true;
    connection->at = connection->end;
    if (connection->request)
        eddy_http_note_failure(connection->request, -error, message);
}

static void on_close(eddy_stream *stream, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    connection->stream = NULL;
    if (connection->request) {
        eddy_http_note_failure(connection->request, ECANCELED, "the connection was closed");
        eddy_http_retire(connection);
    }
    destroy(connection);
}

void eddy_http_accept(eddy_stream *stream, void *server)
{
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers,
        .data = on_data,
        .end = on_end,
        .drain = on_drain,
        .error = on_error,
        .close = on_close,
    };
    http_connection *connection = eddy_alloc(sizeof *connection);
    if (!connection) {
        eddy_stream_close(stream);
        return;
    }
    connection->server = server;
    connection->stream = stream;
    list_init(&connection->woken_link);
    list_append(&connection->server->connections, &connection->link);
    eddy_stream_set_handlers(stream, &handlers, connection);
    if (connection->server->is_stopping || eddy_http_start_timer(connection))
        eddy_http_close_now(connection);
}
