/* The loop's side of the work pool: ids, completions, cancelling and freeing. */
#include "base/errors.h"
#include "work_crew.h"
#include "work_lookup.h"

#include <eddy/layer.h>

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    LEAST_DEFAULT_THREADS = 4,
    MOST_THREADS = 1024,
    LOOKUP_THREADS = 32,
    /* An id is a serial number above the index of the job's slot. */
    SLOT_BITS = 24,
    MOST_SLOTS = 1 << SLOT_BITS,
    KEPT_SLOTS = 1024,
};

struct slot {
    struct job *job;
    /* One more than the next free slot's index, or 0. */
    uint32_t next_free;
};

struct pool {
    struct crew *crew;
    /* Jobs whose `done` is due. */
    struct job_list collected;
    struct slot *slots;
    uint32_t used, capacity, first_free, live;
    uint64_t serial;
    unsigned limit;
};

static int make_room(struct pool *pool)
{
    if (pool->first_free || pool->used < pool->capacity)
        return 0;
    if (pool->capacity == MOST_SLOTS)
        return eddy_fail(ENOMEM, "a loop can't have more than %d jobs at once", MOST_SLOTS);
    uint32_t capacity = pool->capacity ? 2 * pool->capacity : 16;
    struct slot *slots = eddy_resize(pool->slots, capacity, sizeof *slots);
    if (!slots)
        return -ENOMEM;
    pool->slots = slots;
    pool->capacity = capacity;
    return 0;
}

static void enrol(eddy_loop *loop, struct pool *pool, struct job *job)
{
    uint32_t index = pool->first_free ? pool->first_free - 1 : pool->used++;
    if (pool->first_free)
        pool->first_free = pool->slots[index].next_free;
    pool->slots[index].job = job;
    pool->live++;
    job->id = ++pool->serial << SLOT_BITS | index;
    eddy_count_pending(loop, EDDY_PENDING_JOB, 1);
}

static void retire(eddy_loop *loop, struct pool *pool, struct job *job)
{
    uint32_t index = (uint32_t)(job->id % MOST_SLOTS);
    pool->slots[index] = (struct slot){NULL, pool->first_free};
    pool->first_free = index + 1;
    job->id = 0;
    pool->live--;
    eddy_count_pending(loop, EDDY_PENDING_JOB, -1);
}

static void trim(struct pool *pool)
{
    if (pool->live || pool->capacity <= KEPT_SLOTS)
        return;
    eddy_free(pool->slots);
    pool->slots = NULL;
    pool->used = pool->capacity = pool->first_free = 0;
}

static struct job *find(const struct pool *pool, eddy_job id)
{
    struct job *job =
        pool && id % MOST_SLOTS < pool->used ? pool->slots[id % MOST_SLOTS].job : NULL;
    return job && job->id == id ? job : NULL;
}

static void collect_unrun(eddy_loop *loop, struct pool *pool, struct job *job)
{
    job->status = -ECANCELED;
    job->collected = true;
    eddy_jobs_append(&pool->collected, job);
    eddy_notify(loop);
}

static void notice_fork(eddy_loop *loop, struct pool *pool)
{
    if (!pool->crew || !eddy_crew_free_if_forked(pool->crew))
        return;
    pool->crew = NULL;
    for (uint32_t i = 0; i < pool->used; i++)
        if (pool->slots[i].job && !pool->slots[i].job->collected)
            collect_unrun(loop, pool, pool->slots[i].job);
}

static bool cancel(eddy_loop *loop, struct pool *pool, struct job *job)
{
    notice_fork(loop, pool);
    atomic_store(&job->cancelled, true);
    if (job->collected || !eddy_crew_withdraw(pool->crew, job))
        return false;
    collect_unrun(loop, pool, job);
    return true;
}

static void complete(eddy_loop *loop, struct pool *pool, struct job *job)
{
    eddy_job id = job->id;
    if (!id) {
        job->discard(job->arg);
        return;
    }
    retire(loop, pool, job);
    if (!job->done)
        return;
    bool timed = eddy_handler_begin(loop, "job completion", "job", id, (eddy_any_fn)job->done);
    job->done(loop, job->status, job->arg);
    if (timed)
        eddy_handler_end(loop);
}

static void complete_collected(eddy_loop *loop, void *state)
{
    struct pool *pool = state;
    notice_fork(loop, pool);
    if (pool->crew)
        eddy_crew_collect(pool->crew, &pool->collected);
    struct job *job = pool->collected.first;
    pool->collected = (struct job_list){0};
    for (struct job *next; job; job = next) {
        next = job->next;
        complete(loop, pool, job);
        eddy_free(job);
    }
    trim(pool);
}

