/* The server as an object of its loop: making, freeing, dumps, stall reports and lack of memory. */
#include "rig.h"

#include <eddy/memory.h>

#include <poll.h>
#include <sys/socket.h>

TEST(server, names_what_is_wrong_with_its_arguments)
{
    eddy_http_server *http = eddy_http_server_new(eddy_listen(loop, "127.0.0.1:x", NULL), NULL);
    CHECK_EQ(eddy_http_server_on_request(http, keep, NULL), -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "127.0.0.1:x");
    eddy_server *socket = eddy_listen(loop, "0", NULL);
    CHECK(!eddy_http_server_new(socket, OPTIONS(.idle_timeout = -1)) && errno == EINVAL);
    CHECK(!eddy_http_server_new(socket, &(eddy_http_server_options){0}) && errno == EINVAL);
}

TEST_ONCE(server, takes_null_everywhere)
{
    CHECK(!eddy_http_server_new(eddy_listen(eddy_loop_new("epol"), "0", NULL), NULL));
    CHECK(!eddy_http_server_emitter(NULL));
    CHECK_CONTAINS(eddy_last_error(), "epol");
    eddy_http_server_shutdown(NULL, 0);

    const char *const texts[] = {
        eddy_http_method(NULL),  eddy_http_target(NULL),       eddy_http_path(NULL),
        eddy_http_host(NULL),    eddy_http_decoded_path(NULL), eddy_http_peer_address(NULL),
        eddy_http_version(NULL),
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        CHECK_STR(texts[i], "");
    CHECK(!eddy_http_query(NULL, "a") && !eddy_http_query_at(NULL, 0, NULL, NULL));
    CHECK(!eddy_http_header(NULL, "a") && !eddy_http_header_at(NULL, 0, NULL, NULL));
    CHECK(!eddy_http_trailer(NULL, "a") && !eddy_http_trailer_at(NULL, 0, NULL, NULL));
    CHECK(!eddy_http_response_of(NULL) && !eddy_http_loop(NULL) && !eddy_http_stream(NULL));
    CHECK(!eddy_http_offered_upgrade(NULL) && !eddy_http_upgrade(NULL, "a", NULL, NULL, NULL));
    eddy_http_pause(NULL);
    eddy_http_resume(NULL);
    eddy_http_set_max_body(NULL, 0);
    eddy_http_set_min_body_rate(NULL, 0);
    eddy_http_abort(NULL);

    const int results[] = {
        eddy_http_set_handlers(NULL, &tracing_body, NULL),
        eddy_http_read_body(NULL, NULL, NULL),
        eddy_http_write_head(NULL, 200, NULL),
        eddy_http_add_header(NULL, "A", "b"),
        eddy_http_set_reason(NULL, "a"),
        eddy_http_add_trailer(NULL, "A", "b"),
        eddy_http_write(NULL, "a", 1),
        eddy_http_printf(NULL, "a"),
        eddy_http_end(NULL, "a", 1),
        eddy_http_end_text(NULL, NULL),
        eddy_http_end_owned(NULL, "a", 1, eddy_free, eddy_alloc(1)),
        eddy_http_send_file(NULL, -1, 0, 0),
    };
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        CHECK_EQ(results[i], -EINVAL);
    CHECK_LACKS(eddy_last_error(), "epol");
}

static void try_to_take_over(eddy_stream *stream, void *arg)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers};
    CHECK_EQ(eddy_stream_set_handlers(stream, &handlers, NULL), -EBUSY);
    CHECK_EQ(eddy_stream_pipe(stream, stream, 0), -EBUSY);
    trace("refused");
}

static void trace_closed(eddy_http_server *server, void *arg)
{
    trace("server");
}

TEST(server, is_the_one_owner_of_its_socket_and_connections)
{
    serve(loop, answer_path, NULL);
    CHECK(!eddy_http_server_new(rig.socket, NULL) && errno == EBUSY);
    eddy_off_all(eddy_server_emitter(rig.socket), NULL);
    CHECK_OK(eddy_server_on_connection(rig.socket, try_to_take_over, NULL));
    CHECK_OK(eddy_http_server_on_close(rig.http, trace_closed, NULL));
    CHECK_STR(answer_to(GET("/")), OK(1) "/");
    eddy_server_close(rig.socket);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("refused server");
}

static void close_stream(eddy_stream *stream, void *arg)
{
    eddy_stream_close(stream);
}

TEST(server, hears_when_the_program_closes_a_connection)
{
    serve(loop, keep, NULL);
    int client = client_saying(GET("/"));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    eddy_server_each_connection(rig.socket, close_stream, NULL);
    CHECK_STR(hear_all(client), "");
    CHECK_TRACE("close:canceled");
}

static void trace_request(void *request, void *arg)
{
    trace("%s", eddy_http_path(request));
}

