/*
 * Reads what stands between the data of two chunks (RFC 9112, section 7.1). llhttp isn't asked,
 * because version 8 refuses lines that a server must take, such as one with two extensions.
 */
#ifndef EDDY_HTTP_CHUNKS_H
#define EDDY_HTTP_CHUNKS_H

#include <stdbool.h>
#include <stdint.h>

typedef enum eddy_http_chunk_place {
    EDDY_CHUNK_BEFORE_SIZE,
    EDDY_CHUNK_AFTER_DATA,
    EDDY_CHUNK_AFTER_DATA_CR,
    EDDY_CHUNK_IN_SIZE,
    EDDY_CHUNK_AFTER_SIZE,
    EDDY_CHUNK_BEFORE_NAME,
    EDDY_CHUNK_IN_EXTENSION,
    EDDY_CHUNK_IN_QUOTES,
    EDDY_CHUNK_AFTER_BACKSLASH,
    EDDY_CHUNK_AFTER_CR,
    /* Reading stops at these two. */
    EDDY_CHUNK_WHOLE,
    EDDY_CHUNK_MALFORMED,
} eddy_http_chunk_place;

/* Zeroed, it is ready for a body's first line. Later ones start at EDDY_CHUNK_AFTER_DATA. */
typedef struct eddy_http_chunk_line {
    uint64_t size;
    eddy_http_chunk_place place;
    /* It breaks the grammar, but in a way that leaves one meaning. */
    bool is_odd;
} eddy_http_chunk_line;

/* Returns where it stopped. */
const char *eddy_http_chunk_line_read(eddy_http_chunk_line *line, const char *at, const char *end);

/* Returns true if a body that starts at `at` has its last chunk here, after up to `most` bytes. */
bool eddy_http_chunks_end_within(const char *at, const char *end, uint64_t most);

#endif
