/*
 * What a stream is made of. Three files are its state machine: stream.c has the input and the
 * closing, output.c the queue, and pipe.c joins two streams. docs/design-streams.md draws it.
 */
#ifndef EDDY_STREAM_STREAM_H
#define EDDY_STREAM_STREAM_H

#include "chunk.h"
#include "progress.h"
#include "transport.h"

#include "base/list.h"
#include "base/sized.h"

#include <eddy/filter.h>
#include <eddy/layer.h>

#include <errno.h>

/* How long a stream that is ending waits for a peer that takes nothing, unless it has a limit. */
#define LINGER_LIMIT EDDY_SEC(60)

enum phase {
    /* Connecting, or in a filter's handshake. Output waits. */
    PHASE_OPENING,
    PHASE_OPEN,
    /* It has failed, and delivers the input that had arrived before saying so. */
    PHASE_FAILING,
    /* All is sent, but closing now would lose what the kernel still holds. */
    PHASE_LINGERING,
    /* Its last events come in the close phase. */
    PHASE_CLOSING,
    /* They have come. A stream below a filter stays like this until the filter closes. */
    PHASE_CLOSED,
    /* Only the queue of due streams still points to it. */
    PHASE_GONE,
};

enum input_state {
    INPUT_OPEN,
    /* The end has arrived, and waits its turn. */
    INPUT_ENDING,
    /* The program wants no more, though the peer may send it. */
    INPUT_STOPPED,
    INPUT_OVER,
};

enum output_state {
    OUTPUT_OPEN,
    /* No more writes; the queue is leaving. */
    OUTPUT_FLUSHING,
    /* The transport is telling the peer. */
    OUTPUT_ENDING,
    OUTPUT_OVER,
    /* Nothing more may be sent. */
    OUTPUT_FAILED,
};

/* The reasons for which input waits. */
enum {
    HOLD_UNWANTED = 1,
    HOLD_PAUSED = 2,
    /* By a pipe whose destination is full. */
    HOLD_THROTTLED = 4,
};

enum drain_state {
    DRAIN_UNWANTED,
    DRAIN_ASKED,
    /* A write has returned EDDY_STREAM_FULL. */
    DRAIN_OWED,
    /* The queue has emptied, but the transport still holds some of it. */
    DRAIN_BELOW,
    DRAIN_DUE,
};

/* Queued output. A stream has this only while there is some. It lives in a chunk. */
struct output {
    struct chunk_queue chunks;
    uint64_t queued, file_bytes;
    size_t high_water;
    /* NULL if the stream has let go while the list of unsent output still holds this. */
    eddy_stream *stream;
    struct output *next_unsent;
    /* Room that has been reserved, and isn't in the queue until it is committed. */
    struct chunk *reserved;
    /* Since when it has been blocked, and the write timeout. */
    struct progress progress;
    /* While it is blocked by something that can't be waited for: the next try. */
    eddy_timer retry;
    /* Chunks that stand for an owned buffer or a file. */
    uint32_t references;
    /* While it is blocked: a descriptor that the transport has opened to wait on, or -1. */
    int waiting_fd;
    bool is_listed, is_blocked;
};

/* Cuts input into messages. */
struct framing_ops {
    /* Calls eddy_stream_raise_data() for each message. */
    void (*feed)(eddy_stream *stream, const char *data, size_t size);
    /* The input is over. It may deliver a last message, or fail the stream. */
    void (*end)(eddy_stream *stream);
    /* Gives back, with eddy_stream_hold(), what it has been fed and hasn't delivered. */
    void (*spill)(eddy_stream *stream);
};

/* Beside the public options of a pipe: its source was closed with input waiting. */
#define PIPE_LEFT_INPUT (1U << 31)

