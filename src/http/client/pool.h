/*
 * A client's connections: the limits on them and the queue for one, making them, and keeping them
 * between calls. Origins take turns.
 */
#ifndef EDDY_HTTP_CLIENT_POOL_H
#define EDDY_HTTP_CLIENT_POOL_H

#include "base/list.h"
#include "url.h"

#include <eddy/http_client.h>

typedef struct client_pool client_pool;

/* What a call wants of its connection. */
typedef struct pool_wishes {
    const eddy_http_url *url;
    /* Empty for the URL's own. */
    const char *address;
    eddy_ns connect_timeout, silence_timeout;
    bool skips_queue;
} pool_wishes;

/* A place in an origin's queue, and then the use of a connection. Zeroed, it is neither. */
typedef struct pool_lease {
    /* NULL until eddy_pool_connect(). Its handlers and its timeout are the pool's. */
    eddy_stream *stream;
    bool is_connected, is_reused;

    /* The pool's own. */
    list_link link;
    struct pool_origin *origin;
    const pool_wishes *wishes;
} pool_lease;

/* What happens on a leased connection. Each may end the lease. */
typedef struct pool_events {
    void (*data)(pool_lease *lease, const char *data, size_t size);
    void (*drain)(pool_lease *lease);
    /* No byte has moved for `silence_timeout`. */
    void (*silence)(pool_lease *lease);
    /* The connection is over, in order if `error` is 0. This one must end the lease. */
    void (*end)(pool_lease *lease, int error, const char *message);
    /* As the stream's event of that name. */
    void (*bulk)(pool_lease *lease);
} pool_events;

/* `options` has its defaults filled in. It and `events` must outlast the pool. */
client_pool *eddy_pool_new(eddy_loop *loop, const eddy_http_client_options *options,
                           const pool_events *events);

/* There must be no lease and no idle connection. */
void eddy_pool_free(client_pool *pool);

void eddy_pool_close_idle(client_pool *pool);

/* No connection from before is used again. After NULL, no secure connection is made at all. */
void eddy_pool_set_tls(client_pool *pool, struct eddy_tls_context *context);

/*
 * Asks for a turn at the URL's origin: at the queue's front, if `is_urgent`. Returns 1 if it is the
 * lease's turn now, 0 if it is to wait, or -ENOMEM. `wishes` must outlast the lease.
 */
int eddy_pool_join(client_pool *pool, pool_lease *lease, const pool_wishes *wishes, bool is_urgent);

/* Returns a lease whose turn has come through the end of another, or NULL. */
pool_lease *eddy_pool_next_turn(client_pool *pool);

typedef enum pool_reuse {
    POOL_NEW_CONNECTION,
    /* An idle one will do, once the kernel has said that nothing has happened to it. */
    POOL_CHECKED_CONNECTION,
    /* The request can be sent again, so one that was in use a moment ago needs no check. */
    POOL_ANY_CONNECTION,
} pool_reuse;

/* Gives a connection to a lease whose turn it is. Fails as eddy_connect() does. */
int eddy_pool_connect(pool_lease *lease, pool_reuse reuse);

/* Counts the server's silence from now. */
void eddy_pool_restart_silence(pool_lease *lease);

/*
 * Takes the connection out of the pool, with `input` put back, and leaves the lease without one.
 * Fails with EINVAL, EPIPE or ENOMEM.
 */
eddy_stream *eddy_pool_hand_over(pool_lease *lease, eddy_http_view input,
                                 const eddy_stream_handlers *handlers, void *arg);

typedef enum pool_fate {
    POOL_KEEP,
    POOL_CLOSE,
    /* Sends no more, and shows the server that what it has got isn't whole. */
    POOL_ABORT,
} pool_fate;

/* Ends a lease in any state, and leaves it zeroed. */
void eddy_pool_leave(pool_lease *lease, pool_fate fate);

/* Call this at the end of a tick in which a lease has ended. */
void eddy_pool_end_tick(client_pool *pool);

#endif
