#include "peer.h"

#include "websocket/handshake.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/socket.h>

enum {
    LONGEST = 17 << 20
};

struct subject ws;

static void on_message(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                       size_t size, void *arg)
{
    CHECK_EQ(data[size], 0);
    ws.messages++;
    if (!ws.is_quiet)
        trace("%s:%.40s", type == EDDY_WEBSOCKET_TEXT ? "text" : "binary", data);
    if (ws.then)
        ws.then(socket, type, data, size);
}

static void on_drain(eddy_websocket *socket, void *arg)
{
    ws.drains++;
    if (ws.then == echo)
        eddy_websocket_resume(socket);
}

static void on_close(eddy_websocket *socket, int error, int code, const char *reason, void *arg)
{
    CHECK_EQ(eddy_websocket_send_text(socket, "late"), -EPIPE);
    eddy_websocket_pause(socket);
    CHECK_OK(eddy_websocket_close(socket, 1000, NULL));
    eddy_websocket_abort(socket);
    snprintf(ws.reason, sizeof ws.reason, "%s", reason);
    ws.closes++;
    ws.error = error;
    ws.code = code;
    if (socket == ws.socket)
        ws.socket = NULL;
}

static void on_connect(eddy_websocket *socket, void *arg)
{
    trace("connect");
}

static void on_pong(eddy_websocket *socket, const char *data, size_t size, void *arg)
{
    trace("pong:%s", data);
}

void echo(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size)
{
    if (eddy_websocket_send(socket, type, data, size) == EDDY_STREAM_FULL)
        eddy_websocket_pause(socket);
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    ws.socket = eddy_websocket_accept(request, &ws.options, &ws.handlers, NULL);
    ws.refusal = ws.socket ? 0 : errno;
}

static void set_up(eddy_loop *loop)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    rig.loop = loop;
    ws.options.size = sizeof ws.options;
    ws.handlers = (eddy_websocket_handlers){
        .size = sizeof ws.handlers,
        .message = on_message,
        .drain = on_drain,
        .close = on_close,
        .connect = on_connect,
        .pong = on_pong,
    };
}

void be_server(eddy_loop *loop)
{
    set_up(loop);
    serve(loop, on_request, NULL);
    ws.port = eddy_server_port(rig.socket);
}

void be_client(eddy_loop *loop)
{
    set_up(loop);
    struct test_filter filter = test_filter(AS_CLIENT);
    eddy_http_client_options options = {sizeof options, .filter = filter.ops,
                                        .filter_arg = filter.arg};
    CHECK((ws.client = eddy_http_client_new(loop, &options)));
    ws.is_client = true;
    ws.listener = listen_on_loopback(&ws.port);
}

