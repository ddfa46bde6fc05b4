#include "catalog.h"

static const struct workload spawn_workloads[] = {
    {"spawn", "wall time to run /usr/bin/true, from a parent with this much memory", "ns",
     "kilobyte", .only_peer = "libuv", .cases = {{1000, 0, QUICK}, {1000000, 0, SLOW | LARGE}}},
    {0},
};

ADD_TO_CATALOG(spawn_workloads)
