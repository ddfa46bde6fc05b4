/* Keep-alive, pipelining, clients that leave, upgrades and what a connection costs. */
#include "rig.h"

#include <stdlib.h>
#include <sys/socket.h>

TEST(connection, stays_open_as_the_version_and_headers_say)
{
    serve(loop, answer_path, NULL);
    int client = client_saying(GET("/a") "\r\n");
    EXPECT(client, OK(2) "/a");
    say(client, "GET /b HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n");
    EXPECT(client, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: keep-alive\r\n\r\n/b");
    say(client, "GET /c HTTP/1.0\r\n\r\n");
    CHECK_STR(hear_all(client), OK_CLOSE(2) "/c");
    client = client_saying(HEAD_OF("GET /") "Connection: x,\tclose\t, y\r\n\r\n" GET("/never"));
    CHECK_STR(hear_all(client), OK_CLOSE(1) "/");
}

static void answer_late(eddy_loop *loop, eddy_timer timer, void *request)
{
    answer_path(request, eddy_http_response_of(request), NULL);
}

static void delay_slow(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    if (strcmp(eddy_http_path(request), "/slow") == 0)
        CHECK(eddy_add_timer(rig.loop, EDDY_MS(20), answer_late, request));
    else
        answer_path(request, response, NULL);
}

TEST(connection, answers_a_pipeline_in_order)
{
    serve(loop, delay_slow, NULL);
    EXPECT(client_saying(GET("/slow") GET("/b") GET("/c")), OK(5) "/slow" OK(2) "/b" OK(2) "/c");
    CHECK_STR(answer_to(GET("/a") GET("/slow") GET("/c")), OK(2) "/a" OK(5) "/slow" OK(2) "/c");
}

static void answer_large(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    static const char body[16 << 10];
    rig.requests++;
    CHECK_OK(eddy_http_end(response, body, sizeof body));
}

TEST(connection, unread_pipeline_takes_bounded_memory)
{
    serve(loop, answer_large, NULL);
    size_t before = live_bytes();
    int client = client_saying(repeated("", GET("/"), 2000, ""));
    for (int last = -1; last != rig.requests; settle())
        last = rig.requests;
    CHECK_LE(rig.requests, 1500);
    CHECK_LE(live_bytes() - before, 2 << 20);
    CHECK_CONTAINS(dump_of(loop), "waiting for the client to read");
    for (; rig.requests < 2000; settle())
        drain_fd(client);
    /* The last answers may still be queued, which freeing the loop would report. */
    reset(client);
    SETTLE_UNTIL(!eddy_server_connections(rig.socket));
}

TEST(connection, reset_gives_one_notice_and_later_calls_fail)
{
    require_socket_errors(loop);
    serve(loop, keep, NULL);
    int client = client_saying(POST_OF(2) "ab" GET("/behind"));
    SETTLE_UNTIL(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    reset(client);
    SETTLE_UNTIL(!eddy_server_connections(rig.socket));
    CHECK_TRACE("close:gone");
    CHECK_CONTAINS(dump_of(loop), "http request POST /, closed but not ended");

    eddy_http_request *request = rig.request;
    eddy_http_response *response = rig.response;
    /* Another request must not be given this one's memory. */
    CHECK_CONTAINS(answer_to("x"), "400");
    CHECK_STR(eddy_http_header(request, "Host"), "h");
    CHECK_STR(eddy_http_peer_address(request), "");
    eddy_http_pause(request);
    eddy_http_resume(request);
    CHECK_EQ(eddy_http_set_handlers(request, &tracing_body, NULL), -EPIPE);
    CHECK_EQ(eddy_http_write_head(response, 200, NULL), -EPIPE);
    CHECK_EQ(eddy_http_write(response, "a", 1), -EPIPE);
    CHECK_EQ(eddy_http_end_text(response, "a"), -EPIPE);
    eddy_http_abort(response);
    settle();
    CHECK_TRACE("");
    CHECK_LACKS(dump_of(loop), "http request");
    CHECK_EQ(rig.requests, 1);
}

TEST(connection, half_close_is_told_and_still_answered)
{
    serve(loop, keep, NULL);
    int client = client_saying(GET("/"));
    SETTLE_UNTIL(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    shutdown(client, SHUT_WR);
    CHECK_NO_SPIN(loop);
    CHECK_TRACE("hangup");
    CHECK_OK(eddy_http_end_text(rig.response, "a"));
    CHECK_STR(hear_all(client), OK(1) "a");
    CHECK_TRACE("close");
}

#define OFFER    HEAD_OF("GET /") "Connection: keep-alive, Upgrade\r\nUpgrade: echo\r\n\r\n"
#define SWITCHED "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n"

static void echo_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    eddy_stream_write(stream, data, size);
}

static const eddy_stream_handlers echoing = {.size = sizeof echoing, .data = echo_data};

static void upgrade(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    CHECK(eddy_http_upgrade(response, eddy_http_offered_upgrade(request),
                            EDDY_HTTP_HEADERS("A", "b"), &echoing, NULL));
}

TEST(upgrade, hands_over_the_stream_with_early_input)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    serve(loop, upgrade, NULL);
    int client = client_saying(OFFER "early");
    EXPECT(client, SWITCHED "A: b\r\n\r\nearly");
    pass_time(EDDY_SEC(1000));
    say(client, "later");
    EXPECT(client, "later");
    CHECK_LACKS(dump_of(loop), "http connection");
    CHECK_STR(answer_to(HEAD_OF("CONNECT h:1") "\r\nx"), "HTTP/1.1 200 OK\r\nA: b\r\n\r\nx");
}

TEST(upgrade, may_come_late_and_after_a_half_close)
{
    serve(loop, keep, NULL);
    int client = client_saying(OFFER "early");
    shutdown(client, SHUT_WR);
    settle();
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    CHECK(!eddy_http_upgrade(rig.response, "a\nb", NULL, &echoing, NULL) && errno == EINVAL);
    CHECK(!eddy_http_upgrade(rig.response, "other", NULL, &echoing, NULL) && errno == EINVAL);
    CHECK(!eddy_http_upgrade(rig.response, "echo", NULL, NULL, NULL) && errno == EINVAL);
    upgrade(rig.request, rig.response, NULL);
    CHECK_STR(hear_all(client), SWITCHED "A: b\r\n\r\nearly");
    CHECK_TRACE("close");
}

static void upgrade_with_a_short_table(eddy_http_request *request, eddy_http_response *response,
                                       void *table)
{
    CHECK(eddy_http_upgrade(response, "echo", NULL, table, NULL));
}

TEST(upgrade, takes_a_shorter_table_and_outlasts_the_server)
{
    size_t size = offsetof(eddy_stream_handlers, end);
    void *table = memcpy(malloc(size), &echoing, size);
    memcpy(table, &size, sizeof size);
    serve(loop, NULL, NULL);
    CHECK_OK(eddy_http_server_on_request(rig.http, upgrade_with_a_short_table, table));
    int client = client_saying(OFFER);
    EXPECT(client, SWITCHED "\r\n");
    eddy_http_server_shutdown(rig.http, 0);
    settle();
    CHECK_LACKS(dump_of(loop), "http server");
    say(client, "still here");
    shutdown(client, SHUT_WR);
    CHECK_STR(hear_all(client), "still here");
    CHECK_OK(eddy_loop_free(loop));
    free(table);
}

TEST(upgrade, needs_an_offer_and_the_whole_request)
{
    serve(loop, keep, NULL);
    client_saying("GET / HTTP/1.0\r\nConnection: upgrade\r\nUpgrade: echo\r\n\r\n");
    CHECK(!eddy_http_upgrade(rig.response, "echo", NULL, &echoing, NULL) && errno == EINVAL);
    client_saying(
        HEAD_OF("PUT /") "Connection: upgrade\r\nUpgrade: e\r\nContent-Length: 1\r\n\r\n");
    CHECK(!eddy_http_upgrade(rig.response, "e", NULL, &echoing, NULL) && errno == EBUSY);
}

TEST(upgrade, that_nobody_takes_is_a_normal_request)
{
    serve(loop, answer_path, NULL);
    CHECK_STR(answer_to(OFFER GET("/b")), OK(1) "/" OK(2) "/b");
}

static void greet(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    eddy_http_write_head(response, 200, EDDY_HTTP_HEADERS("Content-Type", "text/plain"));
    eddy_http_end_text(response, eddy_http_query(request, "to"));
}

TEST(cost, steady_requests_allocate_nothing)
{
    require_no_filters("what a plain connection costs");
    serve(loop, greet, NULL);
    int client = client_saying("");
    size_t before = 0;
    for (int i = 0; i < 100; i++) {
        if (i == 3)
            before = allocation_count();
        say(client, GET("/?to=a") GET("/?to=you"));
        hear_until(client, "you");
    }
    CHECK_EQ(allocation_count(), before);
}

TEST_ONCE(cost, spare_requests_are_given_back)
{
    enum {
        COUNT = 50
    };
    serve(eddy_loop_new(NULL), keep, NULL);
    int clients[COUNT];
    eddy_http_response *responses[COUNT];
    for (int i = 0; i < COUNT; i++)
        clients[i] = client_saying("");
    size_t before = live_blocks();
    for (int i = 0; i < COUNT; i++) {
        say(clients[i], GET("/"));
        responses[i] = rig.response;
    }
    for (int i = 0; i < COUNT; i++) {
        CHECK_OK(eddy_http_end(responses[i], NULL, 0));
        EXPECT(clients[i], OK(0));
    }
    CHECK_GE(live_blocks(), before + COUNT);
    while (live_blocks() > before + 4)
        CHECK_EQ(eddy_tick(rig.loop, EDDY_MS(100)), 1);
    CHECK_OK(eddy_loop_free(rig.loop));
}

TEST(cost, idle_connection_takes_at_most_512_bytes)
{
    enum {
        COUNT = 400
    };
    if (strcmp(eddy_loop_backend(loop), "libevent") == 0)
        skip_test("libevent's events alone take more than half of that");
    require_no_filters("what a plain connection costs");
    require_fds(2 * COUNT + 64);
    serve(loop, answer_path, NULL);
    EXPECT(client_saying(GET("/")), OK(1) "/");
    size_t before = live_bytes();
    /* The clients' numbers are kept apart, or the loop's tables would grow to cover them too. */
    for (int i = 0; i < COUNT; i++)
        EXPECT(move_fd(client_saying(GET("/")), COUNT + 64 + i), OK(1) "/");
    CHECK_LE((live_bytes() - before) / COUNT, 512);
}
