/*
 * Filters: code that stands between a stream and its connection, such as TLS, compression or a rate
 * limit. The program goes on using the stream as before.
 *
 * A filter has a stream of its own below it, which holds the connection or the next filter. Its
 * operations are given what arrives there and what the program writes above. It passes input up
 * with eddy_filter_deliver(), and output down with the usual writes on eddy_filter_below(). Queues,
 * back-pressure, time limits, files and errors are handled for it.
 */
#ifndef EDDY_FILTER_H
#define EDDY_FILTER_H

#include <eddy/stream.h>

#include <sys/types.h>

EDDY_BEGIN_DECLS

/** One filter on one stream. It is freed when its `close` operation returns. */
typedef struct eddy_filter eddy_filter;

/**
 * A kind of filter. The table isn't copied, so make it static. Each operation is optional, and
 * without it that part passes through unchanged. One that returns a number may fail the stream, by
 * returning the result of eddy_fail().
 */
typedef struct eddy_filter_ops {
    /** sizeof(eddy_filter_ops). */
    size_t size;
    /** For dumps and messages, such as "tls". */
    const char *name;
    /** Bytes of zeroed state for each filter, which every operation gets. */
    size_t state_size;

    /**
     * Sets the filter up, during the call that adds it. It may write below, even before that is
     * connected. It returns 0, or EDDY_FILTER_HANDSHAKE to hold output and the `connect` or
     * `connection` event back until eddy_filter_ready(). After a failure `close` isn't called.
     */
    int (*open)(eddy_filter *filter, void *state, void *arg);
    /** Input has come from below. `data` lasts for this call only. */
    int (*receive)(eddy_filter *filter, void *state, const char *data, size_t size);
    /** The input below is over. Call eddy_filter_deliver_end(), now or later, or fail. */
    int (*receive_end)(eddy_filter *filter, void *state);
    /** The stream wants input again, after eddy_filter_deliver() returned EDDY_STREAM_FULL. */
    int (*resume)(eddy_filter *filter, void *state);
    /**
     * Takes output, of up to 256 KiB, and returns how many bytes it took. After taking fewer than
     * all, it is offered no more until eddy_filter_resume_output(). Nothing is offered while the
     * stream below is full.
     */
    ssize_t (*send)(eddy_filter *filter, void *state, const struct iovec *pieces, size_t count);
    /** The output is over. Call eddy_stream_end() on the stream below, now or later. */
    int (*send_end)(eddy_filter *filter, void *state);
    /** Returns how many bytes of output it has taken and has yet to write below. */
    size_t (*unsent)(eddy_filter *filter, void *state);
    /**
     * The last operation: free what the state holds. If `is_whole`, nothing has failed or been
     * dropped, and it may write a last word below, which is sent if the kernel takes it at once.
     */
    void (*close)(eddy_filter *filter, void *state, bool is_whole);
    /**
     * Returns true while the peer's filter may send something that the program can't foresee, such
     * as TLS's tickets. That would have TCP drop what a closed socket has yet to send, so the
     * connection outlives eddy_stream_close() until that has left.
     */
    bool (*expects_input)(eddy_filter *filter, void *state);
} eddy_filter_ops;

enum {
    /** From `open`: the filter isn't ready yet. */
    EDDY_FILTER_HANDSHAKE = 1,
};

/**
 * Puts a filter on top of a stream, at any time and from any handler. Output that is queued already
 * leaves unfiltered, and input that has yet to be delivered goes through the filter. If it has a
 * handshake, the stream gets `connect` once that is over.
 *
 * Fails with EINVAL, EPIPE if the stream is closing or is sending its last output, ENOMEM, or the
 * error of `open`. Any failure also fails the stream, so that nothing meant for the filter can
 * leave without it.
 */
EDDY_API eddy_filter *eddy_stream_push_filter(eddy_stream *stream, const eddy_filter_ops *ops,
                                              void *arg);

/** Returns the state of the stream's topmost filter of this kind, or NULL if it has none. */
EDDY_API void *eddy_stream_filter_state(const eddy_stream *stream, const eddy_filter_ops *ops);

/* The rest is for filters, from their operations or from their own timers and jobs. */

/**
 * Returns the stream below, for writing, ending, time limits, facts and further filters. The filter
 * owns it, so it can't be given handlers or be piped. Its failure is the failure of the whole.
 */
EDDY_API eddy_stream *eddy_filter_below(eddy_filter *filter);

/**
 * Says that the handshake is over. From `receive`, `receive_end` and `resume` it may run the
 * program's handlers, as eddy_filter_deliver() may.
 */
EDDY_API void eddy_filter_ready(eddy_filter *filter);

/**
 * Sets how long the handshake may take, from when the stream below is connected. The default is
 * 30 s, and EDDY_FOREVER is no limit. Call it from `open`. Until the handshake is over, `receive`
 * stops once 128 KiB of delivered input waits.
 */
EDDY_API void eddy_filter_set_handshake_timeout(eddy_filter *filter, eddy_ns limit);

/**
 * Passes input up. From `receive`, `receive_end` and `resume` it may run the program's handlers,
 * which may make any call; the filter outlasts them. Otherwise the stream keeps a copy for later.
 *
 * Returns 0, or EDDY_STREAM_FULL if the stream wants no more for now. More is still taken, so only
 * a filter that can make much from little need wait for `resume`. One that keeps input to
 * deliver later should pause its input meanwhile, so that no failure overtakes it. Fails with
 * -EPIPE if the stream is closing, or with -ENOMEM, which also fails it.
 */
EDDY_API int eddy_filter_deliver(eddy_filter *filter, const void *data, size_t size);

/**
 * Says that the input is over, after what has been delivered. No more is read from below. During
 * the handshake it fails the stream instead, with -ECONNRESET.
 */
EDDY_API void eddy_filter_deliver_end(eddy_filter *filter);

/**
 * Holds back `receive` and `receive_end` until eddy_filter_resume_input(). From `receive`, the last
 * `unused` bytes of its data are put back, to come first. Fails with -EINVAL if there aren't that
 * many, or with -ENOMEM, as does the stream.
 */
EDDY_API int eddy_filter_pause_input(eddy_filter *filter, size_t unused);

/** Undoes eddy_filter_pause_input(). */
EDDY_API void eddy_filter_resume_input(eddy_filter *filter);

/** Has output offered again, after `send` took less than all of it. */
EDDY_API void eddy_filter_resume_output(eddy_filter *filter);

/**
 * Fails the stream with `error`, a negative errno, and the sentence in eddy_last_error(). Input
 * that was delivered comes first, and what the filter has written below, such as an alert, is sent
 * if the kernel takes it at once. No operation but `close` follows.
 */
EDDY_API void eddy_filter_fail(eddy_filter *filter, int error);

EDDY_END_DECLS

#endif
