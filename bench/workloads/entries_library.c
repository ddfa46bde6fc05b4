/* The workloads of a library. */
#include "workloads.h"

static const struct workload_entry entries[] = {
    DESCRIPTOR_WORKLOADS,
    {"timer-cancel-add", run_timer_cancel_add},
    {"timer-restart", run_timer_restart},
    {"timer-extend", run_timer_extend},
    {"timer-spread", run_timer_spread},
    {"timer-memory", run_timer_memory},
    {"timer-fire", run_timer_fire},
    {"timer-one-deadline", run_timer_one_deadline},
    {"timer-zero", run_timer_zero},
    {"timer-periodic", run_timer_periodic},
    {"timer-burst", run_timer_burst},
    {"timer-cascade", run_timer_cascade},
    {"timer-miss", run_timer_miss},
    {"deferred", run_deferred},
    {"post", run_post},
    {"post-latency", run_post_latency},
    {"signal", run_signal},
    {"loop-new-free", run_loop_new_free},
    {0},
};

OFFER_WORKLOADS(entries)
