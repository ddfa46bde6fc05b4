/* Frames, fragments and UTF-8. */
#include "peer.h"

#include "support/seeds.h"

TEST_ROLES(frames, have_every_form_of_length)
{
    static const size_t sizes[] = {0, 1, 125, 126, 65519, 65520, 65535, 65536, 300001};
    ws.then = echo;
    ws.is_quiet = true;
    int peer = open_peer("");
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        send_frame(peer, BINARY, noise(sizes[i]), sizes[i]);
        expect_frame(peer, BINARY, noise(sizes[i]), sizes[i]);
    }
}

TEST(frames, get_a_new_key_each)
{
    enum {
        COUNT = 1200
    };
    be_client(loop);
    int peer = open_peer(""), repeats = 0;
    uint32_t keys[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        CHECK_OK(eddy_websocket_send_text(ws.socket, "x"));
    for (size_t i = 0; i < COUNT; i++) {
        keys[i] = hear_frame(peer).key;
        for (size_t j = 0; j < i; j++)
            repeats += keys[i] == keys[j];
    }
    CHECK_LE(repeats, 2);
}

TEST_ROLES(frames, join_around_control_frames_however_they_are_cut)
{
    char bytes[512], *end = bytes;
    end = put_frame(end, FIRST_TEXT, BYTES("a\xf0\x9f"));
    end = put_frame(end, PING, BYTES("?"));
    end = put_frame(end, MORE, BYTES(""));
    end = put_frame(end, PONG, BYTES("!"));
    end = put_frame(end, LAST_PART, BYTES("\x98\x80 and more than sixteen bytes"));
    end = put_frame(end, BINARY, BYTES("\xff"));
    end = put_frame(end, TEXT, BYTES(""));
    int peer = open_peer("");
    for (uint64_t run = first_seed(); run < end_seed(6); run++) {
        uint64_t seed = run;
        ws.messages = 0;
        for (const char *at = bytes; at < end;) {
            size_t size = run == 1 ? 1 : 1 + random_below(&seed, (uint32_t)(end - at));
            send_bytes(peer, at, size);
            at += size;
        }
        SETTLE_UNTIL(ws.messages == 3);
        CHECK_TRACE("pong:! text:a\xf0\x9f\x98\x80 and more than sixteen bytes binary:\xff text:");
        expect_frame(peer, PONG, BYTES("?"));
    }
}

TEST_ROLES(frames, of_two_peers_stay_apart)
{
    int one = open_peer(""), other = open_peer("");
    send_frame(one, FIRST_TEXT, BYTES("a"));
    send_frame(other, FIRST_BINARY, BYTES("b"));
    send_frame(one, LAST_PART, BYTES("c"));
    SETTLE_UNTIL(ws.messages == 1);
    send_frame(other, LAST_PART, BYTES("d"));
    SETTLE_UNTIL(ws.messages == 2);
    CHECK_TRACE("text:ac binary:bd");
}

TEST_ROLES(frames, that_break_the_protocol_close_with_1002)
{
    static const struct {
        unsigned before, first;
        size_t size;
    } cases[] = {
        {TEXT, TEXT | 0x20, 1}, {TEXT, TEXT | 0x10, 1}, {TEXT, TEXT | PACKED, 1},
        {TEXT, 0x83, 1},        {TEXT, 0x8b, 0},        {TEXT, PING, 126},
        {TEXT, PING & 0x0f, 1}, {TEXT, LAST_PART, 1},   {FIRST_TEXT, TEXT, 1},
        {TEXT, CLOSE, 1},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char bytes[256], *end = put_frame(bytes, cases[i].before, BYTES("a"));
        end = put_frame(end, cases[i].first, noise(cases[i].size), cases[i].size);
        end = put_frame(end, TEXT, BYTES("after"));
        int peer = open_peer("");
        send_bytes(peer, bytes, (size_t)(end - bytes));
        expect_failure(peer, 1002, -EPROTO);
        CHECK_TRACE(cases[i].before == TEXT ? "text:a" : "");
    }
}

static void send_header(int peer, bool is_masked, const char *length, size_t size)
{
    char header[14] = {(char)BINARY};
    memcpy(header + 1, length, size);
    header[1] = (char)(header[1] | is_masked << 7);
    send_bytes(peer, header, 1 + size + (is_masked ? 4 : 0));
}

TEST_ROLES(frames, need_the_right_mask_and_the_shortest_length)
{
    int peer = open_peer("");
    send_header(peer, ws.is_client, BYTES("\0"));
    expect_failure(peer, 1002, -EPROTO);
    send_header(peer = open_peer(""), !ws.is_client, BYTES("\x7e\0\x7d"));
    expect_failure(peer, 1002, -EPROTO);
    send_header(peer = open_peer(""), !ws.is_client, BYTES("\x7f\0\0\0\0\0\0\xff\xff"));
    expect_failure(peer, 1002, -EPROTO);
    send_header(peer = open_peer(""), !ws.is_client, BYTES("\x7f\x80\0\0\0\0\0\0\0"));
    expect_failure(peer, 1002, -EPROTO);
}

TEST_ROLES(limit, goes_by_the_declared_length_and_allocates_nothing_for_it)
{
    int peer = open_peer("");
    send_header(peer, !ws.is_client, BYTES("\x7f\0\0\0\0\x01\0\0\0"));
    CHECK(is_silent(peer));
    CHECK_LE(live_bytes(), 4 << 20);
    send_header(peer = open_peer(""), !ws.is_client, BYTES("\x7f\0\0\0\0\x01\0\0\x01"));
    expect_failure(peer, 1009, -EMSGSIZE);
}

TEST_ROLES(limit, counts_all_fragments)
{
    ws.options.max_message = 4;
    int peer = open_peer("");
    for (size_t last = 2; last <= 3; last++) {
        send_frame(peer, FIRST_TEXT, BYTES("ab"));
        send_frame(peer, LAST_PART, "cde", last);
    }
    expect_failure(peer, 1009, -EMSGSIZE);
    CHECK_TRACE("text:abcd");
}

TEST_ROLES(text, fails_at_the_first_wrong_byte)
{
    static const char *const cases[] = {"\x80", "\xc0", "\xed\xa0", "\xf4\x90", "\xc3z"};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char text[64] = {0}, bytes[128];
        memcpy(text, cases[i], strlen(cases[i]));
        char *end = put_frame(bytes, FIRST_TEXT, text, sizeof text);
        int peer = open_peer("");
        send_bytes(peer, bytes, (size_t)(end - bytes) - sizeof text + strlen(cases[i]));
        expect_failure(peer, 1007, -EILSEQ);
    }
    int peer = open_peer("");
    send_frame(peer, TEXT, BYTES("\xe2\x82"));
    expect_failure(peer, 1007, -EILSEQ);
    CHECK_TRACE("");
}

