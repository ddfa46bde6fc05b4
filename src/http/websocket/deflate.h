/* Compressing and inflating messages (RFC 7692, section 7.2), on zlib. */
#ifndef EDDY_HTTP_WEBSOCKET_DEFLATE_H
#define EDDY_HTTP_WEBSOCKET_DEFLATE_H

#include "../message/buffer.h"
#include "fault.h"

#include <stdbool.h>

enum {
    /* A window's size is given as a power of two. zlib can't compress with the protocol's least. */
    WINDOW_LEAST = 8,
    WINDOW_LEAST_USABLE = 9,
    WINDOW_MOST = 15,
};

typedef struct ws_deflater ws_deflater;
typedef struct ws_inflater ws_inflater;

/* Fails with -ENOTSUP in a build without zlib. None of the rest then does anything. */
int eddy_ws_check_zlib(void);

/* Fails with ENOMEM. One that keeps its context is a socket's own, so it is made small. */
ws_deflater *eddy_ws_deflater_new(unsigned window, bool keeps_context);
void eddy_ws_deflater_forget(ws_deflater *deflater);
void eddy_ws_deflater_free(ws_deflater *deflater);

/* Replaces the contents of `out` with a message that isn't empty, compressed. Fails with -ENOMEM.
 */
int eddy_ws_deflate(ws_deflater *deflater, const char *data, size_t size, eddy_http_buffer *out);

/* Readies `*inflater` for a message, and makes it if it is NULL. */
ws_fault eddy_ws_inflate_begin(ws_inflater **inflater, bool keeps_context);

/* These append to `out`, up to a size of `limit`. */
ws_fault eddy_ws_inflate(ws_inflater *inflater, const char *data, size_t size,
                         eddy_http_buffer *out, size_t limit);
ws_fault eddy_ws_inflate_end(ws_inflater *inflater, eddy_http_buffer *out, size_t limit);

void eddy_ws_inflater_free(ws_inflater *inflater);

#endif
