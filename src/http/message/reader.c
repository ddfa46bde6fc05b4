#include "reader.h"

#include "base/list.h"
#include "syntax.h"
#include "unfold.h"

/* The CRLF after a chunk's data, 16 digits and their CRLF. */
enum {
    PLAIN_CHUNK_LINE = 20
};

bool eddy_http_reader_refuse(eddy_http_reader *reader, int status, const char *reason)
{
    bool is_limit = status == 413 || status == 414 || status == 431;
    int error = status == 503 ? ENOMEM : is_limit ? EMSGSIZE : EPROTO;
    reader->fault = (eddy_http_fault){error, status, reason};
    reader->stage = EDDY_HTTP_AT_FAULT;
    return false;
}

static eddy_http_event fault(eddy_http_reader *reader, int status, const char *reason)
{
    eddy_http_reader_refuse(reader, status, reason);
    return EDDY_HTTP_GOT_FAULT;
}

static int stop_parser(eddy_http_reader *reader, int status, const char *reason)
{
    eddy_http_reader_refuse(reader, status, reason);
    return HPE_USER;
}

static eddy_http_reader *reader_of(llhttp_t *parser)
{
    return OWNER_OF(parser, eddy_http_reader, parser);
}

/* Where `at` will be, once the piece has been copied. */
static uint32_t offset_of(eddy_http_reader *reader, const char *at)
{
    return (uint32_t)((uintptr_t)at - reader->text_origin);
}

/* llhttp reports a span in parts when the input splits it. */
static bool extend(eddy_http_slice *slice, uint32_t at, size_t size)
{
    if (!slice->size)
        slice->at = at;
    else if (slice->at + slice->size != at)
        return false;
    slice->size += (uint32_t)size;
    return true;
}

static int on_target(llhttp_t *parser, const char *at, size_t size)
{
    eddy_http_reader *reader = reader_of(parser);
    extend(&reader->target, offset_of(reader, at), size);
    if (reader->target.size > reader->limits->target)
        return stop_parser(reader, 414, "the request target is too long");
    return 0;
}

static int on_name(llhttp_t *parser, const char *at, size_t size)
{
    eddy_http_reader *reader = reader_of(parser);
    eddy_http_fields *fields = reader->section;
    uint32_t offset = offset_of(reader, at);
    if (!size || (fields->count && extend(&fields->items[fields->count - 1].name, offset, size)))
        return 0;
    if (fields->count >= reader->limits->field_count)
        return stop_parser(reader, 431, "there are too many header fields");
    if (fields->count == fields->capacity && eddy_http_fields_grow(fields))
        return stop_parser(reader, 503, "out of memory");
    fields->items[fields->count++] = (eddy_http_field){.name = {offset, (uint32_t)size}};
    return 0;
}

static int on_value(llhttp_t *parser, const char *at, size_t size)
{
    eddy_http_reader *reader = reader_of(parser);
    eddy_http_fields *fields = reader->section;
    if (!size || (fields->count &&
                  extend(&fields->items[fields->count - 1].value, offset_of(reader, at), size)))
        return 0;
    return stop_parser(reader, 400, "a header line is folded or has no name");
}

static int pause_parser(llhttp_t *parser)
{
    (void)parser;
    return HPE_PAUSED;
}

static const llhttp_settings_t callbacks = {
    .on_url = on_target,
    .on_header_field = on_name,
    .on_header_value = on_value,
    .on_headers_complete = pause_parser,
    .on_chunk_header = pause_parser,
    .on_message_complete = pause_parser,
};

void eddy_http_reader_start(eddy_http_reader *reader, eddy_http_expected expected,
                            const eddy_http_limits *limits)
{
    llhttp_type_t type = expected == EDDY_HTTP_A_REQUEST ? HTTP_REQUEST : HTTP_RESPONSE;
    if (reader->fresh.type != type) {
        llhttp_init(&reader->fresh, type, &callbacks);
        /* head.c judges the version, since HTTP/1.2 is to be read as 1.1. */
        reader->fresh.lenient_flags |= LENIENT_VERSION;
    }
    reader->parser = reader->fresh;
    reader->limits = limits;
    reader->section = &reader->headers;
    reader->expected = expected;
    reader->stage = EDDY_HTTP_BEFORE_HEAD;
    reader->head = (eddy_http_head){0};
    reader->target.size = 0;
    reader->line_bytes = reader->extension_bytes = 0;
    eddy_http_fields_clear(&reader->headers);
    eddy_http_fields_clear(&reader->trailers);
}

