/* Jobs and look-ups: completions, cancelling, forks and freeing. */
#include "base/errors.h"
#include "job_table.h"
#include "work_lookup.h"

#include <eddy/layer.h>

#include <errno.h>
#include <inttypes.h>

enum {
    MOST_JOB_THREADS = 1024,
    LOOKUP_THREADS = 32,
    /* With those that are stuck in a look-up that was abandoned. */
    MOST_LOOKUP_THREADS = 512,
};

struct jobs {
    struct pool pool;
    /* NULL until the first job. */
    struct job_table *table;
    /* Jobs that won't run, and whose completion is due. */
    list_link withdrawn;
    /* Abandoned look-ups that have started. */
    unsigned stuck;
};

static _Thread_local struct job *current_job;

static struct job *job_of(list_link *link)
{
    return OWNER_OF(link, struct job, task.link);
}

static void run_job(struct task *task)
{
    struct job *job = current_job = job_of(&task->link);
    job->work(job->arg);
    current_job = NULL;
}

bool eddy_job_is_cancelled(void)
{
    return current_job && atomic_load(&current_job->cancelled);
}

static void count_stuck(struct jobs *jobs, unsigned stuck)
{
    unsigned limit = LOOKUP_THREADS + stuck;
    jobs->stuck = stuck;
    eddy_pool_set_limit(&jobs->pool, limit < MOST_LOOKUP_THREADS ? limit : MOST_LOOKUP_THREADS);
}

static void end_unrun(eddy_loop *loop, struct jobs *jobs, struct job *job)
{
    job->state = JOB_WITHDRAWN;
    list_append(&jobs->withdrawn, &job->task.link);
    eddy_notify(loop);
}

static void cancel_if_forked(eddy_loop *loop, struct jobs *jobs)
{
    if (!eddy_pool_reset_if_forked(&jobs->pool))
        return;
    if (jobs->stuck)
        count_stuck(jobs, 0);
    for (struct job *job = NULL; (job = eddy_job_table_next(jobs->table, job));)
        if (job->state == JOB_SUBMITTED)
            end_unrun(loop, jobs, job);
}

static void notice_fork(eddy_loop *loop, struct jobs *jobs)
{
    if (eddy_loop_is_inherited(loop))
        cancel_if_forked(loop, jobs);
}

static bool cancel(eddy_loop *loop, struct jobs *jobs, struct job *job)
{
    atomic_store(&job->cancelled, true);
    if (job->state != JOB_SUBMITTED || !eddy_pool_withdraw(&jobs->pool, &job->task))
        return false;
    end_unrun(loop, jobs, job);
    return true;
}

static void abandon(eddy_loop *loop, struct jobs *jobs, struct job *job)
{
    cancel(loop, jobs, job);
    job->abandoned = true;
    eddy_count_pending(loop, EDDY_PENDING_JOB, -1);
}

static void complete(eddy_loop *loop, struct jobs *jobs, struct job *job)
{
    int status = job->state == JOB_WITHDRAWN ? -ECANCELED : 0;
    /* The record stays as it is until the next job is added. */
    eddy_job_table_remove(jobs->table, job);
    if (job->abandoned) {
        job->discard(job->arg);
        return;
    }
    eddy_count_pending(loop, EDDY_PENDING_JOB, -1);
    if (!job->done)
        return;
    bool timed = eddy_handler_begin(loop, "job completion", "job", job->id, (eddy_any_fn)job->done);
    job->done(loop, status, job->arg);
    if (timed)
        eddy_handler_end(loop);
}

static void complete_ended(eddy_loop *loop, struct jobs *jobs, list_link *finished)
{
    unsigned freed = 0;
    LIST_FOR_EACH (link, finished) {
        job_of(link)->state = JOB_FINISHED;
        freed += job_of(link)->abandoned;
    }
    if (freed)
        count_stuck(jobs, jobs->stuck - freed);

    list_link unrun;
    list_move(&unrun, &jobs->withdrawn);
    while (!list_is_empty(&unrun))
        complete(loop, jobs, job_of(list_shift(&unrun)));
    while (!list_is_empty(finished))
        complete(loop, jobs, job_of(list_shift(finished)));
}

static void notified(eddy_loop *loop, void *state)
{
    struct jobs *jobs = state;
    if (!jobs->table)
        return;
    notice_fork(loop, jobs);
    list_link finished;
    list_init(&finished);
    eddy_pool_collect(&jobs->pool, &finished);
    complete_ended(loop, jobs, &finished);
    if (eddy_job_table_has_spare(jobs->table))
        eddy_request_trim(loop);
}

static void restarted(eddy_loop *loop, void *state, bool forked)
{
    struct jobs *jobs = state;
    if (!forked || !jobs->table)
        return;
    cancel_if_forked(loop, jobs);
    if (!list_is_empty(&jobs->withdrawn))
        eddy_notify(loop);
}

static bool trim(eddy_loop *loop, void *state)
{
    struct jobs *jobs = state;
    if (!jobs->table)
        return false;
    notice_fork(loop, jobs);
    eddy_job_table_trim(jobs->table);
    return eddy_pool_trim(&jobs->pool) || eddy_job_table_has_spare(jobs->table);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    const struct jobs *jobs = state;
    for (struct job *job = NULL; jobs->table && (job = eddy_job_table_next(jobs->table, job));) {
        char work[256], done[256];
        if (!job->abandoned)
            fprintf(out, "%s %" PRIu64 ": %s, then %s\n", job->discard ? "look-up" : "job", job->id,
                    eddy_function_name((eddy_any_fn)job->work, work, sizeof work),
                    job->done ? eddy_function_name((eddy_any_fn)job->done, done, sizeof done)
                              : "nothing");
    }
}

