/* The closing handshake, pings, and the server's shutdown. */
#include "peer.h"

#include <sys/socket.h>

#define NORMAL "\x03\xe8"
#define AWAY   "\x03\xe9"

TEST_ROLES(closing, by_the_peer_is_answered_and_the_server_ends_first)
{
    ws.then = echo;
    int peer = open_peer("");
    char bytes[128], *end = put_frame(bytes, TEXT, BYTES("last"));
    end = put_frame(end, CLOSE, BYTES(NORMAL "bye"));
    end = put_frame(end, TEXT, BYTES("too late"));
    send_bytes(peer, bytes, (size_t)(end - bytes));
    expect_frame(peer, TEXT, BYTES("last"));
    expect_frame(peer, CLOSE, BYTES(NORMAL));
    if (ws.is_client)
        CHECK(is_silent(peer) && !shutdown(peer, SHUT_WR));
    expect_end(peer);
    close(peer);
    expect_close(0, 1000);
    CHECK_STR(ws.reason, "bye");
    CHECK_TRACE("text:last");
}

TEST_ROLES(closing, by_the_program_still_delivers_what_was_on_its_way)
{
    int peer = open_peer("");
    eddy_websocket_pause(ws.socket);
    CHECK_OK(eddy_websocket_close(ws.socket, 1000, repeated("", "\xc3\xa9", 70, "")));
    CHECK_OK(eddy_websocket_close(ws.socket, 4000, "again"));
    CHECK_EQ(eddy_websocket_send_text(ws.socket, "no"), -EPIPE);
    expect_frame(peer, CLOSE, repeated(NORMAL, "\xc3\xa9", 61, ""), 124);
    send_frame(peer, TEXT, BYTES("crossing"));
    send_frame(peer, CLOSE, BYTES(""));
    shutdown(peer, SHUT_WR);
    expect_end(peer);
    expect_close(0, 1005);
    CHECK_TRACE("text:crossing");
}

TEST_ROLES(closing, takes_only_codes_that_may_be_on_the_wire)
{
    static const int good[] = {1003, 1007, 1014, 3000, 4999};
    static const int bad[] = {999, 1004, 1005, 1006, 1015, 2999, 5000};
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        char code[] = {(char)(good[i] >> 8), (char)good[i]};
        int peer = open_peer("");
        send_frame(peer, CLOSE, code, 2);
        expect_frame(peer, CLOSE, code, 2);
        close(peer);
        expect_close(0, good[i]);
    }
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        int peer = open_peer("");
        send_frame(peer, CLOSE, (char[]){(char)(bad[i] >> 8), (char)bad[i]}, 2);
        expect_failure(peer, 1002, -EPROTO);
    }
    int peer = open_peer("");
    send_frame(peer, CLOSE, BYTES(NORMAL "\xc3"));
    expect_failure(peer, 1007, -EILSEQ);

    send_frame(peer = open_peer(""), CLOSE, BYTES(""));
    expect_frame(peer, CLOSE, BYTES(""));

    peer = open_peer("");
    CHECK_EQ(eddy_websocket_close(ws.socket, 1006, "a\xffz"), -EINVAL);
    expect_frame(peer, CLOSE,
                 BYTES("\x03\xf3"
                       "a"));
}

TEST_ROLES(closing, has_a_time_limit_that_chatter_does_not_move)
{
    int peer = open_peer("");
    CHECK_OK(eddy_websocket_close(ws.socket, 1000, NULL));
    expect_frame(peer, CLOSE, BYTES(NORMAL));
    pass_time(EDDY_SEC(5) - 1);
    send_frame(peer, TEXT, BYTES("chatter"));
    SETTLE_UNTIL(ws.messages);
    CHECK_EQ(ws.closes, 0);
    pass_time(1);
    expect_close(-ETIMEDOUT, 1006);
}

TEST_ROLES(closing, does_not_wait_for_ever_for_the_peers_end)
{
    int peer = open_peer("");
    send_frame(peer, CLOSE, BYTES(NORMAL));
    expect_frame(peer, CLOSE, BYTES(NORMAL));
    pass_time(EDDY_SEC(5));
    expect_close(0, 1000);

    send_frame(peer = open_peer(""), LAST_PART, BYTES(""));
    CHECK_EQ(hear_frame(peer).first, CLOSE);
    pass_time(EDDY_SEC(5));
    expect_close(-EPROTO, 1002);
}

TEST_ROLES(closing, without_a_handshake_is_a_failure)
{
    int peer = open_peer("");
    send_frame(peer, TEXT, BYTES("whole"));
    send_frame(peer, FIRST_TEXT, BYTES("part"));
    close(peer);
    CREEP_UNTIL(!ws.socket);
    expect_close(-ECONNRESET, 1006);
    CHECK_TRACE("text:whole");

    reset(open_peer(""));
    CREEP_UNTIL(!ws.socket);
    expect_close(-ECONNRESET, 1006);

    peer = open_peer("");
    CHECK_OK(eddy_websocket_send_text(ws.socket, "dropped"));
    eddy_websocket_abort(ws.socket);
    expect_close(-ECANCELED, 1006);
    CHECK_EQ(count_until_reset(peer), 0);
}

