/* Empty jobs, with a steady number in flight. */
#include "jobs.h"

#include "in_flight.h"
#include "workloads.h"

uint64_t jobs_to_add, jobs_done;

static event_loop *loop;

static void run_jobs(uint64_t count)
{
    if (!loop)
        loop = loop_open();
    jobs_to_add = count - job.size;
    jobs_done = 0;
    start_jobs(loop, job.size);
    loop_run(loop);
    check_count("jobs", jobs_done, count);
}

WORKLOAD(job)
{
    serve_in_flight(run_jobs, wall_time);
}

WORKLOAD(job_cpu)
{
    serve_in_flight(run_jobs, process_cpu_time);
}