/* Returns false if there never was a job. */
static bool cancel_all(eddy_loop *loop, struct jobs *jobs)
{
    if (!jobs->table)
        return false;
    notice_fork(loop, jobs);
    /* Otherwise a job that stops on request would let a waiting one start. */
    eddy_pool_set_limit(&jobs->pool, 0);
    for (struct job *job = NULL; (job = eddy_job_table_next(jobs->table, job));) {
        if (job->discard && !job->abandoned)
            abandon(loop, jobs, job);
        else
            cancel(loop, jobs, job);
    }
    return true;
}

static void shut_down_jobs(eddy_loop *loop, void *state)
{
    struct jobs *jobs = state;
    if (!cancel_all(loop, jobs))
        return;
    list_link finished;
    list_init(&finished);
    eddy_pool_stop(&jobs->pool, &finished);
    complete_ended(loop, jobs, &finished);
    eddy_job_table_free(jobs->table);
    jobs->table = NULL;
}

static void discard_table(void *table)
{
    for (struct job *job = NULL; (job = eddy_job_table_next(table, job));)
        job->discard(job->arg);
    eddy_job_table_free(table);
}

static void shut_down_lookups(eddy_loop *loop, void *state)
{
    struct jobs *jobs = state;
    if (!cancel_all(loop, jobs))
        return;
    while (!list_is_empty(&jobs->withdrawn))
        complete(loop, jobs, job_of(list_shift(&jobs->withdrawn)));
    eddy_pool_detach(&jobs->pool, discard_table, jobs->table);
    jobs->table = NULL;
}

#define JOBS_LAYER(shut_down)                                                                      \
    {                                                                                              \
        .size = sizeof(eddy_layer), .state_size = sizeof(struct jobs), .notified = notified,       \
        .restarted = restarted, .dump = dump, .shutdown = (shut_down), .trim = trim,               \
    }

static const eddy_layer job_layer = JOBS_LAYER(shut_down_jobs);
static const eddy_layer lookup_layer = JOBS_LAYER(shut_down_lookups);

static int set_up(struct jobs *jobs, bool for_lookups)
{
    if (!jobs->pool.limit)
        jobs->pool.limit = for_lookups ? LOOKUP_THREADS : eddy_pool_default_limit();
    list_init(&jobs->withdrawn);
    jobs->table = eddy_job_table_new();
    return jobs->table ? 0 : -ENOMEM;
}

static eddy_job add(eddy_loop *loop, eddy_work_fn work, eddy_done_fn done, eddy_work_fn discard,
                    void *arg)
{
    if (!loop || !work) {
        eddy_reject_null(loop, "add a job");
        return 0;
    }
    if (eddy_loop_is_closing(loop)) {
        eddy_fail(ECANCELED, "can't add a job: the loop is being freed");
        return 0;
    }
    /* A new thread would ring the parent's loop, and race with the child's taking it over. */
    if (eddy_loop_is_inherited(loop) && eddy_loop_after_fork(loop) < 0)
        return 0;
    struct jobs *jobs = eddy_layer_state(loop, discard ? &lookup_layer : &job_layer);
    if (!jobs || (!jobs->table && set_up(jobs, discard)))
        return 0;
    struct job *job = eddy_job_table_add(jobs->table);
    if (!job)
        return 0;
    job->task.run = run_job;
    job->work = work;
    job->done = done;
    job->discard = discard;
    job->arg = arg;
    job->abandoned = false;
    atomic_store_explicit(&job->cancelled, false, memory_order_relaxed);
    eddy_job id = job->id;
    if (eddy_pool_submit(loop, &jobs->pool, &job->task)) {
        eddy_job_table_remove(jobs->table, job);
        return 0;
    }
    eddy_count_pending(loop, EDDY_PENDING_JOB, 1);
    return id;
}

eddy_job eddy_add_job(eddy_loop *loop, eddy_work_fn work, eddy_done_fn done, void *arg)
{
    return add(loop, work, done, NULL, arg);
}

eddy_job eddy_add_lookup(eddy_loop *loop, eddy_work_fn work, eddy_done_fn done,
                         eddy_work_fn discard, void *arg)
{
    return add(loop, work, done, discard, arg);
}

static struct job *find(eddy_loop *loop, struct jobs *jobs, eddy_job id)
{
    if (!jobs || !jobs->table)
        return NULL;
    notice_fork(loop, jobs);
    return eddy_job_table_find(jobs->table, id);
}

bool eddy_cancel_job(eddy_loop *loop, eddy_job job)
{
    struct jobs *jobs = loop && job ? eddy_layer_state(loop, &job_layer) : NULL;
    struct job *found = find(loop, jobs, job);
    return found && cancel(loop, jobs, found);
}

void eddy_abandon_lookup(eddy_loop *loop, eddy_job job)
{
    struct jobs *jobs = job ? eddy_layer_state(loop, &lookup_layer) : NULL;
    struct job *found = find(loop, jobs, job);
    if (!found || found->abandoned)
        return;
    abandon(loop, jobs, found);
    if (found->state == JOB_SUBMITTED)
        count_stuck(jobs, jobs->stuck + 1);
}

int eddy_set_job_threads(eddy_loop *loop, unsigned count)
{
    if (!loop)
        return eddy_reject_null(loop, "set the number of threads");
    if (count < 1 || count > MOST_JOB_THREADS)
        return eddy_fail(EINVAL, "a work pool needs 1 to %d threads, not %u", MOST_JOB_THREADS,
                         count);
    struct jobs *jobs = eddy_layer_state(loop, &job_layer);
    if (!jobs)
        return -errno;
    notice_fork(loop, jobs);
    eddy_pool_set_limit(&jobs->pool, count);
    return 0;
}
