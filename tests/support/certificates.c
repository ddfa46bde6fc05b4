#include "certificates.h"

#include "check.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_CERTIFICATES = 64,
    MOST_TEXTS = 8 * MOST_CERTIFICATES,
    DAY = 24 * 60 * 60,
};

static struct certificate certificates[MOST_CERTIFICATES];
/* Holding them here keeps the leak checks quiet. */
static char *texts[MOST_TEXTS];
static const char *folder, *paths[MOST_TEXTS];
static size_t certificate_count, text_count, path_count;
static pid_t folder_owner;

__attribute__((format(printf, 1, 2))) static char *lasting_text(const char *format, ...)
{
    CHECK(text_count < MOST_TEXTS);
    va_list arguments;
    va_start(arguments, format);
    CHECK(vasprintf(&texts[text_count], format, arguments) >= 0);
    va_end(arguments);
    return texts[text_count++];
}

static void remove_files(void)
{
    if (getpid() != folder_owner)
        return;
    while (path_count)
        unlink(paths[--path_count]);
    rmdir(folder);
}

const char *save_text(const char *format, ...)
{
    if (!folder) {
        const char *parent = getenv("TMPDIR");
        folder = mkdtemp(lasting_text("%s/eddy-certificates-XXXXXX", parent ? parent : "/tmp"));
        folder_owner = getpid();
        CHECK(folder && atexit(remove_files) == 0);
    }
    const char *path = lasting_text("%s/%zu.pem", folder, path_count);
    paths[path_count++] = path;
    FILE *file = fopen(path, "we");
    CHECK(file);
    va_list arguments;
    va_start(arguments, format);
    CHECK(vfprintf(file, format, arguments) >= 0);
    va_end(arguments);
    CHECK_OK(fclose(file));
    return path;
}

static const char *take_text(BIO *memory, const char *more)
{
    char *data;
    int size = (int)BIO_get_mem_data(memory, &data);
    const char *text = lasting_text("%.*s%s", size, data, more);
    BIO_free(memory);
    return text;
}

const char *encrypted_key_text(const struct certificate *certificate, const char *password)
{
    BIO *memory = BIO_new(BIO_s_mem());
    CHECK(PEM_write_bio_PKCS8PrivateKey(memory, certificate->key,
                                        password ? EVP_aes_128_cbc() : NULL, password,
                                        password ? (int)strlen(password) : 0, NULL, NULL));
    return take_text(memory, "");
}

static void extend(X509 *x509, X509 *issuer, int kind, const char *value)
{
    if (!value)
        return;
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, x509, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, kind, value);
    CHECK(extension && X509_add_ext(x509, extension, -1));
    X509_EXTENSION_free(extension);
}

static void fill_in(X509 *x509, const struct certificate_order *order, X509 *issuer)
{
    long start = order->is_expired ? -3 * DAY : order->is_not_yet_valid ? DAY : -DAY;
    const char *subject = order->subject ? order->subject : "test";
    CHECK(X509_set_version(x509, X509_VERSION_3) &&
          ASN1_INTEGER_set(X509_get_serialNumber(x509), (long)certificate_count) &&
          X509_gmtime_adj(X509_getm_notBefore(x509), start) &&
          X509_gmtime_adj(X509_getm_notAfter(x509), start + 2 * DAY) &&
          X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_UTF8,
                                     (const unsigned char *)subject, -1, -1, 0) &&
          X509_set_issuer_name(x509, X509_get_subject_name(issuer)));
    extend(x509, issuer, NID_basic_constraints,
           order->is_authority ? "critical,CA:TRUE" : "CA:FALSE");
    extend(x509, issuer, NID_key_usage, order->is_authority ? "critical,keyCertSign" : NULL);
    extend(x509, issuer, NID_subject_key_identifier, "hash");
    extend(x509, issuer, NID_authority_key_identifier, issuer == x509 ? NULL : "keyid");
    extend(x509, issuer, NID_subject_alt_name, order->names);
    extend(x509, issuer, NID_ext_key_usage, order->purpose);
}

const struct certificate *make_certificate(const struct certificate_order *order)
{
    const struct certificate *issuer = order->issuer;
    if (!issuer && !order->is_self_signed)
        issuer = test_authority();
    CHECK(certificate_count < MOST_CERTIFICATES);
    struct certificate *made = &certificates[certificate_count++];
    made->is_root = !issuer;
    if (!issuer)
        issuer = made;

    made->key = order->rsa_bits ? EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)order->rsa_bits)
                                : EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    made->x509 = X509_new();
    CHECK(made->key && made->x509 && X509_set_pubkey(made->x509, made->key));
    fill_in(made->x509, order, issuer->x509);
    CHECK(X509_sign(made->x509, issuer->key, EVP_sha256()));

    BIO *memory = BIO_new(BIO_s_mem());
    CHECK(PEM_write_bio_X509(memory, made->x509));
    made->chain_text = take_text(memory, issuer->is_root ? "" : issuer->chain_text);
    made->key_text = encrypted_key_text(made, NULL);
    made->chain_file = save_text("%s", made->chain_text);
    made->key_file = save_text("%s", made->key_text);
    return made;
}

const struct certificate *test_authority(void)
{
    static const struct certificate *made;
    if (!made)
        made = CERTIFICATE(.subject = "Test root", .is_authority = true, .is_self_signed = true);
    return made;
}

const struct certificate *loopback_certificate(void)
{
    static const struct certificate *made;
    if (!made)
        made = CERTIFICATE(.subject = "localhost", .names = LOOPBACK_NAMES);
    return made;
}
