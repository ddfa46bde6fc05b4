/* What crosses the gateway, each way. */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

TEST(requests, keep_their_method_and_target_and_share_a_connection)
{
    set_scene(loop, NULL);
    int client = client_saying(HEAD_OF("brew /a/../%2f//\xc3\xa9?b=%zz") "A: 1\r\na: 2\r\n\r\n");
    int upstream = accept_upstream();
    CHECK_STR(hear_until(upstream, "\r\n\r\n"),
              repeated("brew /a/../%2f//\xc3\xa9?b=%zz HTTP/1.1\r\nHost: h\r\nA: 1\r\na: 2\r\n",
                       added_headers(), 1, "\r\n"));
    say(upstream, "HTTP/1.1 302 Elsewhere\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n");
    EXPECT(client, "HTTP/1.1 302 Elsewhere\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n");

    say(client, HEAD_OF("HEAD http://named/x") "\r\n" HEAD_OF("OPTIONS *") "\r\n");
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n"),
                   "HEAD http://named/x HTTP/1.1\r\nHost: named\r\n");
    say(upstream, OK(7));
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n"), "OPTIONS * HTTP/1.1\r\n");
    say(upstream, "HTTP/1.1 204 No Content\r\n\r\n");
    EXPECT(client, OK(7) "HTTP/1.1 204 No Content\r\n\r\n");
    SETTLE_UNTIL(scene.closes == 3);
    CHECK_EQ(scene.error, 0);
}

TEST(headers, for_one_hop_stay_behind)
{
    set_scene(loop, NULL);
    int client = client_saying(HEAD_OF(
        "POST /") "Connection: secret, Content-Length\r\nSecret: 1\r\nConnection: Host, B\r\n"
                  "b: 1\r\nKeep-Alive: 5\r\nProxy-Authorization: p\r\nUpgrade: u\r\n"
                  "TE: gzip, trailers\r\nX-Forwarded-For: a\r\nX-Forwarded-For: b\r\n"
                  "X_Forwarded_For: c\r\nX-Forwarded-Proto: ftp\r\nForwarded: for=d\r\n"
                  "X-Forwarded-Host: e\r\nX-Real-IP: f\r\nKept: 1\r\n"
                  "Content-Length: 1, 1\r\n\r\nx");
    int upstream = accept_upstream();
    CHECK_STR(
        hear_until(upstream, "\r\n\r\nx"),
        repeated(
            "POST / HTTP/1.1\r\nHost: h\r\nKept: 1\r\nVia: 1.1 eddy\r\nX-Forwarded-For: a, b, ",
            strstr(added_headers(), "127."), 1,
            "TE: trailers\r\nConnection: TE\r\nContent-Length: 1\r\n\r\nx"));
    say(upstream, "HTTP/1.1 200 OK\r\nConnection: close, own\r\nOwn: 1\r\nKeep-Alive: 5\r\n"
                  "Set-Cookie: a\r\nUpgrade: h2\r\nSet-Cookie: b\r\nContent-Length: 2\r\n\r\nok");
    EXPECT(client,
           "HTTP/1.1 200 OK\r\nSet-Cookie: a\r\nSet-Cookie: b\r\nContent-Length: 2\r\n\r\nok");
}

static void edit(const eddy_http_call *call, eddy_http_response *response, void *arg)
{
    CHECK_OK(eddy_http_remove_header(response, "Server"));
    if (eddy_http_call_status(call) != 404)
        return;
    eddy_http_remove_header(response, "Content-Length");
    eddy_http_end_text(response, arg);
}

static void replace_body(const eddy_http_call *call, eddy_http_response *response, void *arg)
{
    eddy_http_end_text(response, "no");
}

