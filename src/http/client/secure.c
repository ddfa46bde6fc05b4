#include "secure.h"

#include "url.h"

#include <eddy/tls.h>

#include <stdio.h>

int eddy_http_require_tls(void)
{
    return 0;
}

eddy_stream *eddy_http_connect_securely(eddy_loop *loop, const char *address, const char *host,
                                        eddy_tls_context *context,
                                        const eddy_connect_options *options)
{
    char name[EDDY_HTTP_LONGEST_HOST + 1];
    bool has_brackets = *host == '[';
    snprintf(name, sizeof name, "%.*s", (int)(strrchr(host, ':') - host) - 2 * has_brackets,
             host + has_brackets);
    /* A context that the program shares with other code may offer HTTP/2. */
    eddy_tls_connect_options secure = {
        .size = sizeof secure, .alpn = "http/1.1", .server_name = name, .connect = options};
    return eddy_tls_connect(loop, address, context ? context : eddy_tls_default_context(), &secure,
                            NULL, NULL);
}

bool eddy_http_is_secure(const eddy_stream *stream)
{
    return eddy_tls_version(stream) != NULL;
}

void eddy_http_hold_context(eddy_tls_context **held, eddy_tls_context *context)
{
    eddy_tls_context_retain(context);
    eddy_tls_context_release(*held);
    *held = context;
}
