/* Telling, without a system call, whether the process has forked since something was made. */
#ifndef EDDY_CORE_FORK_H
#define EDDY_CORE_FORK_H

#include "base/compiler.h"

#include <stdatomic.h>

extern HIDDEN atomic_uint eddy_forks;

/* Starts counting forks, once for the process. */
int eddy_watch_forks(void);

static inline unsigned fork_generation(void)
{
    return atomic_load_explicit(&eddy_forks, memory_order_relaxed);
}

#endif
