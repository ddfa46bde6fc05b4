/*
 * TLS 1.2 and 1.3 on OpenSSL 3, in libeddy-tls. A TLS connection is an ordinary stream, whose
 * `connect` or `connection` event comes once the handshake is over.
 *
 * Errors. Beside those of any stream, `error` and a server's `handshake_error` may get:
 *
 *     -EACCES      the peer's certificate is refused, or the peer has refused ours
 *     -EPROTO      the peer doesn't speak TLS, breaks its rules or has no settings in common
 *     -ECONNRESET  the peer went during the handshake
 *     -ENOMSG      the connection ended without TLS's close_notify, so the input may be cut short
 *     -ETIMEDOUT   the handshake or the shutdown took too long
 *
 * In TLS 1.3 a server judges a client's certificate last, so -EACCES can follow `connect`.
 *
 * Threads. A context belongs to no loop, and any thread may use it at any time.
 *
 * Fork. A child may use its copy of a context. Its copy of a connection can only be closed, and
 * fails with -ECANCELED otherwise, because two processes must never send under the same keys.
 */
#ifndef EDDY_TLS_H
#define EDDY_TLS_H

#include <eddy/connector.h>
#include <eddy/server.h>

EDDY_BEGIN_DECLS

/* OpenSSL's SSL, SSL_CTX and X509. */
struct ssl_st;
struct ssl_ctx_st;
struct x509_st;

/* Contexts. */

/** The certificates, trust, settings and sessions of one role, which many connections share. */
typedef struct eddy_tls_context eddy_tls_context;

/** A certificate with its chain and its key, in PEM: either from files or as text. */
typedef struct eddy_tls_certificate {
    /** sizeof(eddy_tls_certificate). */
    size_t size;
    /** The certificate and its intermediates, and the key. Without a key, the chain holds it. */
    const char *chain_file, *key_file;
    /** The same as text. */
    const char *chain_text, *key_text;
    /** For an encrypted key. Nothing ever prompts for it. */
    const char *password;
} eddy_tls_certificate;

/** Options for a context. Zero is the default for each. Everything is copied. */
typedef struct eddy_tls_options {
    /** sizeof(eddy_tls_options). */
    size_t size;
    /** An array of certificates to present, as for eddy_tls_set_certificates(). */
    const eddy_tls_certificate *certificates;
    size_t certificate_count;
    /**
     * Whom to trust, as a PEM file, a folder of them, or text. A client's default is the system's
     * store, with SSL_CERT_FILE and SSL_CERT_DIR. A server that has either of these lets in only
     * clients with a certificate that it trusts, and names those issuers to them if they are at
     * most 64.
     */
    const char *trust_path, *trust_text;
    /**
     * Protocols for ALPN, best first, such as "h2,http/1.1". A server refuses a client that offers
     * only others. The default is no ALPN. Each may have 255 bytes, and the list 511.
     */
    const char *alpn;
    /**
     * OpenSSL's names, in any case, separated by colons. A version of TLS that none of the ciphers
     * is for keeps its default: the system's choice, without the weak ones. Each list may have
     * 4,094 bytes.
     */
    const char *ciphers, *groups;
    /** For the handshake. The default is 30 s; EDDY_FOREVER is none. */
    eddy_ns handshake_timeout;
    /**
     * For which no byte may move once this side has ended, until its close_notify has been sent
     * and, on a server, the client has ended too. The default is 30 s, as above.
     */
    eddy_ns shutdown_timeout;
    /** Refuses TLS 1.2. */
    bool requires_tls13;
    /** A server also lets in clients that have no certificate. One that they send must be good. */
    bool allows_anonymous_clients;
    /**
     * Makes every handshake a full one. Otherwise a server resumes a session for two hours, renewed
     * for up to a day, and a client keeps 256 sessions, up to 64 for one server.
     */
    bool never_resumes;
    /** A client takes any certificate, so anybody on the way can read and change everything. */
    bool insecure_skips_verification;
    /** Leave these zero. */
    bool reserved[4];
} eddy_tls_options;

/**
 * Makes a server's context. `key_file` is NULL if `chain_file` holds the key too, and both are NULL
 * if `options` has the certificates. `options` may be NULL.
 *
 * Fails with the system's error for a file, such as ENOENT, with EINVAL for a bad option, a bad
 * certificate or a key that doesn't match, with EACCES for a missing or wrong password, with EFBIG
 * for a file or text of over 16 MiB, or with ENOMEM.
 */
EDDY_API eddy_tls_context *eddy_tls_server_context(const char *chain_file, const char *key_file,
                                                   const eddy_tls_options *options);

/** Makes a client's context. `options` may be NULL. Fails as eddy_tls_server_context() does. */
EDDY_API eddy_tls_context *eddy_tls_client_context(const eddy_tls_options *options);

/**
 * Returns the process's client context with default options, which the first call makes. The caller
 * gets no reference, and needs none. Fails as eddy_tls_client_context() does.
 */
EDDY_API eddy_tls_context *eddy_tls_default_context(void);

/** Takes one more reference to a context, and returns the context. NULL is harmless. */
EDDY_API eddy_tls_context *eddy_tls_context_retain(eddy_tls_context *context);

