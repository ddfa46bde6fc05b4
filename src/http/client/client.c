/* Clients, and their part in the loop's close phase, dump, fork and freeing. */
#include "../message/defaults.h"
#include "call.h"
#include "secure.h"

#include <eddy/layer.h>

/* One for each loop. */
typedef struct client_layer {
    list_link clients;
    call_store store;
    bool has_forked;
} client_layer;

struct eddy_http_client {
    list_link link;
    call_group calls;
    bool is_closed;
};

static eddy_http_client *client_at(list_link *link)
{
    return OWNER_OF(link, eddy_http_client, link);
}

static void close_client(eddy_http_client *client, const char *reason)
{
    client->is_closed = true;
    eddy_calls_abandon(&client->calls, reason);
}

static void on_close_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    list_link due;
    list_move(&due, &((client_layer *)state)->store.due);
    while (!list_is_empty(&due)) {
        eddy_http_client *client = OWNER_OF(list_shift(&due), eddy_http_client, calls.due_link);
        eddy_calls_advance(&client->calls);
        if (client->is_closed && list_is_empty(&client->calls.due_link)) {
            list_remove(&client->link);
            eddy_pool_free(client->calls.pool);
            eddy_free(client);
        }
    }
}

static void leave_parents_connections(eddy_loop *loop, void *state)
{
    (void)loop;
    client_layer *layer = state;
    if (!layer->has_forked)
        return;
    layer->has_forked = false;
    LIST_FOR_EACH (link, &layer->clients)
        eddy_calls_abandon(&client_at(link)->calls, "the call belongs to the parent process");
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
    LIST_FOR_EACH (link, &((client_layer *)state)->clients)
        close_client(client_at(link), "the loop is being freed");
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    LIST_FOR_EACH (link, &((client_layer *)state)->clients)
        eddy_calls_dump(&client_at(link)->calls, out);
}

static bool trim(eddy_loop *loop, void *state)
{
    (void)loop;
    call_store *store = &((client_layer *)state)->store;
    eddy_calls_free_spare(store, store->unneeded_count);
    store->unneeded_count = store->spare_count;
    return store->spare_count > 0;
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    call_store *store = &((client_layer *)state)->store;
    eddy_calls_free_spare(store, store->spare_count);
}

static const eddy_layer operations = {
    .size = sizeof operations,
    .state_size = sizeof(client_layer),
    .close = on_close_phase,
    .flush = leave_parents_connections,
    .restarted = on_restart,
    .dump = dump,
    .shutdown = on_shutdown,
    .release = release,
    .trim = trim,
};

static client_layer *layer_of(eddy_loop *loop)
{
    client_layer *layer = eddy_layer_state(loop, &operations);
    if (layer && !layer->clients.next) {
        list_init(&layer->clients);
        list_init(&layer->store.due);
        list_init(&layer->store.spare);
    }
    return layer;
}

static int read_options(eddy_http_client_options *options, const eddy_http_client_options *given)
{
    if (eddy_copy_sized(options, sizeof *options, given, "eddy_http_client_options"))
        return -EINVAL;
    if (options->connect_timeout < 0 || options->silence_timeout < 0 || options->idle_timeout < 0)
        return eddy_fail(EINVAL, "an HTTP client's timeout is negative; EDDY_FOREVER means none");
    options->connect_timeout = time_or(options->connect_timeout, EDDY_SEC(30));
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

static int check_loop(eddy_loop *loop)
{
    if (!loop)
        return eddy_fail_null("loop");
    if (eddy_loop_is_closing(loop))
        return eddy_fail(ECANCELED, "can't make an HTTP client: the loop is being freed");
    return 0;
}

eddy_http_client *eddy_http_client_new(eddy_loop *loop, const eddy_http_client_options *options)
{
    eddy_http_client_options copy;
    client_layer *layer = check_loop(loop) || read_options(&copy, options) ? NULL : layer_of(loop);
    eddy_http_client *client = layer ? eddy_alloc(sizeof *client) : NULL;
    if (!client || eddy_calls_init(&client->calls, loop, &layer->store, &copy)) {
        eddy_free(client);
        return eddy_fail_to_make("HTTP client");
    }
    list_append(&layer->clients, &client->link);
    return client;
}

int eddy_http_client_use_tls(eddy_http_client *client, struct eddy_tls_context *context)
{
    if (!client)
        return eddy_fail_null("HTTP client");
    int error = eddy_http_require_tls();
    if (error)
        return error;
    eddy_pool_set_tls(client->calls.pool, context);
    return context ? 0 : eddy_fail_null("TLS context");
}

void eddy_http_client_close(eddy_http_client *client)
{
    if (client)
        close_client(client, "the client was closed");
}

eddy_loop *eddy_http_client_loop(const eddy_http_client *client)
{
    if (client)
        return client->calls.loop;
    eddy_fail_null("HTTP client");
    return eddy_fail_to_make("loop");
}

static int admit_call(eddy_http_client *client)
{
    if (!client)
        return eddy_fail_null("HTTP client");
    eddy_loop *loop = client->calls.loop;
    if (client->is_closed || eddy_loop_is_closing(loop))
        return eddy_fail(ECANCELED, "can't start an HTTP call: the client is closed");
    int error = eddy_loop_is_inherited(loop) ? eddy_loop_after_fork(loop) : 0;
    if (!error)
        leave_parents_connections(loop, OWNER_OF(client->calls.store, client_layer, store));
    return error;
}

eddy_http_call *eddy_http_call_start(eddy_http_client *client, const char *url,
                                     const eddy_http_call_options *options,
                                     const eddy_http_call_handlers *handlers, void *arg)
{
    eddy_http_call *call =
        admit_call(client) ? NULL : eddy_calls_start(&client->calls, url, options, handlers, arg);
    return call ? call : eddy_fail_to_make("HTTP call");
}

eddy_http_call *eddy_http_fetch(eddy_http_client *client, const char *url,
                                const eddy_http_call_options *options, eddy_http_call_done_fn done,
                                void *arg)
{
    eddy_http_call_handlers handlers = {.size = sizeof handlers, .done = done};
    return eddy_http_call_start(client, url, options, &handlers, arg);
}
