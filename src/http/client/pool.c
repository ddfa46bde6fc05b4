#include "pool.h"

#include "../message/syntax.h"
#include "base/hash.h"
#include "secure.h"

#include <eddy/clock.h>
#include <eddy/layer.h>

/* It keeps a host called "unix" from being taken for a socket file. */
#define TCP_PREFIX "tcp://"

/* Longer than a tick under load, and shorter than any server's wait before it sends a 408. */
#define A_MOMENT EDDY_MS(20)

struct client_pool {
    eddy_loop *loop;
    const eddy_http_client_options *options;
    const pool_events *events;
    hash_table origins;
    /* Connections, the longest unused first. */
    list_link idle;
    /* Origins with a waiting lease that only `max_connections` holds back. */
    list_link turns;
    size_t idle_count, busy_count;
    uint64_t tick;
    /* NULL is the default context, but only until the first change. */
    struct eddy_tls_context *tls;
    uint64_t tls_changes;
};

/* A scheme, a host, a port and an address. It lasts while it has a lease or an idle connection. */
typedef struct pool_origin {
    hash_link link;
    list_link turn_link, waiting, idle;
    client_pool *pool;
    /* `busy_count` is of the leases that the limits apply to. */
    size_t lease_count, busy_count, authority_size;
    bool is_secure;
    /* For eddy_connect(): the address that calls have given, if it isn't empty, else the URL's. */
    const char *given_address;
    char address[];
} pool_origin;

/* It is leased, idle, or neither and waits for its stream to close. */
typedef struct connection {
    eddy_stream *stream;
    pool_lease *lease;
    eddy_timer handshake_limit;
    /* As the pool's was when this was made. */
    uint64_t tls_changes;
    /* The rest is for while it is idle. */
    pool_origin *origin;
    list_link link, origin_link;
    eddy_ns idle_since;
    uint64_t idle_tick;
} connection;

/* Origins, and their turns. */

static pool_origin *origin_of(client_pool *pool, const pool_wishes *wishes)
{
    const eddy_http_url *url = wishes->url;
    eddy_http_view authority = eddy_http_url_authority(url);
    uint64_t hash = hash_bytes((uintptr_t)pool, authority.data, authority.size);
    size_t given_size = strlen(wishes->address);
    if (given_size)
        hash = hash_bytes((uintptr_t)hash, wishes->address, given_size);
    HASH_FOR_EACH (link, &pool->origins, hash) {
        pool_origin *origin = OWNER_OF(link, pool_origin, link);
        eddy_http_view known = {origin->address + strlen(TCP_PREFIX), origin->authority_size};
        if (origin->is_secure == url->is_secure && eddy_http_views_match(known, authority) &&
            strcmp(origin->given_address, wishes->address) == 0)
            return origin;
    }
    pool_origin *origin =
        eddy_alloc(sizeof *origin + authority.size + sizeof TCP_PREFIX ":443" + given_size + 1);
    if (!origin || hash_add(&pool->origins, &origin->link, hash)) {
        eddy_free(origin);
        return NULL;
    }
    origin->pool = pool;
    origin->authority_size = authority.size;
    origin->is_secure = url->is_secure;
    char *out = eddy_http_put_text(origin->address, TCP_PREFIX);
    out = eddy_http_put(out, authority.data, authority.size);
    out = eddy_http_put_text(out, eddy_http_url_implied_port(url));
    origin->given_address = memcpy(out + 1, wishes->address, given_size);
    list_init(&origin->turn_link);
    list_init(&origin->waiting);
    list_init(&origin->idle);
    return origin;
}

static void free_if_unused(pool_origin *origin)
{
    if (origin->lease_count || !list_is_empty(&origin->idle))
        return;
    hash_remove(&origin->pool->origins, &origin->link);
    eddy_free(origin);
}

static bool origin_has_room(const pool_origin *origin)
{
    return origin->busy_count < origin->pool->options->max_host_connections;
}

static bool pool_has_room(const client_pool *pool)
{
    return pool->busy_count < pool->options->max_connections;
}

static void update_turn(pool_origin *origin)
{
    if (list_is_empty(&origin->waiting) || !origin_has_room(origin))
        list_remove(&origin->turn_link);
    else if (list_is_empty(&origin->turn_link))
        list_append(&origin->pool->turns, &origin->turn_link);
}

static void take_turn(pool_origin *origin)
{
    origin->busy_count++;
    origin->pool->busy_count++;
    update_turn(origin);
}

int eddy_pool_join(client_pool *pool, pool_lease *lease, const pool_wishes *wishes, bool is_urgent)
{
    pool_origin *origin = lease->origin = origin_of(pool, wishes);
    if (!origin)
        return -ENOMEM;
    lease->wishes = wishes;
    origin->lease_count++;
    list_init(&lease->link);
    if (wishes->skips_queue)
        return 1;
    if ((is_urgent || list_is_empty(&pool->turns)) && origin_has_room(origin) &&
        pool_has_room(pool)) {
        take_turn(origin);
        return 1;
    }
    list_append(is_urgent ? origin->waiting.next : &origin->waiting, &lease->link);
    update_turn(origin);
    return 0;
}

