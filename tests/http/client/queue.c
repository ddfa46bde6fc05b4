/* The limits on connections, and the calls that wait for one. */
#include "peer.h"

#include <stdio.h>
#include <sys/resource.h>

static void answer(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    eddy_http_end_text(response, "ok");
}

static void count_success(eddy_http_call *call, int error, const char *message, void *arg)
{
    CHECK_STR(message, "");
    ++*(int *)arg;
}

TEST(queue, thousands_of_calls_need_few_descriptors)
{
    eddy_server *socket = eddy_listen(loop, "127.0.0.1:0", NULL);
    CHECK_OK(eddy_http_server_on_request(eddy_http_server_new(socket, NULL), answer, NULL));
    struct rlimit limit;
    CHECK_OK(getrlimit(RLIMIT_NOFILE, &limit));
    CHECK_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){512, limit.rlim_max}));
    eddy_http_client *client = eddy_http_client_new(loop, NULL);
    int successes = 0;
    for (int i = 0; i < 2000; i++)
        CHECK(
            eddy_http_fetch(client, eddy_server_address(socket), NULL, count_success, &successes));
    RUN_UNTIL(loop, successes == 2000);
}

static eddy_http_call *fetch(struct scene *scene, int port, const char *path)
{
    eddy_http_call *call = eddy_http_fetch(scene->client, peer_url(port, path), NULL, NULL, NULL);
    CHECK(call);
    return call;
}

static void answer_next(eddy_loop *loop, int peer, const char *request)
{
    CHECK_CONTAINS(read_head(loop, peer), request);
    write_text(peer, OK_RESPONSE);
}

TEST(queue, keeps_its_order_and_skips_cancelled_calls)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_host_connections = 1));
    fetch(scene, scene->port, "/1");
    fetch(scene, scene->port, "/2");
    eddy_http_call *third = fetch(scene, scene->port, "/3");
    fetch(scene, scene->port, "/4");
    CHECK_CONTAINS(dump_of(loop), "/2, waiting for a free connection");
    eddy_http_call_cancel(third);
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 302 R\r\nLocation: /1b\r\nContent-Length: 0\r\n\r\n");
    answer_next(loop, peer, "GET /1b ");
    answer_next(loop, peer, "GET /2 ");
    answer_next(loop, peer, "GET /4 ");
    CHECK_OK(eddy_run(loop));
    CHECK(!is_readable(scene->listener));
}

TEST(queue, a_busy_host_holds_no_other_back)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_host_connections = 1));
    int port = 0, listener = listen_on_loopback(&port);
    fetch(scene, scene->port, "/1");
    fetch(scene, scene->port, "/2");
    fetch(scene, port, "/other");
    answer_next(loop, accept_peer(loop, listener), "GET /other ");
}

TEST(queue, hosts_take_turns_under_the_limit_for_all)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_connections = 1));
    int port = 0, listener = listen_on_loopback(&port);
    for (int i = 0; i < 3; i++)
        fetch(scene, scene->port, "/");
    fetch(scene, port, "/other");
    int peer = accept_peer(loop, scene->listener);
    for (int i = 0; i < 2; i++) {
        settle(loop);
        CHECK(!is_readable(listener));
        answer_next(loop, peer, "GET / ");
    }
    answer_next(loop, accept_peer(loop, listener), "GET /other ");
    answer_next(loop, peer, "GET / ");
}

TEST(queue, a_waiting_call_can_be_written_and_paused)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_connections = 1));
    fetch(scene, scene->port, "/");
    eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
    CHECK_EQ(eddy_http_call_write(call, "ab", 2), EDDY_STREAM_FULL);
    eddy_http_call_pause(call);
    int peer = accept_request(scene);
    write_text(peer, OK_RESPONSE);
    RUN_UNTIL_NOW(loop, scene->outcome.drains);
    CHECK_OK(eddy_http_call_end(call));
    read_through(loop, peer, "\r\n\r\n2\r\nab\r\n0\r\n\r\n");
    write_text(peer, OK_RESPONSE);
    settle(loop);
    CHECK_EQ(scene->outcome.dones, 0);
    eddy_http_call_resume(call);
    CHECK_OK(await_done(scene));
}

TEST(queue, a_waiting_call_checks_its_length_in_its_turn)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_connections = 1));
    fetch(scene, scene->port, "/");
    const char *const *headers = EDDY_HTTP_HEADERS("Content-Length", "1");
    eddy_http_call *call =
        start_call(scene, "/", CALL(.streams_body = true, .headers = headers), NULL);
    CHECK_OK(eddy_http_call_end(call));
    int peer = accept_request(scene);
    write_text(peer, OK_RESPONSE);
    CHECK_EQ(await_done(scene), -EMSGSIZE);
    CHECK_STR(read_text(peer), "");
}

TEST(queue, only_the_calls_own_timeout_counts)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(
        loop, CLIENT(.max_connections = 1, .connect_timeout = 1, .silence_timeout = EDDY_FOREVER));
    fetch(scene, scene->port, "/");
    accept_request(scene);
    start_call(scene, "/", CALL(.timeout = EDDY_SEC(500)), NULL);
    RUN_UNTIL(loop, scene->outcome.dones);
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
    CHECK_EQ(eddy_now(loop), EDDY_SEC(500));
}

TEST_ONCE(queue, gives_back_the_memory_of_a_burst_of_origins)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    struct scene *scene =
        set_plain_scene(loop, CLIENT(.max_connections = 1, .silence_timeout = EDDY_FOREVER));
    fetch(scene, scene->port, "/");
    accept_request(scene);
    size_t before = live_bytes();
    static eddy_http_call *calls[20000];
    for (int i = 0; i < 20000; i++) {
        char url[32];
        snprintf(url, sizeof url, "host%d.invalid", i);
        CHECK(calls[i] = eddy_http_fetch(scene->client, url, NULL, NULL, NULL));
    }
    for (int i = 0; i < 20000; i++)
        eddy_http_call_cancel(calls[i]);
    while (live_bytes() > before + 16384)
        CHECK_GE(eddy_tick(loop, EDDY_MS(50)), 0);
    CHECK_OK(eddy_loop_free(loop));
}

TEST(queue, closing_the_client_connects_no_waiting_call)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_connections = 1));
    fetch(scene, scene->port, "/");
    accept_request(scene);
    start_call(scene, "/", NULL, NULL);
    eddy_http_client_close(scene->client);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(scene->outcome.error, -ECANCELED);
    CHECK(!is_readable(scene->listener));
}
