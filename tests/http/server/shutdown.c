/* Graceful shutdown. */
#include "rig.h"

#include <poll.h>

static void trace_closed(eddy_http_server *server, void *arg)
{
    trace("server");
    eddy_http_server_shutdown(server, EDDY_SEC(1));
}

TEST(shutdown, finishes_what_is_in_flight)
{
    serve_virtually(loop, keep, NULL);
    CHECK_OK(eddy_http_server_on_close(rig.http, trace_closed, NULL));
    int port = eddy_server_port(rig.socket);
    int idle = client_saying(GET("/")), partial = client_saying(HEAD_OF("GET /"));
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    EXPECT(idle, OK(0));
    int busy = client_saying(GET("/"));
    eddy_http_server_shutdown(rig.http, EDDY_SEC(10));
    CHECK_STR(hear_all(idle), "");
    int late = connect_to_loopback(port);
    await_fd(late, POLLOUT);
    CHECK(read(late, &(char){0}, 1) < 0 && errno == ECONNREFUSED);

    say(busy, GET("/too-late"));
    CHECK_OK(eddy_http_end_text(rig.response, "a"));
    CHECK_STR(hear_all(busy), OK_CLOSE(1) "a");
    say(partial, "\r\n");
    CHECK_OK(eddy_http_end_text(rig.response, "b"));
    CHECK_STR(hear_all(partial), OK_CLOSE(1) "b");
    CHECK_TRACE("");
    close(idle);
    close(busy);
    close(partial);
    SETTLE_UNTIL(!tick_now(loop));
    CHECK_TRACE("server");
    CHECK_EQ(rig.requests, 3);
}

TEST(shutdown, closes_the_rest_by_the_earliest_deadline)
{
    serve_virtually(loop, keep, NULL);
    CHECK_OK(eddy_http_server_on_close(rig.http, trace_closed, NULL));
    int client = client_saying(GET("/"));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    eddy_http_server_shutdown(rig.http, EDDY_FOREVER);
    eddy_http_server_shutdown(rig.http, EDDY_SEC(20));
    eddy_http_server_shutdown(rig.http, EDDY_SEC(10));
    eddy_http_server_shutdown(rig.http, EDDY_SEC(30));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(eddy_now(loop), EDDY_SEC(10));
    CHECK_TRACE("close:canceled server");
    CHECK_STR(hear_all(client), "");
    CHECK_EQ(eddy_http_end_text(rig.response, "late"), -EPIPE);
}

static void answer_and_stop(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    answer_path(request, response, NULL);
    eddy_http_server_shutdown(rig.http, 0);
}

TEST(shutdown, from_a_listener_still_sends_its_answer)
{
    serve(loop, answer_and_stop, NULL);
    CHECK_STR(hear_all(client_saying(GET("/a") GET("/never"))), OK(2) "/a");
    CHECK_OK(eddy_run(loop));
}

TEST(shutdown, answers_a_pipeline_that_has_arrived_but_was_not_read)
{
    require_no_filters("input that arrives while the loop stands still");
    serve_virtually(loop, echo_body, NULL);
    int client = client_saying(GET("/"));
    EXPECT(client, OK(0));
    say_unseen(client, POST_OF(1) "a" CHUNKED_POST "1\r\nb\r\n0\r\n\r\n" POST_OF(1) "c");
    eddy_http_server_shutdown(rig.http, EDDY_SEC(10));
    CHECK_STR(hear_all(client), OK(1) "a" OK(1) "b" OK_CLOSE(1) "c");
}

TEST(shutdown, answers_a_pipeline_behind_a_slow_request_and_no_later_one)
{
    serve_virtually(loop, keep, NULL);
    int client = client_saying(POST_OF(2) "ab" GET("/") POST_OF(2) "cd");
    eddy_http_server_shutdown(rig.http, EDDY_FOREVER);
    for (int i = 1; i <= 3; i++) {
        SETTLE_UNTIL(rig.requests == i);
        say(client, GET("/too-late"));
        CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    }
    CHECK_STR(hear_all(client), OK(0) OK(0) OK_CLOSE(0));
}

