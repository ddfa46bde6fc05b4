/* Handing streams to the HTTP server. */
#include "rig.h"

#include <eddy/http_server.h>

static const char request[] = "GET /hello HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n";

static void say_path(eddy_http_request *asked, eddy_http_response *response, void *arg)
{
    (void)arg;
    eddy_http_end(response, eddy_http_path(asked), strlen(eddy_http_path(asked)));
}

static void trace_server_close(eddy_http_server *server, void *arg)
{
    (void)server, (void)arg;
    trace("server-close");
}

static eddy_http_server *standalone(eddy_loop *loop)
{
    eddy_http_server *server = eddy_http_server_standalone(loop, NULL);
    CHECK_OK(eddy_http_server_on_request(server, say_path, NULL));
    CHECK_OK(eddy_http_server_on_close(server, trace_server_close, NULL));
    return server;
}

TEST(http, a_standalone_server_serves_pairs_in_memory_until_its_shutdown)
{
    eddy_http_server *server = standalone(loop);
    CHECK_CONTAINS(dump_of(loop), "http server, not listening");
    eddy_stream *pair[2];
    for (int i = 0; i < 2; i++) {
        struct record seen = {0};
        CHECK_OK(eddy_stream_pair(loop, pair));
        CHECK_OK(eddy_http_server_add_stream(server, pair[0]));
        CHECK_EQ(eddy_http_server_add_stream(server, pair[0]), -EBUSY);
        CHECK_OK(eddy_stream_set_handlers(pair[1], &recording, &seen));
        CHECK_OK(eddy_stream_printf(pair[1], "%s", request));
        eddy_stream_end(pair[1]);
        CHECK_OK(eddy_run(loop));
        CHECK_CONTAINS(seen.text, "\r\n\r\n/hello");
        CHECK(seen.closes && !seen.errors);
    }
    eddy_http_server_shutdown(server, EDDY_SEC(1000));
    CHECK_OK(eddy_stream_pair(loop, pair));
    CHECK_EQ(eddy_http_server_add_stream(server, pair[0]), -EPIPE);
    CHECK_TRACE("");
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("server-close");
}

static void sniff(eddy_stream *stream, const char *data, size_t size, void *server)
{
    CHECK_OK(eddy_stream_unread(stream, data, size));
    CHECK_OK(eddy_http_server_add_stream(server, stream));
}

TEST(http, a_sniffed_connection_is_served_from_its_first_byte)
{
    static const eddy_stream_handlers sniffing = {.size = sizeof sniffing, .data = sniff};
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &sniffing, standalone(loop));
    CHECK_OK(eddy_stream_read_exactly(stream, 4, 0));
    write_text(pair.far, request);
    CHECK_CONTAINS(next_text(loop, pair.far), "\r\n\r\n/hello");
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("server-close");
}

/* A filter that reads one pipe, below it, and writes another. */
static int open_joint(eddy_filter *filter, void *state, void *out)
{
    (void)filter;
    *(eddy_stream **)state = out;
    return 0;
}

static ssize_t send_joint(eddy_filter *filter, void *state, const struct iovec *pieces,
                          size_t count)
{
    (void)filter;
    ssize_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (ssize_t)pieces[i].iov_len;
    CHECK_GE(eddy_stream_writev(*(eddy_stream **)state, pieces, count), 0);
    return size;
}

static void pass_up(eddy_stream *stream, const char *data, size_t size, void *filter)
{
    (void)stream;
    CHECK_GE(eddy_filter_deliver(filter, data, size), 0);
}

TEST(http, two_pipes_are_served_through_a_filter)
{
    static const eddy_filter_ops joint = {.size = sizeof joint,
                                          .state_size = sizeof(eddy_stream *),
                                          .open = open_joint,
                                          .send = send_joint};
    static const eddy_stream_handlers reading = {.size = sizeof reading, .data = pass_up};
    struct pipe_ends in = open_pipe(), out = open_pipe();
    eddy_stream *pair[2];
    CHECK_OK(eddy_stream_pair(loop, pair));
    eddy_filter *filter = eddy_stream_push_filter(
        pair[0], &joint,
        eddy_stream_open(loop, hand_over(out.writer), EDDY_STREAM_WRITE, NULL, NULL));
    CHECK(eddy_stream_open(loop, hand_over(in.reader), EDDY_STREAM_READ, &reading, filter));
    CHECK_OK(eddy_http_server_add_stream(standalone(loop), pair[0]));
    write_text(in.writer, request);
    CHECK_CONTAINS(next_text(loop, out.reader), "\r\n\r\n/hello");
}

TEST(http, a_stream_that_is_refused_stays_the_callers)
{
    eddy_http_server *server = eddy_http_server_new(eddy_listen(loop, "0", NULL), NULL);
    eddy_loop *other = eddy_loop_new(NULL);
    eddy_stream *pair[2];
    CHECK_OK(eddy_stream_pair(other, pair));
    CHECK_EQ(eddy_http_server_add_stream(server, pair[0]), -EINVAL);
    CHECK_OK(eddy_loop_free(other));
    CHECK_EQ(eddy_http_server_add_stream(server, NULL), -EINVAL);
    CHECK(!eddy_http_server_standalone(NULL, NULL) && errno == EINVAL);

    CHECK_OK(eddy_stream_pair(loop, pair));
    fail_one_allocation(0);
    CHECK_EQ(eddy_http_server_add_stream(server, pair[0]), -ENOMEM);
    stop_failing_allocations();
    CHECK_OK(eddy_http_server_add_stream(server, pair[0]));
    eddy_stream_end(pair[1]);
    CHECK_EQ(eddy_http_server_add_stream(server, pair[1]), -EPIPE);
}
