/* Clients that leave, in each state, and responses that would never find out by themselves. */
#include "rig.h"

#include <sys/socket.h>

static const char *event_within_two_seconds(void)
{
    const char *events = "";
    for (int i = 0; i < 4 && !*events; i++) {
        pass_time(EDDY_MS(500));
        events = take_trace();
    }
    return events;
}

TEST(leaving, is_noticed_behind_input_that_waits)
{
    static const struct {
        const char *head;
        size_t more;
    } states[] = {
        {GET("/"), 0},
        {HEAD_OF("GET /") "Connection: upgrade\r\nUpgrade: h2c\r\n\r\n", 1},
        {HEAD_OF("CONNECT h:1") "\r\n", 1},
        {POST_OF(200000), 70000},
        {GET("/"), 70000},
    };
    require_socket_errors(loop);
    serve_virtually(loop, keep, NULL);
    for (size_t i = 0; i < 2 * sizeof states / sizeof *states; i++) {
        int client = client_saying(repeated(states[i / 2].head, "x", states[i / 2].more, ""));
        CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
        if (i % 2) {
            shutdown(client, SHUT_WR);
            CHECK_STR(event_within_two_seconds(), "hangup");
        }
        reset(client);
        /* A relay that has read its client's end doesn't hear the reset. */
        if (i % 2 && is_filtered())
            eddy_http_write(rig.response, NULL, 0);
        CHECK_STR(event_within_two_seconds(), "close:gone");
        SETTLE_UNTIL(!eddy_server_connections(rig.socket));
        eddy_http_abort(rig.response);
    }
}

TEST(leaving, behind_a_stalled_upload_shows_as_a_reset_or_at_a_write)
{
    if (is_on_libkqueue(loop) || is_filtered())
        skip_test("libkqueue and a filter's relay each hide the reset");
    serve_virtually(loop, keep, NULL);
    for (int is_reset = 0; is_reset < 2; is_reset++) {
        int client = client_saying(POST_OF(1000000000));
        CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
        while (fill_fd(client))
            settle();
        if (is_reset) {
            reset(client);
        } else {
            CHECK_OK(close(client));
            CHECK_OK(eddy_http_write(rig.response, NULL, 0));
            SETTLE_UNTIL(eddy_stream_poll(eddy_http_stream(rig.request)) & EDDY_STREAM_PEER_GONE);
        }
        CHECK_STR(event_within_two_seconds(), "close:gone");
        eddy_http_abort(rig.response);
    }
}

static size_t received;

static void count_data(eddy_http_request *request, const char *data, size_t size, void *arg)
{
    received += size;
}

/* Returns once the server has let go of the socket. */
static void leave_a_paused_request(const char *head, size_t sent, bool is_written_to)
{
    static eddy_http_handlers handlers;
    handlers = tracing_fate;
    handlers.data = count_data;
    handlers.end = tracing_body.end;
    received = 0;
    int client = client_saying(head);
    eddy_http_pause(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &handlers, NULL));
    say(client, repeated("", "x", sent, ""));
    reset(client);
    while (is_written_to && eddy_http_write(rig.response, "a", 1) >= 0)
        settle();
    CHECK_STR(event_within_two_seconds(), "hangup");
    CHECK_EQ(eddy_http_write(rig.response, "a", 1), -EPIPE);
    SETTLE_UNTIL(!eddy_server_connections(rig.socket));
}

TEST(leaving, reaches_a_paused_request_after_its_input)
{
    require_socket_errors(loop);
    serve_virtually(loop, keep, NULL);
    for (int i = 0; i < 8; i++) {
        size_t sent = i & 1 ? 90000 : 10;
        bool is_whole = i & 2;
        leave_a_paused_request(!is_whole ? POST_OF(99999)
                               : i & 1   ? POST_OF(90000)
                                         : POST_OF(10),
                               sent, i & 4);
        CHECK_CONTAINS(dump_of(loop), "http request POST /, paused, and its client has gone");
        CHECK(!eddy_http_stream(rig.request) && errno == ENOTCONN);
        eddy_http_resume(rig.request);
        settle();
        CHECK_EQ(received, sent);
        CHECK_TRACE(is_whole ? "end close:gone" : "close:gone");
        eddy_http_abort(rig.response);
    }

    leave_a_paused_request(POST_OF(10), 5, false);
    eddy_http_abort(rig.response);
    settle();
    CHECK_TRACE("close:gone");
    leave_a_paused_request(POST_OF(10), 5, false);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("close:gone");
    CHECK_EQ(received, 0);
}

static void resume_on_drain(eddy_http_request *request, void *arg)
{
    eddy_http_resume(request);
}

TEST(leaving, frees_a_request_that_has_paused_until_drain)
{
    static eddy_http_handlers handlers;
    handlers = tracing_body;
    handlers.drain = resume_on_drain;
    serve_virtually(loop, keep, NULL);
    int client = client_saying(POST_OF(9) "ab");
    eddy_http_pause(rig.request);
    CHECK_OK(eddy_http_set_handlers(rig.request, &handlers, NULL));
    CHECK_EQ(eddy_http_write(rig.response, repeated("", "x", 15 << 20, ""), 15 << 20),
             EDDY_STREAM_FULL);
    settle();
    reset(client);
    SETTLE_UNTIL(!eddy_server_connections(rig.socket));
    CHECK_TRACE("data:ab close:gone");
}

static size_t unwritten;

static void write_on(eddy_http_request *request, void *arg)
{
    static const char block[1 << 16];
    eddy_http_response *response = eddy_http_response_of(request);
    while (unwritten) {
        unwritten--;
        if (eddy_http_write(response, block, sizeof block))
            return;
    }
    eddy_http_end(response, NULL, 0);
}

static void write_for_head(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    static eddy_http_handlers handlers;
    handlers = tracing_fate;
    handlers.drain = write_on;
    if (strcmp(eddy_http_method(request), "HEAD") != 0) {
        answer_path(request, response, NULL);
        return;
    }
    CHECK_OK(eddy_http_set_handlers(request, &handlers, NULL));
    write_on(request, NULL);
}

TEST(bodiless, response_lets_a_long_writer_finish_but_not_an_endless_one)
{
    serve_virtually(loop, write_for_head, NULL);
    int client = client_saying("");
    for (int is_endless = 0; is_endless < 2; is_endless++) {
        unwritten = is_endless ? SIZE_MAX : 200;
        say(client, HEAD_OF("HEAD /") "\r\n" GET("/next"));
        EXPECT(client, "HTTP/1.1 200 OK\r\n\r\n" OK(5) "/next");
        CHECK_TRACE(is_endless ? "close:gone" : "close");
    }
    settle();
    CHECK_NO_SPIN(loop);
}

TEST(bodiless, response_that_is_left_open_holds_the_next_for_a_second)
{
    serve_virtually(loop, keep, NULL);
    int client = client_saying(HEAD_OF("HEAD /") "\r\n");
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    EXPECT(client, "HTTP/1.1 200 OK\r\n\r\n");
    say(client, GET("/next"));
    pass_time(EDDY_SEC(1) - 1);
    CHECK_TRACE("");
    pass_time(1);
    CHECK_TRACE("close:gone");
    CHECK_STR(eddy_http_path(rig.request), "/next");
}
