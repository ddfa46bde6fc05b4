/* Cutting a stream's input into lines, length-prefixed messages or runs of a given size. */
#include "stream.h"

#include <errno.h>
#include <inttypes.h>

enum {
    USUAL_LINE_LIMIT = 64 * 1024,
    USUAL_MESSAGE_LIMIT = 16 * 1024 * 1024,
};

enum frame_kind {
    FRAME_LINE,
    FRAME_PREFIXED,
    FRAME_EXACTLY,
    FRAME_AT_LEAST,
};

struct format {
    enum frame_kind kind;
    unsigned options;
    /* Bytes of the prefix, or of the run. */
    size_t size;
    size_t limit;
};

struct framer {
    struct format format;
    /* The part of this read that is still to be cut. */
    const char *at, *end;
    /* The start of a message that spans reads, or NULL. */
    struct chunk *partial;
};

struct message {
    const char *data;
    size_t size;
};

static struct framer *framer_of(const eddy_stream *stream)
{
    return stream->extras->rarities->framer;
}

static size_t kept_size(const struct framer *framer)
{
    return framer->partial ? (size_t)framer->partial->length : 0;
}

/* Moves `size` bytes of the read to the partial message, which grows only with what has come. */
static bool keep(eddy_stream *stream, struct framer *framer, size_t size)
{
    struct chunk *old = framer->partial;
    if (!old || old->room < size) {
        size_t kept = kept_size(framer);
        struct chunk *larger =
            eddy_chunk_take(stream_cache(stream), kept + (size > kept ? size : kept));
        if (!larger) {
            eddy_stream_break(stream, -ENOMEM);
            return false;
        }
        if (old) {
            chunk_put(larger, old->data, kept);
            eddy_chunk_give(stream_cache(stream), old);
        }
        framer->partial = larger;
    }
    chunk_put(framer->partial, framer->at, size);
    framer->at += size;
    return true;
}

/* Looks at the next `size` bytes, in place if it can. Returns NULL if they have yet to come. */
static const char *peek(eddy_stream *stream, struct framer *framer, size_t size)
{
    size_t kept = kept_size(framer), fresh = (size_t)(framer->end - framer->at);
    if (!kept && fresh >= size)
        return framer->at;
    if (kept < size && fresh && !keep(stream, framer, size - kept < fresh ? size - kept : fresh))
        return NULL;
    return framer->partial && framer->partial->length >= size ? framer->partial->data : NULL;
}

/* The same, and moves on past them. */
static bool take(eddy_stream *stream, struct framer *framer, size_t size, struct message *message)
{
    *message = (struct message){peek(stream, framer, size), size};
    if (message->data && !framer->partial)
        framer->at += size;
    return message->data != NULL;
}

static EDDY_COLD bool refuse_size(eddy_stream *stream, const char *what, size_t limit)
{
    int error = eddy_fail(EMSGSIZE, "a %s is longer than the limit of %zu bytes", what, limit);
    eddy_stream_fail(stream, error, eddy_last_error());
    return false;
}

static inline struct message without_return(struct message line)
{
    line.size -= line.size && line.data[line.size - 1] == '\r';
    return line;
}

static inline bool next_line(eddy_stream *stream, struct framer *framer, struct message *message)
{
    size_t limit = framer->format.limit, fresh = (size_t)(framer->end - framer->at);
    const char *feed = memchr(framer->at, '\n', fresh);
    size_t size = feed ? (size_t)(feed - framer->at) : fresh;
    *message = (struct message){framer->at, size};
    if (feed && !framer->partial) {
        framer->at = feed + 1;
    } else {
        /* A CR at the back may belong to the line's end. */
        size_t total = kept_size(framer) + size;
        if (size && total - (framer->at[size - 1] == '\r') > limit)
            return refuse_size(stream, "line", limit);
        if (!keep(stream, framer, size) || !feed)
            return false;
        framer->at++;
        *message = (struct message){framer->partial->data, total};
    }
    *message = without_return(*message);
    return message->size <= limit || refuse_size(stream, "line", limit);
}

static bool next_prefixed(eddy_stream *stream, struct framer *framer, struct message *message)
{
    const struct format *format = &framer->format;
    const char *prefix = peek(stream, framer, format->size);
    if (!prefix)
        return false;
    uint64_t length = 0;
    for (size_t i = 0; i < format->size; i++) {
        size_t at = format->options & EDDY_PREFIX_LITTLE_ENDIAN ? format->size - 1 - i : i;
        length = length << 8 | (unsigned char)prefix[at];
    }
    if (format->options & EDDY_PREFIX_COUNTS_ITSELF) {
        if (length < format->size) {
            eddy_stream_fail(stream, -EPROTO, "a message's length is less than its own prefix");
            return false;
        }
        length -= format->size;
    }
    if (length > format->limit || length > SIZE_MAX - format->size)
        return refuse_size(stream, "message", format->limit);
    if (!take(stream, framer, format->size + (size_t)length, message))
        return false;
    *message = (struct message){message->data + format->size, (size_t)length};
    return true;
}

static inline bool next_message(eddy_stream *stream, struct framer *framer, struct message *message)
{
    size_t size = framer->format.size, all = kept_size(framer) + (size_t)(framer->end - framer->at);
    switch (framer->format.kind) {
    case FRAME_LINE:
        return next_line(stream, framer, message);
    case FRAME_PREFIXED:
        return next_prefixed(stream, framer, message);
    default:
        all = all < framer->format.limit ? all : framer->format.limit;
        return take(stream, framer,
                    framer->format.kind == FRAME_AT_LEAST && all > size ? all : size, message);
    }
}

