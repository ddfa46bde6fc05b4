/* The short cuts for plain text, against the ways that they bypass. */
#include "described.h"
#include "http/message/date.h"
#include "http/message/outgoing.h"
#include "support/test.h"

#include <stdlib.h>
#include <strings.h>
#include <time.h>

static const eddy_http_limits limits = {24, 128, 4, 64};

static const char *const heads[] = {
    "GET / HTTP/1.0\r\n\r\n",
    "OPTIONS /longer/than/a/block?ab HTTP/1.1\r\nHost: a-1.b:80\r\nX_1: \r\n\r\nGET",
    "POST / HTTP/1.1\r\nContent-Length: 10\r\nConnection: close\r\nA: b\r\nC: d e\r\n\r\n",
    "PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\nXontent-Length: 1\r\n\r\n",
    "HTTP/1.1 200 OK\r\nContent-Length: 1\r\nXontent-Length: 2\r\n\r\n",
    "HTTP/1.1 304 \r\nTransfer-Encoding: chunked\r\n\r\n",
};

static eddy_http_expected kind_of(const char *head)
{
    return strncmp(head, "HTTP", 4) == 0 ? EDDY_HTTP_A_RESPONSE : EDDY_HTTP_A_REQUEST;
}

/* The copy has the exact size, so that a sanitizer sees any read beyond it. */
static void compare(const char *text, size_t size, eddy_http_expected expected)
{
    char whole[1024], split[1024], *copy = memcpy(malloc(size), text, size);
    describe_head(whole, sizeof whole, copy, copy + size, expected, &limits, false);
    describe_head(split, sizeof split, copy, copy + size, expected, &limits, true);
    if (strcmp(whole, split) != 0)
        FAIL("%.*s\nis read as\n%s\nand by llhttp as\n%s", (int)size, text, whole, split);
    free(copy);
}

TEST_ONCE(plain, heads_are_read_as_by_llhttp_whatever_byte_is_changed)
{
    for (size_t i = 0; i < sizeof heads / sizeof *heads; i++) {
        size_t size = strlen(heads[i]);
        eddy_http_reader reader = {0};
        eddy_http_reader_start(&reader, kind_of(heads[i]), &limits);
        CHECK(eddy_http_read_plain_head(&reader, heads[i], heads[i] + size));
        eddy_http_reader_free(&reader);
        for (size_t at = 0; at < size; at++) {
            compare(heads[i], at + 1, reader.expected);
            char text[128];
            memcpy(text, heads[i], size);
            /* Beyond ASCII, all bytes are alike to the grammar. */
            for (int byte = 0; byte < 256; byte += byte < 128 ? 1 : 13) {
                text[at] = (char)byte;
                compare(text, size, reader.expected);
            }
        }
    }
}

TEST_ONCE(plain, heads_keep_to_the_limits)
{
    for (int size = 0; size < 120; size++) {
        char text[256];
        compare(text, (size_t)sprintf(text, "GET /%0*d HTTP/1.0\r\n\r\n", size, 0),
                EDDY_HTTP_A_REQUEST);
        compare(text, (size_t)sprintf(text, "GET / HTTP/1.0\r\nA: %0*d\r\n\r\n", size, 0),
                EDDY_HTTP_A_REQUEST);
        compare(text,
                (size_t)sprintf(text, "HTTP/1.1 200 OK\r\nContent-Length: 9%0*d\r\n\r\n", size, 0),
                EDDY_HTTP_A_RESPONSE);
    }
    static const char five[] = "GET / HTTP/1.0\r\nA: 1\r\nB: 2\r\nC: 3\r\nD: 4\r\nE: 5\r\n\r\n";
    compare(five, strlen(five), EDDY_HTTP_A_REQUEST);
}

static void check_outgoing(const char *text)
{
    eddy_http_outgoing fields = {0};
    CHECK_EQ(eddy_http_outgoing_add(&fields, text, "value") == 0, eddy_http_is_token(text));
    CHECK_EQ(eddy_http_outgoing_add(&fields, "Name", text) == 0, eddy_http_is_value(text));
    eddy_http_buffer_free(&fields.lines);
}

TEST_ONCE(plain, outgoing_headers_are_checked_in_every_byte)
{
    static const char bytes[] = "\x01\t\n\r\x1f ,-:@[`{\x7f\x80\xad\xc1";
    for (size_t size = 1; size <= 34; size++) {
        for (size_t i = 0; i < size * strlen(bytes); i++) {
            char text[40] = {0};
            memset(text, 'a', size);
            text[i % size] = bytes[i / size];
            check_outgoing(text);
        }
    }
}

TEST_ONCE(plain, words_are_equal_only_up_to_letter_case)
{
    for (size_t i = 0; i < (size_t)17 * 255; i++) {
        char text[] = "Transfer-Encoding";
        text[i % 17] = (char)(1 + i / 17);
        bool is_equal = strcasecmp(text, "transfer-encoding") == 0;
        CHECK_EQ(eddy_http_equals(text, 17, "transfer-encoding"), is_equal);
        CHECK_EQ(eddy_http_part_equals(text, "tRansfer", 8) &&
                     eddy_http_part_equals(text + 8, "-enc", 4),
                 strncasecmp(text, "transfer-enc", 12) == 0);
    }
}

TEST_ONCE(plain, dates_are_written_as_by_strftime)
{
    for (time_t time = 0; time < INT32_MAX - 7654321; time += 7654321) {
        char ours[EDDY_HTTP_DATE_SIZE], theirs[64];
        eddy_http_format_date(ours, time);
        strftime(theirs, sizeof theirs, "%a, %d %b %Y %T GMT", gmtime_r(&time, &(struct tm){0}));
        CHECK_STR(ours, theirs);
    }
}

TEST_ONCE(plain, dates_are_read_whatever_the_size_of_time_t)
{
    int64_t time;
    CHECK(eddy_http_parse_date("Wed, 29 Feb 2040 00:00:01 GMT", 0, &time));
    CHECK_EQ(time, INT64_C(2214086401));
    CHECK(eddy_http_parse_date("Fri, 31 Dec 9999 23:59:59 GMT", 0, &time));
    CHECK_EQ(time, INT64_C(253402300799));
    CHECK(!eddy_http_parse_date("Mon, 29 Feb 2100 00:00:00 GMT", 0, &time));
    CHECK(!eddy_http_parse_date("Mon, 00 Feb 2100 00:00:00 GMT", 0, &time));
}
