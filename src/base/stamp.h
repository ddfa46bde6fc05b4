/* Telling from a file's status whether it has changed. */
#ifndef EDDY_BASE_STAMP_H
#define EDDY_BASE_STAMP_H

#include "config.h"
#include "hash.h"

#include <eddy/loop.h>

#include <sys/stat.h>
#include <time.h>

#if EDDY_HAVE_ST_MTIMESPEC
#define STAT_TIME(status, which) ((status)->st_##which##timespec)
#else
#define STAT_TIME(status, which) ((status)->st_##which##tim)
#endif

static inline eddy_ns in_ns(struct timespec time)
{
    return (eddy_ns)((uint64_t)time.tv_sec * (uint64_t)EDDY_SEC(1) + (uint64_t)time.tv_nsec);
}

/* A digest of everything in a status that counts as a change. */
static inline uint64_t stamp_of(const struct stat *status)
{
    uint64_t facts[] = {
        (uint64_t)status->st_dev,
        (uint64_t)status->st_ino,
        status->st_mode,
        status->st_uid,
        status->st_gid,
        /* For a folder, these only echo changes to its entries. */
        (uint64_t)status->st_size,
        (uint64_t)in_ns(STAT_TIME(status, m)),
        (uint64_t)in_ns(STAT_TIME(status, c)),
    };
    return hash_bytes(0, facts, S_ISDIR(status->st_mode) ? 5 * sizeof *facts : sizeof facts);
}

/* File times move in steps: of the kernel's tick, or on some file systems of up to two seconds. */
static inline eddy_ns time_step(const struct stat *status)
{
    return STAT_TIME(status, c).tv_nsec ? EDDY_MS(20) : EDDY_SEC(2);
}

static inline eddy_ns file_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return in_ns(now);
}

/* Returns true if the file could change again and keep its times. */
static inline bool is_fresh_at(const struct stat *status, eddy_ns now)
{
    uint64_t step = (uint64_t)time_step(status);
    return (uint64_t)now - (uint64_t)in_ns(STAT_TIME(status, c)) + step < 2 * step;
}

#endif
