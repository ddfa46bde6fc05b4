/* How long a session can be resumed, and those that a client keeps for that. */
#ifndef EDDY_TLS_SESSIONS_H
#define EDDY_TLS_SESSIONS_H

#include "base/list.h"

#include <openssl/ssl.h>

#include <stdbool.h>

/*
 * Each resumption brings a new ticket, so a session could otherwise outlast any certificate. This
 * marks its end, which its tickets inherit. It is false without memory.
 */
bool eddy_tls_session_mark_end(const SSL *ssl, SSL_SESSION *session);
bool eddy_tls_session_has_ended(SSL_SESSION *session);

/* For a session in OpenSSL's own cache, which goes only by the timeout. */
void eddy_tls_session_time_out_at_end(const SSL *ssl, SSL_SESSION *session);

/* By destination. The caller of these calls holds the context's lock. */
struct session_cache {
    /* Oldest first. */
    list_link entries;
    size_t count;
};

/* Keeps a copy, if there is memory for one. */
void eddy_tls_sessions_add(struct session_cache *cache, const char *key,
                           const SSL_SESSION *session);

/* Returns a session for the caller to free, or NULL. One of TLS 1.3 is given out only once. */
SSL_SESSION *eddy_tls_sessions_take(struct session_cache *cache, const char *key);

/* With a NULL `key`, forgets all. */
void eddy_tls_sessions_forget(struct session_cache *cache, const char *key);

#endif
