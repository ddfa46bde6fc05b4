/* What a socket server is made of, and what the files that implement it offer each other. */
#ifndef EDDY_NET_SERVER_STATE_H
#define EDDY_NET_SERVER_STATE_H

#include "binding.h"
#include "completions.h"
#include "hub.h"

#include <sys/types.h>

/* After its `close` event it lingers, unseen, while connections or an operation point to it. */
struct eddy_server {
    /* OPERATION_* bits. First, because its address stands for the server in an accept. */
    uint32_t operation;
    struct stream_group group;
    /* NULL after the `close` event. */
    eddy_emitter *emitter;
    struct binding listener;
    size_t max_connections;
    eddy_server *previous, *next;
    /* Connections that an accept operation has taken, and that have yet to be emitted. */
    int *held;
    size_t held_first, held_count, held_capacity;
    /* A failure of that operation, to be handled in the I/O phase. */
    int noted_error;
    /* When to try again, or 0 unless it is backing off after a failure. */
    eddy_ns retry_at;
    /* Until when another failure counts as part of the one that was reported. */
    eddy_ns quiet_until;
    /* How many connections to accept in one turn, and for how many turns to keep to that. */
    unsigned burst, steady_turns;
    bool paused, closing, has_reader, polled, error_reported, retry_is_work;
};

/* accept.c */

/* Starts or stops accepting, to match the server's state. */
int eddy_accept_update(eddy_server *server);
/* As above, but a failure is emitted and retried later. */
void eddy_accept_adjust(eddy_server *server);
/* Emits the held connections and errors. */
void eddy_accept_serve(eddy_server *server);
void eddy_accept_drop_held(eddy_server *server);
/* A result of the accept operation. It only takes note. */
void eddy_server_note_accept(eddy_server *server, int result, bool last);
void eddy_server_lost_connection(eddy_server *server);

/* server.c */

/* Has the server looked at in the I/O phase or, once it is closing, in the close phase. */
void eddy_server_make_due(eddy_server *server);
void eddy_servers_serve(struct hub *hub, bool closing);
void eddy_servers_restart(struct hub *hub, bool forked);
void eddy_servers_close(struct hub *hub);
void eddy_servers_dump(const struct hub *hub, FILE *out);

#endif
