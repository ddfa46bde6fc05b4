/*
 * Giving memory back after a burst. Whoever holds much that is spare requests a trim, and then once
 * a second everybody frees what that second didn't need. So regular bursts allocate nothing.
 */
#ifndef EDDY_CORE_TRIM_H
#define EDDY_CORE_TRIM_H

#include "base/spin.h"

#define TRIM_PERIOD EDDY_SEC(1)

/* A timer pool or a queue of up to this many items isn't worth trimming. */
enum {
    KEPT_ITEMS = 16384
};

typedef struct trim_state {
    /* When the next trim is due, or 0 if none is requested. */
    eddy_ns due;
    /* The end of a run doesn't trim again before this. */
    eddy_ns next_at_end;
} trim_state;

static inline void trim_request(trim_state *trim)
{
    if (!trim->due)
        trim->due = real_now() + TRIM_PERIOD;
}

/* Trims if that is due, or takes a step of the timer pool's trim. Returns the time to the next. */
eddy_ns eddy_trim(eddy_loop *loop);

/* For a run that is out of work, and so won't be there for the next trim. */
void eddy_trim_at_end(eddy_loop *loop);

#endif
