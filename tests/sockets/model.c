/*
 * Random runs in which bytes and descriptors cross a Unix socket whose reader pauses, changes its
 * framing, and is detached or moved, as is its writer. The model is the list of what was written.
 * When an allocation or a system call fails, what arrives must still be a start of that list.
 */
#include "../net/failing_calls.h"
#include "rig.h"

#include "support/seeds.h"

enum {
    STEPS = 60,
    RECORD = 16,
};

struct side {
    /* NULL while it is on its way, and once it has closed. */
    eddy_stream *stream;
    bool is_travelling;
    const eddy_stream_handlers *handlers;
};

static struct run {
    uint64_t seed;
    eddy_loop *loops[2];
    eddy_inbox *inboxes[2];
    struct side reader, writer;
    /* The offset of the byte that each descriptor goes with. */
    size_t places[STEPS];
    size_t written, read, fds_written, fds_read, fds_checked;
    bool has_failed, is_ending;
} run;

static uint32_t roll(uint32_t limit)
{
    return random_below(&run.seed, limit);
}

static void settle(eddy_stream *stream, void *arg)
{
    struct side *side = arg;
    side->is_travelling = false;
    side->stream = stream;
    run.has_failed |= !stream;
    if (stream)
        CHECK_OK(eddy_stream_set_handlers(stream, side->handlers, side));
}

static void reopen(int fd, const char *input, size_t size, void *side)
{
    eddy_stream *stream =
        fd < 0 ? NULL : eddy_stream_open(run.loops[roll(2)], fd, EDDY_STREAM_DUPLEX, NULL, NULL);
    if (!stream && fd >= 0)
        close(fd);
    if (stream && eddy_stream_unread(stream, input, size) == 0)
        eddy_stream_resume(stream);
    settle(stream, side);
}

static void travel(struct side *side)
{
    if (!side->stream || run.is_ending)
        return;
    int error = roll(2) ? eddy_stream_detach(side->stream, reopen, side)
                        : eddy_stream_move(side->stream, run.inboxes[roll(2)], settle, side);
    run.has_failed |= error != 0;
    if (!error)
        *side = (struct side){NULL, true, side->handlers};
}

static void disturb_reader(void)
{
    eddy_stream *stream = run.reader.stream;
    if (!stream || run.is_ending)
        return;
    switch (roll(40)) {
    case 0:
        travel(&run.reader);
        break;
    case 1:
        eddy_stream_pause(stream);
        break;
    default:
        break;
    }
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream, (void)arg;
    CHECK_LE(run.read + size, run.written);
    CHECK_OK(memcmp(data, pattern(run.read), size));
    run.read += size;
    /* Exactly the descriptors of these bytes have come since the last ones. */
    while (run.fds_checked < run.fds_written && run.places[run.fds_checked] < run.read)
        run.fds_checked++;
    CHECK_EQ(run.fds_read, run.fds_checked);
    disturb_reader();
}

static void on_fds(eddy_stream *stream, int *fds, size_t count, void *arg)
{
    (void)stream, (void)arg;
    CHECK_EQ(count, 1);
    CHECK_EQ(number_of(*fds), run.fds_read++);
    if (roll(2)) {
        close(*fds);
        *fds = -1;
    }
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream, (void)error, (void)message, (void)arg;
    run.has_failed = true;
}

static void on_close(eddy_stream *stream, void *arg)
{
    (void)stream;
    ((struct side *)arg)->stream = NULL;
}

static void write_some(void)
{
    size_t size = (size_t)RECORD * (1 + roll(roll(8) ? 4 : 3000));
    if (!run.writer.stream)
        return;
    int fd = numbered_fd((int)run.fds_written);
    size_t count = roll(2);
    if (eddy_stream_write_fds(run.writer.stream, pattern(run.written), size, &fd, count) >= 0) {
        run.places[run.fds_written] = run.written;
        run.fds_written += count;
        run.written += size;
    }
    close(fd);
}

static void tick_both(void)
{
    for (int i = 0; i < 2; i++)
        run.has_failed |= eddy_tick(run.loops[i], 0) < 0;
}

static void step(void)
{
    switch (roll(12)) {
    case 0:
        travel(roll(2) ? &run.reader : &run.writer);
        break;
    case 1:
        eddy_stream_resume(run.reader.stream);
        break;
    case 2:
        if (run.reader.stream && run.read % RECORD == 0)
            eddy_stream_read_exactly(run.reader.stream, RECORD, 0);
        break;
    case 3:
        eddy_stream_read_bytes(run.reader.stream);
        break;
    case 4:
    case 5:
    case 6:
        tick_both();
        break;
    default:
        write_some();
    }
}

static bool is_alive(const struct side *side)
{
    return side->stream || side->is_travelling;
}

/* `fault` is as in spoil_calls(), or ENOMEM for an allocation, or 0. */
static void play(uint64_t seed, int fault)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers,
                                                  .data = on_data,
                                                  .fds = on_fds,
                                                  .error = on_error,
                                                  .close = on_close};
    run = (struct run){.seed = seed, .reader.handlers = &handlers, .writer.handlers = &handlers};
    int fds[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, fds));
    for (int i = 0; i < 2; i++) {
        CHECK(run.inboxes[i] = eddy_inbox_new(run.loops[i] = eddy_loop_new(NULL)));
        settle(eddy_stream_open(run.loops[i], fds[i], EDDY_STREAM_DUPLEX, NULL, NULL),
               i ? &run.reader : &run.writer);
    }
    CHECK_OK(eddy_stream_set_buffers(run.writer.stream, roll(2) ? 4096 : 0, 0));
    bool is_harmless = fault != ENOMEM && fault != EIO;
    if (fault == ENOMEM)
        fail_one_allocation(roll(60));
    else
        spoil_calls(fault, roll(60), is_harmless ? 23 : 0);
    for (int i = 0; i < STEPS; i++)
        step();
    run.is_ending = true;
    while (is_alive(&run.reader) || is_alive(&run.writer)) {
        eddy_stream_resume(run.reader.stream);
        eddy_stream_end(run.writer.stream);
        tick_both();
    }
    stop_failing_allocations();
    spoil_calls(0, 0, 0);
    if (run.has_failed ? is_harmless : run.read != run.written || run.fds_read != run.fds_written)
        FAIL("seed %d read %zu of %zu bytes", (int)seed, run.read, run.written);
    for (int i = 0; i < 2; i++) {
        eddy_inbox_free(run.inboxes[i]);
        CHECK_OK(eddy_loop_free(run.loops[i]));
    }
}

TEST(model, bytes_and_descriptors_arrive_once_and_in_order)
{
    (void)loop;
    for (uint64_t seed = first_seed(); seed < end_seed(40); seed++)
        play(seed, 0);
}

TEST(model, a_failed_allocation_or_call_is_reported_and_leaks_nothing)
{
    (void)loop;
    const int faults[] = {ENOMEM, EIO, ENOMEM, EIO, EINTR, EAGAIN, SHORT_TRANSFER};
    for (uint64_t seed = first_seed(); seed < end_seed(70); seed++)
        play(seed, faults[seed % (sizeof faults / sizeof *faults)]);
}
