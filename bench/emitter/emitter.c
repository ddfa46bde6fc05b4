#include "emitter.h"

#include "workloads.h"

#include <stdio.h>

static uint64_t calls, expected_calls;
static size_t turn;
/* One for each of `job.size`. */
static struct item {
    char name[32];
    void *added;
} * items;

void count_call(void *payload, void *arg)
{
    (void)arg;
    ++*(uint64_t *)payload;
}

static struct item *next_item(void)
{
    turn = turn + 1 < job.size ? turn + 1 : 0;
    return &items[turn];
}

static uint64_t emit_to_all(uint64_t wanted)
{
    uint64_t times = wanted / job.size + 1;
    emit_held("message", &calls, times);
    expected_calls += times * job.size;
    return times * job.size;
}

static uint64_t emit_each(uint64_t wanted)
{
    for (uint64_t i = 0; i < wanted; i++)
        emit_by_name(next_item()->name, &calls);
    expected_calls += wanted;
    return wanted;
}

static uint64_t replace_oldest(uint64_t wanted)
{
    for (uint64_t i = 0; i < wanted; i++) {
        struct item *item = next_item();
        remove_listener("message", item->added);
        item->added = add_listener("message", item);
    }
    return wanted;
}

static void serve(uint64_t (*step)(uint64_t wanted), bool is_one_event)
{
    items = allocate(job.size, sizeof *items);
    for (size_t i = 0; i < job.size; i++) {
        struct item *item = next_item();
        (void)snprintf(item->name, sizeof item->name, "message-%zu", i);
        item->added = add_listener(is_one_event ? "message" : item->name, item);
    }
    serve_cost(step);
    if (is_one_event)
        emit_to_all(1);
    check_count("calls", calls, expected_calls);
}

WORKLOAD(emit)
{
    serve(emit_to_all, true);
}

WORKLOAD(emit_name)
{
    serve(emit_each, false);
}

WORKLOAD(emit_on_off)
{
    serve(replace_oldest, true);
}
