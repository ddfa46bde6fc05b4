/* The server's side of the opening handshake (RFC 6455, section 4.2). */
#include "../message/syntax.h"
#include "socket.h"

/* Returns the value of the next header called `wanted`, from `*index` on, or NULL. */
static const char *next_value(const eddy_http_request *request, const char *wanted, size_t *index)
{
    const char *name, *value;
    while (eddy_http_header_at(request, (*index)++, &name, &value))
        if (eddy_http_equals(name, strlen(name), wanted))
            return value;
    return NULL;
}

/* Returns an empty string unless the header comes exactly once. */
static const char *only_value(const eddy_http_request *request, const char *wanted)
{
    size_t index = 0;
    const char *value = next_value(request, wanted, &index);
    return value && !next_value(request, wanted, &index) ? value : "";
}

bool eddy_websocket_is_requested(const eddy_http_request *request)
{
    size_t index = 0;
    if (!eddy_http_offered_upgrade(request))
        return false;
    for (const char *value; (value = next_value(request, "upgrade", &index));)
        if (eddy_http_list_has(value, "websocket"))
            return true;
    return false;
}

static int refusal(int status, int error, const char *reason)
{
    eddy_fail(error, "%s", reason);
    return status;
}

static bool has_body(const eddy_http_request *request)
{
    const char *length = eddy_http_header(request, "content-length");
    return eddy_http_header(request, "transfer-encoding") ||
           (length && length[strspn(length, "0")]);
}

/* Returns the status with which to refuse the request, or 0. */
static int judge(eddy_http_request *request, const char *origins)
{
    if (!eddy_websocket_is_requested(request))
        return refusal(426, EPROTO, "the request doesn't ask for a WebSocket");
    if (strcmp(eddy_http_method(request), "GET") != 0 || has_body(request))
        return refusal(400, EPROTO, "a request for a WebSocket must be a GET without a body");
    if (strcmp(only_value(request, "sec-websocket-version"), "13") != 0)
        return refusal(426, EPROTO, "the request's Sec-WebSocket-Version isn't 13");
    if (!eddy_ws_is_key(only_value(request, "sec-websocket-key")))
        return refusal(400, EPROTO, "the request's Sec-WebSocket-Key is missing or malformed");
    size_t index = 0;
    for (const char *origin; (origin = next_value(request, "origin", &index));)
        if (!eddy_ws_allows_origin(origin, eddy_http_host(request), origins))
            return refusal(403, EACCES, "the page's origin isn't among the server's `origins`");
    const eddy_http_server *server = eddy_http_server_of(request);
    if (!server)
        return refusal(500, EPIPE, "the client has gone");
    if (eddy_http_server_is_stopping(server))
        return refusal(503, ECANCELED, "the server is shutting down");
    return 0;
}

/* Answers with `status`, and keeps the last failure, of which a 500 says nothing to the client. */
static void *refuse(eddy_http_response *response, int status)
{
    int error = errno;
    char reason[256];
    snprintf(reason, sizeof reason, "%s", eddy_last_error());
    const char *const *headers =
        status == 426 ? EDDY_HTTP_HEADERS("Content-Type", "text/plain", "Upgrade", "websocket",
                                          "Connection", "Upgrade", "Sec-WebSocket-Version", "13")
                      : EDDY_HTTP_HEADERS("Content-Type", "text/plain");
    if (status == 500 || eddy_http_write_head(response, status, headers))
        eddy_http_abort(response);
    else
        eddy_http_end_text(response, reason);
    eddy_fail(error, "%s", reason);
    return eddy_fail_to_make("WebSocket");
}

static ws_word choose_protocol(const eddy_http_request *request, const char *ours)
{
    for (ws_word item; eddy_ws_next_item(&ours, &item);) {
        size_t index = 0;
        for (const char *list; (list = next_value(request, "sec-websocket-protocol", &index));)
            if (eddy_ws_list_has(list, item))
                return item;
    }
    return (ws_word){"", 0};
}

static void choose_compression(const eddy_http_request *request, ws_settings *settings,
                               char answer[EXTENSION_SIZE])
{
    eddy_websocket_compression wanted = settings->options.compression;
    size_t index = 0;
    for (const char *offers;
         wanted && (offers = next_value(request, "sec-websocket-extensions", &index));)
        if (eddy_ws_answer_offers(offers, wanted == EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT,
                                  &settings->compression, answer))
            return;
}

static eddy_stream *upgrade(eddy_http_request *request, eddy_websocket *socket,
                            const char *const *more_headers, const char *extension)
{
    eddy_http_response *response = eddy_http_response_of(request);
    char proof[PROOF_SIZE];
    if (eddy_ws_prove(only_value(request, "sec-websocket-key"), proof))
        return NULL;
    const char *headers[][2] = {
        {"Sec-WebSocket-Accept", proof},
        {"Sec-WebSocket-Protocol", eddy_websocket_protocol(socket)},
        {"Sec-WebSocket-Extensions", extension},
    };
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
        if (*headers[i][1] && eddy_http_add_header(response, headers[i][0], headers[i][1]))
            return NULL;
    return eddy_http_upgrade(response, "websocket", more_headers, &eddy_ws_stream_handlers, socket);
}

eddy_websocket *eddy_websocket_accept(eddy_http_request *request,
                                      const eddy_websocket_options *given,
                                      const eddy_websocket_handlers *handlers, void *arg)
{
    if (!request) {
        eddy_fail_null("HTTP request");
        return eddy_fail_to_make("WebSocket");
    }
    eddy_http_response *response = eddy_http_response_of(request);
    ws_settings settings;
    eddy_websocket_options options;
    if (eddy_ws_settings_init(&settings, &options, given, handlers))
        return refuse(response, 500);
    int status = judge(request, options.origins);
    if (status)
        return refuse(response, status);

    char extension[EXTENSION_SIZE] = "";
    choose_compression(request, &settings, extension);
    settings.server = eddy_http_server_of(request);
    ws_word protocol = choose_protocol(request, options.protocols);
    ws_layer *layer = eddy_ws_layer(eddy_http_loop(request));
    eddy_websocket *socket = layer ? eddy_ws_new(layer, &settings, protocol, NULL, arg) : NULL;
    if (!socket)
        return refuse(response, 500);
    eddy_stream *stream = upgrade(request, socket, options.headers, extension);
    if (!stream) {
        eddy_ws_discard(socket);
        return refuse(response, 500);
    }
    eddy_ws_open(socket, stream);
    return socket;
}
