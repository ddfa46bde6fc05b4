/* Timeouts, cancelling, freeing, failed allocations, and what the loop shows of a call. */
#include "peer.h"

#include <sys/socket.h>

TEST(lifetime, a_refused_connection_names_the_url)
{
    require_socket_errors(loop);
    struct scene *scene = set_plain_scene(loop, NULL);
    scene->port = refusing_port();
    start_call(scene, "/x", NULL, NULL);
    CHECK_EQ(await_done(scene), -ECONNREFUSED);
    CHECK_CONTAINS(scene->outcome.message, scene_url(scene, "/x: "));
}

static void pass(eddy_loop *loop, int seconds)
{
    settle(loop);
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(seconds)));
    settle(loop);
}

/* While the kernel holds unacknowledged bytes, a stream only samples its progress. */
static void check_silence_ended(eddy_loop *loop, int due, int limit)
{
    CHECK_GE(eddy_now(loop), EDDY_SEC(due));
    CHECK_LE(eddy_now(loop), EDDY_SEC(due) + EDDY_SEC(limit) / 4);
}

TEST(lifetime, a_silent_server_times_out)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", NULL, NULL);
    int peer = accept_request(scene);
    pass(loop, 59);
    write_text(peer, "HTTP/1.1 200 OK\r\n\r\n");
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
    check_silence_ended(loop, 119, 60);
}

TEST(lifetime, waiting_for_the_program_is_not_silence)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, CLIENT(.silence_timeout = EDDY_SEC(10)));
    eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
    accept_request(scene);
    pass(loop, 25);
    CHECK_EQ(scene->outcome.dones, 0);
    CHECK_OK(eddy_http_call_end(call));
    eddy_http_call_pause(call);
    pass(loop, 25);
    CHECK_EQ(scene->outcome.dones, 0);
    eddy_http_call_resume(call);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
    check_silence_ended(loop, 60, 10);
}

TEST(lifetime, the_calls_timeout_spans_redirects)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", CALL(.timeout = EDDY_SEC(5)), NULL);
    int peer = accept_request(scene);
    pass(loop, 3);
    write_text(peer, "HTTP/1.1 302 R\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n");
    read_head(loop, peer);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(5));
    await_hangup(loop, peer);
}

static void cancel_at_head(eddy_http_call *call, void *arg)
{
    eddy_http_call_cancel(call);
    eddy_http_call_cancel(call);
}

static void cancel_at_data(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    record_data(call, data, size, arg);
    eddy_http_call_cancel(call);
}

TEST(lifetime, only_done_follows_a_cancel)
{
    const eddy_http_call_handlers *handlers[] = {
        HANDLERS(.response = cancel_at_head, .data = record_data),
        HANDLERS(.data = cancel_at_data)};
    struct scene *scene = set_scene(loop, NULL);
    for (size_t i = 0; i < 2; i++) {
        start_call(scene, "/", NULL, handlers[i]);
        int peer = accept_request(scene);
        write_text(
            peer,
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n");
        CHECK_EQ(await_done(scene), -ECANCELED);
        CHECK_EQ(scene->outcome.size, i);
        await_hangup(loop, peer);
    }
}

TEST(lifetime, a_call_cancelled_at_once_sends_nothing)
{
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    eddy_http_call_cancel(start_call(scene, "/", CALL(.method = "POST"), NULL));
    CHECK_EQ(scene->outcome.dones, 0);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.error, -ECANCELED);
    CHECK_STR(read_text(peer), "");
}

static void try_again(eddy_http_call *call, int error, const char *message, void *arg)
{
    struct scene *scene = arg;
    CHECK_EQ(error, -ECANCELED);
    CHECK(!eddy_http_fetch(scene->client, eddy_http_call_url(call), NULL, NULL, NULL));
    CHECK_EQ(errno, ECANCELED);
    eddy_http_client_close(scene->client);
    trace("%s", strrchr(message, ':') + 2);
}

static struct scene *busy_scene(eddy_loop *loop)
{
    struct scene *scene = set_scene(loop, NULL);
    CHECK(eddy_http_fetch(scene->client, scene_url(scene, "/"), NULL, try_again, scene));
    accept_request(scene);
    return scene;
}

