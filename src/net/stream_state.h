/* What a stream is made of, and what the files that implement it offer each other. */
#ifndef EDDY_NET_STREAM_STATE_H
#define EDDY_NET_STREAM_STATE_H

#include "completions.h"
#include "hub.h"

/* The bits below these are the OPERATION_* ones. */
#define STREAM_SOCKET (1U << 4)
/* The descriptor lacks O_NONBLOCK, and must stay that way. */
#define STREAM_BLOCKING (1U << 5)
/* A parent process has the same connection. */
#define STREAM_INHERITED    (1U << 6)
#define STREAM_UNREFERENCED (1U << 7)
/* Input has somewhere to go. */
#define STREAM_CONSUMED (1U << 8)
#define STREAM_PAUSED   (1U << 9)
/* Paused by a pipe whose destination is full. */
#define STREAM_THROTTLED  (1U << 10)
#define STREAM_HAS_READER (1U << 11)
/* It reads by readiness, even where there are completions. */
#define STREAM_POLLED (1U << 12)
/* Its receive found no buffer. */
#define STREAM_STARVED (1U << 13)
/* The transport has met the end of the input, or an error. */
#define STREAM_END_SEEN (1U << 14)
/* No more `data` or `end`. */
#define STREAM_INPUT_DONE (1U << 15)
/* No more writes. */
#define STREAM_ENDING      (1U << 16)
#define STREAM_OUTPUT_DONE (1U << 17)
#define STREAM_WANTS_DRAIN (1U << 18)
#define STREAM_DRAINED     (1U << 19)
#define STREAM_CLOSING     (1U << 20)
/* What is queued must not be sent. */
#define STREAM_BROKEN (1U << 21)
/* In the hub's queue. */
#define STREAM_DUE (1U << 22)
/* The descriptor came from the caller, who may have duplicates that keep the connection open. */
#define STREAM_ADOPTED (1U << 23)
/* The top byte is an errno. It lives here so that failing needs no memory. */
#define STREAM_ERROR_SHIFT 24
#define STREAM_ERROR_MASK  (0xffU << STREAM_ERROR_SHIFT)

/* Queued output. A stream has this only while there is some. */
struct output {
    struct chunk_queue chunks;
    uint64_t queued;
    size_t high_water;
    /* NULL if the stream has let go while the hub's list still holds this. */
    eddy_stream *stream;
    struct output *next_unsent;
    /* The chunk that this struct lives in. */
    struct chunk *home;
    uint64_t file_bytes;
    eddy_ns blocked_since;
    eddy_timer timer;
    /* A failed send that has yet to be reported, and for how many ticks it has waited. */
    int send_error;
    /* Chunks that stand for an owned buffer or a file. */
    uint32_t references;
    unsigned char error_ticks;
    /* The program has asked for it to be dropped. */
    bool aborted;
    /* In the hub's list; waiting for the descriptor to be writable. */
    bool listed, blocked;
};

/* What most streams never need. */
struct extras {
    /* Input that has been read, but not delivered. */
    struct chunk_queue input;
    eddy_timer idle_timer;
    eddy_ns idle_limit, write_limit;
    size_t high_water, cap;
    eddy_stream *source, *sink;
    struct connector *connector;
    char *error_message;
    unsigned pipe_options;
};

struct eddy_stream {
    /* First, because its address stands for the stream in completion operations. */
    uint32_t flags;
    int fd;
    /* NULL once it has closed and only waits for an operation to end. */
    const eddy_stream_handlers *handlers;
    void *arg;
    struct stream_group *group;
    struct output *output;
    struct extras *extras;
    eddy_stream *next_due, *previous, *next;
};

_Static_assert(sizeof(eddy_stream) <= 72, "the next size of malloc block costs 16 bytes more");
_Static_assert(sizeof(struct output) <= CHUNK_MIN, "an output lives in the smallest chunk");

static inline bool eddy_stream_is_dead(const eddy_stream *stream)
{
    return !stream->handlers;
}

static inline bool eddy_stream_is_inherited(const eddy_stream *stream)
{
    return stream->flags & STREAM_INHERITED || eddy_loop_is_inherited(stream->group->loop);
}

/* Bytes have moved, so the idle timeout starts again. */
static inline void eddy_stream_touch(const eddy_stream *stream)
{
    const struct extras *extras = stream->extras;
    if (extras && extras->idle_timer)
        eddy_restart_timer(stream->group->loop, extras->idle_timer, extras->idle_limit);
}

