/* What the client needs of libeddy-tls. secure_missing.c stands in where that isn't built. */
#ifndef EDDY_HTTP_CLIENT_SECURE_H
#define EDDY_HTTP_CLIENT_SECURE_H

#include <eddy/connector.h>

struct eddy_tls_context;

/* Fails with -ENOTSUP in a build without TLS. */
int eddy_http_require_tls(void);

/* As eddy_connect(), with TLS for `host`, which has a port. A NULL `context` means the default one.
 */
eddy_stream *eddy_http_connect_securely(eddy_loop *loop, const char *address, const char *host,
                                        struct eddy_tls_context *context,
                                        const eddy_connect_options *options);

/* Returns true if the stream has TLS. */
bool eddy_http_is_secure(const eddy_stream *stream);

/* Makes `*held` a reference to `context`, and gives up the one that it was. Either may be NULL. */
void eddy_http_hold_context(struct eddy_tls_context **held, struct eddy_tls_context *context);

#endif
