/* Which descriptor a child gets at which number, arranged so that no move spoils another. */
#ifndef EDDY_PROCESS_CHILD_FDS_H
#define EDDY_PROCESS_CHILD_FDS_H

#include <eddy/process.h>

enum {
    STDIO_COUNT = 3
};

typedef struct fd_move {
    int from, to;
    /* `from` is a duplicate, made because the original is in another move's way. */
    bool is_copy;
} fd_move;

typedef struct child_fds {
    /* In order of `to`. */
    fd_move *moves;
    size_t count;
} child_fds;

/* Checks the caller's list. It comes before anything is opened, which could take a closed number.
 */
int eddy_child_fds_check(const eddy_spawn_options *options);

/* Whatever this returns, call eddy_child_fds_free() afterwards. */
int eddy_child_fds_plan(child_fds *fds, const int standard[STDIO_COUNT],
                        const eddy_spawn_options *options);

/* Moves a descriptor of ours, if need be, to where no move overwrites it. It fails with -1, closed.
 */
int eddy_child_fds_avoid(const child_fds *fds, int fd);

/* In the child: makes the moves. Fails with -1. */
int eddy_child_fds_move(const child_fds *fds);

/* In the child: closes all that it wasn't given, except `spared`. */
void eddy_child_fds_close_others(const child_fds *fds, int spared);

void eddy_child_fds_free(const child_fds *fds);

#endif
