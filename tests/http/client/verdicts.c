/* Before a timeout, an error or the reuse of a connection, what has arrived is looked at. */
#include "peer.h"

#include <sys/socket.h>

/* Sends a whole response that fills the kernel's queues, and returns the size of its body. */
static size_t send_all_that_fits(int peer)
{
    static const char piece[4096];
    size_t size = 0;
    write_text(peer, "HTTP/1.1 200 OK\r\n\r\n");
    for (ssize_t sent; (sent = write(peer, piece, sizeof piece)) > 0;)
        size += (size_t)sent;
    CHECK_OK(shutdown(peer, SHUT_WR));
    return size;
}

TEST(verdicts, a_large_response_that_came_while_the_program_was_away_is_in_time)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_plain_scene(loop, CLIENT(.silence_timeout = EDDY_SEC(5)));
    start_call(scene, "/", CALL(.timeout = EDDY_SEC(5)), HANDLERS(.data = record_data));
    size_t size = send_all_that_fits(accept_request(scene));
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(100)));
    CHECK_OK(await_done(scene));
    CHECK_EQ(scene->outcome.size, size);
}

static void pause_each_time(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    record_data(call, data, size, arg);
    eddy_http_call_pause(call);
}

static void pass_time(eddy_loop *loop)
{
    for (int i = 0; i < 3; i++) {
        settle(loop);
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(100)));
    }
    settle(loop);
}

TEST(verdicts, what_has_arrived_reaches_a_paused_call_before_its_timeout)
{
    static const char *const endings[] = {"0\r\n\r\n", ""};
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (int i = 0; i < 2; i++) {
        struct scene *scene = set_scene(loop, NULL);
        eddy_http_call *call =
            start_call(scene, "/", CALL(.timeout = EDDY_SEC(5)), HANDLERS(.data = pause_each_time));
        int peer = accept_request(scene);
        write_text(peer, CHUNKED "1\r\na\r\n1\r\nb\r\n");
        write_text(peer, endings[i]);
        RUN_UNTIL_NOW(loop, scene->outcome.size);
        for (size_t size = 1; size <= 2; size++) {
            pass_time(loop);
            CHECK_EQ(scene->outcome.size, size);
            CHECK_EQ(scene->outcome.dones, 0);
            eddy_http_call_resume(call);
        }
        CHECK_OK(eddy_run(loop));
        CHECK_EQ(scene->outcome.error, i ? -ETIMEDOUT : 0);
    }
}

TEST(verdicts, a_paused_call_with_nothing_waiting_times_out)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call_pause(start_call(scene, "/", CALL(.timeout = EDDY_SEC(5)), NULL));
    accept_request(scene);
    pass_time(loop);
    CHECK_EQ(await_done(scene), -ETIMEDOUT);
}

TEST(verdicts, a_flood_does_not_put_the_timeout_off)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", CALL(.timeout = EDDY_SEC(5)), HANDLERS(.data = record_data));
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 200 OK\r\n\r\n");
    for (int i = 0; !scene->outcome.dones; i++) {
        send(peer, (char[65536]){0}, 65536, MSG_NOSIGNAL);
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(1)));
        tick_now(loop);
        CHECK_LE(i, 100);
    }
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
}

TEST(verdicts, an_upload_that_moves_only_in_the_kernel_is_not_silence)
{
    static const char body[8 << 20];
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_plain_scene(loop, CLIENT(.silence_timeout = EDDY_SEC(10)));
    start_call(scene, "/", CALL(.method = "PUT", .body = body, .body_size = sizeof body), NULL);
    int peer = accept_peer(loop, scene->listener);
    for (int i = 0; i < 8; i++) {
        for (int piece = 0; piece < 2; piece++) {
            RUN_UNTIL_NOW(loop, is_readable(peer));
            CHECK_GE(read(peer, (char[131072]){0}, 131072), 1);
        }
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(4)));
        settle(loop);
        CHECK_EQ(scene->outcome.dones, 0);
    }
}

TEST(verdicts, an_answer_reaches_a_paused_call_before_the_reset_behind_it)
{
    static const char *const answers[] = {"HTTP/1.1 413 No\r\nContent-Length: 2\r\n\r\nok",
                                          "HTTP/1.1 413 No\r\nContent-Length: 3\r\n\r\nok"};
    struct scene *scene = set_scene(loop, NULL);
    for (int is_cut = 0; is_cut < 2; is_cut++) {
        eddy_http_call *call =
            start_call(scene, "/", CALL(.streams_body = true), HANDLERS(.data = record_data));
        eddy_http_call_pause(call);
        int peer = accept_request(scene);
        write_text(peer, answers[is_cut]);
        reset_peer(peer);
        CHECK_GE(eddy_http_call_write(call, "more", 4), 0);
        settle(loop);
        CHECK_EQ(scene->outcome.dones, 0);
        eddy_http_call_resume(call);
        CHECK_EQ(await_done(scene), is_cut ? -ECONNRESET : 0);
        CHECK_STR(scene->outcome.body, "ok");
    }
}

TEST(verdicts, a_pooled_connection_is_checked_before_it_is_used)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (int fate = 0; fate < 4; fate++) {
        struct scene *scene = set_plain_scene(loop, NULL);
        int peer = fill_pool(scene);
        if (fate == 0)
            CHECK_OK(shutdown(peer, SHUT_WR));
        else if (fate == 1)
            reset_peer(peer);
        else if (fate == 2)
            write_text(peer, "HTTP/1.1 408 Timeout\r\n\r\n");
        else
            CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(30)));
        start_call(scene, "/", CALL(.method = fate == 2 ? "GET" : "POST"), NULL);
        write_text(accept_request(scene), OK_RESPONSE);
        CHECK_OK(await_done(scene));
        CHECK_EQ(scene->outcome.status, 200);
    }
}

static void post_next(eddy_http_call *call, int error, const char *message, void *scene)
{
    start_call(scene, "/", CALL(.method = "POST"), NULL);
}

TEST(verdicts, a_post_from_done_sees_the_end_behind_the_last_response)
{
    struct scene *scene = set_plain_scene(loop, NULL);
    CHECK(eddy_http_fetch(scene->client, scene_url(scene, "/"), NULL, post_next, scene));
    int peer = accept_request(scene);
    write_text(peer, OK_RESPONSE);
    CHECK_OK(close(peer));
    write_text(accept_request(scene), OK_RESPONSE);
    CHECK_OK(await_done(scene));
}
