/* Large and slow request bodies, and answers that come before their end. */
#include "peer.h"

#include <stdlib.h>
#include <sys/socket.h>

enum {
    LARGE = 16 << 20
};

static eddy_http_call *start_upload(struct scene *scene)
{
    char *body = calloc(1, LARGE);
    eddy_http_call *call =
        start_call(scene, "/", CALL(.method = "POST", .body = body, .body_size = LARGE), NULL);
    free(body);
    return call;
}

TEST(uploads, an_early_answer_survives_a_reset)
{
    static const char *const answers[] = {"HTTP/1.1 413 Too Large\r\nContent-Length: 2\r\n\r\nok",
                                          OK_RESPONSE};
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_plain_scene(loop, NULL);
    for (int round = 0; round < 4; round++) {
        start_upload(scene);
        int peer = accept_peer(loop, scene->listener);
        while (!is_readable(peer))
            tick_now(loop);
        /* With room for more, the client meets the reset by sending, before it reads. */
        if (round / 2)
            CHECK_GE(read(peer, (char[65536]){0}, 65536), 1);
        write_text(peer, answers[round % 2]);
        reset_peer(peer);
        CHECK_OK(await_done(scene));
        CHECK_STR(scene->outcome.body, "ok");
    }
}

TEST(uploads, a_reset_ends_no_body_not_even_a_refusals)
{
    require_socket_errors(loop);
    struct scene *scene = set_plain_scene(loop, NULL);
    for (int has_body = 0; has_body < 2; has_body++) {
        eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = has_body), NULL);
        int peer = accept_request(scene);
        write_text(peer, "HTTP/1.0 413 No\r\n\r\npart");
        RUN_UNTIL_NOW(loop, eddy_http_call_status(call));
        reset_peer(peer);
        CHECK_EQ(await_done(scene), -ECONNRESET);
    }
}

TEST(uploads, an_early_answer_survives_a_write_after_the_reset)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 401 No\r\nContent-Length: 0\r\n\r\n");
    reset_peer(peer);
    CHECK_GE(eddy_http_call_write(call, "more", 4), 0);
    CHECK_OK(await_done(scene));
    CHECK_EQ(scene->outcome.status, 401);
}

TEST(uploads, go_on_after_an_early_success)
{
    struct scene *scene = set_scene(loop, NULL);
    start_upload(scene);
    int peer = accept_peer(loop, scene->listener);
    write_text(peer, OK_RESPONSE "\r\n");
    static char bytes[65536];
    for (size_t size = 0; size < LARGE; tick_now(loop)) {
        ssize_t got = read(peer, bytes, sizeof bytes);
        CHECK(got > 0 || (got < 0 && errno == EAGAIN));
        size += got > 0 ? (size_t)got : 0;
    }
    CHECK_OK(await_done(scene));
}

TEST(uploads, can_be_written_after_an_early_success)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
    int peer = accept_request(scene);
    write_text(peer, OK_RESPONSE);
    RUN_UNTIL_NOW(loop, eddy_http_call_status(call));
    settle(loop);
    CHECK_OK(eddy_http_call_write(call, "a", 1));
    CHECK_OK(eddy_http_call_end(call));
    CHECK_OK(await_done(scene));
    read_through(loop, peer, "1\r\na\r\n0\r\n\r\n");
    start_call(scene, "/again", NULL, NULL);
    CHECK_CONTAINS(read_head(loop, peer), "GET /again ");
}

TEST(uploads, that_are_cut_after_an_early_success_fail)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, NULL);
    /* Left to grow, the receive buffers on both sides of a filter's relay could hold it all. */
    int room = 65536;
    CHECK_OK(setsockopt(scene->listener, SOL_SOCKET, SO_RCVBUF, &room, sizeof room));
    for (int is_silent = 0; is_silent < 2; is_silent++) {
        eddy_http_call *call = start_upload(scene);
        int peer = accept_peer(loop, scene->listener);
        CHECK_OK(setsockopt(peer, SOL_SOCKET, SO_RCVBUF, &room, sizeof room));
        write_text(peer, OK_RESPONSE);
        RUN_UNTIL_NOW(loop, eddy_http_call_status(call));
        settle(loop);
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(1)));
        if (!is_silent)
            reset_peer(peer);
        RUN_UNTIL(loop, scene->outcome.dones);
        CHECK_EQ(scene->outcome.error, is_silent ? -ETIMEDOUT : -ECONNRESET);
        CHECK_EQ(scene->outcome.status, 200);
    }
}

TEST(uploads, that_are_given_up_end_with_a_reset)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
    int peer = accept_request(scene);
    CHECK_OK(eddy_http_call_write(call, "a", 1));
    read_through(loop, peer, "a\r\n");
    eddy_http_call_cancel(call);
    RUN_UNTIL_NOW(loop, is_readable(peer));
    CHECK_EQ(read(peer, (char[8]){0}, 8), -1);
    CHECK_EQ(errno, ECONNRESET);
}

static void write_more(eddy_loop *loop, eddy_timer timer, void *call)
{
    CHECK_OK(eddy_http_call_write(call, "a", 1));
}

TEST(uploads, a_write_as_the_silence_timeout_passes_is_in_time)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, CLIENT(.silence_timeout = EDDY_SEC(10)));
    eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
    CHECK(eddy_add_timer(loop, EDDY_SEC(9), write_more, call));
    accept_request(scene);
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(10)));
    settle(loop);
    CHECK_EQ(scene->outcome.dones, 0);
}

TEST(uploads, a_server_that_stops_reading_times_out)
{
    static const char piece[65536];
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
    accept_request(scene);
    /* A relay's sockets take their share too. */
    for (size_t size = 0; size < (is_filtered() ? 3U : 1U) * LARGE; size += sizeof piece)
        CHECK_GE(eddy_http_call_write(call, piece, sizeof piece), 0);
    RUN_UNTIL(loop, scene->outcome.dones);
    CHECK_EQ(scene->outcome.error, -ETIMEDOUT);
}

TEST_ONCE(uploads, one_chunk_may_be_larger_than_a_streams_cap)
{
    size_t size = EDDY_STREAM_CAP + 1;
    char *body = calloc(1, size);
    struct scene *scene = set_scene(eddy_loop_new(NULL), NULL);
    for (int writes_again = 0; writes_again < 2; writes_again++) {
        eddy_http_call *call = start_call(scene, "/", CALL(.streams_body = true), NULL);
        CHECK_EQ(eddy_http_call_write(call, body, size), EDDY_STREAM_FULL);
        CHECK_EQ(writes_again ? eddy_http_call_write(call, body, 1) : eddy_http_call_end(call),
                 writes_again ? -ENOBUFS : 0);
        eddy_http_call_cancel(call);
        await_done(scene);
    }
    free(body);
    CHECK_OK(eddy_loop_free(scene->loop));
}
