/* Time limits, on the virtual clock. */
#include "rig.h"

TEST(timeout, of_a_head_is_not_put_off_by_a_trickle)
{
    serve_virtually(loop, answer_path, NULL);
    int client = client_saying("");
    pass_time(EDDY_SEC(50));
    say(client, HEAD_OF("GET /") "A: ");
    for (int i = 0; i < 29; i++) {
        pass_time(EDDY_SEC(1));
        say(client, "a");
    }
    pass_in_silence(client, EDDY_SEC(1));
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 408 ");
}

TEST(timeout, of_a_head_starts_anew_for_each_request)
{
    serve_virtually(loop, answer_path, OPTIONS(.header_timeout = EDDY_SEC(2)));
    int client = client_saying(HEAD_OF("GET /"));
    pass_time(EDDY_SEC(1));
    say(client, "\r\n" HEAD_OF("GET /"));
    EXPECT(client, OK(1) "/");
    pass_in_silence(client, EDDY_SEC(2));
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 408 ");
}

TEST(timeout, of_a_body_counts_between_its_bytes_while_it_is_read)
{
    serve_virtually(loop, keep, NULL);
    int client = client_saying(CHUNKED_POST);
    pass_time(EDDY_SEC(1000));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_body, NULL));
    pass_time(EDDY_SEC(29));
    eddy_http_pause(rig.request);
    pass_time(EDDY_SEC(1000));
    eddy_http_resume(rig.request);
    pass_time(EDDY_SEC(29));
    say(client, "1\r\na\r\n1;");
    pass_time(EDDY_SEC(29));
    say(client, "extension");
    pass_in_silence(client, EDDY_SEC(1));
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 408 ");
    CHECK_TRACE("data:a close:timeout");
}

TEST(timeout, of_an_idle_connection_ignores_empty_lines)
{
    serve_virtually(loop, answer_path, NULL);
    int unused = client_saying(""), client = client_saying("");
    pass_time(EDDY_SEC(59));
    say(client, GET("/"));
    EXPECT(client, OK(1) "/");
    pass_in_silence(unused, EDDY_SEC(1));
    CHECK_STR(hear_all(unused), "");
    say(client, "\r\n");
    pass_in_silence(client, EDDY_SEC(59));
    CHECK_STR(hear_all(client), "");
}

TEST(timeout, of_an_unread_response_closes)
{
    serve_virtually(loop, keep, NULL);
    client_saying(GET("/"));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_body, NULL));
    const char *piece = repeated("", "x", 15 << 20, "");
    CHECK_EQ(eddy_http_write(rig.response, piece, strlen(piece)), EDDY_STREAM_FULL);
    pass_time(EDDY_SEC(29));
    CHECK_TRACE("end");
    RUN_UNTIL(loop, !eddy_server_connections(rig.socket));
    CHECK_TRACE("close:timeout");
}

TEST(timeout, spares_a_response_that_is_still_leaving)
{
    serve_virtually(loop, keep, OPTIONS(.write_timeout = EDDY_FOREVER));
    int client = client_saying(LAST("/"));
    CHECK_OK(eddy_http_end_text(rig.response, repeated("", "x", 12 << 20, "")));
    pass_time(EDDY_SEC(1000));
    CHECK_EQ(strlen(hear_all(client)), strlen(OK_CLOSE(12582912)) + (12 << 20));
}

TEST(timeout, of_lingering_is_not_put_off_by_input)
{
    serve_virtually(loop, answer_path, NULL);
    int client = client_saying("GET / HTTP/1.1\r\n\r\n");
    hear_all(client);
    pass_time(EDDY_SEC(4));
    say(client, "more");
    CHECK_EQ(eddy_server_connections(rig.socket), 1);
    pass_time(EDDY_SEC(1));
    SETTLE_UNTIL(!eddy_server_connections(rig.socket));
}

TEST(timeout, spares_what_came_while_the_program_was_away)
{
    static const char *const halves[][2] = {
        {GET("/"), POST_OF(1) "x"},
        {HEAD_OF("POST /"), "Content-Length: 1\r\n\r\nx"},
        {POST_OF(1), "x"},
    };
    require_no_filters("input that arrives while the loop stands still");
    serve_virtually(loop, echo_body, NULL);
    for (size_t i = 0; i < sizeof halves / sizeof *halves; i++) {
        int client = client_saying(halves[i][0]);
        if (!i)
            EXPECT(client, OK(0));
        say_unseen(client, halves[i][1]);
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(1000)));
        EXPECT(client, OK(1) "x");
    }
}

