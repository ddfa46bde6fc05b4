/* Listeners left on a closed descriptor, whose number goes to a file that is always ready. */
#include "support/test.h"

#include <fcntl.h>

enum {
    NUMBER = 200
};

static int calls;

static bool close_and_leave(eddy_loop *loop, int fd, void *arg)
{
    CHECK_OK(close(fd));
    return false;
}

/* Has every backend whose registrations follow the file start a new instance. */
static void provoke_restart(eddy_loop *loop)
{
    int fd = open_readable_pipe().reader;
    close_after_test(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    CHECK_OK(eddy_add_reader(loop, fd, close_and_leave, NULL));
}

static void check_settles(eddy_loop *loop, bool waits)
{
    for (int i = 0; i < 300; i++)
        CHECK(waits ? eddy_tick(loop, EDDY_US(1)) == 1 : tick_now(loop));
    calls = 0;
    CHECK_LE(ticks_while_waiting(loop, EDDY_MS(2)), 8);
    CHECK_EQ(calls, 0);
}

static void try_pattern(eddy_loop *loop, unsigned pattern)
{
    bool has_duplicate = pattern & 1, was_file = pattern & 2, restarts = pattern & 4;
    bool waits = pattern & 8;
    unsigned successor = pattern >> 4;

    int fd = move_fd(was_file ? open_temporary_file("") : open_readable_pipe().reader, NUMBER);
    if (has_duplicate)
        close_after_test(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    CHECK_OK(eddy_add_reader(loop, fd, count_io, &calls));
    CHECK(tick_now(loop));
    if (successor)
        move_fd(successor == 1 ? open_temporary_file("") : open_readable_pipe().reader, fd);
    else
        CHECK_OK(close(fd));
    if (restarts)
        provoke_restart(loop);
    check_settles(loop, waits);

    move_fd(open_readable_pipe().reader, fd);
    CHECK_OK(eddy_add_reader(loop, fd, trace_io_once, label("next")));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("next");
    CHECK_OK(close(fd));
}

TEST(lost_fds, never_spin_and_the_number_can_be_used_again)
{
    for (unsigned pattern = 0; pattern < 3 << 4; pattern++)
        try_pattern(loop, pattern);
}

TEST(lost_fds, busy_descriptor_is_served_for_as_long_as_it_is_open)
{
    int fd = move_fd(open_readable_pipe().reader, NUMBER);
    close_after_test(fcntl(fd, F_DUPFD_CLOEXEC, 0));
    CHECK_OK(eddy_add_reader(loop, fd, count_io, &calls));
    for (int i = 0; i < 600; i++) {
        if (i == 300)
            provoke_restart(loop);
        CHECK(tick(loop));
    }
    CHECK_EQ(calls, 600);
    CHECK_OK(close(fd));
    check_settles(loop, true);
}

TEST(lost_fds, the_loops_own_stay_off_the_standard_numbers)
{
    require_fork(loop);
    pid_t child = fork_child();
    if (child) {
        CHECK_OK(wait_for_child(child));
        return;
    }
    int log = dup(STDERR_FILENO);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    eddy_loop *other = eddy_loop_new(eddy_loop_backend(loop));
    int taken_over = eddy_loop_after_fork(loop);
    int ticked = eddy_add_timer(other, EDDY_US(50), count_timer, &calls) ? eddy_run(other) : -1;
    int taken = fd_is_open(0) + fd_is_open(1) + fd_is_open(2);
    dup2(log, STDERR_FILENO);
    CHECK_OK(taken_over);
    CHECK_OK(ticked);
    CHECK_EQ(taken, 0);
    _exit(0);
}
