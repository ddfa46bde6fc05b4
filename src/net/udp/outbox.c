#include "outbox.h"

#include <eddy/clock.h>
#include <eddy/memory.h>

#include <errno.h>
#include <string.h>

enum {
    /* What every kernel that can split a message accepts. */
    MOST_SEGMENTS = 64,
    MOST_SEGMENTED_BYTES = 65507,
    BATCH_MESSAGES = 64,
    /* How many full peers one flush steps round. */
    MOST_FULL_PEERS = 32,
    MOST_RETRIES = 8,
    LEAST_CAPACITY = 1024,
};

/*
 * Datagrams in a row with one source and destination, of one size but for a shorter last one: what
 * the kernel can take as one message. Their bytes follow it in the buffer.
 */
struct run {
    size_t bytes, segment, count;
    /* How many of them are behind it, and how many of those failed, unreported, with `error`. */
    size_t done, failed;
    int error;
    /* Why the kernel wouldn't take them as one message, or 0. */
    int split_error;
    /* Of the next datagram: why it last failed, how often, and since when there was no room. */
    int last_error;
    unsigned retries;
    bool refused;
    eddy_ns refused_at;
    struct source source;
    eddy_address to;
};

struct batch {
    unsigned count;
    struct mmsghdr messages[BATCH_MESSAGES];
    struct {
        struct run *run;
        size_t datagrams;
        struct iovec piece;
        struct sent_control control;
    } parts[BATCH_MESSAGES];
    unsigned full_count;
    const eddy_address *full_peers[MOST_FULL_PEERS];
};

static struct run *run_at(const struct outbox *outbox, size_t offset)
{
    return (void *)(outbox->buffer + offset);
}

static size_t span_of(size_t bytes)
{
    return (sizeof(struct run) + bytes + alignof(struct run) - 1) & ~(alignof(struct run) - 1);
}

#define FOR_EACH_RUN(at, outbox, start)                                                            \
    for (size_t at = (start); (at) < (outbox)->used; (at) += span_of(run_at(outbox, at)->bytes))

static bool is_live(const struct run *run)
{
    return run->done < run->count || run->failed;
}

/* Quicker than eddy_address_compare(), and may miss two forms of one address. */
static bool is_same(const eddy_address *a, const eddy_address *b)
{
    return a->length == b->length && memcmp(&a->local, &b->local, a->length) == 0;
}

static bool is_same_source(const struct source *a, const struct source *b)
{
    return a->family == b->family && a->interface == b->interface &&
           memcmp(a->v6.s6_addr, b->v6.s6_addr, sizeof a->v6.s6_addr) == 0;
}

static void compact(struct outbox *outbox)
{
    size_t used = 0;
    for (size_t at = outbox->first, span; at < outbox->used; at += span) {
        span = span_of(run_at(outbox, at)->bytes);
        if (!is_live(run_at(outbox, at)))
            continue;
        memmove(outbox->buffer + used, outbox->buffer + at, span);
        outbox->last = used;
        used += span;
    }
    outbox->used = used;
    outbox->first = outbox->first_failed = 0;
}

/* Afterwards half of the buffer is free, so that the moving stays in proportion to the adding. */
static int make_room(struct outbox *outbox, size_t size)
{
    compact(outbox);
    size_t capacity = outbox->capacity ? outbox->capacity : LEAST_CAPACITY;
    while (capacity < 2 * outbox->used + size)
        capacity *= 2;
    char *buffer =
        capacity == outbox->capacity ? outbox->buffer : eddy_resize(outbox->buffer, capacity, 1);
    if (!buffer)
        return -ENOMEM;
    outbox->buffer = buffer;
    outbox->capacity = capacity;
    return 0;
}

static bool can_extend(const struct run *run, const eddy_address *to, const struct source *source,
                       size_t size)
{
    return size && size <= run->segment && !run->done && run->count < MOST_SEGMENTS &&
           run->bytes == run->count * run->segment && run->bytes + size <= MOST_SEGMENTED_BYTES &&
           is_same(&run->to, to) && is_same_source(&run->source, source);
}

