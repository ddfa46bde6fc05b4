/* eddy's side of the rows that no example serves. */
#include "routes.h"

#include <eddy/http.h>
#include <eddy/tls.h>

#include <stdio.h>
#include <string.h>

static char large[LARGE_SIZE];
static int large_file;

static void greet(eddy_http_request *request, void *arg)
{
    (void)arg;
    eddy_http_end_text(eddy_http_response_of(request), GREETING);
}

static void greet_late(eddy_loop *loop, eddy_timer timer, void *request)
{
    (void)loop, (void)timer;
    greet(request, NULL);
}

static void on_upload_close(eddy_http_request *request, int error, void *arg)
{
    (void)arg;
    if (error)
        eddy_http_abort(eddy_http_response_of(request));
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *loop)
{
    static const eddy_http_handlers upload = {
        .size = sizeof upload, .end = greet, .close = on_upload_close};
    const char *path = eddy_http_path(request);
    eddy_http_write_head(response, 200, EDDY_HTTP_HEADERS("Content-Type", "text/plain"));
    if (strcmp(path, "/download") == 0)
        eddy_http_end_owned(response, large, sizeof large, NULL, NULL);
    else if (strcmp(path, "/file") == 0)
        eddy_http_send_file(response, large_file, 0, sizeof large);
    else if (strcmp(path, "/upload") == 0)
        eddy_http_set_handlers(request, &upload, NULL);
    else if (strcmp(path, "/late") != 0 ||
             !eddy_add_timer(loop, EDDY_US(LATE_MICROSECONDS), greet_late, request))
        eddy_http_abort(response);
}

static eddy_server *listen_on(eddy_loop *loop, char **files)
{
#if HAVE_TLS
    if (files[0])
        return eddy_tls_listen(loop, "0", eddy_tls_server_context(files[0], files[1], NULL), NULL);
#endif
    return files[0] ? NULL : eddy_listen(loop, "0", NULL);
}

int main(int argc, char **argv)
{
    if (argc < 2 || (large_file = load_large_file(argv[1], large)) < 0) {
        fputs("usage: http-eddy FILE_OF_1_MIB [CERT KEY]\n", stderr);
        return 2;
    }
    eddy_loop *loop = eddy_default_loop();
    eddy_server *socket = listen_on(loop, argv + 2);
    if (eddy_http_server_on_request(eddy_http_server_new(socket, NULL), on_request, loop) < 0) {
        fprintf(stderr, "%s\n", eddy_last_error());
        return 1;
    }
    fprintf(stderr, "Listening on %s\n", eddy_server_address(socket));
    return eddy_run(loop) < 0;
}
