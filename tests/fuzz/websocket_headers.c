/* The header values of a WebSocket handshake. A client must take what a server answers. */
#include "fuzz.h"

#include "websocket/deflate.h"
#include "websocket/handshake.h"

#include <strings.h>

static void check_offers(const char *text, bool keeps_context)
{
    ws_compression server = {0}, client = {0};
    char answer[EXTENSION_SIZE];
    if (eddy_ws_read_answer(text, keeps_context, &client) && client.window)
        REQUIRE(client.window >= WINDOW_LEAST && client.window <= WINDOW_MOST);
    if (!eddy_ws_answer_offers(text, keeps_context, &server, answer))
        return;
    REQUIRE(server.window >= WINDOW_LEAST_USABLE && server.window <= WINDOW_MOST);
    client = (ws_compression){0};
    REQUIRE(eddy_ws_read_answer(answer, true, &client));
    REQUIRE(client.keeps_context == server.peer_keeps_context);
    REQUIRE(server.keeps_context == client.peer_keeps_context);
}

static bool is_origin_of(const char *text, const char *host)
{
    const char *rest = strstr(text, "://");
    if (!rest || strncasecmp(rest + 3, host, strlen(host)) != 0)
        return false;
    rest += 3 + strlen(host);
    rest += strncmp(rest, ":80", 3) == 0 ? 3 : strncmp(rest, ":443", 4) == 0 ? 4 : 0;
    return !*rest || strcmp(rest, "/") == 0;
}

void try_input(const char *text, size_t size)
{
    check_offers(text, false);
    check_offers(text, true);
    if (eddy_ws_allows_origin(text, "a.test", "https://b.test"))
        REQUIRE(is_origin_of(text, "a.test") || is_origin_of(text, "b.test"));
    if (!eddy_ws_check_origins(text))
        eddy_ws_allows_origin("https://b.test", "a.test", text);
    ws_word item;
    const char *list = text;
    if (!eddy_ws_check_protocols(text) && eddy_ws_next_item(&list, &item))
        REQUIRE(eddy_ws_list_has(text, item));
    if (eddy_ws_is_key(text))
        REQUIRE(strlen(text) == KEY_SIZE - 1);
}
