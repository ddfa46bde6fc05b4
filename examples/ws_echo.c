/* Sends each WebSocket message back, on any path. Usage: ws_echo PORT */
#include <eddy/http.h>

#include <stdio.h>

static void on_message(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                       size_t size, void *arg)
{
    (void)arg;
    /* A client that doesn't read its echoes has to wait. */
    if (eddy_websocket_send(socket, type, data, size) == EDDY_STREAM_FULL)
        eddy_websocket_pause(socket);
}

static void on_drain(eddy_websocket *socket, void *arg)
{
    (void)arg;
    eddy_websocket_resume(socket);
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    static const eddy_websocket_handlers handlers = {
        .size = sizeof handlers,
        .message = on_message,
        .drain = on_drain,
    };
    (void)response, (void)arg;
    eddy_websocket_accept(request, NULL, &handlers, NULL);
}

int main(int argc, char **argv)
{
    eddy_loop *loop = eddy_default_loop();
    eddy_server *socket = eddy_listen(loop, argc > 1 ? argv[1] : "8080", NULL);
    eddy_http_server *http = eddy_http_server_new(socket, NULL);
    if (eddy_http_server_on_request(http, on_request, NULL) < 0) {
        fprintf(stderr, "%s\n", eddy_last_error());
        return 1;
    }
    fprintf(stderr, "Listening on ws://%s\n", eddy_server_address(socket));
    return eddy_run(loop) < 0;
}
