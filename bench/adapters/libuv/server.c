/* libuv's streams, with one read buffer for all, and uv_try_write() before any uv_write(). */
#include "server.h"

#include "gather.h"
#include "sockets.h"

#include <stdlib.h>
#include <sys/socket.h>

struct queued_write {
    uv_write_t request;
    char bytes[];
};

static _Thread_local data_callback on_data;

static void on_closed(uv_handle_t *handle)
{
    free(handle);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static _Thread_local char input[READ_SIZE];
    (void)handle;
    (void)suggested;
    *buffer = (uv_buf_t){.base = input, .len = sizeof input};
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    if (size > 0)
        on_data((struct connection *)stream, buffer->base, (size_t)size);
    else if (size < 0)
        uv_close((uv_handle_t *)stream, on_closed);
}

static void on_connection(uv_stream_t *listener, int status)
{
    checked(status);
    uv_tcp_t *tcp = allocate(1, sizeof *tcp);
    checked(uv_tcp_init(listener->loop, tcp));
    checked(uv_accept(listener, (uv_stream_t *)tcp));
    checked(uv_read_start((uv_stream_t *)tcp, lend_buffer, on_read));
}

uint16_t server_open(event_loop *loop, data_callback fn)
{
    static _Thread_local uv_tcp_t tcp;
    on_data = fn;
    struct listener listener = open_listener();
    checked(uv_tcp_init(loop, &tcp));
    checked(uv_tcp_open(&tcp, listener.fd));
    checked(uv_listen((uv_stream_t *)&tcp, SOMAXCONN, on_connection));
    return listener.port;
}

static void on_written(uv_write_t *request, int status)
{
    checked(status);
    free(request);
}

static void queue_write(uv_stream_t *stream, const char *data, size_t size)
{
    struct queued_write *queued = malloc(sizeof *queued + size);
    if (!queued)
        fail("out of memory");
    memcpy(queued->bytes, data, size);
    uv_buf_t buffer = {.base = queued->bytes, .len = size};
    checked(uv_write(&queued->request, stream, &buffer, 1, on_written));
}

void connection_write(struct connection *connection, const char *data, size_t size, bool more)
{
    uv_stream_t *stream = (uv_stream_t *)connection;
    if (writes_one_by_one) {
        queue_write(stream, data, size);
        return;
    }
    if (!gather(&data, &size, more))
        return;
    uv_buf_t buffer = {.base = (char *)(uintptr_t)data, .len = size};
    int sent = uv_try_write(stream, &buffer, 1);
    if (sent == UV_EAGAIN)
        sent = 0;
    checked(sent);
    if ((size_t)sent < size)
        queue_write(stream, data + sent, size - (size_t)sent);
}

static void on_shut_down(uv_shutdown_t *request, int status)
{
    (void)status;
    uv_close((uv_handle_t *)request->handle, on_closed);
    free(request);
}

void connection_finish(struct connection *connection, const char *data, size_t size)
{
    connection_write(connection, data, size, false);
    uv_stream_t *stream = (uv_stream_t *)connection;
    if (uv_stream_get_write_queue_size(stream) == 0) {
        uv_close((uv_handle_t *)stream, on_closed);
        return;
    }
    checked(uv_read_stop(stream));
    checked(uv_shutdown(allocate(1, sizeof(uv_shutdown_t)), stream, on_shut_down));
}
