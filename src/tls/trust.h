/* Loading the certificates that a context trusts. */
#ifndef EDDY_TLS_TRUST_H
#define EDDY_TLS_TRUST_H

#include <openssl/ssl.h>

/* `path` is a file or a folder. One of it and `text` may be NULL. */
int eddy_tls_trust(SSL_CTX *ssl_ctx, const char *path, const char *text);

int eddy_tls_trust_system(SSL_CTX *ssl_ctx);

#endif
