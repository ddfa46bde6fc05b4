#include "response.h"

#include "base/compiler.h"

#include <eddy/error.h>
#include <eddy/memory.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

enum {
    /* More than all that the server adds to a head, the longest stock phrase included. */
    HEAD_OVERHEAD = 128 + sizeof(http_date) + EDDY_HTTP_FRAMING_SIZE,
    PIPELINE_ROOM = 4096,
    /* Up to this size, a whole body is written together with its head. */
    SMALL_BODY = 4096,
    /* Beyond this, a second copy costs more than a chunk's framing. */
    LARGEST_GATHERED_CHUNK = 16 * 1024,
};

#define UNKNOWN_SIZE UINT64_MAX

void eddy_http_response_start(eddy_http_response *response, http_channel *channel)
{
    response->fate = FATE_WELL;
    response->status = 200;
    response->error = 0;
    response->head_failed = response->head_sent = response->has_reason = response->ended = false;
    response->keeps_connection = response->wants_drain = false;
    response->dropped = 0;
    response->size = response->head_size = 0;
    response->channel = channel;
}

void eddy_http_response_clear(eddy_http_response *response)
{
    eddy_http_outgoing_clear(&response->headers);
    eddy_http_buffer_clear(&response->trailers);
    eddy_http_buffer_clear(&response->chunk);
}

void eddy_http_response_free(eddy_http_response *response)
{
    eddy_http_buffer_free(&response->headers.lines);
    eddy_http_buffer_free(&response->reason);
    eddy_http_buffer_free(&response->trailers);
    eddy_http_buffer_free(&response->chunk);
}

static bool is_open(const eddy_http_response *response)
{
    return response && !response->ended && !response->error;
}

static EDDY_COLD int refuse_closed(const eddy_http_response *response)
{
    if (!response)
        return eddy_fail_null("HTTP response");
    if (response->error)
        return eddy_fail(EPIPE, "the request is closed: %s", response->failure);
    return eddy_fail(EPIPE, "the response has ended");
}

int eddy_http_check_open(const eddy_http_response *response)
{
    return is_open(response) ? 0 : refuse_closed(response);
}

int eddy_http_check_head_open(const eddy_http_response *response)
{
    if (!is_open(response))
        return refuse_closed(response);
    return response->head_sent ? eddy_fail(EALREADY, "the response's head has been sent") : 0;
}

/* The head. */

static char *put_status_line(char *out, int status, const char *reason)
{
    if (status == 200 && !reason)
        return eddy_http_put_text(out, "HTTP/1.1 200 OK\r\n");
    out = eddy_http_put_number(eddy_http_put_text(out, "HTTP/1.1 "), (uint64_t)status, 10);
    *out++ = ' ';
    out = eddy_http_put_text(out, reason ? reason : eddy_http_reason_phrase(status));
    return eddy_http_put_text(out, "\r\n");
}

/* Returns the framing to announce, which for HEAD and 304 is that of a body that isn't sent. */
static eddy_http_writer announced_framing(const eddy_http_response *response, uint64_t total)
{
    const eddy_http_request *request = response->request;
    const eddy_http_outgoing *headers = &response->headers;
    int status = response->status;
    if (status == 204)
        return (eddy_http_writer){EDDY_HTTP_NO_BODY, 0};
    if (status < 300 && has_method(request, HTTP_CONNECT))
        return (eddy_http_writer){EDDY_HTTP_BY_CLOSE, 0};
    if (status == 205)
        return (eddy_http_writer){EDDY_HTTP_BY_LENGTH, 0};
    if (headers->has_length)
        return (eddy_http_writer){EDDY_HTTP_BY_LENGTH, headers->length};
    /* An empty answer to HEAD says nothing of the length that GET would give. */
    if (status == 304 || (has_method(request, HTTP_HEAD) && (!total || total == UNKNOWN_SIZE)))
        return (eddy_http_writer){EDDY_HTTP_NO_BODY, 0};
    bool can_chunk = request->reader.head.minor_version;
    if (total == UNKNOWN_SIZE || (can_chunk && (headers->wants_chunks || response->trailers.size)))
        return (eddy_http_writer){can_chunk ? EDDY_HTTP_BY_CHUNKS : EDDY_HTTP_BY_CLOSE, 0};
    return (eddy_http_writer){EDDY_HTTP_BY_LENGTH, total};
}

