/* Requests that llhttp alone would refuse, though curl, a browser or RFC 9112 allows them. */
#include "http/message/reader.h"
#include "support/test.h"

#define POST    "POST / HTTP/1.1\r\nHost: h\r\n"
#define CHUNKED POST "Transfer-Encoding: chunked\r\n\r\n"

/* Returns the target and the body, or the status of the refusal. */
static const char *read_request(const char *text, size_t step)
{
    static const eddy_http_limits limits = {32, 128, 8, 64};
    static char result[256];
    eddy_http_reader reader = {0};
    eddy_http_reader_start(&reader, EDDY_HTTP_A_REQUEST, &limits);
    const char *at = text, *end = text + strlen(text);
    eddy_http_event event = EDDY_HTTP_GOT_NOTHING;
    while (event != EDDY_HTTP_GOT_END && event != EDDY_HTTP_GOT_FAULT) {
        const char *stop = (size_t)(end - at) > step ? at + step : end;
        event = at == end ? eddy_http_read_end(&reader) : eddy_http_read(&reader, &at, stop);
        if (event == EDDY_HTTP_GOT_HEAD)
            snprintf(result, sizeof result, "%s ", reader.head.target);
        if (event == EDDY_HTTP_GOT_BODY)
            strncat(result, reader.piece, reader.piece_size);
    }
    if (event == EDDY_HTTP_GOT_FAULT)
        snprintf(result, sizeof result, "%d", reader.fault.status);
    else
        CHECK(at == end && reader.head.keep_alive);
    eddy_http_reader_free(&reader);
    return result;
}

static void check_request(const char *text, const char *expected)
{
    for (size_t step = 1; step <= strlen(text); step++)
        if (strcmp(read_request(text, step), expected) != 0)
            FAIL("in steps of %zu, got \"%s\" from:\n%s", step, read_request(text, step), text);
}

TEST_ONCE(requests, with_one_meaning_are_taken)
{
    check_request("GET /\xc3\xa9?n=Zo\xc3\xab HTTP/1.1\r\n\r\n", "/\xc3\xa9?n=Zo\xc3\xab ");
    check_request("GET http://h/\xff HTTP/1.1\r\nA:\t\xff\r\n\r\n", "http://h/\xff ");
    check_request("GET /[a]|{b}^`\\\"<%>?|{%} HTTP/1.1\r\n\r\n", "/[a]|{b}^`\\\"<%>?|{%} ");
    check_request(POST "Content-Length:\t2\t \r\n\r\nab", "/ ab");
    check_request(POST "Transfer-Encoding:\tchunked\t\r\n\r\n1\r\na\r\n0\r\n\r\n", "/ a");
    check_request(POST "Content-Length: 2, 2\r\ncontent-length:2\r\n\r\nab", "/ ab");
    check_request(POST "Transfer-Encoding: ,chunked,\r\n\r\n1\r\na\r\n0\r\n\r\n", "/ a");
    check_request("x.Y-1 /a HTTP/1.1\r\nContent-Length: 1\r\n\r\nb", "/a b");
    check_request(CHUNKED "1;a=b;c=d\r\na\r\n0;e;f\r\n\r\n", "/ a");
    check_request(CHUNKED "1 ;\ta = \"\\\";\" ; b\r\na\r\n0\r\nT:\tv\t\r\n\r\n", "/ a");
    check_request(CHUNKED "000000000000000000A\r\n0123456789\r\n0\r\n\r\n", "/ 0123456789");
}

TEST_ONCE(requests, get_no_other_leniency_on_the_way)
{
    static const char *const texts[] = {
        "GET /\xff\x7f HTTP/1.1\r\n\r\n",
        "GET /\xff\ta HTTP/1.1\r\n\r\n",
        "GET /\xff HTTP/1.1\n\n",
        "GET /\xff HTTP/1.1\r\n\xff: a\r\n\r\n",
        "GET /\xff HTTP/1.1\r\nA: b\r\n\tc\r\n\r\n",
        POST "Content-Length: 1\t1\r\n\r\na",
        POST "Content-Length\t: 1\r\n\r\na",
        POST "Content-Length: 1\t\r\nContent-Length: 2\r\n\r\na",
        POST "Transfer-Encoding: chunked\t\r\nContent-Length: 5\r\n\r\n0\r\n\r\n",
        POST "Transfer-Encoding: chunked\tx\r\n\r\n0\r\n\r\n",
        CHUNKED "1 \r\na\r\n0\r\n\r\n",
        CHUNKED "1;\r\na\r\n0\r\n\r\n",
        CHUNKED "1;a\x01\r\na\r\n0\r\n\r\n",
        CHUNKED "1 1\r\na\r\n0\r\n\r\n",
    };
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        check_request(texts[i], "400");
}

TEST_ONCE(requests, keep_to_the_limits)
{
    char text[200] = "GET /";
    memset(text + 5, 0xff, 190);
    check_request(text, "414");
    snprintf(text + 40, 100, " HTTP/1.1\r\n\r\n");
    check_request(text, "414");
    memset(text, '\n', 190);
    check_request(text, "431");
}
