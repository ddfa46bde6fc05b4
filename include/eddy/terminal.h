/*
 * Terminals: modes, the size and its changes.
 *
 * These calls take a stream on a terminal, such as standard input, or the stream of a child's pty.
 * They belong to the stream's thread, except eddy_terminal_reset(). They fail with -ENOTTY for any
 * other stream.
 */
#ifndef EDDY_TERMINAL_H
#define EDDY_TERMINAL_H

#include <eddy/stream.h>

EDDY_BEGIN_DECLS

/** A terminal's size in characters. This struct never grows. */
typedef struct eddy_terminal_size {
    unsigned columns, rows;
} eddy_terminal_size;

/** How a terminal treats what is typed. */
typedef enum eddy_terminal_mode {
    /** As this stream found it, which is usually with line editing and echo. */
    EDDY_TERMINAL_NORMAL,
    /** Each key comes at once, with no echo, and Ctrl-C is a byte. Output is as before. */
    EDDY_TERMINAL_RAW,
    /** Output is untouched too, so "\n" no longer returns the cursor. It is for relaying bytes. */
    EDDY_TERMINAL_BINARY,
} eddy_terminal_mode;

/** Hears of a terminal's new size. */
typedef void (*eddy_resize_fn)(eddy_stream *stream, eddy_terminal_size size, void *arg);

/** Returns true if the stream is on a terminal or a pty. */
EDDY_API bool eddy_stream_is_terminal(const eddy_stream *stream);

/**
 * Sets the mode at once, also for output that is still queued. It is put back when the stream
 * closes, after its last output, or when the program calls exit(). Only the settings that this call
 * changed are put back, and not by a forked child.
 *
 * A program in the background is stopped by the system until it is in the foreground. Fails with
 * -EINVAL, -ENOMEM, -EIO, or -ENOTSUP if the terminal takes only a part; it is then as it was.
 */
EDDY_API int eddy_terminal_set_mode(eddy_stream *stream, eddy_terminal_mode mode);

/**
 * Puts every terminal whose mode this process has changed back to normal. Any thread may call it,
 * and so may a signal handler. It leaves errno alone.
 */
EDDY_API void eddy_terminal_reset(void);

/** Stores the terminal's size. It is 0 by 0 if nobody has set one, or if this fails. */
EDDY_API int eddy_terminal_get_size(const eddy_stream *stream, eddy_terminal_size *size);

/**
 * Sets the size of a pty, whose foreground program then gets SIGWINCH. Zero means 80 columns or 24
 * rows. Fails with -EINVAL for more than 65,535.
 */
EDDY_API int eddy_terminal_set_size(eddy_stream *stream, eddy_terminal_size size);

/**
 * Calls `fn` whenever the size has changed, until the stream closes. It replaces an earlier `fn`,
 * NULL removes it, and it doesn't keep the loop alive. The system tells a process only of changes
 * to its controlling terminal. Fails with -ENOMEM.
 */
EDDY_API int eddy_terminal_on_resize(eddy_stream *stream, eddy_resize_fn fn, void *arg);

/**
 * Types the end-of-file key on a child's pty, after what is queued, so that the child reads all of
 * that and then an end. The stream stays open. Returns as eddy_stream_write() does, and fails with
 * -ENOTTY unless this is a pty's master, or -ENOTSUP if the child has disabled the key.
 */
EDDY_API int eddy_terminal_send_eof(eddy_stream *stream);

EDDY_END_DECLS

#endif