void eddy_http_reader_free(eddy_http_reader *reader)
{
    eddy_http_fields_free(&reader->headers);
    eddy_http_fields_free(&reader->trailers);
}

/* Tells a method that is merely unknown from one that is malformed. */
EDDY_COLD static int status_for(const eddy_http_reader *reader, llhttp_errno_t error,
                                const char *end)
{
    const llhttp_t *parser = &reader->parser;
    const char *at = llhttp_get_error_pos(parser);
    switch (error) {
    case HPE_INVALID_METHOD: {
        bool is_first = at == reader->piece && !reader->headers.text.size;
        bool is_word =
            at < end && (eddy_http_char_is(*at, EDDY_HTTP_TOKEN_CHAR) || (*at == ' ' && !is_first));
        return is_word ? 501 : 400;
    }
    case HPE_INVALID_CONSTANT:
        return parser->method >= HTTP_DESCRIBE && parser->method <= HTTP_FLUSH ? 501 : 400;
    case HPE_PAUSED_H2_UPGRADE:
        return 505;
    default:
        return 400;
    }
}

/* Runs llhttp on at most `most` bytes. Returns true if it paused: a head or a line is whole. */
static inline bool parse(eddy_http_reader *reader, const char **at, const char *end, size_t most)
{
    size_t size = (size_t)(end - *at) < most ? (size_t)(end - *at) : most;
    reader->piece = *at;
    reader->text_origin = (uintptr_t)*at - reader->section->text.size;
    llhttp_errno_t error = llhttp_execute(&reader->parser, *at, size);
    if (error == HPE_PAUSED) {
        *at = reader->parser.error_pos;
        llhttp_resume(&reader->parser);
        return true;
    }
    *at += size;
    if (error != HPE_OK && reader->stage != EDDY_HTTP_AT_FAULT)
        fault(reader, status_for(reader, error, *at), llhttp_get_error_reason(&reader->parser));
    return false;
}

/* These two add at most `most` bytes to the section, and return as parse() does. */
static inline bool take_as_is(eddy_http_reader *reader, const char **at, const char *end,
                              size_t most)
{
    bool is_whole = parse(reader, at, end, most);
    if (reader->stage != EDDY_HTTP_AT_FAULT &&
        eddy_http_buffer_add(&reader->section->text, reader->piece, (size_t)(*at - reader->piece)))
        return eddy_http_reader_refuse(reader, 503, "out of memory");
    return is_whole;
}

static bool take_unfolded(eddy_http_reader *reader, const char **at, const char *end, size_t most)
{
    eddy_http_buffer *text = &reader->section->text;
    size_t parsed = eddy_http_settled_size(text);
    int is_over =
        eddy_http_gather_unfolded(text, at, (size_t)(end - *at) < most ? end : *at + most);
    if (is_over < 0)
        return eddy_http_reader_refuse(reader, 503, "out of memory");
    size_t size = text->size, settled = is_over ? size : eddy_http_settled_size(text);
    const char *next = text->data + parsed;
    /* The callbacks count offsets from the text's end. */
    text->size = parsed;
    bool is_whole = parse(reader, &next, text->data + settled, SIZE_MAX);
    text->size = size;
    if (is_over && !is_whole && reader->stage != EDDY_HTTP_AT_FAULT)
        return eddy_http_reader_refuse(reader, 400, "a header line is malformed");
    return is_whole;
}

/* Returns true once the head or the trailers are whole. */
static inline bool collect(eddy_http_reader *reader, const char **at, const char *end)
{
    eddy_http_buffer *text = &reader->section->text;
    size_t limit = reader->limits->head_bytes;
    if (limit > EDDY_HTTP_LARGEST_HEAD)
        limit = EDDY_HTTP_LARGEST_HEAD;
    bool is_whole = reader->expected == EDDY_HTTP_A_REQUEST
                        ? take_as_is(reader, at, end, limit - text->size)
                        : take_unfolded(reader, at, end, limit - text->size);
    if (reader->stage == EDDY_HTTP_AT_FAULT)
        return false;
    if (is_whole || text->size < limit)
        return is_whole;
    if (reader->target.size && reader->target.at + reader->target.size == limit &&
        reader->stage == EDDY_HTTP_IN_HEAD)
        return eddy_http_reader_refuse(reader, 414, "the request target is too long");
    return eddy_http_reader_refuse(reader, 431, "the header fields are too large");
}

