/* evhttp's side of every row. It copies no large body. */
#include "listening.h"
#include "routes.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>

#include <signal.h>
#include <stdio.h>
#include <string.h>

static char large[LARGE_SIZE];
static struct evbuffer_file_segment *large_file;

static void reply(struct evhttp_request *request, struct evbuffer *body)
{
    evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", "text/plain");
    evhttp_send_reply(request, HTTP_OK, "OK", body);
}

static void greet(struct evhttp_request *request)
{
    evbuffer_add(evhttp_request_get_output_buffer(request), GREETING, strlen(GREETING));
    reply(request, NULL);
}

static void greet_late(evutil_socket_t fd, short events, void *request)
{
    (void)fd, (void)events;
    greet(request);
}

static void on_request(struct evhttp_request *request, void *base)
{
    const char *path = evhttp_request_get_uri(request);
    struct evbuffer *output = evhttp_request_get_output_buffer(request);
    if (strcmp(path, "/") == 0 || strcmp(path, "/upload") == 0) {
        greet(request);
    } else if (strcmp(path, "/download") == 0) {
        evbuffer_add_reference(output, large, sizeof large, NULL, NULL);
        reply(request, NULL);
    } else if (strcmp(path, "/file") == 0) {
        /* Without this flag the file would be mapped, and not sent with sendfile(). */
        evbuffer_set_flags(output, EVBUFFER_FLAG_DRAINS_TO_FD);
        evbuffer_add_file_segment(output, large_file, 0, sizeof large);
        reply(request, NULL);
    } else if (strcmp(path, "/echo") == 0) {
        reply(request, evhttp_request_get_input_buffer(request));
    } else if (strcmp(path, "/late") != 0 ||
               event_base_once(base, -1, EV_TIMEOUT, greet_late, request,
                               &(struct timeval){.tv_usec = LATE_MICROSECONDS})) {
        evhttp_send_error(request, HTTP_INTERNAL, NULL);
    }
}

/* Unless told, a connection writes only 16 KiB at a time. */
static struct bufferevent *new_connection(struct event_base *base, void *arg)
{
    (void)arg;
    struct bufferevent *connection = bufferevent_socket_new(base, -1, 0);
    if (connection) {
        bufferevent_set_max_single_write(connection, (size_t)2 * LARGE_SIZE);
        bufferevent_set_max_single_read(connection, (size_t)2 * LARGE_SIZE);
    }
    return connection;
}

int main(int argc, char **argv)
{
    int fd = argc == 2 ? load_large_file(argv[1], large) : -1;
    if (fd < 0) {
        fputs("usage: http-evhttp FILE_OF_1_MIB\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    large_file = evbuffer_file_segment_new(fd, 0, sizeof large, 0);
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK);
    struct event_base *base = event_base_new_with_config(config);
    struct evhttp *http = base ? evhttp_new(base) : NULL;
    struct evconnlistener *listener =
        large_file && http ? evconnlistener_new(base, NULL, NULL, 0, 0, listen_on_free_port())
                           : NULL;
    if (!listener || !evhttp_bind_listener(http, listener))
        fail_system("http-evhttp");
    evhttp_set_bevcb(http, new_connection, NULL);
    evhttp_set_gencb(http, on_request, base);
    return event_base_dispatch(base) < 0;
}
