/*
 * Certificates, made while the test runs. Use `certificates_dep`, which exists if `has_tls`. All of
 * them, and their files, last until the test's process ends.
 *
 *     const struct certificate *server = loopback_certificate();
 *     eddy_tls_server_context(server->chain_file, server->key_file, NULL);
 *     setenv("SSL_CERT_FILE", test_authority()->chain_file, 1);
 */
#ifndef TESTS_SUPPORT_CERTIFICATES_H
#define TESTS_SUPPORT_CERTIFICATES_H

#include <stdbool.h>

struct certificate {
    /** The certificate and then its intermediates, and its key, in PEM. */
    const char *chain_file, *key_file, *chain_text, *key_text;
    struct x509_st *x509;
    struct evp_pkey_st *key;
    bool is_root;
};

struct certificate_order {
    /** The common name. The default is "test". */
    const char *subject;
    /** Such as "DNS:*.example.test,IP:127.0.0.1". The default is none. */
    const char *names;
    /** "serverAuth" or "clientAuth". The default is any. */
    const char *purpose;
    /** The default is test_authority(). */
    const struct certificate *issuer;
    /** The default is a P-256 key. */
    unsigned rsa_bits;
    bool is_authority, is_self_signed, is_expired, is_not_yet_valid;
};

#define CERTIFICATE(...) make_certificate(&(struct certificate_order){__VA_ARGS__})
#define LOOPBACK_NAMES   "DNS:localhost,IP:127.0.0.1,IP:::1"

const struct certificate *make_certificate(const struct certificate_order *order);

/** The test's root, and a certificate from it for LOOPBACK_NAMES. Each is made once. */
const struct certificate *test_authority(void);
const struct certificate *loopback_certificate(void);

/** The certificate's key as PEM, encrypted. */
const char *encrypted_key_text(const struct certificate *certificate, const char *password);

/** Saves formatted text in a new file beside the certificates, and returns its path. */
const char *save_text(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
