/* A random program's links, its handlers, and the checks on what they hear. */
#include "stream_model.h"

#include "failing_calls.h"
#include "mock_resolver.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    ACTIONS = 80,
    BULK_SIZE = 300000,
    /* Far more than moving a program's bytes takes. */
    SPINNING_TICKS = 100000,
};

#define PATIENCE EDDY_SEC(10)

struct stream_model model;

static struct end *hear(eddy_stream *stream, void *arg)
{
    struct end *end = arg;
    EXPECT(!model.in_call && !end->closed && stream == end->stream);
    return end;
}

/* For the events that neither a failure nor the program's closing may be followed by. */
static struct end *hear_while_open(eddy_stream *stream, void *arg)
{
    struct end *end = hear(stream, arg);
    EXPECT(!end->failed && !end->shut);
    return end;
}

static void react(struct end *end)
{
    while (!roll(2))
        act(roll(3) ? end : NULL);
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    struct end *end = hear_while_open(stream, arg);
    EXPECT(size > 0 && !end->paused && !end->got_end && !end->stopped_reading);
    EXPECT(end->received + size <= end->origin->written);
    const char *expected = pattern(end->origin->salt + end->received);
    size_t rest = !end->partner && model.actions_left && !roll(6) ? roll((uint32_t)size + 1) : 0;
    end->received += size - rest;
    if (rest) {
        end->paused = true;
        int result = eddy_stream_unread(stream, data + size - rest, rest);
        if (result)
            note_fault(end->link, result);
    }
    react(end);
    /* Last, because the bytes must outlive whatever the handler does. */
    EXPECT(memcmp(data, expected, size) == 0);
}

static void on_end(eddy_stream *stream, void *arg)
{
    struct end *end = hear_while_open(stream, arg);
    EXPECT(!end->paused && !end->got_end && !end->stopped_reading);
    EXPECT(end->received == end->origin->written || end->link->may_hide_cut || end->ignores_data);
    end->got_end = true;
    react(end);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    struct end *end = hear_while_open(stream, arg);
    end->full = false;
    react(end);
}

static void on_bulk(eddy_stream *stream, void *arg)
{
    struct end *end = hear_while_open(stream, arg);
    EXPECT(!end->paused && !end->got_end && !end->stopped_reading);
    react(end);
}

static void on_connect(eddy_stream *stream, void *arg)
{
    struct end *end = hear_while_open(stream, arg);
    EXPECT(!end->connected && !end->received);
    end->connected = true;
    react(end);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    struct end *end = hear(stream, arg);
    EXPECT(!end->failed && error < 0 && *message);
    if (!end->link->upset && !model.program.may_fail)
        FAIL("seed %" PRIu64 "%s: %s", model.program.seed, model.program.note, message);
    int unread = 0;
    if ((error == -EPIPE || error == -ECONNRESET) && !end->stopped_reading && !end->partner &&
        end->reads && !is_filtered() && !model.program.may_fail)
        EXPECT(ioctl(eddy_stream_fd(stream), FIONREAD, &unread) < 0 || !unread);
    end->failed = end->link->upset = end->link->loss_is_known = true;
    react(end);
}

static void close_server(struct link *link)
{
    eddy_server_close(link->server);
    link->server = NULL;
}

static void on_close(eddy_stream *stream, void *arg)
{
    struct end *end = hear(stream, arg);
    EXPECT(!end->unreleased && !eddy_stream_is_writable(stream) && !eddy_stream_queued(stream));
    react(end);
    if (end->partner && (end->unpiped || end->partner->unpiped)) {
        end->link->may_hide_cut = true;
        eddy_stream_finish(end->partner->stream);
    }
    if (end->link->server)
        end->origin->stopped_reading = true;
    close_server(end->link);
    end->closed = true;
    end->stream = NULL;
}

static const eddy_stream_handlers *handlers_for(const struct end *end)
{
#define COMMON_HANDLERS                                                                            \
    .size = sizeof *tables, .drain = on_drain, .error = on_error, .close = on_close,               \
    .connect = on_connect, .bulk = on_bulk
    static const eddy_stream_handlers tables[] = {
        {COMMON_HANDLERS, .data = on_data, .end = on_end},
        {COMMON_HANDLERS, .data = on_data},
        {COMMON_HANDLERS, .end = on_end},
    };
    return &tables[end->ignores_data ? 2 : end->ends_itself];
}

static void add_filter(struct end *end, enum filter_role role)
{
    static struct scrambling one_way = {.is_one_way = true};
    int result = 0;
    if (end->reads && end->writes)
        result = push_test_filter(end->stream, role);
    else if (is_filtered() && !eddy_stream_push_filter(end->stream, &scrambler, &one_way))
        result = -errno;
    if (result)
        note_fault(end->link, result);
}

