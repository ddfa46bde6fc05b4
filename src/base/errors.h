/* The calling thread's last failure. */
#ifndef EDDY_BASE_ERRORS_H
#define EDDY_BASE_ERRORS_H

#include "compiler.h"

#include <eddy/error.h>

#include <stdatomic.h>

/* Refuses a call that needs a loop and a callback, one of which is NULL. */
int eddy_reject_null(const void *loop, const char *action);

/* How many threads have a chain open. It spares each tick a look at thread-local storage. */
extern HIDDEN atomic_uint eddy_open_chains;

/* From now on, a NULL is no longer put down to the last failure. */
void eddy_end_chain(void);

static inline void end_any_chain(void)
{
    if (unlikely(atomic_load_explicit(&eddy_open_chains, memory_order_relaxed) != 0))
        eddy_end_chain();
}

/* Changes whenever this thread records a failure. */
unsigned eddy_failure_count(void);

#endif
