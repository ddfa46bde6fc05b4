/* The names that a handshake carries: the server's, and ALPN's protocols. */
#ifndef EDDY_TLS_NAMES_H
#define EDDY_TLS_NAMES_H

#include <stdbool.h>
#include <stddef.h>

enum {
    NAME_SIZE = 256,
    /* A name, a space and an address. */
    SESSION_KEY_SIZE = 3 * NAME_SIZE,
    PROTOCOLS_SIZE = 512,
};

/* Whom a client wants to reach. */
struct destination {
    char name[NAME_SIZE];
    bool is_ip_address;
    char session_key[SESSION_KEY_SIZE];
};

/* Each name has its length before it, as on the wire. */
struct protocols {
    unsigned size;
    unsigned char bytes[PROTOCOLS_SIZE];
};

/* Copies a name in lower case and without a last dot. Returns false if no host can have it. */
bool eddy_tls_normalize_name(char name[NAME_SIZE], const char *text, size_t size);

/* `server_name` may be NULL. Both fail with -EINVAL. */
int eddy_tls_parse_destination(struct destination *destination, const char *address,
                               const char *server_name);
int eddy_tls_parse_protocols(struct protocols *protocols, const char *list);

#endif