/* Returns true if another request may have arrived behind this one when the shutdown began. */
static EDDY_COLD bool is_owed_more(const eddy_http_response *response)
{
    const http_channel *channel = response->channel;
    /* Under a filter, `owed` counted other bytes than those delivered. */
    int64_t arrived = (int64_t)eddy_stream_arrived(channel->stream);
    int64_t owed =
        (int64_t)unread_size(channel) + (channel->owed < arrived ? channel->owed : arrived);
    return owed > 0 && (uint64_t)owed > response->request->reader.remaining;
}

/* For a body that is yet to be read. A chunked one is known to be small only if it is all here. */
static NOINLINE bool is_worth_skipping(const eddy_http_response *response)
{
    const eddy_http_request *request = response->request;
    const http_channel *channel = response->channel;
    if (request->body_use != BODY_UNASKED && !request->may_go_unread)
        return true;
    if (request->reader.head.framing != EDDY_HTTP_BY_CHUNKS)
        return request->reader.head.length <= request->max_body;
    return !request->may_go_unread &&
           eddy_http_chunks_end_within(channel->at, channel->end, request->max_body);
}

static bool can_keep_connection(const eddy_http_response *response)
{
    const eddy_http_request *request = response->request;
    if (!request->reader.head.keep_alive || response->headers.wants_close ||
        response->writer.framing == EDDY_HTTP_BY_CLOSE || has_method(request, HTTP_CONNECT))
        return false;
    /* A body that was never invited may or may not come, and a large one isn't worth skipping. */
    if (request->awaits_continue || is_declared_too_large(request) ||
        (!is_read(request) && !is_worth_skipping(response)))
        return false;
    return response->channel->service->phase == PHASE_SERVING || is_owed_more(response);
}

static char *put_head(char *out, const eddy_http_response *response, eddy_http_writer announced)
{
    const eddy_http_outgoing *headers = &response->headers;
    const http_date *date = &response->channel->service->date;
    out =
        put_status_line(out, response->status, response->has_reason ? response->reason.data : NULL);
    out = eddy_http_put(out, headers->lines.data, headers->lines.size);
    if (!headers->has_date)
        out = eddy_http_put(out, date->line, sizeof date->line);
    out = eddy_http_put_framing(out, announced);
    if (!response->keeps_connection)
        out = eddy_http_put_text(out, "Connection: close\r\n");
    else if (!response->request->reader.head.minor_version)
        out = eddy_http_put_text(out, "Connection: keep-alive\r\n");
    return eddy_http_put_text(out, "\r\n");
}

/* The first of several pipelined answers makes room for the rest, so that all leave as one. */
static char *reserve(http_channel *channel, size_t size)
{
    if (unread_size(channel) && size < PIPELINE_ROOM && !channel->has_answered)
        size = PIPELINE_ROOM;
    channel->has_answered = true;
    return eddy_stream_reserve(channel->stream, size);
}

/* Takes the result of giving the writer `size` bytes. */
static int count_piece(eddy_http_response *response, uint64_t size, int result)
{
    eddy_http_framing framing = response->writer.framing;
    if (result < 0 || !size || framing == EDDY_HTTP_NO_BODY)
        return result;
    response->size += size;
    if (framing == EDDY_HTTP_BY_CHUNKS)
        response->size += strlen("\r\n\r\n") + (size_t)(67 - __builtin_clzll(size)) / 4;
    return result;
}

static int send_piece(eddy_http_response *response, const void *data, size_t size)
{
    eddy_stream *stream = response->channel->stream;
    return count_piece(response, size,
                       eddy_http_writer_write(&response->writer, stream, data, size));
}

static int send_chunk(eddy_http_response *response)
{
    size_t size = response->chunk.size;
    response->chunk.size = 0;
    return size ? send_piece(response, response->chunk.data, size) : 0;
}

