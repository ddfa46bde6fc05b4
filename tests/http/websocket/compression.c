/* permessage-deflate. The raw peer has a zlib of its own. */
#include "peer.h"

#if HAVE_ZLIB
#include <stdio.h>

#define ZLIB_CONST
#include <zlib.h>

#define EXTENSION(text) "Sec-WebSocket-Extensions: " text "\r\n"
#define DEFLATE         "permessage-deflate"
#define FORGETFUL       DEFLATE "; server_no_context_takeover; client_no_context_takeover"

/* From RFC 7692, section 7.2.3. */
#define HELLO       "\xf2\x48\xcd\xc9\xc9\x07\x00"
#define HELLO_AGAIN "\xf2\x00\x11\x00\x00"
#define HELLO_FINAL "\xf3\x48\xcd\xc9\xc9\x07\x00"

static char buffer[1 << 20];

static int open_compressed(eddy_websocket_compression compression, const char *headers)
{
    ws.options.compression = compression;
    int peer = open_peer(headers);
    CHECK(eddy_websocket_is_compressed(ws.socket));
    return peer;
}

static size_t pack(const char *data, size_t size)
{
    z_stream zlib = {.next_in = (const Bytef *)data,
                     .avail_in = (uInt)size,
                     .next_out = (Bytef *)buffer,
                     .avail_out = sizeof buffer};
    CHECK_OK(deflateInit2(&zlib, 1, Z_DEFLATED, -15, 8, Z_DEFAULT_STRATEGY));
    CHECK_OK(deflate(&zlib, Z_SYNC_FLUSH));
    deflateEnd(&zlib);
    return zlib.total_out - 4;
}

/* Inflates a byte at a time, so that zlib has only its window to refer to. Returns the size sent.
 */
static size_t expect_packed(int peer, z_stream *zlib, const char *data, size_t size)
{
    struct frame frame = hear_frame(peer);
    CHECK_EQ(frame.first, BINARY | PACKED);
    memcpy(buffer, frame.data, frame.size);
    memcpy(buffer + frame.size, (char[]){0, 0, -1, -1}, 4);
    zlib->next_in = (Bytef *)buffer;
    zlib->avail_in = (uInt)frame.size + 4;
    for (size_t at = 0; at < size || zlib->avail_in; at++) {
        char byte;
        zlib->next_out = (Bytef *)&byte;
        zlib->avail_out = 1;
        CHECK_OK(inflate(zlib, Z_SYNC_FLUSH));
        CHECK(at < size ? !zlib->avail_out && byte == data[at] : zlib->avail_out);
    }
    return frame.size;
}

static void send_binary(const char *data, size_t size)
{
    CHECK_GE(eddy_websocket_send(ws.socket, EDDY_WEBSOCKET_BINARY, data, size), 0);
}

TEST(offers, get_only_answers_that_they_allow)
{
    static const char *const cases[][2] = {
        {DEFLATE, DEFLATE},
        {DEFLATE "; client_max_window_bits", DEFLATE},
        {"Permessage-Deflate ; server_max_window_bits = \"10\"",
         DEFLATE "; server_max_window_bits=10"},
        {FORGETFUL, FORGETFUL},
        {DEFLATE "; server_max_window_bits=8, " FORGETFUL, FORGETFUL},
        {"other\r\nSec-WebSocket-Extensions: " DEFLATE, DEFLATE},
        {"x-webkit-deflate-frame", NULL},
        {"other; a=\"b, " DEFLATE ", c\"", NULL},
        {DEFLATE "; server_max_window_bits=8", NULL},
        {DEFLATE "; server_max_window_bits", NULL},
        {DEFLATE "; client_max_window_bits=16", NULL},
        {DEFLATE "; client_max_window_bits=09", NULL},
        {DEFLATE "; server_no_context_takeover=10", NULL},
        {FORGETFUL "; server_no_context_takeover", NULL},
        {DEFLATE "; unknown", NULL},
    };
    be_server(loop);
    ws.options.compression = EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char line[256];
        snprintf(line, sizeof line, EXTENSION("%s"), cases[i][0]);
        int peer = open_peer(line);
        if (cases[i][1]) {
            snprintf(line, sizeof line, EXTENSION("%s"), cases[i][1]);
            CHECK_CONTAINS(ws.head, line);
        } else {
            CHECK_LACKS(ws.head, "Extensions");
            CHECK_OK(eddy_websocket_send_text(ws.socket, repeated("", "a", 500, "")));
            CHECK_EQ(hear_frame(peer).first, TEXT);
        }
    }
    open_compressed(EDDY_WEBSOCKET_COMPRESS_EACH, EXTENSION(DEFLATE));
    CHECK_CONTAINS(ws.head, EXTENSION(FORGETFUL));
}

