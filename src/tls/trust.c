#include "trust.h"

#include "failure.h"
#include "pem.h"

#include <eddy/loop.h>

#include <openssl/err.h>

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    /* A server names its issuers so that a client can choose. Very many wouldn't fit a message. */
    MOST_NAMED_ISSUERS = 64
};

static int collect(STACK_OF(X509) * found, const char *path, const char *text, bool skips_der)
{
    struct pem pem;
    int error = eddy_tls_pem_open(&pem, path, text, "trust_text");
    if (!error)
        error = pem.is_der && !skips_der ? eddy_tls_pem_fail_without(&pem, "certificate")
                                         : eddy_tls_pem_certificates(&pem, found);
    eddy_tls_pem_close(&pem);
    return error;
}

static int collect_folder(STACK_OF(X509) * found, const char *folder)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort), error = 0;
    if (count < 0)
        return eddy_fail_system(errno, "can't read %s", folder);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        struct stat status;
        int size = snprintf(path, sizeof path, "%s/%s", folder, entries[i]->d_name);
        if (!error && size < PATH_MAX && entries[i]->d_name[0] != '.' && stat(path, &status) == 0 &&
            S_ISREG(status.st_mode))
            error = collect(found, path, NULL, true);
        free(entries[i]);
    }
    free((void *)entries);
    return error;
}

static int collect_some(STACK_OF(X509) * found, const char *path, const char *text)
{
    struct stat status;
    int before = sk_X509_num(found);
    bool is_folder = path && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    int error = is_folder ? collect_folder(found, path) : collect(found, path, text, false);
    if (!error && sk_X509_num(found) == before)
        return eddy_fail(EINVAL, "%s has no certificate in PEM", path ? path : "trust_text");
    return error;
}

/* Frees `found`, and adds nothing after an `error`. */
static int add_all(SSL_CTX *ssl_ctx, STACK_OF(X509) * found, int error)
{
    int count = sk_X509_num(found);
    for (int i = 0; i < count && !error; i++) {
        X509 *issuer = sk_X509_value(found, i);
        if (!X509_STORE_add_cert(SSL_CTX_get_cert_store(ssl_ctx), issuer) ||
            (count <= MOST_NAMED_ISSUERS && !SSL_CTX_add_client_CA(ssl_ctx, issuer)))
            error = eddy_tls_fail_memory();
    }
    sk_X509_pop_free(found, X509_free);
    return error;
}

int eddy_tls_trust(SSL_CTX *ssl_ctx, const char *path, const char *text)
{
    STACK_OF(X509) *found = sk_X509_new_null();
    if (!found)
        return eddy_tls_fail_memory();
    int error = path ? collect_some(found, path, NULL) : 0;
    if (!error && text)
        error = collect_some(found, NULL, text);
    return add_all(ssl_ctx, found, error);
}

int eddy_tls_trust_system(SSL_CTX *ssl_ctx)
{
    if (!SSL_CTX_set_default_verify_dir(ssl_ctx))
        return eddy_tls_fail_memory();
    const char *variable = X509_get_default_cert_file_env();
    const char *path = OPENSSL_issetugid() ? NULL : getenv(variable);
    if (!path || !*path) {
        /* A system may have only the folder. */
        SSL_CTX_load_verify_file(ssl_ctx, X509_get_default_cert_file());
        ERR_clear_error();
        return 0;
    }
    /* OpenSSL would pass over a mistyped name, and every server would then seem to be at fault. */
    STACK_OF(X509) *found = sk_X509_new_null();
    if (!found)
        return eddy_tls_fail_memory();
    int error = add_all(ssl_ctx, found, collect(found, path, NULL, false));
    return error ? eddy_fail(-error, "$%s: %s", variable, eddy_last_error()) : 0;
}
