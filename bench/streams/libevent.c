#include "streams.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>

static void relay(struct bufferevent *stream, void *output)
{
    struct evbuffer *input = bufferevent_get_input(stream);
    bytes_relayed += evbuffer_get_length(input);
    checked(bufferevent_write_buffer(output, input));
}

static struct bufferevent *open_stream(event_loop *loop, int fd)
{
    struct bufferevent *stream = bufferevent_socket_new(loop, fd, 0);
    if (!stream)
        fail("out of memory");
    checked(evutil_make_socket_nonblocking(fd));
    return stream;
}

void start_relay(event_loop *loop, int from, int to)
{
    struct bufferevent *input = open_stream(loop, from);
    bufferevent_setcb(input, relay, NULL, NULL, open_stream(loop, to));
    checked(bufferevent_enable(input, EV_READ));
}

static void on_event(struct bufferevent *stream, short events, void *arg)
{
    (void)arg;
    if (events & BEV_EVENT_TIMEOUT)
        checked(bufferevent_enable(stream, EV_READ));
    else
        bufferevent_free(stream);
}

void limit_idleness(event_loop *loop, struct connection *connection, int64_t limit)
{
    struct bufferevent *stream = (struct bufferevent *)connection;
    bufferevent_data_cb on_readable;
    bufferevent_getcb(stream, &on_readable, NULL, NULL, NULL);
    bufferevent_setcb(stream, on_readable, NULL, on_event, NULL);
    delay longest = delay_reused(loop, limit);
    checked(bufferevent_set_timeouts(stream, &longest, NULL));
}

void note_activity(struct connection *connection)
{
    (void)connection;
}