int eddy_outbox_add(struct outbox *outbox, const eddy_address *to, const struct source *source,
                    const void *data, size_t size)
{
    if (outbox->capacity - outbox->used < span_of(size) && make_room(outbox, span_of(size)))
        return -ENOMEM;
    struct run *run = run_at(outbox, outbox->last);
    if (!outbox->used || !can_extend(run, to, source, size)) {
        run = run_at(outbox, outbox->last = outbox->used);
        memset(run, 0, offsetof(struct run, source));
        run->segment = size;
        run->source = *source;
        run->to = *to;
    }
    if (size)
        memcpy((char *)(run + 1) + run->bytes, data, size);
    run->bytes += size;
    run->count++;
    outbox->used = outbox->last + span_of(run->bytes);
    outbox->waiting++;
    outbox->cost += size + DATAGRAM_COST;
    return 0;
}

static void retire_if_over(struct outbox *outbox, const struct run *run)
{
    if (!is_live(run))
        outbox->cost -= run->bytes + run->count * DATAGRAM_COST;
}

static void skip_retired(struct outbox *outbox)
{
    if (!outbox->cost)
        outbox->used = outbox->first = outbox->last = 0;
    while (outbox->first < outbox->used && !is_live(run_at(outbox, outbox->first)))
        outbox->first += span_of(run_at(outbox, outbox->first)->bytes);
}

/* One datagram has left where the whole run couldn't, so it wasn't the peer that was at fault. */
static void limit_segments(struct outbox *outbox, const struct run *run)
{
    /* Either the device can't split messages, or these need fragmenting, which only one gets. */
    size_t largest = run->split_error == -EIO ? 0 : run->segment - 1;
    if (largest < outbox->largest_segment)
        outbox->largest_segment = largest;
}

/* Puts the run's next `count` datagrams behind it: sent, unless there is an `error`. */
static void advance(struct outbox *outbox, struct run *run, size_t count, int error)
{
    if (run->last_error && run->last_error != error)
        outbox->refusal = run->last_error;
    if (error) {
        size_t offset = (size_t)((char *)run - outbox->buffer);
        if (!outbox->failures || offset < outbox->first_failed)
            outbox->first_failed = offset;
        outbox->failures += !run->failed;
        run->failed += count;
        run->error = error;
    } else if (run->split_error) {
        limit_segments(outbox, run);
    }
    run->done += count;
    run->last_error = 0;
    run->retries = 0;
    run->refused = false;
    outbox->waiting -= count;
    retire_if_over(outbox, run);
}

static void fail_waiting(struct outbox *outbox, const eddy_address *peer, int error)
{
    FOR_EACH_RUN (at, outbox, outbox->first) {
        struct run *run = run_at(outbox, at);
        if (run->done < run->count && (!peer || eddy_address_compare(&run->to, peer) == 0))
            advance(outbox, run, run->count - run->done, error);
    }
}

void eddy_outbox_fail_all(struct outbox *outbox, int error)
{
    fail_waiting(outbox, NULL, error);
}

static bool must_wait(const struct run *run, const struct batch *batch)
{
    for (unsigned i = 0; i < batch->full_count; i++)
        if (eddy_address_compare(&run->to, batch->full_peers[i]) == 0)
            return true;
    return false;
}

static void add_messages(const struct outbox *outbox, struct run *run, struct batch *batch)
{
    bool is_joined = run->segment <= outbox->largest_segment && !run->split_error;
    size_t step = is_joined ? run->count - run->done : 1;
    for (size_t at = run->done; at < run->count && batch->count < BATCH_MESSAGES; at += step) {
        unsigned i = batch->count++;
        size_t start = at * run->segment;
        size_t end = at + step == run->count ? run->bytes : start + run->segment;
        batch->parts[i].run = run;
        batch->parts[i].datagrams = step;
        batch->parts[i].piece = (struct iovec){(char *)(run + 1) + start, end - start};
        struct msghdr *message = &batch->messages[i].msg_hdr;
        *message = (struct msghdr){.msg_name = run->to.length ? &run->to.local : NULL,
                                   .msg_namelen = run->to.length,
                                   .msg_iov = &batch->parts[i].piece,
                                   .msg_iovlen = 1};
        if (step > 1 || run->source.family)
            eddy_write_control(message, &batch->parts[i].control, &run->source,
                               step > 1 ? run->segment : 0);
    }
}

