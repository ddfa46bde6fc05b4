/* A crew: the threads of one pool, and the queues that they share with the loop. */
#ifndef EDDY_CORE_WORK_CREW_H
#define EDDY_CORE_WORK_CREW_H

#include <eddy/work.h>

#include <stdatomic.h>

struct job {
    struct job *previous, *next;
    eddy_work_fn work;
    eddy_done_fn done;
    /* Frees `arg` in place of `done`, on any thread. Only jobs that can be abandoned have it. */
    eddy_work_fn discard;
    void *arg;
    /* 0 once abandoned. */
    eddy_job id;
    int status;
    atomic_bool cancelled;
    /* In the crew's queue. Guarded by its lock. */
    bool waiting;
    /* Back with the loop, and out of the crew's reach. */
    bool collected;
};

struct job_list {
    struct job *first, *last;
};

void eddy_jobs_append(struct job_list *list, struct job *job);

struct crew;

/* The crew calls eddy_notify() on `loop` when there are jobs to collect. */
struct crew *eddy_crew_new(eddy_loop *loop);

/* Queues a job, and lets up to `limit` run at once. Fails if there is no thread to run it. */
int eddy_crew_add(struct crew *crew, struct job *job, unsigned limit);

/* Changes the limit, for the jobs already queued too. */
void eddy_crew_set_limit(struct crew *crew, unsigned limit);

/* Takes a job back, unless it has started. */
bool eddy_crew_withdraw(struct crew *crew, struct job *job);

/* Moves the finished jobs to `list`. */
void eddy_crew_collect(struct crew *crew, struct job_list *list);

/*
 * Ends the threads, collects for the last time and gives the crew up. No job may be waiting. Unless
 * `wait`, running jobs are left behind, and discarded when they finish.
 */
void eddy_crew_dismiss(struct crew *crew, bool wait, struct job_list *list);

/* In a forked child, frees the copy of a crew and returns true. Its jobs are the caller's. */
bool eddy_crew_free_if_forked(struct crew *crew);

#endif