/* `total` is the whole body's size. If `body` isn't NULL, it is that body and is sent as well. */
static int send_head(eddy_http_response *response, uint64_t total, const void *body)
{
    const eddy_http_request *request = response->request;
    http_channel *channel = response->channel;
    eddy_http_writer announced = announced_framing(response, total);
    bool has_body =
        !has_method(request, HTTP_HEAD) && response->status != 205 && response->status != 304;
    response->writer = has_body ? announced : (eddy_http_writer){EDDY_HTTP_NO_BODY, 0};
    bool has_length = response->writer.framing == EDDY_HTTP_BY_LENGTH;
    if (has_length && total != UNKNOWN_SIZE && total != announced.remaining)
        return eddy_fail(EMSGSIZE, "the body has %" PRIu64 " bytes, but Content-Length is %" PRIu64,
                         total, announced.remaining);
    if (request->awaits_continue && request->body_use != BODY_UNASKED)
        eddy_http_send_continue(response);
    if (!channel->is_advancing)
        eddy_http_refresh_date(&channel->service->date);
    response->keeps_connection = can_keep_connection(response);
    response->head_sent = true;
    if (response->writer.framing == EDDY_HTTP_BY_CLOSE)
        channel->needs_reset = true;

    size_t joined = body && has_length ? (size_t)total : 0;
    size_t reason_size = response->has_reason ? response->reason.size : 0;
    char *start =
        reserve(channel, HEAD_OVERHEAD + reason_size + response->headers.lines.size + joined);
    if (!start)
        return -errno;
    char *out = eddy_http_put(put_head(start, response, announced), body, joined);
    int result = eddy_stream_commit(channel->stream, (size_t)(out - start));
    response->writer.remaining -= joined;
    response->size += (size_t)(out - start);
    response->head_size = response->size - joined;
    if (result < 0 || !body || has_length)
        return result;
    int later = send_piece(response, body, (size_t)total);
    return later ? later : result;
}

/* Returns true if none of the special cases above applies, as for most responses. */
static inline bool is_ordinary(const eddy_http_response *response)
{
    const eddy_http_request *request = response->request;
    const eddy_http_outgoing *headers = &response->headers;
    const http_channel *channel = response->channel;
    return response->status == 200 && !response->has_reason && !response->head_failed &&
           !response->trailers.size &&
           !(headers->has_length | headers->wants_chunks | headers->wants_close |
             headers->has_date) &&
           has_method(request, HTTP_GET) && request->reader.head.minor_version &&
           request->reader.head.keep_alive && request->reader.head.framing == EDDY_HTTP_NO_BODY &&
           channel->is_advancing && channel->service->phase == PHASE_SERVING;
}

/* What send_head() comes to for such a response, with its whole body. */
static inline int send_ordinary(eddy_http_response *response, const void *body, size_t size)
{
    http_channel *channel = response->channel;
    const eddy_http_buffer *lines = &response->headers.lines;
    const http_date *date = &channel->service->date;
    response->writer = (eddy_http_writer){EDDY_HTTP_BY_LENGTH, 0};
    response->keeps_connection = response->head_sent = true;
    char *start = reserve(channel, HEAD_OVERHEAD + lines->size + size);
    if (!start)
        return -errno;
    char *out = eddy_http_put(put_status_line(start, 200, NULL), lines->data, lines->size);
    out = eddy_http_put(out, date->line, sizeof date->line);
    out = eddy_http_put_framing(out, (eddy_http_writer){EDDY_HTTP_BY_LENGTH, size});
    out = eddy_http_put(eddy_http_put_text(out, "\r\n"), body, size);
    response->size += (size_t)(out - start);
    response->head_size = response->size - size;
    return eddy_stream_commit(channel->stream, (size_t)(out - start));
}

int eddy_http_send_bare_head(eddy_http_response *response, int status,
                             const eddy_http_buffer *lines)
{
    eddy_stream *stream = response->channel->stream;
    char *start = eddy_stream_reserve(stream, HEAD_OVERHEAD + (lines ? lines->size : 0));
    if (status == 100)
        response->request->awaits_continue = false;
    if (!start)
        return -errno;
    char *out = put_status_line(start, status, NULL);
    if (lines)
        out = eddy_http_put(out, lines->data, lines->size);
    size_t size = (size_t)(eddy_http_put_text(out, "\r\n") - start);
    response->head_size = response->size += size;
    return eddy_stream_commit(stream, size);
}

void eddy_http_send_continue(eddy_http_response *response)
{
    if (response->request->awaits_continue && !response->head_sent && response->fate == FATE_WELL &&
        !is_declared_too_large(response->request))
        eddy_http_send_bare_head(response, 100, NULL);
}

static EDDY_COLD int write_interim_head(eddy_http_response *response, int status,
                                        const char *const *headers)
{
    eddy_http_outgoing fields = {0};
    int result = eddy_http_outgoing_add_list(&fields, headers);
    /* HTTP/1.0 would take it for the answer. */
    if (!result && response->request->reader.head.minor_version)
        result = eddy_http_send_bare_head(response, status, &fields.lines);
    eddy_http_buffer_free(&fields.lines);
    return result < 0 ? result : 0;
}

