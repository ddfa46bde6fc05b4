/* Starts a program, at a cost that doesn't grow with the parent's memory. */
#ifndef EDDY_PROCESS_LAUNCH_H
#define EDDY_PROCESS_LAUNCH_H

#include "child_fds.h"

typedef struct launch_plan {
    const char *path;
    /* exec changes neither vector, but is declared without the const. */
    char *const *argv, *const *environment;
    const eddy_spawn_options *options;
    child_fds fds;
    /* The slave of its pty, or -1. */
    int terminal;
} launch_plan;

/* Returns the child's id, with two descriptors to spare for watching it, or a negative errno. */
pid_t eddy_launch(const launch_plan *plan);

#endif
