#include "rig.h"

#include <stdio.h>

eddy_tls_certificate files_of(const struct certificate *certificate)
{
    return SOURCE(.chain_file = certificate->chain_file, .key_file = certificate->key_file);
}

static void release_context(eddy_loop *loop, void *context)
{
    eddy_tls_context_release(context);
}

static eddy_tls_context *kept_by(eddy_loop *loop, eddy_tls_context *context)
{
    CHECK(context);
    CHECK_OK(eddy_on_free(loop, release_context, context));
    return context;
}

eddy_tls_context *server_context(eddy_loop *loop, const struct certificate *certificate,
                                 const eddy_tls_options *options)
{
    if (options && options->certificate_count)
        return kept_by(loop, eddy_tls_server_context(NULL, NULL, options));
    if (!certificate)
        certificate = loopback_certificate();
    return kept_by(
        loop, eddy_tls_server_context(certificate->chain_file, certificate->key_file, options));
}

eddy_tls_context *client_context(eddy_loop *loop, const eddy_tls_options *options)
{
    eddy_tls_options copy = options ? *options : (eddy_tls_options){.size = sizeof copy};
    if (!copy.trust_path && !copy.trust_text)
        copy.trust_text = test_authority()->chain_text;
    return kept_by(loop, eddy_tls_client_context(&copy));
}

static void on_connection(eddy_stream *stream, void *arg)
{
    struct rig *rig = arg;
    rig->connections++;
    rig->server = stream;
    rig->at_server = (struct record){.connects = 1};
    CHECK_OK(eddy_stream_set_handlers(stream, rig->handlers, &rig->at_server));
}

static void on_handshake_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    struct rig *rig = arg;
    rig->handshake_errors++;
    rig->at_server = (struct record){.errors = 1, .closes = 1, .error = error};
    snprintf(rig->at_server.message, sizeof rig->at_server.message, "%s", message);
}

struct rig *set_rig(eddy_loop *loop, const eddy_tls_options *server, const eddy_tls_options *client)
{
    static struct rig rig;
    rig = (struct rig){.loop = loop, .handlers = &recording};
    rig.server_context = server_context(loop, NULL, server);
    rig.client_context = client_context(loop, client);
    rig.listener = eddy_tls_listen(loop, "0", rig.server_context, NULL);
    CHECK_OK(eddy_server_on_connection(rig.listener, on_connection, &rig));
    CHECK_OK(eddy_server_on_handshake_error(rig.listener, on_handshake_error, &rig));
    return &rig;
}

struct rig *new_rig(const eddy_tls_options *server, const eddy_tls_options *client)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK(loop);
    return set_rig(loop, server, client);
}

void free_rig(struct rig *rig)
{
    CHECK_OK(eddy_loop_free(rig->loop));
}

void start_client(struct rig *rig, const eddy_tls_connect_options *options)
{
    if (rig->client) {
        if (!rig->at_client.closes)
            eddy_stream_end(rig->client);
        if (!rig->at_server.closes)
            eddy_stream_end(rig->server);
        RUN_UNTIL(rig->loop, rig->at_client.closes && rig->at_server.closes);
    }
    rig->at_server = rig->at_client = (struct record){0};
    rig->client = eddy_tls_connect(rig->loop, eddy_server_address(rig->listener),
                                   rig->client_context, options, rig->handlers, &rig->at_client);
    CHECK(rig->client);
}

int try_connection(struct rig *rig, const eddy_tls_connect_options *options)
{
    start_client(rig, options);
    RUN_UNTIL(rig->loop, rig->at_server.connects || rig->at_server.closes);
    if (!rig->at_server.closes)
        eddy_stream_write(rig->server, pattern(0), 1);
    RUN_UNTIL(rig->loop, rig->at_client.received || rig->at_client.closes);
    CHECK(rig->at_client.received || rig->at_client.error);
    return rig->at_client.error;
}

const char *subject_of_peer(const eddy_stream *stream)
{
    static char subject[256];
    eddy_tls_peer_subject(stream, subject, sizeof subject);
    return subject;
}

void use_tls12(eddy_tls_context *context)
{
    CHECK(SSL_CTX_set_max_proto_version(eddy_tls_ssl_ctx(context), TLS1_2_VERSION));
}
