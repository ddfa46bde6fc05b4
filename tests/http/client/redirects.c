/* Redirects. Every Location leads to one of the test's own listeners, or is refused unsent. */
#include "peer.h"

#include <stdio.h>

/* A connection is kept only if the redirect's body comes with its head, and filters cut it up. */
static const char *redirect_body(void)
{
    return is_filtered() ? "" : "gone";
}

static void redirect(int peer, int status, const char *location)
{
    char text[512];
    snprintf(text, sizeof text, "HTTP/1.1 %d R\r\nLocation: %s\r\nContent-Length: %zu\r\n\r\n%s",
             status, location, strlen(redirect_body()), redirect_body());
    write_text(peer, text);
}

static void check_starts(const char *text, const char *start)
{
    CHECK_CONTAINS(text, start);
    CHECK(strstr(text, start) == text);
}

TEST(redirects, references_resolve_as_in_rfc_3986)
{
    /* clang-format off */
    static const char *const cases[][2] = {
        {"g", "/b/c/g"}, {"./g", "/b/c/g"}, {"g/", "/b/c/g/"}, {"/g", "/g"},
        {"?y", "/b/c/d;p?y"}, {"g?y", "/b/c/g?y"}, {"#s", "/b/c/d;p?q"}, {"g?y#s", "/b/c/g?y"},
        {";x", "/b/c/;x"}, {"", "/b/c/d;p?q"}, {".", "/b/c/"}, {"./", "/b/c/"}, {"..", "/b/"},
        {"../", "/b/"}, {"../g", "/b/g"}, {"../..", "/"}, {"../../g", "/g"},
        {"../../../../g", "/g"}, {"/./g", "/g"}, {"/../g", "/g"}, {"g.", "/b/c/g."},
        {"..g", "/b/c/..g"}, {"./../g", "/b/g"}, {"./g/.", "/b/c/g/"}, {"g/../h", "/b/c/h"},
        {"g;x=1/./y", "/b/c/g;x=1/y"}, {"g?y/../x", "/b/c/g?y/../x"}, {"g#s/../x", "/b/c/g"},
        {"./g:h", "/b/c/g:h"}, {"a b\xff", "/b/c/a%20b%FF"},
    };
    /* clang-format on */
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        start_call(scene, "/b/c/d;p?q", NULL, NULL);
        read_head(loop, peer);
        redirect(peer, 302, cases[i][0]);
        char line[64];
        snprintf(line, sizeof line, "GET %s HTTP", cases[i][1]);
        check_starts(read_head(loop, peer), line);
        write_text(peer, OK_RESPONSE);
        CHECK_OK(await_done(scene));
        CHECK_STR(scene->outcome.url, scene_url(scene, cases[i][1]));
        CHECK_STR(scene->outcome.body, "ok");
    }
}

TEST(redirects, change_the_method_only_where_the_status_says)
{
    static const struct {
        int status;
        const char *before, *after;
    } cases[] = {
        {301, "POST", "GET"},  {302, "POST", "GET"},  {303, "POST", "GET"},
        {303, "PUT", "GET"},   {301, "PUT", "PUT"},   {302, "DELETE", "DELETE"},
        {307, "POST", "POST"}, {308, "POST", "POST"},
    };
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        start_call(scene, "/",
                   CALL(.method = cases[i].before, .body = "body", .body_size = 4,
                        .headers = EDDY_HTTP_HEADERS("Content-Type", "a/b", "X", "y")),
                   NULL);
        read_through(loop, peer, "body");
        redirect(peer, cases[i].status, "/next");
        bool is_get = strcmp(cases[i].after, "GET") == 0;
        const char *text = read_through(loop, peer, is_get ? "\r\n\r\n" : "body");
        check_starts(text, cases[i].after);
        CHECK_CONTAINS(text, is_get ? "eddy\r\nX: y\r\n\r\n" : "a/b\r\nX: y\r\nContent-Length: 4");
        write_text(peer, OK_RESPONSE);
        CHECK_OK(await_done(scene));
    }
}

TEST(redirects, head_stays_head)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", CALL(.method = "HEAD"), NULL);
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 303 R\r\nLocation: /next\r\n\r\n");
    check_starts(read_head(loop, peer), "HEAD /next ");
}