static void send_cut_text(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                          size_t size)
{
    CHECK_EQ(eddy_websocket_send(socket, EDDY_WEBSOCKET_TEXT, data,
                                 size - (type == EDDY_WEBSOCKET_TEXT)),
             -EILSEQ);
}

TEST_ROLES(text, is_checked_before_it_is_sent)
{
    static const char *const good[] = {"\xc2\x80",     "\xe0\xa0\x80",     "\xed\x9f\xbf",
                                       "\xef\xbf\xbf", "\xf0\x90\x80\x80", "\xf4\x8f\xbf\xbf"};
    static const char *const bad[] = {"\xc1\xbf",         "\xe0\x9f\xbf",     "\xed\xa0\x80",
                                      "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80"};
    ws.then = send_cut_text;
    int peer = open_peer("");
    for (size_t i = 0; i < sizeof good / sizeof *good; i++) {
        CHECK_EQ(eddy_websocket_send_text(ws.socket, repeated("", "a", 31, bad[i])), -EILSEQ);
        CHECK_OK(eddy_websocket_send_text(ws.socket, repeated("", "a", 31, good[i])));
        CHECK_STR(hear_frame(peer).data + 31, good[i]);
    }
    send_frame(peer, TEXT, BYTES("\xc2\x80"));
    send_frame(peer, BINARY, BYTES("\xff"));
    SETTLE_UNTIL(ws.messages == 2);
}

/* The peer goes on long after the Close, and what it sends meanwhile is dropped. */
TEST_ONCE(excess, an_endless_frame_or_run_of_fragments_is_not_kept)
{
    static char fragment[FILLER + 8];
    eddy_loop *loop = eddy_loop_new(NULL);
    be_server(loop);
    size_t size = (size_t)(put_frame(fragment, MORE, noise(FILLER), FILLER) - fragment);
    ws.options.max_message = 100000;
    for (int is_one_frame = 0; is_one_frame < 2; is_one_frame++) {
        int peer = open_peer("");
        forget_peak();
        if (is_one_frame)
            send_header(peer, true, BYTES("\x7f\x7f\xff\xff\xff\xff\xff\xff\xff"));
        else
            send_frame(peer, FIRST_BINARY, BYTES("a"));
        flood_socket(loop, peer, fragment, size, 16 << 20);
        expect_failure(peer, 1009, -EMSGSIZE);
        CHECK_LE(peak_growth(), 1 << 20);
    }
    CHECK_OK(eddy_loop_free(loop));
}
