/* A request's target. The server's path and parameters must match those decoded here. */
#include "wire.h"

#include <eddy/http.h>

#include <ctype.h>
#include <sys/socket.h>

static void check_decoded(const char *decoded, const char *at, const char *end, char plus)
{
    for (; at < end; at++, decoded++) {
        char byte = (char)(*at == '+' ? plus : *at);
        if (*at == '%' && end - at > 2 && isxdigit(at[1]) && isxdigit(at[2]) &&
            strncmp(at, "%00", 3) != 0) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        REQUIRE(*decoded == byte);
    }
    REQUIRE(!*decoded);
}

/* Read from the end, each ".." cancels the nearest name before it. */
static void check_normal(const char *normal, const char *decoded)
{
    size_t left = strlen(normal), skips = 0;
    bool is_last = true;
    for (const char *end = decoded + strlen(decoded); end > decoded; is_last = false) {
        const char *slash = memrchr(decoded, '/', (size_t)(end - decoded));
        size_t size = (size_t)(end - slash);
        bool is_name = size > 3 || strncmp(slash, "/..", size) != 0;
        if (is_last && !is_name)
            REQUIRE(normal[--left] == '/');
        if (!is_name)
            skips += size == 3;
        else if (skips)
            skips--;
        else
            REQUIRE(left >= size && memcmp(normal + (left -= size), slash, size) == 0);
        end = slash;
    }
    REQUIRE(!left);
}

static void check_form(eddy_http_request *request, const char *query)
{
    eddy_http_form *form = eddy_http_form_decode(query, strlen(query));
    const char *name, *value, *same_name, *same_value;
    size_t i = 0;
    for (; eddy_http_query_at(request, i, &name, &value); i++)
        REQUIRE(eddy_http_form_at(form, i, &same_name, &same_value) && !strcmp(name, same_name) &&
                !strcmp(value, same_value));
    REQUIRE(form && !eddy_http_form_at(form, i, NULL, NULL));
    eddy_http_form_free(form);
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    const char *at = eddy_http_target(request), *path_end = at + strcspn(at, "?");
    const char *path = eddy_http_decoded_path(request), *name, *value;
    size_t count = 0;
    for (const char *part = path_end; *part;) {
        const char *end = ++part;
        end += strcspn(part, "&");
        const char *name_end = part + strcspn(part, "=&");
        if (end != part) {
            REQUIRE(eddy_http_query_at(request, count++, &name, &value));
            check_decoded(name, part, name_end, ' ');
            check_decoded(value, name_end + (name_end != end), end, ' ');
            const char *first = count < 32 ? eddy_http_query(request, name) : value;
            REQUIRE(first && first <= value);
        }
        part = end;
    }
    REQUIRE(!eddy_http_query_at(request, count, NULL, NULL));
    check_decoded(path, at, path_end, '+');
    check_normal(eddy_http_normal_path(request), path);
    check_form(request, path_end + !!*path_end);
    eddy_http_end(response, NULL, 0);
}

void try_input(const char *text, size_t size)
{
    eddy_loop *loop = new_loop();
    eddy_http_server *http = eddy_http_server_new(eddy_listen(loop, own_address(), NULL), NULL);
    REQUIRE(eddy_http_server_on_request(http, on_request, NULL) == 0);
    struct wire client = {.fd = connect_to_own_address()};
    const char *parts[] = {"GET /", text, " HTTP/1.0\r\n\r\n"};
    for (size_t i = 0; i < 3; i++)
        send(client.fd, parts[i], strcspn(parts[i], i == 1 ? " \r\n" : ""), MSG_NOSIGNAL);
    for (; !client.has_ended; listen_to(&client))
        settle(loop);
    struct message answer = measure(client.text, client.text + client.size, A_RESPONSE);
    REQUIRE(answer.verdict == IS_WHOLE);
    REQUIRE(answer.status == 200 || answer.status == 400 || answer.status == 414);
    close_wire(&client);
    REQUIRE(eddy_loop_free(loop) == 0);
}
