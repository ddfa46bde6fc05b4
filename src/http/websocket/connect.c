/* The client's side of the opening handshake (RFC 6455, section 4.1), as an HTTP call. */
#include "../message/observed.h"
#include "../message/syntax.h"
#include "socket.h"

/* The call's `arg`. */
typedef struct handshake {
    ws_opening opening;
    /* NULL once it is open. */
    eddy_websocket *socket;
    /* What was wrong with the answer. */
    int error;
    char reason[256];
    char proof[PROOF_SIZE];
    /* As they were offered. */
    eddy_http_buffer protocols;
} handshake;

static void free_handshake(handshake *shake)
{
    eddy_http_buffer_free(&shake->opening.early);
    eddy_http_buffer_free(&shake->protocols);
    eddy_free(shake);
}

/* The answer. */

typedef struct answer {
    bool has_upgrade, has_connection;
    unsigned proofs, good_proofs;
    ws_word protocol;
    ws_compression compression;
} answer;

static int read_header(const handshake *shake, const char *name, const char *value, answer *found)
{
    size_t size = strlen(name);
    eddy_websocket_compression offered =
        eddy_ws_profile_of(shake->socket)->settings.options.compression;
    if (eddy_http_equals(name, size, "upgrade")) {
        found->has_upgrade = eddy_http_equals(value, strlen(value), "websocket");
    } else if (eddy_http_equals(name, size, "connection")) {
        found->has_connection |= eddy_http_list_has(value, "upgrade");
    } else if (eddy_http_equals(name, size, "sec-websocket-accept")) {
        found->proofs++;
        found->good_proofs += strcmp(value, shake->proof) == 0;
    } else if (*value && eddy_http_equals(name, size, "sec-websocket-protocol")) {
        ws_word chosen = {value, strlen(value)};
        if (found->protocol.size || !eddy_ws_list_has(shake->protocols.data, chosen))
            return eddy_fail(EPROTO, "the server chose a subprotocol that wasn't offered");
        found->protocol = chosen;
    } else if (*value && eddy_http_equals(name, size, "sec-websocket-extensions")) {
        if (!offered || !eddy_ws_read_answer(value, offered == EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT,
                                             &found->compression))
            return eddy_fail(EPROTO, "the server chose an extension that wasn't offered");
    }
    return 0;
}

static int read_answer(const handshake *shake, const eddy_http_call *call)
{
    int status = eddy_http_call_status(call);
    if (status != 101)
        return eddy_fail(EPERM, "the server answered with status %d", status);
    answer found = {.protocol = {"", 0}};
    const char *name, *value;
    for (size_t i = 0; eddy_http_call_header_at(call, i, &name, &value); i++)
        if (read_header(shake, name, value, &found))
            return -EPROTO;
    if (!found.has_upgrade || !found.has_connection)
        return eddy_fail(EPROTO, "the server didn't switch to WebSocket");
    if (found.proofs != 1 || !found.good_proofs)
        return eddy_fail(EPROTO, "the server's Sec-WebSocket-Accept is missing or wrong");
    int result = eddy_ws_precede_streams(eddy_ws_profile_of(shake->socket)->layer);
    return result ? result : eddy_ws_agree(shake->socket, found.compression, found.protocol);
}

static void on_response(eddy_http_call *call, void *arg)
{
    handshake *shake = arg;
    eddy_websocket *socket = shake->socket;
    const eddy_websocket_handlers *handlers = &eddy_ws_profile_of(socket)->settings.handlers;
    if (handlers->response)
        CALL_OBSERVED(eddy_http_call_loop(call), "websocket response", NULL, 0, handlers->response,
                      handlers->response(socket, call, eddy_websocket_arg(socket)));
    eddy_stream *stream = read_answer(shake, call)
                              ? NULL
                              : eddy_http_call_upgrade(call, &eddy_ws_stream_handlers, socket);
    if (stream) {
        shake->socket = NULL;
        eddy_ws_open(socket, stream);
        return;
    }
    shake->error = -errno;
    snprintf(shake->reason, sizeof shake->reason, "can't open a WebSocket to %.120s: %s",
             eddy_http_call_url(call), eddy_last_error());
    eddy_http_call_cancel(call);
}

static void on_done(eddy_http_call *call, int error, const char *message, void *arg)
{
    (void)call;
    handshake *shake = arg;
    if (shake->socket)
        eddy_ws_conclude(shake->socket,
                         (ws_outcome){shake->error ? shake->error : error, EDDY_WEBSOCKET_ABNORMAL,
                                      shake->error ? shake->reason : message});
    free_handshake(shake);
}

