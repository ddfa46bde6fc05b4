/* The wheel of a real loop, watched from outside: no call shows how much a tick has moved. */
#include "core/loop_state.h"

#include "support/test.h"

enum {
    COUNT = 20000
};

static uint16_t buckets[COUNT];
static size_t most_moved, all_moved;

static void count_moves(eddy_loop *loop, void *arg)
{
    const timer_node *nodes = loop->timers.wheel.pool.nodes;
    size_t moved = 0;
    for (size_t i = 0; i < COUNT; i++) {
        moved += buckets[i] && buckets[i] != nodes[i].bucket;
        buckets[i] = nodes[i].bucket;
    }
    all_moved += moved;
    most_moved = moved > most_moved ? moved : most_moved;
}

TEST_ONCE(cascading, no_tick_moves_a_whole_crowded_bucket)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    CHECK_OK(eddy_use_virtual_clock(loop));
    int fired = 0;
    for (int i = 0; i < COUNT; i++)
        CHECK(eddy_add_timer(loop, EDDY_SEC(10) + EDDY_US(50) * i, count_timer, &fired));
    CHECK_OK(eddy_add_hook(loop, EDDY_AFTER_WAIT, count_moves, NULL));
    while (!fired) {
        tick_now(loop);
        CHECK_OK(eddy_advance_clock(loop, EDDY_MS(10)));
    }
    count_moves(loop, NULL);
    CHECK_GE(all_moved, COUNT);
    CHECK_LE(most_moved, 2 * WHEEL_CROWD);
    CHECK_OK(eddy_loop_free(loop));
}
