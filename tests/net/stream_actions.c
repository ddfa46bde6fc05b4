/* The calls that a random program makes, and what each must return. */
#include "stream_model.h"

enum {
    PATTERN_PERIOD = 65521
};

void note_fault(struct link *link, int error)
{
    EXPECT(model.program.may_fail && error < 0 && *eddy_last_error());
    link->upset = link->loss_is_known = true;
}

static size_t random_size(void)
{
    static const uint32_t limits[] = {2, 100, 100, 3000, 3000, 70000, 190000};
    return roll(limits[roll(sizeof limits / sizeof *limits)]);
}

static void release(void *owner)
{
    struct end *end = owner;
    EXPECT(!end->closed && end->unreleased-- > 0);
}

static int write_in_pieces(eddy_stream *stream, const char *data, size_t size)
{
    size_t first = roll((uint32_t)size + 1);
    char *base = (char *)(uintptr_t)data;
    struct iovec pieces[] = {{base, first}, {NULL, 0}, {base + first, size - first}};
    return eddy_stream_writev(stream, pieces, 3);
}

static int write_in_place(eddy_stream *stream, const char *data, size_t size)
{
    char *room = eddy_stream_reserve(stream, size + roll(100));
    if (!room)
        return -errno;
    memcpy(room, data, size);
    return eddy_stream_commit(stream, size);
}

static int write_somehow(struct end *end, size_t *size)
{
    size_t offset = end->salt + end->written;
    const char *data = pattern(offset);
    switch (roll(7)) {
    case 0:
        return write_in_pieces(end->stream, data, *size);
    case 1:
        return write_in_place(end->stream, data, *size);
    case 2:
        *size = strnlen(data, *size);
        return eddy_stream_printf(end->stream, "%.*s", (int)*size, data);
    case 3:
        /* Now and then, more than a TCP socket takes. */
        if (model.program.kind == LINK_KINDS && !roll(40))
            *size = 5 * MB;
        end->unreleased++;
        return eddy_stream_write_owned(end->stream, data, *size, release, end);
    case 4:
        return eddy_stream_send_file(end->stream, model.file, offset % PATTERN_PERIOD, *size);
    default:
        return eddy_stream_write(end->stream, data, *size);
    }
}

static void write_more(struct end *end)
{
    bool writable = eddy_stream_is_writable(end->stream);
    if (end->ended || !end->writes)
        EXPECT(!writable);
    else
        EXPECT(writable || end->link->upset || end->ends_itself || model.program.may_fail);

    size_t size = random_size();
    uint64_t queued = eddy_stream_queued(end->stream);
    int result = write_somehow(end, &size);
    EXPECT((result == -EPIPE) == !writable);
    if (result >= 0) {
        EXPECT(eddy_stream_queued(end->stream) == queued + size);
        end->written += size;
        end->full |= result == EDDY_STREAM_FULL;
    } else if (result == -ENOBUFS && end->link->upset && !model.program.may_fail) {
        EXPECT(!eddy_stream_is_writable(end->stream));
    } else if (writable) {
        note_fault(end->link, result);
    }
}

/* Once for each link: two ends that both stop reading would wait for each other for ever. */
static void upset(struct end *end)
{
    struct link *link = end->link;
    if (link->upset || model.program.kind != LINK_KINDS)
        return;
    link->upset = true;
    unsigned way = roll(end->partner || model.program.may_fail ? 2 : 5);
    if (way == 3) {
        EXPECT(eddy_stream_set_limits(end->stream, 1000, 100000) == 0);
        return;
    }
    end->ended = end->stopped_reading = true;
    end->shut = way < 2;
    link->loss_is_known |= way == 0 || end->partner;
    link->may_hide_cut |= way == 1 && end->partner;
    if (way == 0)
        eddy_stream_abort(end->stream);
    else if (way == 1)
        eddy_stream_close(end->stream);
    else if (way == 2)
        eddy_stream_finish(end->stream);
    else
        eddy_stream_fail(end->stream, -EIO, "the program gave up");
}

void repipe(struct end *end)
{
    if (!end->stream || !end->partner->stream)
        return;
    int result = eddy_stream_pipe(end->stream, end->partner->stream, 0);
    if (result == 0) {
        end->unpiped = end->paused = false;
    } else if (result == -EPIPE) {
        EXPECT(end->link->upset || model.program.may_fail);
        /* If both have failed while paused, each would wait for the other to close. */
        if (end->partner->unpiped && !eddy_stream_is_writable(end->stream) &&
            !eddy_stream_is_writable(end->partner->stream))
            eddy_stream_close(end->stream);
    } else {
        note_fault(end->link, result);
        eddy_stream_close(end->stream);
    }
}

