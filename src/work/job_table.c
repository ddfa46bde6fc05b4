#include "job_table.h"

#include "base/memory.h"

#include <eddy/error.h>

#include <errno.h>

enum {
    /* An id is a serial number above the index of the job's record. */
    INDEX_BITS = 24,
    MOST_JOBS = 1 << INDEX_BITS,
    BLOCK_JOBS = 256,
};

struct block {
    /* On the table's list while the block has an unused record. */
    list_link link;
    list_link unused;
    unsigned live;
    bool used_lately;
    struct job jobs[BLOCK_JOBS];
};

struct job_table {
    /* A block that was trimmed leaves NULL. There is none before `first_gap`. */
    struct block **blocks;
    size_t capacity, first_gap, empty_blocks;
    list_link blocks_with_room;
    uint64_t serial;
};

static size_t index_of(eddy_job id)
{
    return (size_t)(id % MOST_JOBS);
}

struct job_table *eddy_job_table_new(void)
{
    struct job_table *table = eddy_alloc(sizeof *table);
    if (table)
        list_init(&table->blocks_with_room);
    return table;
}

void eddy_job_table_free(struct job_table *table)
{
    for (size_t i = 0; i < table->capacity; i++)
        eddy_free(table->blocks[i]);
    eddy_free(table->blocks);
    eddy_free(table);
}

static int widen(struct job_table *table)
{
    if (table->capacity == MOST_JOBS / BLOCK_JOBS)
        return eddy_fail(ENOMEM, "a loop can't have more than %d jobs at once", MOST_JOBS);
    size_t capacity = table->capacity ? 2 * table->capacity : 1;
    struct block **blocks = eddy_resize(table->blocks, capacity, sizeof(struct block *));
    if (!blocks)
        return -ENOMEM;
    table->blocks = blocks;
    while (table->capacity < capacity)
        blocks[table->capacity++] = NULL;
    return 0;
}

static int add_block(struct job_table *table)
{
    while (table->first_gap < table->capacity && table->blocks[table->first_gap])
        table->first_gap++;
    if (table->first_gap == table->capacity && widen(table))
        return -ENOMEM;
    struct block *block = eddy_alloc(sizeof *block);
    if (!block)
        return -ENOMEM;
    list_init(&block->unused);
    for (size_t i = 0; i < BLOCK_JOBS; i++) {
        block->jobs[i].id = table->first_gap * BLOCK_JOBS + i;
        list_append(&block->unused, &block->jobs[i].task.link);
    }
    list_append(&table->blocks_with_room, &block->link);
    table->blocks[table->first_gap] = block;
    table->empty_blocks++;
    return 0;
}

struct job *eddy_job_table_add(struct job_table *table)
{
    if (list_is_empty(&table->blocks_with_room) && add_block(table))
        return NULL;
    struct block *block = OWNER_OF(table->blocks_with_room.next, struct block, link);
    struct job *job = OWNER_OF(list_shift(&block->unused), struct job, task.link);
    table->empty_blocks -= block->live == 0;
    if (++block->live == BLOCK_JOBS)
        list_remove(&block->link);
    block->used_lately = true;
    job->id = ++table->serial << INDEX_BITS | index_of(job->id);
    job->state = JOB_SUBMITTED;
    return job;
}

void eddy_job_table_remove(struct job_table *table, struct job *job)
{
    struct block *block = table->blocks[index_of(job->id) / BLOCK_JOBS];
    job->state = JOB_UNUSED;
    list_append(&block->unused, &job->task.link);
    if (block->live-- == BLOCK_JOBS)
        list_append(&table->blocks_with_room, &block->link);
    table->empty_blocks += block->live == 0;
}

struct job *eddy_job_table_find(const struct job_table *table, eddy_job id)
{
    size_t number = index_of(id) / BLOCK_JOBS;
    struct block *block = number < table->capacity ? table->blocks[number] : NULL;
    struct job *job = block ? &block->jobs[id % BLOCK_JOBS] : NULL;
    return job && job->id == id && job->state != JOB_UNUSED ? job : NULL;
}

struct job *eddy_job_table_next(const struct job_table *table, const struct job *job)
{
    for (size_t i = job ? index_of(job->id) + 1 : 0; i < table->capacity * BLOCK_JOBS; i++) {
        struct block *block = table->blocks[i / BLOCK_JOBS];
        if (!block)
            i += BLOCK_JOBS - 1;
        else if (block->jobs[i % BLOCK_JOBS].state != JOB_UNUSED)
            return &block->jobs[i % BLOCK_JOBS];
    }
    return NULL;
}

bool eddy_job_table_has_spare(const struct job_table *table)
{
    return table->empty_blocks > 1;
}

void eddy_job_table_trim(struct job_table *table)
{
    for (size_t i = table->capacity; i-- > 0;) {
        struct block *block = table->blocks[i];
        if (!block)
            continue;
        bool needed = block->live || block->used_lately || !eddy_job_table_has_spare(table);
        block->used_lately = false;
        if (needed)
            continue;
        list_remove(&block->link);
        eddy_discard_pages(block, sizeof *block);
        eddy_free(block);
        table->blocks[i] = NULL;
        table->empty_blocks--;
        if (i < table->first_gap)
            table->first_gap = i;
    }
}
