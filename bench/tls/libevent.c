/* libevent's OpenSSL bufferevents, with no locks, no limit on a write and no copy of the answer. */
#include "serving.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <event2/listener.h>

#include <stdlib.h>

static void on_read(struct bufferevent *connection, void *arg)
{
    (void)arg;
    struct evbuffer *input = bufferevent_get_input(connection);
    struct evbuffer *output = bufferevent_get_output(connection);
    /* This saves a system call. Any sooner, and a request right behind the handshake would stall.
     */
    SSL_set_read_ahead(bufferevent_openssl_get_ssl(connection), 1);
    if (answer_size) {
        evbuffer_drain(input, evbuffer_get_length(input));
        evbuffer_add_reference(output, answer, answer_size, NULL, NULL);
    } else {
        evbuffer_add_buffer(output, input);
    }
}

static void on_event(struct bufferevent *connection, short events, void *arg)
{
    (void)arg;
    if (events & (BEV_EVENT_EOF | BEV_EVENT_ERROR))
        bufferevent_free(connection);
}

static void on_connection(struct evconnlistener *listener, evutil_socket_t fd,
                          struct sockaddr *address, int size, void *context)
{
    (void)address, (void)size;
    struct bufferevent *connection =
        bufferevent_openssl_socket_new(evconnlistener_get_base(listener), fd, SSL_new(context),
                                       BUFFEREVENT_SSL_ACCEPTING, BEV_OPT_CLOSE_ON_FREE);
    if (!connection)
        abort();
    bufferevent_set_max_single_write(connection, sizeof answer);
    bufferevent_setcb(connection, on_read, NULL, on_event, NULL);
    bufferevent_enable(connection, EV_READ);
}

int main(int argc, char **argv)
{
    SSL_CTX *context = set_up(argc, argv);
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK);
    struct event_base *base = event_base_new_with_config(config);
    if (!base || !evconnlistener_new(base, on_connection, context, 0, 0, listen_on_free_port()))
        return 1;
    return event_base_dispatch(base) < 0;
}