/**
 * Gives up a reference, such as the one that a new context comes with. Servers and streams hold
 * their own, so it needn't wait for them. NULL is harmless, and the last error is kept.
 */
EDDY_API void eddy_tls_context_release(eddy_tls_context *context);

/**
 * Replaces all certificates, for handshakes from now on. A server presents the one whose names fit
 * the name that the client asks for, an exact name before a wildcard, or else the first. An RSA and
 * an ECDSA certificate may share names. A client presents its first, if the server asks.
 *
 * Fails as eddy_tls_server_context() does, and then the old certificates stay.
 */
EDDY_API int eddy_tls_set_certificates(eddy_tls_context *context,
                                       const eddy_tls_certificate *certificates, size_t count);

/** Returns the SSL_CTX, to be changed only before the context is used. The context frees it. */
EDDY_API struct ssl_ctx_st *eddy_tls_ssl_ctx(eddy_tls_context *context);

/* Connections. A NULL `context` is never a default: it keeps the error that made it. */

/** As eddy_listen(), with TLS on each connection. It fails with EINVAL for a client's context. */
EDDY_API eddy_server *eddy_tls_listen(eddy_loop *loop, const char *address,
                                      eddy_tls_context *context,
                                      const eddy_server_options *options);

/**
 * Puts TLS on a server from elsewhere, such as eddy_listen_fd(), and returns that server. If it
 * fails, it closes the server, so that nothing is served without TLS.
 */
EDDY_API eddy_server *eddy_tls_serve(eddy_server *server, eddy_tls_context *context);

/** Options for a client's connection. Zero is the default for each. Everything is copied. */
typedef struct eddy_tls_connect_options {
    /** sizeof(eddy_tls_connect_options). */
    size_t size;
    /**
     * The name or IP address to ask for and to verify, of up to 255 bytes. The default is the
     * address's host.
     */
    const char *server_name;
    /** Protocols for ALPN, in place of the context's. */
    const char *alpn;
    /** The options of eddy_connect(). TLS goes on top of their filter. */
    const eddy_connect_options *connect;
} eddy_tls_connect_options;

/**
 * As eddy_connect(), with TLS. Nothing that is written leaves before the server is verified. It
 * also fails with EINVAL for a server's context, or a Unix socket with no `server_name`.
 */
EDDY_API eddy_stream *eddy_tls_connect(eddy_loop *loop, const char *address,
                                       eddy_tls_context *context,
                                       const eddy_tls_connect_options *options,
                                       const eddy_stream_handlers *handlers, void *arg);

/**
 * Starts TLS as the client, on a stream that is open or still connecting, as for STARTTLS.
 * `address` is the server's "host:port" or "host": sessions are kept under it, and the host is the
 * name to verify. `options` may be NULL.
 *
 * Output that is queued leaves as it is, input that has yet to be delivered goes to the handshake,
 * and `connect` comes when that is over. Fails with -EINVAL, -EPIPE or -ENOMEM, and then the stream
 * fails too, so that nothing meant for TLS can leave without it.
 */
EDDY_API int eddy_tls_start_client(eddy_stream *stream, const char *address,
                                   eddy_tls_context *context,
                                   const eddy_tls_connect_options *options);

/** As eddy_tls_start_client(), as the server. */
EDDY_API int eddy_tls_start_server(eddy_stream *stream, eddy_tls_context *context);

/* Facts. Each is NULL or false without TLS or before the handshake's end, and lasts until `close`.
 */

/** Returns "TLSv1.2" or "TLSv1.3". */
EDDY_API const char *eddy_tls_version(const eddy_stream *stream);

/** Returns OpenSSL's name for the cipher, such as "TLS_AES_256_GCM_SHA384". */
EDDY_API const char *eddy_tls_cipher(const eddy_stream *stream);

/** Returns the protocol that ALPN chose, or NULL. */
EDDY_API const char *eddy_tls_alpn(const eddy_stream *stream);

/** Returns the name that the client asked for, in lower case, or NULL. */
EDDY_API const char *eddy_tls_server_name(const eddy_stream *stream);

/** Returns true if the handshake resumed an earlier session. */
EDDY_API bool eddy_tls_is_resumed(const eddy_stream *stream);

/** Returns the peer's certificate, which the stream frees, or NULL if the peer has shown none. */
EDDY_API struct x509_st *eddy_tls_peer_certificate(const eddy_stream *stream);

/**
 * Writes the subject of the peer's certificate into `text` as RFC 2253 says, such as
 * "CN=Ada,O=Example". Bytes of UTF-8 beyond ASCII are escaped, as in "CN=Zo\C3\AB". Fails with
 * -ENOENT if there is none, -ENOSPC or -ENOMEM; `text` is then empty.
 */
EDDY_API int eddy_tls_peer_subject(const eddy_stream *stream, char *text, size_t size);

/**
 * Returns the SSL, which the stream frees, also before the handshake's end. The handshake doesn't
 * begin during the call that starts TLS, so settings can be changed straight after. Don't read,
 * write or shut down through it.
 */
EDDY_API struct ssl_st *eddy_tls_ssl(const eddy_stream *stream);

EDDY_END_DECLS

#endif
