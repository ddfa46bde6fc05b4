/*
 * The BIO between OpenSSL and a stream. OpenSSL's socket BIO would do its own I/O, and raise
 * SIGPIPE. This one takes every write, so that none ever has to be tried again.
 */
#ifndef EDDY_TLS_WIRE_H
#define EDDY_TLS_WIRE_H

#include <eddy/stream.h>

#include <openssl/ssl.h>

/* RFC 8446, section 5.5, allows 2^24.5 full records under one key of AES-GCM. */
enum {
    RECORDS_PER_KEY = 1 << 24
};

struct wire {
    /* What OpenSSL has yet to read. */
    const char *input;
    size_t input_size;
    eddy_stream *below;
    /* Of data, sent since this side last started a key update. */
    uint32_t records;
    bool has_written;
};

BIO_METHOD *eddy_tls_wire_method_new(void);

/* It is false without memory. */
bool eddy_tls_wire_attach(struct wire *wire, SSL *ssl, const BIO_METHOD *method);

#endif
