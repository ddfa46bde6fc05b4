/* Putting output into a stream's queue. */
#include "stream_state.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* Most formatted text fits, and is then formatted only once. */
    USUAL_TEXT = 256,
    /* Up to here, a copy costs less than the calls that hold a file open and keep SIGPIPE off. */
    SHORT_FILE = 16 * 1024,
};

static int check_writable(const eddy_stream *stream)
{
    if (!stream)
        return eddy_fail(EINVAL, "can't write: the stream is NULL");
    if (stream->flags & STREAM_ENDING)
        return eddy_fail(EPIPE, "can't write: the stream is %s",
                         stream->flags & STREAM_CLOSING ? "closed" : "ended or only reads");
    return 0;
}

/* Returns the queue if it may take `size` more bytes of memory. Else NULL, with errno set. */
static struct output *admit(eddy_stream *stream, size_t size)
{
    if (check_writable(stream))
        return NULL;
    struct output *output = stream->output;
    if (!output) {
        if (!(output = eddy_output_open(stream)))
            eddy_stream_break(stream, -ENOMEM);
        return output;
    }
    size_t cap = stream->extras ? stream->extras->cap : EDDY_STREAM_CAP;
    uint64_t held = output->queued - output->file_bytes;
    /* Tiny owned buffers cost far more than their bytes. */
    uint64_t cost = held + (uint64_t)output->references * (sizeof(struct chunk) + CHUNK_MIN);
    if (held > output->high_water && (cost > cap || size > cap - cost)) {
        eddy_stream_break(stream, eddy_fail(ENOBUFS,
                                            "the queued output would pass its cap of %zu bytes: "
                                            "wait for drain when a write says that it is full",
                                            cap));
        return NULL;
    }
    return output;
}

static int fullness(eddy_stream *stream)
{
    const struct output *output = stream->output;
    if (!output || output->queued <= output->high_water)
        return 0;
    stream->flags = (stream->flags | STREAM_WANTS_DRAIN) & ~STREAM_DRAINED;
    return EDDY_STREAM_FULL;
}

/* Appends a chunk with room for at least `size` bytes. */
static struct chunk *extend(eddy_stream *stream, size_t size)
{
    struct chunk *chunk = eddy_chunk_take(&stream->group->hub->cache, size);
    if (chunk)
        eddy_chunks_append(&stream->output->chunks, chunk);
    else
        eddy_stream_break(stream, -ENOMEM);
    return chunk;
}

/* Chunks grow with the run of copied bytes before them, so that small writes make few pieces. */
static size_t next_size(const struct output *output, size_t needed)
{
    const struct chunk *last = output->chunks.last;
    size_t grown = last && last->kind == CHUNK_BYTES ? (size_t)last->length + needed : needed;
    return grown < CHUNK_MAX ? grown : CHUNK_MAX;
}

static void fill(struct output *output, size_t size)
{
    output->chunks.last->length += size;
    output->chunks.last->room -= size;
    output->queued += size;
}

static int copy_in(eddy_stream *stream, const char *data, size_t size)
{
    struct output *output = stream->output;
    struct chunk *chunk = eddy_chunk_adopt(&stream->group->hub->cache, data, size);
    if (chunk) {
        eddy_chunks_append(&output->chunks, chunk);
        output->queued += size;
        return 0;
    }
    for (chunk = output->chunks.last; size;) {
        if ((!chunk || !chunk->room) && !(chunk = extend(stream, next_size(output, size))))
            return -ENOMEM;
        size_t part = size < chunk->room ? size : chunk->room;
        memcpy(chunk->data + chunk->length, data, part);
        fill(output, part);
        data += part;
        size -= part;
    }
    return 0;
}

int eddy_stream_write(eddy_stream *stream, const void *data, size_t size)
{
    if (!size) {
        int error = check_writable(stream);
        return error ? error : fullness(stream);
    }
    if (!data)
        return eddy_fail(EINVAL, "can't write: the data is NULL");
    if (!admit(stream, size))
        return -errno;
    int error = copy_in(stream, data, size);
    return error ? error : fullness(stream);
}

int eddy_stream_writev(eddy_stream *stream, const struct iovec *pieces, size_t count)
{
    size_t total = 0;
    for (size_t i = 0; i < count; i++)
        if (!pieces || (pieces[i].iov_len && !pieces[i].iov_base) ||
            __builtin_add_overflow(total, pieces[i].iov_len, &total))
            return eddy_fail(EINVAL, "can't write: piece %zu is NULL or too long", i);
    if (!admit(stream, total))
        return -errno;
    for (size_t i = 0; i < count; i++)
        if (copy_in(stream, pieces[i].iov_base, pieces[i].iov_len))
            return -ENOMEM;
    return fullness(stream);
}

static char *room_at_end(const struct output *output, size_t size)
{
    const struct chunk *last = output->chunks.last;
    return last && last->room && last->room >= size ? last->data + last->length : NULL;
}

