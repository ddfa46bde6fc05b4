#include "context.h"

#include "certificates.h"
#include "failure.h"
#include "names.h"
#include "policy.h"
#include "sessions.h"
#include "tickets.h"
#include "trust.h"

#include <eddy/layer.h>

#include <openssl/err.h>
#include <openssl/sha.h>
#include <openssl/x509v3.h>

#include <pthread.h>
#include <stdatomic.h>

#define DEFAULT_TIMEOUT EDDY_SEC(30)

struct eddy_tls_context {
    atomic_size_t references;
    SSL_CTX *ssl_ctx;
    BIO_METHOD *wire_method;
    eddy_ns handshake_timeout, shutdown_timeout;
    bool is_server, skips_verification;
    struct protocols protocols;

    /* For the rest. */
    pthread_mutex_t lock;
    struct certificate_set *certificates;
    unsigned generation;
    struct session_cache sessions;
    struct ticket_keys ticket_keys;
};

/* Places of our own in OpenSSL's objects, so that their "app data" stays the program's. */
static int context_index = -1, slot_index = -1;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;

static bool reserve_indexes(void)
{
    pthread_mutex_lock(&index_lock);
    if (context_index < 0)
        context_index = SSL_CTX_get_ex_new_index(0, NULL, NULL, NULL, NULL);
    if (slot_index < 0)
        slot_index = SSL_get_ex_new_index(0, NULL, NULL, NULL, NULL);
    bool has_both = context_index >= 0 && slot_index >= 0;
    pthread_mutex_unlock(&index_lock);
    return has_both;
}

/* It is NULL if the program has switched the SSL to an SSL_CTX of its own. */
static eddy_tls_context *context_of(const SSL *ssl)
{
    return SSL_CTX_get_ex_data(SSL_get_SSL_CTX(ssl), context_index);
}

/* OpenSSL's callbacks. */

static int choose_certificate(SSL *ssl, void *arg)
{
    eddy_tls_context *context = arg;
    pthread_mutex_lock(&context->lock);
    bool is_chosen = eddy_tls_certificates_present(context->certificates, ssl);
    pthread_mutex_unlock(&context->lock);
    return is_chosen;
}

/* RFC 6066 forbids resuming a session under another name, and OpenSSL doesn't compare them. */
static int tie_session_to_name(SSL *ssl, int *alert, void *arg)
{
    (void)arg;
    const unsigned char *name;
    unsigned char digest[SHA256_DIGEST_LENGTH];
    size_t size;
    if (!SSL_client_hello_get0_ext(ssl, TLSEXT_TYPE_server_name, &name, &size) ||
        (SHA256(name, size, digest) && SSL_set_session_id_context(ssl, digest, sizeof digest)))
        return SSL_CLIENT_HELLO_SUCCESS;
    *alert = SSL_AD_INTERNAL_ERROR;
    return SSL_CLIENT_HELLO_ERROR;
}

/* A session remembers the name only if a callback has accepted it. */
static int accept_name(SSL *ssl, int *alert, void *arg) // NOLINT(readability-non-const-parameter)
{
    (void)ssl, (void)alert, (void)arg;
    return SSL_TLSEXT_ERR_OK;
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_size,
                           const unsigned char *offered, unsigned offered_size, void *arg)
{
    (void)ssl;
    const struct protocols *ours = arg;
    unsigned char *match;
    if (SSL_select_next_proto(&match, chosen_size, ours->bytes, ours->size, offered,
                              offered_size) != OPENSSL_NPN_NEGOTIATED)
        return SSL_TLSEXT_ERR_ALERT_FATAL;
    *chosen = match;
    return SSL_TLSEXT_ERR_OK;
}

static int prepare_ticket(SSL *ssl, unsigned char *name, unsigned char *iv, EVP_CIPHER_CTX *cipher,
                          EVP_MAC_CTX *mac, int is_sealing)
{
    eddy_tls_context *context = context_of(ssl);
    if (!context)
        return 0;
    pthread_mutex_lock(&context->lock);
    int result = eddy_tls_tickets_prepare(&context->ticket_keys, name, iv, cipher, mac, is_sealing);
    pthread_mutex_unlock(&context->lock);
    return result;
}

