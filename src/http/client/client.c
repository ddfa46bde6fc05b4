/* Clients, and their part in the loop's close phase, dump, fork and freeing. */
#include "state.h"

#include "../message/defaults.h"

#include <inttypes.h>

static void abandon_everything(eddy_http_client *client, const char *reason)
{
    while (!list_is_empty(&client->running))
        eddy_http_call_fail((eddy_http_call *)client->running.next, -ECANCELED, "%s", reason);
    eddy_http_pool_empty(client);
}

static void close_client(eddy_http_client *client, const char *reason)
{
    client->is_closed = client->layer->has_closed_clients = true;
    abandon_everything(client, reason);
    eddy_request_phases(client->loop, EDDY_PHASE_CLOSE);
}

static void free_client(eddy_http_client *client)
{
    while (!list_is_empty(&client->spare))
        eddy_http_call_free((eddy_http_call *)list_shift(&client->spare));
    list_remove(&client->link);
    eddy_free(client);
}

static void free_closed_clients(client_layer *layer)
{
    layer->has_closed_clients = false;
    for (list_link *link = layer->clients.next; link != &layer->clients;) {
        eddy_http_client *client = (eddy_http_client *)link;
        link = link->next;
        if (client->is_closed && !client->call_count)
            free_client(client);
        else
            layer->has_closed_clients |= client->is_closed;
    }
}

static void on_close_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    client_layer *layer = state;
    if (layer->has_turns) {
        layer->has_turns = false;
        for (list_link *link = layer->clients.next; link != &layer->clients; link = link->next)
            eddy_http_give_turns((eddy_http_client *)link);
    }
    list_link due;
    list_move(&due, &layer->settled);
    while (!list_is_empty(&due))
        eddy_http_call_report((eddy_http_call *)list_shift(&due));
    if (layer->has_closed_clients)
        free_closed_clients(layer);
}

static void leave_parents_connections(eddy_loop *loop, void *state)
{
    (void)loop;
    client_layer *layer = state;
    if (!layer->has_forked)
        return;
    layer->has_forked = false;
    for (list_link *link = layer->clients.next; link != &layer->clients; link = link->next)
        abandon_everything((eddy_http_client *)link, "the call belongs to the parent process");
}

/* The flush phase comes before the wait, so the child never reads what is meant for the parent. */
static void on_restart(eddy_loop *loop, void *state, bool forked)
{
    if (!forked)
        return;
    ((client_layer *)state)->has_forked = true;
    eddy_request_phases(loop, EDDY_PHASE_FLUSH);
}

static void on_shutdown(eddy_loop *loop, void *state)
{
    (void)loop;
    client_layer *layer = state;
    for (list_link *link = layer->clients.next; link != &layer->clients; link = link->next)
        close_client((eddy_http_client *)link, "the loop is being freed");
}

static const char *describe_stage(const eddy_http_call *call)
{
    if (call->is_settled)
        return "over";
    if (call->is_paused)
        return "paused";
    if (!call->connection)
        return "waiting for a free connection";
    if (!call->connection->is_connected)
        return "connecting";
    if (call->is_body_open)
        return "waiting for more of its body";
    if (call->is_answered)
        return "sending the rest of its body";
    return call->has_response ? "receiving the body" : "waiting for the response";
}

static void dump_calls(const list_link *calls, FILE *out)
{
    char name[512];
    for (const list_link *link = calls->next; link != calls; link = link->next) {
        const eddy_http_call *call = (const eddy_http_call *)link;
        fprintf(out, "HTTP call %" PRIu64 ", %s %s, %s: %s\n", call->id, call->method.data,
                call->url.text.data, describe_stage(call),
                eddy_function_name((eddy_any_fn)call->handlers.done, name, sizeof name));
    }
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    const client_layer *layer = state;
    for (const list_link *link = layer->clients.next; link != &layer->clients; link = link->next)
        dump_calls(&((const eddy_http_client *)link)->running, out);
    dump_calls(&layer->settled, out);
}

static const eddy_layer operations = {
    .size = sizeof operations,
    .state_size = sizeof(client_layer),
    .close = on_close_phase,
    .flush = leave_parents_connections,
    .restarted = on_restart,
    .dump = dump,
    .shutdown = on_shutdown,
};

static client_layer *layer_of(eddy_loop *loop)
{
    client_layer *layer = eddy_layer_state(loop, &operations);
    if (layer && !layer->clients.next) {
        list_init(&layer->clients);
        list_init(&layer->settled);
    }
    return layer;
}

static int read_options(eddy_http_client_options *options, const eddy_http_client_options *given)
{
    if (eddy_copy_sized(options, sizeof *options, given, "eddy_http_client_options"))
        return -EINVAL;
    if (options->connect_timeout < 0 || options->silence_timeout < 0 || options->idle_timeout < 0)
        return eddy_fail(EINVAL, "an HTTP client's timeout is negative; EDDY_FOREVER means none");
    options->silence_timeout = time_or(options->silence_timeout, EDDY_SEC(60));
    options->idle_timeout = time_or(options->idle_timeout, EDDY_SEC(30));
    options->max_connections = size_or(options->max_connections, 256);
    options->max_host_connections = size_or(options->max_host_connections, 64);
    options->max_idle_connections = size_or(options->max_idle_connections, 256);
    options->max_redirects = size_or(options->max_redirects, 10);
    options->max_header_bytes = size_or(options->max_header_bytes, 64 << 10);
    options->max_headers = size_or(options->max_headers, 256);
    options->max_body = size_or(options->max_body, 16 << 20);
    return 0;
}

eddy_http_client *eddy_http_client_new(eddy_loop *loop, const eddy_http_client_options *options)
{
    if (!loop) {
        eddy_fail_null("loop");
        return NULL;
    }
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "can't make an HTTP client: the loop is being freed");
        return NULL;
    }
    eddy_http_client_options copy;
    client_layer *layer = read_options(&copy, options) ? NULL : layer_of(loop);
    eddy_http_client *client = layer ? eddy_alloc(sizeof *client) : NULL;
    if (!client)
        return NULL;
    client->loop = loop;
    client->layer = layer;
    client->options = copy;
    client->limits = (eddy_http_limits){.head_bytes = copy.max_header_bytes,
                                        .field_count = copy.max_headers,
                                        .chunk_extensions = copy.max_header_bytes};
    list_init(&client->running);
    list_init(&client->spare);
    list_init(&client->idle);
    list_init(&client->turns);
    for (size_t i = 0; i < ORIGIN_BUCKETS; i++)
        list_init(&client->origins[i]);
    list_append(&layer->clients, &client->link);
    return client;
}

void eddy_http_client_close(eddy_http_client *client)
{
    if (client)
        close_client(client, "the client was closed");
}

int eddy_http_client_admit(eddy_http_client *client)
{
    if (client->is_closed || eddy_loop_is_closing(client->loop))
        return eddy_fail(ECANCELED, "can't start an HTTP call: the client is closed");
    int error = eddy_loop_is_inherited(client->loop) ? eddy_loop_after_fork(client->loop) : 0;
    if (!error)
        leave_parents_connections(client->loop, client->layer);
    return error;
}
