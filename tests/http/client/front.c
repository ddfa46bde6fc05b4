#include "front.h"

#include "support/test.h"

#include <eddy/layer.h>

#include <stdio.h>
#include <stdlib.h>

#if HAVE_TLS
#include "support/certificates.h"

#include <eddy/tls.h>

static bool uses_tls(void)
{
    const char *setting = getenv("EDDY_TEST_TLS");
    return setting && *setting;
}

static void trust_front(eddy_http_client *client)
{
    eddy_tls_options options = {.size = sizeof options, .trust_text = test_authority()->chain_text};
    eddy_tls_context *context = eddy_tls_client_context(&options);
    CHECK_OK(eddy_http_client_use_tls(client, context));
    eddy_tls_context_release(context);
}

static eddy_server *listen_securely(eddy_loop *loop)
{
    const struct certificate *own = loopback_certificate();
    eddy_tls_context *context = eddy_tls_server_context(own->chain_file, own->key_file, NULL);
    eddy_server *server = eddy_tls_listen(loop, "127.0.0.1:0", context, NULL);
    eddy_tls_context_release(context);
    return server;
}
#else
#define uses_tls()            false
#define trust_front(client)   ((void)0)
#define listen_securely(loop) NULL
#endif

static eddy_loop *front;

bool has_front(void)
{
    return uses_tls();
}

const char *peer_scheme(void)
{
    return uses_tls() ? "https" : "http";
}

eddy_http_client *new_client(eddy_loop *loop, const eddy_http_client_options *options)
{
    eddy_http_client_options own =
        options ? *options : (eddy_http_client_options){.size = sizeof own};
    eddy_http_client *client = eddy_http_client_new(loop, &own);
    CHECK(client);
    if (uses_tls())
        trust_front(client);
    return client;
}

static void relay(eddy_stream *stream, void *address)
{
    eddy_stream *plain = eddy_connect(front, address, NULL, NULL, NULL);
    CHECK_OK(eddy_stream_pipe(stream, plain, 0));
    CHECK_OK(eddy_stream_pipe(plain, stream, 0));
}

static void free_front(eddy_loop *loop, void *state)
{
    eddy_loop_free(front);
    front = NULL;
}

int listen_as_peer(eddy_loop *loop, int *port)
{
    static const eddy_layer owner = {.size = sizeof owner, .state_size = 1, .release = free_front};
    *port = 0;
    int listener = listen_on_loopback(port);
    if (!has_front())
        return listener;
    if (!front)
        CHECK((front = eddy_loop_new("poll")) && eddy_layer_state(loop, &owner));
    eddy_server *server =
        uses_tls() ? listen_securely(front) : eddy_listen(front, "127.0.0.1:0", NULL);
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", *port);
    CHECK_OK(eddy_server_on_connection(server, relay, label(address)));
    *port = eddy_server_port(server);
    return listener;
}

static void pass_on(void)
{
    for (int i = 0; front && i < 4; i++)
        tick_now(front);
}

bool step(eddy_loop *loop)
{
    pass_on();
    bool has_work = tick_now(loop);
    pass_on();
    return has_work;
}

void run_out(eddy_loop *loop)
{
    if (!front) {
        CHECK_OK(eddy_run(loop));
        return;
    }
    do
        for (int i = 0; i < 8; i++)
            step(loop);
    while (tick(loop));
}
