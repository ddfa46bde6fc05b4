/* URLs as people type them. Each is the test's own listener, or is refused unsent. */
#include "peer.h"

#include <stdio.h>

static const char *with_port(const char *pattern, int port)
{
    char text[256];
    const char *mark = strstr(pattern, "PORT");
    if (!mark)
        return pattern;
    snprintf(text, sizeof text, "%.*s%d%s", (int)(mark - pattern), pattern, port, mark + 4);
    return label(text);
}

TEST(urls, are_normalised)
{
    static const char *const cases[][2] = {
        {"127.0.0.1:PORT", "/"},
        {" \tHTTP://127.0.0.1:PORT/Path\r\n", "/Path"},
        {"//127.0.0.1:00PORT?q=1#part", "/?q=1"},
        {"http://127.0.0.1:PORT#a?b", "/"},
        {"127.0.0.1:PORT/a b/\xc3\xa9?x=\"<y>\" z", "/a%20b/%C3%A9?x=\"<y>\"%20z"},
        {"127.0.0.1:PORT/%41/100%/%4", "/%41/100%/%4"},
        {"127.0.0.1:PORT/^`\\?a=1|2&b={c}&d=5%", "/^`\\?a=1|2&b={c}&d=5%"},
        {"127.0.0.1:PORT/a/./b/../../../c//d/..?x=/../", "/c//?x=/../"},
        {"127.0.0.1:PORT/a@b:c?url=http://d/", "/a@b:c?url=http://d/"},
        {"user:p@ss@127.0.0.1:PORT/?", "/?"},
    };
    struct scene *scene = set_plain_scene(loop, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        eddy_http_call *call =
            eddy_http_fetch(scene->client, with_port(cases[i][0], scene->port), NULL, NULL, NULL);
        CHECK(call);
        CHECK_STR(eddy_http_call_url(call), scene_url(scene, cases[i][1]));
    }
}

THREADED_TEST(urls, owe_nothing_to_the_call_before)
{
    static const char *const cases[][2] = {
        {"a.invalid:81/x?y", "http://a.invalid:81/x?y"}, {"a.invalid:81", "http://a.invalid:81/"},
        {"a.invalid:8", "http://a.invalid:8/"},          {"a.invalid", "http://a.invalid/"},
        {"a.invalid/z", "http://a.invalid/z"},           {"b.invalid", "http://b.invalid/"},
    };
    struct scene *scene = set_plain_scene(loop, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        scene->outcome = (struct outcome){0};
        CHECK(eddy_http_fetch(scene->client, cases[i][0], NULL, record_done, &scene->outcome));
        CHECK_OK(eddy_run(loop));
        CHECK_STR(scene->outcome.url, cases[i][1]);
    }
}

TEST(urls, may_hold_an_ipv6_address)
{
    struct scene *scene = set_plain_scene(loop, NULL);
    eddy_http_call *call = eddy_http_fetch(
        scene->client, with_port("[::FFFF:127.0.0.1]:PORT", scene->port), NULL, NULL, NULL);
    CHECK(call);
    CHECK_STR(eddy_http_call_url(call), with_port("http://[::ffff:127.0.0.1]:PORT/", scene->port));
}

THREADED_TEST(urls, may_name_the_host_in_any_case)
{
    struct scene *scene = set_plain_scene(loop, NULL);
    CHECK(eddy_http_fetch(scene->client, with_port("LocalHost:PORT/x", scene->port), NULL,
                          record_done, &scene->outcome));
    int peer = accept_peer(loop, scene->listener);
    CHECK_CONTAINS(read_head(loop, peer), with_port("\r\nHost: localhost:PORT\r\n", scene->port));
}

TEST(urls, that_are_bad_are_refused_with_the_cause)
{
    static const struct {
        const char *url;
        int error;
        const char *cause;
    } cases[] = {
        {" HTTPS:127.0.0.1:PORT", EINVAL, "no host"},
        {"ftp://127.0.0.1:PORT/", ENOTSUP, "ftp:// is not supported"},
        {"", EINVAL, "no host"},
        {"/path", EINVAL, "no host"},
        {"http:///path", EINVAL, "no host"},
        {"http:path", EINVAL, "no host"},
        {"http://user:secret@:PORT", EINVAL, "no host"},
        {"http://127.0.0.1:0/", EINVAL, "port"},
        {"http://127.0.0.1:65536/", EINVAL, "port"},
        {"http://127.0.0.1:99999999999999999999/", EINVAL, "port"},
        {"http://user:secret/@127.0.0.1:PORT", EINVAL, "port"},
        {"http://local host:PORT/", EINVAL, "host"},
        {"http://[::1:PORT/", EINVAL, "host"},
        {"http://[]:PORT/", EINVAL, "host"},
        {"http://[:::1]:PORT/", EINVAL, "URL's host"},
        {"http://127.0.0.256:PORT/", EINVAL, "URL's host"},
        {"http://127.0.0.1:PORT/a\r\nX: y", EINVAL, "control character"},
    };
    struct scene *scene = set_plain_scene(loop, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK(!eddy_http_fetch(scene->client, with_port(cases[i].url, scene->port), NULL,
                               record_done, &scene->outcome));
        CHECK_EQ(errno, cases[i].error);
        CHECK_CONTAINS(eddy_last_error(), cases[i].cause);
        CHECK_LACKS(eddy_last_error(), "secret");
    }
    CHECK(!tick_now(loop));
    CHECK_EQ(scene->outcome.dones, 0);
}

TEST(urls, have_a_limit)
{
    static char url[65538];
    struct scene *scene = set_plain_scene(loop, NULL);
    memset(url, '"', 65536);
    const char *start = scene_url(scene, "/");
    memcpy(url, start, strcspn(start, ""));
    CHECK(eddy_http_fetch(scene->client, url, NULL, NULL, NULL));
    url[65536] = 'x';
    CHECK(!eddy_http_fetch(scene->client, url, NULL, NULL, NULL));
    CHECK_CONTAINS(eddy_last_error(), "longer than 65536");
}
