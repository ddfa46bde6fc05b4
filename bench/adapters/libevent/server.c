/* Bufferevents, with their limits on one read or write raised, and echoes moved and not copied. */
#include "server.h"

#include "sockets.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>

enum {
    LARGEST_TRANSFER = 1 << 20
};

static _Thread_local data_callback on_data;
/* What the data callback has been given. */
static _Thread_local const char *input;
static _Thread_local size_t input_size;

static void on_readable(struct bufferevent *stream, void *arg)
{
    (void)arg;
    struct evbuffer *buffer = bufferevent_get_input(stream);
    input_size = evbuffer_get_length(buffer);
    input = (const char *)evbuffer_pullup(buffer, -1);
    on_data((struct connection *)stream, input, input_size);
    checked(evbuffer_drain(buffer, input_size));
}

static void on_sent(struct bufferevent *stream, void *arg)
{
    (void)arg;
    bufferevent_free(stream);
}

static void on_end(struct bufferevent *stream, short events, void *arg)
{
    (void)events;
    (void)arg;
    bufferevent_free(stream);
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t fd,
                          struct sockaddr *address, int length, void *loop)
{
    (void)listener;
    (void)address;
    (void)length;
    skip_if_unwatchable(loop, fd);
    struct bufferevent *stream = bufferevent_socket_new(loop, fd, BEV_OPT_CLOSE_ON_FREE);
    if (!stream)
        fail("out of memory");
    checked(bufferevent_set_max_single_read(stream, LARGEST_TRANSFER));
    checked(bufferevent_set_max_single_write(stream, LARGEST_TRANSFER));
    bufferevent_setcb(stream, on_readable, NULL, on_end, NULL);
    checked(bufferevent_enable(stream, EV_READ));
}

uint16_t server_open(event_loop *loop, data_callback fn)
{
    /* It lives as long as the process. */
    static _Thread_local struct evconnlistener *acceptor;
    on_data = fn;
    struct listener listener = open_listener();
    acceptor = evconnlistener_new(loop, on_connection, loop, 0, 0, listener.fd);
    if (!acceptor)
        fail("libevent can't listen");
    return listener.port;
}

void connection_write(struct connection *connection, const char *data, size_t size, bool more)
{
    (void)more;
    struct bufferevent *stream = (struct bufferevent *)connection;
    if (data == input && size == input_size)
        checked(bufferevent_write_buffer(stream, bufferevent_get_input(stream)));
    else
        checked(bufferevent_write(stream, data, size));
}

void connection_finish(struct connection *connection, const char *data, size_t size)
{
    connection_write(connection, data, size, false);
    bufferevent_setcb((struct bufferevent *)connection, NULL, on_sent, on_end, NULL);
}
