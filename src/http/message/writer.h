/*
 * Writes a message's body to a stream, framed as its head said. With EDDY_HTTP_NO_BODY, bytes are
 * dropped. The calls return as eddy_stream_write() does. Bytes past the declared length fail with
 * -EMSGSIZE, and none of them is sent. After any failure the connection can't be used again.
 */
#ifndef EDDY_HTTP_WRITER_H
#define EDDY_HTTP_WRITER_H

#include "reader.h"
#include "syntax.h"

#include <eddy/stream.h>

typedef struct eddy_http_writer {
    eddy_http_framing framing;
    /* With EDDY_HTTP_BY_LENGTH. */
    uint64_t remaining;
} eddy_http_writer;

/* Returns true if eddy_http_writer_end() would have nothing to write and nothing to refuse. */
static inline bool eddy_http_writer_is_done(const eddy_http_writer *writer)
{
    return writer->framing == EDDY_HTTP_BY_LENGTH && !writer->remaining;
}

/* The most that eddy_http_put_framing() writes. */
enum {
    EDDY_HTTP_FRAMING_SIZE = sizeof "Content-Length: \r\n" + EDDY_HTTP_NUMBER_SIZE
};

/* Writes the header line, if any, that announces the framing. Returns where it stopped. */
static inline char *eddy_http_put_framing(char *out, eddy_http_writer writer)
{
    if (writer.framing == EDDY_HTTP_BY_CHUNKS)
        return eddy_http_put_text(out, "Transfer-Encoding: chunked\r\n");
    if (writer.framing != EDDY_HTTP_BY_LENGTH)
        return out;
    out = eddy_http_put_text(out, "Content-Length: ");
    return eddy_http_put_text(eddy_http_put_number(out, writer.remaining, 10), "\r\n");
}

/* An empty piece sends nothing, since an empty chunk would end the body. */
int eddy_http_writer_write(eddy_http_writer *writer, eddy_stream *stream, const void *data,
                           size_t size);

/* As eddy_stream_write_owned(): `release` runs exactly once, whatever happens. */
int eddy_http_writer_write_owned(eddy_http_writer *writer, eddy_stream *stream, const void *data,
                                 size_t size, void (*release)(void *owner), void *owner);

int eddy_http_writer_send_file(eddy_http_writer *writer, eddy_stream *stream, int fd,
                               uint64_t offset, uint64_t length);

/* As eddy_stream_splice(), for a body of known length. `stream` may be NULL. */
size_t eddy_http_writer_splice(eddy_http_writer *writer, eddy_stream *stream, eddy_stream *from,
                               uint64_t most);

/*
 * Ends the body. `trailers` may be NULL, and only chunks can carry them. Fails with -EMSGSIZE if
 * the body is short of its declared length.
 */
int eddy_http_writer_end(eddy_http_writer *writer, eddy_stream *stream,
                         const eddy_http_buffer *trailers);

#endif
