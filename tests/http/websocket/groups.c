/* Sending one message to many. */
#include "peer.h"

static int join(eddy_websocket_group *group)
{
    int peer = open_peer("");
    CHECK_OK(eddy_websocket_group_add(group, ws.socket));
    return peer;
}

static void tell(eddy_websocket_group *group, const eddy_websocket *except, const char *text)
{
    CHECK_OK(eddy_websocket_group_send(group, except, EDDY_WEBSOCKET_TEXT, text, strlen(text)));
}

TEST_ROLES(groups, reach_each_member_once)
{
    eddy_websocket_group *all = eddy_websocket_group_new(loop);
    eddy_websocket_group *few = eddy_websocket_group_new(loop);
    int one = join(all), other = join(all);
    CHECK_OK(eddy_websocket_group_add(few, ws.socket));
    CHECK_OK(eddy_websocket_group_add(all, ws.socket));
    CHECK_EQ(eddy_websocket_group_size(all), 2);
    tell(all, NULL, "a");
    tell(all, ws.socket, "b");
    tell(few, NULL, "c");
    CHECK_EQ(eddy_websocket_group_send(all, NULL, EDDY_WEBSOCKET_TEXT, BYTES("\xff")), -EILSEQ);
    eddy_websocket_group_remove(few, ws.socket);
    eddy_websocket_group_remove(few, ws.socket);
    tell(few, NULL, "d");
    tell(all, NULL, "");
    for (const char *text = "ab"; *text; text++)
        expect_frame(one, TEXT, text, 1);
    for (const char *text = "ac"; *text; text++)
        expect_frame(other, TEXT, text, 1);
    expect_frame(other, TEXT, BYTES(""));

    eddy_websocket_abort(ws.socket);
    CHECK_EQ(eddy_websocket_group_add(few, ws.socket), -EPIPE);
    tell(all, NULL, "e");
    expect_close(-ECANCELED, 1006);
    CHECK_EQ(eddy_websocket_group_size(all), 1);
    eddy_websocket_group_free(all);
    close(one);
    expect_close(-ECONNRESET, 1006);
}

TEST(groups, share_one_copy_of_a_long_message)
{
    enum {
        SIZE = 200000
    };
    be_server(loop);
    eddy_websocket_group *group = eddy_websocket_group_new(loop);
    int peers[8];
    for (size_t i = 0; i < 8; i++)
        peers[i] = join(group);
    size_t before = live_bytes();
    CHECK_OK(eddy_websocket_group_send(group, NULL, EDDY_WEBSOCKET_BINARY, noise(SIZE), SIZE));
    CHECK_LE(live_bytes(), before + SIZE + SIZE / 10);
    for (size_t i = 0; i < 8; i++)
        expect_frame(peers[i], BINARY, noise(SIZE), SIZE);
    CHECK_EQ(ws.drains, 0);
}

TEST(groups, drop_a_slow_reader_and_go_on)
{
    be_server(loop);
    ws.options.max_queued = BACKLOG + BACKLOG / 2;
    eddy_websocket_group *group = eddy_websocket_group_new(loop);
    fill(join(group));
    int quick = join(group);
    while (eddy_websocket_group_size(group) == 2) {
        CHECK_OK(
            eddy_websocket_group_send(group, NULL, EDDY_WEBSOCKET_BINARY, noise(FILLER), FILLER));
        expect_frame(quick, BINARY, noise(FILLER), FILLER);
    }
    expect_close(-ENOBUFS, 1006);
    tell(group, NULL, "on");
    expect_frame(quick, TEXT, BYTES("on"));
}
