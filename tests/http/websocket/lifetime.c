/* Freeing, forking, inspection, misuse and failed allocations. */
#include "peer.h"

TEST_ROLES(lifetime, ends_with_1001_when_the_loop_is_freed)
{
    require_no_filters("a relay needs the loop");
    int peer = open_peer("");
    CHECK_OK(eddy_websocket_group_add(eddy_websocket_group_new(loop), ws.socket));
    send_frame(peer, FIRST_TEXT, BYTES("unfinished"));
    CHECK_OK(eddy_websocket_send_text(ws.socket, "last"));
    if (ws.is_client)
        begin_connecting();
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(ws.closes, 1 + ws.is_client);
    CHECK_EQ(ws.error, -ECANCELED);
    CHECK((rig.loop = eddy_loop_new(NULL)));
    expect_frame(peer, TEXT, BYTES("last"));
    expect_frame(peer, CLOSE, BYTES("\x03\xe9"));
    CHECK_OK(eddy_loop_free(rig.loop));
}

TEST_ROLES(lifetime, reports_output_whose_loss_no_handler_hears_of)
{
    require_no_filters("a relay needs the loop");
    ws.handlers.close = NULL;
    fill(open_peer(""));
    CHECK_EQ(eddy_loop_free(loop), -ECANCELED);
}

TEST_ROLES(lifetime, is_not_ended_by_a_forked_child)
{
    require_fork(loop);
    require_no_filters("a relay needs the loop");
    int peer = open_peer("");
    for (int takes_over = 0; takes_over < 2; takes_over++) {
        pid_t child = fork_child();
        if (!child) {
            CHECK_OK(takes_over ? eddy_loop_after_fork(loop) : 0);
            _exit(eddy_loop_free(loop) != 0);
        }
        CHECK_OK(wait_for_child(child));
    }
    CHECK_OK(eddy_websocket_send_text(ws.socket, "still here"));
    expect_frame(peer, TEXT, BYTES("still here"));
}

static void abort_it(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                     size_t size)
{
    eddy_websocket_pause(socket);
    eddy_websocket_abort(socket);
    CHECK_STR(data, "a");
}

TEST_ROLES(lifetime, may_be_ended_by_a_handler)
{
    ws.then = abort_it;
    char bytes[32], *end = put_frame(put_frame(bytes, TEXT, BYTES("a")), TEXT, BYTES("b"));
    send_bytes(open_peer(""), bytes, (size_t)(end - bytes));
    expect_close(-ECANCELED, 1006);
    CHECK_TRACE("text:a");
}

TEST(lifetime, of_an_idle_socket_costs_two_blocks)
{
    require_no_filters("a relay has memory of its own");
    be_server(loop);
    ws.then = echo;
    size_t before = 0;
    for (int i = 0; i <= 40; i++) {
        int peer = open_peer("");
        send_frame(peer, FIRST_TEXT, BYTES("a"));
        send_frame(peer, LAST_PART, BYTES("b"));
        expect_frame(peer, TEXT, BYTES("ab"));
        before = i ? before : live_blocks();
    }
    /* The socket and its stream. Some backends have a block for each descriptor. */
    CHECK_LE(live_blocks() - before, strncmp(eddy_loop_backend(loop), "libev", 5) ? 100 : 140);
}

static void dawdle(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size)
{
    work_for(EDDY_MS(3));
}

static void note_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (stall->fn == (eddy_any_fn)ws.handlers.message)
        trace("%s", stall->kind);
}

TEST_ROLES(inspection, shows_sockets_and_their_stalls)
{
    int peer = open_peer("");
    CHECK_CONTAINS(dump_of(loop), "websocket on fd ");
    CHECK(eddy_websocket_loop(ws.socket) == loop);
    eddy_websocket_set_arg(ws.socket, &peer);
    CHECK(eddy_websocket_arg(ws.socket) == &peer);
    ws.then = dawdle;
    CHECK_OK(eddy_report_stalls(loop, EDDY_MS(2), note_stall, NULL));
    send_frame(peer, TEXT, BYTES("a"));
    SETTLE_UNTIL(ws.messages);
    CHECK_TRACE("text:a websocket message");
}

