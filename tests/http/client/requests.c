/* What the client sends. */
#include "peer.h"

#include <stdio.h>

static const char *request(const struct scene *scene, const char *line, const char *rest)
{
    static char text[1024];
    snprintf(text, sizeof text, "%s HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nUser-Agent: eddy\r\n%s", line,
             scene->port, rest);
    return text;
}

static void check_sent(struct scene *scene, int peer, const char *line, const char *rest)
{
    CHECK_STR(read_through(scene->loop, peer, rest), request(scene, line, rest));
    write_text(peer, OK_RESPONSE);
    CHECK_OK(await_done(scene));
}

TEST(requests, have_the_right_framing)
{
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    start_call(scene, "/a?b#c", NULL, NULL);
    check_sent(scene, peer, "GET /a?b", "\r\n");
    start_call(scene, "", CALL(.method = "post"), NULL);
    check_sent(scene, peer, "POST /", "Content-Length: 0\r\n\r\n");
    start_call(scene, "",
               CALL(.method = "Purge", .headers = EDDY_HTTP_HEADERS("X-A", " b "), .body = "abc",
                    .body_size = 3),
               NULL);
    check_sent(scene, peer, "Purge /", "X-A: b\r\nContent-Length: 3\r\n\r\nabc");
    start_call(scene, "", CALL(.headers = EDDY_HTTP_HEADERS("Connection", "close")), NULL);
    check_sent(scene, peer, "GET /", "Connection: close\r\n\r\n");
    await_hangup(loop, peer);
}

TEST(requests, own_headers_replace_the_defaults)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", CALL(.headers = EDDY_HTTP_HEADERS("HOST", "h", "user-agent", "u")),
               NULL);
    CHECK_STR(read_head(loop, accept_peer(loop, scene->listener)),
              "GET / HTTP/1.1\r\nHOST: h\r\nuser-agent: u\r\n\r\n");
}

TEST(requests, credentials_become_basic_authorization)
{
    static const char *const cases[][2] = {
        {"Aladdin:open%20sesame", "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==\r\n"},
        {"a", "Basic YTo=\r\n"},
        {"a:b", "Basic YTpi\r\n"},
    };
    struct scene *scene = set_scene(loop, NULL);
    for (size_t i = 0; i < 3; i++) {
        char url[128];
        snprintf(url, sizeof url, "%s://%s@127.0.0.1:%d/", peer_scheme(), cases[i][0], scene->port);
        CHECK(eddy_http_fetch(scene->client, url, NULL, NULL, NULL));
        CHECK_CONTAINS(read_head(loop, accept_peer(loop, scene->listener)), cases[i][1]);
    }
}

TEST(requests, that_would_break_the_message_are_refused)
{
    const eddy_http_call_options *cases[] = {
        CALL(.method = "GET / HTTP/1.1\r\n"),
        CALL(.method = ""),
        CALL(.headers = EDDY_HTTP_HEADERS("X", "a\r\nY: b")),
        CALL(.headers = EDDY_HTTP_HEADERS("X: a\r\nY", "b")),
        CALL(.headers = EDDY_HTTP_HEADERS("X")),
        CALL(.headers = EDDY_HTTP_HEADERS("Host", "a", "host", "b")),
        CALL(.headers = EDDY_HTTP_HEADERS("Content-Length", "5")),
        CALL(.headers = EDDY_HTTP_HEADERS("Transfer-Encoding", "gzip")),
        CALL(.body_size = 1),
        CALL(.timeout = -1),
        &(eddy_http_call_options){0},
    };
    struct scene *scene = set_scene(loop, NULL);
    for (size_t i = 0; i < sizeof cases / sizeof(void *); i++) {
        CHECK(!eddy_http_fetch(scene->client, scene_url(scene, "/"), cases[i], NULL, NULL));
        CHECK_EQ(errno, EINVAL);
    }
    CHECK(!tick_now(loop));
    CHECK(!is_readable(scene->listener));
}

TEST(requests, stream_in_chunks_or_by_length)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call =
        start_call(scene, "/", CALL(.method = "PUT", .streams_body = true), NULL);
    CHECK_OK(eddy_http_call_write(call, "a", 1));
    CHECK_OK(eddy_http_call_write(call, "", 0));
    CHECK_OK(eddy_http_call_write(call, "b", 1));
    CHECK_OK(eddy_http_call_end(call));
    CHECK_EQ(eddy_http_call_end(call), -EPIPE);
    int peer = accept_peer(loop, scene->listener);
    check_sent(scene, peer, "PUT /",
               "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n");

    call = start_call(scene, "/",
                      CALL(.method = "PUT", .headers = EDDY_HTTP_HEADERS("Content-Length", "3"),
                           .body = "a", .body_size = 1, .streams_body = true),
                      NULL);
    CHECK_OK(eddy_http_call_write(call, "bc", 2));
    CHECK_OK(eddy_http_call_end(call));
    check_sent(scene, peer, "PUT /", "Content-Length: 3\r\n\r\nabc");
}

TEST(requests, fail_if_the_body_belies_its_length)
{
    struct scene *scene = set_scene(loop, NULL);
    const eddy_http_call_options *options =
        CALL(.headers = EDDY_HTTP_HEADERS("Content-Length", "2"), .streams_body = true);
    CHECK_EQ(eddy_http_call_write(start_call(scene, "/", options, NULL), "abc", 3), -EMSGSIZE);
    CHECK_EQ(await_done(scene), -EMSGSIZE);
    CHECK_EQ(eddy_http_call_end(start_call(scene, "/", options, NULL)), -EMSGSIZE);
    CHECK_EQ(await_done(scene), -EMSGSIZE);
    CHECK_CONTAINS(scene->outcome.message, "2 bytes short");
}

TEST(requests, wait_for_a_slow_server)
{
    static const char piece[65536];
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call =
        start_call(scene, "/", CALL(.method = "PUT", .streams_body = true), NULL);
    int peer = accept_request(scene);
    size_t written = 0, received = 0, memory_at_rest = live_bytes();
    for (int round = 1; written < 8000000; round++) {
        int result = 0;
        for (; result == 0; written += sizeof piece)
            result = eddy_http_call_write(call, piece, sizeof piece);
        CHECK_EQ(result, EDDY_STREAM_FULL);
        CHECK_LE(live_bytes(), memory_at_rest + 2000000);
        while (scene->outcome.drains < round) {
            received += drain_fd(peer);
            tick_now(loop);
        }
    }
    CHECK_OK(eddy_http_call_end(call));
    while (received < written / sizeof piece * (sizeof piece + 9) + 5) {
        received += drain_fd(peer);
        tick_now(loop);
    }
    write_text(peer, OK_RESPONSE);
    CHECK_OK(await_done(scene));
}

TEST(requests, an_early_response_ends_the_call_and_its_connection)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", CALL(.method = "POST", .streams_body = true), NULL);
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 413 Too Large\r\nContent-Length: 0\r\n\r\n");
    CHECK_OK(await_done(scene));
    CHECK_EQ(scene->outcome.status, 413);
    await_hangup(loop, peer);
}

TEST(requests, connect_names_the_authority_and_ends_at_the_head)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", CALL(.method = "CONNECT"), NULL);
    int peer = accept_peer(loop, scene->listener);
    CHECK_CONTAINS(read_head(loop, peer), "CONNECT 127.0.0.1:");
    write_text(peer, "HTTP/1.1 200 OK\r\n\r\n");
    CHECK_OK(await_done(scene));
    await_hangup(loop, peer);
}