pool_lease *eddy_pool_next_turn(client_pool *pool)
{
    if (list_is_empty(&pool->turns) || !pool_has_room(pool))
        return NULL;
    pool_origin *origin = OWNER_OF(list_shift(&pool->turns), pool_origin, turn_link);
    pool_lease *lease = OWNER_OF(list_shift(&origin->waiting), pool_lease, link);
    take_turn(origin);
    return lease;
}

/* Connections. */

static void stop_idling(connection *idle)
{
    pool_origin *origin = idle->origin;
    if (!origin)
        return;
    idle->origin = NULL;
    list_remove(&idle->link);
    list_remove(&idle->origin_link);
    origin->pool->idle_count--;
    free_if_unused(origin);
}

static void discard(connection *unwanted)
{
    stop_idling(unwanted);
    eddy_stream_close(unwanted->stream);
}

static const pool_events *events_of(const pool_lease *lease)
{
    return lease->origin->pool->events;
}

/* Any event is the end of a connection that isn't leased. */
static pool_lease *lease_or_discard(void *arg)
{
    connection *self = arg;
    if (!self->lease)
        discard(self);
    return self->lease;
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream;
    pool_lease *lease = lease_or_discard(arg);
    if (lease)
        events_of(lease)->data(lease, data, size);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream;
    pool_lease *lease = lease_or_discard(arg);
    if (lease)
        events_of(lease)->end(lease, error, message);
}

static void on_end(eddy_stream *stream, void *arg)
{
    on_error(stream, 0, "", arg);
}

static void on_close(eddy_stream *stream, void *arg)
{
    on_error(stream, -ECONNRESET, "the connection was closed", arg);
    eddy_cancel_timer(eddy_stream_loop(stream), ((connection *)arg)->handshake_limit);
    eddy_free(arg);
}

static void on_timeout(eddy_stream *stream, void *arg)
{
    (void)stream;
    pool_lease *lease = lease_or_discard(arg);
    if (lease)
        events_of(lease)->silence(lease);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    (void)stream;
    pool_lease *lease = ((connection *)arg)->lease;
    if (lease)
        events_of(lease)->drain(lease);
}

static void on_bulk(eddy_stream *stream, void *arg)
{
    (void)stream;
    pool_lease *lease = ((connection *)arg)->lease;
    if (lease)
        events_of(lease)->bulk(lease);
}

static void on_connect(eddy_stream *stream, void *arg)
{
    connection *self = arg;
    eddy_cancel_timer(eddy_stream_loop(stream), self->handshake_limit);
    if (!self->lease)
        return;
    self->lease->is_connected = true;
    if (eddy_stream_set_timeout(stream, self->lease->wishes->silence_timeout) < 0)
        on_error(stream, -ENOMEM, eddy_last_error(), arg);
}

static void on_handshake_limit(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop, (void)timer;
    on_error(NULL, -ETIMEDOUT, "can't connect within connect_timeout", arg);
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
    .bulk = on_bulk,
};

static eddy_stream *open_stream(const pool_origin *origin, eddy_ns limit)
{
    const char *address = *origin->given_address ? origin->given_address : origin->address;
    const client_pool *pool = origin->pool;
    eddy_connect_options options = {.size = sizeof options,
                                    .timeout = limit,
                                    .filter = pool->options->filter,
                                    .filter_arg = pool->options->filter_arg};
    if (!origin->is_secure)
        return eddy_connect(pool->loop, address, &options, NULL, NULL);
    if (pool->tls || !pool->tls_changes)
        return eddy_http_connect_securely(pool->loop, address, origin->address + strlen(TCP_PREFIX),
                                          pool->tls, &options);
    eddy_fail(EINVAL, "the TLS context that the client was given is NULL");
    return NULL;
}

static connection *connect_to(const pool_origin *origin, eddy_ns limit)
{
    const client_pool *pool = origin->pool;
    connection *self = eddy_alloc(sizeof *self);
    if (!self)
        return NULL;
    self->tls_changes = pool->tls_changes;
    /* The connector's own limit ends where a handshake begins. */
    bool needs_limit = (origin->is_secure || pool->options->filter) && limit != EDDY_FOREVER;
    if (needs_limit)
        self->handshake_limit = eddy_add_time_limit(pool->loop, limit, on_handshake_limit, self);
    if (!needs_limit || self->handshake_limit)
        self->stream = open_stream(origin, limit);
    if (self->stream && eddy_stream_claim(self->stream, &handlers, self) == 0)
        return self;
    eddy_stream_close(self->stream);
    eddy_cancel_timer(pool->loop, self->handshake_limit);
    eddy_free(self);
    return NULL;
}

/* The loop may not have run for a long time, so its not having heard anything says little. */
static bool is_fit(const client_pool *pool, const connection *idle, pool_reuse reuse)
{
    eddy_ns age = eddy_now(pool->loop) - idle->idle_since;
    if (age >= pool->options->idle_timeout || !eddy_stream_is_writable(idle->stream))
        return false;
    bool is_fresh = idle->idle_tick == pool->tick && age < A_MOMENT;
    return (is_fresh && reuse == POOL_ANY_CONNECTION) || !eddy_stream_poll(idle->stream);
}

