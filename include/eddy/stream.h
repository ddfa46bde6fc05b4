/*
 * Streams: buffered bytes over TCP, Unix sockets, pipes, terminals and files.
 *
 * Lifetime. The loop owns every stream, and frees it when its `close` handler returns. That comes
 * exactly once, in the close phase, and nothing follows it. Until then every call is safe, from any
 * handler; on a stream that is closing, writes fail with -EPIPE and the rest do nothing. No call
 * runs a handler before it returns. A stream belongs to its loop's thread.
 *
 * Failure. Input that has arrived is delivered before `error`, so a paused stream hears of a
 * failure only once it has been resumed. Its writes fail with -EPIPE meanwhile.
 *
 * Work. A stream keeps the loop alive while it is connecting, reading or has output to send.
 *
 * Fork. A child's copy of a stream forgets the parent's queued output, and never shuts down or
 * resets the connection: ending or aborting it only closes the child's descriptor.
 */
#ifndef EDDY_STREAM_H
#define EDDY_STREAM_H

#include <eddy/loop.h>

#include <sys/uio.h>

EDDY_BEGIN_DECLS

/** A stream. */
typedef struct eddy_stream eddy_stream;

/** A stream's events, each of them optional. Streams share the table, so make it static. */
typedef struct eddy_stream_handlers {
    /** sizeof(eddy_stream_handlers). */
    size_t size;
    /**
     * Input has come. `data` isn't terminated, and lasts for this call only. `size` is 0 only for
     * an empty message of a framed stream.
     */
    void (*data)(eddy_stream *stream, const char *data, size_t size, void *arg);
    /**
     * The input is over, though writing may go on: call eddy_stream_end() when that is over too.
     * Without this handler the stream ends itself, unless another is piped into it.
     */
    void (*end)(eddy_stream *stream, void *arg);
    /**
     * The queue has emptied, after EDDY_STREAM_FULL or eddy_stream_await_drain(). A stream that has
     * failed, and is paused with input waiting, gets it too: resume, and `error` will follow.
     */
    void (*drain)(eddy_stream *stream, void *arg);
    /** The stream has failed, and `close` is next. It gets a negative errno and a sentence. */
    void (*error)(eddy_stream *stream, int error, const char *message, void *arg);
    /** The last event. Forget the stream and free `arg` here. */
    void (*close)(eddy_stream *stream, void *arg);
    /** The connection that eddy_connect() began is up, or a filter's handshake is over. */
    void (*connect)(eddy_stream *stream, void *arg);
    /** The idle timeout has passed. Without this handler the stream fails with -ETIMEDOUT. */
    void (*timeout)(eddy_stream *stream, void *arg);
    /**
     * Descriptors have come over a Unix socket, and belong to the next `data`. Take one by setting
     * it to -1 in `fds`; the rest are closed. Input that is read without this handler loses its
     * descriptors.
     */
    void (*fds)(eddy_stream *stream, int *fds, size_t count, void *arg);
    /**
     * A socket whose input comes in large pieces is about to be read. If this passes some on with
     * eddy_stream_splice(), that takes the read's place. Nothing may depend on its being called.
     */
    void (*bulk)(eddy_stream *stream, void *arg);
} eddy_stream_handlers;

/** Directions, for eddy_stream_open(). */
enum {
    EDDY_STREAM_READ = 1,
    EDDY_STREAM_WRITE = 2,
    EDDY_STREAM_DUPLEX = 3,
    /** Added to a direction: the descriptor stays the caller's, and is never closed or shut down.
     */
    EDDY_STREAM_BORROW = 4,
};

/**
 * Makes a stream of an open descriptor, and closes that when the stream closes. `handlers` may be
 * NULL. Fails with EBADF if `fd` isn't open in those directions, EPROTOTYPE for a socket that
 * carries messages, EINVAL or ENOMEM; `fd` is then still the caller's.
 *
 * The descriptor's flags are never changed, and the stream doesn't wait even on a blocking one. The
 * process's standard output is never shut down, and eddy_loop_free() or exit() writes its queue
 * out. In place of 0, 1 or 2, closing leaves a /dev/null that refuses their usual use.
 */