/* The handler may spill or change the framing, so the message is no longer the framer's. */
static inline void deliver(eddy_stream *stream, struct framer *framer, struct message message)
{
    struct chunk *copy = framer->partial;
    framer->partial = NULL;
    eddy_stream_raise_data(stream, message.data, message.size);
    if (copy)
        eddy_chunk_give(stream_cache(stream), copy);
}

static void spill(eddy_stream *stream)
{
    struct framer *framer = framer_of(stream);
    const char *at = framer->at;
    framer->at = framer->end;
    eddy_stream_hold(stream, at, (size_t)(framer->end - at));
    if (framer->partial && stream->input <= INPUT_ENDING) {
        eddy_stream_hold(stream, framer->partial->data, kept_size(framer));
        eddy_chunk_give(stream_cache(stream), framer->partial);
        framer->partial = NULL;
    }
}

static void feed(eddy_stream *stream, const char *data, size_t size)
{
    struct framer *framer = framer_of(stream);
    framer->at = data;
    framer->end = data + size;
    for (struct message message = {0};
         framer->at != framer->end && next_message(stream, framer, &message);) {
        deliver(stream, framer, message);
        if (!stream_is_flowing(stream))
            spill(stream);
    }
    framer->at = framer->end = NULL;
}

static void end(eddy_stream *stream)
{
    struct framer *framer = framer_of(stream);
    struct message rest = {framer->partial ? framer->partial->data : NULL, kept_size(framer)};
    bool is_line = framer->format.kind == FRAME_LINE;
    if (!rest.size)
        return;
    if (!is_line || !(framer->format.options & EDDY_LINES_LAST_UNENDED)) {
        int error = eddy_fail(EPROTO, "the input ended inside a %s, after %zu of its bytes",
                              is_line ? "line" : "message", rest.size);
        eddy_stream_fail(stream, error, eddy_last_error());
    } else {
        deliver(stream, framer, without_return(rest));
    }
}

static void free_framer(eddy_stream *stream)
{
    struct framer *framer = framer_of(stream);
    if (framer->partial)
        eddy_chunk_give(stream_cache(stream), framer->partial);
    eddy_free(framer);
}

static int set_format(eddy_stream *stream, struct format format)
{
    static const struct framing_ops framing = {feed, end, spill};
    if (!stream)
        return eddy_fail_null("stream");
    struct rarities *rarities = eddy_stream_rarities(stream);
    if (!rarities || (!rarities->framer && !(rarities->framer = eddy_alloc(sizeof(struct framer)))))
        return eddy_stream_break(stream, -ENOMEM);
    rarities->free_framer = free_framer;
    if (rarities->sink || stream->is_below)
        return eddy_fail(EBUSY, "can't frame a stream that is piped or below a filter");
    /* What was kept for the old format may hold whole messages of the new one. */
    if (rarities->framer->partial)
        spill(stream);
    rarities->framer->format = format;
    rarities->framing = &framing;
    return 0;
}

int eddy_stream_read_lines(eddy_stream *stream, size_t limit, unsigned options)
{
    if (stream && options & ~(unsigned)EDDY_LINES_LAST_UNENDED)
        return eddy_fail(EINVAL, "lines have no option %#x", options);
    return set_format(stream,
                      (struct format){FRAME_LINE, options, 0, limit ? limit : USUAL_LINE_LIMIT});
}

int eddy_stream_read_prefixed(eddy_stream *stream, size_t prefix_size, size_t limit,
                              unsigned options)
{
    if (stream && (prefix_size < 1 || prefix_size > sizeof(uint64_t)))
        return eddy_fail(EINVAL, "a length prefix has 1 to 8 bytes, not %zu", prefix_size);
    if (stream && options & ~(unsigned)(EDDY_PREFIX_LITTLE_ENDIAN | EDDY_PREFIX_COUNTS_ITSELF))
        return eddy_fail(EINVAL, "a length prefix has no option %#x", options);
    return set_format(stream, (struct format){FRAME_PREFIXED, options, prefix_size,
                                              limit ? limit : USUAL_MESSAGE_LIMIT});
}

/* A run's size mostly comes from the peer, so a bad one fails the stream as a long line does. */
static int read_run(eddy_stream *stream, enum frame_kind kind, size_t size, size_t limit)
{
    if (stream && !size)
        return eddy_fail(EINVAL, "can't wait for a run of 0 bytes");
    limit = limit ? limit : USUAL_MESSAGE_LIMIT;
    if (stream && size > limit) {
        refuse_size(stream, "message", limit);
        return -EMSGSIZE;
    }
    return set_format(stream, (struct format){kind, 0, size, limit});
}

int eddy_stream_read_exactly(eddy_stream *stream, size_t size, size_t limit)
{
    return read_run(stream, FRAME_EXACTLY, size, limit);
}

int eddy_stream_read_at_least(eddy_stream *stream, size_t size, size_t limit)
{
    return read_run(stream, FRAME_AT_LEAST, size, limit);
}

void eddy_stream_read_bytes(eddy_stream *stream)
{
    if (stream)
        eddy_stream_stop_framing(stream);
}

const char *eddy_stream_unfinished(const eddy_stream *stream, size_t *size)
{
    const struct framer *framer = stream && stream_rarities(stream) ? framer_of(stream) : NULL;
    if (size)
        *size = framer ? kept_size(framer) : 0;
    return framer && framer->partial ? framer->partial->data : "";
}