TEST(answers, are_refused_unless_they_fit_the_offer)
{
    static const char *const cases[] = {
        UPGRADE EXTENSION("other"),
        UPGRADE EXTENSION(DEFLATE ", " DEFLATE),
        UPGRADE EXTENSION(DEFLATE "; client_max_window_bits"),
        UPGRADE EXTENSION(DEFLATE "; server_max_window_bits=7"),
    };
    be_client(loop);
    ws.options.compression = EDDY_WEBSOCKET_COMPRESS_EACH;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        begin_connecting();
        answer_request(take_request(), "101 OK", cases[i], "");
        expect_close(-EPROTO, 1006);
    }
    /* zlib has no such window, and a sender needn't compress. */
    int peer = open_peer(EXTENSION(DEFLATE "; client_max_window_bits=8"));
    CHECK_OK(eddy_websocket_send_text(ws.socket, repeated("", "a", 500, "")));
    CHECK_EQ(hear_frame(peer).first, TEXT);
}

TEST_ROLES(inflating, takes_each_form_of_the_rfc)
{
    int peer = open_compressed(EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT, EXTENSION(DEFLATE));
    send_frame(peer, FIRST_TEXT | PACKED, HELLO, 3);
    send_frame(peer, PONG, BYTES("!"));
    send_frame(peer, LAST_PART, &HELLO[3], 4);
    send_frame(peer, TEXT, BYTES("plain"));
    send_frame(peer, TEXT | PACKED, BYTES("\0"));
    send_frame(peer, TEXT | PACKED, BYTES(""));
    send_frame(peer, TEXT | PACKED, BYTES(HELLO_AGAIN));
    send_frame(peer, TEXT | PACKED, BYTES("\x00\x05\x00\xfa\xffHello\x00"));
    SETTLE_UNTIL(ws.messages == 6 || ws.closes);
    CHECK_TRACE("pong:! text:Hello text:plain text: text: text:Hello text:Hello");
}

TEST_ROLES(inflating, goes_on_after_a_final_block)
{
    /* With and without the empty block that should follow it. */
    for (size_t size = 7; size <= 8; size++) {
        ws.messages = 0;
        int peer = open_compressed(EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT, EXTENSION(DEFLATE));
        send_frame(peer, TEXT | PACKED, HELLO_FINAL, size);
        send_frame(peer, TEXT | PACKED, BYTES(HELLO_AGAIN));
        send_frame(peer, TEXT | PACKED, BYTES(HELLO));
        SETTLE_UNTIL(ws.messages == 3 || !is_silent(peer));
        CHECK_TRACE("text:Hello text:Hello text:Hello");
    }
}

TEST_ROLES(inflating, never_shows_one_peer_anothers_message)
{
    for (int i = 0; i < 2; i++) {
        int first = open_compressed(EDDY_WEBSOCKET_COMPRESS_EACH, EXTENSION(FORGETFUL));
        int second = open_compressed(EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT,
                                     i ? EXTENSION(DEFLATE) : EXTENSION(FORGETFUL));
        send_frame(first, TEXT | PACKED, BYTES(HELLO));
        SETTLE_UNTIL(ws.messages > i);
        send_frame(second, TEXT | PACKED, BYTES(HELLO_AGAIN));
        expect_failure(second, 1007, -EPROTO);
    }
}

TEST_ROLES(inflating, refuses_what_is_wrong)
{
    ws.options.compression = EDDY_WEBSOCKET_COMPRESS_EACH;
    int peer = open_peer(EXTENSION(FORGETFUL));
    send_frame(peer, PING | PACKED, BYTES(HELLO));
    expect_failure(peer, 1002, -EPROTO);
    send_frame(peer = open_peer(EXTENSION(FORGETFUL)), FIRST_TEXT | PACKED, HELLO, 3);
    send_frame(peer, LAST_PART | PACKED, &HELLO[3], 4);
    expect_failure(peer, 1002, -EPROTO);
    send_frame(peer = open_peer(EXTENSION(FORGETFUL)), BINARY | PACKED, HELLO, 3);
    expect_failure(peer, 1007, -EPROTO);
    send_frame(peer = open_peer(EXTENSION(FORGETFUL)), FIRST_TEXT | PACKED, buffer,
               pack(BYTES("a\xff")));
    expect_failure(peer, 1007, -EILSEQ);
    CHECK_EQ(ws.messages, 0);
}

TEST_ROLES(inflating, counts_against_the_limit)
{
    static const char zeros[4 << 20];
    ws.options.max_message = 50000;
    int peer = open_compressed(EDDY_WEBSOCKET_COMPRESS_EACH, EXTENSION(FORGETFUL));
    send_frame(peer, BINARY | PACKED, buffer, pack(zeros, 50000));
    send_frame(peer, BINARY | PACKED, buffer, pack(noise(50000), 50000));
    send_frame(peer, BINARY | PACKED, buffer, pack(zeros, 50001));
    expect_failure(peer, 1009, -EMSGSIZE);
    CHECK_EQ(ws.messages, 2);

    peer = open_peer(EXTENSION(FORGETFUL));
    send_frame(peer, BINARY | PACKED, buffer, pack(zeros, sizeof zeros));
    CHECK_EQ(hear_frame(peer).first, CLOSE);
    CHECK_LE(live_bytes(), sizeof zeros / 2);
}