/* The connection used last is the one that the server is least likely to have closed. */
static connection *take_idle(const pool_lease *lease, pool_reuse reuse)
{
    pool_origin *origin = lease->origin;
    const client_pool *pool = origin->pool;
    while (reuse != POOL_NEW_CONNECTION && !list_is_empty(&origin->idle)) {
        connection *idle = OWNER_OF(origin->idle.previous, connection, origin_link);
        if (is_fit(pool, idle, reuse) &&
            eddy_stream_set_timeout(idle->stream, lease->wishes->silence_timeout) == 0) {
            stop_idling(idle);
            eddy_stream_reference(idle->stream, true);
            return idle;
        }
        discard(idle);
    }
    return NULL;
}

int eddy_pool_connect(pool_lease *lease, pool_reuse reuse)
{
    connection *leased = take_idle(lease, reuse);
    lease->is_reused = lease->is_connected = leased != NULL;
    if (!leased && !(leased = connect_to(lease->origin, lease->wishes->connect_timeout)))
        return -errno;
    leased->lease = lease;
    lease->stream = leased->stream;
    return 0;
}

void eddy_pool_restart_silence(pool_lease *lease)
{
    if (lease->is_connected)
        eddy_stream_set_timeout(lease->stream, lease->wishes->silence_timeout);
}

static void keep(connection *used, pool_origin *origin)
{
    client_pool *pool = origin->pool;
    if (used->tls_changes != pool->tls_changes ||
        eddy_stream_set_timeout(used->stream, pool->options->idle_timeout) < 0) {
        discard(used);
        return;
    }
    if (pool->idle_count == pool->options->max_idle_connections)
        discard(OWNER_OF(pool->idle.next, connection, link));
    eddy_stream_resume(used->stream);
    eddy_stream_reference(used->stream, false);
    used->origin = origin;
    used->idle_since = eddy_now(pool->loop);
    used->idle_tick = pool->tick;
    list_append(&pool->idle, &used->link);
    list_append(&origin->idle, &used->origin_link);
    pool->idle_count++;
}

eddy_stream *eddy_pool_hand_over(pool_lease *lease, eddy_http_view input,
                                 const eddy_stream_handlers *new_handlers, void *arg)
{
    eddy_stream *stream = lease->stream;
    eddy_stream_handlers known;
    if (!new_handlers) {
        eddy_fail(EINVAL, "can't upgrade: the handlers are NULL");
        return NULL;
    }
    if (eddy_copy_sized(&known, sizeof known, new_handlers, "eddy_stream_handlers") ||
        (input.size && eddy_stream_unread(stream, input.data, input.size)))
        return NULL;
    connection *used = eddy_stream_arg(stream);
    eddy_stream_unclaim(stream, used);
    eddy_cancel_timer(eddy_stream_loop(stream), used->handshake_limit);
    eddy_free(used);
    lease->stream = NULL;
    eddy_stream_set_timeout(stream, 0);
    eddy_stream_set_handlers(stream, new_handlers, arg);
    eddy_stream_resume(stream);
    return stream;
}

void eddy_pool_leave(pool_lease *lease, pool_fate fate)
{
    pool_origin *origin = lease->origin;
    if (!origin)
        return;
    if (lease->stream) {
        connection *used = eddy_stream_arg(lease->stream);
        used->lease = NULL;
        if (fate == POOL_KEEP)
            keep(used, origin);
        else if (fate == POOL_CLOSE)
            eddy_stream_close(used->stream);
        else
            eddy_stream_abort(used->stream);
    }
    origin->lease_count--;
    if (list_is_empty(&lease->link) && !lease->wishes->skips_queue) {
        origin->busy_count--;
        origin->pool->busy_count--;
    }
    list_remove(&lease->link);
    *lease = (pool_lease){0};
    update_turn(origin);
    free_if_unused(origin);
}

/* The pool as a whole. */

client_pool *eddy_pool_new(eddy_loop *loop, const eddy_http_client_options *options,
                           const pool_events *events)
{
    client_pool *pool = eddy_alloc(sizeof *pool);
    if (!pool)
        return NULL;
    *pool = (client_pool){.loop = loop, .options = options, .events = events};
    list_init(&pool->idle);
    list_init(&pool->turns);
    return pool;
}

void eddy_pool_free(client_pool *pool)
{
    eddy_http_hold_context(&pool->tls, NULL);
    eddy_free(pool);
}

void eddy_pool_close_idle(client_pool *pool)
{
    while (!list_is_empty(&pool->idle))
        discard(OWNER_OF(pool->idle.next, connection, link));
}

void eddy_pool_set_tls(client_pool *pool, struct eddy_tls_context *context)
{
    eddy_http_hold_context(&pool->tls, context);
    pool->tls_changes++;
    eddy_pool_close_idle(pool);
}

void eddy_pool_end_tick(client_pool *pool)
{
    pool->tick++;
}
