/*
 * The reader alone, which is far quicker than a connection: a line of choices, and then a message.
 * Splitting must change nothing, and what is taken must end where measure() says.
 */
#include "../http/message/described.h"
#include "wire.h"

#include "http/message/reader.h"

static const eddy_http_limits limits = {64, 512, 8, 64};

struct result {
    bool is_whole, has_other_codings;
    const char *end;
    uint32_t body_sum, field_sum;
};

static uint32_t sum_of(uint32_t sum, const eddy_http_fields *fields)
{
    const char *name, *value;
    for (size_t i = 0; eddy_http_fields_at(fields, i, &name, &value); i++) {
        REQUIRE(*name && !strpbrk(name, " \t\r\n:") && !strpbrk(value, "\r\n"));
        sum = add_to_sum(add_to_sum(sum, name, strlen(name)), value, strlen(value));
    }
    return sum;
}

static struct result read_message(const char *at, const char *end, eddy_http_expected expected,
                                  bool is_split)
{
    eddy_http_reader reader = {0};
    eddy_http_reader_start(&reader, expected, &limits);
    struct result result = {0};
    eddy_http_event event = EDDY_HTTP_GOT_NOTHING;
    while (event != EDDY_HTTP_GOT_END && event != EDDY_HTTP_GOT_FAULT) {
        const char *stop = is_split ? at + choose_split((size_t)(end - at)) : end;
        event = at == end ? eddy_http_read_end(&reader) : eddy_http_read(&reader, &at, stop);
        REQUIRE(at <= stop);
        if (event == EDDY_HTTP_GOT_BODY)
            result.body_sum = add_to_sum(result.body_sum, reader.piece, reader.piece_size);
    }
    result.is_whole = event == EDDY_HTTP_GOT_END;
    result.has_other_codings = reader.head.has_other_codings;
    result.end = at;
    if (result.is_whole)
        result.field_sum = sum_of(sum_of(0, &reader.headers), &reader.trailers);
    else
        REQUIRE(reader.fault.status >= 400 && reader.fault.reason);
    eddy_http_reader_free(&reader);
    return result;
}

/* A head that comes in one piece may bypass llhttp, which must make no difference. */
static void compare_with_llhttp(const char *text, const char *end, eddy_http_expected expected)
{
    static char whole[8192], split[8192];
    describe_head(whole, sizeof whole, text, end, expected, &limits, false);
    describe_head(split, sizeof split, text, end, expected, &limits, true);
    REQUIRE(strcmp(whole, split) == 0);
}

void try_input(const char *text, size_t size)
{
    take_choices(&text, &size);
    bool is_request = strncmp(text, "HTTP", 4) != 0;
    eddy_http_expected expected = is_request ? EDDY_HTTP_A_REQUEST : EDDY_HTTP_A_RESPONSE;
    compare_with_llhttp(text, text + size, expected);
    struct result whole = read_message(text, text + size, expected, false);
    struct result split = read_message(text, text + size, expected, true);
    REQUIRE(whole.is_whole == split.is_whole);
    /* The server and the client each refuse other codings. */
    if (!whole.is_whole || whole.has_other_codings)
        return;
    REQUIRE(whole.end == split.end && whole.body_sum == split.body_sum &&
            whole.field_sum == split.field_sum);
    struct message message = measure(text, text + size, is_request ? A_REQUEST : A_RESPONSE);
    REQUIRE(message.verdict == IS_WHOLE && message.end == whole.end &&
            message.body_sum == whole.body_sum);
}