/* What few streams need. */
struct rarities {
    /* Input that has been read, but not delivered. */
    struct chunk_queue input;
    size_t high_water, cap;
    eddy_stream *source, *sink;
    /* NULL while input isn't framed. The framer stays until the stream closes. */
    const struct framing_ops *framing;
    struct framer *framer;
    void (*free_framer)(eddy_stream *stream);
    void (*before_close)(eddy_stream *stream, void *arg);
    void *before_close_arg;
    /* Called in place of the transport's `close`. */
    void (*hand_over)(eddy_stream *stream, void *arg);
    void *hand_over_arg;
    char *error_message;
    /* For lingering, and before that for watching a half-open connection. */
    struct progress progress;
    size_t read_while_failing;
    unsigned pipe_options;
};

/* What many streams do without. */
struct extras {
    eddy_ns idle_limit, write_limit;
    struct progress idle;
    uint64_t dropped;
    struct rarities *rarities;
};

/* The streams of one server, or all the others. One pointer to it saves a stream from having two.
 */
struct stream_group {
    eddy_loop *loop;
    struct stream_layer *layer;
    list_link link, streams;
    size_t count;
    /* Optional. One of its streams is about to get `close`. */
    void (*on_leave)(struct stream_group *group);
};

/* How the streams that flood a loop share it. transport/turns.c has the rules. */
struct turns {
    /* The time for their handlers in this tick, and how much of it has gone. */
    eddy_ns budget, spent;
    /* When the last such handler returned, and how long it was from the one before to its tick. */
    eddy_ns ended_at, last_gap;
    /* The same for the end of the last tick in which one asked for a turn. */
    eddy_ns flushed_at, last_wait;
    /* One has asked for a turn since the last flush. */
    bool is_in_tick;
    /* This tick is for none of them, or only for those that were turned away. */
    bool is_resting, is_for_the_owed;
    /* One has been turned away in this tick. */
    bool owes;
};

/* What the streams of one loop share. */
struct stream_layer {
    struct stream_group own;
    list_link groups;
    /* Streams that have left their group, and still have their transport. */
    list_link concluded;
    struct chunk_cache cache;
    struct turns turns;
    /* Output to send at the next flush. */
    struct output *first_unsent, *last_unsent;
    /* Streams with an event to raise, or to close. */
    eddy_stream *first_due, *last_due;
    /* Chunks that are done with, and wait for a safe moment to be released. */
    struct chunk_queue spent;
};

struct eddy_stream {
    const struct transport_ops *ops;
    union transport transport;
    uint8_t phase, input, holds, output_state, drain;
    /* An errno. It lives here so that failing needs no memory. */
    uint8_t error;
    bool is_due : 1, is_claimed : 1, is_unreferenced : 1;
    /* A filter owns it. */
    bool is_below : 1;
    /* A parent process has the same connection. */
    bool is_inherited : 1;
    /* The peer must not see a clean end. */
    bool is_cut : 1;
    /* Output was dropped, and not because the program asked for that. */
    bool has_lost_output : 1;
    /* The transport has said that closing loses nothing, and needn't be asked again. */
    bool is_safe_to_close : 1;
    const eddy_stream_handlers *handlers;
    void *arg;
    struct stream_group *group;
    struct output *output;
    struct extras *extras;
    eddy_stream *next_due;
    list_link link;
};

_Static_assert(sizeof(eddy_stream) <= 88, "the next size of malloc block costs 16 bytes more");
_Static_assert(sizeof(struct output) <= CHUNK_MIN, "an output lives in the smallest chunk");

static inline bool is_disk_full(int error)
{
    return error == ENOSPC || error == EDQUOT || error == EFBIG;
}

static inline struct chunk_cache *stream_cache(const eddy_stream *stream)
{
    return &stream->group->layer->cache;
}

static inline struct rarities *stream_rarities(const eddy_stream *stream)
{
    return stream->extras ? stream->extras->rarities : NULL;
}

/* Where it is piped to, or NULL. */
static inline eddy_stream *stream_sink(const eddy_stream *stream)
{
    return stream_rarities(stream) ? stream->extras->rarities->sink : NULL;
}

static inline bool stream_is_closing(const eddy_stream *stream)
{
    return stream->phase >= PHASE_CLOSING;
}

static inline bool stream_is_inherited(const eddy_stream *stream)
{
    return stream->is_inherited || eddy_loop_is_inherited(stream->group->loop);
}

