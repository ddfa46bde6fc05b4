#include "resident.h"

#include "harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* statm's counters may lag, and count the pages of code that a first call brings in. */
static const char field[] = "Anonymous:";

static int64_t read_rollup(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        fail_system(path);
    int64_t kibibytes = -1;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0)
            kibibytes = strtoll(line + strlen(field), NULL, 10);
    }
    (void)fclose(file);
    if (kibibytes < 0)
        fail("%s has no line for anonymous memory", path);
    return kibibytes * 1024;
}

int64_t resident_bytes(void)
{
    return read_rollup("/proc/self/smaps_rollup");
}

int64_t resident_bytes_of(pid_t pid)
{
    char path[64];
    (void)snprintf(path, sizeof path, "/proc/%ld/smaps_rollup", (long)pid);
    return read_rollup(path);
}