/* Fills the batch from offset `start` on. Returns the offset of its first run. */
static size_t gather(const struct outbox *outbox, size_t start, struct batch *batch)
{
    batch->count = 0;
    FOR_EACH_RUN (at, outbox, start) {
        struct run *run = run_at(outbox, at);
        if (!batch->count)
            start = at;
        if (run->done < run->count && !must_wait(run, batch))
            add_messages(outbox, run, batch);
        if (batch->count == BATCH_MESSAGES)
            break;
    }
    return start;
}

/* The kernel has no room for the batch's first message. Returns true if others may be tried. */
static bool step_round(struct outbox *outbox, struct batch *batch)
{
    struct run *run = batch->parts[0].run;
    eddy_ns now = eddy_now(outbox->loop);
    if (!run->refused) {
        run->refused = true;
        run->refused_at = now;
    }
    if (now - run->refused_at >= outbox->timeout) {
        fail_waiting(outbox, &run->to, -ETIMEDOUT);
        return true;
    }
    if (!outbox->peers_fill_up || batch->full_count == MOST_FULL_PEERS)
        return false;
    batch->full_peers[batch->full_count++] = &run->to;
    return true;
}

/* What a send on a connected Unix socket gives, on one system or another, once the peer has gone.
 */
static bool is_disconnected(int error)
{
    return error == -ECONNREFUSED || error == -ECONNRESET || error == -ENOTCONN ||
           error == -EDESTADDRREQ;
}

/* Decides whether the batch's first message is lost, or is to be tried again. */
static void judge(struct outbox *outbox, int fd, const struct batch *batch, int error)
{
    struct run *run = batch->parts[0].run;
    size_t count = batch->parts[0].datagrams;
    if (count > 1 && (error == -EIO || error == -EMSGSIZE || error == -EINVAL)) {
        run->split_error = error;
    } else if (outbox->redial && is_disconnected(error)) {
        if (run->retries++ || connect(fd, &outbox->redial->any, outbox->redial->length) < 0)
            advance(outbox, run, count, -ECONNREFUSED);
    } else if ((outbox->hears_refusals || eddy_queues_errors(fd)) &&
               (error != run->last_error || error == -ECONNREFUSED) &&
               run->retries++ < MOST_RETRIES) {
        run->last_error = error;
    } else {
        advance(outbox, run, count, error);
    }
}

enum outbox_result eddy_outbox_flush(struct outbox *outbox, int fd)
{
    struct batch batch;
    batch.full_count = 0;
    enum outbox_result result = OUTBOX_POSTPONED;
    for (size_t at = outbox->first; outbox->waiting;) {
        at = gather(outbox, at, &batch);
        if (!batch.count)
            break;
        /* Only the first message's error is told, so a later one's comes on the next round. */
        int sent = eddy_send_messages(fd, batch.messages, batch.count);
        for (int i = 0; i < sent; i++)
            advance(outbox, batch.parts[i].run, batch.parts[i].datagrams, 0);
        if (sent >= 0 || sent == -EINTR)
            continue;
        if (sent != -EAGAIN && sent != -ENOBUFS && sent != -ENOMEM) {
            judge(outbox, fd, &batch, sent);
        } else if (!step_round(outbox, &batch)) {
            if (sent == -EAGAIN && !outbox->peers_fill_up)
                result = OUTBOX_BLOCKED;
            break;
        }
    }
    skip_retired(outbox);
    return outbox->waiting ? result : OUTBOX_SENT;
}

struct failure eddy_outbox_take_failure(struct outbox *outbox)
{
    struct run *run;
    while (!(run = run_at(outbox, outbox->first_failed))->failed)
        outbox->first_failed += span_of(run->bytes);
    struct failure failure = {run->error, run->failed, run->to};
    run->failed = 0;
    outbox->failures--;
    retire_if_over(outbox, run);
    skip_retired(outbox);
    return failure;
}

void eddy_outbox_clear(struct outbox *outbox)
{
    eddy_free(outbox->buffer);
    memset(&outbox->waiting, 0, sizeof *outbox - offsetof(struct outbox, waiting));
}
