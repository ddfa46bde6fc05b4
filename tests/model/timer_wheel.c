/* The wheel itself: only the real clock has queues, and no test can say when that clock is read. */
#include "core/timers/wheel.h"

#include "support/test.h"

static timer_wheel wheel;

static void arm(uint64_t deadline)
{
    timer_pool *pool = &wheel.pool;
    if (!pool->spare_count)
        eddy_timer_pool_take_spares(pool);
    uint32_t index = pool->spares[--pool->spare_count];
    timer_pool_issue_id(pool, index);
    eddy_wheel_reschedule(&wheel, index, deadline, deadline);
}

TEST_ONCE(timer_wheel, a_timer_armed_while_a_queue_fires_goes_before_the_rest_of_it)
{
    enum {
        SLOT_START = 10 << 20,
        QUEUED = 100,
        NOW = SLOT_START + 100000,
        SOON = SLOT_START + 200000,
        LAST = SLOT_START + 900000,
    };
    eddy_wheel_init(&wheel);
    CHECK_OK(eddy_wheel_reserve(&wheel, BLOCK_NODES));
    CHECK_OK(eddy_timer_pool_grow(&wheel.pool));
    for (uint64_t i = 0; i < QUEUED; i++)
        arm(SLOT_START + i);
    arm(LAST);
    CHECK(eddy_wheel_collect(&wheel, NOW));
    CHECK_EQ(wheel.due.count, QUEUED);

    arm(SOON);
    CHECK(!eddy_wheel_collect(&wheel, NOW));
    CHECK_EQ(eddy_wheel_next_wake(&wheel), SOON);
    CHECK(eddy_wheel_collect(&wheel, SOON));
    CHECK_EQ(wheel.due.count, 1);
    CHECK_EQ(wheel.due.entries[0].key, SOON);
    CHECK_EQ(eddy_wheel_next_wake(&wheel), LAST);
    eddy_wheel_destroy(&wheel);
}
