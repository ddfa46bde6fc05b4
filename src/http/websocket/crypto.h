/* What WebSocket needs of cryptography, all of it from libraries and the system. */
#ifndef EDDY_HTTP_WEBSOCKET_CRYPTO_H
#define EDDY_HTTP_WEBSOCKET_CRYPTO_H

#include <stddef.h>

enum {
    SHA1_SIZE = 20
};

/* Fails with -ENOTSUP if the build or the library has no SHA-1. */
int eddy_ws_sha1(const char *data, size_t size, unsigned char *digest);

/* Fills `out` with unpredictable bytes, or fails with the system's error. */
int eddy_ws_random(void *out, size_t size);

#endif