TEST(options, change_the_request_and_the_response)
{
    set_scene(loop, NULL);
    scene.options.target = "/other";
    scene.options.headers = EDDY_HTTP_HEADERS("Host", "", "Cookie", "", "User-Id", "7");
    scene.options.response = edit;
    scene.options.arg = label("ours");
    int client = client_saying(HEAD_OF("GET /") "cookie: c\r\nUser_Id: 1\r\nuser-id: 2\r\n\r\n");
    int upstream = accept_upstream();
    char expected[256];
    snprintf(
        expected, sizeof expected,
        "GET /other HTTP/1.1\r\nHost: 127.0.0.1:%d\r\nX-Forwarded-Host: h\r\n%sUser-Id: 7\r\n\r\n",
        scene.port, added_headers());
    CHECK_STR(hear_until(upstream, "\r\n\r\n"), expected);
    say(upstream, "HTTP/1.1 404 Not Found\r\nServer: s\r\nContent-Length: 100\r\n\r\ntheirs");
    EXPECT(client, "HTTP/1.1 404 Not Found\r\nContent-Length: 4\r\n\r\nours");
    await_close(upstream);
    CHECK(scene.closes == 1 && scene.error == 0);
}

TEST(options, that_end_an_early_success_announce_the_close)
{
    set_scene(loop, NULL);
    scene.options.response = replace_body;
    int client = client_saying(POST_OF(1000000000) "a"), upstream = accept_upstream();
    hear_until(upstream, "\r\n\r\na");
    say(upstream, UPSTREAM_OK);
    CHECK_STR(hear_all(client), OK_CLOSE(2) "no");
}

TEST(headers, of_the_program_replace_the_upstreams_unless_they_add_up)
{
#define OWN "X-Frame-Options: DENY\r\nSet-Cookie: a\r\nVary: Origin\r\n"
    set_scene(loop, NULL);
    scene.own_headers = EDDY_HTTP_HEADERS("X-Frame-Options", "DENY", "Set-Cookie", "a", "Vary",
                                          "Origin", "Content-Length", "7");
    int client = client_saying(GET("/")), upstream = accept_request();
    say(upstream,
        "HTTP/1.1 200 OK\r\nx-frame-options: SAMEORIGIN\r\nSet-Cookie: b\r\nvary: Origin\r\n"
        "Vary: Accept\r\nA: 1\r\nA: 2\r\nContent-Length: 2\r\n\r\nok");
    EXPECT(client, "HTTP/1.1 200 OK\r\n" OWN "Set-Cookie: b\r\nVary: Accept\r\nA: 1\r\nA: 2\r\n"
                   "Content-Length: 2\r\n\r\nok");
    say(client, GET("/"));
    hear_until(upstream, "\r\n\r\n");
    say(upstream, "HTTP/1.1 200 OK\r\nA: 1\r\nB: \x01\r\n\r\n");
    CHECK_CONTAINS(hear_until(client, "Gateway\n"), " 502 Bad Gateway\r\n" OWN "Content-Type");
}

TEST(headers, count_the_hops)
{
    static const char *const cases[][2] = {
        {"GET / HTTP/1.0\r\nVia: 1.1 a\r\n\r\n", "\r\nVia: 1.1 a\r\nVia: 1.0 eddy\r\n"},
        {HEAD_OF("OPTIONS *") "Max-Forwards: 10\r\n\r\n", "\r\nMax-Forwards: 9\r\n"},
        {HEAD_OF("TRACE /") "max-forwards: 1\r\n\r\n", "\r\nmax-forwards: 0\r\n"},
        {HEAD_OF("TRACE /") "Max-Forwards: 99999999999999999999\r\n\r\n",
         "\r\nMax-Forwards: 9223372036854775806\r\n"},
        {HEAD_OF("TRACE /") "Max-Forwards: 0x\r\n\r\n", "\r\nMax-Forwards: 0x\r\n"},
        {HEAD_OF("TRACE /") "Max-Forwards: x\r\n\r\n", "\r\nMax-Forwards: x\r\n"},
        {HEAD_OF("GET /") "Max-Forwards: 0\r\n\r\n", "\r\nMax-Forwards: 0\r\n"},
    };
    set_scene(loop, NULL);
    CHECK_CONTAINS(answer_to(HEAD_OF("OPTIONS *") "Max-Forwards: 0\r\n\r\n"), " 200 OK\r\nAllow: ");
    CHECK_CONTAINS(answer_to(HEAD_OF("TRACE /") "Max-Forwards: 0\r\n\r\n"), " 405 ");
    CHECK(scene.closes == 2 && scene.error == 0 && scene.result == 0);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        client_saying(cases[i][0]);
        CHECK_CONTAINS(hear_until(accept_upstream(), "\r\n\r\n"), cases[i][1]);
    }
}

