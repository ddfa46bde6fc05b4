#include "certificates.h"

#include "failure.h"
#include "names.h"
#include "pem.h"

#include "base/hash.h"

#include <eddy/layer.h>

#include <openssl/err.h>
#include <openssl/x509v3.h>

enum {
    /* Real chains are far shorter, and each step searches all that is left of the file. */
    LONGEST_ORDERED_CHAIN = 16
};

struct identity {
    X509 *leaf;
    STACK_OF(X509) * chain;
    EVP_PKEY *key;
};

/* A wildcard is kept without its star, as ".example.org". */
struct name_entry {
    hash_link link;
    struct name_entry *older;
    const struct identity *identity;
    char name[];
};

struct certificate_set {
    hash_table by_name;
    struct name_entry *newest;
    /* The first identity's first name, if it has one. */
    const char *default_name;
    size_t count;
    struct identity identities[];
};

void eddy_tls_certificates_free(struct certificate_set *set)
{
    if (!set)
        return;
    for (struct name_entry *entry; (entry = set->newest);) {
        set->newest = entry->older;
        hash_remove(&set->by_name, &entry->link);
        eddy_free(entry);
    }
    for (size_t i = 0; i < set->count; i++) {
        X509_free(set->identities[i].leaf);
        sk_X509_pop_free(set->identities[i].chain, X509_free);
        EVP_PKEY_free(set->identities[i].key);
    }
    eddy_free(set);
}

/* Choosing. */

static bool present(const struct identity *identity, SSL *ssl)
{
    STACK_OF(X509) *chain = sk_X509_num(identity->chain) ? identity->chain : NULL;
    return SSL_use_cert_and_key(ssl, identity->leaf, identity->key, chain, 1) == 1;
}

static uint64_t hash_of(const struct certificate_set *set, const char *name)
{
    return hash_bytes((uintptr_t)set, name, strlen(name));
}

