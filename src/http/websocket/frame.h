/* The layout of a frame (RFC 6455, section 5). */
#ifndef EDDY_HTTP_WEBSOCKET_FRAME_H
#define EDDY_HTTP_WEBSOCKET_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The first byte. Text and binary are as in eddy_websocket_type. */
enum {
    FRAME_CONTINUATION = 0,
    FRAME_TEXT = 1,
    FRAME_BINARY = 2,
    FRAME_CLOSE = 8,
    FRAME_PING = 9,
    FRAME_PONG = 10,
    FRAME_IS_CONTROL = 0x08,
    FRAME_OPCODE = 0x0f,
    FRAME_RESERVED = 0x30,
    FRAME_COMPRESSED = 0x40,
    FRAME_FINAL = 0x80,
};

/* The second. */
enum {
    FRAME_LENGTH = 0x7f,
    FRAME_LENGTH_16 = 126,
    FRAME_LENGTH_64 = 127,
    FRAME_MASKED = 0x80,
};

enum {
    FRAME_KEY_SIZE = 4,
    FRAME_LONGEST_HEADER = 10 + FRAME_KEY_SIZE,
    FRAME_LONGEST_CONTROL = 125,
};

/* Writes a header, with `key` unless that is NULL, and returns where it ends. */
static inline char *frame_put_header(char *out, unsigned first, uint64_t length, const char *key)
{
    unsigned masked = key ? FRAME_MASKED : 0;
    *out++ = (char)first;
    if (length < FRAME_LENGTH_16) {
        *out++ = (char)(masked | length);
    } else {
        bool is_long = length > UINT16_MAX;
        *out++ = (char)(masked | (is_long ? FRAME_LENGTH_64 : FRAME_LENGTH_16));
        for (int shift = is_long ? 56 : 8; shift >= 0; shift -= 8)
            *out++ = (char)(length >> shift);
    }
    if (!key)
        return out;
    memcpy(out, key, FRAME_KEY_SIZE);
    return out + FRAME_KEY_SIZE;
}

/* Returns true for a close code that may be on the wire. */
static inline bool frame_is_close_code(int code)
{
    return (code >= 1000 && code <= 1003) || (code >= 1007 && code <= 1014) ||
           (code >= 3000 && code <= 4999);
}

#endif
