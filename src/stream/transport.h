/*
 * A transport moves a stream's bytes, and does nothing else: queues, back-pressure and closing sit
 * above it. Operations go down through its table, and events come up through the calls below.
 */
#ifndef EDDY_STREAM_TRANSPORT_H
#define EDDY_STREAM_TRANSPORT_H

#include <eddy/stream.h>

#include <stdio.h>
#include <sys/types.h>
#include <sys/uio.h>

struct chunk;

/* What comes straight after a send, and may share a packet with it. */
enum send_sequel {
    SEQUEL_NOTHING,
    SEQUEL_FILE,
    SEQUEL_END,
};

enum end_result {
    END_DONE,
    /* eddy_stream_output_ended() will follow. */
    END_LATER,
    /* There is no half-close, so only closing can tell the peer. */
    END_BY_CLOSING,
};

enum question {
    /* As eddy_stream_poll(), _arrived(), _in_flight() and _stalled_for(), for the transport alone.
     */
    ASK_POLL,
    ASK_ARRIVED,
    ASK_IN_FLIGHT,
    ASK_STALLED_FOR,
    /* Would a close, or a reset, now lose output that the kernel has taken? */
    ASK_CLOSE_LOSES,
    ASK_RESET_LOSES,
    /* Only then can the peer's end be followed by a reset, or by probes that get no answer. */
    ASK_IS_TCP,
    /* How much of that is a close sure to lose, because of input that is unread? */
    ASK_DOOMED,
    /* And how much would it lose if input came? */
    ASK_AT_RISK,
};

/* Part of a file in an output queue. */
struct file_part {
    /*
     * Cuts `*size` to what can be read without waiting for the disk. If that is nothing, it fails
     * with -EINPROGRESS, and eddy_output_resume() follows.
     */
    int (*prepare)(struct file_part *part, eddy_stream *stream, size_t *size);
    /* Reads from `offset` on. Returns a count, which is 0 at the file's end, or a negative errno.
     */
    ssize_t (*read)(struct file_part *part, char *buffer, size_t size);
    /* Set instead of both if the part has its own way to be sent, as bytes with descriptors do. */
    ssize_t (*send)(eddy_stream *stream, struct file_part *part, size_t size);
    uint64_t offset;
    int fd;
    bool is_loading;
};

/* None of these runs a handler, except `serve`. Sends never wait, and fail with no message. */
struct transport_ops {
    /* Starts or stops reading, and may be told the same thing twice. Bytes may follow a stop. */
    int (*set_reading)(eddy_stream *stream, bool reading);
    /* Returns how many bytes it took, or a negative errno, which is -EAGAIN if there is no room. */
    ssize_t (*send)(eddy_stream *stream, const struct iovec *pieces, size_t count,
                    enum send_sequel sequel);
    /* Starts or stops calling eddy_stream_has_room() whenever there is some. */
    int (*await_room)(eddy_stream *stream, bool waiting);
    /* Tells the peer that the output is over. Returns an end_result, or fails. */
    int (*end_output)(eddy_stream *stream);
    uint64_t (*ask)(const eddy_stream *stream, enum question question);
    /* Lets go of everything, after the stream's last event. A cut must not look like an end. */
    void (*close)(eddy_stream *stream, bool is_cut);

    /* The rest are optional. */

    /* Returns the descriptor. Without it, that is in the stream's `transport.descriptor`. */
    int (*fd)(const eddy_stream *stream);
    /* For a handover. Returns NULL while a new stream couldn't go on from the descriptor alone. */
    struct descriptor *(*descriptor)(eddy_stream *stream);
    /* As `send`, for part of a file. -ENOTSUP has the caller read it and use `send`. */
    ssize_t (*send_file)(eddy_stream *stream, struct file_part *part, size_t size);
    /* Returns how many bytes it has taken and has yet to give to the kernel. */
    uint64_t (*queued)(const eddy_stream *stream);
    /* Returns how many of those a failure or a close has dropped. */
    uint64_t (*dropped)(const eddy_stream *stream);
    /* The stream is closing, and has sent what it could. Returns true if this has made room. */
    bool (*flush)(eddy_stream *stream);
    /* It is about to get `close`: lets go of the program's buffers that it still holds. */
    void (*drop_output)(eddy_stream *stream);
    /* Returns true to put the closing off, until it calls eddy_stream_make_due(). */
    bool (*is_busy)(const eddy_stream *stream);
    /* The stream has begun to close. */
    void (*stop)(eddy_stream *stream);
    /* The stream's reference or its write timeout has changed. */
    void (*update)(eddy_stream *stream);
    /* The transport now belongs to `stream`, which is below a new filter. */
    void (*moved)(eddy_stream *stream);
    /* The I/O phase, after eddy_stream_make_due(). */
    void (*serve)(eddy_stream *stream);
    /* Adds what it is to the stream's line in a dump. */
    void (*dump)(const eddy_stream *stream, FILE *out);
    /* The most bytes to offer in one send, or 0 for any number. */
    size_t largest_send;
    /* It is a socket, which can carry descriptors unless it is TCP. */
    bool is_socket;
};

/* A descriptor's transport is small enough to live in the stream. */
struct descriptor {
    int fd;
    unsigned flags;
};

union transport {
    struct descriptor descriptor;
    void *context;
};

/* Events that run handlers. They may come only from the loop, never from an operation. */

/* A stream that was opening is ready. */
void eddy_stream_opened(eddy_stream *stream);
void eddy_stream_received(eddy_stream *stream, const char *data, size_t size);
/* The same for a chunk, which the stream now owns. */
void eddy_stream_received_chunk(eddy_stream *stream, struct chunk *chunk);
void eddy_stream_has_room(eddy_stream *stream);

/* Events that only take note. */

/* As eddy_stream_received(), but it keeps a copy for the I/O phase. -ENOMEM fails the stream. */
int eddy_stream_received_later(eddy_stream *stream, const char *data, size_t size);
void eddy_stream_input_ended(eddy_stream *stream);
void eddy_stream_output_ended(eddy_stream *stream);
/*
 * The connection has failed with `error`, a negative errno, and eddy_last_error(). The program
 * hears of it after the input that has arrived, of which there is no more if `ends_input`.
 */
void eddy_stream_lost(eddy_stream *stream, int error, bool ends_input);
/* The same for output that the transport had taken. It counts on a stream that is closing too. */
void eddy_stream_lose_output(eddy_stream *stream, int error);

#endif
