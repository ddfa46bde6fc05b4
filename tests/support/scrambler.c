#include "scrambler.h"

#include "test.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>

enum {
    /* A record is two bytes of length and its data. These lengths have other meanings. */
    RECORD_END = 0,
    RECORD_HELLO = 0xfffe,
    RECORD_WELCOME = 0xffff,
    LONGEST_RECORD = 20000,
    MOST_BUFFERED = 150000,
};

/* It comes from malloc(), so that tests of the library's allocations don't see it. */
struct bytes {
    unsigned char *data;
    size_t start, end;
};

struct state {
    eddy_filter *filter;
    struct bytes input, output;
    uint64_t random;
    unsigned char sent, received;
    eddy_timer timer;
    bool is_ready, has_input_ended, must_end, has_sent_end;
};

static size_t size_of(const struct bytes *bytes)
{
    return bytes->end - bytes->start;
}

static void add(struct bytes *bytes, const void *data, size_t size)
{
    if (bytes->start)
        memmove(bytes->data, bytes->data + bytes->start, size_of(bytes));
    *bytes = (struct bytes){bytes->data, 0, size_of(bytes)};
    unsigned char *larger = realloc(bytes->data, bytes->end + size + 1);
    CHECK(larger);
    memcpy(larger + bytes->end, data, size);
    *bytes = (struct bytes){larger, 0, bytes->end + size};
}

/* The key changes with each record, so that one that is lost or repeated spoils the rest. */
__attribute__((no_sanitize("address", "undefined", "thread"))) static void
scramble(unsigned char *data, size_t size, unsigned char *count)
{
    uint64_t key = (uint64_t)(++*count | 0x80) * UINT64_C(0x0101010101010101);
    size_t at = 0;
    for (uint64_t word; at + sizeof word <= size; at += sizeof word) {
        __builtin_memcpy(&word, data + at, sizeof word);
        word ^= key;
        __builtin_memcpy(data + at, &word, sizeof word);
    }
    for (; at < size; at++)
        data[at] ^= (unsigned char)key;
}

static void write_length(struct state *state, size_t length)
{
    unsigned char prefix[] = {(unsigned char)(length >> 8), (unsigned char)length};
    eddy_stream_write(eddy_filter_below(state->filter), prefix, sizeof prefix);
}

static void write_records(struct state *state)
{
    struct bytes *output = &state->output;
    while (size_of(output)) {
        size_t size =
            1 + random_below(&state->random, random_below(&state->random, 2) ? 30 : LONGEST_RECORD);
        size = size < size_of(output) ? size : size_of(output);
        scramble(output->data + output->start, size, &state->sent);
        write_length(state, size);
        eddy_stream_write(eddy_filter_below(state->filter), output->data + output->start, size);
        output->start += size;
    }
}

static void go_on(eddy_loop *loop, eddy_timer timer, void *arg)
{
    struct state *state = arg;
    if (size_of(&state->output)) {
        write_records(state);
        eddy_filter_resume_output(state->filter);
    } else if (state->has_sent_end) {
        eddy_stream_end(eddy_filter_below(state->filter));
        return;
    } else if (state->must_end) {
        state->has_sent_end = true;
        write_length(state, RECORD_END);
    }
    if (state->must_end)
        eddy_restart_timer(loop, timer, 0);
}

static int go_on_later(struct state *state)
{
    eddy_loop *loop = eddy_stream_loop(eddy_filter_below(state->filter));
    if (!eddy_restart_timer(loop, state->timer, 0))
        state->timer = eddy_add_timer(loop, 0, go_on, state);
    return state->timer ? 0 : -ENOMEM;
}

/* Small pieces go down at once, as they do with most real filters. */
static ssize_t take_output(eddy_filter *filter, void *arg, const struct iovec *pieces, size_t count)
{
    struct state *state = arg;
    CHECK(state->is_ready && !state->must_end);
    size_t before = size_of(&state->output);
    for (size_t i = 0; i < count && size_of(&state->output) < MOST_BUFFERED; i++) {
        size_t room = MOST_BUFFERED - size_of(&state->output);
        add(&state->output, pieces[i].iov_base,
            pieces[i].iov_len < room ? pieces[i].iov_len : room);
    }
    ssize_t taken = (ssize_t)(size_of(&state->output) - before);
    if (size_of(&state->output) < 2000)
        write_records(state);
    else if (go_on_later(state))
        return -ENOMEM;
    return taken;
}

static int end_output(eddy_filter *filter, void *arg)
{
    struct state *state = arg;
    CHECK(!state->must_end);
    state->must_end = true;
    return go_on_later(state);
}

static size_t unsent(eddy_filter *filter, void *arg)
{
    return size_of(&((struct state *)arg)->output);
}

