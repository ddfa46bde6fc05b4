/* Back-pressure and pausing. */
#include "peer.h"

static void pause_it(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                     size_t size)
{
    eddy_websocket_pause(socket);
}

TEST_ROLES(pausing, holds_back_the_rest_of_a_read_and_the_end)
{
    ws.then = pause_it;
    int peer = open_peer("");
    char bytes[64], *end = put_frame(bytes, TEXT, BYTES("a"));
    end = put_frame(end, TEXT, BYTES("b"));
    end = put_frame(end, TEXT, BYTES("c"));
    send_bytes(peer, bytes, (size_t)(end - bytes));
    close(peer);
    for (int count = 1; count <= 3; count++) {
        SETTLE_UNTIL(ws.messages >= count);
        settle();
        CHECK_EQ(ws.closes, 0);
        eddy_websocket_resume(ws.socket);
        CHECK_EQ(ws.messages, count);
    }
    expect_close(-ECONNRESET, 1006);
    CHECK_TRACE("text:a text:b text:c");
}

TEST_ROLES(pausing, is_not_held_against_the_peer)
{
    int peer = open_peer("");
    eddy_websocket_pause(ws.socket);
    for (int i = 0; i < 4; i++) {
        pass_time(EDDY_SEC(20));
        expect_frame(peer, PONG, BYTES(""));
    }
    eddy_websocket_resume(ws.socket);
    pass_in_silence(peer, EDDY_SEC(20));
    expect_frame(peer, PING, BYTES(""));
}

TEST_ROLES(pausing, until_drain_ends_if_the_peer_goes)
{
    ws.then = echo;
    ws.options.ping_interval = EDDY_FOREVER;
    int peer = open_peer("");
    fill(peer);
    eddy_websocket_pause(ws.socket);
    send_frame(peer, TEXT, BYTES("unread"));
    reset(peer);
    CREEP_UNTIL(ws.closes);
    expect_close(-ECONNRESET, 1006);
}

TEST_ROLES(queue, drains_and_keeps_only_the_latest_pong)
{
    require_no_filters("a relay stops reading while it can't write");
    int peer = open_peer("");
    int count = fill(peer), drains = ws.drains;
    uint64_t queued = eddy_websocket_queued(ws.socket);
    for (int i = 0; i < 20; i++)
        send_frame(peer, PING, BYTES("early"));
    send_frame(peer, PING, BYTES("latest"));
    send_frame(peer, TEXT, BYTES("done"));
    SETTLE_UNTIL(ws.messages);
    CHECK_LE(eddy_websocket_queued(ws.socket), queued);
    while (count--)
        expect_frame(peer, BINARY, noise(FILLER), FILLER);
    expect_frame(peer, PONG, BYTES("latest"));
    CHECK_EQ(ws.drains, drains + 1);
}

TEST_ROLES(queue, past_its_limit_fails_the_socket)
{
    ws.options.max_queued = 1 << 20;
    open_peer("");
    int result, count = 0;
    while ((result =
                eddy_websocket_send(ws.socket, EDDY_WEBSOCKET_BINARY, noise(FILLER), FILLER)) >= 0)
        count++;
    CHECK_EQ(result, -ENOBUFS);
    CHECK_EQ(count, (1 << 20) / FILLER);
    expect_close(-ENOBUFS, 1006);
}

TEST_ROLES(queue, that_never_moves_fails_a_peer_that_keeps_talking)
{
    require_no_filters("a relay stops reading while it can't write");
    int peer = open_peer("");
    fill(peer);
    while (!ws.closes) {
        send_frame(peer, PONG, BYTES(""));
        take_trace();
        pass_time(EDDY_SEC(10));
    }
    expect_close(-ETIMEDOUT, 1006);
    CHECK_CONTAINS(ws.reason, "60 s");
}
