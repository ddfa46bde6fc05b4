/* A client of plain OpenSSL, whose bytes leave only when and how the test says. */
#ifndef TESTS_TLS_RAW_PEER_H
#define TESTS_TLS_RAW_PEER_H

#include "rig.h"

struct raw_peer {
    eddy_loop *loop;
    SSL *ssl;
    int fd;
    /** What raw_take_output() has taken. */
    char output[64 * 1024];
};

/** Starts a client on a connected socket. Its ClientHello is the first output. */
struct raw_peer *raw_start(eddy_loop *loop, int fd, int most_version);

/** Connects to the rig's server, and runs until that has had `connection`. */
struct raw_peer *raw_connect(struct rig *rig, int most_version);

void raw_free(struct raw_peer *peer);

/** Moves the waiting ciphertext to `output`, and returns its size. */
size_t raw_take_output(struct raw_peer *peer);

/** Sends bytes as they are, or the waiting ciphertext, in one write. */
void raw_send(struct raw_peer *peer, const void *bytes, size_t size);
void raw_flush(struct raw_peer *peer);

/** Runs the loop until the handshake is over, and leaves the last flight waiting. */
bool raw_shake_hands(struct raw_peer *peer);

/** Runs the loop until a record comes. Returns its size, 0 for close_notify, or -1. */
int raw_read(struct raw_peer *peer, char *text, int size);

#endif
