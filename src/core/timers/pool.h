/*
 * Storage for timers, and the ids that name them.
 *
 * An id is a node's index with its generation, which is odd while the timer lives. Each part of a
 * timer has an array of its own, so that a pass over many timers loads only what it needs.
 *
 * Nodes are handed out one block at a time, so that timers armed together lie together however
 * scattered the frees were, and so that empty blocks can go back to the system.
 */
#ifndef EDDY_CORE_TIMER_POOL_H
#define EDDY_CORE_TIMER_POOL_H

#include "core/platform.h"
#include "core/trim.h"

#include <eddy/loop.h>

#define NO_NODE UINT32_MAX

enum {
    BLOCK_NODES = 512,
    MOST_SPARES = 256,
    /* Up to this many nodes stay in the cache, so that prefetching them is wasted work. */
    CACHED_NODES = 16384
};

enum timer_flag {
    TIMER_PERIODIC = 1,
    TIMER_UNREFERENCED = 2,
    /* It was collected, and hasn't been restarted in a timer's callback since. */
    TIMER_DUE = 4,
    TIMER_LIMIT = 8,
    /* A time limit's progress: it has had its allowance for lateness, */
    TIMER_EXTENDED = 16,
    /* and it has been expired since before this tick's wait. */
    TIMER_CONFIRMED = 32,
    /* Its place in `intervals` holds its moment. */
    TIMER_WALL_CLOCK = 64,
    TIMER_UNTIL_RESTART = TIMER_EXTENDED | TIMER_CONFIRMED | TIMER_WALL_CLOCK,
};

/* Programs have few timer callbacks, so a node names its own by number. Place 0 means "other". */
enum {
    KNOWN_FNS = 64
};

typedef struct __attribute__((packed, aligned(4))) timer_node {
    uint64_t deadline;
    /* The wheel's bucket, or 0. A spare node may still be in one. */
    uint16_t bucket;
    uint8_t flags;
    /* The callback's place in `known_fns`. */
    uint8_t fn;
    void *arg;
} timer_node;

/* Kept apart from the nodes, so that walking a bucket needn't wait for each node to load. */
typedef struct timer_link {
    uint32_t next, previous;
} timer_link;

typedef struct timer_block {
    /* Even, and above every id that the block gave out before its nodes were last wiped. */
    uint32_t generation_floor;
    uint32_t next_open;
    uint32_t used;
    bool resident;
    /* A bit for each node that is in use or spare. */
    uint64_t taken[BLOCK_NODES / 64];
} timer_block;

typedef struct timer_pool {
    uint32_t *generations;
    timer_node *nodes;
    timer_link *links;
    /* These are parallel to the nodes too, and NULL until first needed. */
    eddy_timer_fn *other_fns;
    eddy_ns *intervals;
    uint64_t *arming_order;

    uint32_t count, capacity;
    uint32_t spare_count;

    /* This table never shrinks, because it holds the generation floors. */
    timer_block *blocks;
    uint32_t known_blocks;
    /* The list of blocks that have a free node. */
    uint32_t first_open;
    uint32_t used_blocks, peak_used_blocks, resident_blocks;

    /* While trimming: the blocks below the cursor are still to be looked at. */
    uint32_t trim_cursor, trim_target;

    eddy_timer_fn known_fns[KNOWN_FNS];
    /* The nodes freed last, which are still in the cache. */
    uint32_t spares[MOST_SPARES];
} timer_pool;

void eddy_timer_pool_init(timer_pool *pool);
void eddy_timer_pool_destroy(timer_pool *pool);

/* Adds a block of free nodes. Node pointers don't survive this. */
int eddy_timer_pool_grow(timer_pool *pool);

/* Refills the empty `spares` from a block. If `first_open` is NO_NODE, the pool must grow first. */
void eddy_timer_pool_take_spares(timer_pool *pool);

