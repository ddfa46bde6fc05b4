#include "chunks.h"

#include "syntax.h"

typedef eddy_http_chunk_place place;

static place oddly(eddy_http_chunk_line *line, place next)
{
    line->is_odd = true;
    return next;
}

static place in_size(eddy_http_chunk_line *line, int digit)
{
    if (digit < 0 || line->size >> 60)
        return EDDY_CHUNK_MALFORMED;
    line->size = line->size << 4 | (unsigned)digit;
    return EDDY_CHUNK_IN_SIZE;
}

static place in_extension(eddy_http_chunk_line *line, char c)
{
    place here = line->place;
    line->is_odd |= !eddy_http_char_is(c, EDDY_HTTP_VALUE_CHAR);
    if (here == EDDY_CHUNK_AFTER_BACKSLASH)
        return EDDY_CHUNK_IN_QUOTES;
    if (here == EDDY_CHUNK_IN_QUOTES)
        return c == '\\' ? EDDY_CHUNK_AFTER_BACKSLASH : c == '"' ? EDDY_CHUNK_IN_EXTENSION : here;
    if (here == EDDY_CHUNK_BEFORE_NAME && eddy_http_is_blank(c))
        return here;
    line->is_odd |= here == EDDY_CHUNK_BEFORE_NAME && !eddy_http_char_is(c, EDDY_HTTP_TOKEN_CHAR);
    return c == ';'   ? EDDY_CHUNK_BEFORE_NAME
           : c == '"' ? EDDY_CHUNK_IN_QUOTES
                      : EDDY_CHUNK_IN_EXTENSION;
}

static place in_line(eddy_http_chunk_line *line, char c)
{
    place here = line->place;
    if (c == '\r' || c == '\n') {
        /* Another reader might take it for a part of the quoted text. */
        if (here == EDDY_CHUNK_IN_QUOTES || here == EDDY_CHUNK_AFTER_BACKSLASH)
            return EDDY_CHUNK_MALFORMED;
        line->is_odd |= here == EDDY_CHUNK_AFTER_SIZE || here == EDDY_CHUNK_BEFORE_NAME;
        return c == '\r' ? EDDY_CHUNK_AFTER_CR : oddly(line, EDDY_CHUNK_WHOLE);
    }
    if (here >= EDDY_CHUNK_BEFORE_NAME)
        return in_extension(line, c);
    if (c == ';')
        return EDDY_CHUNK_BEFORE_NAME;
    if (eddy_http_is_blank(c))
        return EDDY_CHUNK_AFTER_SIZE;
    return in_size(line, here == EDDY_CHUNK_IN_SIZE ? eddy_http_hex_value(c) : -1);
}

static place step(eddy_http_chunk_line *line, char c)
{
    switch (line->place) {
    case EDDY_CHUNK_AFTER_DATA:
        if (c == '\n')
            return oddly(line, EDDY_CHUNK_BEFORE_SIZE);
        return c == '\r' ? EDDY_CHUNK_AFTER_DATA_CR : EDDY_CHUNK_MALFORMED;
    case EDDY_CHUNK_AFTER_DATA_CR:
        return c == '\n' ? EDDY_CHUNK_BEFORE_SIZE : EDDY_CHUNK_MALFORMED;
    case EDDY_CHUNK_BEFORE_SIZE:
        return in_size(line, eddy_http_hex_value(c));
    case EDDY_CHUNK_AFTER_CR:
        return c == '\n' ? EDDY_CHUNK_WHOLE : EDDY_CHUNK_MALFORMED;
    default:
        return in_line(line, c);
    }
}

const char *eddy_http_chunk_line_read(eddy_http_chunk_line *line, const char *at, const char *end)
{
    while (at != end && line->place < EDDY_CHUNK_WHOLE)
        line->place = step(line, *at++);
    return at;
}

bool eddy_http_chunks_end_within(const char *at, const char *end, uint64_t most)
{
    for (eddy_http_chunk_line line = {0};;) {
        at = eddy_http_chunk_line_read(&line, at, end);
        if (line.place != EDDY_CHUNK_WHOLE || line.is_odd || line.size > most ||
            line.size > (size_t)(end - at))
            return false;
        if (!line.size)
            return true;
        at += line.size;
        most -= line.size;
        line = (eddy_http_chunk_line){.place = EDDY_CHUNK_AFTER_DATA};
    }
}
