/* Lines, length-prefixed messages and runs, on a pair in memory. tests/fuzz has the random form. */
#include "peer.h"

static eddy_stream *ends[2];
static char unfinished[32];

static void trace_message(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    trace("<%.*s>", (int)size, data);
    void (*const *react)(eddy_stream *) = arg;
    if (react)
        (*react)(stream);
}

static void trace_end(eddy_stream *stream, void *arg)
{
    trace("end");
}

static void trace_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    size_t size;
    const char *rest = eddy_stream_unfinished(stream, &size);
    snprintf(unfinished, sizeof unfinished, "%.*s", (int)size, rest);
    trace("%s", error == -EMSGSIZE ? "too-long" : error == -EPROTO ? "cut" : message);
}

static const eddy_stream_handlers tracing = {
    .size = sizeof tracing, .data = trace_message, .end = trace_end, .error = trace_error};

static struct record writer;

static eddy_stream *open_reader(eddy_loop *loop, void (*reaction)(eddy_stream *))
{
    static void (*react)(eddy_stream *);
    react = reaction;
    writer = (struct record){0};
    CHECK_OK(eddy_stream_pair(loop, ends));
    CHECK_OK(eddy_stream_set_handlers(ends[0], &recording, &writer));
    CHECK_OK(eddy_stream_set_handlers(ends[1], &tracing, reaction ? &react : NULL));
    return ends[1];
}

#define FEED(loop, text) feed(loop, text, sizeof(text) - 1)

static void feed(eddy_loop *loop, const char *data, size_t size)
{
    CHECK_GE(eddy_stream_write(ends[0], data, size), 0);
    CHECK_OK(eddy_run(loop));
}

static void end_input(eddy_loop *loop)
{
    eddy_stream_end(ends[0]);
    CHECK_OK(eddy_run(loop));
}

TEST(framing, lines_end_in_lf_or_crlf_wherever_reads_end)
{
    CHECK_OK(eddy_stream_read_lines(open_reader(loop, NULL), 3, 0));
    FEED(loop, "a\nb\r\n\nc");
    FEED(loop, "de\r");
    FEED(loop, "\n\r\nf\rg\n");
    end_input(loop);
    CHECK_TRACE("<a> <b> <> <cde> <> <f\rg> end");
}

TEST(framing, an_unended_last_line_is_an_error_unless_it_is_allowed)
{
    CHECK_OK(eddy_stream_read_lines(open_reader(loop, NULL), 0, 0));
    FEED(loop, "a\nhalf");
    end_input(loop);
    CHECK_TRACE("<a> cut");
    CHECK_STR(unfinished, "half");

    CHECK_OK(eddy_stream_read_lines(open_reader(loop, NULL), 0, EDDY_LINES_LAST_UNENDED));
    FEED(loop, "a\nlast");
    end_input(loop);
    CHECK_TRACE("<a> <last> end");
}

/* A shell's $(...) leaves a CRLF file so. */
TEST(framing, an_unended_last_line_loses_its_cr_as_the_others_do)
{
    CHECK_OK(eddy_stream_read_lines(open_reader(loop, NULL), 4, EDDY_LINES_LAST_UNENDED));
    FEED(loop, "a\r\nlast\r");
    end_input(loop);
    CHECK_TRACE("<a> <last> end");
}

TEST(framing, a_line_is_refused_at_its_first_byte_past_the_limit)
{
    CHECK_OK(eddy_stream_read_lines(open_reader(loop, NULL), 3, 0));
    FEED(loop, "abcd");
    CHECK_TRACE("too-long");
}

TEST(framing, at_least_delivers_no_more_than_its_limit)
{
    CHECK_OK(eddy_stream_read_at_least(open_reader(loop, NULL), 2, 4));
    FEED(loop, "a");
    FEED(loop, "bcdefghijk");
    CHECK_TRACE("<abcd> <efgh> <ijk>");
}

static void reply(eddy_stream *stream)
{
    CHECK_OK(eddy_stream_write(stream, "ok", 2));
}

TEST(framing, a_long_message_is_refused_at_once_and_earlier_replies_still_leave)
{
    CHECK_OK(eddy_stream_read_lines(open_reader(loop, reply), 3, 0));
    FEED(loop, "abc\nabcde");
    CHECK_TRACE("<abc> too-long");
    CHECK_STR(writer.text, "ok");
    CHECK_EQ(writer.error, -ECONNRESET);

    CHECK_OK(eddy_stream_read_prefixed(open_reader(loop, NULL), 8, 0, 0));
    FEED(loop, "\xff\xff\xff\xff\xff\xff\xff\xff");
    CHECK_TRACE("too-long");

    CHECK_EQ(eddy_stream_read_exactly(open_reader(loop, NULL), 11, 10), -EMSGSIZE);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("too-long");
}

TEST(framing, a_declared_length_takes_no_memory_until_its_bytes_come)
{
    CHECK_OK(eddy_stream_read_prefixed(open_reader(loop, NULL), 4, SIZE_MAX, 0));
    size_t before = live_bytes();
    FEED(loop, "\x7f\xff\xff\xffstart");
    CHECK_LE(live_bytes(), before + 2000);
}

