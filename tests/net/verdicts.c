/* A time limit asks the kernel before it gives a verdict. */
#include "peer.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

static struct record record;

static void sip(int fd)
{
    static char buffer[40000];
    CHECK_GE(read(fd, buffer, sizeof buffer), 1);
}

static void open_sipped_stream(eddy_loop *loop, int fd, size_t size,
                               int (*set_limit)(eddy_stream *, eddy_ns))
{
    record = (struct record){0};
    eddy_stream *stream = open_stream(loop, fd, &recording, &record);
    CHECK_OK(set_limit(stream, EDDY_SEC(8)));
    eddy_stream_write_owned(stream, pattern(0), size, NULL, NULL);
}

TEST(verdicts, output_that_moves_only_in_the_kernel_is_moving)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (int way = 0; way < 3; way++) {
        struct socket_pair pair = open_socket_pair();
        open_sipped_stream(loop, pair.near, way ? 5 * MB : 170000,
                           way < 2 ? eddy_stream_set_timeout : eddy_stream_set_write_timeout);
        for (int i = 0; i < 3; i++) {
            ticks_while_waiting(loop, EDDY_SEC(6));
            sip(pair.far);
        }
        eddy_ns stopped = eddy_now(loop);
        CHECK(!record.errors);
        RUN_UNTIL(loop, record.closes);
        CHECK_EQ(record.error, -ETIMEDOUT);
        CHECK_GE(eddy_now(loop), stopped + EDDY_SEC(8));
    }
}

TEST(verdicts, nor_is_it_failed_for_having_moved_while_the_program_was_away)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair pair = open_socket_pair();
    open_sipped_stream(loop, pair.near, 170000, eddy_stream_set_timeout);
    tick_now(loop);
    sip(pair.far);
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(20)));
    ticks_while_waiting(loop, EDDY_SEC(7));
    CHECK(!record.errors);
}

TEST(verdicts, input_or_an_end_that_came_while_the_program_was_away_beats_the_idle_timeout)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair pair = open_socket_pair();
    CHECK_OK(
        eddy_stream_set_timeout(open_stream(loop, pair.near, &recording, &record), EDDY_SEC(1)));
    for (int ends = 0; ends < 2; ends++) {
        tick_now(loop);
        if (ends)
            CHECK_OK(shutdown(pair.far, SHUT_WR));
        else
            write_text(pair.far, "in time");
        CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(5)));
        tick_now(loop);
    }
    CHECK(record.received == 7 && record.ends && !record.errors);
}

TEST(verdicts, a_paused_stream_with_input_waiting_isn_t_idle)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair pair = open_socket_pair();
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &record);
    CHECK_OK(eddy_stream_set_timeout(stream, EDDY_SEC(1)));
    eddy_stream_pause(stream);
    write_text(pair.far, "in time");
    ticks_while_waiting(loop, EDDY_SEC(5));
    eddy_stream_resume(stream);
    RUN_UNTIL(loop, record.closes);
    CHECK(record.received == 7 && record.error == -ETIMEDOUT);
}

TEST(verdicts, a_source_that_waits_for_a_slow_destination_isn_t_idle)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct socket_pair in = open_socket_pair(), out = open_socket_pair();
    eddy_stream *from = open_stream(loop, in.near, &recording, &record);
    eddy_stream *to = open_stream(loop, out.near, NULL, NULL);
    CHECK_OK(eddy_stream_pipe(from, to, 0));
    CHECK_OK(eddy_stream_set_timeout(from, EDDY_SEC(8)));
    for (int i = 0; i < 30; i++, tick_now(loop))
        fill_fd(in.far);
    for (int i = 0; i < 3; i++) {
        ticks_while_waiting(loop, EDDY_SEC(6));
        sip(out.far);
    }
    CHECK(!record.errors);
    RUN_UNTIL(loop, record.closes);
    CHECK_EQ(record.error, -ETIMEDOUT);
    eddy_stream_abort(to);
}

