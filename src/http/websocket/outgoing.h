/* What goes into the frames that are sent: checked, compressed, or a code and a reason. */
#ifndef EDDY_HTTP_WEBSOCKET_OUTGOING_H
#define EDDY_HTTP_WEBSOCKET_OUTGOING_H

#include "layer.h"

typedef struct ws_outgoing {
    /* The frame's first byte. */
    unsigned first;
    const char *data;
    size_t size;
} ws_outgoing;

/* Fails with -EINVAL or -EILSEQ unless the program's message may be sent. */
int eddy_ws_check_message(const ws_layer *layer, eddy_websocket_type type, const void *data,
                          size_t size);

/* Returns the window with which to compress `size` bytes, or 0 to send them as they are. */
static inline unsigned window_for(const ws_compression *agreed, size_t size)
{
    /* Without a context, short messages don't shrink. */
    bool packs = agreed->window >= WINDOW_LEAST_USABLE && size >= (agreed->keeps_context ? 1 : 64);
    return packs ? agreed->window : 0;
}

/*
 * Compresses a message, which then lasts until the next call. It uses the shared compressor or, if
 * `own` isn't NULL, that one with its context, which it makes if need be. Fails with -ENOMEM.
 */
int eddy_ws_pack(ws_layer *layer, unsigned window, ws_deflater **own, ws_outgoing *message);

/* Writes a Close frame's payload, with as much of `reason` as may be sent, and returns its size. */
size_t eddy_ws_put_close(char payload[FRAME_LONGEST_CONTROL], int code, const char *reason);

#endif
