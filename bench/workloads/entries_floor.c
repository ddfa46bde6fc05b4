/* The workloads of a bare loop, which has only descriptors. */
#include "workloads.h"

static const struct workload_entry entries[] = {
    DESCRIPTOR_WORKLOADS,
    {0},
};

OFFER_WORKLOADS(entries)
