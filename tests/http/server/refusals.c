/* Requests that are malformed, ambiguous or too large, and every message split at every byte. */
#include "rig.h"

#include <stdio.h>
#include <sys/socket.h>

#define POST HEAD_OF("POST /")

static const struct {
    int status;
    const char *text;
} messages[] = {
    {200, GET("/")},
    {200, "GET / HTTP/1.0\r\n\r\n"},
    {200, "\r\n" HEAD_OF("DELETE /a?b") "A:\r\nB: \t\r\nC:\xff\r\n\r\n"},
    {200, "GET / HTTP/1.1\r\nhOST:\r\n\r\n"},
    {200, "GET / HTTP/1.2\r\nHost: h\r\n\r\n"},
    {200, POST_OF(3) "abc"},
    {200, HEAD_OF("BREW /") "Content-Length: 1\r\n\r\na"},
    {200, HEAD_OF("G /") "\r\n"},
    {200, HEAD_OF("get /") "\r\n"},
    {200, HEAD_OF("PLAY /") "\r\n"},
    {200, POST "Content-Length: 1, 1\r\n\r\na"},
    {200, POST "Content-Length: 1\r\nContent-Length: 1 ,1\r\n\r\na"},
    {200, POST "Transfer-Encoding: ,chunked\r\n\r\n1\r\na\r\n0\r\n\r\n"},
    {200, POST "Transfer-Encoding: , chunked ,\r\n\r\n1\r\na\r\n0\r\n\r\n"},
    {200, POST "transfer-encoding:  CHUNKED \r\n\r\n1;a=b\r\nx\r\n02\r\nyz\r\n0\r\nT: v\r\n\r\n"},
    {200, POST "Connection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 1\r\n\r\nx"},
    {200, POST "Connection: Upgrade\r\nUpgrade: h2c\r\nTransfer-Encoding: chunked\r\n\r\n"
               "1\r\nx\r\n0\r\n\r\n"},

    {400, "GET / HTTP/1.1\r\n\r\n"},
    {400, "GET / HTTP/1.9\r\n\r\n"},
    {400, "GET http://h/ HTTP/1.1\r\n\r\n"},
    {400, HEAD_OF("GET /") "host: h\r\n\r\n"},
    {400, "GET / HTTP/1.0\r\nHost: a\r\nHost: b\r\n\r\n"},
    {400, "GET / HTTP/1.1\r\nHost: a b\r\n\r\n"},
    {400, "GET / HTTP/1.1\r\nHost: u@a/\r\n\r\n"},
    {400, "GET / HTTP/1.1\r\nHost: a:x\r\n\r\n"},

    {400, "\x16\x03\x01\x02"},
    {400, " " GET("/")},
    {400, "GET /\r\n\r\n"},
    {400, "GET /\r\nHost: h.example\r\n\r\n"},
    {400, "GET / RTSP/1.0\r\n\r\n"},
    {400, "GET / HTTP/1.1 \r\nHost: h\r\n\r\n"},
    {400, "GET / HTTP/x\r\n\r\n"},
    {400, GET(" /")},
    {400, GET("/ ")},
    {400, GET("*")},
    {400, GET("a")},
    {400, GET("/a?b#c")},
    {400, GET("/\x7f")},
    {400, GET("ftp://h/")},
    {400, GET("http://u@h/")},
    {400, GET("http:///a")},
    {400, HEAD_OF("CONNECT h") "\r\n"},
    {400, HEAD_OF("CONNECT h:1") "Content-Length: 1\r\n\r\nx"},

    {400, "GET / HTTP/1.1\nHost: h\r\n\r\n"},
    {400, "GET / HTTP/1.1\r\nHost: h\n\r\n"},
    {400, POST "\n"},
    {400, POST "A: b\rC: d\r\n\r\n"},
    {400, POST "A: b\r\n c\r\n\r\n"},
    {400, POST "A:\r\n c\r\n\r\n"},
    {400, POST "A: b\r\n \r\n\r\n"},
    {400, POST "A : b\r\n\r\n"},
    {400, POST ": b\r\n\r\n"},
    {400, POST ":\r\n\r\n"},
    {400, POST "A\r\n\r\n"},
    {400, POST "A: \x01\r\n\r\n"},

    {400, POST "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"},
    {400, POST "Content-Length: 1, 2\r\n\r\nab"},
    {400, POST "Content-Length: 1,\r\n\r\na"},
    {400, POST "Content-Length: 1, 1\r\nContent-Length: 2\r\n\r\nab"},
    {400, POST "Content-Length: 5, 5\r\nTransfer-Encoding: chunked,\r\n\r\n0\r\n\r\n"},
    {400, POST "Transfer-Encoding: ,\r\n\r\n"},
    {400, POST "Transfer-Encoding: chunked,chunked\r\n\r\n0\r\n\r\n"},
    {400, HEAD_OF("BR(W /") "\r\n"},
    {400, POST "Content-Length: +1\r\n\r\na"},
    {400, POST "Content-Length: -1\r\n\r\n"},
    {400, POST "Content-Length: 0x1\r\n\r\na"},
    {400, POST "Content-Length:\r\n\r\n"},
    {400, POST "Content-Length: 18446744073709551617\r\n\r\na"},
    {400, POST "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
    {400, POST "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n"},
    {400, POST "Transfer-Encoding:\r\nContent-Length: 1\r\n\r\na"},
    {400, POST "Transfer-Encoding:\r\n\r\n"},
    {400, POST "Transfer-Encoding : chunked\r\n\r\n0\r\n\r\n"},
    {400, POST "Transfer-Encoding: xchunked\r\n\r\n0\r\n\r\n"},
    {400, POST "Transfer-Encoding: chunked, gzip\r\n\r\n0\r\n\r\n"},
    {400, POST "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
    {400, "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"},
    {400, CHUNKED_POST "1\nx\r\n0\r\n\r\n"},
    {400, CHUNKED_POST "1\rx\r\n0\r\n\r\n"},
    {400, CHUNKED_POST "1;a\nx\r\n0\r\n\r\n"},
    {400, CHUNKED_POST "1;a=\"\n\"\r\nx\r\n0\r\n\r\n"},
    {400, CHUNKED_POST "1;a=\"\r\n\"\r\nx\r\n0\r\n\r\n"},
    {400, CHUNKED_POST "1\r\nxyz0\r\n\r\n"},
    {400, CHUNKED_POST "1\r\nx\n0\r\n\r\n"},
    {400, CHUNKED_POST "\r\n\r\n"},
    {400, CHUNKED_POST "10000000000000001\r\nx\r\n0\r\n\r\n"},
    {400, CHUNKED_POST "0\r\n\n"},
    {400, CHUNKED_POST "0\r\nA: b\r\n c\r\n\r\n"},

    {413, POST_OF(1048577)},
    {417, POST "Expect: more\r\n\r\n"},
    {501, POST "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n"},
    {501, HEAD_OF("SIXTY-FIVE-CHARACTERS-ARE-ONE-TOO-MANY-FOR-THE-NAME-OF-A-METHOD-X /") "\r\n"},
    {505, "GET / HTTP/2.0\r\nHost: h\r\n\r\n"},
    {505, "GET / HTTP/0.9\r\n\r\n"},
    {505, "GET / HTTP/3.7\r\nHost: h\r\n\r\n"},
    {505, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"},
};

static void check_status(const char *answer, int status, const char *text)
{
    char line[32];
    snprintf(line, sizeof line, "HTTP/1.1 %d ", status);
    if (strncmp(answer, line, strlen(line)) != 0)
        FAIL("expected %d for:\n%.300s\nbut got:\n%.300s", status, text, answer);
    if (status != 200) {
        CHECK_CONTAINS(answer, "\r\nConnection: close\r\n");
        CHECK_LACKS(answer, "200 OK");
    }
}

static void expect_status(int status, const char *text)
{
    check_status(answer_to(text), status, text);
}

TEST(refusals, have_their_status_and_end_the_connection)
{
    serve(loop, echo_body, NULL);
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        int client = client_saying(repeated(messages[i].text, "", 0, LAST("/smuggled")));
        check_status(hear_all(client), messages[i].status, messages[i].text);
        close(client);
    }
}

static void check_every_split(const char *text)
{
    char whole[1024], first[1024];
    snprintf(whole, sizeof whole, "%s", answer_to(text));
    for (int split = 1; text[split]; split++) {
        snprintf(first, sizeof first, "%.*s", split, text);
        int client = client_saying(first);
        say(client, text + split);
        shutdown(client, SHUT_WR);
        const char *answer = hear_all(client);
        /* Of two faults, the split may decide which is named. */
        size_t compared = whole[9] == '2' ? sizeof whole : sizeof "HTTP/1.1 400";
        if (strncmp(answer, whole, compared) != 0)
            FAIL("split at %d:\n%s\ngave:\n%s\nand not:\n%s", split, text, answer, whole);
        reset(client);
    }
}

TEST(splits, change_nothing_in_a_pipeline)
{
    serve(loop, echo_body, NULL);
    check_every_split(POST_OF(2) "ab" CHUNKED_POST "1;e\r\nc\r\n0\r\nT: v\r\n\r\n" LAST("/"));
}

TEST_ONCE(splits, change_nothing_in_any_message)
{
    serve(eddy_loop_new(NULL), echo_body, NULL);
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++)
        check_every_split(messages[i].text);
    CHECK_OK(eddy_loop_free(rig.loop));
}

TEST(limits, are_on_by_default)
{
    serve(loop, echo_body, NULL);
    expect_status(200, repeated("GET /", "a", 8191, " HTTP/1.0\r\n\r\n"));
    expect_status(414, repeated("GET /", "a", 8192, " HTTP/1.0\r\n\r\n"));
    expect_status(200, repeated("GET / HTTP/1.0\r\nA: ", "a", 32768 - 23, "\r\n\r\n"));
    expect_status(431, repeated("GET / HTTP/1.0\r\nA: ", "a", 32768 - 22, "\r\n\r\n"));
    expect_status(200, repeated("GET / HTTP/1.0\r\n", "A: b\r\n", 100, "\r\n"));
    expect_status(431, repeated("GET / HTTP/1.0\r\n", "A: b\r\n", 101, "\r\n"));
    expect_status(200, repeated(POST_OF(1048576), "a", 1048576, ""));
    expect_status(413, repeated(CHUNKED_POST "100001\r\n", "a", 1048577, "\r\n0\r\n\r\n"));
    expect_status(200, repeated(CHUNKED_POST "1;", "e", 16000, "\r\na\r\n0\r\n\r\n"));
    expect_status(413, repeated(CHUNKED_POST "1;", "e", 17000, "\r\na\r\n0\r\n\r\n"));
}

TEST(limits, can_be_changed)
{
    serve(loop, echo_body,
          OPTIONS(.max_target = SIZE_MAX, .max_header_bytes = 100, .max_headers = 2,
                  .max_chunk_extensions = 30, .max_body = 5));
    expect_status(414, repeated("GET /", "a", 100, " HTTP/1.0\r\n\r\n"));
    expect_status(431, POST "A: b\r\nC: d\r\n\r\n");
    expect_status(431, CHUNKED_POST "0\r\nA: b\r\nC: d\r\nE: f\r\n\r\n");
    expect_status(413, POST_OF(6));
    expect_status(200,
                  repeated(CHUNKED_POST, "1;abcdefghijklmnopqrstuvwx\r\na\r\n", 3, "0\r\n\r\n"));
    expect_status(413,
                  repeated(CHUNKED_POST, "1;abcdefghijklmnopqrstuvwx\r\na\r\n", 4, "0\r\n\r\n"));
}

/* The client goes on sending long after the refusal, and only then reads. */
TEST(excess, floods_are_refused_in_bounded_memory_and_the_status_arrives)
{
    static const struct {
        int status;
        const char *start, *filler;
    } floods[] = {
        {414, "GET /", "a"},
        {431, "GET ", " "},
        {431, POST, "a"},
        {431, POST "A:", " "},
        {413, POST_OF(2000000), "a"},
        {413, CHUNKED_POST, "0"},
        {431, CHUNKED_POST "0\r\nA: ", "a"},
    };
    serve(loop, echo_body, NULL);
    expect_status(200, GET("/"));
    size_t before = live_bytes();
    for (size_t i = 0; i < sizeof floods / sizeof *floods; i++) {
        int client = client_saying(repeated(floods[i].start, floods[i].filler, 2000000, ""));
        CHECK_LE(live_bytes(), before + (is_filtered() ? 1280 << 10 : 512 << 10));
        check_status(hear_all(client), floods[i].status, floods[i].start);
        close(client);
    }
}

TEST(refusals, follow_earlier_answers_and_suit_the_method)
{
    serve(loop, answer_path, NULL);
    CHECK_STR(answer_to(GET("/a") "HEAD / HTTP/1.1\r\n\r\n"),
              OK(2) "/aHTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\n"
                    "Content-Length: 29\r\nConnection: close\r\n\r\n");
    expect_status(400, "GET / HT");
    CHECK_STR(answer_to("\r\n"), "");
}

TEST(refusals, without_a_listener_are_501)
{
    serve(loop, NULL, NULL);
    expect_status(501, GET("/"));
}
