/* Bad arguments give an error and change nothing. */
#include "support/test.h"

#include <eddy/backend.h>
#include <eddy/layer.h>

#include <limits.h>
#include <signal.h>

TEST_ONCE(misuse, missing_loop_keeps_its_cause_until_another_failure)
{
    eddy_loop *none = eddy_loop_new("abacus");
    CHECK(!eddy_add_timer(none, 0, trace_timer, NULL));
    CHECK_EQ(eddy_add_signal(none, SIGUSR1, trace_signal, NULL), -EINVAL);
    CHECK(!eddy_connect(none, "1", NULL, NULL, NULL));
    CHECK(!eddy_stream_open(none, STDIN_FILENO, EDDY_STREAM_READ, NULL, NULL));
    CHECK(!eddy_add_job(none, NULL, NULL, NULL));
    CHECK_LE(eddy_set_job_threads(none, 1), -1);
    CHECK_LE(eddy_server_on_connection(eddy_listen(none, "0", NULL), NULL, NULL), -1);
    CHECK_EQ(eddy_advance_clock(none, 1), -EINVAL);
    CHECK_EQ(eddy_read_counters(none, NULL), -EINVAL);
    CHECK_EQ(eddy_embed_prepare(none, NULL), -EINVAL);
    CHECK_EQ(eddy_run(none), -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "abacus");

    eddy_fail(EIO, "something else");
    CHECK_EQ(eddy_run(NULL), -EINVAL);
    CHECK_CONTAINS(eddy_last_error(), "the loop is NULL");
}

TEST_ONCE(misuse, null_loop_is_refused_or_ignored)
{
    eddy_ns timeout;
    eddy_counters counters = {.size = sizeof counters};
    const int results[] = {
        eddy_run(NULL),
        eddy_tick(NULL, 0),
        eddy_loop_after_fork(NULL),
        eddy_on_free(NULL, stop_loop, NULL),
        eddy_add_reader(NULL, 0, trace_io, NULL),
        eddy_add_writer(NULL, 1, trace_io, NULL),
        eddy_defer(NULL, stop_loop, NULL),
        eddy_immediate(NULL, stop_loop, NULL),
        eddy_post(NULL, stop_loop, NULL),
        eddy_add_signal(NULL, SIGUSR1, trace_signal, NULL),
        eddy_use_virtual_clock(NULL),
        eddy_advance_clock(NULL, 1),
        eddy_add_hook(NULL, EDDY_IDLE, stop_loop, NULL),
        eddy_embed_prepare(NULL, &timeout),
        eddy_report_stalls(NULL, 1, NULL, NULL),
        eddy_enable_counters(NULL, true),
        eddy_read_counters(NULL, &counters),
        eddy_dump(NULL, stdout),
        eddy_add_timer(NULL, 0, trace_timer, NULL) ? 0 : -errno,
        eddy_add_periodic_timer(NULL, 0, trace_timer, NULL) ? 0 : -errno,
        eddy_add_time_limit(NULL, 0, trace_timer, NULL) ? 0 : -errno,
        eddy_add_timer_at(NULL, 0, trace_timer, NULL) ? 0 : -errno,
        (int)eddy_timer_left(NULL, 1),
    };
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        if (results[i] != -EINVAL)
            FAIL("call %zu gave %d", i, results[i]);

    eddy_stop(NULL);
    eddy_hold(NULL);
    eddy_release(NULL);
    eddy_remove_reader(NULL, 0);
    eddy_remove_writer(NULL, 0);
    eddy_remove_fd(NULL, 0);
    eddy_remove_signal(NULL, SIGUSR1, trace_signal, NULL);
    eddy_remove_hook(NULL, EDDY_IDLE, stop_loop, NULL);
    eddy_loop_backend(NULL);
    eddy_now(NULL);
    eddy_wall_time(NULL);
    eddy_wake(NULL);
    eddy_loop_set_data(NULL, &timeout);
    CHECK(!eddy_loop_data(NULL));
    CHECK_OK(eddy_loop_free(NULL));
    CHECK(!eddy_cancel_timer(NULL, 1));
    CHECK(!eddy_restart_timer(NULL, 1, 0));
    CHECK(!eddy_reference_timer(NULL, 1, false));
    CHECK(!eddy_reference_fd(NULL, 0, false));
    CHECK(!eddy_reference_signal(NULL, SIGUSR1, trace_signal, NULL, false));
}

TEST(misuse, null_callback_is_refused)
{
    struct pipe_ends ends = open_pipe();
    CHECK_OK(eddy_enable_counters(loop, true));
    const int results[] = {
        eddy_on_free(loop, NULL, NULL),
        eddy_add_reader(loop, ends.reader, NULL, NULL),
        eddy_add_writer(loop, ends.writer, NULL, NULL),
        eddy_defer(loop, NULL, NULL),
        eddy_immediate(loop, NULL, NULL),
        eddy_post(loop, NULL, NULL),
        eddy_add_signal(loop, SIGUSR1, NULL, NULL),
        eddy_add_hook(loop, EDDY_IDLE, NULL, NULL),
        eddy_add_hook(loop, (eddy_hook)(EDDY_WOKEN + 1), stop_loop, NULL),
        eddy_read_counters(loop, NULL),
        eddy_embed_prepare(loop, NULL),
        eddy_dump(loop, NULL),
        eddy_add_timer(loop, 0, NULL, NULL) ? 0 : -errno,
        eddy_add_periodic_timer(loop, 0, NULL, NULL) ? 0 : -errno,
    };
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        if (results[i] != -EINVAL)
            FAIL("call %zu gave %d", i, results[i]);
    CHECK(!tick(loop));
}