static void read_chunk_line(eddy_http_reader *reader, const char **at, const char *end)
{
    /* A line is judged as it comes, a few bytes at a time, so that an endless one is cut short. */
    bool is_whole = parse(reader, at, end, 4096);
    if (reader->stage == EDDY_HTTP_AT_FAULT)
        return;
    reader->line_bytes += (size_t)(*at - reader->piece);
    size_t extra =
        reader->line_bytes > PLAIN_CHUNK_LINE ? reader->line_bytes - PLAIN_CHUNK_LINE : 0;
    if (extra > reader->limits->chunk_extensions - reader->extension_bytes) {
        fault(reader, 413, "the chunk extensions are too long");
    } else if (is_whole) {
        reader->extension_bytes += extra;
        reader->line_bytes = 0;
        reader->remaining = reader->parser.content_length;
        reader->section = &reader->trailers;
        reader->stage = reader->remaining ? EDDY_HTTP_IN_DATA : EDDY_HTTP_IN_TRAILERS;
    }
}

static eddy_http_event read_data(eddy_http_reader *reader, const char **at, const char *end)
{
    size_t size = (size_t)(end - *at);
    if (size > reader->remaining)
        size = (size_t)reader->remaining;
    bool is_chunk = reader->head.framing == EDDY_HTTP_BY_CHUNKS;
    reader->piece = *at;
    reader->piece_size = size;
    if (is_chunk)
        parse(reader, at, end, size);
    else
        *at += size;
    if (reader->stage == EDDY_HTTP_AT_FAULT)
        return EDDY_HTTP_GOT_FAULT;
    reader->remaining -= size;
    if (!reader->remaining)
        reader->stage = is_chunk ? EDDY_HTTP_IN_CHUNK_LINE : EDDY_HTTP_AT_END;
    return EDDY_HTTP_GOT_BODY;
}

static void read_trailers(eddy_http_reader *reader, const char **at, const char *end)
{
    if (!collect(reader, at, end))
        return;
    if (eddy_http_fields_seal(&reader->trailers, 0))
        reader->stage = EDDY_HTTP_AT_END;
    else
        fault(reader, 400, "a trailer line is malformed");
}

eddy_http_event eddy_http_read(eddy_http_reader *reader, const char **at, const char *end)
{
    while (reader->stage < EDDY_HTTP_AT_END) {
        if (*at == end)
            return EDDY_HTTP_GOT_NOTHING;
        switch (reader->stage) {
        case EDDY_HTTP_BEFORE_HEAD:
            if (**at == '\r' || **at == '\n')
                ++*at;
            else
                reader->stage = EDDY_HTTP_IN_HEAD;
            break;
        case EDDY_HTTP_IN_HEAD:
            if (collect(reader, at, end) && eddy_http_understand_head(reader))
                return EDDY_HTTP_GOT_HEAD;
            break;
        case EDDY_HTTP_IN_CHUNK_LINE:
            read_chunk_line(reader, at, end);
            break;
        case EDDY_HTTP_IN_DATA:
            return read_data(reader, at, end);
        default:
            read_trailers(reader, at, end);
        }
    }
    return reader->stage == EDDY_HTTP_AT_END ? EDDY_HTTP_GOT_END : EDDY_HTTP_GOT_FAULT;
}

eddy_http_event eddy_http_read_end(eddy_http_reader *reader)
{
    if (reader->stage == EDDY_HTTP_IN_DATA && reader->head.framing == EDDY_HTTP_BY_CLOSE)
        reader->stage = EDDY_HTTP_AT_END;
    if (reader->stage == EDDY_HTTP_AT_END)
        return EDDY_HTTP_GOT_END;
    if (reader->stage == EDDY_HTTP_AT_FAULT)
        return EDDY_HTTP_GOT_FAULT;
    return fault(reader, 400,
                 reader->stage <= EDDY_HTTP_IN_HEAD ? "the connection ended before the whole head"
                                                    : "the connection ended before the whole body");
}
