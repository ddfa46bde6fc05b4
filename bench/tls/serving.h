/*
 * What tls-bare and tls-libevent share. Both take CERT KEY and then ANSWER_FILE, whose bytes they
 * send for each read; without one they echo. Neither looks at what it has read.
 */
#ifndef BENCH_TLS_SERVING_H
#define BENCH_TLS_SERVING_H

#include "../http/listening.h"

#include <openssl/ssl.h>

#include <signal.h>

static char answer[2 << 20];
static size_t answer_size;

static inline SSL_CTX *set_up(int argc, char **argv)
{
    signal(SIGPIPE, SIG_IGN);
    SSL_CTX *context = argc == 3 || argc == 4 ? SSL_CTX_new(TLS_server_method()) : NULL;
    if (!context || !SSL_CTX_use_certificate_chain_file(context, argv[1]) ||
        !SSL_CTX_use_PrivateKey_file(context, argv[2], SSL_FILETYPE_PEM))
        fail("usage: %s CERT KEY [ANSWER_FILE]", argv[0]);
    if (argc == 4)
        answer_size = load_file(argv[3], answer, sizeof answer);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    return context;
}

#endif
