/* A response's body and its end. */
#include "state.h"

#include <stdarg.h>
#include <sys/stat.h>

/* Up to this size, a whole body is written together with its head. */
enum {
    SMALL_BODY = 4096
};

/* Takes the result of a write. A failure ends the connection, and stays the last error. */
static int settle(eddy_http_request *request, int result)
{
    if (result > 0)
        request->connection->is_full = request->progress.wants_drain = true;
    if (result >= 0 || !is_open(request))
        return result;
    eddy_http_fail_request(request->connection, 500, -result, eddy_last_error());
    return eddy_fail(-result, "%s", request->failure);
}

/* Sends the head if that is still to do, as eddy_http_send_head() does. */
static int begin_body(eddy_http_request *request, uint64_t total, const void *body)
{
    if (!is_open(request))
        return eddy_http_refuse_closed(request);
    if (request->response.head_sent)
        return 0;
    if (request->response.head_failed)
        return eddy_fail(EINVAL, "the response has no head, since eddy_http_write_head() failed");
    return eddy_http_send_head(request, total, body);
}

static int refuse_null(void)
{
    return eddy_fail(EINVAL, "can't write a response: the data is NULL");
}

int eddy_http_write(eddy_http_response *response, const void *data, size_t size)
{
    eddy_http_request *request = request_of(response);
    int result =
        settle(request, !data && size ? refuse_null() : begin_body(request, UNKNOWN_SIZE, NULL));
    if (result < 0 || !size)
        return result;
    eddy_stream *stream = request->connection->stream;
    if (response->writer.framing != EDDY_HTTP_NO_BODY)
        return settle(request, eddy_http_writer_write(&response->writer, stream, data, size));
    /* Dropped bytes fill nothing, so a writer that goes on until it is told to wait never would. */
    request->progress.dropped += size;
    if (request->progress.dropped < EDDY_STREAM_HIGH_WATER)
        return result;
    request->progress.dropped = 0;
    eddy_stream_await_drain(stream);
    return settle(request, EDDY_STREAM_FULL);
}

int eddy_http_printf(eddy_http_response *response, const char *format, ...)
{
    char small[512], *text = small;
    va_list arguments;
    va_start(arguments, format);
    int size = vsnprintf(small, sizeof small, format, arguments);
    va_end(arguments);
    if (size < 0)
        return settle(request_of(response), eddy_fail_system(errno, "can't format a response"));
    if ((size_t)size >= sizeof small) {
        if (!(text = eddy_resize(NULL, (size_t)size + 1, 1)))
            return settle(request_of(response), -ENOMEM);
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
    if (!is_open(request_of(response)))
        return eddy_http_refuse_closed(request_of(response));
    return eddy_http_add_trailer_line(&response->trailers, name, value);
}

void eddy_http_mark_ended(eddy_http_request *request)
{
    if (request->response.ended)
        return;
    request->response.ended = true;
    request->progress.is_paused = false;
    if (request->connection) {
        eddy_http_wake(request->connection);
    } else if (request->progress.is_orphan) {
        list_remove(&request->link);
        list_append(&request->layer->ended, &request->link);
        eddy_request_phases(request->layer->loop, EDDY_PHASE_CLOSE);
    }
}

/* Ends the response, given the result of writing its last piece. */
static inline int finish(eddy_http_request *request, int result)
{
    eddy_http_response *response = &request->response;
    result = settle(request, result);
    if (result >= 0 && !eddy_http_writer_is_done(&response->writer))
        result =
            settle(request, eddy_http_writer_end(&response->writer, request->connection->stream,
                                                 &response->trailers));
    eddy_http_mark_ended(request);
    return result < 0 ? result : 0;
}

int eddy_http_end(eddy_http_response *response, const void *data, size_t size)
{
    eddy_http_request *request = request_of(response);
    if (!data && size)
        return finish(request, refuse_null());
    if (!response->head_sent && size <= SMALL_BODY)
        return finish(request, begin_body(request, size, data));
    int result = settle(request, begin_body(request, size, NULL));
    if (result >= 0)
        result = eddy_http_writer_write(&response->writer, request->connection->stream, data, size);
    return finish(request, result);
}

int eddy_http_end_text(eddy_http_response *response, const char *text)
{
    return eddy_http_end(response, text, text ? strlen(text) : 0);
}

int eddy_http_end_owned(eddy_http_response *response, const void *data, size_t size,
                        void (*release)(void *owner), void *owner)
{
    eddy_http_request *request = request_of(response);
    int result = settle(request, !data && size ? refuse_null() : begin_body(request, size, NULL));
    if (result >= 0)
        result = eddy_http_writer_write_owned(&response->writer, request->connection->stream, data,
                                              size, release, owner);
    else if (release)
        release(owner);
    return finish(request, result);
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
    eddy_http_request *request = request_of(response);
    int result = measure_file(fd, offset, &length);
    if (!result)
        result = begin_body(request, length, NULL);
    if (result < 0)
        return finish(request, result);
    eddy_stream *stream = request->connection->stream;
    result = eddy_http_writer_send_file(&response->writer, stream, fd, offset, length);
    /* A queued file holds a descriptor, so the next request waits until it has gone. */
    eddy_stream_await_drain(stream);
    return finish(request, result < 0 ? result : EDDY_STREAM_FULL);
}

void eddy_http_abort(eddy_http_response *response)
{
    eddy_http_request *request = request_of(response);
    if (is_open(request))
        eddy_http_fail_request(request->connection, 500, ECANCELED, "the response was aborted");
    eddy_http_mark_ended(request);
}