static void open_end(eddy_loop *loop, struct end *end, int fd, enum filter_role role)
{
    spare_calls(true);
    if (!roll(4) && !end->ignores_data)
        CHECK_OK(fcntl(fd, F_SETFL, 0));
    spare_calls(false);
    unsigned directions =
        (end->reads ? EDDY_STREAM_READ : 0U) | (end->writes ? EDDY_STREAM_WRITE : 0U);
    end->stream = eddy_stream_open(loop, hand_over(fd), directions, handlers_for(end), end);
    if (!end->stream) {
        note_fault(end->link, -errno);
        CHECK_OK(close(fd));
    } else {
        add_filter(end, role);
    }
}

static void join_in_memory(eddy_loop *loop, struct end *ends)
{
    eddy_stream *streams[2];
    int result = eddy_stream_pair(loop, streams);
    if (result)
        note_fault(ends->link, result);
    for (int i = 0; !result && i < 2; i++) {
        ends[i].stream = streams[i];
        EXPECT(eddy_stream_set_handlers(streams[i], handlers_for(&ends[i]), &ends[i]) == 0);
        add_filter(&ends[i], i ? AS_SERVER : AS_CLIENT);
    }
}

static void join(eddy_loop *loop, struct end *near, struct end *far, enum link_kind kind)
{
    spare_calls(true);
    struct socket_pair pair;
    if (kind == LINK_PIPE) {
        struct pipe_ends ends = open_pipe();
        pair = (struct socket_pair){ends.writer, ends.reader};
        near->reads = far->writes = false;
    } else {
        pair = kind == LINK_TCP ? open_tcp_pair() : open_socket_pair();
    }
    near->link->may_hide_cut |= kind != LINK_TCP && !is_filtered();
    if (kind == LINK_UNIX && roll(2))
        CHECK_OK(setsockopt(pair.near, SOL_SOCKET, SO_SNDBUF, &(int){16384}, sizeof(int)));
    open_end(loop, near, pair.near, AS_CLIENT);
    open_end(loop, far, pair.far, AS_SERVER);
}

static void write_bulk(struct end *end)
{
    if (!end->stream)
        return;
    int result = eddy_stream_write_owned(end->stream, pattern(end->salt), BULK_SIZE, NULL, NULL);
    if (result < 0)
        note_fault(end->link, result);
    else
        end->written = BULK_SIZE;
}

static void join_through_relay(eddy_loop *loop, struct end *ends, bool splices)
{
    for (int i = 0; i < 2; i++) {
        struct end *inner = &ends[2 + i];
        inner->origin = &ends[i];
        inner->partner = &ends[3 - i];
        inner->ends_itself = false;
        inner->unpiped = true;
        inner->ignores_data = splices;
        join(loop, &ends[i], inner, roll(2) ? LINK_TCP : LINK_UNIX);
        if (splices)
            write_bulk(&ends[i]);
    }
    for (int i = 2; i < ENDS; i++) {
        repipe(&ends[i]);
        if (ends[i].unpiped)
            eddy_stream_close(ends[i].stream);
    }
}

static void on_connection(eddy_stream *stream, void *arg)
{
    struct end *end = arg;
    EXPECT(!model.in_call && !end->stream && !end->closed);
    end->stream = stream;
    EXPECT(eddy_stream_set_handlers(stream, handlers_for(end), end) == 0);
    close_server(end->link);
    react(end);
}

static void on_server_error(eddy_server *server, int error, const char *message, void *link)
{
    EXPECT(strstr(message, eddy_server_address(server)));
    note_fault(link, error);
}

/* A socket's file outlasts its server while the idle loop has the socket too. */
static char shared_path[EDDY_ADDRESS_SIZE];

static void share_listener(const eddy_server *server)
{
    spare_calls(true);
    model.idle_loop = eddy_loop_new(NULL);
    CHECK(eddy_listen_fd(model.idle_loop, dup(eddy_server_fd(server)), NULL));
    tick_now(model.idle_loop);
    if (!eddy_server_port(server))
        snprintf(shared_path, sizeof shared_path, "%s",
                 eddy_server_address(server) + strlen("unix:"));
    spare_calls(false);
}

static void join_through_server(eddy_loop *loop, struct link *link, enum link_kind kind)
{
    char address[EDDY_ADDRESS_SIZE] = "0";
    if (kind == LINK_TO_PATH)
        snprintf(address, sizeof address, "unix:%s", scratch_path());
    eddy_server *server = link->server = eddy_listen(loop, address, NULL);
    struct end *client = &link->ends[0];
    link->may_hide_cut |= kind == LINK_TO_PATH && !is_filtered();
    if (server && model.program.kind == LINK_KINDS && !model.program.may_fail && !model.idle_loop &&
        !roll(3))
        share_listener(server);
    if (server && eddy_server_on_connection(server, on_connection, &link->ends[1]) == 0 &&
        eddy_server_on_error(server, on_server_error, link) == 0 && add_test_filter(server) == 0) {
        struct test_filter filter = test_filter(AS_CLIENT);
        eddy_connect_options options = {
            .size = sizeof options, .filter = filter.ops, .filter_arg = filter.arg};
        snprintf(address, sizeof address, "mock.test:%d", eddy_server_port(server));
        client->stream =
            eddy_connect(loop, kind == LINK_TO_NAME ? address : eddy_server_address(server),
                         &options, handlers_for(client), client);
    }
    if (!client->stream) {
        note_fault(link, -errno);
        close_server(link);
    }
}

