#include "jobs.h"

#include <eddy/work.h>

static void add(eddy_loop *loop);

static void do_nothing(void *arg)
{
    (void)arg;
}

static void on_done(eddy_loop *loop, int status, void *arg)
{
    (void)arg;
    jobs_done += status == 0;
    if (jobs_to_add) {
        jobs_to_add--;
        add(loop);
    }
}

static void add(eddy_loop *loop)
{
    if (!eddy_add_job(loop, do_nothing, on_done, NULL))
        fail("%s", eddy_last_error());
}

void start_jobs(event_loop *loop, size_t count)
{
    while (count--)
        add(loop);
}
