/* The bytes that a handler's calls turn into. */
#include "rig.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>

/* Sends a request that keep() then holds. */
static int ask(const char *text)
{
    int before = rig.requests, client = client_saying(text);
    SETTLE_UNTIL(rig.requests > before);
    return client;
}

static void expect_500(int client)
{
    CHECK_STR(hear_all(client),
              "HTTP/1.1 500 Internal Server Error\r\nContent-Type: text/plain\r\n"
              "Content-Length: 22\r\nConnection: close\r\n\r\nInternal Server Error\n");
}

TEST(response, has_its_status_reason_and_headers)
{
    serve(loop, keep, NULL);
    int client = ask(GET("/"));
    CHECK_OK(eddy_http_write_head(rig.response, 103, EDDY_HTTP_HEADERS("Link", "</s>")));
    CHECK_OK(eddy_http_add_header(rig.response, "A", " b\t"));
    CHECK_OK(eddy_http_write_head(rig.response, 404, EDDY_HTTP_HEADERS("C", "", "A", "d")));
    CHECK_OK(eddy_http_set_reason(rig.response, "Not Here"));
    CHECK_OK(eddy_http_end_text(rig.response, "no"));
    CHECK_EQ(eddy_http_end_text(rig.response, "again"), -EPIPE);
    EXPECT(client, "HTTP/1.1 103 Early Hints\r\nLink: </s>\r\n\r\n"
                   "HTTP/1.1 404 Not Here\r\nA: b\r\nC: \r\nA: d\r\nContent-Length: 2\r\n\r\nno");
    say(client, GET("/"));
    CHECK_OK(eddy_http_write_head(rig.response, 299, EDDY_HTTP_HEADERS("Connection", "Close")));
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    CHECK_STR(hear_all(client), "HTTP/1.1 299 \r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
}

TEST(response, has_one_date)
{
    serve(loop, keep, NULL);
    int client = ask(GET("/"));
    time_t before = time(NULL);
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    time_t after = time(NULL);
    SETTLE_UNTIL(!is_silent(client));
    const char *date = strstr(read_text(client), "\r\nDate: ");
    struct tm parts = {0};
    CHECK(date && strptime(date + 8, "%a, %d %b %Y %H:%M:%S GMT\r\n", &parts));
    int weekday = parts.tm_wday;
    CHECK_GE(timegm(&parts), before);
    CHECK_LE(timegm(&parts), after);
    CHECK_EQ(parts.tm_wday, weekday);

    say(client, GET("/"));
    CHECK_OK(eddy_http_add_header(rig.response, "date", "mine"));
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    SETTLE_UNTIL(!is_silent(client));
    CHECK_STR(read_text(client), "HTTP/1.1 200 OK\r\ndate: mine\r\nContent-Length: 0\r\n\r\n");
}

static void stream_ab(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    CHECK_OK(eddy_http_write(response, "a", 1));
    CHECK_EQ(eddy_http_write_head(response, 200, NULL), -EALREADY);
    CHECK_OK(eddy_http_write(response, "", 0));
    CHECK_OK(eddy_http_printf(response, "%c", 'b'));
    CHECK_EQ(eddy_http_add_trailer(response, "Content-Length", "1"), -EINVAL);
    CHECK_OK(eddy_http_add_trailer(response, "T", "v"));
    CHECK_OK(eddy_http_end(response, "", 0));
}

TEST(response, streams_in_chunks_or_until_the_close)
{
    serve(loop, stream_ab, NULL);
    CHECK_STR(answer_to(GET("/") HEAD_OF("HEAD /") "\r\n"),
              OK_CHUNKED "2\r\nab\r\n0\r\nT: v\r\n\r\nHTTP/1.1 200 OK\r\n\r\n");
    CHECK_STR(hear_all(client_saying("GET / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n")),
              "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nab");
}

TEST(response, whole_body_is_chunked_for_a_trailer)
{
    serve(loop, keep, NULL);
    int client = ask(GET("/"));
    CHECK_OK(eddy_http_add_trailer(rig.response, "T", "v"));
    CHECK_OK(eddy_http_end_text(rig.response, "0123456789"));
    EXPECT(client, OK_CHUNKED "a\r\n0123456789\r\n0\r\nT: v\r\n\r\n");
}

static void answer_status(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    if (eddy_http_query(request, "length"))
        CHECK_OK(eddy_http_add_header(response, "Content-Length", "9"));
    CHECK_OK(
        eddy_http_write_head(response, (int)strtol(eddy_http_path(request) + 1, NULL, 10), NULL));
    CHECK_OK(eddy_http_end_text(response, "body"));
}

TEST(response, has_no_body_for_head_204_205_and_304)
{
    serve(loop, answer_status, NULL);
    CHECK_STR(answer_to(HEAD_OF("HEAD /200?length") "\r\n" HEAD_OF("HEAD /200") "\r\n" GET(
                  "/204?length") GET("/205") GET("/304?length") GET("/304") GET("/200")),
              OK(9) OK(4) "HTTP/1.1 204 No Content\r\n\r\n"
                          "HTTP/1.1 205 Reset Content\r\nContent-Length: 0\r\n\r\n"
                          "HTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"
                          "HTTP/1.1 304 Not Modified\r\n\r\n" OK(4) "body");
}

TEST(response, endless_writer_is_stopped_for_head)
{
    serve(loop, keep, NULL);
    int client = ask(HEAD_OF("HEAD /") "\r\n");
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    while (eddy_http_printf(rig.response, "%1000d", 1) == 0)
        continue;
    EXPECT(client, "HTTP/1.1 200 OK\r\n\r\n");
    settle();
    shutdown(client, SHUT_WR);
    CHECK_STR(hear_all(client), "");
    CHECK_TRACE("drain hangup close:gone");
}

TEST(response, refuses_what_would_break_the_message)
{
    static const char *const bad[][2] = {
        {"", "v"},
        {"A B", "v"},
        {"A:", "v"},
        {"A\r\nB", "v"},
        {"A", "v\r\nB: w"},
        {"A", "v\nw"},
        {"A", "\x7f"},
        {"A", NULL},
        {"Content-Length", "-1"},
        {"Content-Length", "9223372036854775808"},
        {"Transfer-Encoding", "gzip"},
    };
    serve(loop, keep, NULL);
    int client = ask(GET("/"));
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        CHECK_EQ(eddy_http_add_header(rig.response, bad[i][0], bad[i][1]), -EINVAL);
        CHECK_EQ(eddy_http_add_trailer(rig.response, bad[i][0], bad[i][1]), -EINVAL);
        CHECK_EQ(eddy_http_write_head(rig.response, 201,
                                      EDDY_HTTP_HEADERS("Good", "v", bad[i][0], bad[i][1])),
                 -EINVAL);
    }
    CHECK_EQ(eddy_http_write_head(
                 rig.response, 200,
                 EDDY_HTTP_HEADERS("Content-Length", "1", "Transfer-Encoding", "chunked")),
             -EINVAL);
    CHECK_EQ(eddy_http_set_reason(rig.response, "OK\r\nA: b"), -EINVAL);
    CHECK_EQ(eddy_http_write_head(rig.response, 99, NULL), -EINVAL);
    CHECK_EQ(eddy_http_write_head(rig.response, 101, NULL), -EINVAL);
    CHECK_EQ(eddy_http_write_head(rig.response, 600, NULL), -EINVAL);
    CHECK_OK(eddy_http_write_head(rig.response, 200, NULL));
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    EXPECT(client, OK(0));

    say(client, GET("/"));
    CHECK_EQ(eddy_http_write_head(rig.response, 403, EDDY_HTTP_HEADERS("A", "\n")), -EINVAL);
    CHECK_EQ(eddy_http_end_text(rig.response, "denied"), -EINVAL);
    expect_500(client);
}

