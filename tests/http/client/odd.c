/* Messages that bend the rules, read side by side with curl. */
#include "peer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#define STATUS "HTTP/1.1 200 OK\r\n"
#define HELLO  "Content-Length: 5\r\n\r\nhello"
#define CHUNKS "\r\n\r\n5\r\nhello\r\n0\r\n\r\n"

static const struct odd_response {
    const char *text;
    /* What becomes of the connection. The last two drop it too: with no body, and by the server. */
    enum {
        KEPT,
        DROPPED,
        EMPTY,
        ENDED
    } kind;
} odd_responses[] = {
    {"HTTP/1.1 200 OK\nContent-Length: 5\n\nhello", DROPPED},
    {"HTTP/1.1 200 OK\r\nA: b\nContent-Length: 5\r\n\nhello", DROPPED},
    {"HTTP/1.1 200 OK\nA: b\n c\nContent-Length: 5\n\r\nhello", DROPPED},
    {"HTTP/1.1 200\n" HELLO, DROPPED},
    {"HTTP/1.1 200OK\r\n" HELLO, KEPT},
    {"HTTP/1.1   200   OK  \r\n" HELLO, KEPT},
    {"HTTP/1.1 200\tOK\r\n" HELLO, KEPT},
    {"HTTP/1.1 200 \xe6\x88\x90\x01\x7f\r\n" HELLO, KEPT},
    {"HTTP/1.1 999 Denied\r\n" HELLO, KEPT},
    {"http/1.1 200 OK\r\n" HELLO, KEPT},
    {"HTTP/2 200\r\n" HELLO, DROPPED},
    {"HTTP/2.0 200 OK\r\nTransfer-Encoding: chunked" CHUNKS, DROPPED},
    {"HTTP/3 200 \r\n\r\nhello", ENDED},
    {"HTTP/1.1 200 OK\r\r\nContent-Length: 5\r\r\n\r\r\nhello", DROPPED},
    {"HTTP/1.1 100 Continue\n\n" STATUS HELLO, KEPT},

    {STATUS "Set-Cookie: a=\x01\x1b\x7f\r\n" HELLO, KEPT},
    {STATUS "A : b\r\n" HELLO, DROPPED},
    {STATUS "Last Modified: now\r\n" HELLO, DROPPED},
    {STATUS "A/(\xc3\xa9): b\r\n" HELLO, DROPPED},
    {STATUS ": b\r\n" HELLO, DROPPED},
    {STATUS "A: b\rc\r\n" HELLO, DROPPED},
    {STATUS "A: b\r\r\n" HELLO, DROPPED},
    {STATUS "Connection: keep-alive\t\r\n" HELLO, KEPT},
    {STATUS "Connection: upgrade\r\nUpgrade: h2\r\n" HELLO, KEPT},

    {STATUS "Content-Length:\t005\t\r\n\r\nhello", KEPT},
    {STATUS "Content-Length: +5\r\n\r\nhello", DROPPED},
    {STATUS "Content-Length: 5, 5\r\n\r\nhello", DROPPED},
    {STATUS "Content-Length: 5,\r\n\r\nhello", DROPPED},
    {STATUS "Content-Length : 5\r\n" HELLO, DROPPED},
    {STATUS "Content-Length : 5\r\n\r\nhello", ENDED},
    {STATUS "Content-Length: 5 bytes\r\n\r\nhello", ENDED},
    {STATUS "content-length: 5\r\n" HELLO, DROPPED},
    {STATUS "Transfer-Encoding: identity\r\n" HELLO, DROPPED},
    {STATUS "Transfer-Encoding:\r\n" HELLO, DROPPED},
    {STATUS "Transfer-Encoding: identity\r\n\r\nhello", ENDED},
    {STATUS "Transfer-Encoding: Chunked\t" CHUNKS, KEPT},
    {STATUS "Transfer-Encoding: identity, chunked" CHUNKS, DROPPED},
    {STATUS "Transfer-Encoding: chunked, chunked" CHUNKS, DROPPED},
    {STATUS "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked" CHUNKS, DROPPED},
    {STATUS "Transfer-Encoding: ,chunked," CHUNKS, DROPPED},

    {CHUNKED "5   \r\nhello\r\n0\t\r\n\r\n", DROPPED},
    {CHUNKED "5\nhello\n0\n\n", DROPPED},
    {CHUNKED "5;\r\nhello\r\n0\r\n\r\n", DROPPED},
    {CHUNKED "5;a=b;c=d ; e = \"\\\";\"\r\nhello\r\n000;z\r\n\r\n", KEPT},
    {CHUNKED "5\r\nhello\r\n0\r\nA: b\nContent-Length: x\r\nC D: e\r\n\r\n", DROPPED},

    {"HTTP/1.1 304 \r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n", EMPTY},
    {"HTTP/1.1 304 \r\nTransfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n", EMPTY},
    {"HTTP/1.1 304 \r\nContent-Length: 5\r\nContent-Length: 0\r\n\r\n", EMPTY},
    {"HTTP/1.0 304 \r\nTransfer-Encoding: chunked\r\n\r\n", EMPTY},
    {"HTTP/1.1 204 \r\nContent-Length: 5\r\n\r\n", EMPTY},
    {"HTTP/1.1 204 \r\nTransfer-Encoding: chunked\r\n\r\n", EMPTY},
};

enum {
    ODD_COUNT = sizeof odd_responses / sizeof *odd_responses
};