static int mark_ticket(SSL *ssl, void *arg)
{
    (void)arg;
    return eddy_tls_session_mark_end(ssl, SSL_get_session(ssl));
}

static SSL_TICKET_RETURN judge_ticket(SSL *ssl, SSL_SESSION *session, const unsigned char *name,
                                      size_t name_size, SSL_TICKET_STATUS status, void *arg)
{
    (void)ssl, (void)name, (void)name_size, (void)arg;
    if ((status != SSL_TICKET_SUCCESS && status != SSL_TICKET_SUCCESS_RENEW) ||
        eddy_tls_session_has_ended(session))
        return SSL_TICKET_RETURN_IGNORE_RENEW;
    return status == SSL_TICKET_SUCCESS ? SSL_TICKET_RETURN_USE : SSL_TICKET_RETURN_USE_RENEW;
}

/* A client of TLS 1.2 that takes no tickets resumes from OpenSSL's cache. */
static int limit_cached_session(SSL *ssl, SSL_SESSION *session)
{
    eddy_tls_session_time_out_at_end(ssl, session);
    return 0;
}

/* Resuming skips verification, so a session of a server that wasn't verified is of no use. */
static int keep_session(SSL *ssl, SSL_SESSION *session)
{
    eddy_tls_context *context = context_of(ssl);
    const struct session_slot *slot = SSL_get_ex_data(ssl, slot_index);
    if (!context || !slot ||
        (!context->skips_verification && SSL_get_verify_result(ssl) != X509_V_OK) ||
        !eddy_tls_session_mark_end(ssl, session))
        return 0;
    pthread_mutex_lock(&context->lock);
    if (slot->generation == context->generation)
        eddy_tls_sessions_add(&context->sessions, slot->key, session);
    pthread_mutex_unlock(&context->lock);
    return 0;
}

/* Making and freeing. */

static int set_up_server(eddy_tls_context *context, const eddy_tls_options *options)
{
    static const unsigned char name[] = "eddy";
    SSL_CTX *ssl_ctx = context->ssl_ctx;
    SSL_CTX_set_client_hello_cb(ssl_ctx, tie_session_to_name, NULL);
    SSL_CTX_set_tlsext_servername_callback(ssl_ctx, accept_name);
    if (context->protocols.size)
        SSL_CTX_set_alpn_select_cb(ssl_ctx, choose_protocol, &context->protocols);
    if (options->never_resumes) {
        SSL_CTX_set_options(ssl_ctx, SSL_OP_NO_TICKET);
        SSL_CTX_set_num_tickets(ssl_ctx, 0);
    }
    /* Without a name for its sessions, a server that verifies clients fails when they resume. */
    if (!SSL_CTX_set_session_id_context(ssl_ctx, name, sizeof name - 1) ||
        !eddy_tls_tickets_init(&context->ticket_keys))
        return eddy_tls_fail(EIO, "the keys for session tickets can't be made");
    SSL_CTX_set_tlsext_ticket_key_evp_cb(ssl_ctx, prepare_ticket);
    SSL_CTX_set_session_ticket_cb(ssl_ctx, mark_ticket, judge_ticket, NULL);
    SSL_CTX_sess_set_new_cb(ssl_ctx, limit_cached_session);

    if (!options->trust_path && !options->trust_text)
        return 0;
    int demand = options->allows_anonymous_clients ? 0 : SSL_VERIFY_FAIL_IF_NO_PEER_CERT;
    SSL_CTX_set_verify(ssl_ctx, SSL_VERIFY_PEER | demand, NULL);
    return eddy_tls_trust(ssl_ctx, options->trust_path, options->trust_text);
}

