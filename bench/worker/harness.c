#include "harness.h"

#include "clocks.h"
#include "placement.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    WATCHDOG_SECONDS = 60,
    /* Steps grow until the clock reads between them cost nothing beside them. */
    STEPS_IN_A_RUN = 16,
};

struct job job;

void fail(const char *format, ...)
{
    char reason[400];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    (void)dprintf(STDOUT_FILENO, "error %s\n", reason);
    _exit(EXIT_FAILURE);
}

void fail_system(const char *what)
{
    fail("%s: %s", what, strerror(errno));
}

void skip(const char *reason)
{
    (void)dprintf(STDOUT_FILENO, "skip %s\n", reason);
    _exit(EXIT_SUCCESS);
}

void check_count(const char *what, uint64_t counted, uint64_t expected)
{
    if (counted != expected)
        fail("counted %" PRIu64 " %s, not %" PRIu64, counted, what, expected);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        fail("out of memory");
    return memory;
}

void arm_watchdog(void)
{
    alarm(WATCHDOG_SECONDS);
}

bool await_request(void)
{
    static bool is_ready;
    if (!is_ready) {
        is_ready = true;
        (void)dprintf(STDOUT_FILENO, "ready\n");
        /* Helpers set up and check side by side, so they share one CPU only for their turns. */
        move_to_measuring_cpu();
    }
    char request;
    ssize_t received;
    alarm(0);
    do
        received = read(STDIN_FILENO, &request, 1);
    while (received < 0 && errno == EINTR);
    arm_watchdog();
    if (received != 1)
        move_to_any_cpu();
    return received == 1;
}

void answer_request(double figure)
{
    (void)dprintf(STDOUT_FILENO, "value %.9g\n", figure);
}

void serve_runs(double (*run)(void))
{
    while (await_request())
        answer_request(run());
}

uint64_t next_step(uint64_t done)
{
    static enum {
        STARTING,
        WARMING,
        MEASURING
    } stage;
    static uint64_t size = 1, operations;
    static int64_t step_began, stage_ends, cpu_before;

    int64_t now = wall_time();
    if (!done)
        stage_ends = now + job.duration;
    else if (stage != MEASURING && now - step_began < job.duration / STEPS_IN_A_RUN)
        size *= 2;
    step_began = now;
    operations += done;
    if (now < stage_ends)
        return size;

    if (stage == WARMING) {
        stage = MEASURING;
        stage_ends = now + job.duration;
        operations = 0;
        cpu_before = process_cpu_time();
        return size;
    }
    if (stage == MEASURING)
        answer_request((double)(process_cpu_time() - cpu_before) / (double)operations);
    if (!await_request())
        return 0;
    /* The other contenders have had the caches since the last run. */
    stage = WARMING;
    step_began = wall_time();
    stage_ends = step_began + job.duration / 4;
    return size;
}

void serve_cost(uint64_t (*step)(uint64_t wanted))
{
    for (uint64_t wanted = next_step(0); wanted;)
        wanted = next_step(step(wanted));
}

static int compare_times(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

int64_t median_of(int64_t *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_times);
    return values[count / 2];
}
