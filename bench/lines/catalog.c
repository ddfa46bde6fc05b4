#include "catalog.h"

static const struct workload line_workloads[] = {
    {"lines", "CPU to deliver one CRLF line, from blocks of 16 KiB that cut lines anywhere", "ns",
     "byte", .only_peer = "libevent",
     .cases = {{10, 0, 0}, {80, 0, QUICK}, {1000, 0, 0}, {30000, 0, 0}}},
    {0},
};

ADD_TO_CATALOG(line_workloads)
