#include "pool.h"

#include "base/memory.h"

#include <eddy/error.h>
#include <eddy/memory.h>

#include <errno.h>
#include <string.h>

#define MOST_NODES (UINT32_MAX / BLOCK_NODES * BLOCK_NODES)

void eddy_timer_pool_init(timer_pool *pool)
{
    *pool = (timer_pool){.first_open = NO_NODE};
}

void eddy_timer_pool_destroy(timer_pool *pool)
{
    eddy_free(pool->generations);
    eddy_free(pool->nodes);
    eddy_free((void *)pool->other_fns);
    eddy_free(pool->links);
    eddy_free(pool->intervals);
    eddy_free(pool->arming_order);
    eddy_free(pool->blocks);
    eddy_timer_pool_init(pool);
}

/* If this fails part of the way, each array holds at least the smaller of the two capacities. */
static int resize(timer_pool *pool, uint32_t capacity)
{
    if (capacity < pool->capacity)
        pool->capacity = capacity;
    if (!EDDY_RESIZE_ARRAY(pool->generations, capacity) ||
        !EDDY_RESIZE_ARRAY(pool->nodes, capacity) || !EDDY_RESIZE_ARRAY(pool->links, capacity) ||
        (pool->other_fns && !EDDY_RESIZE_ARRAY(pool->other_fns, capacity)) ||
        (pool->intervals && !EDDY_RESIZE_ARRAY(pool->intervals, capacity)) ||
        (pool->arming_order && !EDDY_RESIZE_ARRAY(pool->arming_order, capacity)))
        return -ENOMEM;
    pool->capacity = capacity;
    return 0;
}

static int raise_capacity(timer_pool *pool)
{
    if (pool->capacity == MOST_NODES)
        return eddy_fail(ENOMEM, "out of memory: the loop has run out of timer ids");

    /* Small steps, because unused capacity counts against the memory for each timer. */
    uint64_t blocks = pool->capacity / BLOCK_NODES;
    blocks += blocks < 64 ? blocks + 1 : blocks / 4;
    if (blocks > MOST_NODES / BLOCK_NODES)
        blocks = MOST_NODES / BLOCK_NODES;

    if (blocks > pool->known_blocks) {
        if (!EDDY_RESIZE_ARRAY(pool->blocks, (size_t)blocks))
            return -ENOMEM;
        while (pool->known_blocks < blocks)
            pool->blocks[pool->known_blocks++] = (timer_block){0};
    }
    return resize(pool, (uint32_t)blocks * BLOCK_NODES);
}

static void open_block(timer_pool *pool, uint32_t block)
{
    pool->blocks[block].next_open = pool->first_open;
    pool->first_open = block;
}

int eddy_timer_pool_grow(timer_pool *pool)
{
    if (pool->count == pool->capacity && raise_capacity(pool))
        return -ENOMEM;
    memset(&pool->generations[pool->count], 0, BLOCK_NODES * sizeof *pool->generations);
    memset(&pool->nodes[pool->count], 0, BLOCK_NODES * sizeof(timer_node));
    open_block(pool, pool->count / BLOCK_NODES);
    pool->count += BLOCK_NODES;
    return 0;
}

static void begin_using(timer_pool *pool, uint32_t number)
{
    timer_block *block = &pool->blocks[number];
    if (++pool->used_blocks > pool->peak_used_blocks)
        pool->peak_used_blocks = pool->used_blocks;
    if (block->resident)
        return;
    block->resident = true;
    pool->resident_blocks++;
    for (size_t i = 0; i < BLOCK_NODES; i++)
        pool->generations[(size_t)number * BLOCK_NODES + i] = block->generation_floor;
}

void eddy_timer_pool_take_spares(timer_pool *pool)
{
    enum {
        MOST_TAKEN = 128
    };
    timer_block *block = &pool->blocks[pool->first_open];
    if (block->used == 0)
        begin_using(pool, pool->first_open);

    /* The last spare is used first, so they are filled in from the back. */
    uint32_t count = BLOCK_NODES - block->used;
    pool->spare_count = count = count < MOST_TAKEN ? count : MOST_TAKEN;
    uint32_t *spare = pool->spares + count, base = pool->first_open * BLOCK_NODES;
    for (uint64_t *taken = block->taken; spare > pool->spares; taken++, base += 64) {
        uint64_t open = ~*taken;
        if (open == UINT64_MAX && spare - pool->spares >= 64) {
            spare -= 64;
            for (uint32_t i = 0; i < 64; i++)
                spare[i] = base + 63 - i;
            open = 0;
        }
        for (; open && spare > pool->spares; open &= open - 1)
            *--spare = base + (uint32_t)__builtin_ctzll(open);
        *taken = ~open;
    }
    block->used += count;
    if (block->used == BLOCK_NODES)
        pool->first_open = block->next_open;
}

