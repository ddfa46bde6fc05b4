/* The sessions that a client can resume, by destination. The caller holds the context's lock. */
#ifndef EDDY_TLS_SESSIONS_H
#define EDDY_TLS_SESSIONS_H

#include "base/list.h"

#include <openssl/ssl.h>

#include <stdbool.h>

struct session_cache {
    /* Oldest first. */
    list_link entries;
    size_t count;
};

/* Each resumption brings a new ticket, so a session could otherwise outlast any certificate. */
bool eddy_tls_session_peer_has_expired(SSL_SESSION *session);

/* Keeps a copy, if there is memory for one. */
void eddy_tls_sessions_add(struct session_cache *cache, const char *key,
                           const SSL_SESSION *session);

/* Returns a session for the caller to free, or NULL. One of TLS 1.3 is given out only once. */
SSL_SESSION *eddy_tls_sessions_take(struct session_cache *cache, const char *key);

/* With a NULL `key`, forgets all. */
void eddy_tls_sessions_forget(struct session_cache *cache, const char *key);

#endif