TEST(lifetime, closing_the_client_cancels_calls_and_empties_the_pool)
{
    struct scene *scene = busy_scene(loop);
    int idle = fill_pool(scene);
    eddy_http_client_close(scene->client);
    CHECK_TRACE("");
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("the client was closed");
    await_hangup(loop, idle);
}

TEST(lifetime, freeing_the_loop_cancels_calls)
{
    fill_pool(busy_scene(loop));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("the loop is being freed");
}

static void close_client_at_head(eddy_http_call *call, void *arg)
{
    eddy_http_client_close(arg);
}

TEST(lifetime, a_handler_can_close_the_client)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call_handlers handlers = {.size = sizeof handlers, .response = close_client_at_head};
    CHECK(
        eddy_http_call_start(scene->client, scene_url(scene, "/"), NULL, &handlers, scene->client));
    int peer = accept_request(scene);
    write_text(peer, OK_RESPONSE);
    await_hangup(loop, peer);
}

TEST(lifetime, a_call_is_in_the_dump)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/x", NULL, NULL);
    CHECK_CONTAINS(dump_of(loop), "HTTP call 1, GET http");
    accept_request(scene);
    CHECK_CONTAINS(dump_of(loop), "/x, waiting for the response: record_done\n");
}

static void read_slowly(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    work_for(EDDY_MS(3));
}

static void trace_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (stall->fn == (eddy_any_fn)read_slowly)
        trace("%s", stall->kind);
}

TEST(lifetime, a_stall_names_the_handler)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", NULL, HANDLERS(.data = read_slowly));
    write_text(accept_request(scene), OK_RESPONSE);
    CHECK_OK(eddy_report_stalls(loop, EDDY_MS(1), trace_stall, NULL));
    CHECK_OK(await_done(scene));
    CHECK_TRACE("HTTP client data");
}

/* Answers whatever comes: a redirect for "/", and a chunked body for anything else. */
static void serve_until_done(eddy_loop *loop, int listener, const struct outcome *outcome)
{
    int peer = -1;
    while (!outcome->dones) {
        int result = eddy_tick(loop, 0);
        CHECK(result >= 0 || result == -ENOMEM);
        if (peer < 0 && is_readable(listener))
            peer = accept_peer(loop, listener);
        const char *request = peer < 0 ? "" : read_text(peer);
        const char *reply = strstr(request, " / ")
                                ? "HTTP/1.1 307 R\r\nLocation: b\r\nContent-Length: 0\r\n\r\n"
                                : "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
                                  "2\r\nok\r\n0\r\nT: v\r\n\r\n";
        if (*request)
            send(peer, reply, strlen(reply), MSG_NOSIGNAL);
    }
}

static bool fetch_with_failures(void (*fail)(size_t), size_t successes)
{
    int port = 0, listener = listen_on_loopback(&port);
    const char *url = loopback_url(port, "/");
    struct outcome outcome = {0};
    eddy_loop *loop = eddy_loop_new(NULL);
    fail(successes);
    eddy_http_client *client = eddy_http_client_new(loop, NULL);
    const eddy_http_call_options *options =
        CALL(.method = "POST", .headers = EDDY_HTTP_HEADERS("A", "b"), .body = "x", .body_size = 1,
             .timeout = EDDY_SEC(60));
    if (client && eddy_http_fetch(client, url, options, record_done, &outcome))
        serve_until_done(loop, listener, &outcome);
    else
        outcome.error = -errno;
    CHECK_OK(eddy_loop_free(loop));
    bool did_fail = stop_failing_allocations();
    CHECK_EQ(outcome.error, outcome.error && did_fail ? -ENOMEM : 0);
    CHECK_STR(outcome.body, outcome.error ? "" : "ok");
    CHECK_EQ(close(listener), 0);
    return did_fail;
}

TEST(lifetime, survives_each_failed_allocation)
{
    require_no_filters("a peer that allocates nothing");
    for (size_t successes = 0; fetch_with_failures(fail_one_allocation, successes);)
        fetch_with_failures(fail_all_allocations, successes++);
}
