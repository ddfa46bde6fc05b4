/* The headers or the trailers of a message to be sent, checked and written as lines. */
#ifndef EDDY_HTTP_OUTGOING_H
#define EDDY_HTTP_OUTGOING_H

#include "buffer.h"

#include <stdbool.h>
#include <stdint.h>

/*
 * Zeroed, there are none. Content-Length, "Transfer-Encoding: chunked" and a Connection of just
 * "close" or "keep-alive" are noted and left out of `lines`, for the sender to write what is true.
 */
typedef struct eddy_http_outgoing {
    eddy_http_buffer lines;
    uint64_t length;
    bool has_length, wants_chunks, wants_close, has_date;
} eddy_http_outgoing;

/*
 * Adds a header. Fails with -ENOMEM, or with -EINVAL for a bad name or value, a transfer coding
 * other than chunked, or framing headers that disagree. Nothing has changed then.
 */
int eddy_http_outgoing_add(eddy_http_outgoing *fields, const char *name, const char *value);

/* Adds all of a list as EDDY_HTTP_HEADERS() makes it, or none. `list` may be NULL. */
int eddy_http_outgoing_add_list(eddy_http_outgoing *fields, const char *const *list);

/* Returns the size of the line that starts at `at`, with its CRLF. */
static inline size_t eddy_http_line_size(const eddy_http_buffer *lines, size_t at)
{
    const char *line = lines->data + at;
    return (size_t)((const char *)memchr(line, '\n', lines->size - at) - line) + 1;
}

/* Returns the first value of that name in the lines, which isn't terminated, or NULL. */
const char *eddy_http_outgoing_find(const eddy_http_outgoing *fields, const char *name,
                                    size_t *size);

/* Returns true if one of the lines is a header of that name, with `value` unless that is NULL. */
bool eddy_http_outgoing_has(const eddy_http_outgoing *fields, const char *name, const char *value);

/* As eddy_http_outgoing_add(), but also refuses the fields that frame or route a message. */
int eddy_http_add_trailer_line(eddy_http_buffer *lines, const char *name, const char *value);

static inline void eddy_http_outgoing_clear(eddy_http_outgoing *fields)
{
    eddy_http_buffer_clear(&fields->lines);
    fields->has_length = fields->wants_chunks = fields->wants_close = fields->has_date = false;
}

#endif