TEST(verdicts, nor_is_one_whose_last_bytes_the_destination_is_still_taking)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    for (int ends = 0; ends < 2; ends++) {
        record = (struct record){0};
        struct socket_pair in = open_socket_pair(), out = open_socket_pair();
        eddy_stream *from = open_stream(loop, in.near, &recording, &record);
        eddy_stream *to = open_stream(loop, out.near, NULL, NULL);
        CHECK_OK(eddy_stream_pipe(from, to, 0));
        CHECK_OK(eddy_stream_pipe(to, from, 0));
        CHECK_OK(eddy_stream_set_timeout(from, EDDY_SEC(8)));
        eddy_stream *sender = open_stream(loop, in.far, NULL, NULL);
        eddy_stream_write(sender, pattern(0), 110000);
        eddy_stream_pause(sender);
        if (ends)
            eddy_stream_end(sender);
        for (int i = 0; i < 3; i++) {
            ticks_while_waiting(loop, EDDY_SEC(6));
            sip(out.far);
        }
        eddy_ns stopped = eddy_now(loop);
        CHECK(!record.errors);
        RUN_UNTIL(loop, record.closes);
        CHECK_EQ(record.error, -ETIMEDOUT);
        CHECK_GE(eddy_now(loop), stopped + EDDY_SEC(8));
    }
}

TEST(verdicts, a_connection_that_came_up_while_the_program_was_away_is_in_time)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_server *server = eddy_listen(loop, "0", NULL);
    eddy_server_pause(server);
    eddy_connect_options options = {.size = sizeof options, .timeout = EDDY_SEC(1)};
    CHECK(eddy_connect(loop, eddy_server_address(server), &options, &recording, &record));
    await_fd(eddy_server_fd(server), POLLIN);
    CHECK_OK(eddy_advance_clock(loop, EDDY_SEC(5)));
    RUN_UNTIL(loop, record.connects || record.closes);
    CHECK(record.connects);
}

TEST(verdicts, a_paused_stream_can_be_asked_what_has_happened)
{
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *stream = open_stream(loop, pair.near, NULL, NULL);
    CHECK_EQ(eddy_stream_poll(stream), 0);
    write_text(pair.far, "abc");
    await_fd(pair.near, POLLIN);
    CHECK_OK(eddy_stream_unread(stream, "de", 2));
    CHECK_EQ(eddy_stream_poll(stream), EDDY_STREAM_HAS_INPUT);
    CHECK_EQ(eddy_stream_arrived(stream), 5);
    reset_connection(pair.far);
    await_fd(pair.near, 0);
    CHECK_EQ(eddy_stream_poll(stream),
             EDDY_STREAM_HAS_INPUT | EDDY_STREAM_PEER_ENDED | EDDY_STREAM_PEER_GONE);
}

#ifndef TCP_KEEPIDLE
#define TCP_KEEPIDLE TCP_KEEPALIVE
#endif

/* Returns after how many seconds it probes, or 0. */
static int probes_after(const eddy_stream *stream)
{
    int is_on, seconds;
    CHECK_OK(getsockopt(eddy_stream_fd(stream), SOL_SOCKET, SO_KEEPALIVE, &is_on,
                        &(socklen_t){sizeof(int)}));
    CHECK_OK(getsockopt(eddy_stream_fd(stream), IPPROTO_TCP, TCP_KEEPIDLE, &seconds,
                        &(socklen_t){sizeof(int)}));
    return is_on ? seconds : 0;
}

static void keep(eddy_stream *stream, void *slot)
{
    *(eddy_stream **)slot = stream;
}

TEST(verdicts, every_tcp_connection_probes_its_peer_unless_told_not_to)
{
    static const eddy_ns given[] = {0, EDDY_SEC(4.5), EDDY_FOREVER};
    static const int expected[] = {60, 5, 0};
    for (int i = 0; i < 3; i++) {
        eddy_stream *accepted = NULL;
        eddy_server *server = eddy_listen(
            loop, "0",
            &(eddy_server_options){.size = sizeof(eddy_server_options), .keep_alive = given[i]});
        CHECK_OK(eddy_server_on_connection(server, keep, &accepted));
        eddy_connect_options options = {.size = sizeof options, .keep_alive = given[i]};
        eddy_stream *client = eddy_connect(loop, eddy_server_address(server), &options, NULL, NULL);
        RUN_UNTIL(loop, accepted && eddy_stream_fd(client) >= 0);
        CHECK_EQ(probes_after(accepted), expected[i]);
        CHECK_EQ(probes_after(client), expected[i]);
        eddy_server_close(server);
    }
    CHECK_EQ(probes_after(open_stream(loop, open_tcp_pair().near, NULL, NULL)), 60);
}
