/* Callbacks that other threads hand to the loop. */
#include "workloads.h"

#include "adapter.h"
#include "clocks.h"
#include "placement.h"

#include <errno.h>
#include <pthread.h>
#include <stdalign.h>

enum {
    /* A run has a post for each this many nanoseconds of its duration. */
    TIME_FOR_A_POST = 25,
    /* Long enough for the loop to fall asleep. */
    PAUSE = 100 * MICROSECOND,
    LONE_POSTS = 51,
};

static event_loop *loop;
static pthread_t *threads;
static uint64_t posts_from_each;
static int64_t latencies[LONE_POSTS];

/* On a cache line that the posting threads never read. */
static struct {
    alignas(128) uint64_t posts_left;
} consumer;

static inline void count_post(void *arg)
{
    (void)arg;
    if (--consumer.posts_left == 0)
        loop_stop(loop);
}

static inline void time_post(void *arg)
{
    int64_t *time = arg;
    *time = wall_time() - *time;
    count_post(arg);
}

POST_CALLBACK(on_post, count_post)
POST_CALLBACK(on_lone_post, time_post)

static void *post_flat_out(void *target)
{
    move_to_load_cpus();
    for (uint64_t left = posts_from_each; left > 0; left--)
        loop_post(target, on_post, NULL);
    return NULL;
}

static void *post_with_pauses(void *target)
{
    move_to_load_cpus();
    for (int i = 0; i < LONE_POSTS; i++) {
        sleep_for(PAUSE);
        latencies[i] = wall_time();
        loop_post(target, on_lone_post, &latencies[i]);
    }
    return NULL;
}

/* Returns the wall time until the last post had run. */
static int64_t receive_posts(void *(*produce)(void *))
{
    consumer.posts_left = posts_from_each * job.size;
    int64_t start = wall_time();
    for (size_t i = 0; i < job.size; i++) {
        errno = pthread_create(&threads[i], NULL, produce, loop);
        if (errno != 0)
            fail_system("pthread_create");
    }
    loop_run(loop);
    int64_t elapsed = wall_time() - start;

    for (size_t i = 0; i < job.size; i++)
        pthread_join(threads[i], NULL);
    loop_poll(loop);
    check_count("posts that were lost or repeated", consumer.posts_left, 0);
    return elapsed;
}

static double measure_throughput(void)
{
    return (double)receive_posts(post_flat_out) / (double)(posts_from_each * job.size);
}

static double measure_latency(void)
{
    receive_posts(post_with_pauses);
    return (double)median_of(latencies, LONE_POSTS) / (double)MICROSECOND;
}

static void serve_posts(double (*measure)(void))
{
    loop = loop_open_for_posts();
    threads = allocate(job.size, sizeof(pthread_t));
    measure();
    serve_runs(measure);
}

WORKLOAD(post)
{
    posts_from_each = ((uint64_t)job.duration / TIME_FOR_A_POST / job.size) + 1;
    serve_posts(measure_throughput);
}

WORKLOAD(post_latency)
{
    job.size = 1;
    posts_from_each = LONE_POSTS;
    serve_posts(measure_latency);
}
