/* Upgrades and CONNECT. */
#include "scene.h"

#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#define OFFER(protocol) HEAD_OF("GET /") "Connection: Upgrade\r\nUpgrade: " protocol "\r\n\r\n"
#define SWITCH(protocol)                                                                           \
    "HTTP/1.1 101 Switching Protocols\r\nKey: k\r\nConnection: Upgrade\r\nUpgrade: " protocol      \
    "\r\n\r\n"

struct ends {
    int client, upstream;
};

static struct ends open_tunnel(void)
{
    struct ends ends = {client_saying(OFFER("chat") "early"), accept_upstream()};
    CHECK_CONTAINS(hear_until(ends.upstream, "\r\n\r\n"),
                   "Upgrade: chat\r\nConnection: Upgrade\r\n");
    CHECK(is_silent(ends.upstream));
    say(ends.upstream, SWITCH("chat") "first");
    EXPECT(ends.client, SWITCH("chat") "first");
    EXPECT(ends.upstream, "early");
    return ends;
}

TEST(tunnels, carry_bytes_ends_and_resets)
{
    require_socket_errors(loop);
    set_scene(loop, NULL);
    struct ends ends = open_tunnel();
    CHECK(scene.closes == 1 && scene.error == 0 && scene.summary.status == 101);
    say(ends.client, "last");
    shutdown(ends.client, SHUT_WR);
    CHECK_STR(hear_all(ends.upstream), "last");
    say(ends.upstream, "reply");
    close(ends.upstream);
    CHECK_STR(hear_all(ends.client), "reply");

    ends = open_tunnel();
    reset(ends.upstream);
    pass_time(EDDY_SEC(1));
    CHECK_EQ(count_until_reset(ends.client), 0);
}

TEST(tunnels, are_opened_only_for_what_was_offered)
{
    set_scene(loop, NULL);
    int client = client_saying(OFFER("h2c")), upstream = accept_upstream();
    CHECK_LACKS(hear_until(upstream, "\r\n\r\n"), "pgrade");
    say(upstream, UPSTREAM_OK);
    EXPECT(client, UPSTREAM_OK);

    say(client, OFFER("chat"));
    hear_until(upstream, "\r\n\r\n");
    say(upstream, UPSTREAM_OK);
    EXPECT(client, UPSTREAM_OK);

    say(client, OFFER("chat"));
    hear_until(upstream, "\r\n\r\n");
    say(upstream, SWITCH("other"));
    const char *answer = hear_until(client, "Gateway\n");
    CHECK_CONTAINS(answer, "HTTP/1.1 502 ");
    CHECK_LACKS(answer, "Key");
    await_close(upstream);
}

TEST(tunnels, may_have_layers_on_several_lines)
{
    set_scene(loop, NULL);
    int client = client_saying(OFFER("chat, other\r\nUpgrade: TLS/1.3"));
    say(accept_request(), SWITCH("tls/1.3\r\nUpgrade: chat"));
    EXPECT(client, SWITCH("tls/1.3, chat"));

    client = client_saying(OFFER("chat"));
    say(accept_request(), SWITCH("chat\r\nUpgrade: h2c"));
    CHECK_CONTAINS(hear_until(client, "Gateway\n"), "HTTP/1.1 502 ");
}

TEST(tunnels, may_follow_a_body)
{
    set_scene(loop, NULL);
#define OFFER_WITH_BODY                                                                            \
    HEAD_OF("POST /") "Connection: Upgrade\r\nUpgrade: tcp\r\nContent-Length: 2\r\n\r\n"
    int client = client_saying(OFFER_WITH_BODY "{}early"), upstream = accept_upstream();
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n{}"), "Upgrade: tcp\r\n");
    say(upstream, SWITCH("tcp") "first");
    EXPECT(client, SWITCH("tcp") "first");
    EXPECT(upstream, "early");

    client = client_saying(OFFER_WITH_BODY "{");
    upstream = accept_upstream();
    hear_until(upstream, "\r\n\r\n{");
    say(upstream, SWITCH("tcp"));
    CHECK_CONTAINS(hear_until(client, "Gateway\n"), "HTTP/1.1 502 ");
}

