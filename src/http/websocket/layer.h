/* What the sockets of one loop share: settings, a spare reader, compressors and random bytes. */
#ifndef EDDY_HTTP_WEBSOCKET_LAYER_H
#define EDDY_HTTP_WEBSOCKET_LAYER_H

#include "../server/guest.h"
#include "handshake.h"
#include "reader.h"

#include <eddy/http_websocket.h>
#include <eddy/layer.h>

enum {
    RANDOM_BLOCK = 2048,
    MOST_ROOM_AHEAD = 16 * 1024,
};

typedef struct ws_layer {
    eddy_loop *loop;
    /* Profiles are newest first. */
    list_link profiles, groups;
    /* A socket borrows it for each read, and keeps it only while a message is unfinished. */
    ws_reader *spare;
    /* The text that a `message` handler is looking at, which needs no second check. */
    const eddy_http_buffer *checked;
    /* The socket that is being read, until it first sends, and how much input is left. */
    const eddy_websocket *replier;
    size_t input_left;
    /* For sockets without a context, by window; and the output of the last compression. */
    ws_deflater *deflaters[WINDOW_MOST + 1];
    eddy_http_buffer packed;
    /* One of the above has been needed since the last trim. */
    bool is_in_use;
    /* A stream's failure, between its `error` and its `close`. */
    ws_outcome failure;
    char failure_text[256];
    size_t random_left;
    char random[RANDOM_BLOCK];
} ws_layer;

/* A socket's settings. Two are compared as bytes, so start from eddy_ws_settings_init(). */
typedef struct ws_settings {
    /* NULL for a client. */
    eddy_http_server *server;
    eddy_websocket_handlers handlers;
    /* With the defaults filled in, and without the pointers. */
    eddy_websocket_options options;
    ws_compression compression;
} ws_settings;

/* Sockets with the same settings share one of these, so that each needs few bytes of its own. */
typedef struct ws_profile {
    ws_layer *layer;
    ws_rules rules;
    ws_settings settings;
    list_link link, sockets;
    http_guest guest;
    /* A parent process has the same connections. */
    bool is_inherited;
    char protocol[];
} ws_profile;

/* Fails with ENOMEM, or ECANCELED while the loop is being freed. */
ws_layer *eddy_ws_layer(eddy_loop *loop);

/*
 * Has eddy_loop_free() tell the sockets before it closes their streams, though a client may have
 * made this layer before the loop's first stream. Call it once there is one. Fails with -ENOMEM.
 */
int eddy_ws_precede_streams(ws_layer *layer);

/* Checks the program's arguments, and gives its options in full. Fails with -EINVAL or -ENOTSUP. */
int eddy_ws_settings_init(ws_settings *settings, eddy_websocket_options *options,
                          const eddy_websocket_options *given,
                          const eddy_websocket_handlers *handlers);

/* Finds or makes a profile, for a socket that joins it at once. Fails with ENOMEM. */
ws_profile *eddy_ws_profile(ws_layer *layer, const ws_settings *settings, ws_word protocol);

/* Frees the profile if it has no sockets, which may raise its server's `close`. */
void eddy_ws_profile_release(ws_profile *profile);

static inline void layer_note_use(ws_layer *layer)
{
    if (!layer->is_in_use)
        eddy_request_trim(layer->loop);
    layer->is_in_use = true;
}

/* Returns how much room to reserve beyond a frame, so that the replies to one read lie together. */
static inline size_t layer_take_room_ahead(ws_layer *layer, const eddy_websocket *socket)
{
    if (layer->replier != socket)
        return 0;
    layer->replier = NULL;
    return layer->input_left < MOST_ROOM_AHEAD ? layer->input_left : 0;
}

/* Returns a new masking key, which lasts until the next call, or NULL. */
const char *eddy_ws_next_key(ws_layer *layer);

void eddy_ws_reader_free(ws_reader *reader);

#endif