static int ask_with_length_of_3(void)
{
    int client = ask(GET("/") GET("/next"));
    CHECK_OK(eddy_http_add_header(rig.response, "Content-Length", "3"));
    return client;
}

TEST(response, wrong_length_never_reaches_the_next_response)
{
    serve(loop, keep, NULL);
    int client = ask_with_length_of_3();
    CHECK_EQ(eddy_http_end_text(rig.response, "abcd"), -EMSGSIZE);
    CHECK_CONTAINS(eddy_last_error(), "Content-Length");
    expect_500(client);

    client = ask_with_length_of_3();
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    CHECK_EQ(eddy_http_end_text(rig.response, "b"), -EMSGSIZE);
    CHECK_STR(hear_all(client), OK(3) "ab");

    client = ask_with_length_of_3();
    CHECK_OK(eddy_http_write(rig.response, "ab", 2));
    CHECK_EQ(eddy_http_write(rig.response, "cd", 2), -EMSGSIZE);
    CHECK_EQ(eddy_http_end_text(rig.response, "c"), -EPIPE);
    CHECK_STR(hear_all(client), OK(3) "ab");
    CHECK_EQ(rig.requests, 3);
}

TEST(response, abort_is_never_mistaken_for_an_end)
{
    serve(loop, keep, NULL);
    int client = ask(GET("/"));
    eddy_http_abort(rig.response);
    expect_500(client);

    client = ask(GET("/"));
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    eddy_http_abort(rig.response);
    CHECK_STR(hear_all(client), OK_CHUNKED "1\r\na\r\n");

    client = ask("GET / HTTP/1.0\r\n\r\n");
    CHECK_OK(eddy_http_add_header(rig.response, "Date", "d"));
    CHECK_GE(eddy_http_write(rig.response, repeated("", "x", 6 << 20, ""), 6 << 20), 0);
    eddy_http_abort(rig.response);
    CHECK_EQ(count_until_reset(client),
             strlen("HTTP/1.1 200 OK\r\nDate: d\r\nConnection: close\r\n\r\n") + (6 << 20));
}

