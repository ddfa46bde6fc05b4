/* On macOS only posix_spawn() is quick in a big parent, and it has most of the options. */
#ifndef EDDY_PROCESS_DARWIN_SPAWN_H
#define EDDY_PROCESS_DARWIN_SPAWN_H

#include "config.h"
#include "launch.h"

#if EDDY_HAVE_SPAWN_CLOEXEC_DEFAULT
/* Returns false if the plan needs more. Otherwise it stores the child's id, or a positive errno. */
bool eddy_darwin_spawn(const launch_plan *plan, pid_t *pid, int *error);
#else
#define eddy_darwin_spawn(plan, pid, error) false
#endif

#endif