TEST(options, replace_the_host_in_a_target_too)
{
    static const char *const cases[][2] = {
        {GET("http://named/a/../%2f?b"), "GET /a/../%2f?b HTTP/1.1\r\n"},
        {GET("http://named?"), "GET /? HTTP/1.1\r\n"},
        {HEAD_OF("OPTIONS *") "\r\n", "OPTIONS * HTTP/1.1\r\n"},
    };
    set_scene(loop, NULL);
    static const char *const headers[] = {"host", "ours", NULL};
    scene.options.headers = headers;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        client_saying(cases[i][0]);
        CHECK_CONTAINS(hear_until(accept_upstream(), "\r\n\r\n"), cases[i][1]);
    }
}

TEST(headers, that_are_lists_count_on_every_line)
{
    set_scene(loop, NULL);
    client_saying(HEAD_OF("GET /") "Connection: Upgrade\r\nUpgrade: a\r\nUpgrade: b\r\n"
                                   "TE: gzip\r\nTE: trailers\r\n\r\n");
    CHECK_CONTAINS(hear_until(accept_upstream(), "\r\n\r\n"),
                   "Upgrade: a\r\nUpgrade: b\r\nTE: trailers\r\nConnection: Upgrade, TE\r\n");
    client_saying(HEAD_OF("GET /") "Connection: Upgrade\r\nUpgrade: a\r\nUpgrade: h2c\r\n\r\n");
    CHECK_LACKS(hear_until(accept_upstream(), "\r\n\r\n"), "Upgrade");
}

TEST(headers, of_a_426_say_what_to_upgrade_to)
{
    static const char refusal[] = "HTTP/1.1 426 Upgrade Required\r\nUpgrade: websocket\r\n"
                                  "Upgrade: chat\r\n"
                                  "Connection: Upgrade\r\nContent-Length: 0\r\n\r\n";
    set_scene(loop, NULL);
    int client = client_saying(GET("/"));
    say(accept_request(), refusal);
    CHECK_STR(hear_until(client, "\r\n\r\n"), refusal);
}

TEST(bodies, stream_both_ways_with_hints_and_trailers)
{
    set_scene(loop, NULL);
    int client = client_saying(
        HEAD_OF("PUT /") "Expect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n");
    EXPECT(client, "HTTP/1.1 100 Continue\r\n\r\n");
    int upstream = accept_upstream();
    CHECK_LACKS(hear_until(upstream, "Transfer-Encoding: chunked\r\n\r\n"), "Expect");
    say(upstream,
        "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: l\r\n\r\n" OK_CHUNKED);
    EXPECT(client, "HTTP/1.1 103 Early Hints\r\nLink: l\r\n\r\n" OK_CHUNKED);
    say(client, "1\r\na\r\n");
    EXPECT(upstream, "1\r\na\r\n");
    say(upstream, "1\r\nb\r\n0\r\nSum: 2\r\nHost: no\r\n\r\n");
    EXPECT(client, "1\r\nb\r\n0\r\nSum: 2\r\n\r\n");
    say(client, "1\r\nc\r\n0\r\nSum: 1\r\nX-Forwarded-For: no\r\n\r\n");
    EXPECT(upstream, "1\r\nc\r\n0\r\nSum: 1\r\n\r\n");

    say(client, GET("/next"));
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n"), "GET /next ");
    CHECK(scene.closes == 1 && scene.error == 0);
}

