/* For the programs that watch their own resident memory and descriptors. */
#ifndef TESTS_LOAD_RESIDENT_H
#define TESTS_LOAD_RESIDENT_H

#include <eddy/loop.h>

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EXIT_SKIPPED = 77
};

static inline void require(bool condition, const char *what)
{
    if (condition)
        return;
    fprintf(stderr, "FAILED: %s. %s\n", what, eddy_last_error());
    exit(EXIT_FAILURE);
}

static inline size_t resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file)) {
        perror("SKIP: /proc/self/statm");
        exit(EXIT_SKIPPED);
    }
    fclose(file);
    char *rest;
    (void)strtoul(line, &rest, 10);
    return strtoul(rest, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static inline size_t open_fds(size_t limit)
{
    size_t count = 0;
    for (size_t fd = 0; fd < limit; fd++)
        count += fcntl((int)fd, F_GETFD) >= 0;
    return count;
}

#endif
