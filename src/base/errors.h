/* The calling thread's last failure. */
#ifndef EDDY_BASE_ERRORS_H
#define EDDY_BASE_ERRORS_H

#include <eddy/error.h>

/* Refuses a call that needs a loop and a callback, one of which is NULL. */
int eddy_reject_null(const void *loop, const char *action);

/* From now on, a NULL is no longer put down to the last failure. */
void eddy_end_chain(void);

/* Changes whenever this thread records a failure. */
unsigned eddy_failure_count(void);

#endif
