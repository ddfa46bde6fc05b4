/* What a gateway asks of a call: exact targets, addresses, its own limits, trailers, takeovers. */
#include "peer.h"

#include <stdio.h>

TEST(exact, targets_and_methods_go_as_given)
{
    struct scene *scene = set_scene(loop, NULL);
    start_call(scene, "/unused",
               CALL(.method = "get", .target = "/a/../%zz\xff?#", .omits_default_headers = true),
               NULL);
    int peer = accept_peer(loop, scene->listener);
    const char *head = read_head(loop, peer);
    CHECK_CONTAINS(head, "get /a/../%zz\xff?# HTTP/1.1\r\nHost: 127.0.0.1:");
    CHECK_LACKS(head, "User-Agent");
    write_text(peer, "HTTP/1.1 307 R\r\nLocation: /next\r\nContent-Length: 0\r\n\r\n");
    CHECK_CONTAINS(read_head(loop, peer), "get /next HTTP/1.1\r\n");

    static const char *const bad[] = {"", "/a b", "/a\r\nB: c", "/\x7f"};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        CHECK(!eddy_http_fetch(scene->client, "127.0.0.1:1", CALL(.target = bad[i]), NULL, NULL));
        CHECK_EQ(errno, EINVAL);
    }
}

TEST(addresses, replace_the_urls_and_have_their_own_connections)
{
    struct scene *scene = set_scene(loop, NULL);
    int pooled = fill_pool(scene);
    char address[32];
    snprintf(address, sizeof address, "127.0.0.1:%d", scene->port);
    start_call(scene, "/", CALL(.address = address), NULL);
    write_text(accept_request(scene), OK_RESPONSE);
    CHECK_OK(await_done(scene));
    CHECK(!is_readable(pooled));

    scene->outcome = (struct outcome){0};
    CHECK(eddy_http_fetch(scene->client, peer_url(1, "/"), CALL(.address = address), record_done,
                          &scene->outcome));
    int peer = accept_peer(loop, scene->listener);
    CHECK_CONTAINS(read_head(loop, peer), "\r\nHost: 127.0.0.1:1\r\n");
    write_text(peer, OK_RESPONSE);
    CHECK_OK(await_done(scene));
}

TEST(limits, can_be_set_for_one_call)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, CLIENT(.max_connections = 1));
    start_call(scene, "/", CALL(.silence_timeout = EDDY_SEC(5)), NULL);
    accept_request(scene);
    struct outcome queued = {0}, free = {0};
    const char *url = scene_url(scene, "/");
    eddy_http_fetch(scene->client, url, CALL(.queue_timeout = EDDY_SEC(2)), record_done, &queued);
    eddy_http_fetch(scene->client, url, CALL(.skips_queue = true), record_done, &free);
    write_text(accept_request(scene), OK_RESPONSE);
    RUN_UNTIL_NOW(loop, free.dones);
    RUN_UNTIL(loop, queued.dones);
    CHECK(free.error == 0 && queued.error == -EBUSY && eddy_now(loop) == EDDY_SEC(2));
    RUN_UNTIL(loop, scene->outcome.dones);
    CHECK_CONTAINS(scene->outcome.message, "silent for 5 s");
    CHECK_LE(eddy_now(loop), EDDY_SEC(10));
}

static void trace_interim(eddy_http_call *call, void *arg)
{
    trace("%d:%s", eddy_http_call_status(call), eddy_http_call_header(call, "link"));
}

static void note_end(eddy_http_call *call, void *arg)
{
    const char *name = "", *value = "";
    eddy_http_call_trailer_at(call, 0, &name, &value);
    trace("end:%s=%s", name, value);
    ((struct outcome *)arg)->status = -1;
}

TEST(uploads, go_on_after_the_responses_end_and_take_trailers)
{
    struct scene *scene = set_scene(loop, NULL);
    eddy_http_call *call = start_call(scene, "/", CALL(.method = "PUT", .streams_body = true),
                                      HANDLERS(.end = note_end, .interim = trace_interim));
    int peer = accept_request(scene);
    write_text(peer, "HTTP/1.1 103 E\r\nLink: l\r\n\r\n" CHUNKED "0\r\nA: b\r\n\r\n");
    RUN_UNTIL_NOW(loop, scene->outcome.status);
    settle(loop);
    CHECK_EQ(scene->outcome.dones, 0);
    CHECK_OK(eddy_http_call_add_trailer(call, "Sum", "1"));
    CHECK_EQ(eddy_http_call_add_trailer(call, "Content-Length", "1"), -EINVAL);
    CHECK_OK(eddy_http_call_write(call, "x", 1));
    CHECK_OK(eddy_http_call_end(call));
    CHECK_EQ(eddy_http_call_add_trailer(call, "Late", "1"), -EPIPE);
    CHECK_STR(read_through(loop, peer, "\r\n\r\n"), "1\r\nx\r\n0\r\nSum: 1\r\n\r\n");
    CHECK_OK(await_done(scene));
    CHECK_TRACE("103:l end:A=b");
}

static eddy_stream *taken;
static int refusal;

static void echo(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    eddy_stream_write(stream, data, size);
}

static void take_over(eddy_http_call *call, void *arg)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .data = echo};
    CHECK(!eddy_http_call_upgrade(call, NULL, NULL));
    taken = eddy_http_call_upgrade(call, &handlers, NULL);
    refusal = taken ? 0 : errno;
    CHECK(!eddy_http_call_upgrade(call, &handlers, NULL));
}

static int answer_upgrade(struct scene *scene, const eddy_http_call_options *options,
                          const char *answer)
{
    start_call(scene, "/", options, HANDLERS(.response = take_over));
    int peer = accept_request(scene);
    write_text(peer, answer);
    CHECK_OK(await_done(scene));
    return peer;
}

TEST(takeover, gives_the_connection_with_its_early_input)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct scene *scene = set_scene(loop, CLIENT(.max_connections = 1));
    int peer = answer_upgrade(
        scene, CALL(.headers = EDDY_HTTP_HEADERS("Connection", "Upgrade", "Upgrade", "echo")),
        "HTTP/1.1 101 S\r\nUpgrade: echo\r\n\r\nearly");
    CHECK_STR(read_through(loop, peer, "early"), "early");
    int tunnel = answer_upgrade(scene, CALL(.method = "CONNECT"), "HTTP/1.1 200 OK\r\n\r\n");
    eddy_http_client_close(scene->client);
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(1000)));
    settle(loop);
    write_text(tunnel, "later");
    CHECK_STR(read_through(loop, tunnel, "later"), "later");
}

TEST(takeover, is_refused_where_the_protocol_has_not_changed)
{
    struct scene *scene = set_scene(loop, NULL);
    await_hangup(loop, answer_upgrade(scene, NULL, "HTTP/1.1 101 S\r\nUpgrade: echo\r\n\r\n"));
    CHECK_EQ(refusal, EPROTO);
    answer_upgrade(scene, NULL, OK_RESPONSE);
    CHECK_EQ(refusal, EINVAL);
    CHECK(!eddy_http_call_upgrade(NULL, NULL, NULL));
}
