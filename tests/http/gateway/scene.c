#include "scene.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

struct scene scene;

static void forward(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    keep(request, response, arg);
    if (scene.own_headers)
        CHECK_OK(eddy_http_write_head(response, 200, scene.own_headers));
    scene.result = eddy_http_forward(request, scene.client, scene.url, &scene.options);
}

static void note_close(eddy_http_request *request, int error, const char *message, void *arg)
{
    CHECK_EQ(!*message, !error);
    scene.closes++;
    scene.error = error;
    snprintf(scene.cause, sizeof scene.cause, "%s", message);
}

static void note_finish(eddy_http_request *request, const eddy_http_summary *summary, void *arg)
{
    scene.finishes++;
    scene.summary = *summary;
}

void set_scene(eddy_loop *loop, const eddy_http_client_options *given)
{
    serve_virtually(loop, forward, NULL);
    CHECK_OK(eddy_http_server_on_finish(rig.http, note_finish, NULL));
    eddy_http_client_options options = given ? *given : (eddy_http_client_options){0};
    options.size = sizeof options;
    options.filter = test_filter(AS_CLIENT).ops;
    options.filter_arg = test_filter(AS_CLIENT).arg;
    CHECK(scene.client = eddy_http_client_new(loop, &options));
    scene.listener = listen_on_loopback(&scene.port);
    snprintf(scene.url, sizeof scene.url, "http://127.0.0.1:%d", scene.port);
    scene.options = (eddy_http_forward_options){.size = sizeof scene.options, .close = note_close};
}

int accept_upstream(void)
{
    int fd;
    SETTLE_UNTIL((fd = accept(scene.listener, NULL, NULL)) >= 0);
    CHECK_OK(fcntl(fd, F_SETFL, O_NONBLOCK));
    fd = relay_through_test_filter(rig.loop, close_after_test(fd), AS_SERVER);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

int accept_request(void)
{
    int upstream = accept_upstream();
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n"), " HTTP/1.1\r\n");
    return upstream;
}

void await_close(int fd)
{
    static char ignored[1 << 16];
    for (ssize_t got; (got = read(fd, ignored, sizeof ignored)) > 0 || (got && errno == EAGAIN);)
        settle();
}

const char *added_headers(void)
{
    const char *filters = getenv("EDDY_TEST_FILTERS");
    return filters && strcmp(filters, "tls") == 0
               ? "Via: 1.1 eddy\r\nX-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: https\r\n"
               : "Via: 1.1 eddy\r\nX-Forwarded-For: 127.0.0.1\r\nX-Forwarded-Proto: http\r\n";
}
