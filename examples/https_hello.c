/* Greets every request, over TLS. Usage: https_hello PORT CERT KEY */
#include <eddy/http.h>
#include <eddy/tls.h>

#include <stdio.h>

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    (void)request, (void)arg;
    eddy_http_write_head(response, 200, EDDY_HTTP_HEADERS("Content-Type", "text/plain"));
    eddy_http_end_text(response, "Hello, World!");
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: https_hello PORT CERT KEY\n", stderr);
        return 2;
    }
    eddy_loop *loop = eddy_default_loop();
    eddy_tls_context *tls = eddy_tls_server_context(argv[2], argv[3], NULL);
    eddy_server *socket = eddy_tls_listen(loop, argv[1], tls, NULL);
    eddy_tls_context_release(tls);
    eddy_http_server *http = eddy_http_server_new(socket, NULL);
    if (eddy_http_server_on_request(http, on_request, NULL) < 0) {
        fprintf(stderr, "%s\n", eddy_last_error());
        return 1;
    }
    fprintf(stderr, "Listening on https://%s\n", eddy_server_address(socket));
    return eddy_run(loop) < 0;
}
