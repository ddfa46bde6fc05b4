#include "writer.h"

#include <eddy/error.h>

#include <inttypes.h>

/*
 * A stream takes one write of any size unless it is full. A head or a chunk's framing must not use
 * that up, nor be refused after it, so the cap is lifted around them. These return whether it was.
 */
static bool lift_cap(eddy_stream *stream, uint64_t size)
{
    return eddy_stream_queued(stream) + size > EDDY_STREAM_CAP - EDDY_HTTP_FRAMING_SIZE &&
           eddy_stream_set_limits(stream, EDDY_STREAM_HIGH_WATER, SIZE_MAX) == 0;
}

static bool lift_cap_for_piece(eddy_stream *stream, uint64_t size)
{
    /* Twice the mark leaves room for a head. */
    return size > EDDY_STREAM_CAP / 2 && eddy_stream_queued(stream) <= 2 * EDDY_STREAM_HIGH_WATER &&
           lift_cap(stream, size);
}

static int restore_cap(eddy_stream *stream, bool was_lifted, int result)
{
    if (was_lifted)
        eddy_stream_set_limits(stream, EDDY_STREAM_HIGH_WATER, EDDY_STREAM_CAP);
    return result;
}

/* Returns 1 if the piece's bytes are to follow, 0 if they are to be dropped, or an error. */
static int open_piece(eddy_http_writer *writer, eddy_stream *stream, uint64_t size)
{
    if (!size || writer->framing == EDDY_HTTP_NO_BODY)
        return 0;
    if (writer->framing == EDDY_HTTP_BY_LENGTH) {
        if (size > writer->remaining)
            return eddy_fail(EMSGSIZE,
                             "the body is %" PRIu64 " bytes longer than its Content-Length",
                             size - writer->remaining);
        writer->remaining -= size;
    } else if (writer->framing == EDDY_HTTP_BY_CHUNKS) {
        char line[EDDY_HTTP_NUMBER_SIZE + 2];
        char *end = eddy_http_put_text(eddy_http_put_number(line, size, 16), "\r\n");
        int result = eddy_stream_write(stream, line, (size_t)(end - line));
        if (result < 0)
            return result;
    }
    return 1;
}

static int close_piece(const eddy_http_writer *writer, eddy_stream *stream, int result)
{
    if (result < 0 || writer->framing != EDDY_HTTP_BY_CHUNKS)
        return result;
    return eddy_stream_write(stream, "\r\n", 2);
}

int eddy_http_writer_write(eddy_http_writer *writer, eddy_stream *stream, const void *data,
                           size_t size)
{
    int result = open_piece(writer, stream, size);
    if (result <= 0)
        return result;
    bool was_lifted = lift_cap_for_piece(stream, size);
    result = close_piece(writer, stream, eddy_stream_write(stream, data, size));
    return restore_cap(stream, was_lifted, result);
}

int eddy_http_writer_write_owned(eddy_http_writer *writer, eddy_stream *stream, const void *data,
                                 size_t size, void (*release)(void *owner), void *owner)
{
    int result = open_piece(writer, stream, size);
    if (result > 0) {
        bool was_lifted = lift_cap_for_piece(stream, size);
        result = eddy_stream_write_owned(stream, data, size, release, owner);
        return restore_cap(stream, was_lifted, close_piece(writer, stream, result));
    }
    if (release)
        release(owner);
    return result;
}

int eddy_http_writer_send_file(eddy_http_writer *writer, eddy_stream *stream, int fd,
                               uint64_t offset, uint64_t length)
{
    int result = open_piece(writer, stream, length);
    if (result <= 0)
        return result;
    return close_piece(writer, stream, eddy_stream_send_file(stream, fd, offset, length));
}

size_t eddy_http_writer_splice(eddy_http_writer *writer, eddy_stream *stream, eddy_stream *from,
                               uint64_t most)
{
    if (writer->framing != EDDY_HTTP_BY_LENGTH || most > writer->remaining)
        return 0;
    size_t size = eddy_stream_splice(from, stream, most);
    writer->remaining -= size;
    return size;
}

int eddy_http_writer_end(eddy_http_writer *writer, eddy_stream *stream,
                         const eddy_http_buffer *trailers)
{
    if (writer->framing == EDDY_HTTP_BY_LENGTH && writer->remaining)
        return eddy_fail(EMSGSIZE, "the body is %" PRIu64 " bytes short of its Content-Length",
                         writer->remaining);
    if (writer->framing != EDDY_HTTP_BY_CHUNKS)
        return 0;
    bool was_lifted = lift_cap(stream, trailers ? trailers->size : 0);
    int result = eddy_stream_write(stream, "0\r\n", 3);
    if (result >= 0 && trailers && trailers->size)
        result = eddy_stream_write(stream, trailers->data, trailers->size);
    return restore_cap(stream, was_lifted, close_piece(writer, stream, result));
}