EDDY_API eddy_stream *eddy_stream_open(eddy_loop *loop, int fd, unsigned directions,
                                       const eddy_stream_handlers *handlers, void *arg);

/**
 * Makes two streams that are joined in memory, with no descriptor, for testing protocols. They
 * half-close and reset as TCP does, and each takes 64 KiB before the other has to wait. Waiting for
 * the other doesn't keep the loop alive. Fails with -EINVAL or -ENOMEM, and stores NULLs.
 */
EDDY_API int eddy_stream_pair(eddy_loop *loop, eddy_stream *streams[2]);

/**
 * Sets or replaces the handlers and their `arg`, from the next event on. The table isn't copied. A
 * stream starts to read once it has handlers, is piped or is ended; input that has nowhere to go is
 * dropped. Fails with -EINVAL if `handlers` is NULL or its size isn't set, or -EBUSY if the stream
 * is claimed.
 */
EDDY_API int eddy_stream_set_handlers(eddy_stream *stream, const eddy_stream_handlers *handlers,
                                      void *arg);

/**
 * As eddy_stream_set_handlers(), for a protocol that must be the stream's only owner, as HTTP is.
 * `data` may then get 256 KiB at once, not 64.
 * Until eddy_stream_unclaim(), nobody can replace the handlers, pipe the stream or claim
 * it: those calls fail with -EBUSY, as this one does on a stream that is piped.
 */
EDDY_API int eddy_stream_claim(eddy_stream *stream, const eddy_stream_handlers *handlers,
                               void *arg);

/**
 * Gives a claim up, and leaves the stream with no handlers. `arg` must be the one that it was
 * claimed with, or this fails with -EPERM.
 */
EDDY_API int eddy_stream_unclaim(eddy_stream *stream, void *arg);

/* Writing. Output is queued, and what one tick has queued leaves in one system call. */

enum {
    /** The write was taken, but the queue is past its high-water mark: wait for `drain`. */
    EDDY_STREAM_FULL = 1,
    /** The default high-water mark, in bytes. */
    EDDY_STREAM_HIGH_WATER = 128 * 1024,
    /** The default cap on the memory that a writer who ignores EDDY_STREAM_FULL can queue. */
    EDDY_STREAM_CAP = 64 * 1024 * 1024,
};

/**
 * Queues a copy of `data`. It never blocks, and returns 0 or EDDY_STREAM_FULL.
 *
 * Fails with -EPIPE once the stream is ended, failed or closing, or if it only reads. It fails with
 * -ENOBUFS if the queue is full already and this write would pass the cap, or with -ENOMEM. Those
 * two also fail the stream, so that the peer never sees a gap and the result needn't be checked.
 */
EDDY_API int eddy_stream_write(eddy_stream *stream, const void *data, size_t size);

/** As eddy_stream_write(), for `count` pieces. */
EDDY_API int eddy_stream_writev(eddy_stream *stream, const struct iovec *pieces, size_t count);

/** As eddy_stream_write(), for formatted text. */
EDDY_API int eddy_stream_printf(eddy_stream *stream, const char *format, ...) EDDY_PRINTF(2, 3);

/**
 * Returns room for `size` bytes at the end of the queue, to be filled in place and committed before
 * any other call on the stream. Fails with NULL, for the reasons that eddy_stream_write() does.
 */
EDDY_API char *eddy_stream_reserve(eddy_stream *stream, size_t size);

/**
 * Queues the first `size` bytes of the reserved room. Returns as eddy_stream_write() does, or
 * -EINVAL if there is no such room.
 */
EDDY_API int eddy_stream_commit(eddy_stream *stream, size_t size);

