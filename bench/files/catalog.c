#include "catalog.h"

static const struct workload file_workloads[] = {
    {
        .name = "file-read",
        .description = "wall time to read 4 KiB of a cached file",
        .unit = "ns",
        .noun = "read",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, 0}, {64, 0, CASE_QUICK}},
    },
    {
        .name = "file-read-cpu",
        .description = "CPU of all threads to read 4 KiB of a cached file",
        .unit = "ns",
        .noun = "read",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, 0}, {64, 0, 0}},
    },
    {
        .name = "file-read-large",
        .description = "wall time to read 1 MiB of a cached file",
        .unit = "ns",
        .noun = "read",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, 0}, {8, 0, 0}},
    },
    {
        .name = "file-read-cold",
        .description = "wall time to read 4 KiB from the disk",
        .unit = "ns",
        .noun = "read",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, CASE_SLOW}, {64, 0, CASE_SLOW}},
    },
    {
        .name = "file-stat",
        .description = "wall time to stat a path",
        .unit = "ns",
        .noun = "call",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{64, 0, 0}},
    },
    {
        .name = "file-write",
        .description = "wall time to write the next 128 bytes of a file",
        .unit = "ns",
        .noun = "write",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{64, 0, 0}},
    },
    {
        .name = "file-write-scattered",
        .description = "wall time to write 128 bytes anywhere in a file",
        .unit = "ns",
        .noun = "write",
        .size_option = SIZE_FROM_SIZES,
        .cases = {{64, 0, 0}},
    },
    {
        .name = "file-copy",
        .description = "wall time to copy a cached file of 4 MiB",
        .unit = "ns",
        .cases = {{1, 0, CASE_SLOW}},
    },
    {0},
};

ADD_TO_CATALOG(file_workloads)
