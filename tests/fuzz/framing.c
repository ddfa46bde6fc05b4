/* However the input is cut, paused and reframed, the messages are those of a plain reading of it.
 */
#include "fuzz.h"

enum kind {
    LINES,
    PREFIXED,
    EXACTLY,
    AT_LEAST,
    KINDS,
};

static struct {
    const char *at, *end;
    enum kind kind;
    size_t size, limit;
    unsigned options;
    int error;
    bool has_ended;
} plain;

static void choose_framing(eddy_stream *stream)
{
    plain.kind = choose(KINDS);
    plain.size = 1 + choose(plain.kind == PREFIXED ? 8 : 20);
    plain.limit = 20 + choose(200);
    plain.options = plain.kind == LINES ? choose(2) : 2 * choose(4);
    int result = plain.kind == LINES ? eddy_stream_read_lines(stream, plain.limit, plain.options)
                 : plain.kind == PREFIXED
                     ? eddy_stream_read_prefixed(stream, plain.size, plain.limit, plain.options)
                 : plain.kind == EXACTLY
                     ? eddy_stream_read_exactly(stream, plain.size, plain.limit)
                     : eddy_stream_read_at_least(stream, plain.size, plain.limit);
    REQUIRE(result == 0);
}

/* These return the error that is due, or 0 with the message's place and how far it reaches. */

static int find_line(size_t rest, size_t *size, size_t *reach)
{
    const char *feed = memchr(plain.at, '\n', rest);
    *size = feed ? (size_t)(feed - plain.at) : rest;
    *reach = *size + (feed != NULL);
    *size -= *size && plain.at[*size - 1] == '\r';
    return *size > plain.limit ? -EMSGSIZE : !feed && !plain.options ? -EPROTO : 0;
}

static int find_prefixed(size_t rest, size_t *size, size_t *reach)
{
    uint64_t length = 0;
    if (rest < plain.size)
        return -EPROTO;
    for (size_t i = 0; i < plain.size; i++)
        length |= (uint64_t)(unsigned char)plain.at[i]
                  << 8 * (plain.options & EDDY_PREFIX_LITTLE_ENDIAN ? i : plain.size - 1 - i);
    if (plain.options & EDDY_PREFIX_COUNTS_ITSELF &&
        __builtin_sub_overflow(length, plain.size, &length))
        return -EPROTO;
    *size = (size_t)length;
    *reach = plain.size + *size;
    return length > plain.limit ? -EMSGSIZE : *reach > rest ? -EPROTO : 0;
}

static int find_message(size_t *size, size_t *reach)
{
    size_t rest = (size_t)(plain.end - plain.at);
    if (plain.kind == LINES)
        return find_line(rest, size, reach);
    if (plain.kind == PREFIXED)
        return find_prefixed(rest, size, reach);
    *reach = *size = plain.size;
    return rest < plain.size ? -EPROTO : 0;
}

static void on_message(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    size_t expected, reach;
    REQUIRE(plain.at < plain.end && find_message(&expected, &reach) == 0);
    if (plain.kind == AT_LEAST) {
        REQUIRE(size >= expected && size <= plain.limit && size <= (size_t)(plain.end - plain.at));
        expected = reach = size;
    }
    const char *start = plain.kind == PREFIXED ? plain.at + plain.size : plain.at;
    plain.at += reach;
    if (!choose(3))
        choose_framing(stream);
    if (!choose(4))
        eddy_stream_pause(stream);
    REQUIRE(size == expected && memcmp(data, start, size) == 0);
}

static void on_end(eddy_stream *stream, void *arg)
{
    plain.has_ended = true;
    eddy_stream_end(stream);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    plain.error = error;
}

static void on_close(eddy_stream *stream, void *arg)
{
    *(eddy_stream **)arg = NULL;
}

void try_input(const char *text, size_t size)
{
    static const eddy_stream_handlers reader = {.size = sizeof reader,
                                                .data = on_message,
                                                .end = on_end,
                                                .error = on_error,
                                                .close = on_close};
    static const eddy_stream_handlers writer = {.size = sizeof writer, .close = on_close};
    take_choices(&text, &size);
    memset(&plain, 0, sizeof plain);
    plain.at = text;
    plain.end = text + size;
    eddy_loop *loop = new_loop();
    eddy_stream *ends[2];
    REQUIRE(eddy_stream_pair(loop, ends) == 0);
    eddy_stream_set_handlers(ends[0], &writer, &ends[0]);
    eddy_stream_set_handlers(ends[1], &reader, &ends[1]);
    choose_framing(ends[1]);
    while (ends[1]) {
        size_t part = size ? choose_split(size) : 0;
        eddy_stream_write(ends[0], text, part);
        text += part;
        size -= part;
        if (!size)
            eddy_stream_end(ends[0]);
        eddy_stream_resume(ends[1]);
        REQUIRE(eddy_tick(loop, 0) >= 0);
    }
    size_t length, reach;
    REQUIRE(plain.has_ended == (plain.at == plain.end));
    REQUIRE(plain.error == (plain.has_ended ? 0 : find_message(&length, &reach)));
    REQUIRE(eddy_loop_free(loop) == 0);
}