/* Can its last events wait for a later tick? */
static inline bool stream_can_delay_close(const eddy_stream *stream)
{
    eddy_loop *loop = stream->group->loop;
    return !stream->is_below && !eddy_loop_is_closing(loop) && !eddy_loop_is_inherited(loop);
}

/* May input be delivered now? */
static inline bool stream_is_flowing(const eddy_stream *stream)
{
    return !stream->holds && stream->input <= INPUT_ENDING && stream->phase != PHASE_OPENING;
}

static inline bool stream_holds_input(const eddy_stream *stream)
{
    const struct rarities *rarities = stream_rarities(stream);
    return rarities && rarities->input.first;
}

static inline int stream_fd(const eddy_stream *stream)
{
    return stream->ops->fd ? stream->ops->fd(stream) : stream->transport.descriptor.fd;
}

/* Bytes have moved, so the idle timeout starts again. */
static inline void stream_touch(const eddy_stream *stream, bool has_sent)
{
    struct extras *extras = stream->extras;
    if (extras && extras->idle.timer)
        eddy_restart_timer(stream->group->loop, extras->idle.timer,
                           progress_note(&extras->idle, stream->group->loop, extras->idle_limit,
                                         has_sent ? BACKLOG_UNKNOWN : extras->idle.backlog));
}

static inline bool stream_handler_begin(const eddy_stream *stream, const char *kind, eddy_any_fn fn)
{
    int fd = stream_fd(stream);
    return eddy_handler_begin(stream->group->loop, kind, fd < 0 ? NULL : "fd", (uint64_t)fd, fn);
}

static inline void eddy_stream_raise_data(eddy_stream *stream, const char *data, size_t size)
{
    void (*fn)(eddy_stream *, const char *, size_t, void *) =
        SIZED_FUNCTION(stream->handlers, data);
    if (!fn)
        return;
    bool timed = stream_handler_begin(stream, "stream data", (eddy_any_fn)fn);
    fn(stream, data, size, stream->arg);
    if (timed)
        eddy_handler_end(stream->group->loop);
}

/* layer.c */

/* Returns the layer, for making a new object. Fails with EINVAL, ENOMEM or ECANCELED. */
struct stream_layer *eddy_stream_layer(eddy_loop *loop);
/* A group leaves again with list_remove() on its link, once it has no streams. */
void eddy_stream_group_init(struct stream_group *group, struct stream_layer *layer);

/* ownership.c */

int eddy_stream_check_handlers(const eddy_stream_handlers *handlers);
/* Leaves the stream as a new one is: with no handlers, and not reading from its next update on. */
void eddy_stream_clear_handlers(eddy_stream *stream);
/* Has `fn` called after the last output and before the transport closes. Fails with -ENOMEM. */
int eddy_stream_before_close(eddy_stream *stream, void (*fn)(eddy_stream *, void *arg), void *arg);

/* stream.c */

extern const eddy_stream_handlers eddy_no_stream_handlers;

/* Makes an open stream with no handlers. */
eddy_stream *eddy_stream_new(struct stream_group *group, const struct transport_ops *ops,
                             union transport transport);
