/*
 * A limit on the time with no progress. Output that the kernel has taken goes on moving unseen, so
 * while there may be some, its amount is sampled several times in each limit.
 */
#ifndef EDDY_STREAM_PROGRESS_H
#define EDDY_STREAM_PROGRESS_H

#include <eddy/clock.h>

#define BACKLOG_UNKNOWN UINT64_MAX

enum {
    SAMPLES_IN_A_LIMIT = 8
};

struct progress {
    eddy_timer timer;
    eddy_ns moved_at;
    /* The last sample. */
    uint64_t backlog;
};

static inline eddy_ns sample_step(eddy_ns limit)
{
    return limit / SAMPLES_IN_A_LIMIT + 1;
}

/* Something has moved. Returns when to look next. */
static inline eddy_ns progress_note(struct progress *progress, eddy_loop *loop, eddy_ns limit,
                                    uint64_t backlog)
{
    progress->moved_at = eddy_now(loop);
    progress->backlog = backlog;
    return backlog ? sample_step(limit) : limit;
}

/*
 * Takes a sample when the timer has fired. Returns false if the limit has passed. Otherwise it sets
 * the timer, for no more than `step` while there is a backlog.
 */
static inline bool progress_check(struct progress *progress, eddy_loop *loop, eddy_ns limit,
                                  eddy_ns step, uint64_t backlog)
{
    eddy_ns now = eddy_now(loop);
    /* A first sample that comes late can't tell what has moved meanwhile. */
    if (progress->backlog == BACKLOG_UNKNOWN ? backlog && now - progress->moved_at > 2 * step
                                             : backlog != progress->backlog)
        progress->moved_at = now;
    progress->backlog = backlog;
    eddy_ns left = limit - (now - progress->moved_at);
    return left > 0 &&
           eddy_restart_timer(loop, progress->timer, backlog && step < left ? step : left);
}

static inline void progress_cancel(struct progress *progress, eddy_loop *loop)
{
    eddy_cancel_timer(loop, progress->timer);
    progress->timer = 0;
}

static inline double in_seconds(eddy_ns time)
{
    return (double)time / (double)EDDY_SEC(1);
}

#endif
