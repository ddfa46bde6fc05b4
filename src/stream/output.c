/* A stream's output queue: filling it, and sending it, once for each tick. */
#include "stream.h"

#include <eddy/clock.h>

#include <errno.h>

enum {
    /* IOV_MAX on every supported system. */
    MOST_PIECES = 1024,
    /* More than a socket takes at once, and little enough for an int. */
    MOST_BYTES = 1 << 30,
    /* How much is sent before other streams get a turn: what a socket takes at once. */
    TURN_BYTES = 4 << 20,
    /* What it takes to keep track of an owned buffer or a file. */
    REFERENCE_COST = sizeof(struct chunk) + CHUNK_MIN,
    MOST_FREE_REFERENCES = 4096,
};

/* The queue. */

static struct chunk *home_of(struct output *output)
{
    return OWNER_OF(output, struct chunk, bytes);
}

static inline void list_output(struct output *output, struct stream_layer *layer)
{
    output->is_listed = true;
    output->next_unsent = NULL;
    if (layer->first_unsent) {
        layer->last_unsent->next_unsent = output;
    } else {
        layer->first_unsent = output;
        eddy_request_phases(layer->own.loop, EDDY_PHASE_FLUSH);
    }
    layer->last_unsent = output;
}

void eddy_output_list(eddy_stream *stream)
{
    if (stream->output && !stream->output->is_listed)
        list_output(stream->output, stream->group->layer);
}

static struct output *open_output(eddy_stream *stream)
{
    struct chunk *home = eddy_chunk_take(stream_cache(stream), sizeof(struct output));
    if (!home) {
        eddy_stream_break(stream, -ENOMEM);
        return NULL;
    }
    const struct rarities *rarities = stream_rarities(stream);
    struct output *output = stream->output = (void *)home->bytes;
    /* Field by field, as a compiler clears this much with a slow string instruction. */
    output->chunks = (struct chunk_queue){0};
    output->queued = output->file_bytes = output->references = 0;
    output->high_water = rarities ? rarities->high_water : EDDY_STREAM_HIGH_WATER;
    output->stream = stream;
    output->reserved = NULL;
    output->waiting_fd = -1;
    output->is_blocked = false;
    output->progress.timer = output->retry = 0;
    list_output(output, stream->group->layer);
    return output;
}

static void spend(struct stream_layer *layer, struct chunk *chunk)
{
    if (chunk->kind == CHUNK_OWNED && chunk->release) {
        chunks_append(&layer->spent, chunk);
        return;
    }
    if (chunk->kind == CHUNK_FILE)
        chunk->release(chunk->owner);
    eddy_chunk_give(&layer->cache, chunk);
}

static struct file_part *part_of(const struct chunk *file)
{
    return file->owner;
}

/* Drops `size` bytes, and any empty chunks, from the front of the queue. */
static void consume(eddy_stream *stream, uint64_t size)
{
    struct output *output = stream->output;
    output->queued -= size;
    for (struct chunk *chunk; (chunk = output->chunks.first);) {
        uint64_t part = size < chunk->length ? size : chunk->length;
        size -= part;
        chunk->length -= part;
        if (chunk->kind == CHUNK_FILE) {
            part_of(chunk)->offset += part;
            output->file_bytes -= part;
        } else if (chunk->length) {
            chunk->data += part;
        }
        if (chunk->length)
            return;
        output->references -= chunk->kind != CHUNK_BYTES;
        spend(stream->group->layer, chunks_shift(&output->chunks));
    }
}

void eddy_output_discard(eddy_stream *stream)
{
    /* A handler that is running may still be reading a chunk that was adopted. */
    struct output *output = stream->output;
    if (output->queued && eddy_stream_extras(stream))
        stream->extras->dropped += output->queued;
    for (struct chunk *chunk; (chunk = chunks_shift(&output->chunks));)
        chunks_append(&stream->group->layer->spent, chunk);
    output->queued = output->file_bytes = output->references = 0;
}

void eddy_output_release_spent(struct stream_layer *layer)
{
    for (struct chunk *chunk; (chunk = chunks_shift(&layer->spent));) {
        if (chunk->kind != CHUNK_BYTES && chunk->release) {
            bool timed = eddy_handler_begin(layer->own.loop, "buffer release", NULL, 0,
                                            (eddy_any_fn)chunk->release);
            chunk->release(chunk->owner);
            if (timed)
                eddy_handler_end(layer->own.loop);
        }
        eddy_chunk_give(&layer->cache, chunk);
    }
}

