/* Turns OpenSSL's error queue into an errno and a sentence. Each of these empties the queue. */
#ifndef EDDY_TLS_FAILURE_H
#define EDDY_TLS_FAILURE_H

#include <eddy/error.h>

#include <openssl/ssl.h>

#include <errno.h>

/* As eddy_fail(), with OpenSSL's reason added, or with ENOMEM if that is the reason. */
EDDY_COLD int eddy_tls_fail(int error, const char *format, ...) EDDY_PRINTF(2, 3);

/* For a call that can only have run out of memory. */
EDDY_COLD int eddy_tls_fail_memory(void);

/* For a handshake, read or write that has failed. `name` is the server's, on the client's side. */
EDDY_COLD int eddy_tls_fail_connection(const SSL *ssl, const char *name);

#endif
