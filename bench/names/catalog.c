#include "catalog.h"

static const struct workload name_workloads[] = {
    {"name-connect", "wall time to connect by name and close, with getaddrinfo() on threads", "ns",
     "connection", .only_peer = "libuv", .fds_each = 1, .cases = {{1, 0, 0}, {64, 0, 0}}},
    {"name-connect-known", "the same, with a resolver that answers at once on the loop's thread",
     "ns", "connection", .only_peer = "libevent", .fds_each = 1, .cases = {{1, 0, 0}, {64, 0, 0}}},
    {0},
};

ADD_TO_CATALOG(name_workloads)
