/* What a loop's servers share: the wake-up queue, spare requests, and a part in dumps and freeing.
 */
#include "state.h"

/* Enough for a busy server to allocate nothing, and few enough that a burst is given back. */
enum {
    MOST_SPARES = 256
};

static void free_request(eddy_http_request *request)
{
    eddy_http_reader_free(&request->reader);
    eddy_http_buffer_free(&request->derived);
    eddy_http_buffer_free(&request->body);
    eddy_http_buffer_free(&request->response.headers.lines);
    eddy_http_buffer_free(&request->response.reason);
    eddy_http_buffer_free(&request->response.trailers);
    eddy_free(request);
}

static eddy_http_request *shift_request(list_link *head)
{
    return OWNER_OF(list_shift(head), eddy_http_request, link);
}

eddy_http_request *eddy_http_take_request(http_connection *connection)
{
    http_layer *layer = connection->server->layer;
    eddy_http_request *request = layer->spares;
    if (request) {
        layer->spare_count--;
        layer->spares = request->next_spare;
    } else if (!(request = eddy_alloc(sizeof *request))) {
        return NULL;
    }
    request->layer = layer;
    request->connection = connection;
    request->progress = (request_progress){0};
    request->max_body = connection->server->options.max_body;
    eddy_http_response *response = &request->response;
    response->status = 200;
    response->head_failed = response->head_sent = response->has_reason = response->ended = false;
    eddy_http_reader_start(&request->reader, EDDY_HTTP_A_REQUEST, &connection->server->limits);
    return request;
}

void eddy_http_recycle_request(eddy_http_request *request)
{
    http_layer *layer = request->layer;
    if (layer->spare_count == MOST_SPARES) {
        free_request(request);
        return;
    }
    eddy_http_fields_clear(&request->reader.headers);
    eddy_http_fields_clear(&request->reader.trailers);
    eddy_http_buffer_clear(&request->derived);
    eddy_http_buffer_clear(&request->body);
    eddy_http_outgoing_clear(&request->response.headers);
    eddy_http_buffer_clear(&request->response.trailers);
    request->next_spare = layer->spares;
    layer->spares = request;
    layer->spare_count++;
}

void eddy_http_advance_soon(http_connection *connection)
{
    if (!list_is_empty(&connection->woken_link))
        return;
    http_layer *layer = connection->server->layer;
    list_append(&layer->woken, &connection->woken_link);
    eddy_request_phases(layer->loop, EDDY_PHASE_CLOSE);
}

static void run_close_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    http_layer *layer = state;
    list_link woken;
    list_move(&woken, &layer->woken);
    while (!list_is_empty(&woken))
        eddy_http_advance(OWNER_OF(list_shift(&woken), http_connection, woken_link));
    while (!list_is_empty(&layer->ended))
        eddy_http_recycle_request(shift_request(&layer->ended));
}

static void dump_request(const eddy_http_request *request, const char *state, FILE *out)
{
    const request_progress *progress = &request->progress;
    fprintf(out, "%s %.200s, %s", request->reader.head.method, request->reader.head.target, state);
    char name[512];
    if (progress->body_fn)
        fprintf(out, ": %s", eddy_function_name((eddy_any_fn)progress->body_fn, name, sizeof name));
    else if (progress->handlers)
        fprintf(out, ": %s",
                eddy_function_name((eddy_any_fn)progress->handlers->close, name, sizeof name));
    fputc('\n', out);
}

static void dump_connection(const http_connection *connection, FILE *out)
{
    const eddy_http_request *request = connection->request;
    if (!connection->stream)
        return;
    fprintf(out, "http connection on fd %d, ", eddy_stream_fd(connection->stream));
    if (request && request->progress.was_emitted)
        dump_request(request,
                     eddy_http_wants_body(request) ? "reading the body"
                     : request->response.head_sent ? "being answered"
                                                   : "not yet answered",
                     out);
    else if (connection->is_closing)
        fputs("closing\n", out);
    else if (connection->is_full)
        fputs("waiting for the client to read\n", out);
    else
        fputs(connection->wait == WAIT_HEAD ? "reading a head\n" : "idle\n", out);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    http_layer *layer = state;
    for (list_link *link = layer->servers.next; link != &layer->servers; link = link->next) {
        eddy_http_server *server = OWNER_OF(link, eddy_http_server, link);
        char name[512];
        eddy_function_name(eddy_first_listener(server->emitter, "request"), name, sizeof name);
        if (server->socket)
            fprintf(out, "http server on %s: %s\n", eddy_server_address(server->socket), name);
        else
            fprintf(out, "http server, no longer listening: %s\n", name);
        for (list_link *each = server->connections.next; each != &server->connections;
             each = each->next)
            dump_connection(OWNER_OF(each, http_connection, link), out);
    }
    for (list_link *link = layer->orphans.next; link != &layer->orphans; link = link->next) {
        fputs("http request ", out);
        dump_request(OWNER_OF(link, eddy_http_request, link), "closed but not ended", out);
    }
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    http_layer *layer = state;
    for (list_link *link = layer->servers.next; link != &layer->servers; link = link->next)
        eddy_http_server_shutdown(OWNER_OF(link, eddy_http_server, link), 0);
}

static void free_requests(list_link *head)
{
    while (!list_is_empty(head))
        free_request(shift_request(head));
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    http_layer *layer = state;
    free_requests(&layer->orphans);
    free_requests(&layer->ended);
    for (eddy_http_request *request; (request = layer->spares);) {
        layer->spares = request->next_spare;
        free_request(request);
    }
}

http_layer *eddy_http_layer_of(eddy_loop *loop)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(http_layer),
        .close = run_close_phase,
        .dump = dump,
        .shutdown = shut_down,
        .release = release,
    };
    http_layer *layer = eddy_layer_state(loop, &operations);
    if (layer && !layer->loop) {
        layer->loop = loop;
        layer->date_time = -1;
        list_init(&layer->servers);
        list_init(&layer->woken);
        list_init(&layer->orphans);
        list_init(&layer->ended);
    }
    return layer;
}