TEST_ONCE(excess, inflating_stops_at_the_limit)
{
    static const char zeros[1 << 20];
    eddy_loop *loop = eddy_loop_new(NULL);
    be_server(loop);
    ws.options.max_message = 100000;
    int peer = open_compressed(EDDY_WEBSOCKET_COMPRESS_EACH, EXTENSION(FORGETFUL));
    /* With its last four bytes, one piece can follow another. They make over 100 MiB. */
    size_t piece = pack(zeros, sizeof zeros) + 4, size = piece;
    for (; size + piece <= sizeof buffer / 2; size += piece)
        memcpy(buffer + size, buffer, piece);
    CHECK_GE(size / piece, 100);
    forget_peak();
    send_frame(peer, BINARY | PACKED, buffer, size - 4);
    expect_failure(peer, 1009, -EMSGSIZE);
    CHECK_LE(peak_growth(), 1 << 20);
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ROLES(deflating, with_a_context_sends_all_that_has_entered_it)
{
    z_stream zlib = {0};
    CHECK_OK(inflateInit2(&zlib, -15));
    int peer = open_compressed(EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT, EXTENSION(DEFLATE));
    send_binary(noise(1000), 1000);
    CHECK_GE(expect_packed(peer, &zlib, noise(1000), 1000), 1000);
    send_binary(NULL, 0);
    expect_frame(peer, BINARY, BYTES(""));

    /* A group's message is compressed without the context, and enters only the peer's. */
    eddy_websocket_group *group = eddy_websocket_group_new(loop);
    CHECK_OK(eddy_websocket_group_add(group, ws.socket));
    const char *news = repeated("", "news", 50, "");
    CHECK_OK(eddy_websocket_group_send(group, NULL, EDDY_WEBSOCKET_BINARY, news, 200));
    expect_packed(peer, &zlib, news, 200);
    send_binary(noise(1000), 1000);
    expect_packed(peer, &zlib, noise(1000), 1000);
    send_binary(noise(1000), 1000);
    CHECK_LE(expect_packed(peer, &zlib, noise(1000), 1000), 50);
    inflateEnd(&zlib);
}

TEST_ROLES(deflating, keeps_to_the_window_and_forgets_when_told)
{
    char far_apart[4000] = {0};
    memcpy(far_apart, noise(1000), 1000);
    memcpy(far_apart + 3000, noise(1000), 1000);
    int peer = open_compressed(EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT,
                               ws.is_client ? EXTENSION(FORGETFUL "; client_max_window_bits=9")
                                            : EXTENSION(FORGETFUL "; server_max_window_bits=9"));
    for (int i = 0; i < 2; i++) {
        z_stream zlib = {0};
        CHECK_OK(inflateInit2(&zlib, -9));
        send_binary(far_apart, sizeof far_apart);
        expect_packed(peer, &zlib, far_apart, sizeof far_apart);
        inflateEnd(&zlib);
    }
    send_binary(noise(1000), 1000);
    expect_frame(peer, BINARY, noise(1000), 1000);
    CHECK_OK(eddy_websocket_ping(ws.socket, far_apart + 1000, 100));
    expect_frame(peer, PING, far_apart + 1000, 100);
}

TEST(deflating, without_a_context_costs_a_socket_no_memory)
{
    require_no_filters("a relay has memory of its own");
    be_server(loop);
    ws.then = echo;
    size_t before = 0;
    for (int i = 0; i <= 10; i++) {
        int peer = open_compressed(EDDY_WEBSOCKET_COMPRESS_EACH, EXTENSION(DEFLATE));
        send_frame(peer, TEXT | PACKED, buffer, pack(repeated("", "a", 500, ""), 500));
        CHECK_EQ(hear_frame(peer).first, TEXT | PACKED);
        before = i ? before : live_bytes();
    }
    CHECK_LE(live_bytes(), before + 20000);

    /* A run that is out of work gives the shared compressor back. */
    eddy_http_server_shutdown(rig.http, 0);
    CHECK_OK(eddy_run(loop));
    CHECK_LE(live_bytes(), before - 200000);
}
#else
TEST(compression, is_refused_by_a_build_without_zlib)
{
    be_client(loop);
    ws.options.compression = EDDY_WEBSOCKET_COMPRESS_EACH;
    CHECK(!eddy_websocket_connect(ws.client, "ws://127.0.0.1:1", &ws.options, NULL, NULL));
    CHECK_EQ(errno, ENOTSUP);
    CHECK_CONTAINS(eddy_last_error(), "without zlib");
}
#endif
