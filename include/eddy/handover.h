/*
 * Handing a stream's connection over: back to the program as a descriptor, or to another loop.
 *
 * Either way the stream stops reading at once, sends what is queued, and gets its `close` as usual,
 * with no sign to the peer. The callback follows that, exactly once. To keep part of what a `data`
 * handler was given, call eddy_stream_unread() first. eddy_stream_abort() calls a handover off.
 *
 * The calls fail with -EBUSY if the stream is piped or claimed, or is a file in a read that can't
 * be undone, -ENOTCONN while it is connecting, -EPIPE if it is ending, -ENOTSUP if it has a filter
 * or no descriptor, or -ENOMEM. The stream is then still the caller's, and the callback isn't
 * called.
 */
#ifndef EDDY_HANDOVER_H
#define EDDY_HANDOVER_H

#include <eddy/stream.h>

EDDY_BEGIN_DECLS

/**
 * Gets the descriptor, which is now the program's to close, and the input that had been read but
 * not delivered, which lasts for this call only. If the stream failed first, `fd` is a negative
 * errno, and eddy_last_error() says why.
 */
typedef void (*eddy_detached_fn)(int fd, const char *input, size_t size, void *arg);

/** Takes the stream's descriptor back. A socket that the library made stays non-blocking. */
EDDY_API int eddy_stream_detach(eddy_stream *stream, eddy_detached_fn fn, void *arg);

/** A loop's address for streams from other loops. Any thread may use it, also after the loop. */
typedef struct eddy_inbox eddy_inbox;

/**
 * Makes an inbox, on the loop's thread. It keeps the loop alive until the caller frees it. Fails
 * with ENOMEM, or ECANCELED while the loop is being freed.
 */
EDDY_API eddy_inbox *eddy_inbox_new(eddy_loop *loop);

/**
 * Frees an inbox, from any thread, before or after its loop is freed. No other thread may be about
 * to use it. Streams that are in it still arrive. NULL is harmless.
 */
EDDY_API void eddy_inbox_free(eddy_inbox *inbox);

/**
 * Gets a moved connection as a new stream, on the thread of that stream's loop. It has the unread
 * input, and no handlers, framing or limits. If the inbox or its loop was freed while the old
 * stream was still sending, the new one is on the old loop.
 *
 * `stream` is NULL if the connection failed, or its loop was freed before it could take it. That
 * call may be on either thread. eddy_last_error() says why, and a TCP peer sees a reset.
 */
typedef void (*eddy_moved_fn)(eddy_stream *stream, void *arg);

/** Moves a connection to the inbox's loop. It also fails with -ECANCELED if that has been freed. */
EDDY_API int eddy_stream_move(eddy_stream *stream, eddy_inbox *inbox, eddy_moved_fn fn, void *arg);

EDDY_END_DECLS

#endif