int eddy_http_write_head(eddy_http_response *response, int status, const char *const *headers)
{
    int result = eddy_http_check_head_open(response);
    if (result)
        return result;
    if (status >= 200 && status <= 599)
        result = eddy_http_outgoing_add_list(&response->headers, headers);
    else if (status == 101)
        result = eddy_fail(EINVAL, "only eddy_http_upgrade() can send 101");
    else if (status >= 100 && status < 200)
        return write_interim_head(response, status, headers);
    else
        result = eddy_fail(EINVAL, "a status must be from 100 to 599, not %d", status);
    response->head_failed = result != 0;
    if (!result)
        response->status = status;
    return result;
}

int eddy_http_add_header(eddy_http_response *response, const char *name, const char *value)
{
    int result = eddy_http_check_head_open(response);
    return result ? result : eddy_http_outgoing_add(&response->headers, name, value);
}

/* Forgets what was noted of a header, apart from its lines. */
static void forget_notes(eddy_http_outgoing *headers, const char *name)
{
    size_t size = strlen(name);
    headers->has_length &= !eddy_http_equals(name, size, "content-length");
    headers->wants_chunks &= !eddy_http_equals(name, size, "transfer-encoding");
    headers->wants_close &= !eddy_http_equals(name, size, "connection");
    headers->has_date &= !eddy_http_equals(name, size, "date");
}

/* Looks only at the lines in the first `searched` bytes. */
static void remove_lines(eddy_http_buffer *lines, size_t searched, const char *name)
{
    size_t kept = 0;
    for (size_t at = 0, size; at < lines->size; at += size) {
        const char *line = lines->data + at;
        size = eddy_http_line_size(lines, at);
        if (at < searched &&
            eddy_http_equals(line, eddy_http_span(line, EDDY_HTTP_TOKEN_CHAR), name))
            continue;
        memmove(lines->data + kept, line, size);
        kept += size;
    }
    lines->size = kept;
}

int eddy_http_set_header(eddy_http_response *response, const char *name, const char *value)
{
    int result = eddy_http_check_head_open(response);
    if (result)
        return result;
    eddy_http_outgoing changed = response->headers;
    forget_notes(&changed, name ? name : "");
    if ((result = eddy_http_outgoing_add(&changed, name, value)))
        return result;
    remove_lines(&changed.lines, response->headers.lines.size, name);
    response->headers = changed;
    return 0;
}

int eddy_http_remove_header(eddy_http_response *response, const char *name)
{
    int result = eddy_http_check_head_open(response);
    if (result)
        return result;
    if (!name)
        return eddy_fail(EINVAL, "can't remove a header: its name is NULL");
    forget_notes(&response->headers, name);
    remove_lines(&response->headers.lines, SIZE_MAX, name);
    return 0;
}

int eddy_http_set_reason(eddy_http_response *response, const char *reason)
{
    int result = eddy_http_check_head_open(response);
    if (result)
        return result;
    if (!reason || !eddy_http_is_value(reason))
        return eddy_fail(EINVAL, "a reason can't be NULL or have a control character");
    eddy_http_buffer copy = {0};
    if (eddy_http_buffer_add(&copy, reason, strlen(reason)))
        return -ENOMEM;
    eddy_http_buffer_free(&response->reason);
    response->reason = copy;
    response->has_reason = true;
    return 0;
}

/* Failures. */

void eddy_http_note_failure(eddy_http_response *response, int error, const char *reason)
{
    if (response->error)
        return;
    response->error = -error;
    snprintf(response->failure, sizeof response->failure, "%s", reason);
}

void eddy_http_seal_fate(eddy_http_response *response, http_fate fate, int error,
                         const char *reason)
{
    if (fate <= response->fate)
        return;
    response->fate = fate;
    if (!response->ended || awaits_body(response->request))
        eddy_http_note_failure(response, error, reason);
    response->changed(response);
}

static void send_error(eddy_http_response *response, int status, const char *reason)
{
    char body[200];
    snprintf(body, sizeof body, "%s%s%.120s\n", eddy_http_reason_phrase(status), reason ? ": " : "",
             reason ? reason : "");
    response->status = status;
    response->has_reason = false;
    eddy_http_response_clear(response);
    response->headers.wants_close = true;
    /* Without memory for this header, the status still goes out. */
    eddy_http_outgoing_add(&response->headers, "Content-Type", "text/plain");
    send_head(response, strlen(body), body);
}

