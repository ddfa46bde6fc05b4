#include "catalog.h"

static const struct workload job_workloads[] = {
    {"job", "wall time for an empty job on the work pool", "ns", "job", .only_peer = "libuv",
     .cases = {{1, 0, 0}, {64, 0, QUICK}, {1000, 0, 0}}},
    {"job-cpu", "CPU of all threads for an empty job on the work pool", "ns", "job",
     .only_peer = "libuv", .cases = {{1, 0, 0}, {64, 0, 0}, {1000, 0, 0}}},
    {0},
};

ADD_TO_CATALOG(job_workloads)
