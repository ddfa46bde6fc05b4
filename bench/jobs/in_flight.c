#include "in_flight.h"

#include "harness.h"
#include "placement.h"

static void (*run_operations)(uint64_t count);
static int64_t (*read_clock)(void);
static uint64_t step;

static double measure(void)
{
    move_to_any_cpu();
    /* The other contenders have had the caches, and the scheduler has yet to spread the threads. */
    run_operations(step);

    uint64_t operations = 0;
    int64_t end = wall_time() + job.duration, start = read_clock();
    do {
        run_operations(step);
        operations += step;
    } while (wall_time() < end);
    return (double)(read_clock() - start) / (double)operations;
}

void serve_in_flight(void (*run)(uint64_t count), int64_t (*clock)(void))
{
    run_operations = run;
    read_clock = clock;
    run(job.size);
    for (step = job.size;; step *= 2) {
        int64_t start = wall_time();
        run(step);
        if (wall_time() - start >= job.duration / 8)
            break;
    }
    serve_runs(measure);
}
