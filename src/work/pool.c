/*
 * Waking a thread costs as much as a few hundred empty tasks, so the pool avoids it:
 *
 * - Tasks travel both ways on lock-free stacks, which the other side empties a batch at a time.
 * - One worker is woken at a time. If it takes a task and more are waiting, it wakes the next.
 * - A worker that runs out of tasks polls for a moment, for as long as that keeps paying off.
 * - In a chain of quick tasks, the loop is told of them every few microseconds, not of each.
 */
#include "pool.h"

#include "base/spin.h"
#include "base/thread.h"

#include <eddy/layer.h>

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    LEAST_DEFAULT_LIMIT = 4,
    MOST_DEFAULT_LIMIT = 1024,
    /* Two cache lines, since processors fetch them in pairs. */
    SEPARATION = 128,
    MOST_SKIPPED_POLLS = 256,
};

#define BURST_TIME EDDY_US(20)
#define POLL_TIME  EDDY_US(30)
/* Each look takes a cache line from the loop, so batches are left to build up in between. */
#define POLL_INTERVAL 400

typedef _Atomic(list_link *) task_stack;

struct worker {
    list_link link;
    struct workers *workers;
    pthread_t thread;
    /* When its burst must end, or 0 outside one. */
    eddy_ns burst_end;
    bool running, detached, ended;
};

struct workers {
    /* Only the loop changes these. */
    eddy_loop *loop;
    pid_t pid;
    list_link all;
    /* Workers that are there to stay. */
    unsigned count;
    unsigned limit;
    bool stopping;
    void (*on_ended)(void *arg);
    void *on_ended_arg;
    /* Set when no worker would notice a new task. */
    atomic_bool needs_waking;

    char before_submitted[SEPARATION];
    task_stack submitted;
    char before_finished[SEPARATION];
    task_stack finished;
    char before_lock[SEPARATION];

    /* It guards the rest, each worker's flags, and changes to `limit` and `stopping`. */
    pthread_mutex_t lock;
    pthread_cond_t wake, task_finished;
    list_link queue;
    /* A worker is running a task, searching for one, or asleep. */
    unsigned running, searching, sleeping;
    bool polling;
    /* Signals on `wake` that no worker has answered yet. */
    unsigned wakeups;
    /* After polling in vain, workers go straight to sleep a growing number of times. */
    unsigned polls_to_skip, poll_backoff;
    /* Workers that haven't ended. Those beyond `limit` end when they next search. */
    unsigned alive;
    /* The loop, and each detached worker. */
    unsigned users;
    bool loop_waits, owes_notice;
};

/* Returns true if the stack was empty. */
static bool push(task_stack *stack, list_link *link)
{
    list_link *top = atomic_load_explicit(stack, memory_order_relaxed);
    do
        link->next = top;
    while (!atomic_compare_exchange_weak(stack, &top, link));
    return !top;
}

/* Appends the stack's tasks to `list`, oldest first, and counts them. */
static size_t pop_all(task_stack *stack, list_link *list)
{
    size_t count = 0;
    list_link *link = atomic_load(stack) ? atomic_exchange(stack, NULL) : NULL;
    for (list_link *older; link; list = link, link = older, count++) {
        older = link->next;
        list_append(list, link);
    }
    return count;
}

static bool can_start_task(struct workers *workers)
{
    return workers->running < workers->limit &&
           (!list_is_empty(&workers->queue) || atomic_load(&workers->submitted));
}

static void set_needs_waking(struct workers *workers, bool value)
{
    if (atomic_load_explicit(&workers->needs_waking, memory_order_relaxed) != value)
        atomic_store(&workers->needs_waking, value);
}

/* Makes sure that a waiting task, or the next one, is noticed. If true, signal `wake`. */
static bool choose_to_wake(struct workers *workers)
{
    bool could_wake = !workers->searching && workers->sleeping && workers->running < workers->limit;
    /* The flag is set before the look, and the loop pushes before it reads the flag. */
    set_needs_waking(workers, could_wake);
    if (!could_wake || !can_start_task(workers))
        return false;
    set_needs_waking(workers, false);
    workers->sleeping--;
    workers->searching++;
    workers->wakeups++;
    return true;
}