/* The request. */

static int translate_url(const char *url, eddy_http_buffer *out)
{
    if (!url)
        return eddy_fail(EINVAL, "can't open a WebSocket: the URL is NULL");
    url += strspn(url, " \t\r\n");
    size_t scheme = strcspn(url, ":");
    bool is_ours = (eddy_http_equals(url, scheme, "ws") || eddy_http_equals(url, scheme, "wss")) &&
                   strncmp(url + scheme, "://", 3) == 0;
    if (is_ours && eddy_http_buffer_add(out, "http", 4))
        return -ENOMEM;
    url += is_ours ? 2 : 0;
    return eddy_http_buffer_add(out, url, strlen(url));
}

static int list_protocols(const char *list, eddy_http_buffer *out)
{
    for (ws_word item; eddy_ws_next_item(&list, &item);)
        if ((out->size && eddy_http_buffer_add(out, ", ", 2)) ||
            eddy_http_buffer_add(out, item.data, item.size))
            return -ENOMEM;
    return 0;
}

/* Returns a list that the caller frees, or NULL. */
static const char **list_headers(const handshake *shake, const eddy_websocket_options *options,
                                 const char *key)
{
    bool keeps_context = options->compression == EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT;
    const char *ours[][2] = {
        {"Connection", "Upgrade"},
        {"Upgrade", "websocket"},
        {"Sec-WebSocket-Version", "13"},
        {"Sec-WebSocket-Key", key},
        {"Sec-WebSocket-Protocol", shake->protocols.data},
        {"Sec-WebSocket-Extensions", options->compression ? eddy_ws_offer(keeps_context) : NULL},
    };
    size_t given = 0, count = 0;
    while (options->headers && options->headers[given])
        given++;
    const char **headers = eddy_alloc(sizeof ours + (given + 1) * sizeof *headers);
    if (!headers)
        return NULL;
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++) {
        if (ours[i][1]) {
            headers[count++] = ours[i][0];
            headers[count++] = ours[i][1];
        }
    }
    for (size_t i = 0; i < given; i++)
        headers[count++] = options->headers[i];
    return headers;
}

static eddy_http_call *ask(eddy_http_client *client, const char *url,
                           const eddy_websocket_options *options, handshake *shake)
{
    static const eddy_http_call_handlers handlers = {
        .size = sizeof handlers,
        .response = on_response,
        .done = on_done,
    };
    char key[KEY_SIZE];
    eddy_http_buffer http_url = {0};
    const char **headers = NULL;
    eddy_http_call *call = NULL;
    if (!eddy_ws_make_key(key) && !eddy_ws_prove(key, shake->proof) &&
        !translate_url(url, &http_url) && !list_protocols(options->protocols, &shake->protocols) &&
        (headers = list_headers(shake, options, key))) {
        eddy_http_call_options asked = {
            .size = sizeof asked,
            .headers = headers,
            .timeout = eddy_ws_profile_of(shake->socket)->settings.options.open_timeout,
            .ignores_redirects = true,
        };
        call = eddy_http_call_start(client, http_url.data, &asked, &handlers, shake);
    }
    eddy_free(headers);
    eddy_http_buffer_free(&http_url);
    return call;
}

eddy_websocket *eddy_websocket_connect(eddy_http_client *client, const char *url,
                                       const eddy_websocket_options *given,
                                       const eddy_websocket_handlers *handlers, void *arg)
{
    if (!client) {
        eddy_fail_null("HTTP client");
        return eddy_fail_to_make("WebSocket");
    }
    ws_settings settings;
    eddy_websocket_options options;
    if (eddy_ws_settings_init(&settings, &options, given, handlers))
        return eddy_fail_to_make("WebSocket");
    ws_layer *layer = eddy_ws_layer(eddy_http_client_loop(client));
    handshake *shake = layer ? eddy_alloc(sizeof *shake) : NULL;
    if (!shake)
        return eddy_fail_to_make("WebSocket");
    shake->socket = eddy_ws_new(layer, &settings, (ws_word){"", 0}, &shake->opening, arg);
    if (shake->socket && (shake->opening.call = ask(client, url, &options, shake)))
        return shake->socket;
    if (shake->socket)
        eddy_ws_discard(shake->socket);
    free_handshake(shake);
    return eddy_fail_to_make("WebSocket");
}
