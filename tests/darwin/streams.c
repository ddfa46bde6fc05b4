/* Streams, where macOS differs from Linux. */
#include "kernel.h"

#include "../sockets/rig.h"

#include <eddy/server.h>

#include <fcntl.h>
#include <netinet/tcp.h>

static struct record record;

TEST(streams, a_peer_that_has_ended_its_side_has_not_gone)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(shutdown(pair.far, SHUT_WR));
    CHECK_EQ(eddy_stream_poll(stream), EDDY_STREAM_PEER_ENDED);
    CHECK_OK(shutdown(pair.far, SHUT_RD));
    CHECK_EQ(eddy_stream_poll(stream), EDDY_STREAM_PEER_ENDED | EDDY_STREAM_PEER_GONE);
}

TEST(streams, descriptors_that_nobody_asked_for_are_closed)
{
    struct socket_pair pair = open_socket_pair();
    open_stream(loop, pair.near, &recording, &record);
    tick_now(loop);
    int before = count_fds();
    send_with_fd(pair.far, "first", 1);
    RUN_UNTIL(loop, record.received == 5);
    darwin.is_out_of_fds = true;
    send_with_fd(pair.far, "second", 2);
    RUN_UNTIL(loop, record.received == 11 || record.errors);
    CHECK_EQ(record.errors, 0);
    CHECK_EQ(count_fds(), before);
}

TEST(streams, descriptors_that_were_lost_are_blamed_on_the_limit)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream_handlers handlers = recording;
    handlers.fds = tracing.fds;
    open_stream(loop, pair.near, &handlers, &record);
    darwin.is_out_of_fds = true;
    send_with_fd(pair.far, "x", 1);
    RUN_UNTIL(loop, record.closes);
    CHECK_EQ(record.error, -EMFILE);
}

TEST(streams, descriptors_wait_for_room)
{
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    darwin.is_too_full_for_fds = true;
    int fd = close_after_test(numbered_fd(1));
    CHECK_OK(eddy_stream_write_fds(stream, "x", 1, &fd, 1));
    RUN_UNTIL(loop, darwin.refusals);
    darwin.is_too_full_for_fds = false;
    RUN_UNTIL(loop, record.errors || !eddy_stream_queued(stream));
    CHECK_EQ(record.errors, 0);
    CHECK_STR(read_text(pair.far), "x");
}

static void note_keep_alive(eddy_stream *stream, void *seconds)
{
    *(int *)seconds = socket_option(eddy_stream_fd(stream), IPPROTO_TCP, TCP_KEEPIDLE);
    eddy_stream_close(stream);
}

TEST(streams, an_accepted_connection_has_the_servers_keep_alive)
{
    eddy_server_options options = {.size = sizeof options, .keep_alive = EDDY_SEC(42)};
    eddy_server *server = eddy_listen(loop, "0", &options);
    int seconds = 0;
    CHECK_OK(eddy_server_on_connection(server, note_keep_alive, &seconds));
    connect_to_loopback(eddy_server_port(server));
    RUN_UNTIL(loop, seconds);
    CHECK_EQ(seconds, 42);
}

TEST(streams, a_send_to_a_peer_that_is_closing_is_a_reset)
{
    eddy_stream *stream = open_stream(loop, open_tcp_pair().near, &recording, &record);
    darwin.is_peer_closing = true;
    CHECK_OK(eddy_stream_write(stream, "x", 1));
    RUN_UNTIL(loop, record.closes);
    CHECK_EQ(record.error, -ECONNRESET);
}

TEST(streams, so_is_a_file_sent_to_one)
{
    int file = open_temporary_file("");
    CHECK_EQ(write(file, pattern(0), 100000), 100000);
    eddy_stream *stream = open_stream(loop, open_tcp_pair().near, &recording, &record);
    darwin.is_peer_closing = true;
    CHECK_OK(eddy_stream_send_file(stream, file, 0, 100000));
    RUN_UNTIL(loop, record.closes);
    CHECK_EQ(record.error, -ECONNRESET);
}

TEST(streams, a_buffer_that_is_too_large_is_cut_down)
{
    int fd = open_tcp_pair().near;
    eddy_stream *stream = open_stream(loop, fd, &recording, &record);
    CHECK_OK(eddy_stream_set_buffers(stream, 1, 0));
    int least = socket_option(fd, SOL_SOCKET, SO_SNDBUF);
    CHECK_OK(eddy_stream_set_buffers(stream, 100 * MB, 100 * MB));
    CHECK_GE(socket_option(fd, SOL_SOCKET, SO_SNDBUF), least + 1);
}

TEST(streams, a_shared_pipe_still_raises_sigpipe_for_others)
{
    struct pipe_ends ends = open_pipe();
    eddy_stream *stream = eddy_stream_open(
        loop, ends.writer, EDDY_STREAM_WRITE | EDDY_STREAM_BORROW, &recording, &record);
    CHECK_OK(eddy_stream_write(stream, "x", 1));
    RUN_UNTIL(loop, record.errors || !eddy_stream_queued(stream));
    CHECK_EQ(fcntl(ends.writer, F_GETNOSIGPIPE), 0);
    close(ends.reader);
    CHECK_OK(eddy_stream_write(stream, "y", 1));
    RUN_UNTIL(loop, record.closes);
    CHECK_EQ(record.error, -EPIPE);
    CHECK_EQ(fcntl(ends.writer, F_GETNOSIGPIPE), 0);
}
