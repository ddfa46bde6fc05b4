/* What opening a socket and sending to a group need of its state machine. */
#ifndef EDDY_HTTP_WEBSOCKET_SOCKET_H
#define EDDY_HTTP_WEBSOCKET_SOCKET_H

#include "layer.h"

/* A socket's place in a group. The socket frees it when it closes. */
typedef struct ws_member {
    list_link in_socket, in_group;
    eddy_websocket *socket;
    /* The group's, which also tells one group from another. */
    size_t *count;
} ws_member;

/* A client's handshake. It belongs to its call. */
typedef struct ws_opening {
    eddy_http_call *call;
    /* Frames that wait for the connection. */
    eddy_http_buffer early;
} ws_opening;

/* Makes a socket that has no stream yet. A server's has no `opening`. Fails with ENOMEM. */
eddy_websocket *eddy_ws_new(ws_layer *layer, const ws_settings *settings, ws_word protocol,
                            ws_opening *opening, void *arg);

/* Frees a socket that the program hasn't seen. */
void eddy_ws_discard(eddy_websocket *socket);

/* Gives a client what its handshake has agreed. Fails with -ENOMEM. */
int eddy_ws_agree(eddy_websocket *socket, ws_compression compression, ws_word protocol);

/* The handlers for a socket's stream, whose `arg` is the socket. */
extern const eddy_stream_handlers eddy_ws_stream_handlers;

/* Opens the socket on a stream that has those handlers. */
void eddy_ws_open(eddy_websocket *socket, eddy_stream *stream);

/* Raises `close` and frees the socket. `outcome` gives way to a failure that it knows of. */
void eddy_ws_conclude(eddy_websocket *socket, ws_outcome outcome);

const ws_profile *eddy_ws_profile_of(const eddy_websocket *socket);

/* Returns true until the socket begins to close. */
bool eddy_ws_is_open(const eddy_websocket *socket);

/* For all of a profile's sockets. The first closes them with 1001, at once if `is_overdue`. */
void eddy_ws_stop(ws_profile *profile, bool is_overdue);
void eddy_ws_dump(const ws_profile *profile, FILE *out);

/* As eddy_websocket_send(), for a message that has been checked. */
int eddy_ws_send(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size);

/*
 * Queues a whole frame, made without a context, on a server's socket that is open. With a `release`
 * it is as eddy_stream_write_owned(), and otherwise it copies.
 */
void eddy_ws_send_frame(eddy_websocket *socket, const char *frame, size_t size,
                        void (*release)(void *owner), void *owner);

/* Returns the socket's list of ws_member, or NULL if it has never had one. */
list_link *eddy_ws_memberships(const eddy_websocket *socket);

/* Returns a new member that is on that list. Fails with ENOMEM, and fails the socket too. */
ws_member *eddy_ws_member_new(eddy_websocket *socket);

/* Takes a member off both of its lists, and frees it. */
void eddy_ws_member_free(ws_member *member);

#endif
