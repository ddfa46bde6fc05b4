#include "support/test.h"

#include <eddy/layer.h>

#include <poll.h>
#include <sched.h>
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
    CHECK(!sigismember(&mask, SIGSEGV) && !sigismember(&mask, SIGBUS));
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

static void do_nothing(void *arg)
{
}

static void run_empty_jobs(eddy_loop *loop, int count)
{
    int done = 0;
    for (int i = 0; i < count; i++)
        CHECK(eddy_add_job(loop, do_nothing, count_done, &done));
    RUN_UNTIL(loop, done == count);
}

/* It returns only if four threads are in it at once. */
static void meet_three_others(void *arg)
{
    atomic_int *arrived = arg;
    for (++*arrived; *arrived < 4;)
        sched_yield();
}

THREADED_TEST_ONCE(work, every_free_thread_starts_a_job_even_in_a_torrent)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK_OK(eddy_set_job_threads(loop, 4));
    uint64_t seed = 1;
    for (int round = 0; round < 40; round++) {
        atomic_int arrived = 0;
        run_empty_jobs(loop, (int)random_below(&seed, 2000));
        for (int i = 0; i < 4; i++) {
            for (uint32_t empty = random_below(&seed, 300); empty; empty--)
                CHECK(eddy_add_job(loop, do_nothing, NULL, NULL));
            CHECK(eddy_add_job(loop, meet_three_others, NULL, &arrived));
        }
        CHECK_OK(eddy_run(loop));
    }
    CHECK_OK(eddy_loop_free(loop));
}

THREADED_TEST(work, a_completion_does_not_wait_for_the_next_job_of_its_thread)
{
    begin();
    int done = 0;
    CHECK_OK(eddy_set_job_threads(loop, 1));
    for (int i = 0; i < 100; i++)
        CHECK(eddy_add_job(loop, do_nothing, count_done, &done));
    CHECK(eddy_add_job(loop, wait_at_gate, NULL, NULL));
    RUN_UNTIL(loop, done == 100);
    write_text(gate.writer, "x");
    CHECK_OK(eddy_run(loop));
}

enum {
    RANDOM_JOBS = 20000
};

static struct record {
    eddy_job id;
    int runs, completions, status;
    bool withdrawn;
} records[RANDOM_JOBS];
static atomic_int running_now;
static int most_at_once;
static struct record *last_started;

static void run_recorded(void *arg)
{
    struct record *record = arg;
    CHECK_LE(++running_now, most_at_once);
    if (most_at_once == 1) {
        CHECK(!last_started || last_started < record);
        last_started = record;
    }
    record->runs++;
    running_now--;
}

static void record_done(eddy_loop *loop, int status, void *arg)
{
    struct record *record = arg;
    record->completions++;
    record->status = status;
}

static void run_random_jobs(int most_threads)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    uint64_t seed = (uint64_t)most_threads;
    most_at_once = most_threads;
    CHECK_OK(eddy_set_job_threads(loop, (unsigned)most_threads));
    for (uint32_t i = 0; i < RANDOM_JOBS; i++) {
        CHECK(records[i].id = eddy_add_job(loop, run_recorded, record_done, &records[i]));
        struct record *recent = &records[i - random_below(&seed, i < 50 ? i + 1 : 50)];
        uint32_t action = random_below(&seed, 1000);
        if (action < 100 && eddy_cancel_job(loop, recent->id))
            recent->withdrawn = true;
        else if (action >= 970)
            tick_now(loop);
        else if (action >= 967)
            CHECK_OK(eddy_run(loop));
        else if (action >= 964)
            CHECK_OK(eddy_set_job_threads(loop, 1 + random_below(&seed, (uint32_t)most_threads)));
    }
    CHECK_OK(eddy_run(loop));
    CHECK_OK(eddy_loop_free(loop));
    for (const struct record *record = records; record < records + RANDOM_JOBS; record++) {
        CHECK_EQ(record->completions, 1);
        CHECK_EQ(record->runs, !record->withdrawn);
        CHECK_EQ(record->status, record->withdrawn ? -ECANCELED : 0);
    }
}

THREADED_TEST_ONCE(work, one_thread_starts_jobs_in_order_while_some_are_cancelled)
{
    run_random_jobs(1);
}

THREADED_TEST_ONCE(work, each_job_ends_once_while_the_limit_changes)
{
    run_random_jobs(6);
}

THREADED_TEST_ONCE(work, memory_goes_back_after_a_burst_although_a_job_still_runs)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    begin();
    run_empty_jobs(loop, 10);
    size_t before = live_bytes();
    for (int i = 0; i < 50000; i++)
        CHECK(eddy_add_job(loop, do_nothing, NULL, NULL));
    CHECK(eddy_add_job(loop, wait_at_gate, NULL, NULL));
    CHECK_GE(live_bytes(), before + 1000000);
    while (live_bytes() > before + 50000)
        CHECK_EQ(eddy_tick(loop, EDDY_MS(100)), 1);
    write_text(gate.writer, "x");
    run_empty_jobs(loop, 1000);
    CHECK_OK(eddy_loop_free(loop));
}
