#include "catalog.h"

static const struct workload watching[] = {
    {"watch-start", "CPU for each empty folder to start watching a tree, and to stop", "ns",
     "folder", .only_peer = "libuv", .cases = {{1000, 0, QUICK}, {10000, 0, SLOW | LARGE}}},
    {"watch-start-files", "the same, with 8 files in each folder", "ns", "folder",
     .only_peer = "libuv", .cases = {{1000, 0, SLOW}}},
    {"watch-memory", "resident memory for each empty folder of a watched tree", "bytes", "folder",
     .only_peer = "libuv", .needs_fresh_process = true,
     .cases = {{1000, 0, ONCE}, {10000, 0, ONCE | LARGE}}},
    {"watch-change", "CPU to write a file in a watched tree and hear of it, 64 at a time", "ns",
     "folder", .only_peer = "libuv", .cases = {{1000, 0, 0}, {10000, 0, SLOW | LARGE}}},
    {"watch-idle", "CPU for an idle time of 50 runs, with a watched tree", "ns", "folder",
     .only_peer = "libuv", .cases = {{10000, 0, ONCE}}},
    {0},
};

ADD_TO_CATALOG(watching)