TEST(server, is_an_emitter)
{
    serve(loop, answer_path, NULL);
    CHECK_OK(eddy_once(eddy_http_server_emitter(rig.http), "request", trace_request, NULL));
    answer_to(GET("/a") GET("/b"));
    CHECK_TRACE("/a");
}

static void trace_body(eddy_http_request *request, eddy_http_response *response, const char *body,
                       size_t size, void *arg)
{
    trace("body:%s", body ? body : "none");
}

TEST(server, freeing_the_loop_gives_close_notices)
{
    serve(loop, keep, NULL);
    CHECK_OK(eddy_http_server_on_close(rig.http, trace_closed, NULL));
    client_saying("");
    client_saying("GET /par");
    client_saying(POST_OF(2) "a");
    SETTLE_UNTIL(rig.request);
    CHECK_OK(eddy_http_read_body(rig.request, trace_body, NULL));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("body:none close:canceled server");
}

TEST(server, freeing_the_loop_reports_no_loss_that_a_handler_hears_of)
{
    serve(loop, keep, NULL);
    client_saying(GET("/"));
    CHECK_OK(eddy_http_set_handlers(rig.request, &tracing_fate, NULL));
    CHECK_GE(eddy_http_write(rig.response, repeated("", "x", 15 << 20, ""), 15 << 20), 0);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("close:canceled");
}

TEST(server, is_in_the_dump)
{
    serve(loop, keep, NULL);
    client_saying("");
    client_saying("GET /par");
    client_saying(GET("/waiting"));
    SETTLE_UNTIL(rig.request);
    const char *dump = dump_of(loop);
    CHECK_CONTAINS(dump,
                   repeated("http server on ", eddy_server_address(rig.socket), 1, ": keep\n"));
    CHECK_CONTAINS(dump, ", idle\n");
    CHECK_CONTAINS(dump, ", reading a head\n");
    CHECK_CONTAINS(dump, ", GET /waiting, not yet answered\n");
}

static void slow_body(eddy_http_request *request, eddy_http_response *response, const char *body,
                      size_t size, void *arg)
{
    work_for(EDDY_MS(12));
    eddy_http_end(response, NULL, 0);
}

static void slow_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    work_for(EDDY_MS(12));
    eddy_http_read_body(request, slow_body, NULL);
}

static void trace_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (stall->fn == (eddy_any_fn)slow_request || stall->fn == (eddy_any_fn)slow_body)
        trace("[%s]", stall->kind);
}

TEST(server, stall_reports_name_the_handler)
{
    serve(loop, slow_request, NULL);
    CHECK_OK(eddy_report_stalls(loop, EDDY_MS(10), trace_stall, NULL));
    answer_to(GET("/"));
    CHECK_TRACE("[request] [request body]");
}

static int unended;

static void answer_in_full(eddy_http_request *request, eddy_http_response *response,
                           const char *body, size_t size, void *arg)
{
    eddy_http_write_head(response, 200, EDDY_HTTP_HEADERS("A", "b"));
    eddy_http_set_reason(response, "OK");
    eddy_http_printf(response, "%600s", body ? body : "");
    eddy_http_add_trailer(response, "T", "v");
    eddy_http_end_text(response, "!");
    unended--;
}

static void read_later(eddy_loop *loop, void *request)
{
    if (eddy_http_read_body(request, answer_in_full, NULL))
        answer_in_full(request, eddy_http_response_of(request), NULL, 0, NULL);
}

static void defer_reading(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    unended++;
    if (eddy_defer(rig.loop, read_later, request))
        read_later(rig.loop, request);
}

/* Returns true if an allocation failed. */
static bool serve_short_of_memory(void (*start_failing)(size_t successes), size_t successes)
{
    eddy_loop *loop = rig.loop = eddy_loop_new(NULL);
    eddy_server *socket = eddy_listen(loop, "0", NULL);
    CHECK(socket);
    start_failing(successes);
    if (eddy_http_server_on_request(eddy_http_server_new(socket, NULL), defer_reading, NULL)) {
        CHECK_EQ(errno, ENOMEM);
    } else {
        int client = connect_to_loopback(eddy_server_port(socket));
        await_fd(client, POLLOUT);
        write_text(client, CHUNKED_POST "1\r\na\r\n0\r\nT: v\r\n\r\n" LAST("/?q"));
        for (int i = 0; i < 5; i++)
            settle();
        CHECK_EQ(unended, 0);
        reset(client);
    }
    bool failed = stop_failing_allocations();
    CHECK_OK(eddy_loop_free(loop));
    return failed;
}

TEST(server, survives_each_failed_allocation)
{
    size_t before = live_blocks(), count = 0;
    while (serve_short_of_memory(fail_one_allocation, count)) {
        serve_short_of_memory(fail_all_allocations, count++);
        CHECK_EQ(live_blocks(), before);
    }
    CHECK_GE(count, 15);
}
