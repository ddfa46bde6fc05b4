/*
 * Nearly every head comes in one piece and in one plain form, which is read here in a fraction of
 * llhttp's time. This refuses nothing: whatever else comes is left for llhttp to judge.
 */
#include "blocks.h"
#include "reader.h"
#include "syntax.h"

#include "base/compiler.h"

/* Returns the line's CRLF, or NULL if anything else that isn't text comes first. */
static inline const char *find_line_end(const char *at, const char *end)
{
    at = skip_usual(at, end, USUAL_IN_VALUE);
    return end - at >= 2 && memcmp(at, "\r\n", 2) == 0 ? at : NULL;
}

static inline const char *take_method(llhttp_t *parser, const char *at)
{
#define TAKE_METHOD(name)                                                                          \
    if (memcmp(at, #name " /", sizeof #name + 1) == 0) {                                           \
        parser->method = HTTP_##name;                                                              \
        return at + sizeof #name;                                                                  \
    }
    TAKE_METHOD(GET)
    TAKE_METHOD(POST)
    TAKE_METHOD(HEAD)
    TAKE_METHOD(PUT)
    TAKE_METHOD(DELETE)
    TAKE_METHOD(PATCH)
    TAKE_METHOD(OPTIONS)
#undef TAKE_METHOD
    return NULL;
}

/* These three take the line from `at` to `stop`, in input that goes on to `end`. */
static inline bool take_request_line(eddy_http_reader *reader, const char *at, const char *stop,
                                     const char *end)
{
    const char *target = take_method(&reader->parser, at);
    if (!target || stop - target <= (ptrdiff_t)strlen(" HTTP/1.1"))
        return false;
    const char *version = stop - strlen(" HTTP/1.1");
    reader->head.minor_version = stop[-1] == '1';
    reader->target = (eddy_http_slice){(uint32_t)(target - at), (uint32_t)(version - target)};
    return memcmp(version, " HTTP/1.", 8) == 0 && (stop[-1] == '1' || stop[-1] == '0') &&
           skip_usual(target, end, USUAL_IN_TARGET) == version &&
           reader->target.size <= reader->limits->target;
}

static bool take_status_line(eddy_http_reader *reader, const char *at, const char *stop)
{
    const char *code = at + strlen("HTTP/1.1 "), *reason = code + strlen("200 ");
    uint64_t status;
    reader->head.minor_version = memcmp(at, "HTTP/1.1 ", 9) == 0;
    if ((!reader->head.minor_version && memcmp(at, "HTTP/1.0 ", 9) != 0) ||
        !eddy_http_parse_number(code, 3, &status) || status < 100 || code[3] != ' ')
        return false;
    reader->head.status = (int)status;
    reader->target = (eddy_http_slice){(uint32_t)(reason - at), (uint32_t)(stop - reason)};
    return true;
}

/* Returns where the value starts, or NULL. */
static inline const char *take_name(const char *at, const char *stop, const char *end)
{
    const char *colon = skip_usual(at, end, USUAL_IN_NAME);
    for (; unlikely(memcmp(colon, ": ", 2) != 0); colon++)
        if (!eddy_http_char_is(*colon, EDDY_HTTP_TOKEN_CHAR))
            return NULL;
    const char *value = colon + strlen(": ");
    return colon == at || *value == ' ' || (stop[-1] == ' ' && value != stop) ? NULL : value;
}

/* A plain head has one header that frames its body, at most. */
static inline bool note_framing(eddy_http_head *head, bool *is_framed, const char *name,
                                size_t name_size, const char *value, size_t size)
{
    bool is_plain;
    if (eddy_http_equals(name, name_size, "content-length"))
        is_plain = head->has_length = eddy_http_parse_number(value, size, &head->length);
    else if (eddy_http_equals(name, name_size, "transfer-encoding"))
        is_plain = head->minor_version && eddy_http_equals(value, size, "chunked");
    else
        return true;
    is_plain &= !*is_framed;
    *is_framed = true;
    return is_plain;
}

static inline bool is_usual_host(const char *at, const char *stop, const char *end)
{
    at = skip_usual(at, end, USUAL_IN_HOST);
    return (*at == ':' ? skip_usual(at + 1, end, USUAL_IN_NUMBER) : at) == stop;
}

/* Returns where the head ends, or NULL. */
static inline const char *take_fields(eddy_http_reader *reader, const char *start, const char *at,
                                      const char *end)
{
    eddy_http_fields *fields = &reader->headers;
    bool is_framed = false;
    for (const char *stop; end - at < 2 || memcmp(at, "\r\n", 2) != 0; at = stop + strlen("\r\n")) {
        const char *value = (stop = find_line_end(at, end)) ? take_name(at, stop, end) : NULL;
        if (!value || fields->count >= reader->limits->field_count ||
            (fields->count == fields->capacity && eddy_http_fields_grow(fields)))
            return NULL;
        uint32_t name_size = (uint32_t)(value - at) - 2, size = (uint32_t)(stop - value);
        fields->items[fields->count++] = (eddy_http_field){{(uint32_t)(at - start), name_size},
                                                           {(uint32_t)(value - start), size}};
        if (eddy_http_equals(at, name_size, "host"))
            reader->head.is_host_checked = is_usual_host(value, stop, end);
        else if (!note_framing(&reader->head, &is_framed, at, name_size, value, size))
            return NULL;
    }
    return at + strlen("\r\n");
}

static inline void make_strings(eddy_http_reader *reader)
{
    eddy_http_head *head = &reader->head;
    char *text = reader->headers.text.data, *last = text + reader->target.at;
    size_t size = reader->target.size;
    if (reader->expected == EDDY_HTTP_A_REQUEST) {
        head->method = text;
        head->target = last;
        head->target_size = size;
        last[-1] = '\0';
    } else {
        head->reason = last;
    }
    last[size] = '\0';
    const eddy_http_field *field = reader->headers.items;
    for (uint32_t left = reader->headers.count; left; left--, field++)
        text[field->name.at + field->name.size] = text[field->value.at + field->value.size] = '\0';
}

const char *eddy_http_read_plain_head(eddy_http_reader *reader, const char *start, const char *end)
{
    if (end - start < BLOCK_SIZE)
        return NULL;
    const char *at = find_line_end(start, end);
    if (!at || !(reader->expected == EDDY_HTTP_A_REQUEST ? take_request_line(reader, start, at, end)
                                                         : take_status_line(reader, start, at)))
        return NULL;
    if (!(at = take_fields(reader, start, at + strlen("\r\n"), end)) ||
        eddy_http_buffer_add(&reader->headers.text, start, (size_t)(at - start)))
        return NULL;
    make_strings(reader);
    return at;
}
