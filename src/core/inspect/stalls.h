/* Finding the callback that is to blame for a stall, and reporting it. */
#ifndef EDDY_CORE_STALLS_H
#define EDDY_CORE_STALLS_H

#include <eddy/inspect.h>

enum {
    DEEPEST_FRAME = 8
};

typedef struct callback_info {
    const char *kind, *id_kind;
    uint64_t id;
    eddy_any_fn fn;
} callback_info;

/* A running callback. Library code that calls the program's handlers has frames inside its own. */
typedef struct stall_frame {
    callback_info callback;
    /* 0 if it isn't being timed. */
    eddy_ns start;
    /* Time in inner frames: what has been reported already, and the rest. */
    eddy_ns reported, unreported;
    callback_info slowest;
    eddy_ns slowest_time;
} stall_frame;

typedef struct stall_watch {
    eddy_ns threshold;
    eddy_stall_fn fn;
    void *arg;

    stall_frame frames[DEEPEST_FRAME];
    size_t depth;

    eddy_ns second_ends;
    unsigned reports_this_second;
    uint64_t suppressed;
} stall_watch;

void eddy_stalls_begin(stall_watch *watch, callback_info callback);
void eddy_stalls_end(eddy_loop *loop, stall_watch *watch);

#endif