static bool transport_holds_output(const eddy_stream *stream)
{
    return stream->ops->queued && stream->ops->queued(stream);
}

void eddy_output_await_drain(eddy_stream *stream, bool next_time)
{
    if (stream->output || (next_time && !transport_holds_output(stream))) {
        stream->drain = next_time || stream->drain == DRAIN_OWED ? DRAIN_OWED : DRAIN_ASKED;
    } else if (transport_holds_output(stream)) {
        stream->drain = DRAIN_BELOW;
        stream->ops->await_room(stream, true);
    } else {
        stream->drain = DRAIN_DUE;
        eddy_stream_make_due(stream);
    }
}

void eddy_stream_await_drain(eddy_stream *stream)
{
    if (stream && stream->phase <= PHASE_OPEN && !stream->is_cut)
        eddy_output_await_drain(stream, false);
}

void eddy_output_unblock(eddy_stream *stream)
{
    struct output *output = stream->output;
    if (!output || !output->is_blocked)
        return;
    output->is_blocked = false;
    stream->ops->await_room(stream, false);
    eddy_cancel_timer(stream->group->loop, output->retry);
    progress_cancel(&output->progress, stream->group->loop);
}

static void close_output(eddy_stream *stream)
{
    struct output *output = stream->output;
    eddy_output_unblock(stream);
    stream->output = NULL;
    if (output->reserved)
        eddy_chunk_give(stream_cache(stream), output->reserved);
    if (output->is_listed)
        output->stream = NULL;
    else
        eddy_chunk_give(stream_cache(stream), home_of(output));

    if (stream->drain == DRAIN_ASKED || stream->drain == DRAIN_OWED)
        eddy_output_await_drain(stream, false);
    if (stream->output_state != OUTPUT_OPEN)
        eddy_stream_advance(stream);
}

void eddy_output_drop(eddy_stream *stream)
{
    if (stream->output) {
        if (stream->output->queued) {
            stream->output_state = OUTPUT_FAILED;
            stream->is_cut = true;
        }
        eddy_output_discard(stream);
        close_output(stream);
    }
    if (stream->ops->drop_output)
        stream->ops->drop_output(stream);
    eddy_output_release_spent(stream->group->layer);
}

/* Writing. */

static EDDY_COLD int refuse_write(eddy_stream *stream)
{
    if (!stream)
        return eddy_fail_null("stream");
    /* Filters needn't check their writes. */
    stream->has_lost_output |= stream->is_below;
    if (stream->error)
        return eddy_fail(EPIPE, "can't write: the stream has failed: %s", strerror(stream->error));
    return eddy_fail(EPIPE, "can't write: the stream is %s",
                     stream_is_closing(stream) ? "closed" : "ended or only reads");
}

int eddy_output_check(eddy_stream *stream)
{
    return stream && stream->output_state == OUTPUT_OPEN ? 0 : refuse_write(stream);
}

/* Returns the queue if it may take `size` more bytes of memory. Else NULL, with errno set. */
static inline struct output *admit(eddy_stream *stream, size_t size)
{
    if (eddy_output_check(stream) || !stream)
        return NULL;
    /* Taking a forked copy over later would drop this write, as the parent's. */
    eddy_loop *loop = stream->group->loop;
    if (eddy_loop_is_inherited(loop) && eddy_loop_after_fork(loop) < 0) {
        eddy_stream_break(stream, -errno);
        return NULL;
    }
    struct output *output = stream->output;
    if (!output)
        return open_output(stream);
    uint64_t held = output->queued - output->file_bytes;
    if (held <= output->high_water)
        return output;
    size_t cap = stream_rarities(stream) ? stream->extras->rarities->cap : EDDY_STREAM_CAP;
    uint64_t cost = held + (uint64_t)output->references * REFERENCE_COST;
    if (cost <= cap && size <= cap - cost)
        return output;
    eddy_stream_break(stream, eddy_fail(ENOBUFS,
                                        "the queued output would pass its cap of %zu bytes: "
                                        "wait for drain when a write says that it is full",
                                        cap));
    return NULL;
}

int eddy_output_fullness(eddy_stream *stream)
{
    const struct output *output = stream->output;
    /* Tiny owned buffers cost far more than their bytes. */
    if (!output ||
        (output->queued <= output->high_water &&
         output->references <= MOST_FREE_REFERENCES + output->high_water / REFERENCE_COST))
        return 0;
    stream->drain = DRAIN_OWED;
    return EDDY_STREAM_FULL;
}

