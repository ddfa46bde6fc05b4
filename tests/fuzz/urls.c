/* A URL, and on each further line a redirect's Location. Nothing is connected to. */
#include "fuzz.h"

#include "http/client/url.h"
#include "net/address.h"

#include <stdio.h>

static void check_refusal(int error)
{
    REQUIRE(error == -EINVAL || error == -ENOTSUP);
    REQUIRE(!strpbrk(eddy_last_error(), "\r\n"));
}

static void check_path(const char *path)
{
    REQUIRE(*path == '/');
    while (*path == '/') {
        size_t size = strcspn(++path, "/?");
        REQUIRE(size == 0 || size > 2 || strspn(path, ".") != size);
        path += size;
    }
}

/* The connector takes the host, and never for a socket file. */
static void check_host(const eddy_http_url *url)
{
    char address[ENDPOINT_SIZE];
    eddy_http_view authority = eddy_http_url_authority(url);
    snprintf(address, sizeof address, "tcp://%.*s%s", (int)authority.size, authority.data,
             eddy_http_url_implied_port(url));
    struct endpoint endpoint;
    REQUIRE(!strchr(address, '%') && eddy_endpoint_parse(&endpoint, address) == 0);
    REQUIRE(endpoint.port && endpoint.address.any.sa_family != AF_UNIX);
}

static void check_normal(const eddy_http_url *url)
{
    const char *text = url->text.data;
    REQUIRE(strlen(text) == url->text.size && !strchr(text, '#'));
    for (const char *at = text; *at; at++)
        REQUIRE(*at > ' ' && *at < 0x7f);
    check_path(text + url->path_at);
    check_host(url);
    if (url->text.size > EDDY_HTTP_LONGEST_URL)
        return;
    eddy_http_url again = {0};
    eddy_http_view credentials;
    for (int i = 0; i < 2; i++) {
        REQUIRE(eddy_http_url_parse(&again, text, &credentials) == 0 && !credentials.data);
        REQUIRE(strcmp(again.text.data, text) == 0);
    }
    eddy_http_buffer_free(&again.text);
}

static void follow(eddy_http_url *url, const char *reference)
{
    eddy_http_url next = {0};
    int error = eddy_http_url_resolve(&next, url, reference);
    if (error) {
        check_refusal(error);
        return;
    }
    check_normal(&next);
    REQUIRE(strstr(reference, "//") ||
            eddy_http_views_match(eddy_http_url_origin(url), eddy_http_url_origin(&next)));
    eddy_http_buffer_free(&url->text);
    *url = next;
}

void try_input(const char *text, size_t size)
{
    char *lines = strdup(text), *rest = lines;
    eddy_http_url url = {0};
    eddy_http_view credentials;
    int error = eddy_http_url_parse(&url, strsep(&rest, "\n"), &credentials);
    if (error)
        check_refusal(error);
    else
        check_normal(&url);
    for (int count = 0; !error && rest && count < 10; count++)
        follow(&url, strsep(&rest, "\n"));
    eddy_http_buffer_free(&url.text);
    free(lines);
}