int eddy_timer_pool_place_fn(timer_pool *pool, eddy_timer_fn fn)
{
    for (unsigned step = 0; step < KNOWN_FNS; step++) {
        unsigned place = (timer_fn_home(fn) + step) % KNOWN_FNS;
        if (place && (!pool->known_fns[place] || pool->known_fns[place] == fn)) {
            pool->known_fns[place] = fn;
            return (int)place;
        }
    }
    return pool->other_fns || EDDY_RESIZE_ARRAY(pool->other_fns, pool->capacity) ? 0 : -ENOMEM;
}

int eddy_timer_pool_keep_intervals(timer_pool *pool)
{
    return pool->intervals || EDDY_RESIZE_ARRAY(pool->intervals, pool->capacity) ? 0 : -ENOMEM;
}

int eddy_timer_pool_keep_arming_order(timer_pool *pool)
{
    return pool->arming_order || EDDY_RESIZE_ARRAY(pool->arming_order, pool->capacity) ? 0
                                                                                       : -ENOMEM;
}

/* Gives back the pages of a run of empty blocks. */
static void wipe(timer_pool *pool, uint32_t first_block, uint32_t end_block)
{
    for (uint32_t at = first_block; at < end_block; at++) {
        timer_block *block = &pool->blocks[at];
        const uint32_t *generations = &pool->generations[(size_t)at * BLOCK_NODES];
        for (size_t i = 0; i < BLOCK_NODES; i++)
            if (generations[i] > block->generation_floor)
                block->generation_floor = generations[i];
        block->resident = false;
        pool->resident_blocks--;
    }

    size_t first = (size_t)first_block * BLOCK_NODES;
    size_t count = (size_t)(end_block - first_block) * BLOCK_NODES;
    eddy_discard_pages(&pool->generations[first], count * sizeof *pool->generations);
    eddy_discard_pages(&pool->nodes[first], count * sizeof *pool->nodes);
    eddy_discard_pages(&pool->links[first], count * sizeof *pool->links);
    if (pool->other_fns)
        eddy_discard_pages((void *)&pool->other_fns[first], count * sizeof *pool->other_fns);
    if (pool->intervals)
        eddy_discard_pages(&pool->intervals[first], count * sizeof *pool->intervals);
    if (pool->arming_order)
        eddy_discard_pages(&pool->arming_order[first], count * sizeof *pool->arming_order);
}

/* Cuts wiped blocks off the end, and has the lowest blocks used first. */
static void shrink(timer_pool *pool)
{
    uint32_t blocks = pool->count / BLOCK_NODES;
    while (blocks > 1 && !pool->blocks[blocks - 1].resident)
        blocks--;
    pool->count = blocks * BLOCK_NODES;

    pool->first_open = NO_NODE;
    while (blocks--)
        if (pool->blocks[blocks].used < BLOCK_NODES)
            open_block(pool, blocks);

    /* An array that can't shrink just stays larger. */
    if (pool->count < pool->capacity)
        (void)resize(pool, pool->count);
}

void eddy_timer_pool_begin_trim(timer_pool *pool)
{
    uint32_t needed = pool->peak_used_blocks;
    pool->peak_used_blocks = pool->used_blocks;
    if (!timer_pool_has_surplus(pool, needed))
        return;
    pool->trim_target = needed;
    pool->trim_cursor = pool->count / BLOCK_NODES;
}

static bool can_wipe(const timer_block *block)
{
    return block->resident && !block->used;
}

void eddy_timer_pool_trim_step(timer_pool *pool)
{
    enum {
        STEP_BLOCKS = 16
    };
    uint32_t end = pool->trim_cursor;
    while (end > 0 && !can_wipe(&pool->blocks[end - 1]))
        end--;
    uint32_t first = end;
    while (first > 0 && end - first < STEP_BLOCKS && can_wipe(&pool->blocks[first - 1]))
        first--;
    wipe(pool, first, end);

    pool->trim_cursor = pool->resident_blocks > pool->trim_target ? first : 0;
    if (!pool->trim_cursor)
        shrink(pool);
}
