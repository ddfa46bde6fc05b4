/* Changes to terminals' modes, kept in one list for the process so that a signal can undo them. */
#ifndef EDDY_PROCESS_MODES_H
#define EDDY_PROCESS_MODES_H

#include "base/list.h"

#include <eddy/terminal.h>

#include <sys/types.h>
#include <termios.h>

/* It starts zeroed. */
typedef struct mode_change {
    list_link link;
    int fd;
    /* The process that has to undo it, or 0. */
    pid_t owner;
    eddy_terminal_mode mode;
    struct termios before, after;
} mode_change;

int eddy_mode_set(mode_change *change, int fd, eddy_terminal_mode mode);

/* Returns the mode that this process has set and has yet to undo. */
eddy_terminal_mode eddy_mode_in_force(const mode_change *change);

/* Undoes the change and forgets it. The descriptor must still be open. */
void eddy_mode_end(mode_change *change);

#endif
