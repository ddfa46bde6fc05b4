/* Upstreams that fail, clients that go, misuse, and failed allocations. */
#include "scene.h"

#include <stdio.h>
#include <sys/socket.h>

#define BAD_GATEWAY                                                                                \
    "HTTP/1.1 502 Bad Gateway\r\nContent-Type: text/plain\r\nContent-Length: 12\r\n\r\n"           \
    "Bad Gateway\n"

TEST(upstreams, that_refuse_give_502_and_keep_the_connection)
{
    set_scene(loop, NULL);
    snprintf(scene.url, sizeof scene.url, "127.0.0.1:%d", refusing_port());
    int client = client_saying(POST_OF(2) "a");
    EXPECT(client, BAD_GATEWAY);
    say(client, "b" GET("/"));
    EXPECT(client, BAD_GATEWAY);
    SETTLE_UNTIL(scene.finishes == 2);
    CHECK(scene.closes == 2 && scene.error == -ECONNREFUSED);
    CHECK_CONTAINS(scene.cause, scene.url);
    CHECK(scene.summary.status == 502 && scene.summary.error == -ECONNREFUSED);
}

TEST(upstreams, that_go_past_a_malformed_length_never_look_whole)
{
    set_scene(loop, NULL);
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        int client = client_saying(GET("/")), upstream = accept_request();
        say(upstream, "HTTP/1.1 200 OK\r\nContent-Length : 2\r\n\r\nok");
        CHECK_CONTAINS(hear_until(client, "\nok\r\n"), "Transfer-Encoding: chunked\r\n");
        if (goes_on)
            say(upstream, "ay");
        shutdown(upstream, SHUT_WR);
        SETTLE_UNTIL(scene.closes > goes_on);
        CHECK_EQ(scene.error, goes_on ? -EPROTO : 0);
    }
}

TEST(upstreams, that_answer_badly_give_502)
{
    static const char *const answers[] = {
        "",
        "SSH-2.0\r\n",
        "HTTP/1.1 200 OK\r\nA: b",
        "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab",
        "HTTP/1.1 200 Fine\r\nSet-Cookie: a\r\nA: \x01\r\n\r\n",
        "HTTP/1.1 700 Odd\r\n\r\n",
        "HTTP/1.1 101 Unasked\r\nConnection: upgrade\r\nUpgrade: u\r\nA: b\r\n\r\n",
    };
    set_scene(loop, NULL);
    int client = client_saying("");
    for (size_t i = 0; i < sizeof answers / sizeof *answers; i++) {
        say(client, GET("/"));
        int upstream = accept_request();
        say(upstream, answers[i]);
        shutdown(upstream, SHUT_WR);
        EXPECT(client, BAD_GATEWAY);
    }
}

TEST(upstreams, that_are_silent_give_504)
{
    set_scene(loop, NULL);
    scene.options.silence_timeout = EDDY_SEC(5);
    int client = client_saying(GET("/")), upstream = accept_request();
    pass_time(EDDY_SEC(4));
    CHECK(is_silent(client));
    RUN_UNTIL(loop, scene.closes);
    CHECK_CONTAINS(hear_until(client, "Timeout\n"), "HTTP/1.1 504 ");
    CHECK(scene.error == -ETIMEDOUT && eddy_now(loop) < EDDY_SEC(20));
    await_close(upstream);
}

