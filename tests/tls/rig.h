/* A TLS server and a client of it, on one loop. */
#ifndef TESTS_TLS_RIG_H
#define TESTS_TLS_RIG_H

#include "net/peer.h"
#include "support/certificates.h"

#include <eddy/tls.h>

#include <openssl/ssl.h>

#define OPTIONS(...) (&(eddy_tls_options){.size = sizeof(eddy_tls_options), __VA_ARGS__})
#define CONNECT(...)                                                                               \
    (&(eddy_tls_connect_options){.size = sizeof(eddy_tls_connect_options), __VA_ARGS__})
#define SOURCE(...) ((eddy_tls_certificate){.size = sizeof(eddy_tls_certificate), __VA_ARGS__})

struct rig {
    eddy_loop *loop;
    eddy_tls_context *server_context, *client_context;
    eddy_server *listener;
    /** The latest connection. A failed handshake is recorded as the server's error and close. */
    eddy_stream *server, *client;
    struct record at_server, at_client;
    /** The default is `recording`. */
    const eddy_stream_handlers *handlers;
    int connections, handshake_errors;
};

eddy_tls_certificate files_of(const struct certificate *certificate);

/** Contexts that last as long as the loop. NULL stands for the loopback certificate or its root. */
eddy_tls_context *server_context(eddy_loop *loop, const struct certificate *certificate,
                                 const eddy_tls_options *options);
eddy_tls_context *client_context(eddy_loop *loop, const eddy_tls_options *options);

/** Listens with the loopback certificate, unless the options have others. */
struct rig *set_rig(eddy_loop *loop, const eddy_tls_options *server,
                    const eddy_tls_options *client);

/** For a TEST_ONCE: set_rig() on a new loop, which free_rig() frees. */
struct rig *new_rig(const eddy_tls_options *server, const eddy_tls_options *client);
void free_rig(struct rig *rig);

/** Closes the last connection, if any, and starts another. */
void start_client(struct rig *rig, const eddy_tls_connect_options *options);

/** Connects, and has the server send a byte. Returns 0 once that has come, or the client's error.
 */
int try_connection(struct rig *rig, const eddy_tls_connect_options *options);

/** The subject of the peer's certificate, or "". It lasts until the next call. */
const char *subject_of_peer(const eddy_stream *stream);

void use_tls12(eddy_tls_context *context);

#endif