/**
 * As eddy_stream_write(), without the copy. `data` must stay unchanged until `release(owner)` is
 * called, which happens exactly once: after it is sent or dropped and before `close`, or at once if
 * this call fails. `release` may be `free`, or NULL for static data.
 */
EDDY_API int eddy_stream_write_owned(eddy_stream *stream, const void *data, size_t size,
                                     void (*release)(void *owner), void *owner);

/**
 * Queues `length` bytes of a regular file, from `offset`, in order with other writes. It uses
 * sendfile() where it can, though up to 16 KiB may be copied during this call. The caller may close
 * the descriptor at once, and its position doesn't move. If the file turns out shorter, the stream
 * fails with -EIO. The kernel refers to the file's bytes until the peer has read them, even after
 * `drain` or `close`, so replace such a file by renaming, and don't write over it. The stream
 * closes a duplicate of `fd`, which drops the process's fcntl() locks on the file; flock()'s stay.
 *
 * Returns as eddy_stream_write() does. With -EBADF, -EINVAL or -EMFILE the stream is as it was.
 */
EDDY_API int eddy_stream_send_file(eddy_stream *stream, int fd, uint64_t offset, uint64_t length);

/** Returns how many bytes, those of files included, the kernel has yet to take. */
EDDY_API uint64_t eddy_stream_queued(const eddy_stream *stream);

/** Returns how many queued bytes a failure or a close has dropped, below filters too. */
EDDY_API uint64_t eddy_stream_dropped(const eddy_stream *stream);

/** Returns for how long the kernel has refused the queued output, or 0 if it hasn't. */
EDDY_API eddy_ns eddy_stream_stalled_for(const eddy_stream *stream);

/** Asks for one `drain`, once the queue is empty, even if it was never full or is empty now. */
EDDY_API void eddy_stream_await_drain(eddy_stream *stream);

/** Sets the high-water mark and the cap. Fails with -EINVAL if `cap` is less, or -ENOMEM. */
EDDY_API int eddy_stream_set_limits(eddy_stream *stream, size_t high_water, size_t cap);

/* Reading. */

/** Holds back `data` and `end` until eddy_stream_resume(). Pauses don't nest. */
EDDY_API void eddy_stream_pause(eddy_stream *stream);

/** Undoes eddy_stream_pause(). */
EDDY_API void eddy_stream_resume(eddy_stream *stream);

/**
 * Puts a copy of `data` back in front of the input, and pauses the stream. After
 * eddy_stream_resume() it comes first, to whichever handlers the stream has by then. Fails with
 * -EPIPE after `end` or on a closing stream, or with -ENOMEM, which also fails the stream.
 */
EDDY_API int eddy_stream_unread(eddy_stream *stream, const void *data, size_t size);

/*
 * Framing. After one of these calls, `data` gets one whole message at a time, which may be empty.
 * Any handler may change the framing, from the next message on. A `limit` of 0 is 64 KiB for lines
 * and 16 MiB for the rest, and SIZE_MAX is none.
 *
 * A message past the limit fails the stream with -EMSGSIZE, and input that ends inside one with
 * -EPROTO, both as eddy_stream_fail() does. The calls fail with -EINVAL, -EBUSY if the stream is
 * piped, or -ENOMEM, which also fails the stream. Piping or claiming a stream ends its framing.
 * eddy_stream_poll() and eddy_stream_arrived() don't count input that is being cut into messages.
 */

/** Options for eddy_stream_read_lines() and eddy_stream_read_prefixed(). */
enum {
    /** The last line needs no line end, as in a file that a person has saved. */
    EDDY_LINES_LAST_UNENDED = 1,
    /** The length's lowest byte comes first. */
    EDDY_PREFIX_LITTLE_ENDIAN = 2,
    /** The length includes the prefix. */
    EDDY_PREFIX_COUNTS_ITSELF = 4,
};

/** Delivers lines of up to `limit` bytes, without their LF or CRLF. */
EDDY_API int eddy_stream_read_lines(eddy_stream *stream, size_t limit, unsigned options);

