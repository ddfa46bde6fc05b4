/* The public calls that put TLS on servers and streams, and that ask about it. */
#include "connection.h"
#include "context.h"
#include "failure.h"

#include <eddy/layer.h>

#include <string.h>

static void free_server_plan(void *arg)
{
    struct connection_plan *plan = arg;
    eddy_tls_context_release(plan->context);
    eddy_free(plan);
}

static int add_filter(eddy_server *server, eddy_tls_context *context)
{
    int error = server ? eddy_tls_context_check(context, true) : eddy_fail_null("socket server");
    if (error)
        return error;
    struct connection_plan *plan = eddy_alloc(sizeof *plan);
    if (!plan)
        return -ENOMEM;
    plan->context = eddy_tls_context_retain(context);
    return eddy_server_add_filter(server, &eddy_tls_filter, plan, free_server_plan);
}

eddy_server *eddy_tls_serve(eddy_server *server, eddy_tls_context *context)
{
    if (add_filter(server, context) == 0)
        return server;
    eddy_server_close(server);
    return eddy_fail_to_make("socket server");
}

eddy_server *eddy_tls_listen(eddy_loop *loop, const char *address, eddy_tls_context *context,
                             const eddy_server_options *options)
{
    if (eddy_tls_context_check(context, true))
        return eddy_fail_to_make("socket server");
    return eddy_tls_serve(eddy_listen(loop, address, options), context);
}

struct client_plan {
    struct connection_plan plan;
    eddy_tls_connect_options options;
    struct destination destination;
    struct protocols protocols;
};

static int plan_client(struct client_plan *client, const char *address, eddy_tls_context *context,
                       const eddy_tls_connect_options *options)
{
    client->plan = (struct connection_plan){context, .destination = &client->destination};
    eddy_tls_connect_options *copy = &client->options;
    int error;
    if ((error = eddy_tls_context_check(context, false)) ||
        (error = eddy_copy_sized(copy, sizeof *copy, options, "eddy_tls_connect_options")) ||
        (error = eddy_tls_parse_destination(&client->destination, address, copy->server_name)))
        return error;
    if (copy->alpn)
        client->plan.protocols = &client->protocols;
    return eddy_tls_parse_protocols(&client->protocols, copy->alpn);
}

static int push(eddy_stream *stream, struct connection_plan *plan)
{
    return eddy_stream_push_filter(stream, &eddy_tls_filter, plan) ? 0 : -errno;
}

eddy_stream *eddy_tls_connect(eddy_loop *loop, const char *address, eddy_tls_context *context,
                              const eddy_tls_connect_options *options,
                              const eddy_stream_handlers *handlers, void *arg)
{
    struct client_plan client;
    if (plan_client(&client, address, context, options))
        return eddy_fail_to_make("stream");
    /* The handlers come last, so that they never hear of a stream that the caller didn't get. */
    eddy_stream *stream = eddy_connect(loop, address, client.options.connect, NULL, arg);
    if (!stream)
        return NULL;
    /* One that has failed already needs no filter to say why. */
    int error = eddy_stream_is_writable(stream) ? push(stream, &client.plan) : 0;
    if (!error && (!handlers || eddy_stream_set_handlers(stream, handlers, arg) == 0))
        return stream;
    eddy_stream_abort(stream);
    return eddy_fail_to_make("stream");
}

int eddy_tls_start_client(eddy_stream *stream, const char *address, eddy_tls_context *context,
                          const eddy_tls_connect_options *options)
{
    if (!stream)
        return eddy_fail_null("stream");
    struct client_plan client;
    int error = plan_client(&client, address, context, options);
    client.plan.error = error;
    return push(stream, &client.plan);
}

int eddy_tls_start_server(eddy_stream *stream, eddy_tls_context *context)
{
    if (!stream)
        return eddy_fail_null("stream");
    struct connection_plan plan = {context, .error = eddy_tls_context_check(context, true)};
    return push(stream, &plan);
}

/* Facts. */

static const struct connection_facts *established(const eddy_stream *stream)
{
    const struct connection_facts *facts = eddy_stream_filter_state(stream, &eddy_tls_filter);
    return facts && facts->is_established ? facts : NULL;
}

const char *eddy_tls_version(const eddy_stream *stream)
{
    const struct connection_facts *facts = established(stream);
    return facts ? SSL_get_version(facts->ssl) : NULL;
}

const char *eddy_tls_cipher(const eddy_stream *stream)
{
    const struct connection_facts *facts = established(stream);
    return facts ? SSL_get_cipher_name(facts->ssl) : NULL;
}

const char *eddy_tls_alpn(const eddy_stream *stream)
{
    const struct connection_facts *facts = established(stream);
    return facts ? facts->protocol : NULL;
}

const char *eddy_tls_server_name(const eddy_stream *stream)
{
    const struct connection_facts *facts = established(stream);
    return facts && !facts->is_for_ip_address ? facts->server_name : NULL;
}

bool eddy_tls_is_resumed(const eddy_stream *stream)
{
    const struct connection_facts *facts = established(stream);
    return facts && SSL_session_reused(facts->ssl);
}

struct x509_st *eddy_tls_peer_certificate(const eddy_stream *stream)
{
    const struct connection_facts *facts = established(stream);
    return facts ? SSL_get0_peer_certificate(facts->ssl) : NULL;
}

static int copy_out(BIO *memory, char *text, size_t size)
{
    char *data;
    size_t length = (size_t)BIO_get_mem_data(memory, &data);
    if (length >= size)
        return eddy_fail(ENOSPC, "the subject needs %zu bytes, and there are %zu", length + 1,
                         size);
    if (length)
        memcpy(text, data, length);
    text[length] = '\0';
    return 0;
}

int eddy_tls_peer_subject(const eddy_stream *stream, char *text, size_t size)
{
    if (size)
        *text = '\0';
    if (!stream)
        return eddy_fail_null("stream");
    const X509 *certificate = eddy_tls_peer_certificate(stream);
    if (!certificate)
        return eddy_fail(ENOENT, "the peer has shown no certificate");
    BIO *memory = BIO_new(BIO_s_mem());
    bool is_printed = memory && X509_NAME_print_ex(memory, X509_get_subject_name(certificate), 0,
                                                   XN_FLAG_RFC2253) >= 0;
    int error = is_printed ? copy_out(memory, text, size) : eddy_tls_fail_memory();
    BIO_free(memory);
    return error;
}

struct ssl_st *eddy_tls_ssl(const eddy_stream *stream)
{
    const struct connection_facts *facts = eddy_stream_filter_state(stream, &eddy_tls_filter);
    return facts ? facts->ssl : NULL;
}
