/* A wait's timeout in the units that system calls take. */
#ifndef EDDY_BACKENDS_TIMEOUT_H
#define EDDY_BACKENDS_TIMEOUT_H

#include <eddy/backend.h>

#include <time.h>

enum {
    NS_PER_US = 1000,
    NS_PER_MS = 1000 * NS_PER_US,
    NS_PER_SECOND = 1000 * NS_PER_MS,
};

/* Rounds up; -1 is for ever. */
static inline int timeout_in_ms(eddy_ns timeout)
{
    return timeout == EDDY_FOREVER ? -1 : (int)((timeout + NS_PER_MS - 1) / NS_PER_MS);
}

/* Fills and returns `storage`; NULL is for ever. */
static inline struct timespec *timeout_as_timespec(eddy_ns timeout, struct timespec *storage)
{
    if (timeout == EDDY_FOREVER)
        return NULL;
    storage->tv_sec = (time_t)(timeout / NS_PER_SECOND);
    storage->tv_nsec = (long)(timeout % NS_PER_SECOND);
    return storage;
}

#endif