/* Returns the place of `fn`, which is 0 once `known_fns` is full, or -ENOMEM. */
int eddy_timer_pool_place_fn(timer_pool *pool, eddy_timer_fn fn);

int eddy_timer_pool_keep_intervals(timer_pool *pool);
int eddy_timer_pool_keep_arming_order(timer_pool *pool);

/* Starts to give back the blocks that the peak since the last call didn't need, if many. */
void eddy_timer_pool_begin_trim(timer_pool *pool);

/* Gives back a few blocks. Call it for as long as `trim_cursor` isn't 0. */
void eddy_timer_pool_trim_step(timer_pool *pool);

static inline bool timer_pool_has_surplus(const timer_pool *pool, uint32_t needed_blocks)
{
    return pool->resident_blocks > 2 * needed_blocks + KEPT_ITEMS / BLOCK_NODES;
}

/* Whether a trim is under way, or might find something once the spare nodes are returned. */
static inline bool timer_pool_wants_trim(const timer_pool *pool)
{
    if (pool->resident_blocks <= KEPT_ITEMS / BLOCK_NODES)
        return pool->trim_cursor;
    uint32_t needed =
        pool->used_blocks > pool->spare_count ? pool->used_blocks - pool->spare_count : 0;
    return pool->trim_cursor || timer_pool_has_surplus(pool, needed);
}

/* Where the search of `known_fns` begins. */
static inline unsigned timer_fn_home(eddy_timer_fn fn)
{
    return (unsigned)((uintptr_t)fn >> 4) % KNOWN_FNS | 1;
}

static inline eddy_timer_fn timer_pool_fn(const timer_pool *pool, uint32_t index)
{
    unsigned place = pool->nodes[index].fn;
    return place ? pool->known_fns[place] : pool->other_fns[index];
}

static inline eddy_timer timer_pool_id(const timer_pool *pool, uint32_t index)
{
    return (uint64_t)pool->generations[index] << 32 | index;
}

static inline void timer_pool_prefetch(const timer_node *nodes, const uint32_t *generations,
                                       uint32_t index)
{
    __builtin_prefetch(&generations[index], 1);
    /* A node may straddle two cache lines. */
    const char *node = (const char *)&nodes[index];
    __builtin_prefetch(node, 1);
    __builtin_prefetch(node + sizeof(timer_node) - 1, 1);
}

static inline bool timer_pool_is_free(const timer_pool *pool, uint32_t index)
{
    return pool->generations[index] % 2 == 0;
}

static inline bool timer_pool_has(const timer_pool *pool, eddy_timer id)
{
    uint32_t index = (uint32_t)id;
    uint32_t generation = (uint32_t)(id >> 32);
    return likely(generation % 2) && likely(index < pool->count) &&
           likely(pool->generations[index] == generation);
}

/* Brings a free node to life. */
static inline eddy_timer timer_pool_issue_id(timer_pool *pool, uint32_t index)
{
    return (uint64_t)++pool->generations[index] << 32 | index;
}

/* Returns false if that id was the node's last, so that it must never be used again. */
static inline bool timer_pool_kill_id(timer_pool *pool, uint32_t index)
{
    return ++pool->generations[index] != 0;
}

/* The node must be free, and in no bucket. */
static inline void timer_pool_return_to_block(timer_pool *pool, uint32_t index)
{
    timer_block *block = &pool->blocks[index / BLOCK_NODES];
    block->taken[index % BLOCK_NODES / 64] &= ~(UINT64_C(1) << index % 64);
    if (unlikely(block->used-- == BLOCK_NODES)) {
        block->next_open = pool->first_open;
        pool->first_open = index / BLOCK_NODES;
    } else if (unlikely(block->used == 0)) {
        pool->used_blocks--;
    }
}

/* The same for a node whose id was just killed. One that has run out of ids stays out for good. */
static inline void timer_pool_recycle(timer_pool *pool, uint32_t index)
{
    if (likely(pool->generations[index] != 0))
        timer_pool_return_to_block(pool, index);
}

#endif
