/* The opening handshake, from both sides. */
#include "peer.h"

#include <stdio.h>

static const char *head_for(const char *request)
{
    int peer = client_saying(request);
    hear_head(peer);
    close(peer);
    return ws.head;
}

TEST(accepting, proves_the_key_of_the_rfc)
{
    be_server(loop);
    head_for(HEAD_OF(
        "GET /any") "connection: keep-alive, UPGRADE\r\nUPGRADE: h2c, WebSocket\r\n" VERSION KEY
                    "Sec-WebSocket-Extensions: permessage-deflate\r\n\r\n");
    CHECK_CONTAINS(ws.head, "HTTP/1.1 101 ");
    CHECK_CONTAINS(ws.head, "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n");
    CHECK_CONTAINS(ws.head, "Upgrade: websocket\r\n");
    CHECK_LACKS(ws.head, "Extensions");
    CHECK_LACKS(ws.head, "Sec-WebSocket-Protocol");
}

TEST(accepting, refuses_what_is_no_handshake)
{
    static const char *const cases[][2] = {
        {GET("/"), " 426 "},
        {HEAD_OF("GET /") "Upgrade: websocket\r\n" VERSION KEY "\r\n", " 426 "},
        {"GET / HTTP/1.0\r\n" UPGRADE VERSION KEY "\r\n", " 426 "},
        {HEAD_OF("GET /") UPGRADE KEY "Sec-WebSocket-Version: 8\r\n\r\n", "Version: 13\r\n"},
        {HEAD_OF("POST /") UPGRADE VERSION KEY "\r\n", " 400 "},
        {ASKING "Content-Length: 1\r\n\r\nx", " 400 "},
        {ASKING KEY "\r\n", " 400 "},
        {HEAD_OF("GET /") UPGRADE VERSION "\r\n", " 400 "},
        {HEAD_OF("GET /") UPGRADE VERSION "Sec-WebSocket-Key: c2hvcnQ=\r\n\r\n", " 400 "},
    };
    be_server(loop);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ws.refusal = 0;
        CHECK_CONTAINS(head_for(cases[i][0]), cases[i][1]);
        CHECK_EQ(ws.refusal, EPROTO);
    }
    CHECK_EQ(ws.closes, 0);
}

TEST(accepting, refuses_other_origins_unless_allowed)
{
    static const struct {
        const char *host, *origin, *allowed;
        bool passes;
    } cases[] = {
        {"a.test", "https://A.test", NULL, true},
        {"a.test:443", "https://a.test", NULL, true},
        {"[::1]:81", "http://[::1]:81", NULL, true},
        {"a.test:81", "http://a.test:82", NULL, false},
        {"a.test:443", "http://a.test", NULL, false},
        {"a.test", "https://a.test.b.test", NULL, false},
        {"a.test", "https://a.test@b.test", NULL, false},
        {"a.test", "https://a.test\r\nOrigin: https://b.test", NULL, false},
        {"a.test", "null", NULL, false},
        {"a.test", "", NULL, false},
        {"a.test", "https://b.test", "https://c.test, HTTPS://B.test:443/\n", true},
        {"a.test", "http://b.test", "https://b.test", false},
        {"a.test", "null", "null", true},
        {"a.test", "https://b.test", "*", true},
    };
    be_server(loop);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[512];
        snprintf(text, sizeof text,
                 "GET / HTTP/1.1\r\nHost: %s\r\nOrigin: %s\r\n" UPGRADE VERSION KEY "\r\n",
                 cases[i].host, cases[i].origin);
        ws.options.origins = cases[i].allowed;
        CHECK_CONTAINS(head_for(text), cases[i].passes ? " 101 " : " 403 ");
        CHECK_EQ(ws.refusal, cases[i].passes ? 0 : EACCES);
    }
}

