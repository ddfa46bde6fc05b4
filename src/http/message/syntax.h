/* The small grammars of RFC 9110 and RFC 3986. None of them depends on the locale. */
#ifndef EDDY_HTTP_SYNTAX_H
#define EDDY_HTTP_SYNTAX_H

#include "buffer.h"

#include "base/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
    EDDY_HTTP_TOKEN_CHAR = 1,
    EDDY_HTTP_VALUE_CHAR = 2,
    /* Unreserved or a sub-delimiter. */
    EDDY_HTTP_HOST_CHAR = 4,
    /* The most that eddy_http_put_number() writes. */
    EDDY_HTTP_NUMBER_SIZE = 20,
};

extern const uint8_t eddy_http_char_classes[256];

static inline bool eddy_http_char_is(char c, unsigned class)
{
    return eddy_http_char_classes[(unsigned char)c] & class;
}

static inline bool eddy_http_is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool eddy_http_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Returns how many characters of `class` the string starts with. */
static inline size_t eddy_http_span(const char *text, unsigned class)
{
    /* The inner loop is there to be unrolled. */
    for (size_t size = 0;; size += 8) {
        for (size_t i = 0; i < 8; i++) {
            if (!eddy_http_char_is(text[size + i], class))
                return size + i;
        }
    }
}

static inline char eddy_http_lower(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

/* Returns -1 for a character that isn't a hexadecimal digit. */
static inline int eddy_http_hex_value(char c)
{
    if (eddy_http_is_digit(c))
        return c - '0';
    c = eddy_http_lower(c);
    return c >= 'a' && c <= 'f' ? c - 'a' + 10 : -1;
}

static inline bool eddy_http_status_has_body(int status)
{
    return status >= 200 && status != 204 && status != 304;
}

/* For 4 or 8 bytes. If `word` is a constant, so is all but the last step. */
static inline bool eddy_http_part_equals(const char *text, const char *word, size_t size)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t have = 0, want = 0;
    memcpy(&have, text, size);
    memcpy(&want, word, size);
    uint64_t small = (want | ones * 0x20) & ones * 0x7f;
    uint64_t letters = (small + ones * (0x80 - 'a')) & ~(small + ones * (0x7f - 'z')) & ~want;
    uint64_t case_bits = (letters & ones * 0x80) >> 2;
    return (have | case_bits) == (want | case_bits);
}

static inline bool eddy_http_same_letters(const char *one, const char *other, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (eddy_http_lower(one[i]) != eddy_http_lower(other[i]))
            return false;
    }
    return true;
}

/* Compares `size` bytes with a whole string, in any letter case. */
static ALWAYS_INLINE bool eddy_http_equals(const char *text, size_t size, const char *word)
{
    size_t word_size = strlen(word);
    if (size != word_size)
        return false;
    if (__builtin_constant_p(word_size) && word_size >= 4 && word_size <= 24) {
        size_t step = word_size < 8 ? 4 : 8, last = word_size - step;
        return eddy_http_part_equals(text, word, step) &&
               (last <= step || eddy_http_part_equals(text + step, word + step, step)) &&
               eddy_http_part_equals(text + last, word + last, step);
    }
    return eddy_http_same_letters(text, word, size);
}

/* As eddy_http_put(), for a string without its terminator. */
static inline char *eddy_http_put_text(char *out, const char *text)
{
    return eddy_http_put(out, text, strlen(text));
}

/* As the two above, for a number in base 10 or 16. */
static inline char *eddy_http_put_number(char *out, uint64_t number, unsigned base)
{
    static const char digits[] = "0123456789abcdef";
    char *end = out + 1;
    for (uint64_t most = number / base, power = 1; power <= most; power *= base)
        end++;
    for (char *digit = end - 1; digit != out; number /= base)
        *digit-- = digits[number % base];
    *out = digits[number];
    return end;
}

extern const char eddy_http_base64_digits[];

/* The same again, for bytes in base64, with its padding. */
char *eddy_http_put_base64(char *out, const unsigned char *data, size_t size);

bool eddy_http_is_token(const char *text);

/* Returns true if the string can be a field's value or a reason phrase. */
bool eddy_http_is_value(const char *text);

/* Returns true if part of a string is "host" or "host:port". A host may be empty or in brackets. */
bool eddy_http_is_authority(const char *text, size_t size);

/* Moves past a comma list's next item, and returns that with its size, or NULL at the end. */
static inline const char *eddy_http_take_item(const char **list, size_t *size)
{
    const char *item = *list;
    while (*item == ',' || eddy_http_is_blank(*item))
        item++;
    const char *end = item;
    while (*end && *end != ',')
        end++;
    *list = end;
    while (end != item && eddy_http_is_blank(end[-1]))
        end--;
    *size = (size_t)(end - item);
    return *item ? item : NULL;
}

/* Returns true if a comma list, such as the value of Connection, has `word` in any letter case. */
bool eddy_http_list_has(const char *list, const char *word);

/* Reads one or more decimal digits, and nothing else, that fit in 63 bits. */
bool eddy_http_parse_number(const char *text, size_t size, uint64_t *number);

/* Moves past a string's digits, and returns true if it has any. None or too many give INT64_MAX. */
bool eddy_http_take_number(const char **at, uint64_t *number);

/* Returns the byte that a %XX at `at` stands for, or -1 if there is none. */
int eddy_http_escape_value(const char *at, const char *end);

/*
 * Decodes %XX into `out`, which may be `text`, and returns the size, which is no greater. It adds
 * no terminator. A malformed escape stays as it is, and so does %00, which would cut a string
 * short.
 */
size_t eddy_http_percent_decode(char *out, const char *text, size_t size, bool plus_is_space);

#endif
