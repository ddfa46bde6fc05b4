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

static void run_job(void)
{
    serve_in_flight(run_jobs, wall_time);
}

static void run_job_cpu(void)
{
    serve_in_flight(run_jobs, process_cpu_time);
}

static const struct workload_entry job_entries[] = {
    {"job", run_job},
    {"job-cpu", run_job_cpu},
    {0},
};

OFFER_WORKLOADS(job_entries)
