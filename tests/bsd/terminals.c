/* Ptys, where FreeBSD and NetBSD differ from Linux. */
#include "../process/children.h"
#include "../process/ptys.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

static eddy_stream *run_on_pty(eddy_loop *loop, const char *script, struct child *child)
{
    eddy_stream *stream = NULL;
    eddy_pty pty = {.handlers = &recording, .stream = &stream};
    spawn_child(loop, ARGV("sh", "-c", script), OPTIONS(.pty = pty, .kill_on_free = true), child);
    return stream;
}

TEST(ptys, the_childs_close_is_the_last_and_does_not_get_it_hung_up)
{
    static struct child child;
    run_on_pty(loop, "echo last; exec sleep 30 <&- >&- 2>&-", &child);
    RUN_UNTIL(loop, child.closed_streams);
    CHECK_STR(child.output, "last\r\n");
    ticks_while_waiting(loop, EDDY_MS(20));
    CHECK_EQ(child.exits, 0);
}

TEST(ptys, closing_hangs_up)
{
    struct child child;
    eddy_stream_close(run_on_pty(loop, "exec sleep 40", &child));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.signo, SIGHUP);
}

TEST(ptys, the_stream_can_outlast_the_exit)
{
    static struct child child;
    eddy_stream_pause(run_on_pty(loop, "echo last", &child));
    RUN_UNTIL(loop, child.exits);
    CHECK_EQ(child.closed_streams, 0);
}

TEST(ptys, the_master_is_closed_on_exec)
{
    struct child child;
    CHECK_EQ(fcntl(eddy_stream_fd(run_on_pty(loop, "", &child)), F_GETFD), FD_CLOEXEC);
    CHECK_OK(eddy_run(loop));
}

TEST(ptys, a_new_mode_keeps_the_output_that_has_come)
{
    struct child child;
    eddy_stream *stream = run_on_pty(loop, "printf early", &child);
    await_fd(eddy_stream_fd(stream), POLLIN);
    CHECK_OK(eddy_terminal_set_mode(stream, EDDY_TERMINAL_BINARY));
    CHECK_OK(eddy_run(loop));
    CHECK_STR(child.output, "early");
}

TEST(ptys, a_slave_is_not_taken_for_a_master)
{
    int slave = fcntl(open_pty().slave, F_DUPFD_CLOEXEC, 0);
    eddy_stream *stream = eddy_stream_open(loop, slave, EDDY_STREAM_DUPLEX, NULL, NULL);
    CHECK_EQ(eddy_terminal_send_eof(stream), -ENOTTY);
}
