#include "utf8.h"

#include <stdint.h>
#include <string.h>

/* Each state is a place in a row of the table, where six bits hold the state that follows it. */
enum {
    NEEDS_1 = 12,
    NEEDS_2 = 18,
    NEEDS_3 = 24,
    /* These limit the next byte, against long forms, surrogates and what lies past U+10FFFF. */
    AFTER_E0 = 30,
    AFTER_ED = 36,
    AFTER_F0 = 42,
    AFTER_F4 = 48,
    STATE_BITS = 63,
};

#define MOVE(byte, low, high, from, to)                                                            \
    ((uint64_t)((byte) >= (low) && (byte) <= (high)) * (to) << (from))

/* The table of RFC 3629, section 4. */
#define ROW(b)                                                                                     \
    (MOVE(b, 0x00, 0x7f, UTF8_WHOLE, UTF8_WHOLE) | MOVE(b, 0xc2, 0xdf, UTF8_WHOLE, NEEDS_1) |      \
     MOVE(b, 0xe0, 0xe0, UTF8_WHOLE, AFTER_E0) | MOVE(b, 0xe1, 0xec, UTF8_WHOLE, NEEDS_2) |        \
     MOVE(b, 0xed, 0xed, UTF8_WHOLE, AFTER_ED) | MOVE(b, 0xee, 0xef, UTF8_WHOLE, NEEDS_2) |        \
     MOVE(b, 0xf0, 0xf0, UTF8_WHOLE, AFTER_F0) | MOVE(b, 0xf1, 0xf3, UTF8_WHOLE, NEEDS_3) |        \
     MOVE(b, 0xf4, 0xf4, UTF8_WHOLE, AFTER_F4) | MOVE(b, 0x80, 0xbf, NEEDS_1, UTF8_WHOLE) |        \
     MOVE(b, 0x80, 0xbf, NEEDS_2, NEEDS_1) | MOVE(b, 0x80, 0xbf, NEEDS_3, NEEDS_2) |               \
     MOVE(b, 0xa0, 0xbf, AFTER_E0, NEEDS_1) | MOVE(b, 0x80, 0x9f, AFTER_ED, NEEDS_1) |             \
     MOVE(b, 0x90, 0xbf, AFTER_F0, NEEDS_2) | MOVE(b, 0x80, 0x8f, AFTER_F4, NEEDS_2))
#define ROWS_4(b)  ROW(b), ROW((b) + 1), ROW((b) + 2), ROW((b) + 3)
#define ROWS_16(b) ROWS_4(b), ROWS_4((b) + 4), ROWS_4((b) + 8), ROWS_4((b) + 12)
#define ROWS_64(b) ROWS_16(b), ROWS_16((b) + 16), ROWS_16((b) + 32), ROWS_16((b) + 48)

static const uint64_t rows[256] = {ROWS_64(0), ROWS_64(64), ROWS_64(128), ROWS_64(192)};

static inline unsigned walk(uint64_t state, const char *data, size_t size)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < size; i++)
        state = rows[(unsigned char)data[i]] >> (state & STATE_BITS);
    return state & STATE_BITS;
}

unsigned eddy_ws_check_utf8(unsigned state, const char *data, size_t size)
{
    uint64_t words[4];
    for (; size >= sizeof words; data += sizeof words, size -= sizeof words) {
        memcpy(words, data, sizeof words);
        uint64_t bits = words[0] | words[1] | words[2] | words[3];
        if (state != UTF8_WHOLE || (bits & 0x8080808080808080U))
            state = walk(state, data, sizeof words);
    }
    return walk(state, data, size);
}
