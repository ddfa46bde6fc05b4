/* Both ends of a child's standard descriptors and of its pty, while it is being started. */
#ifndef EDDY_PROCESS_STDIO_ENDS_H
#define EDDY_PROCESS_STDIO_ENDS_H

#include "child_fds.h"

typedef struct stdio_end {
    /* What was opened for the child, or -1. */
    int opened;
    /* Our end, and where the caller wants it. */
    eddy_stream *stream, **destination;
    bool was_made_blocking;
} stdio_end;

typedef struct stdio_ends {
    /* What the child gets as 0 to 2. */
    int child[STDIO_COUNT];
    stdio_end standard[STDIO_COUNT], pty;
} stdio_ends;

static inline bool wants_pty(const eddy_spawn_options *options)
{
    return options->pty.handlers || options->pty.stream;
}

/* Whatever this returns, call eddy_stdio_ends_settle() afterwards. */
int eddy_stdio_ends_open(stdio_ends *ends, eddy_loop *loop, const eddy_spawn_options *options,
                         void *arg);

/*
 * Closes the child's ends. If it has started, the streams go to the caller of eddy_spawn(), and
 * `pty.opened` stays open. If not, the streams close unheard.
 */
void eddy_stdio_ends_settle(const stdio_ends *ends, bool has_started);

#endif
