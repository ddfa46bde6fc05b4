/* Without an evdns_base, libevent calls getaddrinfo() on the loop's thread. */
#include "names.h"

#include <event2/bufferevent.h>

void choose_resolver(event_loop *loop, bool on_threads)
{
    (void)loop;
    if (on_threads)
        skip("it has no threads to resolve on");
}

static void on_event(struct bufferevent *stream, short events, void *arg)
{
    (void)arg;
    connections_made += events == BEV_EVENT_CONNECTED;
    bufferevent_free(stream);
}

void connect_by_name(event_loop *loop, const char *name, uint16_t port)
{
    struct bufferevent *stream = bufferevent_socket_new(loop, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!stream)
        fail("out of memory");
    bufferevent_setcb(stream, NULL, NULL, on_event, NULL);
    checked(bufferevent_socket_connect_hostname(stream, NULL, AF_UNSPEC, name, port));
}