TEST_ONCE(response, last_piece_may_be_larger_than_a_streams_cap)
{
    size_t size = EDDY_STREAM_CAP + 1;
    char *body = calloc(1, size);
    serve(eddy_loop_new(NULL), keep, NULL);
    client_saying(GET("/"));
    SETTLE_UNTIL(rig.requests);
    CHECK_OK(eddy_http_add_trailer(rig.response, "T", "v"));
    CHECK_OK(eddy_http_end_owned(rig.response, body, size, free, body));
    CHECK_EQ(eddy_loop_free(rig.loop), -ECANCELED);
    CHECK_CONTAINS(eddy_last_error(), "HTTP response was dropped");
}

TEST(response, sends_a_file)
{
    serve(loop, keep, NULL);
    int file = open_temporary_file("0123456789");
    int client = ask(GET("/") GET("/") HEAD_OF("HEAD /") "\r\n" GET("/"));
    CHECK_OK(eddy_http_send_file(rig.response, file, 7, EDDY_HTTP_REST_OF_FILE));
    EXPECT(client, OK(3) "789");
    SETTLE_UNTIL(rig.requests == 2);
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    CHECK_OK(eddy_http_send_file(rig.response, file, 1, 2));
    EXPECT(client, OK_CHUNKED "1\r\na\r\n2\r\n12\r\n0\r\n\r\n");
    SETTLE_UNTIL(rig.requests == 3);
    CHECK_OK(eddy_http_send_file(rig.response, file, 0, 10));
    EXPECT(client, OK(10));
    SETTLE_UNTIL(rig.requests == 4);
    CHECK_EQ(eddy_http_send_file(rig.response, file, 1, 10), -EINVAL);
    expect_500(client);

    client = ask(GET("/"));
    CHECK_EQ(eddy_http_send_file(rig.response, -1, 0, 0), -EBADF);
    expect_500(client);
}

static void trace_release(void *owner)
{
    trace("release");
}

TEST(response, owned_body_is_released_once)
{
    serve(loop, keep, NULL);
    int client = ask(GET("/"));
    CHECK_OK(eddy_http_end_owned(rig.response, "abc", 3, trace_release, NULL));
    CHECK_EQ(eddy_http_end_owned(rig.response, "abc", 3, trace_release, NULL), -EPIPE);
    EXPECT(client, OK(3) "abc");
    settle();
    CHECK_TRACE("release release");
}

TEST(response, full_is_followed_by_drain)
{
    serve(loop, keep, NULL);
    int client = ask(GET("/"));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    const char *piece = repeated("", "x", 8 << 20, "");
    CHECK_EQ(eddy_http_write(rig.response, piece, strlen(piece)), EDDY_STREAM_FULL);
    settle();
    /* With a relay's two more sockets, the kernel may take it all. */
    if (!is_filtered())
        CHECK_TRACE("");
    const char *events;
    for (; !*(events = take_trace()); settle())
        drain_fd(client);
    CHECK_STR(events, "drain");
}
