#include "policy.h"

#include "failure.h"

#include <openssl/err.h>

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    /* 112 bits: no RSA key under 2,048 bits, and no signature with SHA-1. */
    LEAST_SECURITY_LEVEL = 2,
    LIST_SIZE = 4096,
};

/* Names with colons between them. */
struct name_list {
    size_t size;
    char text[LIST_SIZE];
};

static void add(struct name_list *list, const char *name, size_t size)
{
    if (list->size + size + 2 > LIST_SIZE)
        return;
    if (list->size)
        list->text[list->size++] = ':';
    memcpy(list->text + list->size, name, size);
    list->size += size;
}

/* OpenSSL has one call for the ciphers of TLS 1.3, which start with "TLS_", and one for the rest.
 */
static int split(const char *text, struct name_list *names, struct name_list *tls13_names)
{
    static const char separators[] = ":, \t\r\n";
    if (strlen(text) + 2 > LIST_SIZE)
        return eddy_fail(EINVAL, "a list of ciphers or groups can have %d bytes", LIST_SIZE - 2);
    for (size_t size; *(text += strspn(text, separators)); text += size) {
        size = strcspn(text, separators);
        add(strncasecmp(text, "TLS_", 4) == 0 ? tls13_names : names, text, size);
    }
    return 0;
}