/* Frees a stream that nobody has seen, and leaves its transport alone. */
void eddy_stream_discard(eddy_stream *stream);
/* Gives `below` the stream's transport, with the output and the input that belong to it. */
void eddy_stream_move_down(eddy_stream *stream, eddy_stream *below);
void eddy_stream_stop_framing(eddy_stream *stream);
/* Starts reading, if the stream was only waiting for handlers. */
void eddy_stream_want_input(eddy_stream *stream);
/* These make the part on first use, or fail with NULL. */
struct extras *eddy_stream_extras(eddy_stream *stream);
struct rarities *eddy_stream_rarities(eddy_stream *stream);
/* Runs `fn`, which may be NULL, as the handler of the event `kind`. */
void eddy_stream_raise(eddy_stream *stream, const char *kind, void (*fn)(eddy_stream *, void *));
/* Has the stream served in the I/O phase or, once it is closing, concluded in the close phase. */
void eddy_stream_make_due(eddy_stream *stream);
/* Starts or stops the transport's reading, to match the stream's state. */
void eddy_stream_update_input(eddy_stream *stream);
/* Puts a copy of `data` in front of the input. -ENOMEM fails the stream. */
int eddy_stream_hold(eddy_stream *stream, const char *data, size_t size);
/* Ends the output or closes, if the stream has come that far. */
void eddy_stream_advance(eddy_stream *stream);
/* Closes at once with `error`, a negative errno, and eddy_last_error(). Returns `error`. */
int eddy_stream_break(eddy_stream *stream, int error);
/* Notes that a stream that is closing can't send all of its output. */
void eddy_stream_give_up_output(eddy_stream *stream);
/* Sets eddy_last_error() to the stream's own failure, and returns that. */
int eddy_stream_recall_error(const eddy_stream *stream);
/* The I/O phase. */
void eddy_stream_serve(eddy_stream *stream);
/* The close phase: the last send and the last events. */
void eddy_stream_conclude(eddy_stream *stream);
/* Closes the transport of a concluded stream, and frees it. */
void eddy_stream_dispose(eddy_stream *stream);

/* output.c */

/* Returns the queue if it may take `size` more bytes of memory. Else NULL, with errno set. */
struct output *eddy_output_admit(eddy_stream *stream, size_t size);
/* Appends to a queue that has admitted the bytes. -ENOMEM fails the stream. */
int eddy_output_copy(eddy_stream *stream, const char *data, size_t size);
/* Stops waiting for room. */
void eddy_output_unblock(eddy_stream *stream);
/* Has the queue, if there is one, sent at the next flush. */
void eddy_output_list(eddy_stream *stream);
/* Sends as much of the queue, if there is one, as the transport takes now. */
void eddy_output_send(eddy_stream *stream);
/* The same for a stream that is closing, down through its filters. */
void eddy_output_send_last(eddy_stream *stream);
/* The disk has done its part: goes on sending or closing. It may run release functions. */
void eddy_output_resume(eddy_stream *stream);
/* Sends what a closing stream can, and returns true if it must wait for the disk to go on. */
bool eddy_output_awaits_disk(eddy_stream *stream);
/* Empties the queue. It makes no call on the loop, and runs no release function. */
void eddy_output_discard(eddy_stream *stream);
/* Drops it, down through the filters, and releases its buffers. */
void eddy_output_drop(eddy_stream *stream);
/* Asks for `drain`. If nothing waits anywhere, that is now or, if `next_time`, after more has. */
void eddy_output_await_drain(eddy_stream *stream, bool next_time);
/* Sets the write timeout, which is 0 for none, and starts it anew. Fails with -ENOMEM. */
int eddy_output_set_timeout(eddy_stream *stream, eddy_ns limit);
/* Runs the release functions of spent buffers. */
void eddy_output_release_spent(struct stream_layer *layer);
/* The flush phase. */
void eddy_output_flush(struct stream_layer *layer);
/* Appends a chunk that stands for `length` bytes kept elsewhere. Fails with NULL. */
struct chunk *eddy_output_refer(eddy_stream *stream, enum chunk_kind kind, uint64_t length);
/* Returns 0 if the stream takes writes, or fails. */
int eddy_output_check(eddy_stream *stream);
/* Returns what a write that has succeeded does. */
int eddy_output_fullness(eddy_stream *stream);

/* Gives a stream that is about to fail a write timeout, if it has none. Fails with -ENOMEM. */
static inline int stream_limit_lingering(eddy_stream *stream)
{
    bool has_limit = stream->extras && stream->extras->write_limit;
    return has_limit ? 0 : eddy_output_set_timeout(stream, LINGER_LIMIT);
}

/* filter.c */

int eddy_filter_check_ops(const eddy_filter_ops *ops);

/* pipe.c */

/* Passes input on. Returns false if it has been put back instead. */
bool eddy_pipe_forward(eddy_stream *from, const char *data, size_t size);
void eddy_pipe_input_ended(eddy_stream *from);
/* The destination has drained, or will never take more. */
void eddy_pipe_unthrottle(eddy_stream *to);
void eddy_pipe_closed(eddy_stream *stream);

#endif
