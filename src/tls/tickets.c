#include "tickets.h"

#include <openssl/core_names.h>
#include <openssl/rand.h>

#include <string.h>

enum {
    /* A key seals for as long as a session lasts, and opens for as long again. */
    SEALING_SECONDS = 2 * 60 * 60,

    TICKET_FAILED = -1,
    TICKET_UNKNOWN = 0,
    TICKET_READY = 1,
    TICKET_READY_AND_RENEW = 2,
};

static bool make_key(struct ticket_key *key, time_t now)
{
    key->made_at = now;
    return RAND_bytes(key->name, sizeof key->name) == 1 &&
           RAND_priv_bytes(key->cipher_key, sizeof key->cipher_key) == 1 &&
           RAND_priv_bytes(key->mac_key, sizeof key->mac_key) == 1;
}

bool eddy_tls_tickets_init(struct ticket_keys *keys)
{
    keys->cipher = EVP_CIPHER_fetch(NULL, "AES-256-CBC", NULL);
    return keys->cipher && make_key(&keys->current, time(NULL));
}

void eddy_tls_tickets_free(struct ticket_keys *keys)
{
    EVP_CIPHER_free(keys->cipher);
    OPENSSL_cleanse(keys, sizeof *keys);
}

static bool rotate(struct ticket_keys *keys)
{
    time_t now = time(NULL);
    if (now - keys->current.made_at >= SEALING_SECONDS || now < keys->current.made_at) {
        struct ticket_key next;
        if (!make_key(&next, now))
            return false;
        keys->previous = keys->current;
        keys->current = next;
        OPENSSL_cleanse(&next, sizeof next);
    }
    if (now - keys->previous.made_at >= 2 * SEALING_SECONDS)
        keys->previous = (struct ticket_key){0};
    return true;
}

static struct ticket_key *key_named(struct ticket_keys *keys, const unsigned char *name)
{
    if (memcmp(name, keys->current.name, TICKET_KEY_NAME_SIZE) == 0)
        return &keys->current;
    if (keys->previous.made_at && memcmp(name, keys->previous.name, TICKET_KEY_NAME_SIZE) == 0)
        return &keys->previous;
    return NULL;
}

int eddy_tls_tickets_prepare(struct ticket_keys *keys, unsigned char *name, unsigned char *iv,
                             EVP_CIPHER_CTX *cipher, EVP_MAC_CTX *mac, bool is_sealing)
{
    if (!rotate(keys))
        return TICKET_FAILED;
    if (is_sealing) {
        memcpy(name, keys->current.name, TICKET_KEY_NAME_SIZE);
        if (RAND_bytes(iv, EVP_CIPHER_get_iv_length(keys->cipher)) != 1)
            return TICKET_FAILED;
    }
    struct ticket_key *key = key_named(keys, name);
    if (!key)
        return TICKET_UNKNOWN;
    char digest[] = "SHA256";
    const OSSL_PARAM settings[] = {
        OSSL_PARAM_construct_octet_string(OSSL_MAC_PARAM_KEY, key->mac_key, sizeof key->mac_key),
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
        OSSL_PARAM_construct_end(),
    };
    if (!EVP_CipherInit_ex2(cipher, keys->cipher, key->cipher_key, iv, is_sealing, NULL) ||
        !EVP_MAC_CTX_set_params(mac, settings))
        return TICKET_FAILED;
    /* A client of TLS 1.3 uses each ticket once, so it always needs another. */
    return is_sealing ? TICKET_READY : TICKET_READY_AND_RENEW;
}
