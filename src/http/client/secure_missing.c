#include "secure.h"

#include <eddy/error.h>

#include <errno.h>

int eddy_http_require_tls(void)
{
    return eddy_fail(ENOTSUP, "https:// is not supported: eddy was built without OpenSSL 3 "
                              "(install libssl-dev, and configure with -Dtls=enabled)");
}

eddy_stream *eddy_http_connect_securely(eddy_loop *loop, const char *address, const char *host,
                                        struct eddy_tls_context *context,
                                        const eddy_connect_options *options)
{
    (void)loop, (void)address, (void)host, (void)context, (void)options;
    eddy_http_require_tls();
    return NULL;
}

bool eddy_http_is_secure(const eddy_stream *stream)
{
    (void)stream;
    return false;
}

void eddy_http_hold_context(struct eddy_tls_context **held, struct eddy_tls_context *context)
{
    *held = context;
}