TEST(accepting, picks_its_own_favourite_subprotocol)
{
    be_server(loop);
    ws.options.protocols = " v3,v2 , v1";
    ws.options.headers = EDDY_HTTP_HEADERS("Set-Cookie", "a=b");
    open_peer("Sec-WebSocket-Protocol: v1, V3\r\nSec-WebSocket-Protocol: v2\r\n");
    CHECK_CONTAINS(ws.head, "Sec-WebSocket-Protocol: v2\r\n");
    CHECK_CONTAINS(ws.head, "Set-Cookie: a=b\r\n");
    CHECK_STR(eddy_websocket_protocol(ws.socket), "v2");
    open_peer("Sec-WebSocket-Protocol: v\r\n");
    CHECK_LACKS(ws.head, "Sec-WebSocket-Protocol");
    CHECK_STR(eddy_websocket_protocol(ws.socket), "");
}

TEST(accepting, keeps_frames_that_came_with_the_request)
{
    be_server(loop);
    char text[512] = ASKING "\r\n";
    char *end = put_frame(text + strlen(text), TEXT, BYTES("early"));
    send_bytes(client_saying(""), text, (size_t)(end - text));
    SETTLE_UNTIL(ws.messages);
    CHECK_TRACE("text:early");
}

TEST(accepting, can_wait_until_later)
{
    be_server(loop);
    serve(loop, keep, NULL);
    char text[512] = ASKING "\r\n";
    char *end = put_frame(text + strlen(text), TEXT, BYTES("early"));
    send_bytes(client_saying(""), text, (size_t)(end - text));
    SETTLE_UNTIL(rig.requests);
    CHECK(eddy_websocket_is_requested(rig.request));
    CHECK(eddy_websocket_accept(rig.request, NULL, &ws.handlers, NULL));
    CHECK_EQ(ws.messages, 0);
    SETTLE_UNTIL(ws.messages);

    int peer = client_saying(ASKING "\r\n");
    SETTLE_UNTIL(rig.requests == 2);
    reset(peer);
    CREEP_UNTIL(!eddy_http_stream(rig.request));
    CHECK(!eddy_websocket_accept(rig.request, NULL, &ws.handlers, NULL));
    CHECK_EQ(errno, EPIPE);
}

TEST(accepting, answers_500_for_bad_options)
{
    const eddy_websocket_options cases[] = {
        {0},
        {sizeof *cases, .protocols = "a b"},
        {sizeof *cases, .origins = "example.org"},
        {sizeof *cases, .origins = "https://*.example.org"},
        {sizeof *cases, .ping_interval = -1},
        {sizeof *cases, .compression = (eddy_websocket_compression)3},
        {sizeof *cases, .headers = EDDY_HTTP_HEADERS("A", "b\r\nC: d")},
        {sizeof *cases, .headers = EDDY_HTTP_HEADERS("sec-websocket-protocol", "b")},
    };
    be_server(loop);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        ws.options = cases[i];
        CHECK_CONTAINS(head_for(ASKING "\r\n"), " 500 ");
        CHECK_LACKS(ws.head, "Sec-WebSocket");
        CHECK_EQ(ws.refusal, EINVAL);
    }
}

TEST(connecting, gives_connect_and_then_the_message_that_came_with_the_101)
{
    be_client(loop);
    ws.options.protocols = "v2 ,v1\n";
    ws.options.headers = EDDY_HTTP_HEADERS("Authorization", "Bearer x");
    begin_connecting();
    int peer = take_request();
    CHECK_CONTAINS(ws.head, "GET /room?a=b HTTP/1.1\r\n");
    CHECK_CONTAINS(ws.head, UPGRADE VERSION);
    CHECK_CONTAINS(ws.head, "Sec-WebSocket-Protocol: v2, v1\r\nAuthorization: Bearer x\r\n");
    CHECK_LACKS(ws.head, "Extensions");
    answer_request(peer, "101 OK",
                   "connection: a, UPGRADE\r\nupgrade: WebSocket\r\nSec-WebSocket-Protocol: v1\r\n",
                   "\x81\x02hi");
    SETTLE_UNTIL(ws.messages);
    CHECK_TRACE("connect text:hi");
    CHECK_STR(eddy_websocket_protocol(ws.socket), "v1");

    eddy_http_client_close(ws.client);
    settle();
    CHECK_OK(eddy_websocket_send_text(ws.socket, "on"));
    expect_frame(peer, TEXT, BYTES("on"));
}