void eddy_http_fail_response(eddy_http_response *response, int status, int error,
                             const char *reason)
{
    bool can_answer = status && response->fate == FATE_WELL && !response->head_sent;
    eddy_http_seal_fate(response, FATE_FAILED, error, reason);
    if (response->channel && response->channel->stream)
        send_chunk(response);
    /* Only the client's own faults are explained to it. */
    if (can_answer)
        send_error(response, status, status == 500 ? NULL : reason);
    response->keeps_connection = false;
}

static EDDY_COLD void fail_write(eddy_http_response *response, int error)
{
    http_channel *channel = response->channel;
    if (eddy_stream_is_writable(channel->stream)) {
        eddy_http_fail_response(response, 500, error, eddy_last_error());
    } else {
        channel->is_gone = true;
        eddy_http_seal_fate(response, FATE_GONE, error, eddy_last_error());
    }
    eddy_fail(error, "%s", response->failure);
}

/* Takes the result of a write. A failure ends the connection, and stays the last error. */
static int settle(eddy_http_response *response, int result)
{
    if (!result || !is_open(response))
        return result;
    if (result < 0)
        fail_write(response, -result);
    else
        response->channel->is_full = response->wants_drain = true;
    return result;
}

/* The body. */

/* Sends the head if that is still to do, as send_head() does. */
static int begin_body(eddy_http_response *response, uint64_t total, const void *body)
{
    if (!is_open(response)) {
        refuse_closed(response);
        return response ? -EPIPE : -EINVAL;
    }
    if (response->head_sent)
        return 0;
    if (response->head_failed)
        return eddy_fail(EINVAL, "the response has no head, since eddy_http_write_head() failed");
    return send_head(response, total, body);
}

static int refuse_null(void)
{
    return eddy_fail(EINVAL, "can't write a response: the data is NULL");
}

/* Writes a piece, or adds it to the chunk that is being gathered. */
static int add_piece(eddy_http_response *response, const void *data, size_t size)
{
    eddy_http_buffer *chunk = &response->chunk;
    if (size > LARGEST_GATHERED_CHUNK - chunk->size) {
        int result = send_chunk(response);
        if (result < 0)
            return result;
    }
    if (response->writer.framing != EDDY_HTTP_BY_CHUNKS || size > LARGEST_GATHERED_CHUNK)
        return send_piece(response, data, size);
    if (!chunk->size)
        response->changed(response);
    int result = eddy_http_buffer_add(chunk, data, size);
    return result ? result : eddy_stream_write(response->channel->stream, NULL, 0);
}

void eddy_http_send_chunk(eddy_http_response *response)
{
    int result = response->channel->stream ? send_chunk(response) : 0;
    /* Only a writer that has been told to wait is owed `drain`. */
    if (result < 0)
        settle(response, result);
    response->chunk.size = 0;
}

int eddy_http_write(eddy_http_response *response, const void *data, size_t size)
{
    int result =
        settle(response, !data && size ? refuse_null() : begin_body(response, UNKNOWN_SIZE, NULL));
    if (result < 0 || !size)
        return result;
    eddy_stream *stream = response->channel->stream;
    if (response->writer.framing != EDDY_HTTP_NO_BODY)
        return settle(response, add_piece(response, data, size));
    /* Dropped bytes fill nothing, so a writer that goes on until it is told to wait never would. */
    response->dropped += size;
    if (response->dropped < EDDY_STREAM_HIGH_WATER)
        return result;
    response->dropped = 0;
    eddy_stream_await_drain(stream);
    return settle(response, EDDY_STREAM_FULL);
}

size_t eddy_http_response_splice(eddy_http_response *response, eddy_stream *from, uint64_t most)
{
    if (!is_open(response) || !response->head_sent)
        return 0;
    size_t size = eddy_http_writer_splice(&response->writer, response->channel->stream, from, most);
    count_piece(response, size, 0);
    return size;
}

int eddy_http_printf(eddy_http_response *response, const char *format, ...)
{
    if (!format)
        return settle(response, refuse_null());
    char small[512], *text = small;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (size < 0)
        return settle(response, eddy_fail_system(errno, "can't format a response"));
    if ((size_t)size >= sizeof small) {
        if (!(text = eddy_resize(NULL, (size_t)size + 1, 1)))
            return settle(response, -ENOMEM);
        va_start(arguments, format);
        vsnprintf(text, (size_t)size + 1, format, arguments);
        va_end(arguments);
    }
    int result = eddy_http_write(response, text, (size_t)size);
    if (text != small)
        eddy_free(text);
    return result;
}

