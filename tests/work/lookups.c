#include "support/test.h"

#include "work/work_lookup.h"

#include <poll.h>
#include <stdatomic.h>

enum {
    THREADS = 32,
    MOST_THREADS = 512,
};

static struct pipe_ends gate;
static atomic_int started, discarded;

static void hang(void *arg)
{
    started++;
    await_fd(gate.reader, POLLIN);
}

static void answer(void *arg)
{
}

static void discard(void *arg)
{
    discarded++;
}

static void count_done(eddy_loop *loop, int status, void *arg)
{
    ++*(int *)arg;
}

static void await_count(atomic_int *count, int wanted)
{
    while (*count < wanted)
        work_for(EDDY_US(50));
}

static void abandon_running(eddy_loop *loop, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        eddy_job jobs[THREADS];
        int before = started;
        for (int i = 0; i < THREADS; i++)
            CHECK(jobs[i] = eddy_add_lookup(loop, hang, NULL, discard, NULL));
        await_count(&started, before + THREADS);
        for (int i = 0; i < THREADS; i++)
            eddy_abandon_lookup(loop, jobs[i]);
    }
}

THREADED_TEST_ONCE(lookups, abandoned_ones_hold_up_no_others_up_to_a_bound)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    gate = open_pipe();
    int done = 0;
    abandon_running(loop, MOST_THREADS / THREADS - 1);
    CHECK(eddy_add_lookup(loop, answer, count_done, discard, &done));
    CHECK_OK(eddy_run(loop));
    CHECK_EQ(done, 1);

    abandon_running(loop, 1);
    CHECK(eddy_add_lookup(loop, answer, count_done, discard, &done));
    CHECK_EQ(eddy_tick(loop, EDDY_MS(20)), 1);
    CHECK_EQ(done, 1);
    write_text(gate.writer, "x");
    while (discarded < MOST_THREADS || done < 2)
        CHECK_GE(eddy_tick(loop, EDDY_MS(1)), 0);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(discarded, MOST_THREADS);
}

THREADED_TEST_ONCE(lookups, freeing_the_loop_leaves_running_ones_behind)
{
    size_t blocks = live_blocks();
    eddy_loop *loop = eddy_loop_new(NULL);
    gate = open_pipe();
    for (int i = 0; i < THREADS + 3; i++)
        CHECK(eddy_add_lookup(loop, hang, NULL, discard, NULL));
    await_count(&started, THREADS);
    CHECK_OK(eddy_loop_free(loop));
    CHECK_EQ(discarded, 3);
    write_text(gate.writer, "x");
    while (live_blocks() > blocks)
        work_for(EDDY_US(200));
    CHECK_EQ(discarded, THREADS + 3);
}
