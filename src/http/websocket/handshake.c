#include "handshake.h"

#include "../message/syntax.h"
#include "crypto.h"
#include "deflate.h"

#include <eddy/error.h>

#include <stdio.h>

/* Keys. */

int eddy_ws_make_key(char key[KEY_SIZE])
{
    unsigned char nonce[16];
    int result = eddy_ws_random(nonce, sizeof nonce);
    if (!result)
        *eddy_http_put_base64(key, nonce, sizeof nonce) = '\0';
    return result;
}

bool eddy_ws_is_key(const char *text)
{
    size_t digits = strspn(text, eddy_http_base64_digits);
    return digits == KEY_SIZE - sizeof "==" && strcmp(text + digits, "==") == 0;
}

int eddy_ws_prove(const char *key, char proof[PROOF_SIZE])
{
    static const char suffix[] = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
    char text[KEY_SIZE + sizeof suffix];
    char *end = eddy_http_put_text(eddy_http_put(text, key, KEY_SIZE - 1), suffix);
    unsigned char digest[SHA1_SIZE];
    int result = eddy_ws_sha1(text, (size_t)(end - text), digest);
    if (!result)
        *eddy_http_put_base64(proof, digest, sizeof digest) = '\0';
    return result;
}

/* Lists. */

static bool is_space(char c)
{
    return eddy_http_is_blank(c) || c == '\r' || c == '\n';
}

static ws_word trim(const char *start, const char *end)
{
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    return (ws_word){start, (size_t)(end - start)};
}

/* Takes what comes before the next `separator` outside quotes, and that, off `*at`. */
static ws_word take_until(const char **at, const char *end, char separator)
{
    const char *start = *at, *stop = start;
    for (bool is_quoted = false; stop != end && *stop && (is_quoted || *stop != separator);
         stop++) {
        if (*stop == '"')
            is_quoted = !is_quoted;
        else if (is_quoted && *stop == '\\' && stop + 1 != end && stop[1])
            stop++;
    }
    *at = stop != end && *stop ? stop + 1 : stop;
    return trim(start, stop);
}

bool eddy_ws_next_item(const char **list, ws_word *item)
{
    while (*list && **list) {
        *item = take_until(list, NULL, ',');
        if (item->size)
            return true;
    }
    return false;
}

bool eddy_ws_list_has(const char *list, ws_word item)
{
    for (ws_word other; eddy_ws_next_item(&list, &other);)
        if (other.size == item.size && memcmp(other.data, item.data, item.size) == 0)
            return true;
    return false;
}

static bool is_word(ws_word word, const char *text)
{
    return eddy_http_equals(word.data, word.size, text);
}

int eddy_ws_check_protocols(const char *list)
{
    for (ws_word item; eddy_ws_next_item(&list, &item);)
        if (eddy_http_span(item.data, EDDY_HTTP_TOKEN_CHAR) != item.size)
            return eddy_fail(EINVAL, "the subprotocol \"%.*s\" isn't a token", (int)item.size,
                             item.data);
    return 0;
}

/* Origins. */

typedef struct origin {
    ws_word scheme, authority;
} origin;

static ws_word without_suffix(ws_word word, const char *suffix)
{
    size_t size = strlen(suffix);
    if (word.size >= size && memcmp(word.data + word.size - size, suffix, size) == 0)
        word.size -= size;
    return word;
}

static ws_word without_usual_port(ws_word authority, ws_word scheme)
{
    return without_suffix(authority, is_word(scheme, "https")  ? ":443"
                                     : is_word(scheme, "http") ? ":80"
                                                               : "");
}

static bool parse_origin(ws_word text, origin *parsed)
{
    const char *colon = memchr(text.data, ':', text.size), *end = text.data + text.size;
    if (!colon || colon == text.data || end - colon < 3 || memcmp(colon, "://", 3) != 0)
        return false;
    ws_word authority = without_suffix((ws_word){colon + 3, (size_t)(end - colon - 3)}, "/");
    parsed->scheme = (ws_word){text.data, (size_t)(colon - text.data)};
    parsed->authority = without_usual_port(authority, parsed->scheme);
    return eddy_http_is_authority(authority.data, authority.size) &&
           !memchr(authority.data, '*', authority.size);
}

static bool are_alike(ws_word one, ws_word other)
{
    size_t same = 0;
    while (one.size == other.size && same < one.size &&
           eddy_http_lower(one.data[same]) == eddy_http_lower(other.data[same]))
        same++;
    return one.size == other.size && same == one.size;
}

bool eddy_ws_allows_origin(const char *text, const char *host, const char *allowed)
{
    ws_word given = {text, strlen(text)}, own = {host, strlen(host)};
    origin page, other;
    bool is_parsed = parse_origin(given, &page);
    /* Behind a proxy the server can't know its own scheme. */
    if (is_parsed && own.size && are_alike(page.authority, without_usual_port(own, page.scheme)))
        return true;
    for (ws_word item; eddy_ws_next_item(&allowed, &item);)
        if (is_word(item, "*") || are_alike(item, given) ||
            (is_parsed && parse_origin(item, &other) && are_alike(page.scheme, other.scheme) &&
             are_alike(page.authority, other.authority)))
            return true;
    return false;
}

