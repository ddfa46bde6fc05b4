/* The filter: one connection's handshake, records and shutdown. */
#ifndef EDDY_TLS_CONNECTION_H
#define EDDY_TLS_CONNECTION_H

#include "names.h"

#include <eddy/tls.h>

#include <openssl/ssl.h>

/* The `arg` of the filter's `open`. */
struct connection_plan {
    eddy_tls_context *context;
    /* A failure that has just been recorded, for `open` to fail the stream with. */
    int error;
    /* NULL for a server. */
    const struct destination *destination;
    /* NULL for the context's. */
    const struct protocols *protocols;
};

/* The filter's state starts with this. */
struct connection_facts {
    SSL *ssl;
    char *server_name, *protocol;
    bool is_established, is_for_ip_address;
};

extern const eddy_filter_ops eddy_tls_filter;

#endif
