/* From eddy_spawn()'s options to a running program. */
#ifndef EDDY_PROCESS_START_H
#define EDDY_PROCESS_START_H

#include "stdio_ends.h"

/*
 * Returns the child's id, and the caller then settles `ends`. Or it returns a negative errno, and
 * nothing is left.
 */
pid_t eddy_start_program(eddy_loop *loop, const char *const argv[],
                         const eddy_spawn_options *options, stdio_ends *ends, void *arg);

#endif