int eddy_ws_check_origins(const char *list)
{
    origin parsed;
    for (ws_word item; eddy_ws_next_item(&list, &item);)
        if (!is_word(item, "*") && !is_word(item, "null") && !parse_origin(item, &parsed))
            return eddy_fail(EINVAL, "\"%.*s\" isn't an origin such as \"https://example.org\"",
                             (int)item.size, item.data);
    return 0;
}

/* The extension permessage-deflate (RFC 7692, section 7.1). */

#define DEFLATE           "permessage-deflate"
#define SERVER_FORGETS    "server_no_context_takeover"
#define CLIENT_FORGETS    "client_no_context_takeover"
#define SERVER_MAX_WINDOW "server_max_window_bits"
#define CLIENT_MAX_WINDOW "client_max_window_bits"

enum {
    /* Of a parameter. */
    ABSENT = 0,
    NO_VALUE = 1,
};

/* Each is one of the above, or a window's size. */
typedef struct parameters {
    uint8_t server_forgets, client_forgets, server_window, client_window;
} parameters;

static uint8_t parse_window(ws_word value)
{
    if (value.size >= 2 && value.data[0] == '"' && value.data[value.size - 1] == '"')
        value = (ws_word){value.data + 1, value.size - 2};
    uint64_t bits;
    bool is_valid = eddy_http_parse_number(value.data, value.size, &bits) && value.data[0] != '0' &&
                    bits >= WINDOW_LEAST && bits <= WINDOW_MOST;
    return is_valid ? (uint8_t)bits : ABSENT;
}

static bool parse_parameter(ws_word text, parameters *found)
{
    const char *end = text.data + text.size, *equals = memchr(text.data, '=', text.size);
    ws_word name = trim(text.data, equals ? equals : end);
    uint8_t *slot = is_word(name, SERVER_FORGETS)      ? &found->server_forgets
                    : is_word(name, CLIENT_FORGETS)    ? &found->client_forgets
                    : is_word(name, SERVER_MAX_WINDOW) ? &found->server_window
                    : is_word(name, CLIENT_MAX_WINDOW) ? &found->client_window
                                                       : NULL;
    if (!slot || *slot != ABSENT)
        return false;
    *slot = equals ? parse_window(trim(equals + 1, end)) : NO_VALUE;
    return *slot != ABSENT;
}

static bool parse_deflate(ws_word item, parameters *found)
{
    const char *at = item.data, *end = at + item.size;
    *found = (parameters){0};
    if (!is_word(take_until(&at, end, ';'), DEFLATE))
        return false;
    while (at != end)
        if (!parse_parameter(take_until(&at, end, ';'), found))
            return false;
    return found->server_forgets <= NO_VALUE && found->client_forgets <= NO_VALUE &&
           found->server_window != NO_VALUE;
}

bool eddy_ws_answer_offers(const char *offers, bool keeps_context, ws_compression *agreed,
                           char answer[EXTENSION_SIZE])
{
    parameters offer;
    for (ws_word item; eddy_ws_next_item(&offers, &item);) {
        if (!parse_deflate(item, &offer) || offer.server_window == WINDOW_LEAST)
            continue;
        *agreed = (ws_compression){
            .window = offer.server_window ? offer.server_window : WINDOW_MOST,
            .keeps_context = keeps_context && !offer.server_forgets,
            .peer_keeps_context = keeps_context && !offer.client_forgets,
        };
        int size = snprintf(answer, EXTENSION_SIZE, DEFLATE "%s%s",
                            agreed->keeps_context ? "" : "; " SERVER_FORGETS,
                            agreed->peer_keeps_context ? "" : "; " CLIENT_FORGETS);
        if (offer.server_window)
            snprintf(answer + size, EXTENSION_SIZE - (size_t)size, "; " SERVER_MAX_WINDOW "=%d",
                     offer.server_window);
        return true;
    }
    return false;
}

const char *eddy_ws_offer(bool keeps_context)
{
    if (keeps_context)
        return DEFLATE "; " CLIENT_MAX_WINDOW;
    /* The second offer is for a server that insists on its context. */
    return DEFLATE "; " SERVER_FORGETS "; " CLIENT_FORGETS "; " CLIENT_MAX_WINDOW ", " DEFLATE
                   "; " CLIENT_FORGETS "; " CLIENT_MAX_WINDOW;
}

bool eddy_ws_read_answer(const char *answer, bool keeps_context, ws_compression *agreed)
{
    parameters found;
    for (ws_word item; eddy_ws_next_item(&answer, &item);) {
        if (agreed->window || !parse_deflate(item, &found) || found.client_window == NO_VALUE)
            return false;
        *agreed = (ws_compression){
            .window = found.client_window ? found.client_window : WINDOW_MOST,
            .keeps_context = keeps_context && !found.client_forgets,
            .peer_keeps_context = !found.server_forgets,
        };
    }
    return true;
}
