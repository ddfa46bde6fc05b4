/* Asks for a feature that a build may lack. Usage: ask_for_more https|compression HOST:PORT */
#include <eddy/http.h>

#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    static const eddy_websocket_options compressing = {.size = sizeof compressing,
                                                       .compression = EDDY_WEBSOCKET_COMPRESS_EACH};
    static const eddy_websocket_handlers on_socket = {.size = sizeof on_socket};
    static const eddy_http_call_handlers on_call = {.size = sizeof on_call};
    if (argc != 3)
        return 2;
    bool is_https = strcmp(argv[1], "https") == 0;
    char url[256];
    snprintf(url, sizeof url, "%s://%s/", is_https ? "https" : "ws", argv[2]);
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_http_client *client = eddy_http_client_new(loop, NULL);
    bool is_refused = is_https
                          ? !eddy_http_call_start(client, url, NULL, &on_call, NULL)
                          : !eddy_websocket_connect(client, url, &compressing, &on_socket, NULL);
    if (is_refused)
        puts(eddy_last_error());
    eddy_loop_free(loop);
    return is_refused;
}