/** Delivers messages that follow a big-endian length of `prefix_size` bytes, 1 to 8, without that.
 */
EDDY_API int eddy_stream_read_prefixed(eddy_stream *stream, size_t prefix_size, size_t limit,
                                       unsigned options);

/** Delivers `size` bytes at a time. If that is past `limit`, the call and the stream both fail. */
EDDY_API int eddy_stream_read_exactly(eddy_stream *stream, size_t size, size_t limit);

/** As eddy_stream_read_exactly(), but with what more has arrived, up to `limit` bytes in all. */
EDDY_API int eddy_stream_read_at_least(eddy_stream *stream, size_t size, size_t limit);

/** Ends the framing: input is delivered as it comes, starting with any unfinished message. */
EDDY_API void eddy_stream_read_bytes(eddy_stream *stream);

/**
 * Returns what has come of an unfinished message, as `error` may want it, and stores its size. It
 * isn't terminated, and lasts until the next call or event on the stream.
 */
EDDY_API const char *eddy_stream_unfinished(const eddy_stream *stream, size_t *size);

/** Options for eddy_stream_pipe(). */
enum {
    /** Neither stream ends or closes the other. If `to` closes, `from` is paused. */
    EDDY_PIPE_KEEP_OPEN = 1,
};

/**
 * Writes the input of `from` to `to`, which may be the same stream, and reads no more while `to` is
 * full. The handlers of both still run. When the input ends, so does `to`. If either fails, is
 * aborted or leaves input unread, the other gets eddy_stream_fail(), after what had arrived. If
 * either is just closed, the other gets eddy_stream_finish(). Between sockets on Linux, bulk isn't
 * copied unless one has a filter or `from` has a `data` handler.
 *
 * Fails with -EBUSY if `from` has a destination, `to` a source, or either is claimed, -EPIPE if
 * `from` can't be read or `to` can't be written, -EINVAL if they are on different loops, or
 * -ENOMEM.
 */
EDDY_API int eddy_stream_pipe(eddy_stream *from, eddy_stream *to, unsigned options);

/** Undoes eddy_stream_pipe(), if `from` is piped, and pauses it. */
EDDY_API void eddy_stream_unpipe(eddy_stream *from);

/**
 * Sends up to `most` bytes of the input that waits for `from` straight on to `to`, without copying
 * them, and returns how many. `data` never gets those, and gets the rest as usual. It is for a
 * `bulk` handler that knows how much to pass on unseen; a pipe does this by itself.
 *
 * It returns 0 unless that is possible and worthwhile now: on Linux, between two sockets of one
 * loop with no filter, while `from` is reading and is neither piped nor framed, and `to` has
 * nothing queued. If either stream fails meanwhile, its `error` tells.
 */
EDDY_API size_t eddy_stream_splice(eddy_stream *from, eddy_stream *to, uint64_t most);

/* Closing, from the gentlest way to the hardest. */

/**
 * Sends what is queued and then half-closes. Reading goes on, and the stream closes when the input
 * has ended too. Anything but a socket has no half-close, and closes once the queue is empty.
 */
EDDY_API void eddy_stream_end(eddy_stream *stream);

/**
 * Delivers no more input, sends what is queued and then closes, without waiting for the peer's end.
 * Input that is still coming would make TCP drop the last output, so it waits until that has left.
 */
EDDY_API void eddy_stream_finish(eddy_stream *stream);

/**
 * Closes the stream now, or cancels its connecting. NULL is harmless. To send a reply and then
 * close, use eddy_stream_end() or eddy_stream_finish(), because this call doesn't wait for the
 * peer.
 *
 * Queued output that the kernel won't take at once is lost, and so is what TCP has yet to send if
 * input is unread. Then `error` says so, with -ECANCELED, and a TCP peer sees a reset, not a clean
 * end. Otherwise only `close` follows, unless the stream had failed already.
 */
EDDY_API void eddy_stream_close(eddy_stream *stream);

