/* One request's way through a connection: its head, its handlers and its close notice. */
#include "state.h"

int eddy_http_refuse_closed(const eddy_http_request *request)
{
    if (request->progress.error)
        return eddy_fail(EPIPE, "the request is closed: %s", request->failure);
    return eddy_fail(EPIPE, "the response has ended");
}

/* Sets eddy_last_error() for a handler that is about to hear of a failure. */
static void recall_failure(const eddy_http_request *request)
{
    if (request->progress.error)
        eddy_fail(-request->progress.error, "%s", request->failure);
}

void eddy_http_retire(http_connection *connection)
{
    eddy_http_request *request = connection->request;
    request_progress *progress = &request->progress;
    connection->request = NULL;
    request->connection = NULL;

    eddy_http_body_fn body_fn = progress->body_fn;
    if (body_fn) {
        progress->body_fn = NULL;
        recall_failure(request);
        CALL_HANDLER(request, "request body", body_fn,
                     body_fn(request, &request->response, NULL, 0, request->body_arg));
    }
    if (progress->handlers) {
        recall_failure(request);
        CALL_HANDLER(request, "request close", progress->handlers->close,
                     progress->handlers->close(request, progress->error, request->arg));
    }
    if (request->response.ended || !progress->was_emitted) {
        eddy_http_recycle_request(request);
    } else {
        progress->is_orphan = true;
        list_append(&request->layer->orphans, &request->link);
    }
}

/* Returns true if it ran a handler, or failed the request. */
static bool tell_news(http_connection *connection, eddy_http_request *request)
{
    request_progress *progress = &request->progress;
    const eddy_http_handlers *handlers = progress->handlers;
    if (handlers && handlers->drain && progress->wants_drain && !connection->is_full) {
        progress->wants_drain = false;
        CALL_HANDLER(request, "request drain", handlers->drain,
                     handlers->drain(request, request->arg));
        return true;
    }
    if (!connection->input_ended)
        return false;
    if (handlers && handlers->hangup && !progress->told_hangup) {
        progress->told_hangup = true;
        CALL_HANDLER(request, "request hangup", handlers->hangup,
                     handlers->hangup(request, request->arg));
        return true;
    }
    /* The client has all of a response without a body, and no write would show that it has gone. */
    if (request->response.head_sent && request->response.writer.framing == EDDY_HTTP_NO_BODY &&
        connection->at == connection->end) {
        eddy_http_fail_request(connection, 0, EPIPE, "the client has gone");
        return true;
    }
    return false;
}

static bool serve(http_connection *connection, eddy_http_request *request)
{
    const request_progress *progress = &request->progress;
    const eddy_http_response *response = &request->response;
    bool is_unasked = progress->body_use == BODY_UNASKED;
    if (!is_unasked || request->reader.stage != EDDY_HTTP_AT_END)
        eddy_http_feed_body(request);
    if (progress->error) {
        eddy_http_retire(connection);
        return true;
    }
    if (!response->ended)
        return tell_news(connection, request);

    bool is_read = request->reader.stage == EDDY_HTTP_AT_END;
    if (is_unasked ? !is_read && response->keeps_connection : !progress->body_ended)
        return false;
    if (!response->keeps_connection)
        eddy_http_close_gently(connection, !is_read || request->reader.head.keep_alive);
    else if (connection->server->is_stopping)
        eddy_http_close_gently(connection, false);
    eddy_http_retire(connection);
    return true;
}

static void emit(http_connection *connection, eddy_http_request *request)
{
    connection->wait = WAIT_ANEW;
    request->progress.was_emitted = true;
    if (!eddy_event_emit(connection->server->request_event, request)) {
        request->response.ended = true;
        eddy_http_fail_request(connection, 501, ENOSYS, "nothing listens for requests");
    }
}

static bool read_head(http_connection *connection, eddy_http_request *request)
{
    eddy_http_reader *reader = &request->reader;
    eddy_http_event event = eddy_http_read(reader, &connection->at, connection->end);
    if (event == EDDY_HTTP_GOT_HEAD && eddy_http_admit(request)) {
        emit(connection, request);
        return true;
    }
    if (reader->stage == EDDY_HTTP_BEFORE_HEAD) {
        /* Only empty lines came, so the connection is still idle. */
        eddy_http_retire(connection);
        return true;
    }
    if (event == EDDY_HTTP_GOT_NOTHING) {
        if (!connection->input_ended)
            return false;
        eddy_http_read_end(reader);
    }
    eddy_http_fail_request(connection, reader->fault.status, reader->fault.error,
                           reader->fault.reason);
    return true;
}

static bool begin_request(http_connection *connection)
{
    if (connection->is_closing)
        return false;
    if (connection->server->is_stopping ||
        (connection->at == connection->end && connection->input_ended)) {
        eddy_http_close_gently(connection, false);
        return false;
    }
    if (connection->at == connection->end || connection->is_full)
        return false;
    if (!(connection->request = eddy_http_take_request(connection))) {
        eddy_http_close_gently(connection, true);
        return false;
    }
    return true;
}

/* Returns true if another may follow. */
static bool step(http_connection *connection)
{
    eddy_http_request *request = connection->request;
    if (request && (request->progress.was_emitted || request->progress.error))
        return serve(connection, request);
    return (request || begin_request(connection)) && read_head(connection, connection->request);
}

void eddy_http_take_steps(http_connection *connection)
{
    while (step(connection))
        continue;
}
