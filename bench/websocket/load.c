/*
 * The clients of the WebSocket rows; see http/paced.h. In an exchange, a client writes DEPTH text
 * messages at once and reads as many. The floor gets the same frames, and gives them back masked.
 */
#include "../http/paced.h"
#include "harness.h"
#include "sockets.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    MOST_BYTES = 1 << 16
};

static char asked[MOST_BYTES], answer[MOST_BYTES];
static size_t asked_size, answer_size;
static int clients[MOST_CLIENTS];
static bool is_bare;

static size_t put_frames(char *start, size_t size, size_t depth, bool is_masked)
{
    static const char key[] = {0x37, 0x7a, 0x21, 0x3d};
    char *out = start;
    if (size >= MOST_BYTES || depth >= MOST_BYTES / (size + 8))
        fail("the messages are too long");
    while (depth--) {
        *out++ = (char)0x81;
        *out++ = (char)((is_masked ? 0x80 : 0) | (size < 126 ? size : 126));
        for (int shift = size < 126 ? -1 : 8; shift >= 0; shift -= 8)
            *out++ = (char)(size >> shift);
        for (size_t i = 0; is_masked && i < sizeof key; i++)
            *out++ = key[i];
        for (size_t i = 0; i < size; i++)
            *out++ = (char)((char)('a' + (i + depth) % 26) ^ (is_masked ? key[i % sizeof key] : 0));
    }
    return (size_t)(out - start);
}

static void say(int fd, const char *data, size_t size)
{
    if (send(fd, data, size, MSG_NOSIGNAL) != (ssize_t)size)
        fail_system("can't send");
}

static void shake_hands(size_t i)
{
    static const char request[] = "GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: Upgrade\r\n"
                                  "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                                  "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    clients[i] = open_client(server_port);
    if (is_bare)
        return;
    char head[1024] = "";
    say(clients[i], request, sizeof request - 1);
    if (recv(clients[i], head, sizeof head - 1, 0) <= 0 || !strstr(head, " 101 ") ||
        !strstr(head, "\r\n\r\n"))
        fail("the handshake failed");
}

static void ask(size_t i)
{
    say(clients[i], asked, asked_size);
}

static void check(size_t i)
{
    static char heard[MOST_BYTES];
    if (recv(clients[i], heard, answer_size, MSG_WAITALL) != (ssize_t)answer_size ||
        memcmp(heard, answer, answer_size) != 0)
        fail("an answer is wrong or missing");
}

int main(int argc, char **argv)
{
    if (argc != 8)
        fail("usage: ws-load echo|broadcast|idle PORT CONNECTIONS MESSAGES ws|bare SIZE DEPTH");
    is_bare = strcmp(argv[5], "bare") == 0;
    size_t size = strtoul(argv[6], NULL, 10), depth = strtoul(argv[7], NULL, 10);
    asked_size = put_frames(asked, size, depth, true);
    answer_size = put_frames(answer, size, depth, is_bare);
    run_paced(&(struct protocol){shake_hands, ask, check, NULL}, argv, depth);
    return 0;
}
