#include "deflate.h"

#include <eddy/error.h>
#include <eddy/memory.h>

#define ZLIB_CONST
#include <zlib.h>

enum {
    /* zlib counts in unsigned ints. */
    MOST_AT_ONCE = 1 << 30,
    LEAST_ROOM = 1024,
    /* 39 KB, where the usual settings take 268. */
    SMALL_WINDOW = 12,
    SMALL_MEMORY = 5,
    USUAL_MEMORY = 8,
    /* In z_stream.data_type. */
    BETWEEN_BLOCKS = 128,
};

/* What a flush ends with. It is left off each message. */
static const char tail[] = {0, 0, (char)0xff, (char)0xff};

struct ws_deflater {
    z_stream zlib;
    bool keeps_context;
};

struct ws_inflater {
    z_stream zlib;
    /* Nothing has come since the message began, or since a final block ended. */
    bool is_fresh;
};

static void *allocate(void *context, uInt count, uInt size)
{
    (void)context;
    return eddy_resize(NULL, count, size);
}

static void release(void *context, void *block)
{
    (void)context;
    eddy_free(block);
}

static uInt at_most(size_t size, size_t most)
{
    most = most < MOST_AT_ONCE ? most : MOST_AT_ONCE;
    return (uInt)(size < most ? size : most);
}

/* Points zlib at the end of `out`, for up to `most` bytes. */
static bool offer_room(z_stream *zlib, eddy_http_buffer *out, size_t most)
{
    zlib->next_out = (Bytef *)eddy_http_buffer_room(out, LEAST_ROOM);
    zlib->avail_out = at_most(out->capacity - out->size - 1, most);
    return zlib->next_out;
}

static void take_output(const z_stream *zlib, eddy_http_buffer *out)
{
    out->size = (size_t)((char *)zlib->next_out - out->data);
}

int eddy_ws_check_zlib(void)
{
    return 0;
}

ws_deflater *eddy_ws_deflater_new(unsigned window, bool keeps_context)
{
    ws_deflater *deflater = eddy_alloc(sizeof *deflater);
    if (!deflater)
        return NULL;
    *deflater = (ws_deflater){{.zalloc = allocate, .zfree = release}, keeps_context};
    if (keeps_context && window > SMALL_WINDOW)
        window = SMALL_WINDOW;
    if (deflateInit2(&deflater->zlib, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -(int)window,
                     keeps_context ? SMALL_MEMORY : USUAL_MEMORY, Z_DEFAULT_STRATEGY) == Z_OK)
        return deflater;
    eddy_free(deflater);
    return NULL;
}

void eddy_ws_deflater_forget(ws_deflater *deflater)
{
    deflateReset(&deflater->zlib);
}

void eddy_ws_deflater_free(ws_deflater *deflater)
{
    if (deflater)
        deflateEnd(&deflater->zlib);
    eddy_free(deflater);
}

int eddy_ws_deflate(ws_deflater *deflater, const char *data, size_t size, eddy_http_buffer *out)
{
    z_stream *zlib = &deflater->zlib;
    if (!deflater->keeps_context)
        deflateReset(zlib);
    out->size = 0;
    zlib->next_in = (const Bytef *)data;
    do {
        if (!offer_room(zlib, out, MOST_AT_ONCE))
            return -ENOMEM;
        uInt given = zlib->avail_in = at_most(size, MOST_AT_ONCE);
        deflate(zlib, given == size ? Z_SYNC_FLUSH : Z_NO_FLUSH);
        size -= given - zlib->avail_in;
        take_output(zlib, out);
    } while (size || !zlib->avail_out);
    out->size -= sizeof tail;
    return 0;
}

ws_fault eddy_ws_inflate_begin(ws_inflater **inflater, bool keeps_context)
{
    if (!*inflater) {
        ws_inflater *made = eddy_alloc(sizeof *made);
        if (made)
            made->zlib = (z_stream){.zalloc = allocate, .zfree = release};
        if (!made || inflateInit2(&made->zlib, -WINDOW_MOST) != Z_OK) {
            eddy_free(made);
            return FAULT_MEMORY;
        }
        *inflater = made;
    }
    if (!keeps_context)
        inflateReset(&(*inflater)->zlib);
    (*inflater)->is_fresh = true;
    return FAULT_NONE;
}

ws_fault eddy_ws_inflate(ws_inflater *inflater, const char *data, size_t size,
                         eddy_http_buffer *out, size_t limit)
{
    z_stream *zlib = &inflater->zlib;
    zlib->next_in = (const Bytef *)data;
    zlib->avail_in = (uInt)size;
    for (bool has_more = size > 0; has_more;) {
        if (!offer_room(zlib, out, (size_t)at_most(limit - out->size, MOST_AT_ONCE) + 1))
            return FAULT_MEMORY;
        int result = inflate(zlib, Z_SYNC_FLUSH);
        take_output(zlib, out);
        if (result == Z_MEM_ERROR)
            return FAULT_MEMORY;
        /* This came first, although zlib may have looked on and found a fault. */
        if (out->size > limit)
            return FAULT_TOO_BIG;
        if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
            return FAULT_DEFLATE;
        /* More may follow a final block, and refer back. This reset keeps the window in place. */
        inflater->is_fresh = result == Z_STREAM_END;
        if (inflater->is_fresh)
            inflateResetKeep(zlib);
        has_more = zlib->avail_in || (!zlib->avail_out && !inflater->is_fresh);
    }
    return FAULT_NONE;
}

ws_fault eddy_ws_inflate_end(ws_inflater *inflater, eddy_http_buffer *out, size_t limit)
{
    if (inflater->is_fresh)
        return FAULT_NONE;
    size_t size = out->size;
    ws_fault fault = eddy_ws_inflate(inflater, tail, sizeof tail, out, limit);
    if (fault)
        return fault;
    /* The tail completes an empty block. If it does anything else, the message was cut short. */
    bool is_whole = inflater->is_fresh || (inflater->zlib.data_type & BETWEEN_BLOCKS);
    return is_whole && out->size == size ? FAULT_NONE : FAULT_DEFLATE;
}

void eddy_ws_inflater_free(ws_inflater *inflater)
{
    if (inflater)
        inflateEnd(&inflater->zlib);
    eddy_free(inflater);
}
