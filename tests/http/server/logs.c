/* The `finish` event, the handlers' deadline, and the gathering of chunks. */
#include "rig.h"

#include <inttypes.h>
#include <sys/socket.h>

enum {
    DATE_LINE = sizeof "Date: Sun, 06 Nov 1994 08:49:37 GMT\r\n" - 1
};

static eddy_http_summary last;
static char last_message[256];
static int finished;

static void note(eddy_http_request *request, const eddy_http_summary *summary, void *arg)
{
    last = *summary;
    snprintf(last_message, sizeof last_message, "%s", summary->message);
    finished++;
    CHECK_EQ(!summary->error, !*summary->message);
    CHECK_CONTAINS(eddy_http_peer_address(request), "127.0.0.1:");
    /* All of these are safe on a request that was refused. */
    CHECK(eddy_http_normal_path(request) && eddy_http_decoded_path(request) &&
          eddy_http_host(request) && !eddy_http_query(request, "none"));
    const char *agent = eddy_http_header(request, "user-agent");
    if (arg)
        trace("[%s %s %s %d]", eddy_http_method(request), eddy_http_target(request),
              agent ? agent : "-", summary->status);
}

static void serve_with_log(eddy_loop *loop, eddy_http_request_fn fn, bool traces)
{
    serve_virtually(loop, fn, NULL);
    CHECK_OK(eddy_http_server_on_finish(rig.http, note, traces ? &last : NULL));
}

TEST(finish, tells_the_status_bytes_and_duration)
{
    serve_with_log(loop, keep, true);
    int client = client_saying("\r\n");
    say(client, HEAD_OF("GET /a?b") "User-Agent: u\r\n");
    pass_time(EDDY_SEC(1));
    say(client, "\r\n");
    eddy_http_write(rig.response, repeated("", "x", 16, ""), 16);
    pass_time(EDDY_SEC(2));
    eddy_http_add_trailer(rig.response, "T", "v");
    eddy_http_end_text(rig.response, "y");
    CHECK_EQ(finished, 0);
    size_t size = strlen(hear_until(client, "T: v\r\n\r\n"));
    SETTLE_UNTIL(finished);
    CHECK_TRACE("[GET /a?b u 200]");
    CHECK_EQ(last.bytes_sent, size + DATE_LINE);
    CHECK_EQ(last.body_bytes_sent, size - strlen(OK_CHUNKED));
    CHECK_EQ(last.duration, EDDY_SEC(3));
    CHECK_EQ(last.error, 0);
}

TEST(finish, comes_for_the_servers_own_refusals)
{
    serve_with_log(loop, NULL, true);
    answer_to(GET("/nobody?a"));
    answer_to("GET /hostless HTTP/1.1\r\nUser-Agent: u\r\n\r\n");
    answer_to("GET / HTTP/1.1\r\nUser-Agent: u\r\nbad line\r\n\r\n");
    answer_to("\x16\x03");
    CHECK_EQ(last.error, -EPROTO);
    CHECK(last.body_bytes_sent > 0);
    client_saying("GET /slow");
    pass_time(EDDY_SEC(30));
    SETTLE_UNTIL(finished == 5);
    CHECK_EQ(last.error, -ETIMEDOUT);
    CHECK_TRACE("[GET /nobody?a - 501] [GET /hostless u 400] [  - 400] [  - 400] [  - 408]");
}

static void answer_hugely(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    rig.requests++;
    static char body[24 << 20];
    eddy_http_end_owned(response, body, sizeof body, NULL, NULL);
}

TEST(finish, counts_only_what_has_left)
{
    serve_with_log(loop, answer_hugely, false);
    int client = client_saying(GET("/"));
    SETTLE_UNTIL(rig.requests && !is_silent(client));
    CHECK_EQ(finished, 0);
    reset(client);
    SETTLE_UNTIL(finished);
    CHECK(last.status == 200 && last.error < 0);
    CHECK(last.body_bytes_sent > 0 && last.body_bytes_sent < 20 << 20);
}

TEST(finish, names_what_cut_an_ended_response)
{
    serve_with_log(loop, answer_hugely, false);
    int client = client_saying(GET("/"));
    SETTLE_UNTIL(rig.requests && !is_silent(client));
    while (!finished)
        pass_time(EDDY_SEC(1));
    CHECK_EQ(last.error, -ETIMEDOUT);
    CHECK_CONTAINS(last_message, "took no output for 30 s");
    /* Room that the kernel still had is no progress of the client, to earn it another 30 s. */
    CHECK(last.duration >= EDDY_SEC(30) && last.duration < EDDY_SEC(55));
}

