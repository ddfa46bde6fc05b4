#include "catalog.h"

static const struct workload name_workloads[] = {
    {
        .name = "name-connect",
        .description = "wall time to connect by name and close, with getaddrinfo() on threads",
        .unit = "ns",
        .noun = "connection",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .fds_each = 1,
        .cases = {{1, 0, 0}, {64, 0, 0}},
    },
    {
        .name = "name-connect-known",
        .description = "the same, with a resolver that answers at once on the loop's thread",
        .unit = "ns",
        .noun = "connection",
        .only_peer = "libevent",
        .size_option = SIZE_FROM_SIZES,
        .fds_each = 1,
        .cases = {{1, 0, 0}, {64, 0, 0}},
    },
    {0},
};

ADD_TO_CATALOG(name_workloads)
