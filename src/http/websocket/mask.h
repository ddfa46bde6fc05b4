/* Masking a payload (RFC 6455, section 5.3). */
#ifndef EDDY_HTTP_WEBSOCKET_MASK_H
#define EDDY_HTTP_WEBSOCKET_MASK_H

#include "frame.h"

enum {
    /* From this size on, wider instructions are worth a call. */
    MASK_LONG = 512
};

/* Masks whole blocks of `width` bytes from `at` on, and adds all of their bits to `bits`. */
#define MASK_BLOCKS(width, out, data, size, key, at, bits)                                         \
    do {                                                                                           \
        typedef uint32_t block __attribute__((vector_size(width)));                                \
        uint32_t word;                                                                             \
        memcpy(&word, key, sizeof word);                                                           \
        block seen = {0}, keys = seen + word, bytes;                                               \
        for (; (size) - (at) >= sizeof bytes; (at) += sizeof bytes) {                              \
            memcpy(&bytes, (data) + (at), sizeof bytes);                                           \
            seen |= bytes ^= keys;                                                                 \
            memcpy((out) + (at), &bytes, sizeof bytes);                                            \
        }                                                                                          \
        for (size_t i = 0; i < sizeof seen / sizeof word; i++)                                     \
            (bits) |= seen[i];                                                                     \
    } while (0)

/* Does what it can of a long payload, as MASK_BLOCKS() does, and returns how much that was. */
size_t eddy_ws_mask_wide(char *out, const char *data, size_t size, const char *key, uint32_t *bits);

/* Copies bytes, masked or unmasked with `key`. Returns true if the copy is all ASCII. */
static inline bool frame_mask(char *out, const char *data, size_t size, const char *key)
{
    uint32_t bits = 0;
    size_t at = size < MASK_LONG ? 0 : eddy_ws_mask_wide(out, data, size, key, &bits);
    MASK_BLOCKS(16, out, data, size, key, at, bits);
    for (; at < size; at++) {
        out[at] = (char)(data[at] ^ key[at % FRAME_KEY_SIZE]);
        bits |= (unsigned char)out[at];
    }
    return !(bits & 0x80808080U);
}

#endif
