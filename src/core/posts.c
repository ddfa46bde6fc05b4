#include "loop_state.h"

#include <errno.h>

/* After a tick with this many posts, more that are already waiting are worth a moment to gather. */
enum {
    BUSY_BATCH = 8
};
#define GATHERING_TIME EDDY_US(4)

/* Tells this process's threads from those that a fork has left behind. It is never 0. */
static inline unsigned own_mark(void)
{
    return fork_generation() + 1;
}

static inline unsigned swap_holder(post_queue *posts)
{
    return atomic_exchange_explicit(&posts->holder, own_mark(), memory_order_acquire);
}

static NOINLINE void wait_for_lock(post_queue *posts, unsigned holder)
{
    for (unsigned round = 0; holder == own_mark(); round++) {
        eddy_back_off(round);
        if (!atomic_load_explicit(&posts->holder, memory_order_relaxed))
            holder = swap_holder(posts);
    }
    /* Its holder is gone. The buffer may be half way through a move, so it can't even be freed. */
    if (holder)
        posts->queue.filling = (call_buffer){0};
}

/* Held for a few stores. Unlike a mutex it is released by a plain store, which halves a post. */
static inline void lock(post_queue *posts)
{
    unsigned holder = swap_holder(posts);
    if (unlikely(holder))
        wait_for_lock(posts, holder);
}

static inline void unlock(post_queue *posts)
{
    atomic_store_explicit(&posts->holder, 0, memory_order_release);
}

int eddy_post(eddy_loop *loop, eddy_fn fn, void *arg)
{
    if (unlikely(!loop || !fn))
        return eddy_reject_null(loop, "post a callback");
    post_queue *posts = &loop->posts;
    call_buffer *buffer = &posts->queue.filling;

    lock(posts);
    if (unlikely(buffer->end == buffer->limit) && eddy_call_buffer_grow(buffer)) {
        unlock(posts);
        return -ENOMEM;
    }
    bool must_write = unlikely(buffer_is_empty(buffer)) && waker_raise(&loop->waker, WAKE_POSTS);
    /* The loop has read these lines, and taking them back late would hold up the next lock. */
    __builtin_prefetch((const void *)((uintptr_t)buffer->end + 16 * CACHE_LINE), 1);
    *buffer->end++ = (queued_call){fn, arg};
    unlock(posts);

    if (must_write)
        eddy_waker_write(&loop->waker);
    return 0;
}

/* Each take costs a posting thread several cache misses, so a stream of posts is left to build up.
 */
static void let_batch_grow(void)
{
    for (eddy_ns end = real_now() + GATHERING_TIME; real_now() < end;)
        cpu_relax();
}

size_t eddy_posts_take(eddy_loop *loop)
{
    if (loop->posts_in_last_pass >= BUSY_BATCH && !loop->fds.ready_count && !loop->slept)
        let_batch_grow();
    lock(&loop->posts);
    waker_take(&loop->waker, WAKE_POSTS);
    queue_take(&loop->posts.queue);
    unlock(&loop->posts);
    return buffer_length(&loop->posts.queue.taken);
}

size_t eddy_posts_waiting(post_queue *posts)
{
    lock(posts);
    size_t count = buffer_length(&posts->queue.filling);
    unlock(posts);
    return count;
}

queued_call eddy_posts_peek(post_queue *posts, size_t index)
{
    lock(posts);
    queued_call call = posts->queue.filling.start[index];
    unlock(posts);
    return call;
}

bool eddy_posts_trim(post_queue *posts)
{
    lock(posts);
    bool is_large = eddy_queue_trim(&posts->queue);
    unlock(posts);
    return is_large;
}

void eddy_posts_after_fork(post_queue *posts)
{
    lock(posts);
    unlock(posts);
}
