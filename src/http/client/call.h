/* Calls, as their client sees them. */
#ifndef EDDY_HTTP_CLIENT_CALL_H
#define EDDY_HTTP_CLIENT_CALL_H

#include "../message/reader.h"
#include "pool.h"

#include <stdio.h>

/* What all the calls of a loop share. */
typedef struct call_store {
    /* Groups with something to do in the close phase. */
    list_link due;
    /* Calls that are over are kept with their buffers, so that a steady load allocates nothing. */
    list_link spare;
    /* `unneeded_count` of them haven't been taken since the last trim. */
    size_t spare_count, unneeded_count;
    uint64_t last_id;
} call_store;

/* The calls of one client. */
typedef struct call_group {
    list_link due_link;
    eddy_loop *loop;
    call_store *store;
    eddy_http_client_options options;
    eddy_http_limits limits;
    client_pool *pool;
    /* Settled calls wait for their `done`. */
    list_link running, settled;
} call_group;

/* `options` has its defaults filled in. Fails with -ENOMEM. */
int eddy_calls_init(call_group *group, eddy_loop *loop, call_store *store,
                    const eddy_http_client_options *options);

/* As eddy_http_call_start(). */
eddy_http_call *eddy_calls_start(call_group *group, const char *url,
                                 const eddy_http_call_options *options,
                                 const eddy_http_call_handlers *handlers, void *arg);

/* As eddy_stream_splice(), for the request's body. The call can't be sent again afterwards. */
size_t eddy_http_call_splice(eddy_http_call *call, eddy_stream *from, uint64_t most);

/* Fails every call with -ECANCELED, closes every connection, and makes the group due. */
void eddy_calls_abandon(call_group *group, const char *reason);

/*
 * For a group that was taken from `due`: sends the calls whose turn has come, and runs `done` for
 * those that are settled. That may make it due again.
 */
void eddy_calls_advance(call_group *group);

void eddy_calls_dump(const call_group *group, FILE *out);

/* Frees the last `count` spare calls that would be taken. */
void eddy_calls_free_spare(call_store *store, size_t count);

#endif
