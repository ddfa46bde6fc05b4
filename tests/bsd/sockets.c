/* Sending, where FreeBSD and NetBSD differ from Linux. */
#include "kernel.h"

#include "support/test.h"

#include <eddy/socket.h>

#include <sys/socket.h>

/* Returns the peer's end of a stream that has `text` and ten descriptors to send. */
static int write_with_fds(eddy_loop *loop, const char *text, eddy_stream **stream)
{
    int ends[2], fds[10];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    *stream = eddy_stream_open(loop, ends[0], EDDY_STREAM_DUPLEX, NULL, NULL);
    int passed = open_pipe().reader;
    for (size_t i = 0; i < 10; i++)
        fds[i] = passed;
    CHECK_OK(eddy_stream_write_fds(*stream, text, strlen(text), fds, 10));
    return close_after_test(ends[1]);
}

TEST(sockets, a_send_never_waits)
{
    eddy_stream *stream;
    bsd.has_waited = false;
    int peer = write_with_fds(loop, "x", &stream);
    RUN_UNTIL(loop, !eddy_stream_queued(stream));
    CHECK(!bsd.has_waited);
    CHECK_STR(read_text(peer), "x");
}

TEST(sockets, descriptors_wait_for_the_room_that_they_take_in_the_kernel)
{
    eddy_stream *stream;
    bsd.room = CMSG_SPACE(10 * sizeof(void *));
    int peer = write_with_fds(loop, "whole", &stream);
    tick_now(loop);
    CHECK_EQ(eddy_stream_queued(stream), 5);
    bsd.room += 2;
    RUN_UNTIL(loop, !eddy_stream_queued(stream));
    char text[8] = "";
    CHECK_EQ(read(peer, text, sizeof text), 2);
    CHECK_EQ(read(peer, text + 2, sizeof text - 2), 3);
    CHECK_STR(text, "whole");
}

TEST(sockets, descriptors_that_a_writable_socket_refuses_cause_no_spin)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_stream *stream;
    bsd.is_too_full_for_fds = true;
    int peer = write_with_fds(loop, "x", &stream);
    RUN_UNTIL(loop, bsd.refusals == 5);
    CHECK_GE(eddy_now(loop), EDDY_MS(10));
    bsd.is_too_full_for_fds = false;
    RUN_UNTIL(loop, !eddy_stream_queued(stream));
    CHECK_STR(read_text(peer), "x");
}