static void resume(struct end *end)
{
    if (end->unpiped) {
        repipe(end);
        return;
    }
    end->paused = false;
    eddy_stream_resume(end->stream);
}

void wind_down(struct end *end)
{
    if (!end->stream)
        return;
    resume(end);
    if (!end->partner) {
        end->ended = true;
        eddy_stream_end(end->stream);
    }
}

static void configure(struct end *end)
{
    int result = 0;
    unsigned way = roll(4);
    if (way == 0 && !end->link->upset)
        result = eddy_stream_set_limits(end->stream, random_size(), EDDY_STREAM_CAP);
    else if (way == 1)
        result = eddy_stream_set_timeout(end->stream, EDDY_SEC(60) * roll(2));
    else if (way == 2)
        result = eddy_stream_set_write_timeout(end->stream, EDDY_SEC(60) * roll(2));
    else if (way == 3)
        eddy_stream_await_drain(end->stream);
    EXPECT(result == 0 || (result == -ENOMEM && model.program.may_fail));
}

/* Nothing that a child does to its copies may reach the parent's connections. */
static void fork_and_close_everything(eddy_loop *loop)
{
    if (SANITIZE_THREAD || is_on_libkqueue(loop) || model.program.kind != LINK_KINDS ||
        model.program.may_fail)
        return;
    static const eddy_stream_handlers deaf = {.size = sizeof deaf};
    pid_t child = fork_child();
    if (child) {
        EXPECT(wait_for_child(child) == 0);
        return;
    }
    if (roll(2))
        eddy_loop_after_fork(loop);
    for (unsigned i = 0; i < model.link_count * ENDS; i++) {
        eddy_stream *stream = model.links[i / ENDS].ends[i % ENDS].stream;
        eddy_stream_set_handlers(stream, &deaf, NULL);
        (roll(2) ? eddy_stream_abort : roll(2) ? eddy_stream_finish : eddy_stream_close)(stream);
    }
    /* This does nothing inside a handler. */
    eddy_loop_free(loop);
    _exit(0);
}

/* Calls that must change nothing of what the ends see. */
static void meddle(struct end *end)
{
    static const eddy_filter_ops nothing = {.size = sizeof nothing};
    eddy_stream *stream = end->stream;
    eddy_loop *loop = eddy_stream_loop(stream);
    unsigned way = roll(12);
    if (way < 2) {
        EXPECT(eddy_stream_in_flight(stream) >= eddy_stream_queued(stream));
        EXPECT(!(eddy_stream_poll(stream) & EDDY_STREAM_HAS_INPUT) || eddy_stream_arrived(stream));
    } else if (way < 4) {
        eddy_stream_reference(stream, false);
        eddy_stream_reference(stream, true);
    } else if (way < 6) {
        eddy_server_pause(end->link->server);
        eddy_server_resume(end->link->server);
        EXPECT(*dump_of(loop) || !eddy_stream_is_writable(stream));
    } else if (way < 8 && !end->partner) {
        int result = way == 6 ? eddy_stream_read_at_least(stream, 1, 0) : 0;
        if (way == 7)
            eddy_stream_read_bytes(stream);
        if (result)
            note_fault(end->link, result);
    } else if (way < 11 && eddy_stream_is_writable(stream) && !model.program.may_fail) {
        EXPECT(eddy_stream_push_filter(stream, &nothing, NULL));
    } else if (way == 11) {
        fork_and_close_everything(loop);
    }
}

static void call(struct end *end)
{
    unsigned choice = roll(106);
    if (choice >= 100) {
        meddle(end);
    } else if (choice < 55 && !end->partner) {
        write_more(end);
    } else if (choice < 15 && !end->got_end) {
        end->unpiped = end->paused = true;
        eddy_stream_unpipe(end->stream);
    } else if (choice < 75) {
        resume(end);
    } else if (choice < 85) {
        end->paused = true;
        eddy_stream_pause(end->stream);
    } else if (choice < 95) {
        configure(end);
    } else if (choice < 97) {
        upset(end);
    } else if (!end->partner) {
        end->ended = true;
        eddy_stream_end(end->stream);
    }
}

void act(struct end *end)
{
    if (!model.actions_left)
        return;
    model.actions_left--;
    for (int tries = 0; tries < 4 && (!end || !end->stream); tries++)
        end = &model.links[roll(model.link_count)].ends[roll(ENDS)];
    if (!end->stream)
        return;
    model.in_call = true;
    call(end);
    model.in_call = false;
}