static void check_read(struct scene *scene, const struct odd_response *odd, size_t stride)
{
    start_call(scene, "/", NULL, NULL);
    int peer = accept_request(scene);
    for (size_t at = 0, size = strlen(odd->text); at < size; at += stride) {
        size_t piece = stride < size - at ? stride : size - at;
        CHECK_EQ(write(peer, odd->text + at, piece), piece);
        tick_now(scene->loop);
    }
    if (odd->kind == ENDED)
        CHECK_OK(shutdown(peer, SHUT_WR));
    if (await_done(scene) || strcmp(scene->outcome.body, odd->kind == EMPTY ? "" : "hello") != 0)
        FAIL("misread, with \"%s\":\n%s", scene->outcome.message, odd->text);
    if (odd->kind == KEPT) {
        start_call(scene, "/", CALL(.headers = EDDY_HTTP_HEADERS("Connection", "close")), NULL);
        read_head(scene->loop, peer);
        write_text(peer, OK_RESPONSE);
        CHECK_OK(await_done(scene));
    }
    await_hangup(scene->loop, peer);
}

TEST_ONCE(odd, responses_with_one_meaning_are_read_whole_or_byte_by_byte)
{
    struct scene *scene = set_scene(eddy_loop_new(NULL), NULL);
    for (size_t i = 0; i < ODD_COUNT; i++) {
        check_read(scene, &odd_responses[i], 1000);
        check_read(scene, &odd_responses[i], 1);
    }
    CHECK_OK(eddy_loop_free(scene->loop));
}

/* In a child, answers each connection with the next response, and closes it. */
static pid_t serve_each(int listener)
{
    pid_t child = fork_child();
    if (child)
        return child;
    for (size_t i = 0; i < ODD_COUNT; i++) {
        CHECK(poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, 60000) == 1);
        int peer = accept(listener, NULL, NULL);
        CHECK_OK(fcntl(peer, F_SETFL, 0));
        CHECK_GE(read(peer, (char[1024]){0}, 1024), 1);
        write_text(peer, odd_responses[i].text);
        CHECK_OK(close(peer));
    }
    _exit(0);
}

/* Newer versions of curl refuse more of them, but what it does read, it must read alike. */
TEST_ONCE(odd, responses_mean_the_same_to_curl)
{
    if (run_program(ARGV("sh", "-c", "command -v curl")).status != 0)
        skip_test("curl isn't installed");
    unset_proxy_variables();
    int port = 0, read_by_curl = 0;
    pid_t server = serve_each(listen_on_loopback(&port));
    for (size_t i = 0; i < ODD_COUNT; i++) {
        struct program_result curl = run_program(ARGV("curl", "-qs", loopback_url(port, "/")));
        read_by_curl += curl.status == 0;
        if (curl.status == 0 &&
            strcmp(curl.output, odd_responses[i].kind == EMPTY ? "" : "hello") != 0)
            FAIL("curl found \"%s\" in:\n%s", curl.output, odd_responses[i].text);
    }
    CHECK_OK(wait_for_child(server));
    CHECK_GE(read_by_curl, ODD_COUNT * 2 / 3);
}

TEST(odd, a_doubtful_length_is_confirmed_by_ending_the_connection)
{
    struct scene *scene = set_scene(loop, NULL);
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        start_call(scene, "/", NULL, NULL);
        int peer = accept_request(scene);
        write_text(peer, STATUS "Content-Length : 5\r\n\r\nhello");
        RUN_UNTIL_NOW(loop, read(peer, (char[8]){0}, 8) == 0);
        CHECK_EQ(scene->outcome.dones, 0);
        write_text(peer, goes_on ? "!" : "");
        CHECK_OK(shutdown(peer, SHUT_WR));
        CHECK_EQ(await_done(scene), goes_on ? -EPROTO : 0);
    }
}

TEST_ONCE(odd, responses_with_two_meanings_are_refused)
{
    static const char *const texts[] = {
        STATUS "Content-Length: 5, 4\r\n\r\nhello",
        STATUS "Content-Length: 4\r\n" HELLO,
        STATUS "Content-Length: 0x5\r\n\r\nhello",
        STATUS "Content-Length: -1\r\n\r\nhello",
        STATUS "Content-Length: 5 5\r\n\r\nhello",
        STATUS "Content-Length: ,5\r\n\r\nhello",
        STATUS "Content-Length: 4;\r\n\r\nhello",
        STATUS "Content-Length : 0\r\n\r\nhello",
        STATUS "Content-Length : 4\r\n\r\nhello",
        STATUS "Content-Length: 4\r\nTransfer-Encoding: chunked" CHUNKS,
        STATUS "Transfer-Encoding : chunked" CHUNKS,
        STATUS "no colon\r\n" HELLO,
        "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked" CHUNKS,
        "HTTP/1.1 2000 OK\r\n" HELLO,
        CHUNKED "0x5\r\nhello\r\n0\r\n\r\n",
        CHUNKED "4\r\nhello\r\n0\r\n\r\n",
        CHUNKED "5\rhello\r\n0\r\n\r\n",
        CHUNKED "5;a=\"\r\nhell\"\r\n0\r\n\r\n",
    };
    struct scene *scene = set_scene(eddy_loop_new(NULL), NULL);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        start_call(scene, "/", NULL, NULL);
        int peer = accept_request(scene);
        write_text(peer, texts[i]);
        if (await_done(scene) != -EPROTO)
            FAIL("not refused:\n%s", texts[i]);
        await_hangup(scene->loop, peer);
    }
    CHECK_OK(eddy_loop_free(scene->loop));
}
