/* The allocator, running out of memory, and how much is held. */
#include "support/test.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

static void *plain_resize(void *context, void *block, size_t size)
{
    return realloc(block, size);
}

static void plain_release(void *context, void *block)
{
    free(block);
}

TEST(memory, allocator_is_used_and_cannot_change_afterwards)
{
    CHECK_GE(live_blocks(), 1);
    eddy_allocator allocator = {sizeof allocator, plain_resize, plain_release, NULL};
    CHECK_EQ(eddy_set_allocator(&allocator), -EBUSY);
}

TEST_ONCE(memory, blocks_are_zeroed_and_survive_a_failed_resize)
{
    CHECK_EQ(eddy_set_allocator(&(eddy_allocator){.size = sizeof(eddy_allocator)}), -EINVAL);
    eddy_free(eddy_alloc(0));
    char *block = eddy_alloc(64);
    CHECK(block && memcmp(block, (char[64]){0}, 64) == 0);
    block[63] = 'x';
    CHECK(!eddy_resize(block, SIZE_MAX / 2 + 2, 2));
    CHECK_EQ(errno, ENOMEM);
    CHECK_CONTAINS(eddy_last_error(), "memory");
    block = eddy_resize(block, 100, 100);
    CHECK(block && block[63] == 'x');
    errno = EDOM;
    eddy_free(block);
    eddy_free(NULL);
    CHECK(errno == EDOM);
}

static int calls;

static bool count_once(eddy_loop *loop, int fd, void *arg)
{
    calls++;
    return false;
}

static void count_signal_once(eddy_loop *loop, int signo, void *arg)
{
    calls++;
    eddy_remove_signal(loop, signo, count_signal_once, arg);
}

static void count_idle_once(eddy_loop *loop, void *arg)
{
    calls++;
    eddy_remove_hook(loop, EDDY_IDLE, count_idle_once, arg);
}

static int accepted;
static eddy_ns timer_step;

static bool note(int result)
{
    if (result != 0) {
        CHECK_EQ(result, -ENOMEM);
        CHECK_CONTAINS(eddy_last_error(), "memory");
    }
    accepted += result == 0;
    return result == 0;
}

static void queue_more(eddy_loop *loop, void *arg)
{
    calls++;
    for (int i = 0; i < 150; i++) {
        note(eddy_defer(loop, count_call, &calls));
        note(eddy_immediate(loop, count_call, &calls));
        note(eddy_post(loop, count_call, &calls));
        note(eddy_add_timer(loop, timer_step * i, count_timer, &calls) ? 0 : -errno);
    }
}

/* Uses a bit of everything. Whatever was accepted must run exactly once. True if it ran out. */
static bool use_everything(const int fds[3])
{
    accepted = calls = 0;
    eddy_loop *loop = eddy_loop_new(NULL);
    if (!loop) {
        CHECK_EQ(errno, ENOMEM);
        return true;
    }
    bool is_virtual = note(eddy_use_virtual_clock(loop));
    calls += is_virtual;
    timer_step = is_virtual ? EDDY_MS(20) : 0;
    note(eddy_add_timer_at(loop, 0, count_timer, &calls) ? 0 : -errno);
    note(eddy_add_time_limit(loop, 0, count_timer, &calls) ? 0 : -errno);
    note(eddy_on_free(loop, count_call, &calls));
    for (int i = 0; i < 3; i++)
        note(eddy_add_writer(loop, fds[i], count_once, NULL));
    if (note(eddy_add_signal(loop, SIGUSR1, count_signal_once, NULL)))
        CHECK_OK(raise(SIGUSR1));
    note(eddy_add_hook(loop, EDDY_IDLE, count_idle_once, NULL));
    calls += note(eddy_enable_counters(loop, true));
    note(eddy_defer(loop, queue_more, NULL));
    int result = eddy_run(loop);
    bool ran_out = stop_failing_allocations();
    CHECK(result == 0 || (result == -ENOMEM && ran_out));
    CHECK_OK(eddy_run(loop));
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(calls, accepted);
    return ran_out;
}

TEST(memory, each_allocation_may_fail)
{
    CHECK_OK(setenv("EDDY_BACKEND", eddy_loop_backend(loop), 1));
    const int fds[] = {open_pipe().writer, open_temporary_file(""),
                       move_fd(open_pipe().writer, 200)};
    void (*const modes[])(size_t) = {fail_one_allocation, fail_all_allocations};
    size_t blocks = live_blocks();
    for (int mode = 0; mode < 2; mode++) {
        size_t successes = 0;
        for (bool ran_out = true; ran_out;) {
            modes[mode](successes++);
            ran_out = use_everything(fds);
            CHECK_EQ(live_blocks(), blocks);
        }
        CHECK_GE(successes, 8);
    }
}

TEST(memory, running_out_of_descriptors_is_a_clean_error)
{
    const char *name = eddy_loop_backend(loop);
    struct rlimit usual, tight;
    CHECK(getrlimit(RLIMIT_NOFILE, &usual) == 0);
    size_t open_before = for_each_new_fd(NULL);
    eddy_loop *other = NULL;
    for (tight = usual, tight.rlim_cur = 3; !other; tight.rlim_cur++) {
        CHECK_OK(setrlimit(RLIMIT_NOFILE, &tight));
        other = eddy_loop_new(name);
        int error = errno;
        CHECK_OK(setrlimit(RLIMIT_NOFILE, &usual));
        CHECK(other || error == EMFILE);
        CHECK(other || for_each_new_fd(NULL) == open_before);
    }
    /* Each refusal has tried io_uring too, and the end of each ring interrupts a wait. */
    CHECK_LE(ticks_while_waiting(other, EDDY_MS(20)), 100);
    CHECK_OK(eddy_loop_free(other));
}

