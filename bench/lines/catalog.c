#include "catalog.h"

static const struct workload line_workloads[] = {
    {
        .name = "lines",
        .description =
            "CPU to deliver one CRLF line, from blocks of 16 KiB that cut lines anywhere",
        .unit = "ns",
        .noun = "byte",
        .only_peer = "libevent",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{10, 0, 0}, {80, 0, CASE_QUICK}, {1000, 0, 0}, {30000, 0, 0}},
    },
    {0},
};

ADD_TO_CATALOG(line_workloads)
