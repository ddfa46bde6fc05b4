/*
 * The clients of the WebSocket rows. Usage: ws-load echo|broadcast|idle ws|bare PORT CONNECTIONS
 * MESSAGES SIZE DEPTH
 *
 * It writes a line when it is ready and when it is done, and waits for one after each. In a round,
 * every client, or for a broadcast one, writes DEPTH text messages at once, and then every client
 * reads DEPTH and checks each byte. The floor gets the same frames, and gives them back masked.
 */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    MOST_CLIENTS = 10000,
    MOST_BYTES = 1 << 16,
};

static char asked[MOST_BYTES], answer[MOST_BYTES];
static size_t asked_size, answer_size;
static int clients[MOST_CLIENTS];

static void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "ws-load: %s\n", what);
    exit(1);
}

static size_t put_frames(char *start, size_t size, size_t depth, bool is_masked)
{
    static const char key[] = {0x37, 0x7a, 0x21, 0x3d};
    char *out = start;
    require(size < MOST_BYTES && depth < MOST_BYTES / (size + 8), "the messages are too long");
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
    require(send(fd, data, size, MSG_NOSIGNAL) == (ssize_t)size, "can't send");
}

static int open_client(uint16_t port, bool shakes_hands)
{
    static const char request[] = "GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: Upgrade\r\n"
                                  "Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
                                  "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n\r\n";
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct linger resets = {.l_onoff = 1};
    struct timeval patience = {.tv_sec = 10};
    int fd = socket(AF_INET, SOCK_STREAM, 0), on = 1;
    require(fd >= 0 && !setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) &&
                !setsockopt(fd, SOL_SOCKET, SO_LINGER, &resets, sizeof resets) &&
                !setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) &&
                !connect(fd, (struct sockaddr *)&address, sizeof address),
            "can't connect");
    if (shakes_hands) {
        char head[1024] = "";
        say(fd, request, sizeof request - 1);
        require(recv(fd, head, sizeof head - 1, 0) > 0 && strstr(head, " 101 ") &&
                    strstr(head, "\r\n\r\n"),
                "the handshake failed");
    }
    return fd;
}

static void run_round(const int *fds, size_t count, size_t senders)
{
    static char heard[MOST_BYTES];
    for (size_t i = 0; i < senders; i++)
        say(fds[i], asked, asked_size);
    for (size_t i = 0; i < count; i++)
        require(recv(fds[i], heard, answer_size, MSG_WAITALL) == (ssize_t)answer_size &&
                    memcmp(heard, answer, answer_size) == 0,
                "an answer is wrong or missing");
}

static void pause_for_gauge(void)
{
    require(puts("") >= 0 && !fflush(stdout) && getchar() != EOF, "nobody is measuring");
}

int main(int argc, char **argv)
{
    require(argc == 8, "usage: ws-load LOAD ws|bare PORT CONNECTIONS MESSAGES SIZE DEPTH");
    bool is_idle = strcmp(argv[1], "idle") == 0, is_bare = strcmp(argv[2], "bare") == 0;
    uint16_t port = (uint16_t)strtoul(argv[3], NULL, 10);
    size_t count = strtoul(argv[4], NULL, 10), messages = strtoul(argv[5], NULL, 10);
    size_t size = strtoul(argv[6], NULL, 10), depth = strtoul(argv[7], NULL, 10);
    size_t senders = strcmp(argv[1], "broadcast") == 0 ? 1 : count;
    require(count && count <= MOST_CLIENTS && depth && messages % (count * depth) == 0,
            "the messages don't make whole rounds");
    asked_size = put_frames(asked, size, depth, true);
    answer_size = put_frames(answer, size, depth, is_bare);

    if (is_idle) {
        clients[0] = open_client(port, !is_bare);
        run_round(clients, 1, 1);
        pause_for_gauge();
    }
    for (size_t i = 0; i < count; i++) {
        clients[i] = open_client(port, !is_bare);
        if (is_idle)
            run_round(&clients[i], 1, 1);
    }
    if (!is_idle) {
        run_round(clients, count, senders);
        pause_for_gauge();
        for (; messages; messages -= count * depth)
            run_round(clients, count, senders);
    }
    pause_for_gauge();
    return 0;
}