TEST(shutdown, answers_a_request_that_follows_a_promise_to_stay_open)
{
    serve_virtually(loop, keep, NULL);
    int client = client_saying(GET("/"));
    CHECK_OK(eddy_http_write(rig.response, NULL, 0));
    eddy_http_server_shutdown(rig.http, EDDY_SEC(10));
    say(client, GET("/"));
    for (int i = 1; i <= 2; i++) {
        SETTLE_UNTIL(rig.requests == i);
        CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    }
    CHECK_STR(hear_all(client), OK_CHUNKED "0\r\n\r\n" OK_CLOSE(0));
}

TEST(shutdown, answers_connections_in_the_backlog)
{
    require_no_filters("input that arrives while the loop stands still");
    serve_virtually(loop, answer_path, NULL);
    int clients[100];
    for (size_t i = 0; i < sizeof clients / sizeof *clients; i++) {
        clients[i] = connect_to_loopback(eddy_server_port(rig.socket));
        await_fd(clients[i], POLLOUT);
        say_unseen(clients[i], GET("/a") GET("/b"));
    }
    eddy_http_server_shutdown(rig.http, EDDY_SEC(10));
    for (size_t i = 0; i < sizeof clients / sizeof *clients; i++)
        CHECK_STR(hear_all(clients[i]), OK(2) "/a" OK_CLOSE(2) "/b");
}

TEST(shutdown, gives_a_new_connection_a_second_to_ask)
{
    serve_virtually(loop, answer_path, NULL);
    int slow = client_saying(""), mute = client_saying("");
    eddy_http_server_shutdown(rig.http, EDDY_SEC(10));
    pass_time(EDDY_MS(900));
    say(slow, GET("/"));
    CHECK_STR(hear_all(slow), OK_CLOSE(1) "/");
    pass_in_silence(mute, EDDY_MS(100));
    CHECK_STR(hear_all(mute), "");
}

TEST(shutdown, answers_what_came_in_time_while_the_program_was_away)
{
    require_no_filters("input that arrives while the loop stands still");
    serve_virtually(loop, answer_path, NULL);
    int client = client_saying(HEAD_OF("GET /"));
    eddy_http_server_shutdown(rig.http, EDDY_SEC(1));
    settle();
    say_unseen(client, "\r\n");
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(5)));
    CHECK_STR(hear_all(client), OK_CLOSE(1) "/");
}

static void stop_with_output_in_the_kernel(eddy_ns grace)
{
    const eddy_stream *stream = eddy_http_stream(rig.request);
    CHECK_OK(eddy_http_end_text(rig.response, repeated("", "x", (1 << 20) - 1, "!")));
    settle();
    if (eddy_stream_queued(stream) || !eddy_stream_in_flight(stream))
        skip_test("this system's send buffer doesn't hold the response");
    eddy_http_server_shutdown(rig.http, grace);
}

TEST(shutdown, never_resets_a_response_that_is_in_the_kernel)
{
    require_no_filters("the kernel's send buffer");
    serve_virtually(loop, keep, NULL);
    int client = client_saying(GET("/"));
    stop_with_output_in_the_kernel(EDDY_MS(1));
    pass_time(EDDY_MS(1));
    pass_time(EDDY_MS(600));
    say(client, GET("/too-late"));
    CHECK_EQ(strlen(hear_until(client, "!")), strlen(OK(1048576)) + (1 << 20));
    CHECK_OK(eddy_run(loop));
    CHECK_STR(hear_all(client), "");
}

TEST(shutdown, is_not_held_up_by_a_client_that_does_not_read)
{
    require_no_filters("the kernel's send buffer");
    serve_virtually(loop, keep, NULL);
    client_saying(GET("/"));
    stop_with_output_in_the_kernel(EDDY_SEC(10));
    CHECK_OK(eddy_run(loop));
    CHECK_GE(eddy_now(loop), EDDY_SEC(10));
    CHECK_LE(eddy_now(loop), EDDY_SEC(12));
}

TEST(shutdown, shows_a_response_that_it_cuts_as_cut)
{
    serve_virtually(loop, keep, NULL);
    int client = client_saying("GET / HTTP/1.0\r\n\r\n");
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    hear_until(client, "\r\n\r\na");
    eddy_http_server_shutdown(rig.http, EDDY_SEC(1));
    pass_time(EDDY_SEC(1));
    CHECK_EQ(count_until_reset(client), 0);
}