int eddy_output_copy(eddy_stream *stream, const char *data, size_t size)
{
    struct output *output = stream->output;
    struct chunk *last = output->chunks.last;
    size_t copied = size;
    if (last && size <= last->room && size < CHUNK_MAX / 4)
        chunk_put(last, data, size);
    else
        copied = eddy_chunks_copy(&output->chunks, stream_cache(stream), data, size);
    output->queued += copied;
    return copied == size ? 0 : eddy_stream_break(stream, -ENOMEM);
}

int eddy_stream_write(eddy_stream *stream, const void *data, size_t size)
{
    if (!size) {
        int error = eddy_output_check(stream);
        return error ? error : eddy_output_fullness(stream);
    }
    if (!data && stream)
        return eddy_fail(EINVAL, "can't write: the data is NULL");
    if (!admit(stream, size))
        return -errno;
    int error = eddy_output_copy(stream, data, size);
    return error ? error : eddy_output_fullness(stream);
}

struct output *eddy_output_admit(eddy_stream *stream, size_t size)
{
    return admit(stream, size);
}

struct chunk *eddy_output_refer(eddy_stream *stream, enum chunk_kind kind, uint64_t length)
{
    struct output *output = admit(stream, kind == CHUNK_FILE ? 0 : (size_t)length);
    if (!output)
        return NULL;
    struct chunk *chunk = eddy_chunk_take(stream_cache(stream), 0);
    if (!chunk) {
        eddy_stream_break(stream, -ENOMEM);
        return NULL;
    }
    chunk->kind = kind;
    chunk->room = 0;
    chunk->length = length;
    chunks_append(&output->chunks, chunk);
    output->queued += length;
    output->file_bytes += kind == CHUNK_FILE ? length : 0;
    output->references++;
    return chunk;
}

/* The write timeout. */

static void check_write_timeout(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)timer;
    eddy_stream *stream = arg;
    struct output *output = stream->output;
    eddy_ns limit = stream->extras->write_limit;
    bool has_time = progress_check(&output->progress, loop, limit, sample_step(limit),
                                   eddy_stream_in_flight(stream));
    /*
     * A socket only counts as writable with a third of its buffer free, so try it. Room that was
     * left until the verdict would pass for progress, and double the limit.
     */
    uint64_t before = output->queued;
    eddy_output_send(stream);
    if (!has_time && stream->output && stream->output->queued == before)
        eddy_stream_lost(
            stream, eddy_fail(ETIMEDOUT, "the peer took no output for %g s", in_seconds(limit)),
            false);
    eddy_output_release_spent(stream->group->layer);
}

static int restart_timeout(eddy_stream *stream)
{
    eddy_loop *loop = stream->group->loop;
    eddy_ns limit = stream->extras ? stream->extras->write_limit : 0;
    if (!stream->output || !stream->output->is_blocked)
        return 0;
    struct progress *progress = &stream->output->progress;
    if (!limit) {
        progress_cancel(progress, loop);
        return 0;
    }
    progress->backlog = eddy_stream_in_flight(stream);
    if (!eddy_restart_timer(loop, progress->timer, sample_step(limit)))
        progress->timer = eddy_add_timer(loop, sample_step(limit), check_write_timeout, stream);
    return progress->timer ? 0 : -errno;
}

int eddy_output_set_timeout(eddy_stream *stream, eddy_ns limit)
{
    if (!eddy_stream_extras(stream))
        return -ENOMEM;
    stream->extras->write_limit = limit;
    if (stream->output)
        stream->output->progress.moved_at = eddy_now(stream->group->loop);
    if (stream->ops->update)
        stream->ops->update(stream);
    /* A connection that a server hands over loses its limit, and may then be idle for long. */
    const struct extras *extras = stream->extras;
    if (!limit && !extras->idle_limit && !extras->rarities && !extras->dropped) {
        eddy_free(stream->extras);
        stream->extras = NULL;
    }
    return restart_timeout(stream);
}

/* Sending. */

