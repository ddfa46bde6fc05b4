/* The ways to write, beyond a plain copy. */
#include "stream.h"

#include "base/compiler.h"

#include <errno.h>
#include <stdarg.h>

enum {
    /* Most formatted text fits, and is then formatted only once. */
    USUAL_TEXT = 256,
};

int eddy_stream_writev(eddy_stream *stream, const struct iovec *pieces, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; stream && i < count; i++)
        if (!pieces || (pieces[i].iov_len && !pieces[i].iov_base) ||
            __builtin_add_overflow(total, pieces[i].iov_len, &total))
            return eddy_fail(EINVAL, "can't write: piece %zu is NULL or too long", i);
    if (!eddy_output_admit(stream, total))
        return -errno;
    for (size_t i = 0; i < count; i++)
        if (pieces[i].iov_len && eddy_output_copy(stream, pieces[i].iov_base, pieces[i].iov_len))
            return -ENOMEM;
    return eddy_output_fullness(stream);
}

static char *room_at_end(const struct output *output, size_t size)
{
    const struct chunk *last = output->chunks.last;
    return last && last->room && last->room >= size ? last->data + last->length : NULL;
}

static NOINLINE char *make_room(eddy_stream *stream, size_t size)
{
    struct output *output = eddy_output_admit(stream, size);
    if (!output)
        return NULL;
    if (output->reserved)
        eddy_chunk_give(stream_cache(stream), output->reserved);
    output->reserved = NULL;
    if (room_at_end(output, size))
        return room_at_end(output, size);
    output->reserved = eddy_chunk_take(
        stream_cache(stream), size < CHUNK_MAX ? chunks_next_size(&output->chunks, size) : size);
    if (output->reserved)
        return output->reserved->data;
    eddy_stream_break(stream, -ENOMEM);
    return NULL;
}

char *eddy_stream_reserve(eddy_stream *stream, size_t size)
{
    if (!stream) {
        eddy_fail_null("stream");
        return NULL;
    }
    const struct output *output = stream->output_state == OUTPUT_OPEN ? stream->output : NULL;
    char *room = output && output->queued <= output->high_water && !output->reserved
                     ? room_at_end(output, size)
                     : NULL;
    return room && !eddy_loop_is_inherited(stream->group->loop) ? room : make_room(stream, size);
}

/* A queue of chunks that were reserved for the worst case and are nearly empty would escape its
 * limits. */
static NOINLINE int commit_new_chunk(eddy_stream *stream, size_t size)
{
    struct output *output = stream->output;
    struct chunk *chunk = output->reserved;
    const struct chunk *last = output->chunks.last;
    output->reserved = NULL;
    if (last && size < chunk->room / 4 && (size <= last->room || last->length < chunk->room / 4)) {
        int error = eddy_output_copy(stream, chunk->data, size);
        eddy_chunk_give(stream_cache(stream), chunk);
        return error ? error : eddy_output_fullness(stream);
    }
    chunk_fill(chunk, size);
    chunks_append(&output->chunks, chunk);
    output->queued += size;
    return eddy_output_fullness(stream);
}

int eddy_stream_commit(eddy_stream *stream, size_t size)
{
    if (!stream || stream->output_state != OUTPUT_OPEN)
        return eddy_output_check(stream);
    struct output *output = stream->output;
    struct chunk *chunk = !output            ? NULL
                          : output->reserved ? output->reserved
                                             : output->chunks.last;
    if (!chunk || size > chunk->room)
        return eddy_fail(EINVAL, "can't commit %zu bytes: they weren't reserved", size);
    if (output->reserved)
        return commit_new_chunk(stream, size);
    chunk_fill(chunk, size);
    output->queued += size;
    return output->queued <= output->high_water ? 0 : eddy_output_fullness(stream);
}

int eddy_stream_printf(eddy_stream *stream, const char *format, ...)
{
    char usual[USUAL_TEXT];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(usual, sizeof usual, format, arguments);
    va_end(arguments);
    if (length < 0)
        return eddy_fail_system(errno, "can't format \"%s\"", format);
    if (length < USUAL_TEXT)
        return eddy_stream_write(stream, usual, (size_t)length);

    char *room = eddy_stream_reserve(stream, (size_t)length + 1);
    if (!room)
        return -errno;
    va_start(arguments, format);
    vsnprintf(room, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return eddy_stream_commit(stream, (size_t)length);
}

int eddy_stream_write_owned(eddy_stream *stream, const void *data, size_t size,
                            void (*release)(void *owner), void *owner)
{
    struct chunk *chunk = NULL;
    if (stream && size && !data)
        eddy_fail(EINVAL, "can't write: the data is NULL");
    else
        chunk = eddy_output_refer(stream, CHUNK_OWNED, size);
    if (!chunk) {
        int error = -errno;
        if (release)
            release(owner);
        return error;
    }
    chunk->data = (char *)(uintptr_t)data;
    chunk->release = release;
    chunk->owner = owner;
    return eddy_output_fullness(stream);
}

int eddy_stream_set_limits(eddy_stream *stream, size_t high_water, size_t cap)
{
    if (!stream)
        return eddy_fail_null("stream");
    if (cap < high_water)
        return eddy_fail(EINVAL, "a stream's cap can't be less than its high-water mark");
    struct rarities *rarities = eddy_stream_rarities(stream);
    if (!rarities)
        return -ENOMEM;
    rarities->high_water = high_water;
    rarities->cap = cap;
    if (stream->output)
        stream->output->high_water = high_water;
    return 0;
}
