/* The socket under test, in either role, and a raw peer on the test's own thread. */
#ifndef TESTS_HTTP_WEBSOCKET_PEER_H
#define TESTS_HTTP_WEBSOCKET_PEER_H

#include "../server/rig.h"

/** A test that runs twice, on the virtual clock: with the library as the server, and the client. */
#define TEST_ROLES(suite, name)                                                                    \
    static void suite##_##name(eddy_loop *loop);                                                   \
    TEST(suite, name##_as_server)                                                                  \
    {                                                                                              \
        be_server(loop);                                                                           \
        suite##_##name(loop);                                                                      \
    }                                                                                              \
    TEST(suite, name##_as_client)                                                                  \
    {                                                                                              \
        be_client(loop);                                                                           \
        suite##_##name(loop);                                                                      \
    }                                                                                              \
    static void suite##_##name(eddy_loop *loop)

#define KEY     "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
#define UPGRADE "Connection: Upgrade\r\nUpgrade: websocket\r\n"
#define VERSION "Sec-WebSocket-Version: 13\r\n"
#define ASKING  HEAD_OF("GET /") UPGRADE VERSION KEY

/** A string literal and its size. */
#define BYTES(literal) (literal), sizeof(literal) - 1

/** A frame's first byte. */
enum {
    MORE = 0x00,
    FIRST_TEXT = 0x01,
    FIRST_BINARY = 0x02,
    PACKED = 0x40,
    LAST_PART = 0x80,
    TEXT = 0x81,
    BINARY = 0x82,
    CLOSE = 0x88,
    PING = 0x89,
    PONG = 0x8a,
};

extern struct subject {
    bool is_client;
    eddy_http_client *client;
    int listener, port;
    /** For the next socket. The handlers trace each event, and call `then` after a message. */
    eddy_websocket_options options;
    eddy_websocket_handlers handlers;
    void (*then)(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size);
    /** The latest socket, until its `close`, and why the latest accept failed. */
    eddy_websocket *socket;
    int refusal;
    /** The head that the raw peer got, and the latest close's reason. */
    char head[1024], reason[256];
    int messages, drains, closes, error, code;
    bool is_quiet;
} ws;

void be_server(eddy_loop *loop);
void be_client(eddy_loop *loop);

/** Does the handshake, with `headers` in the raw peer's part, and returns the peer's socket. */
int open_peer(const char *headers);

/** The steps of that for a client. `status` starts the head, and `after` follows it in one write.
 */
void begin_connecting(void);
int take_request(void);
void answer_request(int peer, const char *status, const char *headers, const char *after);

/** Reads a head into `ws.head`, and no further. */
void hear_head(int peer);

/** A value for `then`. It pauses while the queue is full, until the `drain` handler resumes. */
void echo(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size);

/** Writes a frame as the raw peer's role demands, and returns its end. */
char *put_frame(char *out, unsigned first, const void *data, size_t size);

/** These send all, and run the loop meanwhile. */
void send_bytes(int peer, const void *data, size_t size);
void send_frame(int peer, unsigned first, const void *data, size_t size);

/** It is unmasked and terminated, and lasts until the next. */
struct frame {
    unsigned first;
    uint32_t key;
    size_t size;
    const char *data;
};

/** Reads a frame, which must be masked as the role demands, and have the shortest length. */
struct frame hear_frame(int peer);
void expect_frame(int peer, unsigned first, const void *data, size_t size);

/** Reads a Close with `code` and then the end, ends too, and checks what the handler is told. */
void expect_failure(int peer, int code, int error);

/** Reads an orderly end. */
void expect_end(int peer);

/** Waits for the next `close` that hasn't been waited for, and checks it. */
void expect_close(int error, int code);

/** Moves the clock in small steps until `condition`, as a relay needs in order to pass a reset on.
 */
#define CREEP_UNTIL(condition)                                                                     \
    while (!(condition))                                                                           \
    pass_time(EDDY_MS(1) / 4)

/** Sends messages of FILLER bytes until the latest socket has a BACKLOG. Returns how many. */
int fill(int peer);

enum {
    FILLER = 32 * 1024,
    /** Far more than the kernel takes, with the buffers that fill() sets. */
    BACKLOG = 2 << 20,
};

/** Bytes that don't shrink. They are always the same. */
const char *noise(size_t size);

#endif