static void block(eddy_stream *stream, bool has_moved)
{
    struct output *output = stream->output;
    if (stream_is_closing(stream))
        return;
    int error = stream->ops->await_room(stream, true);
    if (!error && output->is_blocked && !has_moved)
        return;
    output->is_blocked = true;
    output->progress.moved_at = eddy_now(stream->group->loop);
    if (stream->extras && stream->extras->idle.timer && has_moved)
        stream->extras->idle.backlog = eddy_stream_in_flight(stream);
    if (error || (error = restart_timeout(stream)))
        eddy_stream_break(stream, error);
}

static void retry_send(eddy_loop *loop, eddy_timer timer, void *stream)
{
    (void)loop;
    (void)timer;
    eddy_stream_has_room(stream);
}

/*
 * Linux limits a user's unread descriptors, and BSD and macOS may run short of socket buffers. The
 * socket stays writable, so no event tells of room.
 */
static void block_for_a_while(eddy_stream *stream)
{
    block(stream, false);
    if (stream_is_closing(stream))
        return;
    eddy_loop *loop = stream->group->loop;
    stream->ops->await_room(stream, false);
    eddy_cancel_timer(loop, stream->output->retry);
    if (!(stream->output->retry = eddy_add_timer(loop, EDDY_MS(10), retry_send, stream)))
        eddy_stream_break(stream, -errno);
}

static int fail_to_write(const eddy_stream *stream, ssize_t result)
{
    return eddy_fail_system((int)-result, "can't write to fd %d", stream_fd(stream));
}

/* Books the result of a send. Returns true if there is more, and the transport may take it. */
static bool account(eddy_stream *stream, ssize_t result, size_t offered)
{
    if (result < 0 && result != -EAGAIN) {
        if (stream_is_closing(stream) && is_disk_full((int)-result))
            eddy_stream_lose_output(stream, fail_to_write(stream, result));
        else if (stream_is_closing(stream))
            eddy_stream_give_up_output(stream);
        else if (result == -ENOBUFS && stream->ops->is_socket)
            block_for_a_while(stream);
        else if (stream->output_state != OUTPUT_FAILED)
            eddy_stream_lost(stream, fail_to_write(stream, result), false);
        return false;
    }
    if (result > 0) {
        consume(stream, (uint64_t)result);
        stream_touch(stream, true);
    }
    if (!stream->output->queued) {
        close_output(stream);
        return false;
    }
    bool all_taken = result == (ssize_t)offered;
    if (!all_taken || stream->output->is_blocked)
        block(stream, result > 0);
    return all_taken;
}

struct gathered {
    size_t count, size;
    enum send_sequel sequel;
};

/* Describes the memory at the front of the queue. */
static struct gathered gather(const eddy_stream *stream, struct iovec *pieces)
{
    struct gathered found = {0};
    size_t most = stream->ops->largest_send ? stream->ops->largest_send : MOST_BYTES;
    const struct chunk *chunk = stream->output->chunks.first;
    for (; chunk && chunk->kind != CHUNK_FILE && found.count < MOST_PIECES && found.size < most;
         chunk = chunk->next) {
        size_t part = chunk->length < most - found.size ? (size_t)chunk->length : most - found.size;
        if (part)
            pieces[found.count++] = (struct iovec){chunk->data, part};
        found.size += part;
    }
    if (chunk && chunk->kind == CHUNK_FILE && chunk->length && chunk->length < CHUNK_MAX)
        found.sequel = SEQUEL_FILE;
    else if (stream->output_state == OUTPUT_FLUSHING && found.size == stream->output->queued &&
             stream->phase == PHASE_OPEN && !stream->is_cut)
        found.sequel = SEQUEL_END;
    return found;
}

/* Sends part of a file through memory. Returns as a send does, with 0 at the file's end. */
static ssize_t copy_file(eddy_stream *stream, struct file_part *part, size_t *size)
{
    struct chunk *buffer = eddy_chunk_take(stream_cache(stream), CHUNK_MAX);
    if (!buffer)
        return -ENOMEM;
    ssize_t result = part->read(part, buffer->data, *size < CHUNK_MAX ? *size : CHUNK_MAX);
    if (result > 0) {
        struct iovec piece = {buffer->data, *size = (size_t)result};
        result = stream->ops->send(stream, &piece, 1, SEQUEL_NOTHING);
    }
    eddy_chunk_give(stream_cache(stream), buffer);
    return result;
}

