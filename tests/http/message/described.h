/* All that the reader makes of a head, as text that a test or a fuzz target can compare. */
#ifndef TESTS_HTTP_MESSAGE_DESCRIBED_H
#define TESTS_HTTP_MESSAGE_DESCRIBED_H

#include "http/message/reader.h"
#include "http/message/syntax.h"

#include <inttypes.h>
#include <stdio.h>

static inline const char *or_none(const char *text)
{
    return text ? text : "(none)";
}

static inline void describe_taken(FILE *out, const eddy_http_reader *reader)
{
    const eddy_http_head *head = &reader->head;
    bool has_valid_host = head->is_host_checked ||
                          (head->host && eddy_http_is_authority(head->host, head->host_size));
    fprintf(out, "%s %d, %s %zu, %d %s, host %s %zu %d %d\n", or_none(head->method),
            head->method ? reader->parser.method : 0, or_none(head->target), head->target_size,
            head->status, or_none(head->reason), or_none(head->host), head->host_size,
            has_valid_host, head->repeats_host);
    fprintf(out, "%d %d %" PRIu64 " %" PRIu64 ", 1.%d %d%d%d%d%d%d\n", reader->stage, head->framing,
            head->length, reader->remaining, head->minor_version, head->has_length,
            head->has_expect, head->has_other_codings, head->keep_alive, head->says_close,
            head->offers_upgrade);
    const char *name, *value;
    for (size_t i = 0; eddy_http_fields_at(&reader->headers, i, &name, &value); i++)
        fprintf(out, "%s %u: %s %u\n", name, reader->headers.items[i].name.size, value,
                reader->headers.items[i].value.size);
}

/* With `needs_llhttp` the first byte comes alone, so that the head can't be taken as a plain one.
 */
static inline void describe_head(char *text, size_t size, const char *start, const char *end,
                                 eddy_http_expected expected, const eddy_http_limits *limits,
                                 bool needs_llhttp)
{
    eddy_http_reader reader = {0};
    eddy_http_reader_start(&reader, expected, limits);
    const char *at = start;
    if (needs_llhttp && at != end)
        eddy_http_read(&reader, &at, at + 1);
    bool is_taken = eddy_http_read(&reader, &at, end) == EDDY_HTTP_GOT_HEAD;
    FILE *out = fmemopen(text, size, "w");
    fprintf(out, "%td bytes\n", is_taken ? at - start : 0);
    if (is_taken)
        describe_taken(out, &reader);
    fclose(out);
    eddy_http_reader_free(&reader);
}

#endif
