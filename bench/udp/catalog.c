#include "catalog.h"
#include "contenders.h"

static const struct workload udp_workloads[] = {
    {"udp-echo", "server CPU to echo one datagram of 64 bytes", "ns", "client",
     .size_option = SIZE_FIXED, .only_peer = "libuv", .extra_roles = ROLE_FLOOR | ROLE_WRITE_EACH,
     .cases = {{1, 0, 0}, {32, 0, QUICK | EVERY}}},
    {"udp-echo-burst", "server CPU to echo 1,200 bytes, in bursts of 16 from clients with GSO",
     "ns", "client", .size_option = SIZE_FIXED, .only_peer = "libuv",
     .extra_roles = ROLE_FLOOR | ROLE_WRITE_EACH, .cases = {{1, 0, 0}, {4, 0, QUICK | EVERY}}},
    {"udp-echo-plain", "server CPU to echo 1,200 bytes, in bursts of 16 from clients without GSO",
     "ns", "client", .size_option = SIZE_FIXED, .only_peer = "libuv",
     .extra_roles = ROLE_WRITE_EACH, .cases = {{4, 0, EVERY}}},
    {"udp-send", "server CPU to send 1,200 bytes, in bursts of 16 to clients with GRO", "ns",
     "client", .size_option = SIZE_FIXED, .only_peer = "libuv",
     .extra_roles = ROLE_FLOOR | ROLE_WRITE_EACH, .cases = {{1, 0, 0}, {4, 0, EVERY}}},
    {0},
};

ADD_TO_CATALOG(udp_workloads)