static void trace_response(eddy_websocket *socket, const eddy_http_call *call, void *arg)
{
    trace("%d", eddy_http_call_status(call));
}

TEST(connecting, refuses_a_wrong_answer)
{
    static const char *const cases[][3] = {
        {"403 No", "Content-Length: 9\r\n", "status 403"},
        {"302 Moved", "Location: /\r\nContent-Length: 0\r\n", "status 302"},
        {"101 OK", "Connection: Upgrade\r\nUpgrade: h2c\r\n", "didn't switch"},
        {"101 OK", "Upgrade: websocket\r\n", "didn't switch"},
        {"101 OK", UPGRADE "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n", "Accept"},
        {"101 OK", UPGRADE "Sec-WebSocket-Protocol: v1\r\n", "subprotocol"},
        {"101 OK", UPGRADE "Sec-WebSocket-Extensions: permessage-deflate\r\n", "extension"},
    };
    be_client(loop);
    ws.handlers.response = trace_response;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        begin_connecting();
        answer_request(take_request(), cases[i][0], cases[i][1], "");
        expect_close(i < 2 ? -EPERM : -EPROTO, 1006);
        CHECK_CONTAINS(ws.reason, cases[i][2]);
    }
    CHECK_TRACE("403 302 101 101 101 101 101");

    begin_connecting();
    say(take_request(),
        "HTTP/1.1 101 OK\r\n" UPGRADE "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n");
    expect_close(-EPROTO, 1006);
}

TEST(connecting, keeps_what_is_sent_meanwhile)
{
    be_client(loop);
    begin_connecting();
    CHECK_OK(eddy_websocket_send_text(ws.socket, "first"));
    CHECK_EQ(eddy_websocket_send(ws.socket, EDDY_WEBSOCKET_BINARY, noise(200000), 200000),
             EDDY_STREAM_FULL);
    CHECK_GE(eddy_websocket_queued(ws.socket), 200000);
    CHECK_OK(eddy_websocket_close(ws.socket, 4000, NULL));
    int peer = take_request();
    CHECK(is_silent(peer));
    answer_request(peer, "101 OK", UPGRADE, "");
    expect_frame(peer, TEXT, BYTES("first"));
    expect_frame(peer, BINARY, noise(200000), 200000);
    expect_frame(peer, CLOSE, BYTES("\x0f\xa0"));
    SETTLE_UNTIL(ws.drains);
}

static void abort_on_response(eddy_websocket *socket, const eddy_http_call *call, void *arg)
{
    eddy_websocket_abort(socket);
}

TEST(connecting, can_fail_time_out_or_be_given_up)
{
    be_client(loop);
    begin_connecting();
    take_request();
    pass_time(EDDY_SEC(30));
    expect_close(-ETIMEDOUT, 1006);

    ws.handlers.response = abort_on_response;
    begin_connecting();
    answer_request(take_request(), "101 OK", UPGRADE, "");
    expect_close(-ECANCELED, 1006);

    begin_connecting();
    eddy_websocket_abort(ws.socket);
    expect_close(-ECANCELED, 1006);

    ws.port = refusing_port();
    begin_connecting();
    expect_close(-ECONNREFUSED, 1006);
    CHECK_TRACE("");

    CHECK(!eddy_websocket_connect(ws.client, "ftp://127.0.0.1/", NULL, &ws.handlers, NULL));
    CHECK_EQ(errno, ENOTSUP);
    CHECK(!eddy_websocket_connect(ws.client, NULL, NULL, &ws.handlers, NULL));
    CHECK_EQ(errno, EINVAL);
}
