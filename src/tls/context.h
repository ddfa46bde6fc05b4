/* What a connection needs of its context. */
#ifndef EDDY_TLS_CONTEXT_H
#define EDDY_TLS_CONTEXT_H

#include "wire.h"

#include <eddy/tls.h>

/* Where a client's sessions go. It must last as long as the SSL. */
struct session_slot {
    /* Of the context's certificates, since a session stands for the one that was presented. */
    unsigned generation;
    char key[];
};

/* Fails unless `context` is one for that role. */
int eddy_tls_context_check(const eddy_tls_context *context, bool is_server);

eddy_ns eddy_tls_context_handshake_timeout(const eddy_tls_context *context);
eddy_ns eddy_tls_context_shutdown_timeout(const eddy_tls_context *context);

/* Returns an SSL in the context's role, or NULL without memory. */
SSL *eddy_tls_context_new_ssl(eddy_tls_context *context, struct wire *wire);

/* Has a client offer a session from `slot`, and keep new ones there. It is false without memory. */
bool eddy_tls_context_resume(eddy_tls_context *context, SSL *ssl, struct session_slot *slot);

void eddy_tls_context_forget_sessions(eddy_tls_context *context, const struct session_slot *slot);

#endif
