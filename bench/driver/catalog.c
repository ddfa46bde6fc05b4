#include "catalog.h"

#include "contenders.h"

#include <assert.h>

enum {
    MAX_WORKLOADS = 100,
};

struct workload catalog[MAX_WORKLOADS + 1] = {
    {"timer-cancel-add", "CPU to cancel a timer and add one, of 30-60 s", "ns", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS,
     .cases = {{1, 0, 0},
               {10, 0, 0},
               {1000, 0, QUICK | EVERY},
               {10000, 0, 0},
               {100000, 0, QUICK},
               {1000000, 0, LARGE}}},
    {"timer-restart", "CPU to restart a timer, of 30-60 s", "ns", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS,
     .cases = {{1, 0, 0},
               {10, 0, 0},
               {1000, 0, QUICK | EVERY},
               {10000, 0, 0},
               {100000, 0, QUICK},
               {1000000, 0, LARGE}}},
    {"timer-extend", "CPU to restart a timer with the delay that all share", "ns", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS, .cases = {{1000, 0, QUICK | EVERY}, {100000, 0, 0}}},
    {"timer-spread", "CPU to cancel a timer and add one, of 1 us to 4 days", "ns", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS, .cases = {{1000, 0, QUICK | EVERY}, {100000, 0, 0}}},
    {"timer-fire", "CPU to add a timer of 1-16 ms and fire it", "ns", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS,
     .cases = {{10000, 0, QUICK | EVERY}, {100000, 0, SLOW | LARGE}}},
    {"timer-one-deadline", "CPU to add a timer and fire it, all with one delay", "ns", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS, .cases = {{10000, 0, QUICK | EVERY}, {100000, 0, 0}}},
    {"timer-zero", "CPU to add a timer of no delay and fire it", "ns", "timer",
     .cases = {{1, 0, QUICK | EVERY}, {10, 0, 0}}},
    {"timer-periodic", "CPU for a round of a periodic timer, of 4-12 ms", "ns", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS,
     .cases = {{10000, 0, QUICK | EVERY}, {100000, 0, SLOW | LARGE}}},
    {"timer-burst", "CPU of the longest tick when all timers are due at once", "us", "timer",
     .extra_roles = ROLE_COMMON_TIMEOUTS,
     .cases = {{10000, 0, QUICK | EVERY}, {1000000, 0, SLOW | LARGE}}},
    {"timer-cascade", "CPU of the longest tick among timers 4 us apart", "us", "timer",
     .cases = {{30000, 0, QUICK | EVERY}, {1000000, 0, SLOW | LARGE}}},
    {"timer-miss", "median miss of a 300 us timer", "us", .extra_roles = ROLE_PRECISE_TIMER,
     .cases = {{1, 0, QUICK | EVERY}}},
    {"timer-memory", "resident memory for a live timer, with its handle or id", "bytes", "timer",
     .needs_fresh_process = true,
     .cases = {{100000, 0, QUICK | EVERY | SLOW}, {1000000, 0, SLOW | LARGE}}},
    {"deferred", "CPU for a callback that defers itself", "ns", "callback",
     .cases = {{1, 0, 0}, {1000, 0, QUICK | EVERY}}},
    {"post", "wall time for a callback posted from another thread", "ns", "thread",
     .size_option = SIZE_FROM_THREADS, .cases = {{1, 0, QUICK | EVERY}, {4, 0, QUICK | EVERY}}},
    {"post-latency", "median time for a lone post to wake the loop and run", "us",
     .cases = {{1, 0, QUICK | EVERY}}},
    {"signal", "CPU to send a signal and run its listener", "ns", .extra_roles = ROLE_SIGNALFD,
     .cases = {{1, 0, QUICK | EVERY}}},
    {"loop-new-free", "CPU to make a loop and free it", "ns", .cases = {{1, 0, QUICK | EVERY}}},
    {"empty-tick", "CPU for a tick that finds nothing ready", "ns", "listener",
     .extra_roles = ROLE_FLOOR, .fds_each = 2, .cases = {{1, 0, QUICK | EVERY}, {400, 0, EVERY}}},
    {"listener-add-remove", "CPU to add a reader and remove it, with a tick after each", "ns",
     "listener", .extra_roles = ROLE_FLOOR, .fds_each = 2,
     .cases = {{1, 0, QUICK | EVERY}, {100, 0, EVERY}}},
    {"write-toggle", "CPU to switch a writer on and off, with a tick after each", "ns", "listener",
     .extra_roles = ROLE_FLOOR, .fds_each = 2, .cases = {{1, 0, QUICK | EVERY}, {100, 0, EVERY}}},
    {"chain", "CPU to pass a byte along a chain of socket pairs", "ns", "pair",
     .extra_roles = ROLE_FLOOR | ROLE_PEER_BACKEND, .fds_each = 2, .has_active = true,
     .ranks_backends = true,
     .cases = {{100, 1, QUICK | EVERY},
               {1000, 1, QUICK | EVERY},
               {9000, 1, EVERY},
               {200, 100, QUICK | EVERY},
               {1000, 100, QUICK | EVERY},
               {5000, 100, EVERY},
               {2000, 1000, EVERY},
               {9000, 1000, EVERY}}},
    {"echo", "server CPU to echo 64 bytes over TCP", "ns", "connection", .extra_roles = ROLE_FLOOR,
     .fds_each = 1, .ranks_backends = true,
     .cases = {{1, 0, EVERY},
               {16, 0, 0},
               {256, 0, QUICK | EVERY},
               {1000, 0, EVERY},
               {9000, 0, SLOW | LARGE}}},
    {"echo-large", "server CPU to echo 32 KiB over TCP", "ns", "connection",
     .extra_roles = ROLE_FLOOR, .fds_each = 1, .ranks_backends = true,
     .cases = {{16, 0, QUICK | EVERY}}},
    {"small-writes", "server CPU to answer a request with 16 small writes", "ns", "connection",
     .extra_roles = ROLE_FLOOR | ROLE_WRITE_EACH, .fds_each = 1, .ranks_backends = true,
     .cases = {{64, 0, QUICK | EVERY}}},
    {"connect", "server CPU to accept a connection, echo 64 bytes and close it", "ns", "connection",
     .extra_roles = ROLE_FLOOR, .fds_each = 1, .ranks_backends = true,
     .cases = {{64, 0, QUICK | EVERY}}},
    {"connection-memory", "resident memory for an idle connection, with its part of the fd table",
     "bytes", "connection", .extra_roles = ROLE_FLOOR, .fds_each = 1, .needs_fresh_process = true,
     .cases = {{9000, 0, ONCE}}},
    {0},
};

void catalog_add(const struct workload *workloads)
{
    size_t count = 0;
    while (catalog[count].name)
        count++;
    for (; workloads->name; workloads++) {
        assert(count < MAX_WORKLOADS);
        catalog[count++] = *workloads;
    }
}
