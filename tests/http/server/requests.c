/* What a handler sees of a request. */
#include "rig.h"

#include <sys/socket.h>

TEST(request, has_its_parts)
{
    serve(loop, keep, NULL);
    client_saying(HEAD_OF(
        "PUT /a%20b+c/%00?x=1+2&y=%41%zz&&flag&x=3&=e&%6e=a=b") "X-One:  a b \t\r\n"
                                                                "Empty:\r\nx-one: again\r\n\r\n");
    SETTLE_UNTIL(rig.request);
    eddy_http_request *request = rig.request;
    CHECK_STR(eddy_http_method(request), "PUT");
    CHECK_STR(eddy_http_target(request), "/a%20b+c/%00?x=1+2&y=%41%zz&&flag&x=3&=e&%6e=a=b");
    CHECK_STR(eddy_http_path(request), "/a%20b+c/%00");
    CHECK_STR(eddy_http_query(request, "x"), "1 2");
    CHECK_STR(eddy_http_decoded_path(request), "/a b+c/%00");
    CHECK(!eddy_http_query(request, "X"));
    const char *name, *value;
    for (size_t i = 0; eddy_http_query_at(request, i, &name, &value); i++)
        trace("[%s|%s]", name, value);
    CHECK_TRACE("[x|1 2] [y|A%zz] [flag|] [x|3] [|e] [n|a=b]");

    CHECK_STR(eddy_http_header(request, "x-ONE"), "a b");
    CHECK(!eddy_http_header(request, "X-On"));
    for (size_t i = 0; eddy_http_header_at(request, i, &name, &value); i++)
        trace("[%s|%s]", name, value);
    CHECK_TRACE("[Host|h] [X-One|a b] [Empty|] [x-one|again]");
    CHECK_STR(eddy_http_host(request), "h");
    CHECK_STR(eddy_http_version(request), "1.1");
    CHECK_CONTAINS(eddy_http_peer_address(request), "127.0.0.1:");
    CHECK(eddy_http_loop(request) == loop && eddy_http_response_of(request) == rig.response);
}

TEST(request, decodes_the_densest_query)
{
    serve(loop, keep, NULL);
    client_saying(repeated("GET /?", "a&", 4000, "z HTTP/1.0\r\n\r\n"));
    SETTLE_UNTIL(rig.request);
    CHECK_STR(eddy_http_query(rig.request, "z"), "");
    CHECK_STR(eddy_http_decoded_path(rig.request), "/");
    CHECK(eddy_http_query_at(rig.request, 4000, NULL, NULL));
    CHECK(!eddy_http_query_at(rig.request, 4001, NULL, NULL));
}

static void describe(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    const char *q = eddy_http_query(request, "q");
    trace("%s|%s|%s", eddy_http_host(request), eddy_http_path(request), q ? q : "-");
    eddy_http_end(response, NULL, 0);
}

TEST(request, takes_every_form_of_target)
{
    serve(loop, describe, NULL);
    answer_to(GET("http://other:81/p?q=1") GET("HTTPS://[::1]") GET("http://o?q=2")
                  HEAD_OF("OPTIONS *") "\r\n" HEAD_OF("CONNECT t:443") "\r\n");
    CHECK_TRACE("other:81|/p|1 [::1]|/|- o|/|2 h|*|- t:443||-");
    answer_to("\r\n\r\nGET //x HTTP/1.0\r\n\r\n");
    CHECK_TRACE("|//x|-");
}

TEST(request, body_streams_with_its_trailers_a_byte_at_a_time)
{
    serve(loop, keep, NULL);
    int client = client_saying(CHUNKED_POST);
    SETTLE_UNTIL(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_body, NULL));
    for (const char *at = "2;x=\"y\"\r\nab\r\n0\r\nSum: 7\r\n\r\n"; *at; at++) {
        CHECK(!eddy_http_trailer(rig.request, "sum"));
        say(client, (char[]){*at, '\0'});
    }
    SETTLE_UNTIL(eddy_http_trailer_at(rig.request, 0, NULL, NULL));
    CHECK_TRACE("data:a data:b end");
    CHECK_STR(eddy_http_trailer(rig.request, "sum"), "7");
    CHECK(!eddy_http_header(rig.request, "sum"));
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    CHECK_TRACE("");
    say(client, GET("/next"));
    SETTLE_UNTIL(rig.requests == 2);
    CHECK_TRACE("close");
    CHECK(!eddy_http_trailer_at(rig.request, 0, NULL, NULL));
}

