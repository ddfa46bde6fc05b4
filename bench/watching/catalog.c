#include "catalog.h"

static const struct workload watching[] = {
    {
        .name = "watch-start",
        .description = "CPU for each empty folder to start watching a tree, and to stop",
        .unit = "ns",
        .noun = "folder",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1000, 0, CASE_QUICK}, {10000, 0, CASE_SLOW}},
    },
    {
        .name = "watch-start-files",
        .description = "the same, with 8 files in each folder",
        .unit = "ns",
        .noun = "folder",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1000, 0, CASE_SLOW}},
    },
    {
        .name = "watch-memory",
        .description = "resident memory for each empty folder of a watched tree",
        .unit = "bytes",
        .noun = "folder",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .needs_fresh_process = true,
        .cases = {{1000, 0, CASE_ONCE}, {10000, 0, CASE_ONCE}},
    },
    {
        .name = "watch-change",
        .description = "CPU to write a file in a watched tree and hear of it, 64 at a time",
        .unit = "ns",
        .noun = "folder",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1000, 0, 0}, {10000, 0, CASE_SLOW}},
    },
    {
        .name = "watch-idle",
        .description = "CPU for an idle time of 50 runs, with a watched tree",
        .unit = "ns",
        .noun = "folder",
        .only_peer = "libuv",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{10000, 0, CASE_ONCE}},
    },
    {0},
};

ADD_TO_CATALOG(watching)