static void unlock_and_wake(struct workers *workers)
{
    bool wake = choose_to_wake(workers);
    pthread_mutex_unlock(&workers->lock);
    if (wake)
        pthread_cond_signal(&workers->wake);
}

/* Returns false if it didn't poll. */
static bool poll_for_task(struct workers *workers)
{
    if (workers->polling || workers->running >= workers->limit)
        return false;
    if (workers->polls_to_skip) {
        workers->polls_to_skip--;
        return false;
    }
    workers->polling = true;
    unlock_and_wake(workers);
    bool found = false;
    for (eddy_ns time = real_now(), end = time + POLL_TIME; !found && time < end;) {
        for (eddy_ns look = time + POLL_INTERVAL; time < look; time = real_now())
            cpu_relax();
        found = time < end && atomic_load_explicit(&workers->submitted, memory_order_relaxed);
    }
    pthread_mutex_lock(&workers->lock);
    workers->polling = false;
    if (found) {
        workers->poll_backoff = 0;
    } else {
        if (workers->poll_backoff < MOST_SKIPPED_POLLS)
            workers->poll_backoff = 2 * workers->poll_backoff + 1;
        workers->polls_to_skip = workers->poll_backoff;
    }
    return true;
}

static void sleep_until_woken(struct workers *workers)
{
    workers->searching--;
    workers->sleeping++;
    /* If a task has just come, this worker answers the call itself. */
    choose_to_wake(workers);
    while (!workers->wakeups)
        pthread_cond_wait(&workers->wake, &workers->lock);
    workers->wakeups--;
}

/* Returns NULL when the worker is to end. */
static struct task *search(struct workers *workers)
{
    while (!workers->stopping && workers->alive <= workers->limit) {
        if (can_start_task(workers)) {
            if (list_is_empty(&workers->queue))
                pop_all(&workers->submitted, &workers->queue);
            return OWNER_OF(list_shift(&workers->queue), struct task, link);
        }
        if (!poll_for_task(workers))
            sleep_until_woken(workers);
    }
    return NULL;
}

static void free_workers(struct workers *workers)
{
    while (!list_is_empty(&workers->all))
        eddy_free(OWNER_OF(list_shift(&workers->all), struct worker, link));
    eddy_free(workers);
}

static void unlock_and_leave(struct workers *workers)
{
    bool last = --workers->users == 0;
    pthread_mutex_unlock(&workers->lock);
    if (!last)
        return;
    if (workers->on_ended)
        workers->on_ended(workers->on_ended_arg);
    pthread_cond_destroy(&workers->task_finished);
    pthread_cond_destroy(&workers->wake);
    pthread_mutex_destroy(&workers->lock);
    free_workers(workers);
}

/* Whether the loop can go on waiting to be told of finished tasks. */
static bool extend_burst(struct worker *worker)
{
    eddy_ns now = real_now();
    if (!worker->burst_end)
        worker->burst_end = now + BURST_TIME;
    return now < worker->burst_end;
}

static void hand_back(struct worker *worker, struct task *task)
{
    struct workers *workers = worker->workers;
    struct task *successor = atomic_exchange(&task->successor, task);
    bool is_in_burst = successor && task->is_in_burst && extend_burst(worker);
    if (successor) {
        /* In a burst this worker takes it at once. Otherwise it queues, so as to starve nothing. */
        if (!is_in_burst)
            pop_all(&workers->submitted, &workers->queue);
        list_append(is_in_burst ? workers->queue.next : &workers->queue, &successor->link);
    }
    /* A burst leaves tasks on the stack unannounced, and must hold back no other worker's. */
    workers->owes_notice |= push(&workers->finished, &task->link);
    if (is_in_burst)
        return;
    worker->burst_end = 0;
    if (!workers->owes_notice)
        return;
    workers->owes_notice = false;
    if (workers->loop_waits)
        pthread_cond_signal(&workers->task_finished);
    unlock_and_wake(workers);
    eddy_notify(workers->loop);
    pthread_mutex_lock(&workers->lock);
}