TEST(tunnels, follow_a_connect_that_is_allowed)
{
    set_scene(loop, NULL);
    scene.options.allows_connect = true;
    scene.options.tunnel_timeout = EDDY_SEC(100);
    int client = client_saying(HEAD_OF("CONNECT h:1") "\r\n"), upstream = accept_upstream();
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n"), "CONNECT h:1 HTTP/1.1\r\nHost: h:1\r\n");
    say(upstream, "HTTP/1.1 200 OK\r\n\r\n");
    EXPECT(client, "HTTP/1.1 200 OK\r\n\r\n");
    pass_time(EDDY_SEC(90));
    say(client, "a");
    EXPECT(upstream, "a");
    for (int i = 0; i < 3; i++)
        pass_time(EDDY_SEC(100));
    await_close(client);
    await_close(upstream);
}

static void note_server_close(eddy_http_server *server, void *arg)
{
    *(bool *)arg = true;
}

TEST(tunnels, get_a_shutdowns_grace)
{
    set_scene(loop, NULL);
    struct ends ends = open_tunnel();
    static bool is_closed;
    CHECK_OK(eddy_http_server_on_close(rig.http, note_server_close, &is_closed));
    eddy_http_server_shutdown(rig.http, EDDY_SEC(5));
    pass_time(EDDY_SEC(4));
    say(ends.client, "a");
    EXPECT(ends.upstream, "a");
    CHECK(!is_closed);
    pass_time(EDDY_SEC(1));
    SETTLE_UNTIL(is_closed);
    await_close(ends.client);
    await_close(ends.upstream);
}

#define GOING_AWAY "\x88\x02\x03\xe9"

TEST(tunnels, of_websockets_close_between_messages_at_a_shutdown)
{
    /* What the upstream has sent by then, and the rest of that message. */
    static const char *const cases[][2] = {
        {"\x81\x01x", ""},      {"\x81", "\x01x"},        {"\x01\x01x\x89\x01p", "\x80\x01y"},
        {"\x82\x7e\x01", NULL}, {"\x88\x02\x03\xe8", ""},
    };
    enum {
        COUNT = sizeof cases / sizeof *cases
    };
    struct ends ends[COUNT];
    set_scene(loop, NULL);
    for (size_t i = 0; i < COUNT; i++) {
        ends[i].client = client_saying(OFFER("WebSocket"));
        ends[i].upstream = accept_request();
        say(ends[i].upstream, repeated(SWITCH("WebSocket"), cases[i][0], 1, ""));
        hear_until(ends[i].client, cases[i][0]);
    }
    static bool is_closed;
    CHECK_OK(eddy_http_server_on_close(rig.http, note_server_close, &is_closed));
    eddy_http_server_shutdown(rig.http, EDDY_FOREVER);
    for (size_t i = 0; i < COUNT; i++) {
        char rest[300];
        snprintf(rest, sizeof rest, "%s",
                 cases[i][1] ? cases[i][1] : repeated("\x01", "x", 257, ""));
        bool has_closed = i == COUNT - 1;
        say(ends[i].upstream, repeated(rest, "\x81\x01z", !has_closed, ""));
        say(ends[i].client, "answer");
        EXPECT(ends[i].upstream, "answer");
        CHECK(!is_closed);
        close(ends[i].upstream);
        const char *heard = hear_all(ends[i].client);
        CHECK_STR(heard, repeated(rest, GOING_AWAY, !has_closed, ""));
        close(ends[i].client);
    }
    SETTLE_UNTIL(is_closed);
}

TEST(tunnels, close_with_the_loop)
{
    set_scene(loop, NULL);
    struct ends ends = open_tunnel();
    eddy_loop_free(loop);
    char byte;
    await_fd(ends.upstream, POLLIN);
    CHECK_LE(read(ends.upstream, &byte, 1), 0);
}
