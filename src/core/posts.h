/*
 * Callbacks from other threads. One lock orders them, which is what keeps happens-before order
 * across threads, and the loop takes them a whole batch at a time.
 */
#ifndef EDDY_CORE_POSTS_H
#define EDDY_CORE_POSTS_H

#include "queue.h"

#include <stdatomic.h>

enum {
    CACHE_LINE = 64
};

/* Padded, so that posting threads and the loop share no other data's cache line. */
typedef struct post_queue {
    char padding_before[CACHE_LINE];
    /* The lock: 0, or the mark of the process whose thread holds it. */
    atomic_uint holder;
    call_queue queue;
    char padding_after[CACHE_LINE];
} post_queue;

/* Sets the waiting posts aside for eddy_queue_run(). Returns how many. */
size_t eddy_posts_take(eddy_loop *loop);

size_t eddy_posts_waiting(post_queue *posts);
queued_call eddy_posts_peek(post_queue *posts, size_t index);
bool eddy_posts_trim(post_queue *posts);

/* Undoes what a thread that the fork left behind was in the middle of. */
void eddy_posts_after_fork(post_queue *posts);

#endif
