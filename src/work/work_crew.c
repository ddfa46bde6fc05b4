#include "work_crew.h"

#include <eddy/layer.h>

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

/* musl and macOS give a thread too little stack for code written for a main thread. */
enum {
    LEAST_STACK = 2 * 1024 * 1024
};

struct worker {
    struct worker *next;
    struct crew *crew;
    pthread_t thread;
    bool busy, left_behind;
};

struct crew {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct job_list waiting, finished;
    struct worker *workers;
    size_t waiting_count;
    unsigned threads, running, limit;
    /* The loop, and each thread that was left behind. */
    unsigned users;
    bool dismissed;
    eddy_loop *loop;
    pid_t pid;
};

static _Thread_local struct job *current_job;

bool eddy_job_is_cancelled(void)
{
    return current_job && atomic_load(&current_job->cancelled);
}

void eddy_jobs_append(struct job_list *list, struct job *job)
{
    job->previous = list->last;
    job->next = NULL;
    *(list->last ? &list->last->next : &list->first) = job;
    list->last = job;
}

static void remove_job(struct job_list *list, struct job *job)
{
    *(job->previous ? &job->previous->next : &list->first) = job->next;
    *(job->next ? &job->next->previous : &list->last) = job->previous;
}

static void free_memory(struct crew *crew)
{
    for (struct worker *worker = crew->workers, *next; worker; worker = next) {
        next = worker->next;
        eddy_free(worker);
    }
    eddy_free(crew);
}

static void unlock_and_leave(struct crew *crew)
{
    bool last = --crew->users == 0;
    pthread_mutex_unlock(&crew->lock);
    if (!last)
        return;
    pthread_cond_destroy(&crew->wake);
    pthread_mutex_destroy(&crew->lock);
    free_memory(crew);
}

static void unqueue(struct crew *crew, struct job *job)
{
    remove_job(&crew->waiting, job);
    crew->waiting_count--;
    job->waiting = false;
}

static void *run_worker(void *arg)
{
    struct worker *worker = arg;
    struct crew *crew = worker->crew;
    pthread_mutex_lock(&crew->lock);
    while (!crew->dismissed) {
        struct job *job = crew->waiting.first;
        if (!job || crew->running >= crew->limit) {
            pthread_cond_wait(&crew->wake, &crew->lock);
            continue;
        }
        unqueue(crew, job);
        crew->running++;
        worker->busy = true;
        pthread_mutex_unlock(&crew->lock);

        current_job = job;
        job->work(job->arg);
        current_job = NULL;

        pthread_mutex_lock(&crew->lock);
        crew->running--;
        worker->busy = false;
        if (worker->left_behind) {
            job->discard(job->arg);
            eddy_free(job);
            unlock_and_leave(crew);
            return NULL;
        }
        if (!crew->finished.first)
            eddy_notify(crew->loop);
        eddy_jobs_append(&crew->finished, job);
    }
    pthread_mutex_unlock(&crew->lock);
    return NULL;
}

/* Returns a positive errno, as pthread_create() does. */
static int create_thread(struct worker *worker)
{
    pthread_attr_t attributes;
    int error = pthread_attr_init(&attributes);
    if (error)
        return error;
    size_t stack = 0;
    pthread_attr_getstacksize(&attributes, &stack);
    if (stack < LEAST_STACK)
        pthread_attr_setstacksize(&attributes, LEAST_STACK);

    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    error = pthread_create(&worker->thread, &attributes, run_worker, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return error;
}

/* Starts threads until every job that may run has one. */
static int hire(struct crew *crew)
{
    while (crew->threads < crew->limit && crew->threads < crew->running + crew->waiting_count) {
        struct worker *worker = eddy_alloc(sizeof *worker);
        if (!worker)
            return -ENOMEM;
        worker->crew = crew;
        int error = create_thread(worker);
        if (error) {
            eddy_free(worker);
            return eddy_fail_system(error, "can't start a thread for the work pool");
        }
        worker->next = crew->workers;
        crew->workers = worker;
        crew->threads++;
    }
    return 0;
}

struct crew *eddy_crew_new(eddy_loop *loop)
{
    struct crew *crew = eddy_alloc(sizeof *crew);
    if (crew)
        *crew = (struct crew){
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .wake = PTHREAD_COND_INITIALIZER,
            .users = 1,
            .loop = loop,
            .pid = getpid(),
        };
    return crew;
}

int eddy_crew_add(struct crew *crew, struct job *job, unsigned limit)
{
    pthread_mutex_lock(&crew->lock);
    crew->limit = limit;
    eddy_jobs_append(&crew->waiting, job);
    crew->waiting_count++;
    job->waiting = true;
    int error = hire(crew);
    if (crew->threads)
        error = 0;
    else
        unqueue(crew, job);
    pthread_mutex_unlock(&crew->lock);
    pthread_cond_signal(&crew->wake);
    return error;
}

void eddy_crew_set_limit(struct crew *crew, unsigned limit)
{
    pthread_mutex_lock(&crew->lock);
    crew->limit = limit;
    hire(crew);
    pthread_cond_broadcast(&crew->wake);
    pthread_mutex_unlock(&crew->lock);
}

bool eddy_crew_withdraw(struct crew *crew, struct job *job)
{
    pthread_mutex_lock(&crew->lock);
    bool waiting = job->waiting;
    if (waiting)
        unqueue(crew, job);
    pthread_mutex_unlock(&crew->lock);
    return waiting;
}

static void move_finished(struct crew *crew, struct job_list *list)
{
    for (struct job *job; (job = crew->finished.first);) {
        remove_job(&crew->finished, job);
        eddy_jobs_append(list, job);
        job->collected = true;
    }
}

void eddy_crew_collect(struct crew *crew, struct job_list *list)
{
    pthread_mutex_lock(&crew->lock);
    move_finished(crew, list);
    pthread_mutex_unlock(&crew->lock);
}

void eddy_crew_dismiss(struct crew *crew, bool wait, struct job_list *list)
{
    pthread_mutex_lock(&crew->lock);
    crew->dismissed = true;
    for (struct worker *worker = crew->workers; worker; worker = worker->next) {
        worker->left_behind = worker->busy && !wait;
        crew->users += worker->left_behind;
    }
    pthread_cond_broadcast(&crew->wake);
    pthread_mutex_unlock(&crew->lock);

    for (struct worker *worker = crew->workers; worker; worker = worker->next) {
        if (worker->left_behind)
            pthread_detach(worker->thread);
        else
            pthread_join(worker->thread, NULL);
    }

    pthread_mutex_lock(&crew->lock);
    move_finished(crew, list);
    unlock_and_leave(crew);
}

bool eddy_crew_free_if_forked(struct crew *crew)
{
    if (crew->pid == getpid())
        return false;
    /* A thread that the child lacks may hold the lock, so it is neither taken nor destroyed. */
    free_memory(crew);
    return true;
}