static int set_up_client(eddy_tls_context *context, const eddy_tls_options *options)
{
    SSL_CTX *ssl_ctx = context->ssl_ctx;
    /* This call alone returns 0 for success. */
    if (SSL_CTX_set_alpn_protos(ssl_ctx, context->protocols.bytes, context->protocols.size))
        return eddy_tls_fail_memory();
    SSL_CTX_set_session_cache_mode(ssl_ctx, SSL_SESS_CACHE_CLIENT | SSL_SESS_CACHE_NO_INTERNAL);
    SSL_CTX_sess_set_new_cb(ssl_ctx, keep_session);

    context->skips_verification = options->insecure_skips_verification;
    SSL_CTX_set_verify(ssl_ctx, context->skips_verification ? SSL_VERIFY_NONE : SSL_VERIFY_PEER,
                       NULL);
    if (options->trust_path || options->trust_text)
        return eddy_tls_trust(ssl_ctx, options->trust_path, options->trust_text);
    return context->skips_verification ? 0 : eddy_tls_trust_system(ssl_ctx);
}

static int set_up(eddy_tls_context *context, const eddy_tls_options *options)
{
    bool is_server = context->is_server;
    if (is_server ? options->insecure_skips_verification : options->allows_anonymous_clients)
        return eddy_fail(EINVAL, "%s",
                         is_server ? "only a client can skip verification"
                                   : "only a server can allow anonymous clients");
    if (options->handshake_timeout < 0 || options->shutdown_timeout < 0)
        return eddy_fail(EINVAL, "a TLS timeout is negative; EDDY_FOREVER is none");
    context->handshake_timeout =
        options->handshake_timeout ? options->handshake_timeout : DEFAULT_TIMEOUT;
    context->shutdown_timeout =
        options->shutdown_timeout ? options->shutdown_timeout : DEFAULT_TIMEOUT;

    ERR_clear_error();
    SSL_CTX *ssl_ctx = SSL_CTX_new(is_server ? TLS_server_method() : TLS_client_method());
    if (!(context->ssl_ctx = ssl_ctx))
        return eddy_tls_fail(EINVAL, "OpenSSL can't start");
    if (!reserve_indexes() || !SSL_CTX_set_ex_data(ssl_ctx, context_index, context) ||
        !(context->wire_method = eddy_tls_wire_method_new()))
        return eddy_tls_fail_memory();
    SSL_CTX_set_mode(ssl_ctx, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_cert_cb(ssl_ctx, choose_certificate, context);
    /* Whatever is trusted ends a chain, be it a root, an intermediate or the peer's own. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(ssl_ctx), X509_V_FLAG_PARTIAL_CHAIN);
    /* RFC 9525 forbids both, and OpenSSL would allow them. */
    X509_VERIFY_PARAM_set_hostflags(SSL_CTX_get0_param(ssl_ctx),
                                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS |
                                        X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);

    int error;
    if ((error = eddy_tls_set_policy(ssl_ctx, options, is_server)) ||
        (error = eddy_tls_parse_protocols(&context->protocols, options->alpn)) ||
        (error = is_server ? set_up_server(context, options) : set_up_client(context, options)))
        return error;
    if (options->never_resumes)
        SSL_CTX_set_session_cache_mode(ssl_ctx, SSL_SESS_CACHE_OFF);
    return eddy_tls_set_certificates(context, options->certificates, options->certificate_count);
}

static eddy_tls_context *make_context(const eddy_tls_options *options, bool is_server)
{
    eddy_tls_context *context = eddy_alloc(sizeof *context);
    if (context) {
        atomic_init(&context->references, 1);
        context->is_server = is_server;
        context->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
        list_init(&context->sessions.entries);
        if (set_up(context, options) == 0)
            return context;
        eddy_tls_context_release(context);
    }
    return eddy_fail_to_make("TLS context");
}

eddy_tls_context *eddy_tls_server_context(const char *chain_file, const char *key_file,
                                          const eddy_tls_options *options)
{
    eddy_tls_options copy;
    eddy_tls_certificate files = {sizeof files, .chain_file = chain_file, .key_file = key_file};
    if (eddy_copy_sized(&copy, sizeof copy, options, "eddy_tls_options"))
        return eddy_fail_to_make("TLS context");
    if (chain_file || key_file) {
        if (copy.certificate_count) {
            eddy_fail(EINVAL, "give the certificates either as files or in the options");
            return eddy_fail_to_make("TLS context");
        }
        copy.certificates = &files;
        copy.certificate_count = 1;
    }
    return make_context(&copy, true);
}

eddy_tls_context *eddy_tls_client_context(const eddy_tls_options *options)
{
    eddy_tls_options copy;
    if (eddy_copy_sized(&copy, sizeof copy, options, "eddy_tls_options"))
        return eddy_fail_to_make("TLS context");
    return make_context(&copy, false);
}

eddy_tls_context *eddy_tls_default_context(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static eddy_tls_context *shared;
    pthread_mutex_lock(&lock);
    if (!shared)
        shared = eddy_tls_client_context(NULL);
    eddy_tls_context *context = shared;
    pthread_mutex_unlock(&lock);
    return context;
}

eddy_tls_context *eddy_tls_context_retain(eddy_tls_context *context)
{
    if (context)
        atomic_fetch_add(&context->references, 1);
    return context;
}

void eddy_tls_context_release(eddy_tls_context *context)
{
    if (!context || atomic_fetch_sub(&context->references, 1) != 1)
        return;
    int saved = errno;
    SSL_CTX_free(context->ssl_ctx);
    BIO_meth_free(context->wire_method);
    eddy_tls_certificates_free(context->certificates);
    eddy_tls_sessions_forget(&context->sessions, NULL);
    eddy_tls_tickets_free(&context->ticket_keys);
    pthread_mutex_destroy(&context->lock);
    eddy_free(context);
    errno = saved;
}

int eddy_tls_set_certificates(eddy_tls_context *context, const eddy_tls_certificate *certificates,
                              size_t count)
{
    if (!context)
        return eddy_fail_null("TLS context");
    if (context->is_server && !count)
        return eddy_fail(EINVAL, "a TLS server needs a certificate");
    struct certificate_set *set;
    int error = eddy_tls_certificates_load(&set, context->ssl_ctx, certificates, count);
    if (error)
        return error;
    pthread_mutex_lock(&context->lock);
    struct certificate_set *old = context->certificates;
    context->certificates = set;
    context->generation++;
    eddy_tls_sessions_forget(&context->sessions, NULL);
    pthread_mutex_unlock(&context->lock);
    eddy_tls_certificates_free(old);
    return 0;
}

struct ssl_ctx_st *eddy_tls_ssl_ctx(eddy_tls_context *context)
{
    return context ? context->ssl_ctx : NULL;
}

/* For connections. */

int eddy_tls_context_check(const eddy_tls_context *context, bool is_server)
{
    if (!context)
        return eddy_fail_null("TLS context");
    if (context->is_server != is_server)
        return eddy_fail(EINVAL, "a TLS %s needs a context from eddy_tls_%s_context()",
                         is_server ? "server" : "client", is_server ? "server" : "client");
    return 0;
}

eddy_ns eddy_tls_context_handshake_timeout(const eddy_tls_context *context)
{
    return context->handshake_timeout;
}

eddy_ns eddy_tls_context_shutdown_timeout(const eddy_tls_context *context)
{
    return context->shutdown_timeout;
}

SSL *eddy_tls_context_new_ssl(eddy_tls_context *context, struct wire *wire)
{
    SSL *ssl = SSL_new(context->ssl_ctx);
    if (!ssl || !eddy_tls_wire_attach(wire, ssl, context->wire_method)) {
        SSL_free(ssl);
        return NULL;
    }
    if (context->is_server)
        SSL_set_accept_state(ssl);
    else
        SSL_set_connect_state(ssl);
    return ssl;
}

bool eddy_tls_context_resume(eddy_tls_context *context, SSL *ssl, struct session_slot *slot)
{
    pthread_mutex_lock(&context->lock);
    slot->generation = context->generation;
    SSL_SESSION *session =
        SSL_get_session(ssl) ? NULL : eddy_tls_sessions_take(&context->sessions, slot->key);
    pthread_mutex_unlock(&context->lock);
    bool is_set = !session || SSL_set_session(ssl, session);
    SSL_SESSION_free(session);
    return is_set && SSL_set_ex_data(ssl, slot_index, slot);
}

void eddy_tls_context_forget_sessions(eddy_tls_context *context, const struct session_slot *slot)
{
    pthread_mutex_lock(&context->lock);
    eddy_tls_sessions_forget(&context->sessions, slot->key);
    pthread_mutex_unlock(&context->lock);
}