TEST(request, body_waits_until_asked_for_and_while_paused)
{
    serve(loop, keep, NULL);
    int client = client_saying(POST_OF(4) "ab");
    SETTLE_UNTIL(rig.request);
    eddy_http_pause(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_body, NULL));
    say(client, "cd");
    CHECK_TRACE("");
    eddy_http_resume(rig.request);
    CHECK_TRACE("");
    settle();
    CHECK_TRACE("data:abcd end");
}

static size_t counted;

static void count_data(eddy_http_request *request, const char *data, size_t size, void *arg)
{
    counted += size;
}

TEST(request, unread_body_holds_the_client_back)
{
    serve(loop, keep, NULL);
    int client = client_saying(POST_OF(1000000000));
    size_t sent = 0, before = live_bytes();
    for (size_t more; (more = fill_fd(client)); settle())
        sent += more;
    CHECK_LE(live_bytes() - before, 1 << 20);

    static eddy_http_handlers handlers;
    handlers = tracing_body;
    handlers.data = count_data;
    CHECK_OK(eddy_http_set_handlers(rig.request, &handlers, NULL));
    SETTLE_UNTIL(counted == sent);
}

TEST(request, body_goes_on_after_an_early_answer)
{
    serve(loop, keep, NULL);
    int client = client_saying(POST_OF(2));
    SETTLE_UNTIL(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_body, NULL));
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    EXPECT(client, OK(0));
    say(client, "ab");
    CHECK_TRACE("data:ab end close");
}

TEST(request, unread_body_is_skipped_or_ends_the_connection)
{
    serve(loop, answer_path, OPTIONS(.max_body = 40));
    CHECK_STR(answer_to(POST_OF(28) GET("/x") CHUNKED_POST "1\r\na\r\n0\r\n\r\n" GET("/b")),
              OK(1) "/" OK(1) "/" OK(2) "/b");
    CHECK_STR(answer_to(repeated(POST_OF(4000000), "x", 4000000, GET("/b"))), OK_CLOSE(1) "/");
    CHECK_STR(answer_to(repeated(CHUNKED_POST, "1\r\nx\r\n", 41, "0\r\n\r\n" GET("/b"))),
              OK_CLOSE(1) "/");
    CHECK_STR(answer_to(CHUNKED_POST "1\r\na\r\n"), OK_CLOSE(1) "/");
    CHECK_STR(answer_to(CHUNKED_POST "zz\r\n" GET("/b")), OK_CLOSE(1) "/");
}

TEST(request, cut_body_is_an_error)
{
    serve(loop, keep, NULL);
    int client = client_saying(POST_OF(4) "ab");
    SETTLE_UNTIL(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_body, NULL));
    shutdown(client, SHUT_WR);
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 400 ");
    CHECK_TRACE("data:ab close:failed");
}

#define EXPECTING(size)                                                                            \
    HEAD_OF("POST /") "Expect: 100-Continue\r\nContent-Length: " #size "\r\n\r\n"

TEST(request, continues_only_within_the_limit)
{
    serve(loop, echo_body, OPTIONS(.max_body = 2));
    int client = client_saying(EXPECTING(2));
    EXPECT(client, "HTTP/1.1 100 Continue\r\n\r\n");
    say(client, "ab");
    EXPECT(client, OK(2) "ab");
    say(client, EXPECTING(3));
    const char *answer = hear_all(client);
    CHECK_CONTAINS(answer, "HTTP/1.1 413 ");
    CHECK_LACKS(answer, "100");
    CHECK_STR(answer_to("POST / HTTP/1.0\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\na"),
              OK_CLOSE(1) "a");
}

TEST(request, answer_without_continue_closes)
{
    serve(loop, answer_path, NULL);
    CHECK_STR(hear_all(client_saying(EXPECTING(2))), OK_CLOSE(1) "/");
}

TEST(request, continue_precedes_a_streamed_answer)
{
    serve(loop, keep, NULL);
    int client = client_saying(EXPECTING(2));
    CHECK(is_silent(client));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_body, NULL));
    CHECK_OK(eddy_http_write(rig.response, NULL, 0));
    EXPECT(client, "HTTP/1.1 100 Continue\r\n\r\n" OK_CHUNKED);
}

TEST(request, refuses_misuse_of_the_body)
{
    serve(loop, keep, OPTIONS(.max_body = 1));
    int client = client_saying(POST_OF(2) "ab");
    SETTLE_UNTIL(rig.request);
    CHECK_EQ(eddy_http_set_handlers(rig.request, NULL, NULL), -EINVAL);
    CHECK_EQ(eddy_http_read_body(rig.request, NULL, NULL), -EINVAL);
    eddy_http_set_max_body(rig.request, 2);
    echo_body(rig.request, rig.response, NULL);
    CHECK_EQ(eddy_http_set_handlers(rig.request, &tracing_body, NULL), -EBUSY);
    EXPECT(client, OK(2) "ab");
}