TEST_ROLES(closing, is_a_failure_if_queued_messages_are_lost)
{
    require_no_filters("a relay stops reading while it can't write");
    int peer = open_peer("");
    fill(peer);
    send_frame(peer, CLOSE, BYTES(NORMAL));
    SETTLE_UNTIL(strstr(dump_of(loop), "closed"));
    reset(peer);
    expect_close(-ECONNRESET, 1006);

    /* The same, if the Close is read only after the failure. */
    ws.then = echo;
    fill(peer = open_peer(""));
    eddy_websocket_pause(ws.socket);
    send_frame(peer, CLOSE, BYTES(NORMAL));
    reset(peer);
    CREEP_UNTIL(!ws.socket);
    expect_close(-ECONNRESET, 1006);
}

TEST_ROLES(closing, waits_for_a_peer_that_is_still_reading)
{
    require_no_filters("a relay takes output ahead of the peer");
    int peer = open_peer("");
    int count = fill(peer);
    CHECK_OK(eddy_websocket_close(ws.socket, 1000, NULL));
    for (int round = 0; round < 3; round++) {
        pass_time(EDDY_SEC(5));
        uint64_t before = eddy_websocket_queued(ws.socket);
        for (; eddy_websocket_queued(ws.socket) + 8 * (uint64_t)FILLER > before; count--)
            expect_frame(peer, BINARY, noise(FILLER), FILLER);
    }
    while (count--)
        expect_frame(peer, BINARY, noise(FILLER), FILLER);
    expect_frame(peer, CLOSE, BYTES(NORMAL));
    send_frame(peer, CLOSE, BYTES(NORMAL));
    close(peer);
    expect_close(0, 1000);
}

TEST_ROLES(pings, follow_silence_and_find_a_dead_peer)
{
    int peer = open_peer("");
    pass_time(EDDY_SEC(15));
    send_frame(peer, TEXT, BYTES("here"));
    SETTLE_UNTIL(ws.messages);
    for (int round = 0; round < 2; round++) {
        pass_in_silence(peer, EDDY_SEC(20));
        expect_frame(peer, PING, BYTES(""));
        pass_time(EDDY_SEC(20) - 1);
        CHECK_EQ(ws.closes, 0);
        if (round == 0) {
            send_frame(peer, PONG, BYTES(""));
            SETTLE_UNTIL(strstr(dump_of(loop), "open:"));
        }
    }
    pass_time(1);
    expect_close(-ETIMEDOUT, 1006);
    CHECK_CONTAINS(ws.reason, "ping");
}

TEST_ROLES(pings, find_a_dead_peer_that_is_being_sent_to)
{
    open_peer("");
    for (int i = 0; i < 6 && ws.socket; i++) {
        CHECK_OK(eddy_websocket_send(ws.socket, EDDY_WEBSOCKET_BINARY, noise(1000), 1000));
        pass_time(EDDY_SEC(10));
    }
    expect_close(-ETIMEDOUT, 1006);
}

TEST_ROLES(pings, can_be_the_programs_alone)
{
    ws.options.ping_interval = EDDY_FOREVER;
    int peer = open_peer("");
    pass_time(EDDY_SEC(86400));
    CHECK_EQ(eddy_websocket_ping(ws.socket, noise(126), 126), -EMSGSIZE);
    CHECK_OK(eddy_websocket_ping(ws.socket, noise(125), 125));
    expect_frame(peer, PING, noise(125), 125);
}

static void note_close(eddy_http_server *server, void *arg)
{
    trace("server:%d", ws.closes);
    rig.http = NULL;
}

TEST(shutdown, closes_with_1001_and_waits_for_the_grace)
{
    be_server(loop);
    CHECK_OK(eddy_http_server_on_close(rig.http, note_close, NULL));
    int polite = open_peer("");
    ws.options.max_message = 1;
    int rude = open_peer(""), late = client_saying(ASKING);
    eddy_http_server_shutdown(rig.http, EDDY_SEC(2));
    say(late, "\r\n");
    CHECK_CONTAINS(hear_all(late), " 503 ");
    CHECK_EQ(ws.refusal, ECANCELED);
    close(late);

    expect_frame(polite, CLOSE, BYTES(AWAY));
    expect_frame(rude, CLOSE, BYTES(AWAY));
    send_frame(polite, CLOSE, BYTES(AWAY));
    close(polite);
    expect_close(0, 1001);
    CHECK(rig.http);
    pass_time(EDDY_SEC(2));
    expect_close(-ECANCELED, 1001);
    SETTLE_UNTIL(!rig.http);
    CHECK_TRACE("server:2");
}

TEST(shutdown, without_grace_still_says_1001_and_spares_other_servers)
{
    be_server(loop);
    int peer = open_peer("");
    eddy_http_server *first = rig.http;
    serve(loop, keep, NULL);
    int other = client_saying(ASKING "\r\n");
    SETTLE_UNTIL(rig.requests);
    CHECK(eddy_websocket_accept(rig.request, &ws.options, &ws.handlers, NULL));
    hear_head(other);

    eddy_http_server_shutdown(first, 0);
    CHECK_EQ(ws.closes, 0);
    expect_frame(peer, CLOSE, BYTES(AWAY));
    expect_close(-ECANCELED, 1001);
    CHECK(is_silent(other));
}
