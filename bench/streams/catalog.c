#include "catalog.h"

#include "contenders.h"

static const struct workload stream_workloads[] = {
    {"echo-timeout",
     "server CPU to echo 64 bytes, with an idle timeout of 50 ms on each connection", "ns",
     "connection", .extra_roles = ROLE_COMMON_TIMEOUTS, .fds_each = 1,
     .cases = {{16, 0, 0}, {1000, 0, 0}}},
    {"pipe", "CPU to write a message to a pipe and read it", "ns", "byte",
     .extra_roles = ROLE_FLOOR, .cases = {{64, 0, 0}, {32768, 0, 0}}},
    {"terminal", "CPU to write a message to a pseudo-terminal and read it", "ns", "byte",
     .extra_roles = ROLE_FLOOR, .cases = {{64, 0, 0}, {1000, 0, 0}}},
    {"threads-echo", "server CPU to echo 64 bytes on 256 connections, with a loop on each thread",
     "ns", "thread", .size_option = SIZE_FROM_THREADS, .extra_roles = ROLE_FLOOR,
     .cases = {{2, 0, 0}, {32, 0, 0}}},
    {"threads-connect", "server CPU to accept, echo and close, with a loop on each thread", "ns",
     "thread", .size_option = SIZE_FROM_THREADS, .extra_roles = ROLE_FLOOR,
     .cases = {{2, 0, 0}, {32, 0, 0}}},
    {"quiet-latency", "99th percentile of an echo's time, while other connections flood the server",
     "ns", "flood", .extra_roles = ROLE_FLOOR, .fds_each = 1, .cases = {{1, 0, 0}, {16, 0, 0}}},
    {0},
};

ADD_TO_CATALOG(stream_workloads)