int eddy_http_add_trailer(eddy_http_response *response, const char *name, const char *value)
{
    if (!is_open(response))
        return refuse_closed(response);
    return eddy_http_add_trailer_line(&response->trailers, name, value);
}

void eddy_http_mark_ended(eddy_http_response *response)
{
    if (!response || response->ended)
        return;
    response->ended = true;
    if (!response->channel || !response->channel->is_advancing)
        response->changed(response);
}

/* Inlined, this and end_in_pieces() would cost every small response some registers. */
static NOINLINE int end_body(eddy_http_response *response)
{
    int result = send_chunk(response);
    if (result >= 0)
        result =
            eddy_http_writer_end(&response->writer, response->channel->stream, &response->trailers);
    if (result < 0)
        return result;
    if (response->writer.framing == EDDY_HTTP_BY_CHUNKS)
        response->size += strlen("0\r\n\r\n") + response->trailers.size;
    response->channel->needs_reset = false;
    return result;
}

/* Ends the response, given the result of writing its last piece. */
static inline int finish(eddy_http_response *response, int result)
{
    if (!response)
        return eddy_fail_null("HTTP response");
    result = settle(response, result);
    if (result >= 0 && !eddy_http_writer_is_done(&response->writer))
        result = settle(response, end_body(response));
    eddy_http_mark_ended(response);
    return result < 0 ? result : 0;
}

static NOINLINE int end_in_pieces(eddy_http_response *response, const void *data, size_t size)
{
    if (!data && size)
        return finish(response, refuse_null());
    int result = settle(response, begin_body(response, size, NULL));
    if (result >= 0 && size)
        result = add_piece(response, data, size);
    return finish(response, result);
}

int eddy_http_end(eddy_http_response *response, const void *data, size_t size)
{
    if (response && !response->head_sent && size <= SMALL_BODY && (data || !size))
        return finish(response, is_open(response) && is_ordinary(response)
                                    ? send_ordinary(response, data, size)
                                    : begin_body(response, size, data));
    return end_in_pieces(response, data, size);
}

int eddy_http_end_text(eddy_http_response *response, const char *text)
{
    return eddy_http_end(response, text, text ? strlen(text) : 0);
}

int eddy_http_end_owned(eddy_http_response *response, const void *data, size_t size,
                        void (*release)(void *owner), void *owner)
{
    int result = settle(response, !data && size ? refuse_null() : begin_body(response, size, NULL));
    if (result >= 0)
        result = send_chunk(response);
    if (result >= 0)
        result =
            count_piece(response, size,
                        eddy_http_writer_write_owned(&response->writer, response->channel->stream,
                                                     data, size, release, owner));
    else if (release)
        release(owner);
    return finish(response, result);
}

static int measure_file(int fd, uint64_t offset, uint64_t *length)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return eddy_fail_system(errno, "can't send fd %d", fd);
    if (!S_ISREG(status.st_mode))
        return eddy_fail(EINVAL, "can't send fd %d: it isn't a regular file", fd);
    uint64_t size = (uint64_t)status.st_size;
    if (offset <= size && *length == EDDY_HTTP_REST_OF_FILE)
        *length = size - offset;
    if (offset > size || *length > size - offset)
        return eddy_fail(EINVAL, "can't send fd %d: the range is past the file's end", fd);
    return 0;
}

int eddy_http_send_file(eddy_http_response *response, int fd, uint64_t offset, uint64_t length)
{
    int result = response ? measure_file(fd, offset, &length) : 0;
    if (!result)
        result = begin_body(response, length, NULL);
    if (result >= 0)
        result = send_chunk(response);
    if (result < 0)
        return finish(response, result);
    eddy_stream *stream = response->channel->stream;
    result = count_piece(response, length,
                         eddy_http_writer_send_file(&response->writer, stream, fd, offset, length));
    /* A queued file holds a descriptor, so the next request waits until it has gone. */
    eddy_stream_await_drain(stream);
    return finish(response, result < 0 ? result : EDDY_STREAM_FULL);
}

void eddy_http_abort(eddy_http_response *response)
{
    if (response && !response->ended && response->fate != FATE_FAILED)
        eddy_http_fail_response(response, 500, ECANCELED, "the response was aborted");
    eddy_http_mark_ended(response);
}
