/* Checking UTF-8 that comes in pieces. */
#ifndef EDDY_HTTP_WEBSOCKET_UTF8_H
#define EDDY_HTTP_WEBSOCKET_UTF8_H

#include <stddef.h>

/* Any other state is inside a character. */
enum {
    UTF8_BROKEN = 0,
    UTF8_WHOLE = 6,
};

/* Returns the state after `data`. It is broken from the first byte that no ending could mend. */
unsigned eddy_ws_check_utf8(unsigned state, const char *data, size_t size);

#endif
