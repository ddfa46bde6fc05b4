/* Running a program that does nothing, one after another, from a parent of a given size. */
#include "children.h"

#include "../jobs/in_flight.h"
#include "workloads.h"

#include <unistd.h>

enum {
    KILOBYTE = 1024,
    MOST_KILOBYTES = 2000000,
};

static const char *program = "/usr/bin/true";
static event_loop *loop;
uint64_t children_done;

static void run_children(uint64_t count)
{
    children_done = 0;
    for (uint64_t i = 0; i < count; i++) {
        start_child(loop, program);
        loop_run(loop);
    }
    check_count("children", children_done, count);
}

WORKLOAD(spawn)
{
    if (job.size > MOST_KILOBYTES)
        skip("the parent would need over 2 GB");
    if (access(program, X_OK) < 0)
        program = "/bin/true";
    static volatile char *memory;
    memory = allocate(job.size, KILOBYTE);
    for (size_t i = 0; i < job.size; i++)
        memory[i * KILOBYTE] = 1;
    loop = loop_open();
    job.size = 1;
    serve_in_flight(run_children, wall_time);
}
