#include "server.h"

#include "sockets.h"

#include <eddy/server.h>

#include <stdio.h>

static _Thread_local data_callback on_data;

static void pass_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)arg;
    on_data((struct connection *)stream, data, size);
}

static void carry_on(eddy_stream *stream, void *arg)
{
    (void)stream;
    (void)arg;
}

static void on_connection(eddy_stream *stream, void *arg)
{
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers, .data = pass_data, .timeout = carry_on};
    checked(eddy_stream_set_handlers(stream, &handlers, arg));
}

uint16_t server_open(event_loop *loop, data_callback fn)
{
    on_data = fn;
    char address[32];
    (void)snprintf(address, sizeof address, "127.0.0.1:%d", shared_port);
    eddy_server_options options = {.size = sizeof options, .reuse_port = shared_port != 0};
    eddy_server *server = eddy_listen(loop, address, &options);
    if (!server)
        fail("%s", eddy_last_error());
    checked(eddy_server_on_connection(server, on_connection, NULL));
    return (uint16_t)eddy_server_port(server);
}

void connection_write(struct connection *connection, const char *data, size_t size, bool more)
{
    (void)more;
    checked(eddy_stream_write((eddy_stream *)connection, data, size));
}

void connection_finish(struct connection *connection, const char *data, size_t size)
{
    connection_write(connection, data, size, false);
    eddy_stream_finish((eddy_stream *)connection);
}
