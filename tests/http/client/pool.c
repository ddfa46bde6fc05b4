/* Keeping connections, and what happens when a kept one has died. */
#include "peer.h"

#include <sys/socket.h>

TEST(pool, idle_connections_are_not_work_and_time_out)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, CLIENT(.idle_timeout = EDDY_SEC(5)));
    int peer = fill_pool(scene);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(eddy_now(loop), 0);
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(4)));
    settle(loop);
    CHECK(!is_readable(peer));

    start_call(scene, "/", NULL, NULL);
    read_head(loop, peer);
    CHECK(tick_now(loop));
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(10)));
    settle(loop);
    write_text(peer, OK_RESPONSE);
    CHECK_OK(await_done(scene));
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(5)));
    await_hangup(loop, peer);
}

TEST(pool, keeps_only_connections_that_are_clean)
{
    static const char *const texts[] = {
        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n",
        "HTTP/1.1 101 Switching\r\nConnection: upgrade\r\nUpgrade: x\r\n\r\n",
        (OK_RESPONSE OK_RESPONSE),
    };
    struct scene *scene = set_scene(loop, NULL);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        start_call(scene, "/", NULL, NULL);
        int peer = accept_request(scene);
        write_text(peer, texts[i]);
        CHECK_OK(await_done(scene));
        await_hangup(loop, peer);
    }
}

TEST(pool, drops_a_connection_that_speaks_or_ends_while_idle)
{
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    write_text(peer, "HTTP/1.1 408 Timeout\r\n\r\n");
    await_hangup(loop, peer);
    peer = fill_pool(scene);
    CHECK_OK(shutdown(peer, SHUT_WR));
    await_hangup(loop, peer);
    fill_pool(scene);
}

TEST(pool, keeps_origins_apart_and_drops_the_oldest)
{
    struct scene *scene = set_scene(loop, CLIENT(.max_idle_connections = 2));
    int peers[3];
    for (int i = 0; i < 3; i++) {
        scene->port = 0;
        scene->listener = listen_on_loopback(&scene->port);
        peers[i] = fill_pool(scene);
    }
    await_hangup(loop, peers[0]);
    CHECK(!is_readable(peers[1]) && !is_readable(peers[2]));
}

TEST(pool, an_idempotent_request_is_retried_once)
{
    struct scene *scene = set_scene(loop, NULL);
    for (int has_read = 0; has_read < 2; has_read++) {
        int peer = fill_pool(scene);
        start_call(scene, "/", CALL(.method = "PUT", .body = "body", .body_size = 4), NULL);
        if (has_read)
            read_through(loop, peer, "body");
        CHECK_OK(close(peer));
        peer = accept_peer(loop, scene->listener);
        CHECK_CONTAINS(read_through(loop, peer, "\r\n\r\nbody"), "PUT / ");
        if (has_read)
            write_text(peer, OK_RESPONSE);
        CHECK_OK(close(peer));
        CHECK_EQ(await_done(scene), has_read ? 0 : -ECONNRESET);
        CHECK(!is_readable(scene->listener));
    }
}

TEST(pool, a_streamed_body_is_sent_again_and_goes_on)
{
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    eddy_http_call *call =
        start_call(scene, "/", CALL(.method = "PUT", .streams_body = true), NULL);
    CHECK_OK(eddy_http_call_write(call, "a", 1));
    CHECK_OK(eddy_http_call_write(call, "b", 1));
    CHECK_OK(close(peer));
    peer = accept_peer(loop, scene->listener);
    CHECK_OK(eddy_http_call_write(call, "c", 1));
    CHECK_OK(eddy_http_call_end(call));
    CHECK_CONTAINS(read_through(loop, peer, "0\r\n\r\n"), "\r\n\r\n2\r\nab\r\n1\r\nc\r\n0");
}

TEST(pool, other_requests_report_the_error)
{
    static const char large[70000];
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    start_call(scene, "/", CALL(.method = "POST"), NULL);
    CHECK_OK(close(peer));
    CHECK_EQ(await_done(scene), -ECONNRESET);

    peer = fill_pool(scene);
    eddy_http_call *call =
        start_call(scene, "/", CALL(.method = "PUT", .streams_body = true), NULL);
    CHECK_GE(eddy_http_call_write(call, large, sizeof large), 0);
    CHECK_OK(close(peer));
    CHECK_EQ(await_done(scene), -ECONNRESET);

    peer = fill_pool(scene);
    start_call(scene, "/", NULL, NULL);
    read_head(loop, peer);
    write_text(peer, "HTTP");
    CHECK_OK(close(peer));
    CHECK_EQ(await_done(scene), -EPROTO);
    CHECK(!is_readable(scene->listener));
}

TEST(pool, a_steady_request_allocates_nothing)
{
    struct scene *scene = set_plain_scene(loop, NULL);
    int peer = fill_pool(scene);
    size_t before = 0;
    for (int i = 0; i < 30; i++) {
        before = i == 10 ? allocation_count() : before;
        start_call(scene, "/",
                   CALL(.headers = EDDY_HTTP_HEADERS("A", "b"), .timeout = EDDY_SEC(60)), NULL);
        read_head(loop, peer);
        write_text(peer, OK_RESPONSE);
        CHECK_OK(await_done(scene));
    }
    CHECK_EQ(allocation_count(), before);
}

TEST(pool, a_forked_child_makes_its_own_connections)
{
    require_fork(loop);
    struct scene *scene = set_plain_scene(loop, NULL);
    int peer = fill_pool(scene);
    pid_t child = fork_child();
    if (child == 0) {
        fill_pool(scene);
        CHECK_OK(eddy_loop_free(loop));
        _exit(0);
    }
    CHECK_OK(wait_for_child(child));
    CHECK(!is_readable(peer));
    start_call(scene, "/", NULL, NULL);
    read_head(loop, peer);
}