/* Returns the first entry for `name`, or the one that follows `previous`. */
static const struct name_entry *find(const struct certificate_set *set, const char *name,
                                     const struct name_entry *previous)
{
    if (!name)
        return NULL;
    hash_link *link =
        previous ? hash_next(&previous->link) : hash_first(&set->by_name, hash_of(set, name));
    for (; link; link = hash_next(link)) {
        const struct name_entry *entry = OWNER_OF(link, struct name_entry, link);
        if (strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

static const struct name_entry *best_for(const struct certificate_set *set, const char *asked)
{
    char name[NAME_SIZE];
    const struct name_entry *entry = NULL;
    if (asked && eddy_tls_normalize_name(name, asked, strlen(asked)) &&
        !(entry = find(set, name, NULL)))
        entry = find(set, strchr(name, '.'), NULL);
    return entry ? entry : find(set, set->default_name, NULL);
}

/* They go onto the SSL. Switching it to another SSL_CTX would leave half its settings behind. */
bool eddy_tls_certificates_present(const struct certificate_set *set, SSL *ssl)
{
    if (!set)
        return true;
    const struct name_entry *entry =
        SSL_is_server(ssl) ? best_for(set, SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name))
                           : NULL;
    if (!entry)
        return present(&set->identities[0], ssl);
    for (; entry; entry = find(set, entry->name, entry))
        if (!present(entry->identity, ssl))
            return false;
    return true;
}

/* Loading. */

static int add_name(struct certificate_set *set, const struct identity *identity,
                    const ASN1_STRING *string)
{
    const char *text = (const char *)ASN1_STRING_get0_data(string);
    size_t size = (size_t)ASN1_STRING_length(string);
    bool is_wildcard = size > 2 && text[0] == '*' && text[1] == '.';
    char name[NAME_SIZE + 1] = ".";
    size_t skipped = is_wildcard ? 2 : 0;
    if (!eddy_tls_normalize_name(name + is_wildcard, text + skipped, size - skipped))
        return 0;
    /* OpenSSL takes one certificate for each kind of key, and the earlier one is to win. */
    for (const struct name_entry *other = NULL; (other = find(set, name, other));)
        if (EVP_PKEY_get_base_id(other->identity->key) == EVP_PKEY_get_base_id(identity->key))
            return 0;

    size = strlen(name) + 1;
    struct name_entry *entry = eddy_alloc(sizeof *entry + size);
    if (!entry || hash_add(&set->by_name, &entry->link, hash_of(set, name))) {
        eddy_free(entry);
        return -ENOMEM;
    }
    memcpy(entry->name, name, size);
    entry->identity = identity;
    entry->older = set->newest;
    set->newest = entry;
    if (!set->default_name && identity == set->identities)
        set->default_name = entry->name;
    return 0;
}

/* Some clients, such as curl, take the common name if there is no other. */
static int add_names(struct certificate_set *set, const struct identity *identity)
{
    int error = 0, found;
    bool has_any = false;
    GENERAL_NAMES *names = X509_get_ext_d2i(identity->leaf, NID_subject_alt_name, &found, NULL);
    if (!names && found != -1)
        return eddy_tls_fail(EINVAL, "a certificate's names can't be read");
    for (int i = 0; i < sk_GENERAL_NAME_num(names) && !error; i++) {
        const GENERAL_NAME *name = sk_GENERAL_NAME_value(names, i);
        if (name->type == GEN_DNS) {
            has_any = true;
            error = add_name(set, identity, name->d.dNSName);
        }
    }
    GENERAL_NAMES_free(names);
    const X509_NAME *subject = X509_get_subject_name(identity->leaf);
    int at = has_any ? -1 : X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
    if (at < 0)
        return error;
    return add_name(set, identity, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
}

/* TLS 1.2 wants each issuer straight after its subject. Any others keep their order, at the end. */
static void order_chain(const struct identity *identity)
{
    STACK_OF(X509) *chain = identity->chain;
    const X509 *last = identity->leaf;
    for (int placed = 0; placed < LONGEST_ORDERED_CHAIN; placed++) {
        int at = placed;
        while (at < sk_X509_num(chain) &&
               X509_NAME_cmp(X509_get_subject_name(sk_X509_value(chain, at)),
                             X509_get_issuer_name(last)) != 0)
            at++;
        if (at == sk_X509_num(chain))
            return;
        X509 *issuer = sk_X509_value(chain, at);
        for (; at > placed; at--)
            sk_X509_set(chain, at, sk_X509_value(chain, at - 1));
        last = sk_X509_set(chain, placed, issuer);
    }
}

/* The leaf is the certificate that the key is for, wherever in the file it stands. */
static int take_identity(struct identity *identity, const struct pem *chain, const struct pem *key,
                         const char *password)
{
    if (!(identity->chain = sk_X509_new_null()))
        return eddy_tls_fail_memory();
    int error = eddy_tls_pem_certificates(chain, identity->chain);
    if (!error && !sk_X509_num(identity->chain))
        error = eddy_tls_pem_fail_without(chain, "certificate");
    if (error || (error = eddy_tls_pem_key(key, password, &identity->key)))
        return error;
    for (int i = 0; i < sk_X509_num(identity->chain) && !identity->leaf; i++)
        if (X509_check_private_key(sk_X509_value(identity->chain, i), identity->key))
            identity->leaf = sk_X509_delete(identity->chain, i);
    ERR_clear_error();
    if (!identity->leaf)
        return eddy_fail(EINVAL, "the key in %s doesn't match the certificate in %s", key->label,
                         chain->label);
    order_chain(identity);
    return 0;
}

/* `trial` finds out now what a handshake would refuse, such as a key that is too short. */
static int load_identity(struct identity *identity, const eddy_tls_certificate *source, SSL *trial)
{
    if (!source->chain_file == !source->chain_text || (source->key_file && source->key_text))
        return eddy_fail(EINVAL, "a certificate needs a chain, and each part as a file or as text");
    struct pem chain, key = {0};
    bool has_key = source->key_file || source->key_text;
    int error = eddy_tls_pem_open(&chain, source->chain_file, source->chain_text, "chain_text");
    if (!error && has_key)
        error = eddy_tls_pem_open(&key, source->key_file, source->key_text, "key_text");
    if (!error)
        error = take_identity(identity, &chain, has_key ? &key : &chain, source->password);
    if (!error && !present(identity, trial))
        error = eddy_tls_fail(EINVAL, "the certificate in %s can't be used", chain.label);
    eddy_tls_pem_close(&chain);
    eddy_tls_pem_close(&key);
    return error;
}

static int load_all(struct certificate_set *set, const eddy_tls_certificate *sources, SSL *trial)
{
    int error = 0;
    for (size_t i = 0; i < set->count && !error; i++) {
        /* The array's items are as long as they were when its program was compiled. */
        const char *item = (const char *)sources + i * sources->size;
        eddy_tls_certificate source;
        if (!(error = eddy_copy_sized(&source, sizeof source, item, "eddy_tls_certificate")) &&
            !(error = load_identity(&set->identities[i], &source, trial)))
            error = add_names(set, &set->identities[i]);
    }
    return error;
}

int eddy_tls_certificates_load(struct certificate_set **set, SSL_CTX *ssl_ctx,
                               const eddy_tls_certificate *sources, size_t count)
{
    *set = NULL;
    if (!count)
        return 0;
    if (!sources || count > SIZE_MAX / 2 / sizeof(struct identity))
        return eddy_fail(EINVAL, "there is no array of %zu certificates", count);
    struct certificate_set *made = eddy_alloc(sizeof *made + count * sizeof(struct identity));
    if (!made)
        return -ENOMEM;
    made->count = count;
    SSL *trial = SSL_new(ssl_ctx);
    int error = trial ? load_all(made, sources, trial) : eddy_tls_fail_memory();
    SSL_free(trial);
    if (error)
        eddy_tls_certificates_free(made);
    else
        *set = made;
    return error;
}
