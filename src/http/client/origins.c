/* The hosts in use, and the calls that wait for a connection to one. Origins take turns. */
#include "state.h"

#define TCP_PREFIX "tcp://"

static list_link *bucket_of(eddy_http_client *client, eddy_http_view authority)
{
    size_t hash = 0;
    for (size_t i = 0; i < authority.size; i++)
        hash = hash * 31 + (unsigned char)authority.data[i];
    return &client->origins[hash % ORIGIN_BUCKETS];
}

const char *eddy_http_origin_endpoint(const client_origin *origin)
{
    return origin->address + strlen(TCP_PREFIX);
}

static client_origin *origin_of(eddy_http_client *client, const eddy_http_url *url)
{
    eddy_http_view authority = eddy_http_url_authority(url);
    list_link *bucket = bucket_of(client, authority);
    for (list_link *link = bucket->next; link != bucket; link = link->next) {
        client_origin *origin = (client_origin *)link;
        eddy_http_view known = {eddy_http_origin_endpoint(origin), origin->authority_size};
        if (eddy_http_views_match(known, authority))
            return origin;
    }
    client_origin *origin = eddy_alloc(sizeof *origin + authority.size + sizeof TCP_PREFIX ":80");
    if (!origin)
        return NULL;
    origin->client = client;
    origin->authority_size = authority.size;
    /* The prefix keeps a host called "unix" from being taken for a socket file. */
    char *out = eddy_http_put_text(origin->address, TCP_PREFIX);
    out = eddy_http_put(out, authority.data, authority.size);
    eddy_http_put_text(out, url->has_port ? "" : ":80");
    list_init(&origin->turn_link);
    list_init(&origin->waiting);
    list_init(&origin->idle);
    list_append(bucket, &origin->link);
    return origin;
}

void eddy_http_origin_trim(client_origin *origin)
{
    if (origin->busy_count || !list_is_empty(&origin->waiting) || !list_is_empty(&origin->idle))
        return;
    list_remove(&origin->link);
    eddy_free(origin);
}

static bool origin_has_room(const client_origin *origin)
{
    return origin->busy_count < origin->client->options.max_host_connections;
}

static bool client_has_room(const eddy_http_client *client)
{
    return client->busy_count < client->options.max_connections;
}

static bool is_turn_due(const eddy_http_client *client)
{
    return !list_is_empty(&client->turns) && client_has_room(client);
}

/* Turns come in the close phase, so that cancelling many calls doesn't connect each on the way. */
static void update_turn(client_origin *origin)
{
    eddy_http_client *client = origin->client;
    if (list_is_empty(&origin->waiting) || !origin_has_room(origin))
        list_remove(&origin->turn_link);
    else if (list_is_empty(&origin->turn_link))
        list_append(&client->turns, &origin->turn_link);
    if (is_turn_due(client)) {
        client->layer->has_turns = true;
        eddy_request_phases(client->loop, EDDY_PHASE_CLOSE);
    }
}

static int send_now(eddy_http_call *call)
{
    client_origin *origin = call->origin;
    origin->busy_count++;
    origin->client->busy_count++;
    update_turn(origin);
    return eddy_http_call_send(call);
}

int eddy_http_origin_enter(eddy_http_call *call, bool is_resent)
{
    eddy_http_client *client = call->client;
    client_origin *origin = call->origin = origin_of(client, &call->url);
    if (!origin)
        return -ENOMEM;
    list_init(&call->waiting_link);
    bool is_next = is_resent || list_is_empty(&client->turns);
    if (is_next && origin_has_room(origin) && client_has_room(client))
        return send_now(call);
    list_append(is_resent ? origin->waiting.next : &origin->waiting, &call->waiting_link);
    update_turn(origin);
    return 0;
}

void eddy_http_origin_leave(eddy_http_call *call)
{
    client_origin *origin = call->origin;
    if (!origin)
        return;
    call->origin = NULL;
    if (list_is_empty(&call->waiting_link)) {
        origin->busy_count--;
        origin->client->busy_count--;
    }
    list_remove(&call->waiting_link);
    update_turn(origin);
    eddy_http_origin_trim(origin);
}

void eddy_http_give_turns(eddy_http_client *client)
{
    while (is_turn_due(client)) {
        client_origin *origin = OWNER_OF(list_shift(&client->turns), client_origin, turn_link);
        eddy_http_call *call = OWNER_OF(list_shift(&origin->waiting), eddy_http_call, waiting_link);
        int error = send_now(call);
        if (error)
            eddy_http_call_fail(call, error, "%s", eddy_last_error());
    }
}
