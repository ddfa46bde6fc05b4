/*
 * Terminals: modes, the size and its changes.
 *
 * These calls take a stream on a terminal, such as standard input, or the stream of a child's pty.
 * They belong to the stream's thread, except eddy_terminal_reset(). They fail with -ENOTTY for any
 * other stream, and with -EBADF once its descriptor has closed.
 */
#ifndef EDDY_TERMINAL_H
#define EDDY_TERMINAL_H

#include <eddy/stream.h>

EDDY_BEGIN_DECLS

/** A terminal's size in characters. This struct never grows. */
typedef struct eddy_terminal_size {
    unsigned columns, rows;
} eddy_terminal_size;

EDDY_END_DECLS

#endif