static void *run_worker(void *arg)
{
    struct worker *worker = arg;
    struct workers *workers = worker->workers;
    pthread_mutex_lock(&workers->lock);
    for (struct task *task; (task = search(workers));) {
        task->started = worker->running = true;
        workers->searching--;
        workers->running++;
        unlock_and_wake(workers);

        task->run(task);

        pthread_mutex_lock(&workers->lock);
        if (worker->detached) {
            unlock_and_leave(workers);
            return NULL;
        }
        worker->running = false;
        workers->running--;
        workers->searching++;
        hand_back(worker, task);
    }
    workers->searching--;
    workers->alive--;
    worker->ended = true;
    unlock_and_wake(workers);
    return NULL;
}

/* The loop's side. */

static int start_worker(struct workers *workers)
{
    struct worker *worker = eddy_alloc(sizeof *worker);
    if (!worker)
        return -ENOMEM;
    worker->workers = workers;
    pthread_mutex_lock(&workers->lock);
    int error = eddy_thread_start(&worker->thread, 0, run_worker, worker);
    if (!error) {
        list_append(&workers->all, &worker->link);
        workers->count++;
        workers->alive++;
        workers->searching++;
    }
    pthread_mutex_unlock(&workers->lock);
    if (!error)
        return 0;
    eddy_free(worker);
    return eddy_fail_system(-error, "can't start a thread for the work pool");
}

/* Starts threads until each of `tasks` that may run has one. Fewer will do, but not none. */
static int start_workers(struct workers *workers, size_t tasks)
{
    int error = 0;
    while (!error && workers->count < workers->limit && workers->count < tasks)
        error = start_worker(workers);
    return workers->count ? 0 : error;
}

static struct workers *new_workers(eddy_loop *loop, unsigned limit)
{
    struct workers *workers = eddy_alloc(sizeof *workers);
    if (!workers)
        return NULL;
    *workers = (struct workers){
        .loop = loop,
        .pid = getpid(),
        .limit = limit,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
        .task_finished = PTHREAD_COND_INITIALIZER,
        .users = 1,
    };
    list_init(&workers->all);
    list_init(&workers->queue);
    return workers;
}

unsigned eddy_pool_default_limit(void)
{
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    if (processors < LEAST_DEFAULT_LIMIT)
        return LEAST_DEFAULT_LIMIT;
    return processors < MOST_DEFAULT_LIMIT ? (unsigned)processors : MOST_DEFAULT_LIMIT;
}

static void wake_all(struct workers *workers)
{
    workers->wakeups += workers->sleeping;
    workers->searching += workers->sleeping;
    workers->sleeping = 0;
    pthread_cond_broadcast(&workers->wake);
}

static void join_ended(struct workers *workers)
{
    for (list_link *link = workers->all.next; link != &workers->all;) {
        struct worker *worker = OWNER_OF(link, struct worker, link);
        link = link->next;
        if (!worker->ended)
            continue;
        pthread_join(worker->thread, NULL);
        list_remove(&worker->link);
        eddy_free(worker);
    }
}

void eddy_pool_set_limit(struct pool *pool, unsigned limit)
{
    struct workers *workers = pool->workers;
    pool->limit = limit;
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    join_ended(workers);
    workers->limit = limit;
    workers->count = workers->alive < limit ? workers->alive : limit;
    if (workers->alive > limit)
        eddy_request_trim(workers->loop);
    unlock_and_wake(workers);
    start_workers(workers, pool->tasks);
}

static void count_task(struct pool *pool, struct task *task)
{
    pool->tasks++;
    task->started = task->is_in_burst = false;
    atomic_store_explicit(&task->successor, NULL, memory_order_relaxed);
}

