#include "raw_peer.h"

#include <openssl/err.h>

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

struct raw_peer *raw_start(eddy_loop *loop, int fd, int most_version)
{
    struct raw_peer *peer = calloc(1, sizeof *peer);
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    CHECK(peer && context && SSL_CTX_set_max_proto_version(context, most_version));
    if (most_version && most_version < TLS1_2_VERSION) {
        CHECK(SSL_CTX_set_min_proto_version(context, most_version));
        SSL_CTX_set_security_level(context, 0);
    }
    peer->loop = loop;
    peer->fd = fd;
    CHECK((peer->ssl = SSL_new(context)));
    SSL_CTX_free(context);
    SSL_set_bio(peer->ssl, BIO_new_socket(fd, BIO_NOCLOSE), BIO_new(BIO_s_mem()));
    await_fd(fd, POLLOUT);
    CHECK_EQ(SSL_get_error(peer->ssl, SSL_connect(peer->ssl)), SSL_ERROR_WANT_READ);
    return peer;
}

struct raw_peer *raw_connect(struct rig *rig, int most_version)
{
    int before = rig->connections;
    struct raw_peer *peer =
        raw_start(rig->loop, connect_to_loopback(eddy_server_port(rig->listener)), most_version);
    CHECK(raw_shake_hands(peer));
    raw_flush(peer);
    RUN_UNTIL(rig->loop, rig->connections > before);
    return peer;
}

void raw_free(struct raw_peer *peer)
{
    SSL_free(peer->ssl);
    free(peer);
}

size_t raw_take_output(struct raw_peer *peer)
{
    int size = BIO_read(SSL_get_wbio(peer->ssl), peer->output, sizeof peer->output);
    return size > 0 ? (size_t)size : 0;
}

void raw_send(struct raw_peer *peer, const void *bytes, size_t size)
{
    if (size)
        CHECK_EQ(write(peer->fd, bytes, size), size);
}

void raw_flush(struct raw_peer *peer)
{
    raw_send(peer, peer->output, raw_take_output(peer));
}

static bool waits_for_input(struct raw_peer *peer, int result)
{
    if (SSL_get_error(peer->ssl, result) != SSL_ERROR_WANT_READ)
        return false;
    raw_flush(peer);
    tick_now(peer->loop);
    ERR_clear_error();
    return true;
}

bool raw_shake_hands(struct raw_peer *peer)
{
    int result;
    do
        result = SSL_do_handshake(peer->ssl);
    while (waits_for_input(peer, result));
    return result == 1;
}

int raw_read(struct raw_peer *peer, char *text, int size)
{
    int result;
    ERR_clear_error();
    do
        result = SSL_read(peer->ssl, text, size);
    while (waits_for_input(peer, result));
    if (result > 0)
        return result;
    return SSL_get_error(peer->ssl, result) == SSL_ERROR_ZERO_RETURN ? 0 : -1;
}
