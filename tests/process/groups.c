/* Groups and sessions, also after their leader has exited. */
#include "children.h"

#include <poll.h>
#include <signal.h>

PROCESS_TEST(groups, are_killed_together)
{
    struct child child;
    eddy_process *process = spawn_child(loop, ARGV("sh", "-c", "(echo up; sleep 40; :) & wait"),
                                        OPTIONS(.output = RECORDED, .new_group = true), &child);
    CHECK_EQ(getpgid(eddy_process_id(process)), eddy_process_id(process));
    RUN_UNTIL(loop, child.size);
    CHECK_OK(eddy_process_kill(process, SIGKILL));
    /* The pipe ends only once the grandchild has. */
    RUN_UNTIL(loop, child.closed_streams && child.exits);
}

TEST(groups, a_session_can_be_new)
{
    static struct child child;
    pid_t pid = eddy_process_id(
        spawn_child(loop, SLEEPER,
                    OPTIONS(.new_session = true, .new_group = true, .kill_on_free = true), &child));
    CHECK_EQ(getsid(pid), pid);
    CHECK_EQ(getpgid(pid), pid);
}

/* The leader exits at once. Of the pipeline that it leaves, one half ignores SIGTERM. */
static const char *const *pipeline(void)
{
    static const char *const argv[] = {
        "sh", "-c", "sleep 40 | (trap '' TERM; echo up; cat; echo half; sleep 40) & exit 3", NULL};
    return argv;
}

PROCESS_TEST(groups, term_and_then_kill_leave_nothing_of_a_pipeline)
{
    struct child child;
    eddy_process *process = eddy_process_retain(
        spawn_child(loop, pipeline(), OPTIONS(.output = RECORDED, .new_group = true), &child));
    RUN_UNTIL(loop, child.exits && child.size);
    CHECK_EQ(child.status, 3);
    CHECK_CONTAINS(dump_of(loop), "(sh), ended and retained");
    CHECK_OK(eddy_process_kill(process, SIGTERM));
    RUN_UNTIL(loop, strstr(child.output, "half"));
    CHECK_OK(eddy_process_kill(process, SIGKILL));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.closed_streams, 1);

    /* The id is still taken, though the group is empty. */
    await_exit_of(eddy_process_id(process));
    eddy_process_release(process);
    check_no_children();
}

static void kill_the_rest(eddy_process *process, int status, int signo, void *arg)
{
    CHECK_OK(eddy_process_kill(process, SIGKILL));
    eddy_process_release(eddy_process_retain(process));
    eddy_process_release(process);
}

PROCESS_TEST(groups, can_be_signalled_from_the_exit_callback)
{
    struct child child = {0};
    CHECK(eddy_spawn(loop, pipeline(), OPTIONS(.output = RECORDED, .new_session = true),
                     kill_the_rest, &child));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(child.closed_streams, 1);
    check_no_children();
}

PROCESS_TEST(groups, a_retained_child_without_a_group_is_reaped_all_the_same)
{
    struct child child;
    eddy_process *process = eddy_process_retain(spawn_child(loop, ARGV("true"), NULL, &child));
    CHECK_OK(eddy_run(loop));
    check_no_children();
    CHECK_EQ(eddy_process_kill(process, 0), -ESRCH);
    eddy_process_release(process);
}

PROCESS_TEST(groups, freeing_the_loop_kills_a_retained_group_if_asked)
{
    struct pipe_ends held = open_pipe();
    struct child child;
    eddy_process_retain(spawn_child(loop, pipeline(),
                                    OPTIONS(.output = {.kind = EDDY_STDIO_FD, .fd = held.writer},
                                            .new_group = true, .kill_on_free = true),
                                    &child));
    CHECK_OK(close(held.writer));
    CHECK_OK(eddy_run(loop));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(child.exits, 1);
    check_no_children();
    do
        await_fd(held.reader, POLLIN);
    while (read(held.reader, &(char){0}, 1) != 0);
}