TEST(misuse, descriptor_that_is_not_open_is_refused_cheaply)
{
    int closed = open_pipe().reader;
    CHECK_OK(close(closed));
    size_t before = live_bytes();
    const int fds[] = {closed, -1, INT_MIN, 100000000, INT_MAX};
    for (size_t i = 0; i < sizeof fds / sizeof *fds; i++) {
        CHECK_EQ(eddy_add_reader(loop, fds[i], trace_io, NULL), -EBADF);
        CHECK_EQ(eddy_add_writer(loop, fds[i], trace_io, NULL), -EBADF);
        eddy_remove_reader(loop, fds[i]);
        eddy_remove_writer(loop, fds[i]);
        eddy_remove_fd(loop, fds[i]);
        CHECK(!eddy_reference_fd(loop, fds[i], false));
    }
    CHECK_CONTAINS(eddy_last_error(), "2147483647");
    CHECK_LE(live_bytes(), before + 65536);
    CHECK(!tick(loop));
}

TEST(misuse, signal_that_cannot_be_caught_is_refused)
{
    const int signals[] = {SIGKILL, SIGSTOP, 0, -1, 1000, INT_MAX};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        CHECK_EQ(eddy_add_signal(loop, signals[i], trace_signal, NULL), -EINVAL);
        eddy_remove_signal(loop, signals[i], trace_signal, NULL);
    }
    CHECK(!tick(loop));
}

TEST(misuse, made_up_timer_ids_are_dead)
{
    eddy_timer real = eddy_add_timer(loop, 0, trace_timer, label("real"));
    for (int bit = 0; bit < 64; bit++) {
        eddy_timer forged = real ^ (UINT64_C(1) << bit);
        CHECK(!eddy_cancel_timer(loop, forged));
        CHECK(!eddy_restart_timer(loop, forged, 0));
        CHECK(!eddy_reference_timer(loop, forged, false));
    }
    CHECK(!eddy_cancel_timer(loop, 0));
    CHECK(!eddy_cancel_timer(loop, UINT64_MAX));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("real");
}

TEST(misuse, signal_that_comes_from_a_fault_is_refused)
{
    const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        CHECK_EQ(eddy_add_signal(loop, signals[i], trace_signal, NULL), -EINVAL);
        CHECK_CONTAINS(eddy_last_error(), "fault");
    }
    CHECK(!tick(loop));
}

static void break_a_chain(eddy_loop *loop, void *arg)
{
    eddy_fail(EIO, "the old cause");
    eddy_fail_to_make("thing");
    CHECK_EQ(eddy_fail_null("thing"), -EIO);
}

static void check_chain_has_ended(eddy_loop *loop, void *arg)
{
    CHECK_EQ(eddy_fail_null("thing"), -EINVAL);
    CHECK_STR(eddy_last_error(), "the thing is NULL");
}

static void break_a_chain_for_the_next_tick(eddy_loop *loop, void *arg)
{
    CHECK_OK(eddy_defer(loop, check_chain_has_ended, NULL));
    break_a_chain(loop, NULL);
}

TEST(misuse, an_older_failure_is_never_blamed_for_a_null)
{
    break_a_chain(loop, NULL);
    errno = 0;
    check_chain_has_ended(loop, NULL);

    break_a_chain(loop, NULL);
    CHECK_OK(eddy_run(loop));
    check_chain_has_ended(loop, NULL);

    CHECK_OK(eddy_defer(loop, break_a_chain, NULL));
    tick(loop);
    check_chain_has_ended(loop, NULL);

    CHECK_OK(eddy_defer(loop, break_a_chain_for_the_next_tick, NULL));
    CHECK_OK(eddy_run(loop));

    break_a_chain(loop, NULL);
    eddy_loop *other = eddy_loop_new(eddy_loop_backend(loop));
    check_chain_has_ended(loop, NULL);
    CHECK_OK(eddy_loop_free(other));
}

TEST(misuse, a_chain_outlasts_calls_that_succeed)
{
    int fd = open_pipe().reader;
    break_a_chain(loop, NULL);
    CHECK_OK(eddy_add_reader(loop, fd, trace_io, NULL));
    eddy_remove_reader(loop, fd);
    CHECK_EQ(eddy_fail_null("thing"), -EIO);
}

TEST_ONCE(misuse, calls_for_layers_and_backends_survive_null)
{
    eddy_request_phases(NULL, EDDY_PHASE_IO);
    eddy_request_trim(NULL);
    eddy_report_loss(NULL, -EIO);
    eddy_notify(NULL);
    eddy_count_pending(NULL, EDDY_PENDING_JOB, 1);
    eddy_backend_ready(NULL, 0, 0, EDDY_READABLE);
    eddy_handler_end(NULL);
    CHECK(!eddy_handler_begin(NULL, NULL, NULL, 0, NULL));
    CHECK(!eddy_layer_state(NULL, NULL));
    CHECK(!eddy_time_limit_is_due(NULL));
    CHECK(!eddy_fail_to_make(NULL));
    CHECK_EQ(eddy_fail_null(NULL), -EINVAL);
    CHECK_EQ(eddy_copy_sized(NULL, 8, NULL, NULL), -EINVAL);
    CHECK_EQ(eddy_register_backend(NULL), -EINVAL);
    CHECK_EQ(eddy_backend_check(NULL), -EINVAL);
    CHECK_EQ(eddy_set_allocator(NULL), -EINVAL);
    CHECK_STR(eddy_function_name(NULL, NULL, 0), "");
}
