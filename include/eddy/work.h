/*
 * The work pool: blocking functions run on threads, and complete in the loop.
 *
 * Each loop has its own threads, which start on first use and block all signals but those of
 * faults, such as SIGSEGV. Name look-ups use other threads, so they never hold up a job.
 */
#ifndef EDDY_WORK_H
#define EDDY_WORK_H

#include <eddy/loop.h>

EDDY_BEGIN_DECLS

/** Names a job of one loop. 0 is never a job, and a dead id is harmless. */
typedef uint64_t eddy_job;

/** Runs on a pool thread, where eddy_post() is the only call that it may make on the loop. */
typedef void (*eddy_work_fn)(void *arg);

/** Runs in the loop. `status` is 0 if the work ran, and -ECANCELED if it didn't. */
typedef void (*eddy_done_fn)(eddy_loop *loop, int status, void *arg);

/**
 * Runs `work` on a thread and then `done`, which may be NULL, exactly once in the loop. Jobs start
 * in the order added, and are work until they are done. Fails with EINVAL, ENOMEM (also past
 * 16,777,216 unfinished jobs), EAGAIN if no thread can be started, or ECANCELED while the loop is
 * being freed.
 *
 * eddy_loop_free() cancels every job, waits for those that are running, and calls each `done`. In a
 * forked child, the parent's jobs are all done with -ECANCELED.
 */
EDDY_API eddy_job eddy_add_job(eddy_loop *loop, eddy_work_fn work, eddy_done_fn done, void *arg);

/**
 * Returns true if this kept the job from starting; its `done` still runs, later. A job that is
 * running goes on, but can see the request with eddy_job_is_cancelled().
 */
EDDY_API bool eddy_cancel_job(eddy_loop *loop, eddy_job job);

/** From inside a job's `work`: has it been asked to stop? Anywhere else it returns false. */
EDDY_API bool eddy_job_is_cancelled(void);

/**
 * Sets how many jobs may run at once, from 1 to 1,024. The default is the number of processors, but
 * at least 4. Fails with -EINVAL or -ENOMEM.
 */
EDDY_API int eddy_set_job_threads(eddy_loop *loop, unsigned count);

EDDY_END_DECLS

#endif