static void acknowledge(int peer)
{
#ifdef TCP_QUICKACK
    setsockopt(peer, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
#endif
}

static void hear(int peer, void *out, size_t size)
{
    while (size) {
        ssize_t got = read(peer, out, size);
        CHECK(got > 0 || (got < 0 && errno == EAGAIN));
        if (got < 0) {
            acknowledge(peer);
            tick_now(rig.loop);
        } else {
            out = (char *)out + got;
            size -= (size_t)got;
        }
    }
}

void hear_head(int peer)
{
    memset(ws.head, 0, sizeof ws.head);
    for (size_t size = 0; !strstr(ws.head, "\r\n\r\n"); size++) {
        CHECK_LE(size, sizeof ws.head - 2);
        hear(peer, ws.head + size, 1);
    }
}

void begin_connecting(void)
{
    char url[64];
    snprintf(url, sizeof url, " WS://127.0.0.1:%d/room?a=b\n", ws.port);
    CHECK((ws.socket = eddy_websocket_connect(ws.client, url, &ws.options, &ws.handlers, NULL)));
}

int take_request(void)
{
    int peer;
    while ((peer = accept(ws.listener, NULL, NULL)) < 0)
        settle();
    CHECK_OK(fcntl(close_after_test(peer), F_SETFL, O_NONBLOCK));
    peer = relay_through_test_filter(rig.loop, peer, AS_SERVER);
    CHECK_OK(setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    hear_head(peer);
    return peer;
}

void answer_request(int peer, const char *status, const char *headers, const char *after)
{
    const char *key = strstr(ws.head, "Sec-WebSocket-Key: ");
    CHECK(key);
    char proof[PROOF_SIZE], text[1024];
    CHECK_OK(eddy_ws_prove(strchr(key, ' ') + 1, proof));
    snprintf(text, sizeof text, "HTTP/1.1 %s\r\nSec-WebSocket-Accept: %s\r\n%s\r\n%s", status,
             proof, headers, after);
    say(peer, text);
}

int open_peer(const char *headers)
{
    char text[1024];
    int peer;
    if (ws.is_client) {
        begin_connecting();
        peer = take_request();
        snprintf(text, sizeof text, UPGRADE "%s", headers);
        answer_request(peer, "101 OK", text, "");
        SETTLE_UNTIL(eddy_websocket_stream(ws.socket) || !ws.socket);
        CHECK_CONTAINS(take_trace(), "connect");
    } else {
        snprintf(text, sizeof text, ASKING "%s\r\n", headers);
        hear_head(peer = client_saying(text));
        CHECK_CONTAINS(ws.head, "HTTP/1.1 101 ");
    }
    return peer;
}

char *put_frame(char *out, unsigned first, const void *data, size_t size)
{
    static const char key[] = "\x37\xfa\x21\x3d";
    int length_bytes = size < 126 ? 0 : size < 65536 ? 2 : 8;
    *out++ = (char)first;
    *out++ = (char)((ws.is_client ? 0 : 0x80) | (size < 126 ? size : size < 65536 ? 126 : 127));
    while (length_bytes--)
        *out++ = (char)((uint64_t)size >> 8 * length_bytes);
    for (size_t i = 0; i < 4 && !ws.is_client; i++)
        *out++ = key[i];
    for (size_t i = 0; i < size; i++)
        *out++ = (char)(((const char *)data)[i] ^ (ws.is_client ? 0 : key[i % 4]));
    return out;
}

void send_bytes(int peer, const void *data, size_t size)
{
    for (; size; settle()) {
        ssize_t sent = send(peer, data, size, MSG_NOSIGNAL);
        CHECK(sent > 0 || errno == EAGAIN);
        data = (const char *)data + (sent > 0 ? sent : 0);
        size -= sent > 0 ? (size_t)sent : 0;
    }
}

void send_frame(int peer, unsigned first, const void *data, size_t size)
{
    static char frame[LONGEST];
    send_bytes(peer, frame, (size_t)(put_frame(frame, first, data, size) - frame));
}

struct frame hear_frame(int peer)
{
    static char payload[LONGEST];
    unsigned char header[8], key[4] = {0};
    hear(peer, header, 2);
    struct frame frame = {.first = header[0], .size = header[1] & 0x7f, .data = payload};
    CHECK_EQ(header[1] >> 7, ws.is_client);
    if (frame.size >= 126) {
        size_t count = frame.size == 126 ? 2 : 8;
        hear(peer, header, count);
        frame.size = 0;
        for (size_t i = 0; i < count; i++)
            frame.size = frame.size << 8 | header[i];
        CHECK_GE(frame.size, count == 2 ? 126 : 65536);
    }
    CHECK_LE(frame.size, sizeof payload - 1);
    hear(peer, key, ws.is_client ? sizeof key : 0);
    memcpy(&frame.key, key, sizeof key);
    hear(peer, payload, frame.size);
    for (size_t i = 0; frame.key && i < frame.size; i++)
        payload[i] = (char)(payload[i] ^ key[i % 4]);
    payload[frame.size] = '\0';
    return frame;
}

void expect_frame(int peer, unsigned first, const void *data, size_t size)
{
    struct frame frame = hear_frame(peer);
    CHECK_EQ(frame.first, first);
    CHECK_EQ(frame.size, size);
    CHECK_OK(memcmp(frame.data, data, size));
}

void expect_end(int peer)
{
    CHECK_STR(hear_all(peer), "");
}

void expect_close(int error, int code)
{
    static int expected;
    expected++;
    SETTLE_UNTIL(ws.closes >= expected);
    if (ws.error != error || ws.code != code)
        FAIL("closed with %d and %d, not %d and %d: %s", ws.error, ws.code, error, code, ws.reason);
}

void expect_failure(int peer, int code, int error)
{
    struct frame frame = hear_frame(peer);
    CHECK_EQ(frame.first, CLOSE);
    CHECK_EQ((unsigned char)frame.data[0] << 8 | (unsigned char)frame.data[1], code);
    expect_end(peer);
    close(peer);
    expect_close(error, code);
    CHECK_STR(ws.reason, frame.data + 2);
}

int fill(int peer)
{
    int fd = eddy_stream_fd(eddy_websocket_stream(ws.socket)), count = 0, size = 2 * FILLER;
    CHECK_OK(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size));
    CHECK_OK(setsockopt(peer, SOL_SOCKET, SO_RCVBUF, &size, sizeof size));
    for (; eddy_websocket_queued(ws.socket) < BACKLOG; settle())
        for (int i = 0; i < 4; i++, count++)
            CHECK_GE(eddy_websocket_send(ws.socket, EDDY_WEBSOCKET_BINARY, noise(FILLER), FILLER),
                     0);
    return count;
}

const char *noise(size_t size)
{
    static char bytes[LONGEST];
    static size_t made;
    static uint64_t seed = 1;
    for (; made < size; made++)
        bytes[made] = (char)random_below(&seed, 256);
    return bytes;
}
