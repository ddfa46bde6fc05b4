#include "support/test.h"

#include <eddy/layer.h>

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>

static struct pipe_ends started, gate;
static pthread_t loop_thread;
static atomic_int ran;

static void begin(void)
{
    started = open_pipe();
    gate = open_pipe();
    loop_thread = pthread_self();
}

static void count_work(void *arg)
{
    sigset_t mask;
    CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    CHECK(sigismember(&mask, SIGTERM) && !pthread_equal(pthread_self(), loop_thread));
    ran++;
}

static void wait_at_gate(void *arg)
{
    write_text(started.writer, "x");
    await_fd(gate.reader, POLLIN);
    ran++;
}

static void wait_until_cancelled(void *arg)
{
    write_text(started.writer, "x");
    while (!eddy_job_is_cancelled())
        work_for(EDDY_US(200));
    ran++;
}

static void trace_done(eddy_loop *loop, int status, void *arg)
{
    CHECK(pthread_equal(pthread_self(), loop_thread));
    CHECK(status == 0 || status == -ECANCELED);
    trace("%s%s", (const char *)arg, status ? "-cancelled" : "");
}

static void count_done(eddy_loop *loop, int status, void *arg)
{
    CHECK_OK(status);
    ++*(int *)arg;
}

THREADED_TEST(work, jobs_run_off_the_loop_and_keep_it_alive)
{
    begin();
    int done = 0;
    for (int i = 0; i < 3000; i++)
        CHECK(eddy_add_job(loop, count_work, i % 2 ? count_done : NULL, &done));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(ran, 3000);
    CHECK_EQ(done, 1500);
}

THREADED_TEST(work, only_a_waiting_job_can_be_kept_from_running)
{
    begin();
    CHECK_OK(eddy_set_job_threads(loop, 1));
    eddy_job running = eddy_add_job(loop, wait_until_cancelled, trace_done, label("a"));
    eddy_job waiting = eddy_add_job(loop, count_work, trace_done, label("b"));
    CHECK(eddy_add_job(loop, count_work, trace_done, label("c")));
    await_fd(started.reader, POLLIN);
    CHECK_CONTAINS(dump_of(loop), "job");
    CHECK(eddy_cancel_job(loop, waiting));
    CHECK(!eddy_cancel_job(loop, waiting));
    CHECK(!eddy_cancel_job(loop, running));
    CHECK_TRACE("");
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("b-cancelled a c");
    CHECK_EQ(ran, 2);

    CHECK(eddy_add_job(loop, count_work, trace_done, label("d")));
    CHECK(!eddy_cancel_job(loop, running) && !eddy_cancel_job(loop, waiting));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("d");
    CHECK(!eddy_job_is_cancelled());
}

THREADED_TEST(work, a_blocked_job_holds_up_neither_the_loop_nor_other_jobs)
{
    begin();
    int done = 0;
    CHECK(eddy_add_job(loop, wait_at_gate, count_done, &done));
    CHECK(eddy_add_job(loop, count_work, count_done, &done));
    RUN_UNTIL(loop, done == 1);
    CHECK_NO_SPIN(loop);
    write_text(gate.writer, "x");
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(done, 2);
}

THREADED_TEST(work, freeing_the_loop_waits_for_running_jobs_and_cancels_the_rest)
{
    begin();
    CHECK_OK(eddy_set_job_threads(loop, 1));
    CHECK(eddy_add_job(loop, wait_until_cancelled, trace_done, label("a")));
    CHECK(eddy_add_job(loop, count_work, trace_done, label("b")));
    await_fd(started.reader, POLLIN);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_TRACE("b-cancelled a");
    CHECK_EQ(ran, 1);
}

static void slow_work(void *arg)
{
    work_for(EDDY_MS(5));
}

THREADED_TEST(work, the_virtual_clock_waits_for_jobs)
{
    begin();
    CHECK_OK(eddy_use_virtual_clock(loop));
    CHECK(eddy_add_timer(loop, EDDY_MS(1), trace_timer, label("timer")));
    CHECK(eddy_add_job(loop, slow_work, trace_done, label("job")));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("job timer");
}

TEST(work, a_forked_child_sees_the_parents_jobs_cancelled)
{
    begin();
    CHECK(eddy_add_job(loop, wait_at_gate, trace_done, label("old")));
    await_fd(started.reader, POLLIN);
    pid_t child = fork_child();
    if (!child) {
        CHECK_OK(eddy_loop_free(loop));
        CHECK_TRACE("old-cancelled");
        _exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
    write_text(gate.writer, "x");
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("old");
}

TEST(work, a_child_takes_its_copy_of_the_loop_over_before_it_starts_a_thread)
{
    require_fork(loop);
    begin();
    pid_t child = fork_child();
    if (!child) {
        CHECK(eddy_add_job(loop, count_work, trace_done, label("new")));
        CHECK(!eddy_loop_is_inherited(loop));
        CHECK_OK(eddy_run(loop));
        CHECK_TRACE("new");
        _exit(0);
    }
    CHECK_EQ(wait_for_child(child), 0);
}

THREADED_TEST(work, refuses_bad_arguments_and_survives_failed_allocations)
{
    begin();
    CHECK(!eddy_add_job(loop, NULL, NULL, NULL) && errno == EINVAL);
    CHECK_EQ(eddy_set_job_threads(loop, 0), -EINVAL);
    int done = 0;
    for (size_t successes = 0;; successes++) {
        fail_all_allocations(successes);
        eddy_job job = eddy_add_job(loop, count_work, count_done, &done);
        CHECK(job || errno == ENOMEM);
        stop_failing_allocations();
        if (job)
            break;
    }
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(done, 1);
}