static void restart(eddy_loop *loop, void *state, bool forked)
{
    struct pool *pool = state;
    if (!forked)
        return;
    notice_fork(loop, pool);
    if (pool->collected.first)
        eddy_notify(loop);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    const struct pool *pool = state;
    for (uint32_t i = 0; i < pool->used; i++) {
        const struct job *job = pool->slots[i].job;
        char work[256], done[256];
        if (job)
            fprintf(out, "%s %" PRIu64 ": %s, then %s\n", job->discard ? "look-up" : "job", job->id,
                    eddy_function_name((eddy_any_fn)job->work, work, sizeof work),
                    job->done ? eddy_function_name((eddy_any_fn)job->done, done, sizeof done)
                              : "nothing");
    }
}

static void shut_down(eddy_loop *loop, void *state)
{
    struct pool *pool = state;
    notice_fork(loop, pool);
    /* Otherwise a job that stops on request would let a waiting one start. */
    if (pool->crew)
        eddy_crew_set_limit(pool->crew, 0);
    for (uint32_t i = 0; i < pool->used; i++) {
        struct job *job = pool->slots[i].job;
        if (job)
            cancel(loop, pool, job);
        if (job && job->discard)
            retire(loop, pool, job);
    }
    /* Only look-ups, which are all abandoned by now, can be running without being live. */
    bool wait = pool->live > 0;
    if (pool->crew)
        eddy_crew_dismiss(pool->crew, wait, &pool->collected);
    pool->crew = NULL;
    complete_collected(loop, pool);
}

static void release(eddy_loop *loop, void *state)
{
    (void)loop;
    eddy_free(((struct pool *)state)->slots);
}

#define POOL_LAYER                                                                                 \
    {                                                                                              \
        .size = sizeof(eddy_layer), .state_size = sizeof(struct pool),                             \
        .notified = complete_collected, .restarted = restart, .dump = dump, .shutdown = shut_down, \
        .release = release,                                                                        \
    }

/* One array, so that no linker can fold the two into one address. */
static const eddy_layer layers[] = {POOL_LAYER, POOL_LAYER};
static const eddy_layer *const job_layer = &layers[0], *const lookup_layer = &layers[1];

static unsigned default_threads(void)
{
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    if (processors < LEAST_DEFAULT_THREADS)
        return LEAST_DEFAULT_THREADS;
    return processors < MOST_THREADS ? (unsigned)processors : MOST_THREADS;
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
    struct pool *pool = eddy_layer_state(loop, discard ? lookup_layer : job_layer);
    if (!pool || make_room(pool))
        return 0;
    notice_fork(loop, pool);
    if (!pool->crew && !(pool->crew = eddy_crew_new(loop)))
        return 0;
    if (!pool->limit)
        pool->limit = discard ? LOOKUP_THREADS : default_threads();

    struct job *job = eddy_alloc(sizeof *job);
    if (!job)
        return 0;
    *job = (struct job){.work = work, .done = done, .discard = discard, .arg = arg};
    if (eddy_crew_add(pool->crew, job, pool->limit)) {
        eddy_free(job);
        return 0;
    }
    enrol(loop, pool, job);
    return job->id;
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

bool eddy_cancel_job(eddy_loop *loop, eddy_job job)
{
    struct pool *pool = loop && job ? eddy_layer_state(loop, job_layer) : NULL;
    struct job *found = find(pool, job);
    return found && cancel(loop, pool, found);
}

void eddy_abandon_lookup(eddy_loop *loop, eddy_job job)
{
    struct pool *pool = job ? eddy_layer_state(loop, lookup_layer) : NULL;
    struct job *found = find(pool, job);
    if (!found)
        return;
    cancel(loop, pool, found);
    retire(loop, pool, found);
}

int eddy_set_job_threads(eddy_loop *loop, unsigned count)
{
    if (!loop)
        return eddy_reject_null(loop, "set the number of threads");
    if (count < 1 || count > MOST_THREADS)
        return eddy_fail(EINVAL, "a work pool needs 1 to %d threads, not %u", MOST_THREADS, count);
    struct pool *pool = eddy_layer_state(loop, job_layer);
    if (!pool)
        return -errno;
    notice_fork(loop, pool);
    pool->limit = count;
    if (pool->crew)
        eddy_crew_set_limit(pool->crew, count);
    return 0;
}