static inline bool eddy_stream_handler_begin(const eddy_stream *stream, const char *kind,
                                             eddy_any_fn fn)
{
    return eddy_handler_begin(stream->group->loop, kind, stream->fd < 0 ? NULL : "fd",
                              (uint64_t)stream->fd, fn);
}

/* stream.c */

/* Makes a stream with no handlers. `fd` is -1 for one that has yet to connect. */
eddy_stream *eddy_stream_new(struct stream_group *group, int fd, uint32_t flags);
int eddy_stream_check_handlers(const eddy_stream_handlers *handlers);
/* Returns the extras, making them on first use, or NULL. */
struct extras *eddy_stream_extras(eddy_stream *stream);
/* Runs `fn`, which may be NULL, as the handler of the event `kind`. */
void eddy_stream_raise(eddy_stream *stream, const char *kind, void (*fn)(eddy_stream *, void *));
/* Tells the loop whether the descriptor's listeners are work. */
void eddy_stream_update_reference(const eddy_stream *stream);
void eddy_stream_dump(const eddy_stream *stream, FILE *out);

/* closing.c */

/* Closes the stream with `error`, a negative errno, and eddy_last_error(). Returns `error`. */
int eddy_stream_break(eddy_stream *stream, int error);
/* Tells the peer of a socket that the output is over. */
void eddy_stream_half_close(eddy_stream *stream);
/* Half-closes or closes, if the stream has come that far. */
void eddy_stream_advance(eddy_stream *stream);
/* The close phase: raises the last events and lets go of everything. */
void eddy_stream_destroy(eddy_stream *stream);
/* Frees a dead stream, or one that nobody has seen. */
void eddy_stream_free(eddy_stream *stream);

/* input.c */

static inline bool eddy_input_is_flowing(const eddy_stream *stream)
{
    uint32_t mask = STREAM_CONSUMED | STREAM_PAUSED | STREAM_THROTTLED | STREAM_INPUT_DONE;
    return (stream->flags & mask) == STREAM_CONSUMED;
}

/* Starts or stops the transport's reading, to match the stream's state. */
void eddy_input_update(eddy_stream *stream);
/* From the transport: bytes, or a chunk of them that the stream now owns. These run handlers. */
void eddy_input_received(eddy_stream *stream, const char *data, size_t size);
void eddy_input_received_chunk(eddy_stream *stream, struct chunk *chunk);
/* From the transport: the end, or a negative errno. It only takes note. */
void eddy_input_ended(eddy_stream *stream, int error);
/* Delivers held input and the end. */
void eddy_input_serve(eddy_stream *stream);

/* output.c */

/* Gives the stream an empty queue, listed for the next flush unless it is connecting. */
struct output *eddy_output_open(eddy_stream *stream);
void eddy_output_list(eddy_stream *stream);
/* Drops `size` bytes from the front of the queue. It makes no call on the loop. */
void eddy_output_consume(eddy_stream *stream, uint64_t size);
/* Lets go of an empty queue, and goes on to `drain` or to closing. */
void eddy_output_close(eddy_stream *stream);
/* Fails the stream with a send's error, once the input that came before it is delivered. */
void eddy_output_fail(eddy_stream *stream, int error);
/* Raises `drain`, or that error, if it is due. */
void eddy_output_serve(eddy_stream *stream);
/* Runs the release functions of spent buffers. */
void eddy_output_release_spent(struct hub *hub);

static inline void eddy_output_discard(eddy_stream *stream)
{
    eddy_output_consume(stream, stream->output->queued);
}

/* flush.c */

/* Sends every listed queue. */
void eddy_flush(struct hub *hub);
/* Sends as much of one queue as the kernel takes now. */
void eddy_output_send(eddy_stream *stream);

/* timeouts.c */

/* Starts the write timeout anew, for output that is blocked. */
int eddy_write_timeout_restart(eddy_stream *stream);

/* pipe.c */

/* Passes input on. Returns false if it has been put back instead. */
bool eddy_pipe_forward(eddy_stream *from, const char *data, size_t size);
void eddy_pipe_input_ended(eddy_stream *from);
void eddy_pipe_drained(eddy_stream *to);
void eddy_pipe_closed(eddy_stream *stream);

/* connector.c */

void eddy_connector_cancel(eddy_stream *stream);
const char *eddy_connector_target(const struct connector *connector);

#endif
