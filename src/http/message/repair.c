#include "repair.h"

#include "syntax.h"

typedef struct span {
    const char *at, *end;
} span;

typedef struct rewriter {
    eddy_http_repair *repair;
    char *out;
    uint64_t length;
    bool has_length, has_plain_length, has_body;
    /* The last coding so far. */
    bool ends_chunked;
} rewriter;

/* Returns the size of the line end that the first `size` bytes end with: 2, 1 or 0. */
static size_t line_end_size(const char *text, size_t size)
{
    if (!size || text[size - 1] != '\n')
        return 0;
    return size > 1 && text[size - 2] == '\r' ? 2 : 1;
}

/* A script that writes CRLF in text mode, on Windows, gives every line a second CR. */
static bool ends_in_text_mode(const char *text, size_t size)
{
    static const char ending[] = "\r\r\n\r\r\n";
    return size >= strlen(ending) &&
           memcmp(text + size - strlen(ending), ending, strlen(ending)) == 0;
}

int eddy_http_gather(eddy_http_buffer *text, const char **at, const char *end, bool unfolds)
{
    while (*at != end) {
        size_t fold =
            unfolds && eddy_http_is_blank(**at) ? line_end_size(text->data, text->size) : 0;
        if (fold)
            memset(text->data + text->size - fold, ' ', fold);
        const char *line_end = memchr(*at, '\n', (size_t)(end - *at));
        const char *next = line_end ? line_end + 1 : end;
        if (eddy_http_buffer_add(text, *at, (size_t)(next - *at)))
            return -ENOMEM;
        *at = next;
        size_t before = text->size - line_end_size(text->data, text->size);
        if (line_end && (!before || text->data[before - 1] == '\n' ||
                         (unfolds && ends_in_text_mode(text->data, text->size))))
            return 1;
    }
    return 0;
}

static size_t size_of(span text)
{
    return (size_t)(text.end - text.at);
}

static bool says(span text, const char *word)
{
    return eddy_http_equals(text.at, size_of(text), word);
}

/* A CR that ends no line counts as a space (RFC 9112, section 2.2). */
static span trimmed(span text)
{
    while (text.at < text.end && (eddy_http_is_blank(*text.at) || *text.at == '\r'))
        text.at++;
    while (text.at < text.end && (eddy_http_is_blank(text.end[-1]) || text.end[-1] == '\r'))
        text.end--;
    return text;
}

/* Takes what comes before the next `mark`, or all. After the last part, `text->at` is NULL. */
static span take_until(span *text, char mark)
{
    const char *found = memchr(text->at, mark, size_of(*text));
    span part = {text->at, found ? found : text->end};
    text->at = found ? found + 1 : NULL;
    return part;
}

/* Requests. */

static void blank(eddy_http_buffer *text, const char *at, const char *end)
{
    for (char *out = text->data + (at - text->data); out < end; out++)
        if (*out != '\r' && *out != '\n')
            *out = ' ';
}

/* Returns a list's item if all are the same, once the others are blanked; else an empty one. */
static span merge_items(eddy_http_buffer *text, span list, bool is_length)
{
    span first = {list.at, list.at};
    for (span rest = list; rest.at;) {
        span item = trimmed(take_until(&rest, ','));
        if (!is_length && !size_of(item))
            continue;
        if (!size_of(item) || (size_of(first) && (!is_length || size_of(item) != size_of(first) ||
                                                  memcmp(item.at, first.at, size_of(item)) != 0)))
            return (span){list.at, list.at};
        first = size_of(first) ? first : item;
    }
    blank(text, list.at, first.at);
    blank(text, first.end, size_of(first) ? list.end : first.end);
    return first;
}

/* One length may be repeated, and a list may have empty items (RFC 9110, sections 8.6 and 5.6.1).
 */