static void hand_over(struct workers *workers, struct task *task)
{
    push(&workers->submitted, &task->link);
    if (atomic_load(&workers->needs_waking)) {
        pthread_mutex_lock(&workers->lock);
        unlock_and_wake(workers);
    }
}

int eddy_pool_submit(eddy_loop *loop, struct pool *pool, struct task *task)
{
    if (!pool->workers && !(pool->workers = new_workers(loop, pool->limit)))
        return -ENOMEM;
    int error = start_workers(pool->workers, pool->tasks + 1);
    if (error)
        return error;
    count_task(pool, task);
    hand_over(pool->workers, task);
    return 0;
}

void eddy_pool_submit_after(struct pool *pool, struct task *task, struct task *previous)
{
    count_task(pool, task);
    struct task *none = NULL;
    if (!atomic_compare_exchange_strong(&previous->successor, &none, task))
        hand_over(pool->workers, task);
}

bool eddy_pool_withdraw(struct pool *pool, struct task *task)
{
    struct workers *workers = pool->workers;
    pthread_mutex_lock(&workers->lock);
    bool waiting = !task->started;
    if (waiting) {
        pop_all(&workers->submitted, &workers->queue);
        list_remove(&task->link);
        pool->tasks--;
    }
    pthread_mutex_unlock(&workers->lock);
    return waiting;
}

void eddy_pool_collect(struct pool *pool, list_link *list)
{
    if (pool->tasks)
        pool->tasks -= pop_all(&pool->workers->finished, list);
}

void eddy_pool_wait(struct pool *pool)
{
    struct workers *workers = pool->workers;
    pthread_mutex_lock(&workers->lock);
    workers->loop_waits = true;
    while (!atomic_load(&workers->finished))
        pthread_cond_wait(&workers->task_finished, &workers->lock);
    workers->loop_waits = false;
    pthread_mutex_unlock(&workers->lock);
}

bool eddy_pool_trim(struct pool *pool)
{
    struct workers *workers = pool->workers;
    if (!workers)
        return false;
    pthread_mutex_lock(&workers->lock);
    join_ended(workers);
    bool surplus = workers->alive > workers->limit;
    if (surplus)
        wake_all(workers);
    pthread_mutex_unlock(&workers->lock);
    return surplus;
}

static void end_threads(struct workers *workers, bool detach)
{
    pthread_mutex_lock(&workers->lock);
    workers->stopping = true;
    LIST_FOR_EACH (link, &workers->all) {
        struct worker *worker = OWNER_OF(link, struct worker, link);
        worker->detached = detach && worker->running;
        workers->users += worker->detached;
    }
    wake_all(workers);
    pthread_mutex_unlock(&workers->lock);

    LIST_FOR_EACH (link, &workers->all) {
        struct worker *worker = OWNER_OF(link, struct worker, link);
        if (worker->detached)
            pthread_detach(worker->thread);
        else
            pthread_join(worker->thread, NULL);
    }
}

static void leave(struct pool *pool)
{
    pthread_mutex_lock(&pool->workers->lock);
    unlock_and_leave(pool->workers);
    *pool = (struct pool){.limit = pool->limit};
}

void eddy_pool_stop(struct pool *pool, list_link *list)
{
    if (!pool->workers)
        return;
    end_threads(pool->workers, false);
    eddy_pool_collect(pool, list);
    leave(pool);
}

void eddy_pool_detach(struct pool *pool, void (*ended)(void *arg), void *arg)
{
    if (!pool->workers) {
        ended(arg);
        return;
    }
    pool->workers->on_ended = ended;
    pool->workers->on_ended_arg = arg;
    end_threads(pool->workers, true);
    leave(pool);
}

bool eddy_pool_reset_if_forked(struct pool *pool)
{
    if (!pool->workers || pool->workers->pid == getpid())
        return false;
    /* A thread that the child lacks may hold the lock, so it is neither taken nor destroyed. */
    free_workers(pool->workers);
    *pool = (struct pool){.limit = pool->limit};
    return true;
}