static void churn(eddy_loop *loop, int fd)
{
    for (int i = 0; i < 50; i++) {
        CHECK_OK(eddy_defer(loop, count_call, &calls));
        CHECK_OK(eddy_immediate(loop, count_call, &calls));
        CHECK_OK(eddy_post(loop, count_call, &calls));
        CHECK(eddy_add_timer(loop, 0, count_timer, &calls));
        eddy_timer timer = eddy_add_timer(loop, EDDY_SEC(30 + i), count_timer, &calls);
        CHECK(eddy_restart_timer(loop, timer, EDDY_SEC(60)));
        CHECK(eddy_cancel_timer(loop, timer));
    }
    CHECK_OK(eddy_add_writer(loop, fd, count_once, NULL));
    CHECK_OK(raise(SIGUSR1));
    CHECK(tick(loop));
}

TEST(memory, steady_state_allocates_nothing)
{
    int fd = open_pipe().writer;
    CHECK_OK(eddy_add_signal(loop, SIGUSR1, count_signal, &calls));
    for (int i = 0; i < 20; i++)
        churn(loop, fd);
    size_t before = allocation_count();
    for (int i = 0; i < 300; i++)
        churn(loop, fd);
    CHECK_EQ(allocation_count(), before);
    CHECK_EQ(calls, 320 * 202);
}

static eddy_timer restarted[5000];

static void restart_all(eddy_loop *loop, void *delay)
{
    for (int i = 0; i < 5000; i++)
        CHECK(eddy_restart_timer(loop, restarted[i], *(eddy_ns *)delay + i));
}

TEST(memory, restarting_never_allocates)
{
    for (int i = 0; i < 5000; i++)
        restarted[i] = eddy_add_timer(loop, EDDY_SEC(100 + i), count_timer, &calls);
    eddy_ns sooner = EDDY_SEC(50), at_once = 0;
    CHECK_OK(eddy_defer(loop, restart_all, &sooner));
    CHECK_OK(eddy_immediate(loop, restart_all, &at_once));
    fail_all_allocations(0);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(calls, 5000);
}

static void burst(eddy_loop *loop)
{
    size_t before = live_bytes();
    for (int i = 0; i < 30000; i++) {
        CHECK_OK(eddy_defer(loop, count_call, &calls));
        CHECK_OK(eddy_immediate(loop, count_call, &calls));
        CHECK_OK(eddy_post(loop, count_call, &calls));
        CHECK(eddy_add_timer(loop, i, count_timer, &calls));
    }
    CHECK_GE(live_bytes(), before + 1000000);
}

TEST(memory, is_given_back_when_the_run_ends)
{
    size_t before = live_bytes();
    burst(loop);
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(calls, 120000);
    CHECK_LE(live_bytes(), before + 256 * 1024);
}

/* These take seconds, and the backend has no part in them. */
TEST_ONCE(memory, is_given_back_by_a_sleeping_loop_without_ending_its_tick)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    size_t before = live_bytes();
    CHECK(eddy_add_timer(loop, EDDY_SEC(3600), trace_timer, NULL));
    burst(loop);
    RUN_UNTIL(loop, calls == 120000);
    while (live_bytes() > before + 256 * 1024) {
        eddy_ns start = real_now();
        CHECK_EQ(eddy_tick(loop, EDDY_MS(350)), 1);
        CHECK_GE(real_now() - start, EDDY_MS(350));
    }
    CHECK_NO_SPIN(loop);
    CHECK_OK(eddy_loop_free(loop));
}

TEST_ONCE(memory, trim_keeps_what_is_queued_and_what_was_needed_lately)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    size_t warm = 0;
    eddy_ns end = 0;
    for (int round = 1; round <= 3 || real_now() < end; round++) {
        for (int i = 0; i < 30000; i++)
            CHECK_OK(eddy_defer(loop, count_call, &calls));
        tick_now(loop);
        CHECK_EQ(calls, round * 30000);
        if (round == 2) {
            warm = allocation_count();
            end = real_now() + EDDY_MS(1050);
        }
        work_for(EDDY_MS(20));
    }
    CHECK_EQ(allocation_count(), warm);
    CHECK_OK(eddy_loop_free(loop));
}

TEST(memory, of_many_descriptors_is_given_back)
{
    enum {
        COUNT = 2000
    };
    static int fds[COUNT];
    require_fds(COUNT + 50);
    int writer = open_pipe().writer;
    for (int i = 0; i < COUNT; i++)
        CHECK_OK(eddy_add_reader(loop, fds[i] = close_after_test(dup(writer)), trace_io, NULL));
    for (int i = 0; i < COUNT; i++)
        eddy_remove_fd(loop, fds[i]);
    size_t held = live_bytes();
    CHECK_OK(eddy_run(loop));
    CHECK_LE(live_bytes(), held - COUNT * 4 * sizeof(void *));

    CHECK_OK(eddy_add_writer(loop, fds[COUNT - 1], trace_io_once, label("again")));
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("again");
}