static int read_records(eddy_filter *filter, void *arg)
{
    struct state *state = arg;
    struct bytes *input = &state->input;
    for (int result = 0; !result && !state->has_input_ended && size_of(input) >= 2;) {
        unsigned char *record = input->data + input->start;
        size_t length = (size_t)record[0] << 8 | record[1],
               size = length < RECORD_HELLO ? length : 0;
        if (size > LONGEST_RECORD || state->is_ready != (length < RECORD_HELLO))
            return eddy_fail(EPROTO, "the peer doesn't scramble");
        if (size_of(input) < 2 + size)
            break;
        input->start += 2 + size;
        if (length == RECORD_HELLO) {
            write_length(state, RECORD_WELCOME);
        } else if (length == RECORD_WELCOME) {
            state->is_ready = true;
            eddy_filter_ready(filter);
        } else if (length == RECORD_END) {
            state->has_input_ended = true;
            eddy_filter_deliver_end(filter);
        } else {
            scramble(record + 2, size, &state->received);
            result = eddy_filter_deliver(filter, record + 2, size);
        }
    }
    return 0;
}

static int take_input(eddy_filter *filter, void *arg, const char *data, size_t size)
{
    add(&((struct state *)arg)->input, data, size);
    return read_records(filter, arg);
}

static int refuse_early_end(eddy_filter *filter, void *arg)
{
    return eddy_fail(ECONNRESET, "the connection ended before the scrambler's last record");
}

static int open_scrambler(eddy_filter *filter, void *arg, void *options)
{
    struct state *state = arg;
    struct scrambling how = options ? *(struct scrambling *)options : (struct scrambling){0};
    *state = (struct state){.filter = filter, .random = 1 + how.below, .is_ready = how.is_one_way};
    if (how.below-- && !eddy_stream_push_filter(eddy_filter_below(filter), &scrambler, &how))
        return -errno;
    if (how.is_one_way)
        return 0;
    write_length(state, RECORD_HELLO);
    return EDDY_FILTER_HANDSHAKE;
}

static void close_scrambler(eddy_filter *filter, void *arg, bool is_whole)
{
    struct state *state = arg;
    CHECK(!is_whole || !size_of(&state->output));
    if (is_whole && !state->has_sent_end)
        write_length(state, RECORD_END);
    eddy_cancel_timer(eddy_stream_loop(eddy_filter_below(filter)), state->timer);
    free(state->input.data);
    free(state->output.data);
}

const eddy_filter_ops scrambler = {
    .size = sizeof scrambler,
    .name = "scrambler",
    .state_size = sizeof(struct state),
    .open = open_scrambler,
    .receive = take_input,
    .receive_end = refuse_early_end,
    .resume = read_records,
    .send = take_output,
    .send_end = end_output,
    .unsent = unsent,
    .close = close_scrambler,
};

bool is_filtered(void)
{
    const char *choice = getenv("EDDY_TEST_FILTERS");
    return choice && *choice && strcmp(choice, "0") != 0;
}

const struct tls_filter *tls_filter;

static bool is_tls(void)
{
    const char *choice = getenv("EDDY_TEST_FILTERS");
    return choice && strcmp(choice, "tls") == 0;
}

void prepare_test_filter(void)
{
    if (is_tls() && !tls_filter)
        skip_test("this program was built without TLS");
    if (is_tls())
        tls_filter->prepare();
}

void require_no_filters(const char *why)
{
    if (is_filtered())
        skip_test("it needs the bare socket, for %s", why);
}

struct test_filter test_filter(enum filter_role role)
{
    static struct scrambling stacked = {.below = 1};
    const char *choice = is_filtered() ? getenv("EDDY_TEST_FILTERS") : NULL;
    if (!choice)
        return (struct test_filter){0};
    if (is_tls())
        return tls_filter->as_filter(role);
    CHECK(strcmp(choice, "1") == 0 || strcmp(choice, "2") == 0);
    return (struct test_filter){&scrambler, *choice == '2' ? &stacked : NULL};
}

int push_test_filter(eddy_stream *stream, enum filter_role role)
{
    if (is_tls())
        return tls_filter->start(stream, role);
    struct test_filter filter = test_filter(role);
    return !filter.ops || eddy_stream_push_filter(stream, filter.ops, filter.arg) ? 0 : -errno;
}

int add_test_filter(eddy_server *server)
{
    if (is_tls())
        return tls_filter->serve(server);
    struct test_filter filter = test_filter(AS_SERVER);
    return filter.ops ? eddy_server_add_filter(server, filter.ops, filter.arg, NULL) : 0;
}

static void ignore_error(eddy_stream *stream, int error, const char *message, void *arg)
{
}

int relay_through_test_filter(eddy_loop *loop, int fd, enum filter_role role)
{
    static const eddy_stream_handlers quiet = {.size = sizeof quiet, .error = ignore_error};
    if (!is_filtered())
        return fd;
    struct socket_pair pair = open_tcp_pair();
    eddy_stream *streams[2];
    for (int i = 0; i < 2; i++) {
        int own = hand_over(i ? pair.far : fd);
        setsockopt(own, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        CHECK((streams[i] = eddy_stream_open(loop, own, EDDY_STREAM_DUPLEX, &quiet, NULL)));
        eddy_stream_reference(streams[i], false);
    }
    CHECK_OK(push_test_filter(streams[0], role));
    CHECK_OK(eddy_stream_pipe(streams[0], streams[1], 0));
    CHECK_OK(eddy_stream_pipe(streams[1], streams[0], 0));
    return pair.near;
}
