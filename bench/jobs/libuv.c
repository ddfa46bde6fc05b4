#include "jobs.h"

static void do_nothing(uv_work_t *request)
{
    (void)request;
}

static void on_done(uv_work_t *request, int status)
{
    jobs_done += status == 0;
    if (jobs_to_add) {
        jobs_to_add--;
        checked(uv_queue_work(request->loop, request, do_nothing, on_done));
    }
}

void start_jobs(event_loop *loop, size_t count)
{
    static uv_work_t *requests;
    if (!requests)
        requests = allocate(count, sizeof *requests);
    for (size_t i = 0; i < count; i++)
        checked(uv_queue_work(loop, &requests[i], do_nothing, on_done));
}