TEST(finish, comes_once_for_a_client_that_went_unanswered)
{
    serve_with_log(loop, keep, false);
    reset(client_saying(GET("/")));
    pass_time(EDDY_SEC(1));
    SETTLE_UNTIL(finished);
    CHECK(last.status == 0 && last.error < 0 && last.bytes_sent == 0);
    eddy_http_end_text(rig.response, "late");
    client_saying(GET("/"));
    CHECK_OK(eddy_loop_free(loop));
    CHECK(finished == 2 && last.error == -ECANCELED);
}

TEST(finish, comes_for_each_of_many_pipelined_requests)
{
    serve_with_log(loop, answer_path, false);
    int client = client_saying(repeated("", GET("/a"), 300, LAST("/end")));
    hear_all(client);
    SETTLE_UNTIL(finished == 301);
    CHECK(last.error == 0 && last.body_bytes_sent == 4);
}

TEST(deadline, answers_for_a_handler_that_is_late)
{
    serve_virtually(loop, keep, OPTIONS(.handler_timeout = EDDY_SEC(5)));
    int client = client_saying(POST_OF(2) "a");
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_end, NULL));
    pass_time(EDDY_SEC(20));
    say(client, "b");
    pass_in_silence(client, EDDY_SEC(5));
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 503 ");
    CHECK_TRACE("end close:timeout");
    CHECK_EQ(eddy_http_end_text(rig.response, "late"), -EPIPE);

    client = client_saying(GET("/"));
    pass_time(EDDY_MS(2100));
    shutdown(client, SHUT_WR);
    pass_in_silence(client, EDDY_MS(2900));
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 503 ");
    eddy_http_abort(rig.response);
}

TEST(deadline, spares_a_response_that_has_begun_or_has_its_own)
{
    serve_virtually(loop, keep, OPTIONS(.handler_timeout = EDDY_SEC(5)));
    int client = client_saying(GET("/"));
    eddy_http_write(rig.response, NULL, 0);
    pass_time(EDDY_SEC(100));
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    EXPECT(client, OK_CHUNKED "0\r\n\r\n");

    say(client, GET("/"));
    eddy_http_set_handler_timeout(rig.request, 0);
    pass_time(EDDY_SEC(100));
    eddy_http_set_handler_timeout(rig.request, EDDY_SEC(7));
    pass_in_silence(client, EDDY_SEC(7));
    CHECK_CONTAINS(hear_all(client), "HTTP/1.1 503 ");
    eddy_http_abort(rig.response);
}

TEST(chunks, hold_all_of_a_ticks_small_writes)
{
    serve(loop, keep, NULL);
    int client = client_saying(GET("/"));
    for (int i = 0; i < 3; i++)
        CHECK_OK(eddy_http_printf(rig.response, "%d", i));
    EXPECT(client, OK_CHUNKED "3\r\n012\r\n");
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    CHECK_OK(eddy_http_end_text(rig.response, "b"));
    EXPECT(client, "2\r\nab\r\n0\r\n\r\n");

    say(client, GET("/"));
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    CHECK_OK(eddy_http_write(rig.response, repeated("", "x", 0x5000, ""), 0x5000));
    CHECK_OK(eddy_http_write(rig.response, "c", 1));
    eddy_http_abort(rig.response);
    CHECK_STR(hear_all(client),
              repeated(OK_CHUNKED "1\r\na\r\n5000\r\n", "x", 0x5000, "\r\n1\r\nc\r\n"));
}

TEST(chunks, of_a_parent_are_not_sent_again_by_its_child)
{
    require_no_filters("two processes");
    serve(loop, keep, NULL);
    int client = client_saying(GET("/"));
    CHECK_OK(eddy_http_write(rig.response, "a", 1));
    pid_t child = fork_child();
    if (!child) {
        CHECK_OK(eddy_loop_after_fork(loop));
        settle();
        _exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
    CHECK_OK(eddy_http_end(rig.response, NULL, 0));
    EXPECT(client, OK_CHUNKED "1\r\na\r\n0\r\n\r\n");
}
