/* What a head means once it has been parsed, and whether it is as strict as RFC 9112 asks. */
#include "reader.h"

#include "syntax.h"

/* What the fields say, before it is weighed. */
typedef struct mentions {
    bool is_request, close, keep_alive;
    unsigned codings;
    bool ends_chunked;
} mentions;

/* These two terminate the line's parts, and return where the next line starts, or 0. */
static size_t take_request_line(eddy_http_reader *reader)
{
    char *text = reader->headers.text.data;
    eddy_http_slice target = reader->target;
    char *rest = text + target.at + target.size;
    size_t next = target.at + target.size + sizeof " HTTP/1.1\r\n" - 1;
    if (next > reader->headers.text.size || text[target.at - 2] == ' ' ||
        memcmp(rest, " HTTP/", 6) != 0 || memcmp(rest + 9, "\r\n", 2) != 0)
        return 0;
    text[target.at - 1] = *rest = '\0';
    reader->head.method = text;
    reader->head.target = text + target.at;
    reader->head.target_size = target.size;
    return next;
}

static size_t take_status_line(eddy_http_reader *reader)
{
    char *text = reader->headers.text.data;
    size_t code_end = sizeof "HTTP/1.1 200" - 1;
    size_t size = eddy_http_span(text, EDDY_HTTP_VALUE_CHAR);
    if (size < code_end || text[size] != '\r' || text[size + 1] != '\n' ||
        (size > code_end && text[code_end] != ' ') || reader->parser.status_code < 100)
        return 0;
    text[size] = '\0';
    reader->head.status = reader->parser.status_code;
    reader->head.reason = text + code_end + (size > code_end);
    return size + 2;
}

static void note_connection(const char *value, size_t size, mentions *found, eddy_http_head *head)
{
    /* What browsers send needs no search. */
    if (eddy_http_equals(value, size, "keep-alive")) {
        found->keep_alive = true;
        return;
    }
    found->close |= eddy_http_list_has(value, "close");
    found->keep_alive |= eddy_http_list_has(value, "keep-alive");
    head->offers_upgrade |= eddy_http_list_has(value, "upgrade");
}

static void note_codings(const char *value, size_t size, mentions *found, eddy_http_head *head)
{
    for (; found->is_request && (*value == ',' || eddy_http_is_blank(*value)); size--)
        value++;
    const char *comma = strrchr(value, ','), *last = comma ? comma + 1 : value;
    found->ends_chunked = eddy_http_list_has(last, "chunked");
    head->has_other_codings |= found->codings++ || !eddy_http_equals(value, size, "chunked");
}

static mentions scan_fields(const eddy_http_fields *fields, eddy_http_head *head, bool is_request)
{
    mentions found = {.is_request = is_request};
    for (uint32_t i = 0; i < fields->count; i++) {
        eddy_http_field field = fields->items[i];
        const char *name = eddy_http_fields_text(fields, field.name);
        const char *value = eddy_http_fields_text(fields, field.value);
        if (eddy_http_equals(name, field.name.size, "host")) {
            head->repeats_host = head->host != NULL;
            head->host = value;
            head->host_size = field.value.size;
        } else if (eddy_http_equals(name, field.name.size, "connection")) {
            note_connection(value, field.value.size, &found, head);
        } else if (eddy_http_equals(name, field.name.size, "expect")) {
            head->has_expect = true;
        } else if (eddy_http_equals(name, field.name.size, "transfer-encoding")) {
            note_codings(value, field.value.size, &found, head);
        }
    }
    return found;
}

/* RFC 9112, section 6.3. */
static bool choose_framing(eddy_http_reader *reader, mentions *found)
{
    eddy_http_head *head = &reader->head;
    bool is_request = reader->expected == EDDY_HTTP_A_REQUEST, has_codings = found->codings > 0;
    if (!is_request && (reader->expected == EDDY_HTTP_A_RESPONSE_TO_HEAD ||
                        !eddy_http_status_has_body(head->status))) {
        head->framing = EDDY_HTTP_NO_BODY;
        /* A server that is so unsure of its framing may send a body all the same. */
        found->close |=
            head->status == 204 ? has_codings || head->length : has_codings && head->has_length;
        return true;
    }
    if (has_codings && head->has_length)
        return eddy_http_reader_refuse(reader, 400, "both Content-Length and Transfer-Encoding");
    if (has_codings && !head->minor_version)
        return eddy_http_reader_refuse(reader, 400, "HTTP/1.0 has no Transfer-Encoding");
    if (has_codings && !found->ends_chunked && is_request)
        return eddy_http_reader_refuse(reader, 400, "the last transfer coding isn't chunked");

    if (found->ends_chunked)
        head->framing = EDDY_HTTP_BY_CHUNKS;
    else if (head->has_length || is_request)
        head->framing = head->length ? EDDY_HTTP_BY_LENGTH : EDDY_HTTP_NO_BODY;
    else
        head->framing = EDDY_HTTP_BY_CLOSE;
    return true;
}

bool eddy_http_understand_head(eddy_http_reader *reader)
{
    eddy_http_head *head = &reader->head;
    size_t fields_at = reader->expected == EDDY_HTTP_A_REQUEST ? take_request_line(reader)
                                                               : take_status_line(reader);
    if (!fields_at)
        return eddy_http_reader_refuse(reader, 400, "the first line is malformed");
    if (reader->parser.http_major != 1)
        return eddy_http_reader_refuse(reader, 505, "the version isn't HTTP/1.x");
    if (!eddy_http_fields_seal(&reader->headers, fields_at))
        return eddy_http_reader_refuse(reader, 400, "a header line is malformed");

    head->minor_version = reader->parser.http_minor > 0;
    head->has_length = reader->parser.flags & F_CONTENT_LENGTH;
    head->length = reader->parser.content_length;
    return eddy_http_understand_fields(reader);
}

bool eddy_http_understand_fields(eddy_http_reader *reader)
{
    eddy_http_head *head = &reader->head;
    mentions found = scan_fields(&reader->headers, head, reader->expected == EDDY_HTTP_A_REQUEST);
    if (!choose_framing(reader, &found))
        return false;
    head->says_close = found.close || !(head->minor_version || found.keep_alive);
    head->keep_alive = !head->says_close && head->framing != EDDY_HTTP_BY_CLOSE;

    reader->remaining = head->framing == EDDY_HTTP_BY_CLOSE ? UINT64_MAX : head->length;
    reader->stage = head->framing == EDDY_HTTP_NO_BODY     ? EDDY_HTTP_AT_END
                    : head->framing == EDDY_HTTP_BY_CHUNKS ? EDDY_HTTP_IN_CHUNK_LINE
                                                           : EDDY_HTTP_IN_DATA;
    return true;
}
