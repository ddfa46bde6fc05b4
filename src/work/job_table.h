/* The records of a loop's jobs, found by id. They never move, since other threads hold them. */
#ifndef EDDY_WORK_JOB_TABLE_H
#define EDDY_WORK_JOB_TABLE_H

#include "pool.h"

#include <eddy/work.h>

#include <stdatomic.h>

enum job_state {
    JOB_UNUSED,
    JOB_SUBMITTED,
    /* These two wait only for their completion. The first never ran. */
    JOB_WITHDRAWN,
    JOB_FINISHED,
};

struct job {
    struct task task;
    eddy_work_fn work;
    void *arg;
    eddy_done_fn done;
    /* Frees `arg` in place of `done`, on any thread. Only look-ups have it. */
    eddy_work_fn discard;
    eddy_job id;
    enum job_state state;
    atomic_bool cancelled;
    bool abandoned;
};

struct job_table;

struct job_table *eddy_job_table_new(void);
void eddy_job_table_free(struct job_table *table);

/* Returns a record with a new id, in the state JOB_SUBMITTED. Fails with ENOMEM. */
struct job *eddy_job_table_add(struct job_table *table);
void eddy_job_table_remove(struct job_table *table, struct job *job);

/* Returns NULL for a dead id. */
struct job *eddy_job_table_find(const struct job_table *table, eddy_job id);

/* Returns the job that follows `job`, the first if that is NULL, or NULL at the end. */
struct job *eddy_job_table_next(const struct job_table *table, const struct job *job);

/* Whether eddy_job_table_trim() has anything to watch. */
bool eddy_job_table_has_spare(const struct job_table *table);

/* Frees the memory that hasn't been used since the last call. */
void eddy_job_table_trim(struct job_table *table);

#endif