TEST(upstreams, that_refuse_an_upload_are_heard)
{
    set_scene(loop, NULL);
    int client = client_saying(POST_OF(100000000) "a"), upstream = accept_upstream();
    hear_until(upstream, "\r\n\r\na");
    say(upstream, "HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\n\r\n");
    await_close(upstream);
    say(client, repeated("", "x", 1100000, ""));
    CHECK_STR(hear_all(client),
              "HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
    CHECK(scene.closes == 1 && scene.error == 0);
}

TEST(uploads, that_are_given_up_leave_a_connection_that_works_or_says_close)
{
    set_scene(loop, NULL);
    static const char *const requests[] = {
        POST_OF(2) "a",
        POST_OF(100000000) "a",
        HEAD_OF("POST /") "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
    };
    static const char *const answers[] = {
        "HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
        "nonsense\r\n\r\n",
    };
    for (int i = 0; i < 9; i++) {
        int client = client_saying(requests[i / 3]), upstream = accept_upstream();
        hear_until(upstream, i < 6 ? "\r\n\r\na" : "\r\na\r\n");
        say(upstream, answers[i % 3]);
        const char *answer = hear_until(client, i % 3 == 2 ? "Gateway\n" : "\r\n\r\n");
        CHECK_EQ(strstr(answer, "Connection: close") != NULL, i >= 3);
    }
}

/* A filter's end, and its relay's reset, take time. */
static void await_closes(int count)
{
    while (scene.closes < count)
        pass_time(EDDY_MS(100));
}

TEST(cuts, in_a_response_never_look_like_its_end)
{
    require_socket_errors(loop);
    set_scene(loop, NULL);
    static const char *const answers[] = {OK_CHUNKED "1\r\na\r\n", OK(2) "a"};
    for (int i = 0; i < 2; i++) {
        int client = client_saying(GET("/")), upstream = accept_request();
        say(upstream, answers[i]);
        close(upstream);
        await_closes(i + 1);
        CHECK_STR(hear_all(client), answers[i]);
        CHECK_EQ(scene.error, -EPROTO);
    }
    int client = client_saying(GET("/")), upstream = accept_request();
    say(upstream, "HTTP/1.1 200 OK\r\n\r\na");
    EXPECT(client, OK_CHUNKED "1\r\na\r\n");
    reset(upstream);
    await_closes(3);
    CHECK_STR(hear_all(client), "");

    client = client_saying("GET / HTTP/1.0\r\n\r\n");
    upstream = accept_request();
    say(upstream, OK_CHUNKED "1\r\na\r\n");
    hear_until(client, "\r\n\r\na");
    close(upstream);
    await_closes(4);
    pass_time(EDDY_SEC(1));
    CHECK_EQ(count_until_reset(client), 0);
}

TEST(cuts, in_a_request_never_look_like_its_end)
{
    set_scene(loop, NULL);
    int client = client_saying(CHUNKED_POST "1\r\na\r\n"), upstream = accept_upstream();
    hear_until(upstream, "1\r\na\r\n");
    say(client, "bad\n");
    CHECK_EQ(count_until_reset(upstream), 0);
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 400 ");
}

TEST(clients, that_go_end_the_call)
{
    set_scene(loop, NULL);
    int client = client_saying(GET("/")), upstream = accept_request();
    reset(client);
    await_closes(1);
    await_close(upstream);
    CHECK(scene.closes == 1 && scene.error < 0);

    client = client_saying(GET("/"));
    upstream = accept_request();
    say(upstream, OK_CHUNKED);
    EXPECT(client, OK_CHUNKED);
    close(client);
    await_closes(2);
    CHECK_LE(eddy_now(loop), EDDY_SEC(3));
    await_close(upstream);
    CHECK(scene.closes == 2 && scene.error < 0);
}

TEST(clients, that_half_close_get_a_response_that_keeps_coming)
{
    set_scene(loop, NULL);
    int client = client_saying(GET("/")), upstream = accept_request();
    shutdown(client, SHUT_WR);
    static const char *const pieces[] = {OK(3), "a", "b", "c"};
    for (int i = 0; i < 4; i++) {
        pass_time(EDDY_MS(900));
        say(upstream, pieces[i]);
    }
    CHECK_STR(hear_all(client), OK(3) "abc");
}

TEST(closing, the_client_the_server_or_the_loop_ends_both_sides)
{
    set_scene(loop, NULL);
    int client = client_saying(GET("/")), upstream = accept_request();
    CHECK_CONTAINS(dump_of(loop), "waiting for the response");
    eddy_http_client_close(scene.client);
    CHECK_CONTAINS(hear_until(client, "Unavailable\n"), "HTTP/1.1 503 ");
    await_close(upstream);

    scene.client = eddy_http_client_new(loop, NULL);
    say(client, POST_OF(2) "a");
    SETTLE_UNTIL(rig.requests == 2);
    CHECK_OK(eddy_loop_free(loop));
    CHECK(scene.closes == 2 && scene.error == -ECANCELED);
}

static void expect_refusal(const char *request, int error, const char *status)
{
    CHECK_CONTAINS(answer_to(request), status);
    CHECK(scene.result == error && scene.closes == 0);
}

TEST(misuse, is_answered_and_reported)
{
    set_scene(loop, NULL);
    expect_refusal(HEAD_OF("CONNECT h:1") "\r\n", -EPERM, "HTTP/1.1 405 ");
    scene.options.headers = EDDY_HTTP_HEADERS("Content-Length", "0");
    expect_refusal(POST_OF(1) "a", -EINVAL, "HTTP/1.1 500 ");
    scene.options.headers = EDDY_HTTP_HEADERS("A", "b\r\nC: d");
    expect_refusal(GET("/"), -EINVAL, "HTTP/1.1 500 ");
    scene.options.headers = NULL;
    eddy_loop *other = eddy_loop_new(NULL);
    scene.client = eddy_http_client_new(other, NULL);
    expect_refusal(GET("/"), -EINVAL, "HTTP/1.1 500 ");
    eddy_loop_free(other);
    scene.client = NULL;
    expect_refusal(GET("/"), -EINVAL, "HTTP/1.1 500 ");
    CHECK_EQ(eddy_http_forward(NULL, NULL, NULL, NULL), -EINVAL);
}

TEST_ONCE(misuse, of_urls_is_found_at_the_start)
{
    CHECK_OK(eddy_http_check_upstream("127.0.0.1:1"));
    CHECK_OK(eddy_http_check_upstream(" HTTP://[::1]:1/\n"));
    CHECK_EQ(eddy_http_check_upstream("http://127.0.0.1:1/app"), -EINVAL);
    CHECK_EQ(eddy_http_check_upstream("127.0.0.1:1//"), -EINVAL);
    CHECK_EQ(eddy_http_check_upstream("127.0.0.1:1?a"), -EINVAL);
    CHECK_EQ(eddy_http_check_upstream("ftp://127.0.0.1"), -ENOTSUP);
    CHECK_EQ(eddy_http_check_upstream(""), -EINVAL);
    CHECK_EQ(eddy_http_check_upstream(NULL), -EINVAL);
}

/* Plays both ends without waiting, since either may be cut off. Returns what the client got. */
static const char *try_exchange(const char *request, const char *ending, const char *answer)
{
    static char heard[1024];
    char asked[1024] = "";
    int client = connect_to_loopback(eddy_server_port(rig.socket)), upstream = -1;
    settle();
    send(client, request, strlen(request), MSG_NOSIGNAL);
    *heard = '\0';
    for (int round = 0; round < 6; round++) {
        settle();
        if (upstream < 0)
            upstream = accept(scene.listener, NULL, NULL);
        size_t size = strlen(asked);
        if (upstream >= 0 && recv(upstream, asked + size, 1023 - size, MSG_DONTWAIT) > 0 &&
            strstr(asked, ending))
            send(upstream, answer, strlen(answer), MSG_NOSIGNAL);
    }
    ssize_t size = read(client, heard, sizeof heard - 1);
    heard[size > 0 ? size : 0] = '\0';
    reset(client);
    if (upstream >= 0)
        reset(upstream);
    settle();
    return heard;
}

static void fail_each_allocation(const char *request, const char *ending, const char *answer,
                                 const char *proof)
{
    for (size_t successes = 0;; successes++) {
        /* With no spares, every allocation is made each time. */
        for (int i = 0; i < 3; i++)
            pass_time(EDDY_SEC(1));
        fail_one_allocation(successes);
        const char *heard = try_exchange(request, ending, answer);
        if (!stop_failing_allocations()) {
            CHECK_CONTAINS(heard, proof);
            CHECK_GE(successes, 10);
            return;
        }
        if (strstr(heard, "\r\n0\r\n") && strstr(heard, "200 OK"))
            CHECK(strstr(heard, proof) && strstr(heard, "\r\nA: b\r\n"));
    }
}

TEST(allocations, that_fail_leak_nothing_and_drop_no_part)
{
    require_no_filters("a count of allocations");
    set_scene(loop, NULL);
    fail_each_allocation(CHUNKED_POST "1\r\na\r\n0\r\nT: u\r\n\r\n", "T: u\r\n\r\n",
                         "HTTP/1.1 103 E\r\nL: l\r\n\r\nHTTP/1.1 200 OK\r\nA: b\r\n"
                         "Transfer-Encoding: chunked\r\n\r\n1\r\nc\r\n0\r\nV: w\r\n\r\n",
                         "\r\n1\r\nc\r\n0\r\nV: w\r\n\r\n");
    fail_each_allocation(HEAD_OF("GET /") "Connection: upgrade\r\nUpgrade: u\r\n\r\nearly",
                         "\r\n\r\n", "HTTP/1.1 101 S\r\nUpgrade: u\r\n\r\nfirst", "\r\n\r\nfirst");
}
