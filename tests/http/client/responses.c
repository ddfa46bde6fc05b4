/* What the client makes of a response. */
#include "peer.h"

#include <sys/socket.h>

static const struct sample {
    const char *method, *text;
    int status;
    const char *body;
    bool closes;
} samples[] = {
    {"GET", OK_RESPONSE, 200, "ok", false},
    {"HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", 200, "", false},
    {"HEAD", CHUNKED, 200, "", false},
    {"GET", "HTTP/1.1 204 No Content\r\n\r\n", 204, "", false},
    {"GET", "HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\n", 304, "", false},
    {"GET", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 \r\nLink: x\r\n\r\n" OK_RESPONSE, 200, "ok",
     false},
    {"GET", CHUNKED "1;x=y\r\na\r\n01\r\nb\r\n0\r\nT: v\r\n\r\n", 200, "ab", false},
    {"GET", "HTTP/1.1 404\r\nContent-Length: 0\r\n\r\n", 404, "", false},
    {"GET", "HTTP/1.0 200 OK\r\nConnection: keep-alive\r\nContent-Length: 1\r\n\r\nx", 200, "x",
     false},
    {"GET", "HTTP/1.2 200 OK\r\nA: b\r\n c\r\n\t\r\nContent-Length:\r\n 2\r\n\r\n x", 200, " x",
     false},
    {"GET", CHUNKED "0\r\nT: v\r\n w\r\n\r\n", 200, "", false},
    {"GET", "HTTP/1.0 200 OK\r\n\r\nuntil close", 200, "until close", true},
};

static const size_t sample_count = sizeof samples / sizeof *samples;

/* Sends `first` bytes and then `stride` at a time. Returns the connection for the next call. */
static int serve(struct scene *scene, int peer, const struct sample *sample, size_t first,
                 size_t stride)
{
    start_call(scene, "/", CALL(.method = sample->method),
               first % 2 ? HANDLERS(.data = record_data) : NULL);
    read_head(scene->loop, peer);
    size_t size = strlen(sample->text);
    for (size_t at = 0, piece = first; at < size; at += piece, piece = stride) {
        CHECK_EQ(scene->outcome.dones, 0);
        piece = piece < size - at ? piece : size - at;
        CHECK_EQ(write(peer, sample->text + at, piece), piece);
        tick_now(scene->loop);
    }
    if (sample->closes)
        CHECK_OK(close(peer));
    CHECK_OK(await_done(scene));
    CHECK_EQ(scene->outcome.status, sample->status);
    CHECK_STR(scene->outcome.body, sample->body);
    return sample->closes ? fill_pool(scene) : peer;
}

TEST(responses, mean_the_same_split_at_every_byte)
{
    struct scene *scene = set_scene(loop, NULL);
    int peer = fill_pool(scene);
    for (const struct sample *sample = samples; sample < samples + sample_count; sample++) {
        for (size_t first = 1; first <= strlen(sample->text); first++)
            peer = serve(scene, peer, sample, first, SIZE_MAX);
        peer = serve(scene, peer, sample, 1, 1);
    }
}

static int answer_and_close(struct scene *scene, const char *text, size_t size)
{
    start_call(scene, "/", NULL, NULL);
    int peer = accept_request(scene);
    CHECK_EQ(write(peer, text, size), size);
    CHECK_OK(close(peer));
    return await_done(scene);
}

TEST(responses, cut_at_any_byte_are_errors)
{
    static const char *const texts[] = {OK_RESPONSE, CHUNKED "2\r\nab\r\n0\r\nT: v\r\n\r\n"};
    struct scene *scene = set_scene(loop, NULL);
    for (size_t i = 0; i < 2; i++) {
        for (size_t size = 0; size < strlen(texts[i]); size++) {
            CHECK_EQ(answer_and_close(scene, texts[i], size), size ? -EPROTO : -ECONNRESET);
            CHECK_CONTAINS(scene->outcome.message, size ? "ended before" : "without answering");
            CHECK_STR(scene->outcome.body, "");
        }
    }
}

TEST(responses, a_reset_is_not_the_end_of_a_body)
{
    require_socket_errors(loop);
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", NULL, HANDLERS(.data = record_data));
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 200 OK\r\n\r\npart");
    RUN_UNTIL_NOW(loop, scene->outcome.size);
    reset_peer(peer);
    CHECK_EQ(await_done(scene), -ECONNRESET);
}