static void merge_framing(eddy_http_buffer *masked, eddy_http_buffer *head)
{
    span length = {0}, rest = {head->data, head->data + head->size};
    for (take_until(&rest, '\n'); rest.at;) {
        span value = take_until(&rest, '\n'), name = take_until(&value, ':');
        bool is_length = says(name, "content-length");
        if (!value.at || (!is_length && !says(name, "transfer-encoding")))
            continue;
        span item = merge_items(head, value, is_length);
        memcpy(masked->data + (value.at - head->data), value.at, size_of(value));
        if (is_length && !length.at)
            length = item;
        else if (is_length && size_of(item) && size_of(item) == size_of(length) &&
                 memcmp(item.at, length.at, size_of(item)) == 0)
            masked->data[name.at - head->data] = 'x';
    }
}

int eddy_http_mask_request(eddy_http_buffer *masked, eddy_http_buffer *head)
{
    if (eddy_http_buffer_add(masked, head->data, head->size))
        return -ENOMEM;
    merge_framing(masked, head);
    bool is_first_line = true;
    for (char *at = masked->data; at < masked->data + masked->size; at++) {
        is_first_line &= *at != '\n';
        if (is_first_line ? (unsigned char)*at >= 0x80 : *at == '\t')
            *at = is_first_line ? 'x' : ' ';
    }
    return 0;
}

/* Responses. */

static bool refuse(rewriter *to, const char *reason)
{
    to->repair->refusal = reason;
    return false;
}

static void put(rewriter *to, span text)
{
    for (const char *at = text.at; at < text.end; at++)
        *to->out++ = (char)(*at == '\r' ? ' ' : *at);
}

static void put_field(rewriter *to, span name, span value)
{
    put(to, name);
    *to->out++ = ':';
    put(to, value);
    to->out = eddy_http_put_text(to->out, "\r\n");
}

/* Scripts pass on what another client has printed. A head in text is HTTP/1.1 all the same. */
static bool names_later_version(span version)
{
    return says(version, "HTTP/2") || says(version, "HTTP/2.0") || says(version, "HTTP/3") ||
           says(version, "HTTP/3.0");
}

static bool put_status_line(rewriter *to, span line)
{
    span version = {line.at, line.at};
    while (version.end < line.end && !eddy_http_is_blank(*version.end))
        version.end++;
    bool is_later = names_later_version(version);
    if (!is_later && size_of(version) != strlen("HTTP/1.1"))
        return refuse(to, "the first line is malformed");
    to->repair->is_odd |= is_later;
    span rest = trimmed((span){version.end, line.end});
    uint64_t status;
    if (size_of(rest) < 3 || !eddy_http_parse_number(rest.at, 3, &status) ||
        eddy_http_is_digit(rest.at[3]))
        return refuse(to, "the status isn't a number of three digits");
    to->has_body = !to->repair->answers_head && eddy_http_status_has_body((int)status);
    to->out = eddy_http_put(eddy_http_put_text(to->out, "HTTP/"),
                            is_later ? "1.1" : line.at + strlen("HTTP/"), 3);
    to->out = eddy_http_put(eddy_http_put_text(to->out, " "), rest.at, 3);
    *to->out++ = ' ';
    span reason = trimmed((span){rest.at + 3, rest.end});
    for (const char *at = reason.at; at < reason.end; at++)
        *to->out++ = (char)(eddy_http_char_is(*at, EDDY_HTTP_VALUE_CHAR) ? *at : ' ');
    to->out = eddy_http_put_text(to->out, "\r\n");
    return true;
}

/* Leaves out what follows the last digit, as in "5;" or "5 bytes". */
static span without_suffix(span item)
{
    while (item.at < item.end && !eddy_http_is_digit(item.end[-1]))
        item.end--;
    return item;
}

