/* Certificates and keys from PEM, as people save it. */
#ifndef EDDY_TLS_PEM_H
#define EDDY_TLS_PEM_H

#include <openssl/x509.h>

#include <stdbool.h>

/* The file at `path`, or else `text`, ready for OpenSSL. */
struct pem {
    /* For messages. */
    const char *label;
    char *text;
    size_t size;
    /* The file is in the binary form, and so has no text. */
    bool is_der;
};

/* `text_label` names the text in messages. Call eddy_tls_pem_close() even after a failure. */
int eddy_tls_pem_open(struct pem *pem, const char *path, const char *text, const char *text_label);
void eddy_tls_pem_close(struct pem *pem);

/* Fails with -EINVAL for want of a "certificate" or a "private key". */
int eddy_tls_pem_fail_without(const struct pem *pem, const char *kind);

/* Adds the certificates, of which there may be none, to `found`. */
int eddy_tls_pem_certificates(const struct pem *pem, STACK_OF(X509) * found);

/* `password` may be NULL. */
int eddy_tls_pem_key(const struct pem *pem, const char *password, EVP_PKEY **key);

#endif
