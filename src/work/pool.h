/*
 * A pool of threads that run tasks, in the order submitted, for one loop. Jobs, look-ups and files
 * each have their own. Only the loop's thread calls these functions.
 */
#ifndef EDDY_WORK_POOL_H
#define EDDY_WORK_POOL_H

#include "base/list.h"

#include <eddy/loop.h>

#include <stdatomic.h>

/* Part of the caller's own record. `link` is the pool's until the task is collected. */
struct task {
    list_link link;
    void (*run)(struct task *task);
    /* The task that is to follow this one. It points to this one once that has run. */
    _Atomic(struct task *) successor;
    bool started;
    /* `run` may set this if its successor is likely to be quick, so the loop can hear of both. */
    bool is_in_burst;
};

/* A zeroed pool has no threads. It needs a limit before its first task. */
struct pool {
    struct workers *workers;
    /* How many tasks may run at once. */
    unsigned limit;
    /* Tasks that have been submitted, and neither withdrawn nor collected. */
    size_t tasks;
};

/* The number of processors, but at least 4. */
unsigned eddy_pool_default_limit(void);

void eddy_pool_set_limit(struct pool *pool, unsigned limit);

/*
 * Queues a task. When it has run, the pool calls eddy_notify(). It fails only if the pool has no
 * thread and can't start one.
 */
int eddy_pool_submit(eddy_loop *loop, struct pool *pool, struct task *task);

/*
 * Has `task` run after `previous`, with no help from the loop. `previous` has been submitted, and
 * has neither been collected nor given a successor.
 */
void eddy_pool_submit_after(struct pool *pool, struct task *task, struct task *previous);

/* Takes a task back, unless it has started. It must have no predecessor and no successor. */
bool eddy_pool_withdraw(struct pool *pool, struct task *task);

/* Appends the tasks that have run to `list`, in the order in which they ended. */
void eddy_pool_collect(struct pool *pool, list_link *list);

/* Blocks until there is a task to collect. One must have been submitted. */
void eddy_pool_wait(struct pool *pool);

/* Releases the threads that a lower limit has ended. Returns true if some have yet to end. */
bool eddy_pool_trim(struct pool *pool);

/* Waits for the running tasks, collects them, and ends the threads. No task may be waiting. */
void eddy_pool_stop(struct pool *pool, list_link *list);

/*
 * As eddy_pool_stop(), without waiting or collecting. `ended` is called once the last task has run,
 * on any thread, and perhaps during this call.
 */
void eddy_pool_detach(struct pool *pool, void (*ended)(void *arg), void *arg);

/*
 * In a forked child, forgets the parent's threads and returns true. Their tasks are the caller's
 * again, with links in no fit state. It makes a system call, so ask the loop first.
 */
bool eddy_pool_reset_if_forked(struct pool *pool);

#endif
