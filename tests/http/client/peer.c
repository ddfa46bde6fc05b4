#include "peer.h"

#if HAVE_TLS
#include <eddy/tls.h>
#endif

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

void record_data(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    struct outcome *outcome = arg;
    CHECK(size > 0 && !outcome->dones);
    if (outcome->size + size < sizeof outcome->body)
        memcpy(outcome->body + outcome->size, data, size);
    outcome->size += size;
}

static void record_drain(eddy_http_call *call, void *arg)
{
    ((struct outcome *)arg)->drains++;
}

void record_done(eddy_http_call *call, int error, const char *message, void *arg)
{
    struct outcome *outcome = arg;
    size_t size = 0;
    const char *body = eddy_http_call_body(call, &size);
    CHECK_EQ(body[size], 0);
    if (size)
        record_data(call, body, size, arg);
    CHECK_EQ(++outcome->dones, 1);
    outcome->error = error;
    outcome->status = eddy_http_call_status(call);
    snprintf(outcome->message, sizeof outcome->message, "%s", message);
    snprintf(outcome->url, sizeof outcome->url, "%s", eddy_http_call_url(call));

    CHECK_EQ(eddy_http_call_write(call, "x", 1), -EPIPE);
    eddy_http_call_pause(call);
    eddy_http_call_resume(call);
    eddy_http_call_cancel(call);
}

const char *peer_scheme(void)
{
    const char *filters = getenv("EDDY_TEST_FILTERS");
    return filters && strcmp(filters, "tls") == 0 ? "https" : "http";
}

#if HAVE_TLS
void trust(eddy_http_client *client, const struct certificate *authority)
{
    eddy_tls_options options = {
        .size = sizeof options, .trust_text = authority->chain_text, .alpn = "h2"};
    eddy_tls_context *context = eddy_tls_client_context(&options);
    CHECK_OK(eddy_http_client_use_tls(client, context));
    eddy_tls_context_release(context);
}
#endif

static eddy_http_client *new_client(eddy_loop *loop, eddy_http_client_options options)
{
#if HAVE_TLS
    if (strcmp(peer_scheme(), "https") == 0) {
        eddy_http_client *client = eddy_http_client_new(loop, &options);
        trust(client, test_authority());
        return client;
    }
#endif
    options.filter = test_filter(AS_CLIENT).ops;
    options.filter_arg = test_filter(AS_CLIENT).arg;
    return eddy_http_client_new(loop, &options);
}

struct scene *set_scene(eddy_loop *loop, const eddy_http_client_options *options)
{
    static struct scene scene;
    scene =
        (struct scene){.loop = loop, .client = new_client(loop, options ? *options : *CLIENT())};
    CHECK(scene.client);
    scene.listener = listen_on_loopback(&scene.port);
    return &scene;
}

struct scene *set_plain_scene(eddy_loop *loop, const eddy_http_client_options *options)
{
    require_no_filters("a real server, the kernel's queues or a count of memory");
    return set_scene(loop, options);
}

const char *peer_url(int port, const char *path)
{
    char url[1024];
    snprintf(url, sizeof url, "%s://127.0.0.1:%d%s", peer_scheme(), port, path);
    return label(url);
}

const char *scene_url(const struct scene *scene, const char *path)
{
    return peer_url(scene->port, path);
}

eddy_http_call *start_call(struct scene *scene, const char *path,
                           const eddy_http_call_options *options,
                           const eddy_http_call_handlers *handlers)
{
    scene->outcome = (struct outcome){0};
    eddy_http_call *call = eddy_http_call_start(
        scene->client, scene_url(scene, path), options,
        handlers ? handlers : HANDLERS(.drain = record_drain), &scene->outcome);
    CHECK(call);
    return call;
}

bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

static void await_input(eddy_loop *loop, int fd)
{
    while (!is_readable(fd))
        tick_now(loop);
}

int accept_peer(eddy_loop *loop, int listener)
{
    await_input(loop, listener);
    int peer = close_after_test(accept(listener, NULL, NULL));
    CHECK_OK(fcntl(peer, F_SETFL, O_NONBLOCK));
    peer = relay_through_test_filter(loop, peer, AS_SERVER);
    CHECK_OK(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    return peer;
}

const char *read_through(eddy_loop *loop, int peer, const char *ending)
{
    static char text[256 * 1024];
    size_t size = 0;
    do {
        await_input(loop, peer);
        ssize_t got = read(peer, text + size, sizeof text - 1 - size);
        CHECK_GE(got, 1);
        size += (size_t)got;
        text[size] = '\0';
    } while (size < strlen(ending) || strcmp(text + size - strlen(ending), ending) != 0);
    return text;
}

const char *read_head(eddy_loop *loop, int peer)
{
    return read_through(loop, peer, "\r\n\r\n");
}

int accept_request(struct scene *scene)
{
    int peer = accept_peer(scene->loop, scene->listener);
    read_head(scene->loop, peer);
    return peer;
}

void await_hangup(eddy_loop *loop, int peer)
{
    char bytes[4096];
    do
        await_input(loop, peer);
    while (read(peer, bytes, sizeof bytes) > 0);
    CHECK_OK(close(peer));
}

void reset_peer(int peer)
{
    struct linger reset = {.l_onoff = 1};
    CHECK_OK(setsockopt(peer, SOL_SOCKET, SO_LINGER, &reset, sizeof reset));
    CHECK_OK(close(peer));
}

int await_done(struct scene *scene)
{
    while (!scene->outcome.dones)
        tick_now(scene->loop);
    return scene->outcome.error;
}

void settle(eddy_loop *loop)
{
    for (int i = 0; i < (is_filtered() ? 32 : 4); i++)
        tick_now(loop);
}

int fill_pool(struct scene *scene)
{
    start_call(scene, "/", NULL, NULL);
    int peer = accept_request(scene);
    write_text(peer, OK_RESPONSE);
    CHECK_OK(await_done(scene));
    return peer;
}