TEST(options, that_replace_a_header_keep_it_out_of_the_trailers)
{
    set_scene(loop, NULL);
    scene.options.headers = EDDY_HTTP_HEADERS("User-Id", "7", "Cookie", "");
    int client = client_saying(HEAD_OF("PUT /") "Transfer-Encoding: chunked\r\n\r\n");
    int upstream = accept_request();
    say(client, "0\r\nuser-id: 1\r\nUser_Id: 2\r\nCookie: c\r\nSum: 1\r\n\r\n");
    CHECK_STR(hear_until(upstream, "\r\n\r\n"), "0\r\nSum: 1\r\n\r\n");
}

TEST(bodies, that_run_to_the_close_are_framed_anew)
{
    set_scene(loop, NULL);
    int client = client_saying(GET("/")), upstream = accept_request();
    say(upstream, "HTTP/1.0 200 OK\r\n\r\nab");
    close(upstream);
    EXPECT(client, OK_CHUNKED "2\r\nab\r\n0\r\n\r\n");

    client = client_saying("GET / HTTP/1.0\r\n\r\n");
    say(accept_request(), OK_CHUNKED "2\r\nab\r\n0\r\n\r\n");
    CHECK_STR(hear_all(client), "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nab");
}

static void answer_host(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    eddy_http_end_text(response, eddy_http_host(request));
}

TEST(options, can_name_a_unix_socket)
{
    set_scene(loop, NULL);
    char folder[] = "/tmp/eddy-gateway-XXXXXX", address[64];
    CHECK(mkdtemp(folder));
    snprintf(address, sizeof address, "unix:%s/s", folder);
    eddy_server *socket = eddy_listen(loop, address, NULL);
    CHECK_OK(add_test_filter(socket));
    CHECK_OK(eddy_http_server_on_request(eddy_http_server_new(socket, NULL), answer_host, NULL));
    scene.options.address = address;
    int client = client_saying(GET("/"));
    EXPECT(client, OK(1) "h");
    eddy_loop_free(loop);
    CHECK_OK(rmdir(folder));
}

/* Writes until the gateway takes no more, and then checks that all of it comes out. */
static void check_back_pressure(int from, int to)
{
    static char bytes[1 << 18];
    memset(bytes, 'x', sizeof bytes);
    size_t sent = 0;
    for (int refusals = 0; refusals < 8; settle()) {
        ssize_t size = write(from, bytes, sizeof bytes);
        refusals = size < 0 ? refusals + 1 : 0;
        sent += size < 0 ? 0 : (size_t)size;
        CHECK_LE(live_bytes(), 12 << 20);
        CHECK_LE(sent, 200 << 20);
    }
    for (; sent; tick_now(rig.loop)) {
        ssize_t size = read(to, bytes, sizeof bytes);
        CHECK(size > 0 ? (size_t)size <= sent && bytes[size - 1] == 'x' : errno == EAGAIN);
        sent -= size < 0 ? 0 : (size_t)size;
    }
}

TEST(bodies, wait_for_a_reader_that_is_slow)
{
    require_no_filters("megabytes, which would take long");
    set_scene(loop, NULL);
    int client = client_saying(POST_OF(1000000000)), upstream = accept_request();
    check_back_pressure(client, upstream);
    say(upstream, OK(1000000000));
    EXPECT(client, OK(1000000000));
    check_back_pressure(upstream, client);
}

TEST(limits, on_connections_apply_only_with_a_queue_timeout)
{
    set_scene(loop, &(eddy_http_client_options){.max_connections = 1});
    for (int i = 0; i < 2; i++) {
        client_saying(GET("/"));
        accept_request();
    }
    scene.options.queue_timeout = EDDY_SEC(3);
    client_saying(GET("/"));
    accept_request();
    int client = client_saying(GET("/"));
    pass_in_silence(client, EDDY_SEC(3));
    CHECK_CONTAINS(hear_until(client, "Unavailable\n"), "HTTP/1.1 503 ");
}