/**
 * Ends the stream as failed. It sends what is queued, and once the peer has that, closes so that
 * the peer can't take it for the whole: with a reset on TCP. Input is dropped meanwhile. Then
 * `error` gets `error`, a negative errno, and a copy of `message`. A peer that takes nothing for
 * the write timeout, or else for a minute, isn't waited for.
 */
EDDY_API void eddy_stream_fail(eddy_stream *stream, int error, const char *message);

/** As eddy_stream_close(), but drops all output with no `error`; a TCP peer sees a reset. */
EDDY_API void eddy_stream_abort(eddy_stream *stream);

/* Time limits, on the loop's clock. Zero or less, the default, means none. */

/**
 * Raises `timeout` whenever no byte has moved in either direction for `limit`, counted from this
 * call. Bytes that move between the kernel and the peer count, and so does input that is waiting
 * for the program. Fails with -ENOMEM.
 */
EDDY_API int eddy_stream_set_timeout(eddy_stream *stream, eddy_ns limit);

/**
 * Fails the stream with -ETIMEDOUT when output is queued and the peer has taken nothing for
 * `limit`. It costs nothing while output flows. Fails with -ENOMEM.
 */
EDDY_API int eddy_stream_set_write_timeout(eddy_stream *stream, eddy_ns limit);

/**
 * Says whether reading and the idle timeout count as work, as they do at first. Pass false for a
 * pooled connection that shouldn't keep the loop alive. Queued output is always work.
 */
EDDY_API void eddy_stream_reference(eddy_stream *stream, bool referenced);

/* What the kernel knows. Ask before giving up on a peer; each of these makes a system call. */

/** The bits of eddy_stream_poll(). */
enum {
    /** Input has arrived that has yet to be delivered. */
    EDDY_STREAM_HAS_INPUT = 1,
    /** The peer sends no more: its end has arrived, though maybe behind unread input. */
    EDDY_STREAM_PEER_ENDED = 2,
    /** The peer takes no more either: the connection is reset, broken or closing. */
    EDDY_STREAM_PEER_GONE = 4,
};

/** Returns what has happened to the connection, also while the stream is paused. It never waits. */
EDDY_API unsigned eddy_stream_poll(const eddy_stream *stream);

/** Returns how many bytes have arrived, in the stream or the kernel, and have yet to be delivered.
 */
EDDY_API uint64_t eddy_stream_arrived(const eddy_stream *stream);

/**
 * Returns how many bytes have yet to reach the peer: those queued, and those that the kernel holds.
 * It is exact only as to being 0, but it falls while the peer is taking them.
 */
EDDY_API uint64_t eddy_stream_in_flight(const eddy_stream *stream);

/* Facts. */

/** Enough bytes for any address as text. */
enum {
    EDDY_ADDRESS_SIZE = 128
};

/**
 * Writes the peer's address into `text`, as "127.0.0.1:80", "[::1]:80" or "unix:path". Fails with
 * -ENOTCONN before `connect` or after a reset, -ENOTSOCK, or -ENOSPC; `text` is then empty.
 */
EDDY_API int eddy_stream_peer_address(const eddy_stream *stream, char *text, size_t size);

/** As eddy_stream_peer_address(), for this side. */
EDDY_API int eddy_stream_local_address(const eddy_stream *stream, char *text, size_t size);

/** Returns true until the stream is ended or closing, unless it only reads. */
EDDY_API bool eddy_stream_is_writable(const eddy_stream *stream);

/** Returns the stream's loop. */
EDDY_API eddy_loop *eddy_stream_loop(const eddy_stream *stream);

/** Returns the `arg` that the handlers get. */
EDDY_API void *eddy_stream_arg(const eddy_stream *stream);

/** Returns the descriptor, or -1 while connecting. It is for socket options, not for I/O. */
EDDY_API int eddy_stream_fd(const eddy_stream *stream);

EDDY_END_DECLS

#endif
