/* Watching a whole tree, as a user of each library would. */
#ifndef BENCH_WATCHING_H
#define BENCH_WATCHING_H

#include "adapter.h"

/* How many changes have been heard of. */
extern uint64_t changes_heard;

/* Returns once every change under `path` is sure to be seen. */
void tree_watch(event_loop *loop, const char *path);

/* Returns once nothing is left of the watch. */
void tree_unwatch(event_loop *loop);

#endif