/* The same length may be given again, in a list or in another field (RFC 9110, section 8.6). */
static bool put_length(rewriter *to, span name, span list, bool is_padded)
{
    for (bool is_first = true; list.at; is_first = false) {
        span item = trimmed(take_until(&list, ',')), digits = without_suffix(item);
        digits.at += size_of(digits) && *digits.at == '+';
        uint64_t length = 0;
        bool is_number = eddy_http_parse_number(digits.at, size_of(digits), &length);
        to->repair->is_odd |= !is_number || size_of(digits) != size_of(item) || to->has_length;
        if (!is_number && to->has_body && (is_first || size_of(item)))
            return refuse(to, "Content-Length isn't a number");
        if (!is_number)
            continue;
        if (to->has_body && to->has_length && length != to->length)
            return refuse(to, "Content-Length has two different values");
        to->has_plain_length |= !is_padded && digits.end == item.end;
        if (!to->has_length) {
            put_field(to, name, digits);
            to->has_length = true;
            to->length = length;
        }
    }
    return true;
}

/*
 * "identity" is an old way to say that there is no coding. No body may be chunked twice (RFC 9112,
 * section 6.1), so a second "chunked" only repeats the first.
 */
static void put_codings(rewriter *to, span name, span list)
{
    char *start = to->out;
    while (list.at) {
        span item = trimmed(take_until(&list, ','));
        bool is_chunked = says(item, "chunked");
        if (!size_of(item) || says(item, "identity") || (is_chunked && to->ends_chunked)) {
            to->repair->is_odd = true;
            continue;
        }
        to->ends_chunked = is_chunked;
        if (to->out == start) {
            put_field(to, name, item);
        } else {
            to->out -= strlen("\r\n");
            *to->out++ = ',';
            put(to, item);
            to->out = eddy_http_put_text(to->out, "\r\n");
        }
    }
}

static bool put_header_line(rewriter *to, span line)
{
    span written = take_until(&line, ':'), name = trimmed(written);
    if (!line.at)
        return refuse(to, "a header line has no colon");
    bool is_length = says(name, "content-length"), is_coding = says(name, "transfer-encoding");
    bool is_padded = size_of(name) != size_of(written);
    bool is_token = size_of(name) && eddy_http_span(name.at, EDDY_HTTP_TOKEN_CHAR) == size_of(name);
    to->repair->is_odd |= is_padded || !is_token;
    /* Such a line is left out, and the rest stands. */
    if (!is_token || (to->repair->is_trailers && (is_length || is_coding)))
        return true;
    /* A reader that ignores it takes the chunks' framing for the body. */
    if (is_padded && to->has_body && is_coding)
        return refuse(to, "there is a space around the name of Transfer-Encoding");
    if (is_length)
        return put_length(to, name, line, is_padded);
    if (is_coding)
        put_codings(to, name, line);
    else
        put_field(to, name, trimmed(line));
    return true;
}

static bool put_lines(rewriter *to, span rest)
{
    if (memchr(rest.at, '\0', size_of(rest)))
        return refuse(to, "a header line has a zero byte");
    for (bool is_status = !to->repair->is_trailers; rest.at; is_status = false) {
        span line = take_until(&rest, '\n');
        bool has_cr = size_of(line) && line.end[-1] == '\r';
        line.end -= has_cr;
        to->repair->is_odd |= !has_cr || memchr(line.at, '\r', size_of(line));
        if (!size_of(line) || (rest.at == rest.end && says(line, "\r")))
            return true;
        if (!(is_status ? put_status_line(to, line) : put_header_line(to, line)))
            return false;
    }
    return true;
}

int eddy_http_repair_response(eddy_http_repair *repair, eddy_http_buffer *text,
                              const eddy_http_buffer *gathered)
{
    text->size = 0;
    /* A line grows by at most a CR, and the first by a space as well. */
    rewriter to = {.repair = repair};
    to.out = eddy_http_buffer_room(text, 2 * gathered->size + 1);
    if (!to.out)
        return -ENOMEM;
    if (!put_lines(&to, (span){gathered->data, gathered->data + gathered->size}))
        return -EPROTO;
    repair->has_doubtful_length = to.has_body && to.has_length && !to.has_plain_length;
    to.out = eddy_http_put_text(to.out, "\r\n");
    *to.out = '\0';
    text->size = (size_t)(to.out - text->data);
    return 0;
}