TEST(timeout, of_an_idle_connection_starts_once_the_response_has_arrived)
{
    require_no_filters("the kernel's send buffer");
    serve_virtually(loop, keep, OPTIONS(.idle_timeout = EDDY_SEC(1)));
    int client = client_saying(GET("/"));
    const eddy_stream *stream = eddy_http_stream(rig.request);
    CHECK_OK(eddy_http_end_text(rig.response, repeated("", "x", 1 << 20, "")));
    int steps = 0;
    for (; sip(client, stream); steps++)
        pass_time(EDDY_SEC(20));
    CHECK_GE(steps, 1);
    pass_time(EDDY_MS(500));
    drain_fd(client);
    pass_in_silence(client, EDDY_SEC(1));
    CHECK_STR(hear_all(client), "");
}

TEST(timeout, of_a_response_that_the_kernel_holds_closes)
{
    require_no_filters("the kernel's send buffer");
    serve_virtually(loop, keep, OPTIONS(.idle_timeout = EDDY_SEC(1)));
    client_saying(GET("/"));
    CHECK_OK(eddy_http_end_text(rig.response, repeated("", "x", 1 << 20, "")));
    RUN_UNTIL(loop, !eddy_server_connections(rig.socket));
    CHECK_GE(eddy_now(loop), EDDY_SEC(30));
}

/* Sends `size` bytes every 20 s, for at most ten minutes. Returns when the answer came, or 0. */
static int drip(int client, size_t size)
{
    for (int seconds = 10; seconds <= 600; seconds += 10) {
        if (seconds % 20)
            say(client, repeated("", "x", size, ""));
        pass_time(EDDY_SEC(10));
        if (!is_silent(client))
            return seconds;
    }
    return 0;
}

static void take_body(void)
{
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_end, NULL));
}

TEST(rate, of_a_body_has_a_floor_that_earlier_speed_does_not_lower)
{
    serve_virtually(loop, keep, NULL);
    int client = client_saying(POST_OF(100000000));
    take_body();
    CHECK_EQ(drip(client, 20 * 256), 0);
    say(client, repeated("", "x", 1 << 18, ""));
    CHECK_EQ(drip(client, 1), 100);
    CHECK_CONTAINS(hear_all(client), "408 Request Timeout");
    CHECK_TRACE("close:timeout");
}

TEST(rate, is_not_escaped_by_bytes_that_always_beat_the_timer)
{
    require_no_filters("input that arrives while the loop stands still");
    serve_virtually(loop, echo_body, NULL);
    int client = client_saying(POST_OF(1000));
    for (int i = 0; i < 4; i++) {
        CHECK(is_silent(client));
        say_unseen(client, "x");
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(29)));
    }
    CHECK_CONTAINS(hear_all(client), "the body is coming too slowly");
}

TEST(rate, holds_for_a_skipped_body_too)
{
    serve_virtually(loop, answer_path, OPTIONS(.min_body_rate = 1000));
    int client = client_saying(POST_OF(1000000));
    EXPECT(client, OK(1) "/");
    CHECK_NE(drip(client, 20 * 500), 0);
    CHECK_STR(hear_all(client), "");
}

TEST(rate, can_be_lifted_and_leaves_paused_time_out)
{
    serve_virtually(loop, keep, NULL);
    int client = client_saying(POST_OF(1000));
    take_body();
    for (int i = 0; i < 8; i++) {
        pass_time(EDDY_SEC(10));
        eddy_http_pause(rig.request);
        pass_time(EDDY_SEC(1000));
        eddy_http_resume(rig.request);
        say(client, "x");
    }
    CHECK(is_silent(client));
    eddy_http_set_min_body_rate(rig.request, 0);
    CHECK_EQ(drip(client, 1), 0);
    pass_time(EDDY_SEC(30));
    CHECK_CONTAINS(hear_all(client), "the body has stopped coming");
    CHECK_TRACE("close:timeout");
}