TEST(misuse, is_refused_and_a_null_keeps_its_cause)
{
    be_server(loop);
    open_peer("");
    CHECK_EQ(eddy_websocket_send(ws.socket, (eddy_websocket_type)9, BYTES("a")), -EINVAL);
    CHECK_EQ(eddy_websocket_send_text(ws.socket, NULL), -EINVAL);
    eddy_loop *other = eddy_loop_new(NULL);
    CHECK_EQ(eddy_websocket_group_add(eddy_websocket_group_new(other), ws.socket), -EINVAL);
    CHECK_OK(eddy_loop_free(other));

    eddy_http_client *client = eddy_http_client_new(loop, NULL);
    eddy_websocket *none = eddy_websocket_connect(client, "ftp://127.0.0.1", NULL, NULL, NULL);
    CHECK_EQ(eddy_websocket_send_text(none, "a"), -ENOTSUP);
    CHECK_EQ(eddy_websocket_ping(none, NULL, 0), -ENOTSUP);
    CHECK_EQ(eddy_websocket_close(none, 1000, NULL), -ENOTSUP);
    eddy_websocket_pause(none);
    eddy_websocket_resume(none);
    eddy_websocket_abort(none);
    eddy_websocket_set_arg(none, NULL);
    eddy_websocket_group_remove(NULL, none);
    eddy_websocket_group_free(NULL);
    CHECK(!eddy_websocket_queued(none) && !*eddy_websocket_protocol(none) &&
          !eddy_websocket_is_compressed(none) && !eddy_websocket_stream(none) &&
          !eddy_websocket_loop(none) && !eddy_websocket_arg(none) &&
          !eddy_websocket_group_size(NULL) && !eddy_websocket_group_new(NULL) &&
          !eddy_websocket_is_requested(NULL) && !eddy_websocket_accept(NULL, NULL, NULL, NULL) &&
          !eddy_websocket_connect(NULL, "ws://127.0.0.1", NULL, NULL, NULL));
    CHECK_EQ(eddy_websocket_group_send(NULL, NULL, EDDY_WEBSOCKET_TEXT, BYTES("a")), -EINVAL);
}

/* A client and a server talk through a group. Each message must come in order, or a failure. */
static struct talk {
    eddy_websocket_group *group;
    int open, heard;
    bool is_clean;
} talk;

enum {
    TALK_COUNT = 3
};

static const char *talk_text(int index)
{
    return repeated(index % 2 ? "odd" : "even", "x", index == 1 ? 70000 : 100, "");
}

static void relay(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size,
                  void *arg)
{
    CHECK_OK(eddy_websocket_group_send(talk.group, NULL, type, data, size));
}

static void check_echo(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                       size_t size, void *arg)
{
    CHECK(strcmp(data, talk_text(talk.heard++)) == 0);
    if (talk.heard < TALK_COUNT)
        eddy_websocket_send_text(socket, talk_text(talk.heard));
    else
        eddy_websocket_close(socket, 1000, "done");
}

static void end_talk(eddy_websocket *socket, int error, int code, const char *reason, void *arg)
{
    talk.open--;
    talk.is_clean &= !error && code == 1000;
}

static void accept_talk(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    static const eddy_websocket_handlers handlers = {sizeof handlers, relay, .close = end_talk};
    eddy_websocket *socket = eddy_websocket_accept(request, &ws.options, &handlers, NULL);
    talk.open += socket != NULL;
    eddy_websocket_group_add(talk.group, socket);
}

static bool talk_with_failure(size_t successes)
{
    static const eddy_websocket_handlers handlers = {sizeof handlers, check_echo,
                                                     .close = end_talk};
    eddy_loop *loop = eddy_loop_new(NULL);
    serve(loop, accept_talk, NULL);
    talk = (struct talk){.group = eddy_websocket_group_new(loop), .is_clean = true};
    eddy_http_client *client = eddy_http_client_new(loop, NULL);
    fail_one_allocation(successes);
    eddy_websocket *socket = eddy_websocket_connect(client, eddy_server_address(rig.socket),
                                                    &ws.options, &handlers, NULL);
    talk.open = socket != NULL;
    eddy_websocket_send_text(socket, talk_text(0));
    while (talk.open)
        eddy_tick(loop, EDDY_MS(100));
    bool has_failed = stop_failing_allocations();
    CHECK(has_failed || talk.is_clean);
    CHECK(!socket || !talk.is_clean || talk.heard == TALK_COUNT);
    eddy_loop_free(loop);
    return has_failed;
}

TEST(allocations, may_each_fail)
{
    require_no_filters("the client has none");
    ws.options = (eddy_websocket_options){sizeof ws.options, .protocols = "a"};
    for (int compression = 0; compression <= 2 * HAVE_ZLIB; compression++) {
        ws.options.compression = (eddy_websocket_compression)compression;
        size_t successes = 0;
        while (talk_with_failure(successes))
            successes++;
        CHECK_GE(successes, 20);
    }
}
