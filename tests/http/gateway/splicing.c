/* Long bodies of known length, which pass inside the kernel where they can. */
#include "scene.h"

#include "../../net/peer.h"

#include <fcntl.h>
#include <sys/socket.h>

enum {
    PIECE = 50000,
    PIECES = 6,
};

#define LENGTH "300000"
#define UPLOAD HEAD_OF("PUT /") "Content-Length: " LENGTH "\r\n\r\n"
#define ANSWER "HTTP/1.1 200 OK\r\nContent-Length: " LENGTH "\r\n\r\n"

static bool has_kernel_pipe;

static void look_for_pipe(int fd)
{
#ifdef F_GETPIPE_SZ
    has_kernel_pipe |= fcntl(fd, F_GETPIPE_SZ) > 64 * 1024;
#endif
}

static void begin(eddy_loop *loop)
{
#ifndef F_GETPIPE_SZ
    skip_test("only Linux splices");
#endif
    require_no_filters("splicing");
    set_scene(loop, &(eddy_http_client_options){.max_connections = 1});
    scene.options.queue_timeout = EDDY_FOREVER;
}

/* Passes `count` pieces of a body. `after` goes in one write with the last. */
static void pass_body(int from, int to, size_t count, const char *after)
{
    static char piece[PIECE + 100];
    for (size_t at = 0; at < count * PIECE;) {
        size_t end = at + PIECE, extra = end == count * PIECE ? strlen(after) : 0;
        memcpy(piece, pattern(at), PIECE);
        memcpy(piece + PIECE, after, strlen(after) + 1);
        CHECK_EQ(write(from, piece, PIECE + extra), PIECE + extra);
        for (; at < end; tick_now(rig.loop))
            CHECK(read_pattern(to, &at));
        CHECK_EQ(at, end);
    }
    for_each_new_fd(look_for_pipe);
    CHECK(has_kernel_pipe);
}

TEST(splicing, stops_at_an_upload_s_end)
{
    begin(loop);
    int client = client_saying(UPLOAD), upstream = accept_request();
    pass_body(client, upstream, PIECES, GET("/next"));
    say(upstream, UPSTREAM_OK);
    EXPECT(client, OK(2) "ok");
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n"), "GET /next HTTP/1.1\r\n");
}

TEST(splicing, ends_a_response_which_is_logged_and_keeps_both_connections)
{
    begin(loop);
    int client = client_saying(GET("/")), upstream = accept_request();
    say(upstream, ANSWER);
    EXPECT(client, ANSWER);
    pass_body(upstream, client, PIECES, "");
    SETTLE_UNTIL(scene.finishes);
    CHECK(!scene.error && scene.summary.body_bytes_sent == (uint64_t)PIECES * PIECE);
    say(client, GET("/next"));
    CHECK_CONTAINS(hear_until(upstream, "\r\n\r\n"), "GET /next HTTP/1.1\r\n");
}

TEST(splicing, never_takes_what_follows_a_response_for_the_next)
{
    begin(loop);
    int client = client_saying(GET("/")), upstream = accept_request();
    int waiting = client_saying(GET("/next"));
    say(upstream, ANSWER);
    EXPECT(client, ANSWER);
    pass_body(upstream, client, PIECES, OK(5) "wrong");
    say(accept_request(), UPSTREAM_OK);
    EXPECT(waiting, OK(2) "ok");
}

TEST(splicing, shows_a_cut_and_sends_no_upload_twice)
{
    begin(loop);
    int client = client_saying(GET("/")), upstream = accept_request();
    say(upstream, UPSTREAM_OK);
    EXPECT(client, OK(2) "ok");
    say(client, UPLOAD);
    hear_until(upstream, "\r\n\r\n");
    pass_body(client, upstream, 2, "");
    reset(upstream);
    CHECK_CONTAINS(hear_until(client, "HTTP/1.1 502 "), "HTTP/1.1 502 ");
}

TEST(splicing, counts_as_progress_for_both_sides_time_limits)
{
    begin(loop);
    scene.options.silence_timeout = EDDY_SEC(20);
    int client = client_saying(UPLOAD), upstream = accept_request();
    pass_body(client, upstream, 2, "");
    for (int i = 2; i < PIECES; i++) {
        pass_time(EDDY_SEC(19));
        has_kernel_pipe = false;
        pass_body(client, upstream, 1, "");
    }
    say(upstream, UPSTREAM_OK);
    EXPECT(client, OK(2) "ok");
}
