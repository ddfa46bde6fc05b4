#include "catalog.h"
#include "contenders.h"

static const struct workload udp_workloads[] = {
    {
        .name = "udp-echo",
        .description = "server CPU to echo one datagram of 64 bytes",
        .noun = "client",
        .unit = "ns",
        .only_peer = "libuv",
        .extra_roles = ROLE_FLOOR | ROLE_WRITE_EACH,
        .cases = {{1, 0, 0}, {32, 0, CASE_QUICK | CASE_EVERY_BACKEND}},
    },
    {
        .name = "udp-echo-burst",
        .description = "server CPU to echo 1,200 bytes, in bursts of 16 from clients with GSO",
        .noun = "client",
        .unit = "ns",
        .only_peer = "libuv",
        .extra_roles = ROLE_FLOOR | ROLE_WRITE_EACH,
        .cases = {{1, 0, 0}, {4, 0, CASE_QUICK | CASE_EVERY_BACKEND}},
    },
    {
        .name = "udp-echo-plain",
        .description = "server CPU to echo 1,200 bytes, in bursts of 16 from clients without GSO",
        .noun = "client",
        .unit = "ns",
        .only_peer = "libuv",
        .extra_roles = ROLE_WRITE_EACH,
        .cases = {{4, 0, CASE_EVERY_BACKEND}},
    },
    {
        .name = "udp-send",
        .description = "server CPU to send 1,200 bytes, in bursts of 16 to clients with GRO",
        .noun = "client",
        .unit = "ns",
        .only_peer = "libuv",
        .extra_roles = ROLE_FLOOR | ROLE_WRITE_EACH,
        .cases = {{1, 0, 0}, {4, 0, CASE_EVERY_BACKEND}},
    },
    {0},
};

ADD_TO_CATALOG(udp_workloads)
