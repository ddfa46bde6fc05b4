/* The pool's second set of threads, for name look-ups, which nobody has to wait for. */
#ifndef EDDY_WORK_LOOKUP_H
#define EDDY_WORK_LOOKUP_H

#include <eddy/work.h>

/* As eddy_add_job(). If the job is abandoned, `discard` runs in place of `done`, on any thread. */
eddy_job eddy_add_lookup(eddy_loop *loop, eddy_work_fn work, eddy_done_fn done,
                         eddy_work_fn discard, void *arg);

/*
 * The job stops being work at once, and if it is running another thread takes its place, up to 512
 * in all. eddy_loop_free() abandons them all. A dead id is harmless.
 */
void eddy_abandon_lookup(eddy_loop *loop, eddy_job job);

#endif
