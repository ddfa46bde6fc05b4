#include "loop_state.h"

void eddy_request_trim(eddy_loop *loop)
{
    if (loop)
        trim_request(&loop->trim);
}

/* Returns true if another trim is wanted. The tick sees for itself whether the pool wants one. */
static bool trim_all(eddy_loop *loop)
{
    eddy_begin_counting_frees();
    bool again = eddy_layers_trim(loop);
    eddy_end_counting_frees();
    eddy_timers_begin_trim(&loop->timers);
    /* What the descriptors' owners have freed is with the allocator. */
    if (eddy_fd_table_trim(&loop->fds))
        eddy_release_free_memory();
    again |= eddy_queue_trim(&loop->deferred);
    again |= eddy_queue_trim(&loop->immediates);
    return eddy_posts_trim(&loop->posts) || again;
}

eddy_ns eddy_trim(eddy_loop *loop)
{
    eddy_request_trim(loop);
    if (eddy_timers_trim_step(&loop->timers))
        return 0;
    eddy_ns left = loop->trim.due - real_now();
    if (left > 0)
        return left;

    loop->trim.due = 0;
    if (trim_all(loop))
        eddy_request_trim(loop);
    return 0;
}

void eddy_trim_at_end(eddy_loop *loop)
{
    eddy_ns now = real_now();
    if (now < loop->trim.next_at_end)
        return;
    loop->trim.next_at_end = now + TRIM_PERIOD;
    /* The first round forgets what was needed lately. */
    for (int round = 0; round < 2; round++) {
        trim_all(loop);
        while (eddy_timers_trim_step(&loop->timers))
            continue;
    }
}
