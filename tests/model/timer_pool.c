/* The pool itself, for what the public API would take billions of calls to reach. */
#include "core/timers/pool.h"

#include "support/test.h"

static eddy_timer take(timer_pool *pool)
{
    if (!pool->spare_count) {
        if (pool->first_open == NO_NODE)
            CHECK_OK(eddy_timer_pool_grow(pool));
        eddy_timer_pool_take_spares(pool);
    }
    return timer_pool_issue_id(pool, pool->spares[--pool->spare_count]);
}

static void give(timer_pool *pool, eddy_timer id)
{
    CHECK(timer_pool_has(pool, id));
    timer_pool_kill_id(pool, (uint32_t)id);
    timer_pool_recycle(pool, (uint32_t)id);
}

TEST_ONCE(timer_pool, a_node_retires_when_its_generations_run_out)
{
    timer_pool pool;
    eddy_timer_pool_init(&pool);
    eddy_timer first = take(&pool);
    pool.generations[(uint32_t)first] = UINT32_MAX;
    eddy_timer last = timer_pool_id(&pool, (uint32_t)first);
    give(&pool, last);

    for (int i = 0; i < 3 * BLOCK_NODES; i++) {
        eddy_timer id = take(&pool);
        CHECK_NE((uint32_t)id, (uint32_t)first);
        if (i % 2)
            give(&pool, id);
    }
    CHECK(!timer_pool_has(&pool, first) && !timer_pool_has(&pool, last));
    CHECK(!timer_pool_has(&pool, 0));
    eddy_timer_pool_destroy(&pool);
}

TEST_ONCE(timer_pool, ids_stay_dead_across_a_shrink)
{
    enum {
        BLOCKS = 40,
        COUNT = BLOCKS * BLOCK_NODES
    };
    static eddy_timer dead[COUNT];
    timer_pool pool;
    eddy_timer_pool_init(&pool);
    for (int i = 0; i < COUNT; i++)
        dead[i] = take(&pool);
    for (int i = 0; i < COUNT; i++)
        give(&pool, dead[i]);
    eddy_timer_pool_begin_trim(&pool);
    for (eddy_timer_pool_begin_trim(&pool); pool.trim_cursor;)
        eddy_timer_pool_trim_step(&pool);
    CHECK_EQ(pool.capacity, BLOCK_NODES);

    for (int i = 0; i < COUNT; i++)
        take(&pool);
    for (int i = 0; i < COUNT; i++)
        CHECK(!timer_pool_has(&pool, dead[i]));
    eddy_timer_pool_destroy(&pool);
}