TEST(responses, that_are_malformed_or_too_large_are_errors)
{
    static const struct {
        const char *text;
        int error;
    } cases[] = {
        {"SSH-2.0-x\r\n", -EPROTO},
        {"HTTP/4.0 200 OK\r\n\r\n", -EPROTO},
        {"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab", -EPROTO},
        {"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", -EPROTO},
        {CHUNKED "zz\r\n", -EPROTO},
        {"HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n", -ENOTSUP},
        {"HTTP/1.1 200 OK\r\nA: 1\r\nB: 2\r\nC: 3\r\n\r\n", -EMSGSIZE},
        {"HTTP/1.1 200 a reason that goes on for longer than the limit on the whole head allows",
         -EMSGSIZE},
        {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", -EMSGSIZE},
        {CHUNKED "4\r\nabcd\r\n1\r\ne", -EMSGSIZE},
        {CHUNKED "4\r\nabcd\r\n0\r\n\r\n", 0},
    };
    struct scene *scene =
        set_scene(loop, CLIENT(.max_header_bytes = 80, .max_headers = 2, .max_body = 4));
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK_EQ(answer_and_close(scene, cases[i].text, strlen(cases[i].text)), cases[i].error);
}

TEST(responses, that_never_end_are_refused_in_bounded_memory)
{
    static const char *const floods[][2] = {
        {"HTTP/1.1 200 ", "a"},
        {"HTTP/1.1 200 OK\r\nA:", " "},
        {"HTTP/1.1 200 OK\r\n", "A:\r\n"},
        {"HTTP/1.1 200 OK\r\nA: b", "\r\n c"},
        {"", "HTTP/1.1 100 \r\n\r\n"},
        {"", "\r\n"},
        {"HTTP/1.1 200 OK\r\n\r\n", "a"},
        {CHUNKED, "0"},
        {CHUNKED "1;", "e"},
        {CHUNKED, "1\r\na\r\n"},
        {CHUNKED "0\r\nA: ", "a"},
    };
    struct scene *scene = set_plain_scene(loop, CLIENT(.max_body = 10000));
    start_call(scene, "/", NULL, NULL);
    write_text(accept_request(scene), "HTTP/1.0 204 \r\n\r\n");
    CHECK_OK(await_done(scene));
    size_t before = live_bytes();
    for (size_t i = 0; i < sizeof floods / sizeof *floods; i++) {
        char filler[4096];
        size_t period = strlen(floods[i][1]), size = sizeof filler / period * period;
        for (size_t at = 0; at < size; at++)
            filler[at] = floods[i][1][at % period];
        start_call(scene, "/", NULL, NULL);
        int peer = accept_request(scene);
        write_text(peer, floods[i][0]);
        for (size_t sent = 0; !scene->outcome.dones; tick_now(loop)) {
            ssize_t more = send(peer, filler + sent % size, size - sent % size, MSG_NOSIGNAL);
            sent += more > 0 ? (size_t)more : 0;
            CHECK_LE(sent, 16 << 20);
            CHECK_LE(live_bytes(), before + (512 << 10));
        }
        CHECK_EQ(scene->outcome.error, -EMSGSIZE);
    }
}

TEST(responses, interim_ones_are_limited)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/", NULL, NULL);
    int peer = accept_request(scene);
    for (int i = 0; i < 101; i++)
        write_text(peer, "HTTP/1.1 102 Processing\r\n\r\n");
    CHECK_EQ(await_done(scene), -EMSGSIZE);
}

static void trace_head(eddy_http_call *call, void *arg)
{
    const char *name, *value;
    trace("%d %s %s", eddy_http_call_status(call), eddy_http_call_reason(call),
          eddy_http_call_header(call, "SET-cookie"));
    for (size_t i = 1; eddy_http_call_header_at(call, i, &name, &value); i++)
        trace("%s=%s", name, value);
    CHECK(!eddy_http_call_trailer(call, "sum"));
}

static void trace_trailer(eddy_http_call *call, int error, const char *message, void *arg)
{
    trace("%s", eddy_http_call_trailer(call, "sum"));
}

TEST(responses, show_their_headers_and_trailers)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call_handlers handlers = {
        .size = sizeof handlers, .response = trace_head, .done = trace_trailer};
    eddy_http_call *call = start_call(scene, "/", NULL, &handlers);
    CHECK_EQ(eddy_http_call_status(call), 0);
    CHECK(!eddy_http_call_header(call, "Set-Cookie"));
    CHECK(eddy_http_call_loop(call) == loop);
    write_text(accept_request(scene),
               "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 201 Made It\r\nTransfer-Encoding: chunked\r\n"
               "Set-Cookie: a\r\nSet-Cookie: b\r\n c\r\n\r\n0\r\nSum: 9\r\n\r\n");
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("201 Made It a Set-Cookie=a Set-Cookie=b   c 9");
}

static void pause_at_head(eddy_http_call *call, void *arg)
{
    eddy_http_call_pause(call);
}

static void pause_at_data(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    record_data(call, data, size, arg);
    eddy_http_call_pause(call);
}

TEST(responses, wait_while_paused)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call =
        start_call(scene, "/", NULL, HANDLERS(.response = pause_at_head, .data = pause_at_data));
    int peer = accept_request(scene);
    write_text(peer, CHUNKED "1\r\na\r\n1\r\nb\r\n0\r\n\r\n");
    for (size_t size = 0; size <= 2; size++) {
        settle(loop);
        CHECK_EQ(scene->outcome.size, size);
        CHECK_EQ(scene->outcome.dones, 0);
        eddy_http_call_resume(call);
    }
    CHECK_OK(await_done(scene));
    CHECK_STR(scene->outcome.body, "ab");

    /* A pause on the last piece doesn't go into the pool with the connection. */
    for (int i = 0; i < 2; i++) {
        settle(loop);
        start_call(scene, "/", NULL, HANDLERS(.data = pause_at_data));
        read_head(loop, peer);
        write_text(peer, "HTTP/1.1 200 OK\r\nContent-Length: 1\r\n\r\nx");
        CHECK_OK(await_done(scene));
    }
}

TEST(responses, a_pause_holds_the_server_back)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call =
        start_call(scene, "/", NULL, HANDLERS(.response = pause_at_head, .data = record_data));
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 200 OK\r\n\r\n");
    size_t sent = 0;
    for (size_t more = 1; more; sent += more) {
        settle(loop);
        more = fill_fd(peer);
        CHECK_LE(sent, 100000000);
    }
    CHECK_EQ(scene->outcome.size, 0);
    CHECK_OK(close(peer));
    eddy_http_call_resume(call);
    CHECK_OK(await_done(scene));
    CHECK_EQ(scene->outcome.size, sent);
}
