/* The certificates that a context presents, and the choice between them. A set never changes. */
#ifndef EDDY_TLS_CERTIFICATES_H
#define EDDY_TLS_CERTIFICATES_H

#include <eddy/tls.h>

#include <openssl/ssl.h>

struct certificate_set;

/* With a `count` of 0 the set is NULL, which the other calls take. */
int eddy_tls_certificates_load(struct certificate_set **set, SSL_CTX *ssl_ctx,
                               const eddy_tls_certificate *sources, size_t count);
void eddy_tls_certificates_free(struct certificate_set *set);

/* Gives `ssl` those for the name that its client asks for. It is false without memory. */
bool eddy_tls_certificates_present(const struct certificate_set *set, SSL *ssl);

#endif
