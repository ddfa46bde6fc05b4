/* Each library's way to run a program. */
#ifndef BENCH_CHILDREN_H
#define BENCH_CHILDREN_H

#include "adapter.h"

/* Counts the children that have exited with 0. */
extern uint64_t children_done;

/* Starts `program` with our standard descriptors. Only one runs at a time. */
void start_child(event_loop *loop, const char *program);

#endif