TEST(redirects, to_another_origin_drop_credentials_for_good)
{
    struct scene *scene = set_scene(loop, NULL);
    int other_port = 0, other_listener = listen_on_loopback(&other_port);
    char url[128];
    snprintf(url, sizeof url, "%s://a:b@127.0.0.1:%d/", peer_scheme(), scene->port);
    CHECK(eddy_http_fetch(
        scene->client, url,
        CALL(.headers = EDDY_HTTP_HEADERS("COOKIE", "secret", "Accept", "y", "X-Api-Key", "secret",
                                          "Referer", "secret", "Host", "secret",
                                          "Proxy-Authorization", "secret")),
        NULL, NULL));
    int peer = accept_request(scene);
    redirect(peer, 307, scene_url(scene, "/same"));
    const char *text = read_head(loop, peer);
    CHECK_CONTAINS(text, "COOKIE: secret");
    CHECK_CONTAINS(text, "Authorization: Basic");

    snprintf(url, sizeof url, "//c:d@127.0.0.1:%d/other", other_port);
    redirect(peer, 307, url);
    int other = accept_peer(loop, other_listener);
    for (int hop = 0; hop < 2; hop++) {
        text = read_head(loop, hop ? peer : other);
        CHECK_CONTAINS(text, "Host: 127.0.0.1:");
        CHECK_CONTAINS(text, "Accept: y");
        CHECK_LACKS(text, "secret");
        CHECK_LACKS(text, "Authorization");
        if (hop == 0)
            redirect(other, 307, scene_url(scene, "/back"));
    }
}

TEST(redirects, to_another_origin_take_the_headers_that_are_shared)
{
    struct scene *scene = set_scene(loop, NULL);
    int other_port = 0, other_listener = listen_on_loopback(&other_port);
    start_call(scene, "/",
               CALL(.headers = EDDY_HTTP_HEADERS("X-Trace", "1", "X", "secret", "Cookie", "2"),
                    .shared_headers = "x-trace, Cookie"),
               NULL);
    redirect(accept_request(scene), 302, peer_url(other_port, "/"));
    CHECK_CONTAINS(read_head(loop, accept_peer(loop, other_listener)),
                   "eddy\r\nX-Trace: 1\r\nCookie: 2\r\n\r\n");
}

TEST(redirects, stop_at_the_limit)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_redirects = 3));
    int peer = fill_pool(scene);
    start_call(scene, "/", NULL, NULL);
    for (int i = 0; i < 4; i++) {
        read_head(loop, peer);
        redirect(peer, 301, "/");
    }
    CHECK_EQ(await_done(scene), -ELOOP);
    CHECK_CONTAINS(scene->outcome.message, "more than 3 redirects");
}

TEST(redirects, that_cannot_be_followed_are_errors)
{
    struct scene *scene = set_scene(loop, NULL);
    const char *locations[] = {"ftp://127.0.0.1/", "g:h", "http://", "//127.0.0.1:x/"};
    int peer = fill_pool(scene);
    for (int i = 0; i < 4; i++) {
        start_call(scene, "/", NULL, NULL);
        read_head(loop, peer);
        redirect(peer, 302, locations[i]);
        CHECK_EQ(await_done(scene), i < 2 ? -ENOTSUP : -EPROTO);
        CHECK_CONTAINS(scene->outcome.message, i ? "redirect" : "ftp:// is not supported");
    }
}

TEST(redirects, that_are_not_followed_are_the_response)
{
    static char large[70000];
    memset(large, 'x', sizeof large);
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", CALL(.ignores_redirects = true), NULL);
    int peer = accept_request(scene);
    redirect(peer, 302, "/next");
    CHECK_OK(await_done(scene));
    CHECK_STR(scene->outcome.body, redirect_body());

    start_call(scene, "/", NULL, NULL);
    read_head(loop, peer);
    write_text(peer, "HTTP/1.1 301 Nowhere\r\nContent-Length: 0\r\n\r\n");
    CHECK_OK(await_done(scene));
    CHECK_EQ(scene->outcome.status, 301);

    eddy_http_call *call =
        start_call(scene, "/", CALL(.method = "PUT", .streams_body = true), NULL);
    CHECK_GE(eddy_http_call_write(call, large, sizeof large), 0);
    CHECK_OK(eddy_http_call_end(call));
    read_through(loop, peer, "0\r\n\r\n");
    redirect(peer, 307, "/next");
    CHECK_OK(await_done(scene));
    CHECK_EQ(scene->outcome.status, 307);
}

TEST(redirects, wait_for_neither_body)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call =
        start_call(scene, "/", CALL(.method = "POST", .streams_body = true), NULL);
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 303 R\r\nLocation: /next\r\nContent-Length: 100\r\n\r\n");
    await_hangup(loop, peer);
    peer = accept_peer(loop, scene->listener);
    CHECK_LACKS(read_head(loop, peer), "chunked");
    CHECK_EQ(eddy_http_call_write(call, "x", 1), -EPIPE);
    write_text(peer, OK_RESPONSE);
    CHECK_OK(await_done(scene));
}
