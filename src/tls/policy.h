/* Which versions, ciphers and groups a context allows: the system's choice, without the weak. */
#ifndef EDDY_TLS_POLICY_H
#define EDDY_TLS_POLICY_H

#include <eddy/tls.h>

#include <openssl/ssl.h>

int eddy_tls_set_policy(SSL_CTX *ssl_ctx, const eddy_tls_options *options, bool is_server);

#endif
