#include "syntax.h"

#include "base/compiler.h"

/* Sums of the classes in syntax.h, 32 characters to a row. */
/* clang-format off */
const uint8_t eddy_http_char_classes[256] = {
    0, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
    2, 7, 2, 3, 7, 3, 7, 7, 6, 6, 7, 7, 6, 7, 7, 2, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 2, 6, 2, 6, 2, 2,
    2, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 2, 2, 2, 3, 7,
    3, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 7, 2, 3, 2, 7, 0,
    2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
    2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
    2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
    2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2,
};
/* clang-format on */

bool eddy_http_is_token(const char *text)
{
    return *text && !text[eddy_http_span(text, EDDY_HTTP_TOKEN_CHAR)];
}

bool eddy_http_is_value(const char *text)
{
    return !text[eddy_http_span(text, EDDY_HTTP_VALUE_CHAR)];
}

int eddy_http_escape_value(const char *at, const char *end)
{
    if (end - at < 3 || *at != '%' || eddy_http_hex_value(at[1]) < 0 ||
        eddy_http_hex_value(at[2]) < 0)
        return -1;
    return eddy_http_hex_value(at[1]) * 16 + eddy_http_hex_value(at[2]);
}

static inline const char *skip_host(const char *at, const char *end, bool in_brackets)
{
    for (;; at++) {
        at += eddy_http_span(at, EDDY_HTTP_HOST_CHAR);
        if (at >= end)
            return end;
        if (!(in_brackets && *at == ':') && (*at != '%' || eddy_http_escape_value(at, end) < 0))
            return at;
    }
}

bool eddy_http_is_authority(const char *text, size_t size)
{
    const char *end = text + size, *at;
    if (size && *text == '[') {
        at = skip_host(text + 1, end, true);
        if (at == text + 1 || at == end || *at++ != ']')
            return false;
    } else {
        at = skip_host(text, end, false);
    }
    if (at < end && *at++ != ':')
        return false;
    while (at < end && eddy_http_is_digit(*at))
        at++;
    return at == end;
}

/* Inlined, it would cost every header some registers. */
NOINLINE bool eddy_http_list_has(const char *list, const char *word)
{
    size_t size;
    for (const char *item; (item = eddy_http_take_item(&list, &size));)
        if (eddy_http_equals(item, size, word))
            return true;
    return false;
}

bool eddy_http_parse_number(const char *text, size_t size, uint64_t *number)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        if (!eddy_http_is_digit(text[i]) || value > (uint64_t)(INT64_MAX - (text[i] - '0')) / 10)
            return false;
        value = value * 10 + (uint64_t)(text[i] - '0');
    }
    *number = value;
    return size > 0;
}

bool eddy_http_take_number(const char **at, uint64_t *number)
{
    size_t size = strspn(*at, "0123456789");
    if (!eddy_http_parse_number(*at, size, number))
        *number = INT64_MAX;
    *at += size;
    return size;
}

size_t eddy_http_percent_decode(char *out, const char *text, size_t size, bool plus_is_space)
{
    size_t written = 0;
    for (const char *end = text + size; text < end; text++) {
        int escaped = eddy_http_escape_value(text, end);
        if (escaped > 0) {
            out[written++] = (char)escaped;
            text += 2;
        } else {
            out[written++] = (char)(plus_is_space && *text == '+' ? ' ' : *text);
        }
    }
    return written;
}

const char eddy_http_base64_digits[] =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *eddy_http_put_base64(char *out, const unsigned char *data, size_t size)
{
    const char *digits = eddy_http_base64_digits;
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++)
            group = group << 8 | (i < size ? data[i] : 0);
        for (size_t i = 0; i < 4; i++)
            *out++ = (char)(at + i <= size ? digits[group >> (18 - 6 * i) & 63] : '=');
    }
    return out;
}