/* Returns as a send does, and stores how much it offered. */
static ssize_t send_file(eddy_stream *stream, const struct chunk *file, size_t *size)
{
    *size = file->length < TURN_BYTES ? (size_t)file->length : TURN_BYTES;
    if (part_of(file)->send)
        return part_of(file)->send(stream, part_of(file), *size);
    ssize_t result = part_of(file)->prepare(part_of(file), stream, size);
    if (result)
        return result;
    result =
        stream->ops->send_file ? stream->ops->send_file(stream, part_of(file), *size) : -ENOTSUP;
    if (result == -ENOTSUP)
        result = copy_file(stream, part_of(file), size);
    if (result == 0) {
        eddy_stream_lost(stream, eddy_fail(EIO, "the file being sent is shorter than was said"),
                         false);
        return -EIO;
    }
    return result;
}

/* Returns true if the queue starts with bytes that may be sent. An empty one is closed. */
static inline bool prepare(eddy_stream *stream)
{
    if (!stream->output || stream->phase == PHASE_OPENING || stream->output_state > OUTPUT_FLUSHING)
        return false;
    const struct chunk *first = stream->output->chunks.first;
    if (first && first->length)
        return true;
    consume(stream, 0);
    if (stream->output->queued)
        return true;
    close_output(stream);
    return false;
}

static void send_prepared(eddy_stream *stream)
{
    size_t sent = 0;
    do {
        if (sent >= TURN_BYTES && !stream_is_closing(stream)) {
            block(stream, true);
            return;
        }
        const struct chunk *first = stream->output->chunks.first;
        size_t offered;
        ssize_t result;
        if (first->kind == CHUNK_FILE) {
            result = send_file(stream, first, &offered);
            if (result == -EINPROGRESS) {
                eddy_output_unblock(stream);
                return;
            }
            if (result == -ETOOMANYREFS) {
                block_for_a_while(stream);
                return;
            }
        } else {
            struct iovec pieces[MOST_PIECES];
            struct gathered found = gather(stream, pieces);
            offered = found.size;
            result = stream->ops->send(stream, pieces, found.count, found.sequel);
        }
        if (!account(stream, result, offered))
            return;
        sent += offered;
    } while (prepare(stream));
}

void eddy_output_send(eddy_stream *stream)
{
    if (!eddy_loop_is_inherited(stream->group->loop) && prepare(stream))
        send_prepared(stream);
}

void eddy_output_send_last(eddy_stream *stream)
{
    if (stream->output_state == OUTPUT_FAILED || eddy_loop_is_inherited(stream->group->loop))
        return;
    for (bool has_room = true; has_room;) {
        eddy_output_send(stream);
        has_room = stream->ops->flush && stream->ops->flush(stream) && prepare(stream);
    }
}

void eddy_output_resume(eddy_stream *stream)
{
    if (stream_is_closing(stream)) {
        eddy_stream_make_due(stream);
        return;
    }
    eddy_output_send(stream);
    eddy_output_release_spent(stream->group->layer);
}

bool eddy_output_awaits_disk(eddy_stream *stream)
{
    bool has_files = stream->output && stream->output->file_bytes;
    if ((!has_files && !stream->ops->is_busy) || !stream_can_delay_close(stream))
        return false;
    eddy_output_send_last(stream);
    const struct chunk *first = stream->output ? stream->output->chunks.first : NULL;
    if (first && first->kind == CHUNK_FILE && part_of(first)->is_loading &&
        stream->output_state != OUTPUT_FAILED)
        return true;
    return stream->ops->is_busy && stream->ops->is_busy(stream);
}

void eddy_stream_has_room(eddy_stream *stream)
{
    if (stream->drain == DRAIN_BELOW) {
        stream->drain = DRAIN_DUE;
        eddy_stream_make_due(stream);
    }
    eddy_output_send(stream);
    eddy_output_release_spent(stream->group->layer);
}

static void send_listed(struct stream_layer *layer)
{
    eddy_loop *loop = layer->own.loop;
    bool is_inherited = eddy_loop_is_inherited(loop);
    for (struct output *output; (output = layer->first_unsent);) {
        layer->first_unsent = output->next_unsent;
        output->is_listed = false;
        eddy_stream *stream = output->stream;
        if (!stream) {
            eddy_chunk_give(&layer->cache, home_of(output));
            continue;
        }
        if (!is_inherited && prepare(stream))
            send_prepared(stream);
    }
}

void eddy_output_flush(struct stream_layer *layer)
{
    if (layer->first_unsent)
        send_listed(layer);
    eddy_output_release_spent(layer);
}
