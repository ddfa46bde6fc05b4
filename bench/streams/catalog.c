#include "catalog.h"

#include "contenders.h"

static const struct workload stream_workloads[] = {
    {
        .name = "echo-timeout",
        .description =
            "server CPU to echo 64 bytes, with an idle timeout of 50 ms on each connection",
        .unit = "ns",
        .noun = "connection",
        .size_option = SIZE_FROM_SIZES,
        .extra_roles = ROLE_COMMON_TIMEOUTS,
        .fds_each = 1,
        .cases = {{16, 0, 0}, {1000, 0, 0}},
    },
    {
        .name = "pipe",
        .description = "CPU to write a message to a pipe and read it",
        .unit = "ns",
        .noun = "byte",
        .size_option = SIZE_FROM_SIZES,
        .extra_roles = ROLE_FLOOR,
        .cases = {{64, 0, 0}, {32768, 0, 0}},
    },
    {
        .name = "terminal",
        .description = "CPU to write a message to a pseudo-terminal and read it",
        .unit = "ns",
        .noun = "byte",
        .size_option = SIZE_FROM_SIZES,
        .extra_roles = ROLE_FLOOR,
        .cases = {{64, 0, 0}, {1000, 0, 0}},
    },
    {
        .name = "threads-echo",
        .description = "server CPU to echo 64 bytes on 256 connections, with a loop on each thread",
        .unit = "ns",
        .noun = "thread",
        .size_option = SIZE_FROM_THREADS,
        .extra_roles = ROLE_FLOOR,
        .cases = {{2, 0, 0}, {32, 0, 0}},
    },
    {
        .name = "threads-connect",
        .description = "server CPU to accept, echo and close, with a loop on each thread",
        .unit = "ns",
        .noun = "thread",
        .size_option = SIZE_FROM_THREADS,
        .extra_roles = ROLE_FLOOR,
        .cases = {{2, 0, 0}, {32, 0, 0}},
    },
    {
        .name = "quiet-latency",
        .description =
            "99th percentile of an echo's time, while other connections flood the server",
        .unit = "ns",
        .noun = "flood",
        .size_option = SIZE_FROM_SIZES,
        .extra_roles = ROLE_FLOOR,
        .fds_each = 1,
        .cases = {{1, 0, 0}, {16, 0, 0}},
    },
    {0},
};

ADD_TO_CATALOG(stream_workloads)