/* Letters change case by these, since a locale may pair them otherwise. */
static const char capitals[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZ",
                  small_letters[] = "abcdefghijklmnopqrstuvwxyz";

static void swap_letters(char *text, const char *from, const char *to)
{
    for (; (text = strpbrk(text, from)); text++)
        *text = to[strchr(from, *text) - from];
}

/* Where a word of `text` starts as one of `spellings` does, in any case, it takes that spelling. */
static void respell(char *text, const char *const spellings[])
{
    while (*(text += strspn(text, ":+!-"))) {
        for (const char *const *spelling = spellings; *spelling; spelling++)
            if (strncasecmp(text, *spelling, strlen(*spelling)) == 0)
                memcpy(text, *spelling, strlen(*spelling));
        text += strcspn(text, ":+!");
    }
}

/* OpenSSL passes over a name in the wrong case, even one that is to be excluded. */
static void spell_ciphers(char *text)
{
    static const char *const mixed[] = {
        "aDSS", "aECDSA", "aGOST", "aNULL", "aPSK", "aRSA", "aSRP", "eNULL", "kDH", "kECDH",
        "kEDH", "kEECDH", "kGOST", "kPSK",  "kRSA", "kSRP", "SSLv", "TLSv",  NULL};
    swap_letters(text, small_letters, capitals);
    respell(text, mixed);
}

static void spell_groups(char *text)
{
    static const char *const mixed[] = {"B-", "K-", "P-", "brainpoolP", NULL};
    swap_letters(text, capitals, small_letters);
    respell(text, mixed);
}

/* The registry's names for ciphers of TLS 1.2 start with "TLS_" too, and would displace TLS 1.3's.
 */
static int refuse_registry_names(const char *names)
{
    const char *name = strstr(names, "_WITH_");
    if (!name)
        return 0;
    while (name > names && name[-1] != ':')
        name--;
    return eddy_fail(EINVAL,
                     "bad cipher \"%.*s\": use OpenSSL's name, from `openssl ciphers -stdname`",
                     (int)strcspn(name, ":"), name);
}

/*
 * OpenSSL passes over a cipher that it lacks if the list has another, so each is tried alone. Only
 * a cipher's name has a hyphen or an underscore. A class such as MEDIUM may well be empty, and what
 * is to be excluded needn't exist.
 */
static int refuse_unknown(SSL_CTX *ssl_ctx, const char *names, int (*set)(SSL_CTX *, const char *))
{
    char name[LIST_SIZE];
    for (size_t size; *(names += strspn(names, ":")); names += size) {
        size = strcspn(names, ":");
        snprintf(name, sizeof name, "%.*s", (int)size, names);
        if (!strchr("!-+", *name) && strpbrk(name, "-_") && !set(ssl_ctx, name))
            return eddy_tls_fail(EINVAL, "the cipher \"%s\" is unknown or unavailable", name);
    }
    return 0;
}

/* A client also takes CBC, since some servers have nothing better. */
static bool is_strong(const SSL_CIPHER *cipher, bool is_server)
{
    int exchange = SSL_CIPHER_get_kx_nid(cipher);
    if (is_server)
        return exchange == NID_kx_ecdhe && SSL_CIPHER_is_aead(cipher);
    return (exchange == NID_kx_ecdhe || exchange == NID_kx_dhe) &&
           SSL_CIPHER_get_bits(cipher, NULL) >= 128;
}

static int drop_weak_ciphers(SSL_CTX *ssl_ctx, bool is_server)
{
    struct name_list strong = {0};
    STACK_OF(SSL_CIPHER) *ciphers = SSL_CTX_get_ciphers(ssl_ctx);
    for (int i = 0; i < sk_SSL_CIPHER_num(ciphers); i++) {
        const SSL_CIPHER *cipher = sk_SSL_CIPHER_value(ciphers, i);
        if (is_strong(cipher, is_server))
            add(&strong, SSL_CIPHER_get_name(cipher), strlen(SSL_CIPHER_get_name(cipher)));
    }
    bool is_set = strong.size ? SSL_CTX_set_cipher_list(ssl_ctx, strong.text)
                              : SSL_CTX_set_min_proto_version(ssl_ctx, TLS1_3_VERSION);
    return is_set ? 0 : eddy_tls_fail(EINVAL, "the system's ciphers can't be used");
}

static int set_ciphers(SSL_CTX *ssl_ctx, const char *text, bool is_server)
{
    struct name_list older = {0}, tls13 = {0};
    int error = split(text ? text : "", &older, &tls13);
    if (error)
        return error;
    spell_ciphers(tls13.text);
    spell_ciphers(older.text);
    if ((error = refuse_registry_names(tls13.text)) ||
        (error = refuse_unknown(ssl_ctx, tls13.text, SSL_CTX_set_ciphersuites)) ||
        (error = refuse_unknown(ssl_ctx, older.text, SSL_CTX_set_cipher_list)))
        return error;
    if (tls13.size && !SSL_CTX_set_ciphersuites(ssl_ctx, tls13.text))
        return eddy_tls_fail(EINVAL, "bad ciphers \"%s\"", tls13.text);
    if (!older.size)
        return drop_weak_ciphers(ssl_ctx, is_server);
    /* With an anonymous cipher there is no certificate, and OpenSSL then verifies nothing. */
    char list[LIST_SIZE + sizeof ":!aNULL"];
    snprintf(list, sizeof list, "%s:!aNULL", older.text);
    if (!SSL_CTX_set_cipher_list(ssl_ctx, list))
        return eddy_tls_fail(EINVAL, "bad ciphers \"%s\"", older.text);
    /* Without parameters, a server passes over the DHE ciphers that it was asked for. */
    SSL_CTX_set_dh_auto(ssl_ctx, 1);
    return 0;
}

static int set_groups(SSL_CTX *ssl_ctx, const char *text)
{
    struct name_list groups = {0};
    int error = split(text ? text : "", &groups, &groups);
    /* A provider may add groups that are spelled in any way. */
    if (error || !groups.size || SSL_CTX_set1_groups_list(ssl_ctx, groups.text))
        return error;
    ERR_clear_error();
    struct name_list spelled = groups;
    spell_groups(spelled.text);
    if (!SSL_CTX_set1_groups_list(ssl_ctx, spelled.text))
        return eddy_tls_fail(EINVAL, "bad groups \"%s\"", groups.text);
    return 0;
}

int eddy_tls_set_policy(SSL_CTX *ssl_ctx, const eddy_tls_options *options, bool is_server)
{
    int least = options->requires_tls13 ? TLS1_3_VERSION : TLS1_2_VERSION;
    if (SSL_CTX_get_min_proto_version(ssl_ctx) < least &&
        !SSL_CTX_set_min_proto_version(ssl_ctx, least))
        return eddy_tls_fail(EINVAL, "the least version of TLS can't be set");
    if (SSL_CTX_get_security_level(ssl_ctx) < LEAST_SECURITY_LEVEL)
        SSL_CTX_set_security_level(ssl_ctx, LEAST_SECURITY_LEVEL);
    SSL_CTX_set_options(ssl_ctx, SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION);
    SSL_CTX_clear_options(ssl_ctx, SSL_OP_IGNORE_UNEXPECTED_EOF);
    int error = set_ciphers(ssl_ctx, options->ciphers, is_server);
    return error ? error : set_groups(ssl_ctx, options->groups);
}
