/*
 * Bursts of timers, and of posts from four threads, at two sizes ten times apart.
 *
 *     build/tests/load/bursts [COUNT]
 *
 * It prints the time and resident memory of each. It fails if a callback is lost or out of order,
 * if memory grows faster than the work, or if it isn't given back. Time is only reported.
 */
#include "resident.h"

#include <eddy/eddy.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    POSTERS = 4,
    STEP = 10,
    MEGABYTE = 1 << 20,
    /* What the allocator and the threads' stacks may keep, however large the burst. */
    ALLOWANCE = 4 * MEGABYTE,
};

static struct {
    eddy_loop *loop;
    size_t count, calls;
    uintptr_t next_post[POSTERS];
} burst;

/* Every timer is checked, to the nanosecond. A 32-bit pointer holds too little of the deadline. */
static void on_timer(eddy_loop *loop, eddy_timer timer, void *earliest)
{
    (void)timer;
    eddy_ns now = eddy_now(loop);
    burst.calls++;
    require(sizeof earliest < sizeof now || now >= (eddy_ns)(uintptr_t)earliest, "an early timer");
}

/* All are armed before any fires, at random over 50 ms. */
static void arm_timers(void)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < burst.count; i++) {
        seed = seed * UINT64_C(6364136223846793005) + 1;
        eddy_ns delay = (eddy_ns)(seed >> 32) % EDDY_MS(50);
        void *earliest = (void *)(uintptr_t)(eddy_now(burst.loop) + delay);
        require(eddy_add_timer(burst.loop, delay, on_timer, earliest), "eddy_add_timer");
    }
}

static void on_post(eddy_loop *loop, void *arg)
{
    (void)loop;
    uintptr_t number = (uintptr_t)arg;
    require(number / POSTERS == burst.next_post[number % POSTERS]++, "a post out of order");
    burst.calls++;
}

static void *post_share(void *first)
{
    for (uintptr_t number = (uintptr_t)first; number < burst.count; number += POSTERS)
        require(eddy_post(burst.loop, on_post, (void *)number) == 0, "eddy_post");
    return NULL;
}

static void start_posters(pthread_t threads[POSTERS])
{
    for (uintptr_t i = 0; i < POSTERS; i++)
        require(pthread_create(&threads[i], NULL, post_share, (void *)i) == 0, "pthread_create");
}

static void join_posters(pthread_t threads[POSTERS])
{
    for (size_t i = 0; i < POSTERS; i++)
        pthread_join(threads[i], NULL);
}

/* The worst case for memory: the loop runs none until all are posted. */
static void pile_up_posts(void)
{
    pthread_t threads[POSTERS];
    start_posters(threads);
    join_posters(threads);
}

static void stream_posts(void)
{
    pthread_t threads[POSTERS];
    start_posters(threads);
    eddy_hold(burst.loop);
    while (burst.calls < burst.count)
        require(eddy_tick(burst.loop, EDDY_MS(100)) >= 0, "eddy_tick");
    eddy_release(burst.loop);
    join_posters(threads);
}

typedef struct figures {
    double seconds;
    size_t peak, kept;
} figures;

static size_t growth_since(size_t before)
{
    size_t now = resident_bytes();
    return now > before ? now - before : 0;
}

static figures measure(const char *name, void (*load)(void), size_t count)
{
    burst.loop = eddy_loop_new(NULL);
    require(burst.loop, "eddy_loop_new");
    burst.count = count;
    burst.calls = 0;
    for (size_t i = 0; i < POSTERS; i++)
        burst.next_post[i] = 0;

    size_t before = resident_bytes();
    eddy_ns start = eddy_now(burst.loop);
    load();
    figures result = {.peak = growth_since(before)};
    require(eddy_run(burst.loop) == 0, "eddy_run");
    result.seconds = (double)(eddy_now(burst.loop) - start) / 1e9;
    result.kept = growth_since(before);
    eddy_loop_free(burst.loop);

    printf("%-15s %9zu %9.3f %8.1f %8.1f %8.1f\n", name, count, result.seconds,
           result.seconds * 1e9 / (double)count, (double)result.peak / (double)MEGABYTE,
           (double)result.kept / (double)MEGABYTE);
    require(burst.calls == count, "a lost callback");
    require(result.kept <= ALLOWANCE, "memory that wasn't given back");
    return result;
}

static void compare(const char *name, void (*load)(void), size_t count, size_t most_bytes_each)
{
    figures small = measure(name, load, count / STEP);
    figures large = measure(name, load, count);
    printf("%-15s %8dx %8.1fx\n", "", STEP, large.seconds / small.seconds);
    require(large.peak <= count * most_bytes_each + ALLOWANCE, "memory that outgrew the work");
}

int main(int argc, char *argv[])
{
    char *end = NULL;
    long count = argc > 1 ? strtol(argv[1], &end, 10) : 10000000;
    if (argc > 2 || (end && *end) || count < STEP) {
        fprintf(stderr, "usage: %s [COUNT], with a COUNT of at least %d\n", argv[0], STEP);
        return EXIT_FAILURE;
    }
    printf("%-15s %9s %9s %8s %8s %8s\n", "", "count", "seconds", "ns each", "held MB", "kept MB");
    compare("timers", arm_timers, (size_t)count, 48);
    compare("posts, piled up", pile_up_posts, (size_t)count, 32);
    compare("posts, streamed", stream_posts, (size_t)count, 32);
    return EXIT_SUCCESS;
}
