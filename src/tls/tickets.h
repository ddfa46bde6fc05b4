/*
 * The keys that seal a server's session tickets. OpenSSL's own would last as long as the context,
 * and whoever got it later could read every TLS 1.2 connection since the start.
 */
#ifndef EDDY_TLS_TICKETS_H
#define EDDY_TLS_TICKETS_H

#include <openssl/ssl.h>

#include <stdbool.h>
#include <time.h>

enum {
    TICKET_KEY_NAME_SIZE = 16
};

struct ticket_key {
    unsigned char name[TICKET_KEY_NAME_SIZE], cipher_key[32], mac_key[32];
    time_t made_at;
};

struct ticket_keys {
    struct ticket_key current, previous;
    EVP_CIPHER *cipher;
};

/* It makes the first key at once, so that processes that are forked later share it. */
bool eddy_tls_tickets_init(struct ticket_keys *keys);
void eddy_tls_tickets_free(struct ticket_keys *keys);

/* Does what SSL_CTX_set_tlsext_ticket_key_evp_cb() asks. The caller holds the context's lock. */
int eddy_tls_tickets_prepare(struct ticket_keys *keys, unsigned char *name, unsigned char *iv,
                             EVP_CIPHER_CTX *cipher, EVP_MAC_CTX *mac, bool is_sealing);

#endif
