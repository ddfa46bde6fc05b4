#include "catalog.h"

static const struct workload file_workloads[] = {
    {"file-read", "wall time to read 4 KiB of a cached file", "ns", "read", .only_peer = "libuv",
     .cases = {{1, 0, 0}, {64, 0, QUICK}}},
    {"file-read-cpu", "CPU of all threads to read 4 KiB of a cached file", "ns", "read",
     .only_peer = "libuv", .cases = {{1, 0, 0}, {64, 0, 0}}},
    {"file-read-large", "wall time to read 1 MiB of a cached file", "ns", "read",
     .only_peer = "libuv", .cases = {{1, 0, 0}, {8, 0, 0}}},
    {"file-read-cold", "wall time to read 4 KiB from the disk", "ns", "read", .only_peer = "libuv",
     .cases = {{1, 0, SLOW}, {64, 0, SLOW}}},
    {"file-stat", "wall time to stat a path", "ns", "call", .only_peer = "libuv",
     .cases = {{64, 0, 0}}},
    {"file-write", "wall time to write the next 128 bytes of a file", "ns", "write",
     .only_peer = "libuv", .cases = {{64, 0, 0}}},
    {"file-write-scattered", "wall time to write 128 bytes anywhere in a file", "ns", "write",
     .only_peer = "libuv", .cases = {{64, 0, 0}}},
    {"file-copy", "wall time to copy a cached file of 4 MiB", "ns", .only_peer = "libuv",
     .cases = {{1, 0, SLOW | EVERY}}},
    {0},
};

ADD_TO_CATALOG(file_workloads)