static void open_link(eddy_loop *loop, struct link *link, enum link_kind kind)
{
    struct end *ends = link->ends;
    link->may_hide_cut = model.program.may_fail || is_on_libkqueue(loop);
    for (int i = 0; i < ENDS; i++)
        ends[i] = (struct end){.link = link,
                               .origin = &ends[i ^ 1],
                               .salt = roll(60000),
                               .reads = true,
                               .writes = true,
                               .ends_itself = !roll(4)};
    if (kind == LINK_RELAYED || kind == LINK_SPLICED)
        join_through_relay(loop, ends, kind == LINK_SPLICED);
    else if (kind == LINK_IN_MEMORY)
        join_in_memory(loop, ends);
    else if (kind >= LINK_TO_PORT)
        join_through_server(loop, link, kind);
    else
        join(loop, &ends[0], &ends[1], kind);
}

static bool any_end(bool (*test)(struct end *))
{
    bool found = false;
    for (unsigned i = 0; i < model.link_count * ENDS; i++)
        found |= test(&model.links[i / ENDS].ends[i % ENDS]);
    return found;
}

static bool let_read(struct end *end)
{
    if (end->stream && end->full && !end->ended && !end->partner) {
        end->paused = false;
        eddy_stream_resume(end->stream);
    } else {
        wind_down(end);
    }
    return end->stream != NULL;
}

static bool check_outcome(struct end *end)
{
    if (end->partner || !end->reads || end - end->link->ends >= 2)
        return false;
    bool whole = end->received == end->origin->written;
    EXPECT(whole || end->stopped_reading || end->link->loss_is_known);
    EXPECT(end->link->upset || (whole && (end->got_end || end->ends_itself)));
    return true;
}

static bool take_tick(eddy_loop *loop, eddy_ns max_wait)
{
    int result = eddy_tick(loop, max_wait);
    EXPECT(result >= 0 || model.program.may_fail);
    return result != 0;
}

/* An end that heard "full" is only ended after its `drain`. A lost event hangs this or spins it. */
static void run_to_the_end(eddy_loop *loop)
{
    model.actions_left = 0;
    for (unsigned ticks = 0; any_end(let_read); ticks++) {
        eddy_ns start = real_now();
        take_tick(loop, PATIENCE);
        bool is_stuck = real_now() - start >= PATIENCE || ticks == SPINNING_TICKS;
        if (is_stuck)
            eddy_dump(loop, stderr);
        EXPECT(!is_stuck);
    }
    /* A thread may still be loading a file for a stream that has gone. */
    while (strstr(dump_of(loop), "file operation"))
        take_tick(loop, PATIENCE);
    for (unsigned ticks = 0; take_tick(loop, 0); ticks++) {
        if (ticks == 20)
            eddy_dump(loop, stderr);
        EXPECT(ticks < 20);
    }
}

void run_stream_program(eddy_loop *loop, const struct stream_program *program)
{
    int file = model.file;
    if (!file) {
        spare_calls(true);
        file = open_temporary_file("");
        CHECK_EQ(write(file, pattern(0), FILE_SIZE), FILE_SIZE);
        mock_ipv4.addresses[0] = "127.0.0.1";
        spare_calls(false);
    }
    model = (struct stream_model){
        .program = *program, .random = program->seed, .actions_left = ACTIONS, .file = file};

    bool has_path = false;
    for (unsigned count = program->kind == LINK_KINDS ? 1 + roll(MOST_LINKS) : 1; count; count--) {
        enum link_kind kind = program->kind == LINK_KINDS ? roll(LINK_KINDS) : program->kind;
        if (kind == LINK_TO_PATH && has_path)
            kind = LINK_TO_PORT;
        has_path |= kind == LINK_TO_PATH;
        open_link(loop, &model.links[model.link_count++], kind);
    }
    while (model.actions_left) {
        act(NULL);
        if (!roll(3))
            take_tick(loop, 0);
    }
    if (program->before_ending)
        program->before_ending();
    run_to_the_end(loop);
    CHECK_OK(eddy_loop_free(model.idle_loop));
    /* libkqueue takes a socket's error, so that a reset reads as the end. */
    for (unsigned i = 0; i < model.link_count && is_on_libkqueue(loop); i++)
        model.links[i].loss_is_known |= model.links[i].upset;
    any_end(check_outcome);
    if (*shared_path)
        CHECK_OK(unlink(shared_path));
    *shared_path = '\0';
    if (has_path)
        remove_scratch_folder();
}