__attribute__((noinline)) static char *make_room(eddy_stream *stream, size_t size)
{
    struct output *output = admit(stream, size);
    if (!output || (!room_at_end(output, size) &&
                    !extend(stream, size < CHUNK_MAX ? next_size(output, size) : size)))
        return NULL;
    return room_at_end(output, size);
}

char *eddy_stream_reserve(eddy_stream *stream, size_t size)
{
    if (check_writable(stream))
        return NULL;
    const struct output *output = stream->output;
    char *room = output && output->queued <= output->high_water ? room_at_end(output, size) : NULL;
    return room ? room : make_room(stream, size);
}

int eddy_stream_commit(eddy_stream *stream, size_t size)
{
    int error = check_writable(stream);
    if (error)
        return error;
    struct output *output = stream->output;
    if (!output || !output->chunks.last || size > output->chunks.last->room)
        return eddy_fail(EINVAL, "can't commit %zu bytes: they weren't reserved", size);
    fill(output, size);
    return fullness(stream);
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

/* Appends a chunk that stands for `length` bytes kept elsewhere. */
static struct chunk *refer(eddy_stream *stream, enum chunk_kind kind, uint64_t length)
{
    struct chunk *chunk = extend(stream, 0);
    if (chunk) {
        chunk->kind = kind;
        chunk->room = 0;
        chunk->length = length;
        stream->output->queued += length;
        stream->output->references++;
    }
    return chunk;
}

int eddy_stream_write_owned(eddy_stream *stream, const void *data, size_t size,
                            void (*release)(void *owner), void *owner)
{
    struct chunk *chunk = NULL;
    if (size && !data)
        eddy_fail(EINVAL, "can't write: the data is NULL");
    else if (admit(stream, size))
        chunk = refer(stream, CHUNK_OWNED, size);
    if (!chunk) {
        int error = -errno;
        if (release)
            release(owner);
        return error;
    }
    chunk->data = (char *)(uintptr_t)data;
    chunk->release = release;
    chunk->owner = owner;
    return fullness(stream);
}

static int check_file(int fd, uint64_t offset, uint64_t length)
{
    struct stat status;
    int mode = fcntl(fd, F_GETFL);
    if (mode < 0 || fstat(fd, &status) < 0)
        return eddy_fail_system(errno, "can't send fd %d", fd);
    if ((mode & O_ACCMODE) == O_WRONLY)
        return eddy_fail(EBADF, "can't send fd %d: it isn't open for reading", fd);
    if (!S_ISREG(status.st_mode))
        return eddy_fail(EINVAL, "can't send fd %d: it isn't a regular file", fd);
    if (offset > INT64_MAX || length > INT64_MAX - offset)
        return eddy_fail(EINVAL, "can't send fd %d: the range is past any file's end", fd);
    return 0;
}

int eddy_stream_send_file(eddy_stream *stream, int fd, uint64_t offset, uint64_t length)
{
    int error = check_writable(stream);
    if (!error && length > INT64_MAX - eddy_stream_queued(stream))
        error = eddy_fail(EINVAL, "can't send fd %d: the queue would be longer than any file", fd);
    if (error || (error = check_file(fd, offset, length)))
        return error;
    const struct output *output = stream->output;
    if (length && length <= SHORT_FILE && (!output || output->queued <= output->high_water)) {
        char *room = eddy_stream_reserve(stream, (size_t)length);
        if (!room)
            return -errno;
        /* If this falls short, so will the send below, which reports it. */
        if (pread(fd, room, (size_t)length, (off_t)offset) == (ssize_t)length)
            return eddy_stream_commit(stream, (size_t)length);
    }
    int file = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (file < 0)
        return eddy_fail_system(errno, "can't send fd %d", fd);
    struct chunk *chunk = admit(stream, 0) ? refer(stream, CHUNK_FILE, length) : NULL;
    if (!chunk) {
        error = -errno;
        close(file);
        return error;
    }
    chunk->fd = file;
    chunk->offset = offset;
    stream->output->file_bytes += length;
    return fullness(stream);
}

uint64_t eddy_stream_queued(const eddy_stream *stream)
{
    return stream && stream->output ? stream->output->queued : 0;
}

void eddy_stream_await_drain(eddy_stream *stream)
{
    if (!stream || stream->flags & STREAM_CLOSING)
        return;
    stream->flags = (stream->flags | STREAM_WANTS_DRAIN) & ~STREAM_DRAINED;
    if (!stream->output) {
        stream->flags |= STREAM_DRAINED;
        eddy_hub_make_due(stream);
    }
}

int eddy_stream_set_limits(eddy_stream *stream, size_t high_water, size_t cap)
{
    if (!stream || cap < high_water)
        return eddy_fail(EINVAL,
                         "limits need a stream, and a cap no less than the high-water mark");
    struct extras *extras = eddy_stream_extras(stream);
    if (!extras)
        return -ENOMEM;
    extras->high_water = high_water;
    extras->cap = cap;
    if (stream->output)
        stream->output->high_water = high_water;
    return 0;
}
