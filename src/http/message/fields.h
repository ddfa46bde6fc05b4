/* The headers or the trailers of a message that was received. Zeroed, there are none. */
#ifndef EDDY_HTTP_FIELDS_H
#define EDDY_HTTP_FIELDS_H

#include "buffer.h"

#include <stdbool.h>
#include <stdint.h>

/* A place in the text. */
typedef struct eddy_http_slice {
    uint32_t at, size;
} eddy_http_slice;

typedef struct eddy_http_field {
    eddy_http_slice name, value;
} eddy_http_field;

typedef struct eddy_http_fields {
    /* The bytes as they came, copied in one piece. Sealing terminates each name and value. */
    eddy_http_buffer text;
    eddy_http_field *items;
    uint32_t count, capacity;
} eddy_http_fields;

/* Makes room for more items. Fails with -ENOMEM. */
EDDY_COLD int eddy_http_fields_grow(eddy_http_fields *fields);

/*
 * Turns the items into strings. Returns false unless the text from `at` on is exactly their lines,
 * each ended by CRLF, and an empty line. That refuses what only some versions of llhttp do: a bare
 * LF, a folded line and an empty name.
 */
bool eddy_http_fields_seal(eddy_http_fields *fields, size_t at);

/* Returns the value of the first field called `name` in any letter case, or NULL. */
const char *eddy_http_fields_find(const eddy_http_fields *fields, const char *name);

/* Gives the field at `index`, or returns false past the last. `name` and `value` may be NULL. */
bool eddy_http_fields_at(const eddy_http_fields *fields, size_t index, const char **name,
                         const char **value);

void eddy_http_fields_free(eddy_http_fields *fields);

static inline void eddy_http_fields_clear(eddy_http_fields *fields)
{
    eddy_http_buffer_clear(&fields->text);
    fields->count = 0;
}

static inline const char *eddy_http_fields_text(const eddy_http_fields *fields,
                                                eddy_http_slice slice)
{
    return fields->text.data + slice.at;
}

#endif
