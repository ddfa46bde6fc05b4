#include "catalog.h"

static const struct workload job_workloads[] = {
    {
        .name = "job",
        .description = "wall time for an empty job on the work pool",
        .unit = "ns",
        .noun = "job",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, 0}, {64, 0, CASE_QUICK}, {1000, 0, 0}},
    },
    {
        .name = "job-cpu",
        .description = "CPU of all threads for an empty job on the work pool",
        .unit = "ns",
        .noun = "job",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, 0}, {64, 0, 0}, {1000, 0, 0}},
    },
    {0},
};

ADD_TO_CATALOG(job_workloads)
