#include "catalog.h"

static const struct workload spawn_workloads[] = {
    {
        .name = "spawn",
        .description = "wall time to run /usr/bin/true, from a parent with this much memory",
        .unit = "ns",
        .noun = "kilobyte",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1000, 0, CASE_QUICK}, {1000000, 0, CASE_SLOW}},
    },
    {0},
};

ADD_TO_CATALOG(spawn_workloads)
