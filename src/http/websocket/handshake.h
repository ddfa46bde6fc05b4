/* The header values of the opening handshake. It knows nothing of requests or sockets. */
#ifndef EDDY_HTTP_WEBSOCKET_HANDSHAKE_H
#define EDDY_HTTP_WEBSOCKET_HANDSHAKE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With their terminators. */
enum {
    KEY_SIZE = 25,
    PROOF_SIZE = 29,
    EXTENSION_SIZE = 160,
};

/* Part of a string. */
typedef struct ws_word {
    const char *data;
    size_t size;
} ws_word;

/* What was agreed about compression, as one side sees it. Zeroed, it is none. */
typedef struct ws_compression {
    /* The most that this side may use, or 0. */
    uint8_t window;
    bool keeps_context, peer_keeps_context;
} ws_compression;

/* Makes a value for Sec-WebSocket-Key, or fails as eddy_ws_random() does. */
int eddy_ws_make_key(char key[KEY_SIZE]);

bool eddy_ws_is_key(const char *text);

/* Makes the Sec-WebSocket-Accept for a valid key, or fails as eddy_ws_sha1() does. */
int eddy_ws_prove(const char *key, char proof[PROOF_SIZE]);

/* Takes the next item off a list with commas, or returns false. `*list` may be NULL. */
bool eddy_ws_next_item(const char **list, ws_word *item);

/* Returns true if the list has exactly that item. */
bool eddy_ws_list_has(const char *list, ws_word item);

/* Returns true if a page from `origin` may connect to `host`. `allowed` may be NULL. */
bool eddy_ws_allows_origin(const char *origin, const char *host, const char *allowed);

/* These fail with -EINVAL, and name the item that is wrong. */
int eddy_ws_check_protocols(const char *list);
int eddy_ws_check_origins(const char *list);

/* Accepts the first offer in a Sec-WebSocket-Extensions that can be met, or returns false. */
bool eddy_ws_answer_offers(const char *offers, bool keeps_context, ws_compression *agreed,
                           char answer[EXTENSION_SIZE]);

/* A client's offer, and its reading of the answer, which is false for one that it must refuse. */
const char *eddy_ws_offer(bool keeps_context);
bool eddy_ws_read_answer(const char *answer, bool keeps_context, ws_compression *agreed);

#endif
