#include "buffer.h"

#include <eddy/error.h>
#include <eddy/memory.h>

#include <stdint.h>

char *eddy_http_buffer_grow(eddy_http_buffer *buffer, size_t more)
{
    if (more >= SIZE_MAX / 4 - buffer->size) {
        eddy_fail(ENOMEM, "can't buffer %zu more bytes", more);
        return NULL;
    }
    size_t capacity = buffer->capacity ? buffer->capacity * 2 : 256;
    if (capacity <= buffer->size + more)
        capacity = buffer->size + more + 1;
    char *data = eddy_resize(buffer->data, capacity, 1);
    if (!data)
        return NULL;
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void eddy_http_buffer_free(eddy_http_buffer *buffer)
{
    eddy_free(buffer->data);
    *buffer = (eddy_http_buffer){0};
}
