/* A chat room: open its page in two browser windows. Usage: ws_chat PORT */
#include <eddy/http.h>

#include <stdio.h>

static const char page[] =
    "<!doctype html><meta charset=utf-8><title>Chat</title><pre id=log></pre>\n"
    "<form id=form><input id=line aria-label=Message autocomplete=off disabled></form><script>\n"
    "const socket = new WebSocket(location.origin.replace('http', 'ws'));\n"
    "socket.onopen = () => { line.disabled = false; line.focus(); };\n"
    "socket.onmessage = event => log.append(event.data + '\\n');\n"
    "socket.onclose = () => { line.disabled = true; log.append('Disconnected.'); };\n"
    "form.onsubmit = () => { socket.send(line.value); form.reset(); return false; };\n"
    "</script>\n";

static void on_message(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                       size_t size, void *room)
{
    (void)socket;
    eddy_websocket_group_send(room, NULL, type, data, size);
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *room)
{
    static const eddy_websocket_handlers handlers = {sizeof handlers, .message = on_message};
    static const eddy_websocket_options options = {sizeof options, .max_message = 64 * 1024};
    if (eddy_websocket_is_requested(request)) {
        eddy_websocket_group_add(room, eddy_websocket_accept(request, &options, &handlers, room));
    } else {
        eddy_http_write_head(response, 200, EDDY_HTTP_HEADERS("Content-Type", "text/html"));
        eddy_http_end_text(response, page);
    }
}

int main(int argc, char **argv)
{
    eddy_loop *loop = eddy_default_loop();
    eddy_websocket_group *room = eddy_websocket_group_new(loop);
    eddy_server *socket = eddy_listen(loop, argc > 1 ? argv[1] : "8080", NULL);
    eddy_http_server *http = eddy_http_server_new(socket, NULL);
    if (!room || eddy_http_server_on_request(http, on_request, room) < 0) {
        fprintf(stderr, "%s\n", eddy_last_error());
        return 1;
    }
    fprintf(stderr, "Listening on http://%s\n", eddy_server_address(socket));
    return eddy_run(loop) < 0;
}
