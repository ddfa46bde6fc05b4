/* Looking at 16 bytes of text at once. Each test gives a bit for each byte, the first lowest. */
#ifndef EDDY_HTTP_BLOCKS_H
#define EDDY_HTTP_BLOCKS_H

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum {
    BLOCK_SIZE = 16
};

typedef uint8_t text_block __attribute__((vector_size(BLOCK_SIZE)));
typedef int8_t signed_block __attribute__((vector_size(BLOCK_SIZE)));
typedef uint64_t word_pair __attribute__((vector_size(BLOCK_SIZE)));

/* Takes the result of comparing blocks. */
static inline unsigned bits_of(text_block matches)
{
#ifdef __SSE2__
    return (unsigned)_mm_movemask_epi8((__m128i)matches);
#else
    /* The product adds a word's bytes up in its highest, in whichever order they lie. */
    const text_block weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    const uint64_t ones = UINT64_MAX / 255;
    word_pair words = (word_pair)(matches & weights);
    return (unsigned)(words[0] * ones >> 56 | words[1] * ones >> 56 << 8);
#endif
}

static inline text_block outside(text_block bytes, uint8_t lowest, uint8_t highest)
{
    /* Moved so that the range starts at -128, since SSE2 compares only signed bytes. */
    signed_block moved = (signed_block)(bytes + (uint8_t)(128 - lowest));
    return (text_block)(moved > (int8_t)(highest - lowest - 128));
}

/* Kinds of bytes. Each is the usual part of what the grammar allows. */
typedef enum usual_kind {
    /* Letters and hyphens. */
    USUAL_IN_NAME,
    /* All but control characters. */
    USUAL_IN_VALUE,
    /* Visible ASCII. */
    USUAL_IN_TARGET,
    /* Small letters, digits, dots and hyphens. */
    USUAL_IN_HOST,
    USUAL_IN_NUMBER,
} usual_kind;

static inline unsigned unusual_in(text_block bytes, usual_kind kind)
{
    switch (kind) {
    case USUAL_IN_NAME:
        return bits_of(outside(bytes | 0x20, 'a', 'z') & ~(text_block)(bytes == '-'));
    case USUAL_IN_VALUE:
        return bits_of((text_block)((bytes < ' ') | (bytes == 0x7f)));
    case USUAL_IN_TARGET:
        return bits_of(outside(bytes, '!', '~'));
    case USUAL_IN_HOST:
        return bits_of(outside(bytes, 'a', 'z') &
                       (outside(bytes, '-', '9') | (text_block)(bytes == '/')));
    default:
        return bits_of(outside(bytes, '0', '9'));
    }
}

static inline text_block block_at(const char *at)
{
    text_block bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

/* For the block at `at`, where what lies past `end` is unusual. The last block must be readable. */
static inline unsigned unusual_at(const char *at, const char *end, usual_kind kind)
{
    const char *last = end - BLOCK_SIZE;
    if (likely(at <= last))
        return unusual_in(block_at(at), kind);
    return (unusual_in(block_at(last), kind) | ~0U << BLOCK_SIZE) >> (at - last) & 0xffff;
}

/* Returns the first unusual byte, or `end`, with the same condition. */
static inline const char *skip_usual(const char *at, const char *end, usual_kind kind)
{
    for (;; at += BLOCK_SIZE) {
        unsigned unusual = unusual_at(at, end, kind);
        if (likely(unusual != 0))
            return at + __builtin_ctz(unusual);
    }
}

/* Returns true for text that has only usual bytes, and at least one. It reads nothing else. */
static inline bool is_usual(const char *text, size_t size, usual_kind kind)
{
    if (size > BLOCK_SIZE)
        return skip_usual(text, text + size, kind) == text + size;
    uint64_t first, last;
    if (size >= sizeof first) {
        memcpy(&first, text, sizeof first);
        memcpy(&last, text + size - sizeof last, sizeof last);
    } else if (size >= sizeof(uint32_t)) {
        uint32_t start, ending;
        memcpy(&start, text, sizeof start);
        memcpy(&ending, text + size - sizeof ending, sizeof ending);
        first = last = (uint64_t)start << 32 | ending;
    } else if (size) {
        uint64_t few = (uint64_t)(uint8_t)text[0] * 0x101 << 16 |
                       (uint64_t)(uint8_t)text[size / 2] << 8 | (uint8_t)text[size - 1];
        first = last = few << 32 | few;
    } else {
        return false;
    }
    return !unusual_in((text_block)(word_pair){first, last}, kind);
}

#endif
