/* Callbacks that each ask to be run again in the next tick. */
#include "workloads.h"

#include "adapter.h"

static event_loop *loop;
static struct task *tasks;
static int64_t calls_left;

static inline void go_again(struct task *task);

TASK_CALLBACK(on_task, go_again)

static inline void go_again(struct task *task)
{
    if (--calls_left == 0)
        loop_stop(loop);
    task_again(loop, task, on_task);
}

static uint64_t make_calls(uint64_t wanted)
{
    uint64_t calls = (wanted + job.size - 1) / job.size * job.size;
    calls_left = (int64_t)calls;
    loop_run(loop);
    /* A lost or doubled callback would end the last tick on another count. */
    check_count("calls", calls - (uint64_t)calls_left, calls);
    return calls;
}

WORKLOAD(deferred)
{
    loop = loop_open();
    tasks = allocate(job.size, sizeof *tasks);
    for (size_t i = 0; i < job.size; i++)
        task_start(loop, &tasks[i], on_task);
    serve_cost(make_calls);
}