TEST(framing, prefixes_come_in_either_order_and_may_count_themselves)
{
    eddy_stream *stream = open_reader(loop, NULL);
    CHECK_OK(eddy_stream_read_prefixed(stream, 2, 0, 0));
    FEED(loop, "\0\2hi\0\0\0");
    FEED(loop, "\3ab");
    FEED(loop, "c");
    CHECK_OK(eddy_stream_read_prefixed(stream, 3, 0,
                                       EDDY_PREFIX_LITTLE_ENDIAN | EDDY_PREFIX_COUNTS_ITSELF));
    FEED(loop, "\4\0\0x\2\0\0");
    CHECK_TRACE("<hi> <> <abc> <x> cut");
}

static void switch_format(eddy_stream *stream)
{
    static int step;
    if (++step == 1)
        CHECK_OK(eddy_stream_read_exactly(stream, 4, 0));
    else if (step == 2)
        CHECK_OK(eddy_stream_read_at_least(stream, 3, 0));
    else if (step == 3)
        CHECK_OK(eddy_stream_read_lines(stream, 0, 0));
    else
        eddy_stream_read_bytes(stream);
}

TEST(framing, a_handler_changes_it_from_the_next_byte_on)
{
    CHECK_OK(eddy_stream_read_lines(open_reader(loop, switch_format), 0, 0));
    FEED(loop, "$4\r\na\nbcde");
    FEED(loop, "fgh");
    FEED(loop, "line\nraw\nbytes");
    CHECK_TRACE("<$4> <a\nbc> <defgh> <line> <raw\nbytes>");
}

TEST(framing, a_pause_holds_the_next_message_of_the_same_read)
{
    eddy_stream *stream = open_reader(loop, eddy_stream_pause);
    CHECK_OK(eddy_stream_read_lines(stream, 0, 0));
    FEED(loop, "a\nb\nc");
    CHECK_TRACE("<a>");
    CHECK_OK(eddy_stream_unread(stream, "first\n", 6));
    for (int i = 0; i < 3; i++) {
        eddy_stream_resume(stream);
        CHECK_OK(eddy_run(loop));
    }
    CHECK_TRACE("<first> <b>");
    eddy_stream_read_bytes(stream);
    CHECK_OK(eddy_run(loop));
    CHECK_TRACE("<c>");
}

static size_t longest;

static void measure(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    CHECK(memcmp(data, pattern(0), size) == 0);
    longest = size;
}

TEST(framing, a_large_message_in_small_reads_is_copied_a_few_times_in_all)
{
    static const eddy_stream_handlers measuring = {.size = sizeof measuring, .data = measure};
    CHECK_OK(eddy_stream_set_handlers(open_reader(loop, NULL), &measuring, NULL));
    CHECK_OK(eddy_stream_read_exactly(ends[1], 4 * MB, 0));
    size_t before = allocation_count();
    for (size_t sent = 0; sent < 4 * MB; sent += 1024)
        feed(loop, pattern(sent), 1024);
    CHECK_EQ(longest, 4 * MB);
    CHECK_LE(allocation_count() - before, 30);
}

TEST(framing, bad_formats_are_refused)
{
    eddy_stream *stream = open_reader(loop, NULL);
    CHECK_EQ(eddy_stream_read_prefixed(stream, 9, 0, 0), -EINVAL);
    CHECK_EQ(eddy_stream_read_prefixed(stream, 0, 0, 0), -EINVAL);
    CHECK_EQ(eddy_stream_read_lines(stream, 0, EDDY_PREFIX_LITTLE_ENDIAN), -EINVAL);
    CHECK_EQ(eddy_stream_read_exactly(stream, 0, 0), -EINVAL);
    CHECK_OK(eddy_stream_pipe(stream, stream, 0));
    CHECK_EQ(eddy_stream_read_lines(stream, 0, 0), -EBUSY);
}

TEST_ONCE(excess, an_endless_message_is_cut_off_at_the_limit)
{
    static char filler[64 * 1024];
    memset(filler, 0x7f, sizeof filler);
    eddy_loop *loop = eddy_loop_new(NULL);
    for (int is_prefixed = 0; is_prefixed < 2; is_prefixed++) {
        struct socket_pair pair = open_socket_pair();
        struct record seen = {0};
        eddy_stream *stream = open_stream(loop, pair.near, &recording, &seen);
        CHECK_OK(is_prefixed ? eddy_stream_read_prefixed(stream, 4, 0, 0)
                             : eddy_stream_read_lines(stream, 0, 0));
        forget_peak();
        CHECK_LE(flood_socket(loop, pair.far, filler, sizeof filler, 1024 * MB), MB);
        CHECK_LE(peak_growth(), MB / 2);
        CHECK_EQ(seen.error, -EMSGSIZE);
        CHECK_EQ(seen.received, 0);
    }
    CHECK_OK(eddy_loop_free(loop));
}
