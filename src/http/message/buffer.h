/* Bytes that grow. A zeroed buffer is empty. */
#ifndef EDDY_HTTP_BUFFER_H
#define EDDY_HTTP_BUFFER_H

#include <eddy/api.h>

#include <errno.h>
#include <stddef.h>
#include <string.h>

typedef struct eddy_http_buffer {
    char *data;
    size_t size, capacity;
} eddy_http_buffer;

EDDY_COLD char *eddy_http_buffer_grow(eddy_http_buffer *buffer, size_t more);

EDDY_COLD void eddy_http_buffer_free(eddy_http_buffer *buffer);

/* Returns room for `more` bytes and a terminator after the contents, or NULL with ENOMEM. */
static inline char *eddy_http_buffer_room(eddy_http_buffer *buffer, size_t more)
{
    if (buffer->capacity - buffer->size > more)
        return buffer->data + buffer->size;
    return eddy_http_buffer_grow(buffer, more);
}

static inline void eddy_http_copy_ends(char *out, const char *data, size_t size, size_t each)
{
    memcpy(out, data, each);
    memcpy(out + size - each, data + size - each, each);
}

/* Writes without a terminator, and returns where it stopped. */
static inline char *eddy_http_put(char *out, const void *data, size_t size)
{
    /* Most pieces are short, and two moves that overlap cost less than a call. */
    if (size >= 8 && size <= 16)
        eddy_http_copy_ends(out, data, size, 8);
    else if (size > 16 && size <= 32)
        eddy_http_copy_ends(out, data, size, 16);
    else if (size > 32 && size <= 64)
        eddy_http_copy_ends(out, data, size, 32);
    else if (size)
        memcpy(out, data, size);
    return out + size;
}

/* Appends, and terminates the contents. Fails with -ENOMEM. */
static inline int eddy_http_buffer_add(eddy_http_buffer *buffer, const void *data, size_t size)
{
    char *room = eddy_http_buffer_room(buffer, size);
    if (!room)
        return -ENOMEM;
    *eddy_http_put(room, data, size) = '\0';
    buffer->size += size;
    return 0;
}

/* Empties the buffer, and keeps its memory unless that is more than an ordinary message needs. */
static inline void eddy_http_buffer_clear(eddy_http_buffer *buffer)
{
    buffer->size = 0;
    if (buffer->capacity > 8192)
        eddy_http_buffer_free(buffer);
}

#endif
