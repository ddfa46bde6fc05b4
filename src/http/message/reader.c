#include "reader.h"

#include "base/compiler.h"
#include "base/list.h"
#include "repair.h"
#include "syntax.h"

enum {
    /* The CRLF after a chunk's data, 16 digits and their CRLF. */
    PLAIN_CHUNK_LINE = 20,
    LONGEST_METHOD = 64,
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
};

static void start_parser(llhttp_t *parser, eddy_http_expected expected)
{
    llhttp_init(parser, expected == EDDY_HTTP_A_REQUEST ? HTTP_REQUEST : HTTP_RESPONSE, &callbacks);
    /* head.c judges the version, since HTTP/1.2 is to be read as 1.1. */
    parser->lenient_flags |= LENIENT_VERSION;
}

void eddy_http_reader_start(eddy_http_reader *reader, eddy_http_expected expected,
                            const eddy_http_limits *limits)
{
    reader->parser.method = 0;
    reader->limits = limits;
    reader->section = &reader->headers;
    reader->expected = expected;
    reader->stage = EDDY_HTTP_BEFORE_HEAD;
    reader->head = (eddy_http_head){0};
    reader->line_bytes = reader->extension_bytes = 0;
    reader->chunk = (eddy_http_chunk_line){0};
    reader->needs_mask = reader->has_doubtful_length = false;
    reader->splice = NULL;
    reader->gathered.size = 0;
    eddy_http_fields_clear(&reader->headers);
    eddy_http_fields_clear(&reader->trailers);
}

void eddy_http_reader_free(eddy_http_reader *reader)
{
    eddy_http_fields_free(&reader->headers);
    eddy_http_fields_free(&reader->trailers);
    eddy_http_buffer_free(&reader->gathered);
}

/* Runs llhttp on bytes that are, or will be, at `offset` in the section's text. */
static inline llhttp_errno_t parse(eddy_http_reader *reader, const char *data, size_t size,
                                   size_t offset)
{
    reader->piece = data;
    reader->text_origin = (uintptr_t)data - offset;
    return llhttp_execute(&reader->parser, data, size);
}

static EDDY_COLD bool refuse_as_parsed(eddy_http_reader *reader, llhttp_errno_t error)
{
    if (reader->stage == EDDY_HTTP_AT_FAULT)
        return false;
    return eddy_http_reader_refuse(reader, error == HPE_PAUSED_H2_UPGRADE ? 505 : 400,
                                   llhttp_get_error_reason(&reader->parser));
}

static EDDY_COLD bool refuse_for_memory(eddy_http_reader *reader)
{
    return eddy_http_reader_refuse(reader, 503, "out of memory");
}

/* llhttp takes only its own methods, ASCII in a target, and one bare value for the framing. */
static EDDY_COLD bool may_pass_masked(const eddy_http_reader *reader, llhttp_errno_t error,
                                      const char *end)
{
    const char *at = reader->parser.error_pos;
    if (error == HPE_INVALID_URL)
        return at < end && (unsigned char)*at >= 0x80;
    if (error == HPE_INVALID_CONSTANT)
        return reader->parser.method >= HTTP_DESCRIBE && reader->parser.method <= HTTP_FLUSH;
    return error == HPE_INVALID_METHOD || error == HPE_UNEXPECTED_CONTENT_LENGTH ||
           error == HPE_INVALID_CONTENT_LENGTH || error == HPE_INVALID_TRANSFER_ENCODING;
}

/* Goes back to the section's start. To llhttp, trailers are the headers of a response. */
static void rewind_parser(eddy_http_reader *reader)
{
    static const char status_line[] = "HTTP/1.1 200 OK\r\n";
    reader->section->count = 0;
    if (reader->section == &reader->headers) {
        start_parser(&reader->parser, reader->expected);
        reader->stage = EDDY_HTTP_IN_HEAD;
        reader->head = (eddy_http_head){0};
        reader->target.size = 0;
        return;
    }
    reader->stage = EDDY_HTTP_IN_TRAILERS;
    uint8_t method = reader->parser.method;
    llhttp_init(&reader->parser, HTTP_RESPONSE, &callbacks);
    llhttp_execute(&reader->parser, status_line, sizeof status_line - 1);
    reader->parser.method = method;
}

/* For a section that llhttp has accepted. */
static inline bool understand(eddy_http_reader *reader)
{
    if (reader->section == &reader->headers)
        return eddy_http_understand_head(reader);
    if (!eddy_http_fields_seal(&reader->trailers, 0))
        return eddy_http_reader_refuse(reader, 400, "a trailer line is malformed");
    reader->stage = EDDY_HTTP_AT_END;
    return true;
}

/* `text` is the whole section, or stands in for it. llhttp has had what comes before `from`. */
static bool read_whole(eddy_http_reader *reader, const eddy_http_buffer *text, size_t from)
{
    llhttp_errno_t error = parse(reader, text->data + from, text->size - from, from);
    if (error == HPE_OK)
        return eddy_http_reader_refuse(reader, 400, "a header line is malformed");
    return error == HPE_PAUSED ? understand(reader) : refuse_as_parsed(reader, error);
}

static EDDY_COLD bool read_repaired(eddy_http_reader *reader)
{
    eddy_http_buffer *text = &reader->section->text;
    eddy_http_repair repair = {.is_trailers = reader->section == &reader->trailers,
                               .answers_head = reader->expected == EDDY_HTTP_A_RESPONSE_TO_HEAD};
    int error = eddy_http_repair_response(&repair, text, &reader->gathered);
    if (error)
        return error == -ENOMEM ? refuse_for_memory(reader)
                                : eddy_http_reader_refuse(reader, 400, repair.refusal);
    rewind_parser(reader);
    /* Control characters in a value don't blur its meaning, and head.c judges the framing. */
    reader->parser.lenient_flags |= LENIENT_HEADERS | LENIENT_CHUNKED_LENGTH;
    bool is_taken = read_whole(reader, text, 0);
    reader->head.keep_alive &= !repair.is_odd;
    reader->has_doubtful_length |= repair.has_doubtful_length;
    if (is_taken && repair.has_doubtful_length && reader->stage == EDDY_HTTP_AT_END)
        reader->stage = EDDY_HTTP_BEFORE_CLOSE;
    return is_taken;
}

/* These three take more of a section, and return true once it is whole and understood. */
static bool take_response(eddy_http_reader *reader, const char **at, const char *end)
{
    eddy_http_buffer *gathered = &reader->gathered, *text = &reader->section->text;
    bool is_head = reader->section == &reader->headers;
    int is_whole = eddy_http_gather(gathered, at, end, true);
    if (is_whole < 0)
        return refuse_for_memory(reader);
    /* Another protocol's greeting isn't followed by an empty line. */
    if (is_head && gathered->size >= strlen("HTTP/") &&
        !eddy_http_equals(gathered->data, strlen("HTTP/"), "HTTP/"))
        return eddy_http_reader_refuse(reader, 400, "it doesn't start with HTTP/");
    if (!is_whole)
        return false;
    if (eddy_http_buffer_add(text, gathered->data, gathered->size))
        return refuse_for_memory(reader);
    bool is_taken =
        (read_whole(reader, text, 0) && !reader->head.has_other_codings) || read_repaired(reader);
    eddy_http_buffer_clear(gathered);
    return is_taken;
}

/* A method that the library gives no meaning to is shown to llhttp as another such. */
static const char *stand_in_for(const char *method, size_t size)
{
    static const char *const meaningful[] = {"GET", "HEAD", "OPTIONS", "CONNECT"};
    for (size_t i = 0; i < sizeof meaningful / sizeof *meaningful; i++)
        if (size == strlen(meaningful[i]) && memcmp(method, meaningful[i], size) == 0)
            return meaningful[i];
    return "REPORT";
}

static EDDY_COLD bool take_masked(eddy_http_reader *reader, const char **at, const char *end)
{
    eddy_http_buffer *text = &reader->headers.text, masked = {0};
    int is_whole = eddy_http_gather(text, at, end, false);
    if (is_whole < 0)
        return refuse_for_memory(reader);
    size_t method_size = eddy_http_span(text->data, EDDY_HTTP_TOKEN_CHAR);
    if (method_size > LONGEST_METHOD)
        return eddy_http_reader_refuse(reader, 501, "the method is too long");
    if (!method_size || (method_size < text->size && text->data[method_size] != ' '))
        return eddy_http_reader_refuse(reader, 400, "the method is malformed");
    if (!is_whole)
        return false;
    if (eddy_http_mask_request(&masked, text))
        return refuse_for_memory(reader);
    rewind_parser(reader);
    reader->needs_mask = false;
    const char *method = stand_in_for(text->data, method_size);
    parse(reader, method, strlen(method), 0);
    bool is_taken = read_whole(reader, &masked, method_size);
    eddy_http_buffer_free(&masked);
    return is_taken;
}

static inline bool take_request(eddy_http_reader *reader, const char **at, const char *end)
{
    eddy_http_buffer *text = &reader->section->text;
    const char *start = *at;
    llhttp_errno_t error = parse(reader, start, (size_t)(end - start), text->size);
    if (error != HPE_OK && error != HPE_PAUSED) {
        reader->needs_mask =
            reader->stage == EDDY_HTTP_IN_HEAD && may_pass_masked(reader, error, end);
        return !reader->needs_mask && refuse_as_parsed(reader, error);
    }
    *at = error == HPE_PAUSED ? reader->parser.error_pos : end;
    if (eddy_http_buffer_add(text, start, (size_t)(*at - start)))
        return refuse_for_memory(reader);
    return error == HPE_PAUSED && understand(reader);
}

static EDDY_COLD bool refuse_size(eddy_http_reader *reader, const eddy_http_buffer *text)
{
    if (reader->stage == EDDY_HTTP_IN_HEAD && (reader->target.size || reader->needs_mask) &&
        !memchr(text->data, '\n', text->size))
        return eddy_http_reader_refuse(reader, 414, "the request target is too long");
    return eddy_http_reader_refuse(reader, 431, "the header fields are too large");
}

static inline size_t head_limit(const eddy_http_reader *reader)
{
    size_t limit = reader->limits->head_bytes;
    return limit < EDDY_HTTP_LARGEST_HEAD ? limit : EDDY_HTTP_LARGEST_HEAD;
}

/* Returns where the input must stop, for a section that has `size` bytes so far. */
static inline const char *within_limit(const eddy_http_reader *reader, size_t size, const char *at,
                                       const char *end)
{
    size_t left = head_limit(reader) - size;
    return (size_t)(end - at) > left ? at + left : end;
}

/* Reads a head or trailers within the limit, and returns as those three do. */
static inline bool collect(eddy_http_reader *reader, const char **at, const char *end)
{
    bool is_request = reader->expected == EDDY_HTTP_A_REQUEST;
    const eddy_http_buffer *text = is_request ? &reader->section->text : &reader->gathered;
    end = within_limit(reader, text->size, *at, end);
    if (!is_request          ? take_response(reader, at, end)
        : reader->needs_mask ? take_masked(reader, at, end)
                             : take_request(reader, at, end))
        return true;
    return reader->stage != EDDY_HTTP_AT_FAULT && text->size >= head_limit(reader) &&
           refuse_size(reader, text);
}

static void skip_blank_line(eddy_http_reader *reader, const char **at)
{
    if (**at != '\r' && **at != '\n') {
        reader->line_bytes = 0;
        rewind_parser(reader);
    } else if (++reader->line_bytes > reader->limits->head_bytes) {
        fault(reader, 431, "there are too many blank lines");
    } else {
        ++*at;
    }
}

static void read_chunk_line(eddy_http_reader *reader, const char **at, const char *end)
{
    eddy_http_chunk_line *line = &reader->chunk;
    const char *start = *at;
    *at = eddy_http_chunk_line_read(line, start, end);
    reader->line_bytes += (size_t)(*at - start);
    size_t extra =
        reader->line_bytes > PLAIN_CHUNK_LINE ? reader->line_bytes - PLAIN_CHUNK_LINE : 0;
    if (line->place == EDDY_CHUNK_MALFORMED ||
        (line->is_odd && reader->expected == EDDY_HTTP_A_REQUEST)) {
        fault(reader, 400, "a chunk's size or end is malformed");
    } else if (extra > reader->limits->chunk_extensions - reader->extension_bytes) {
        fault(reader, 413, "the chunk extensions are too long");
    } else if (line->place == EDDY_CHUNK_WHOLE) {
        reader->head.keep_alive &= !line->is_odd;
        reader->extension_bytes += extra;
        reader->line_bytes = 0;
        reader->remaining = line->size;
        reader->stage = reader->remaining ? EDDY_HTTP_IN_DATA : EDDY_HTTP_IN_TRAILERS;
        *line = (eddy_http_chunk_line){.place = EDDY_CHUNK_AFTER_DATA};
    }
}

static eddy_http_event read_data(eddy_http_reader *reader, const char **at, const char *end)
{
    size_t size = (size_t)(end - *at);
    if (size > reader->remaining)
        size = (size_t)reader->remaining;
    reader->piece = *at;
    reader->piece_size = size;
    *at += size;
    reader->remaining -= size;
    if (!reader->remaining)
        reader->stage = reader->head.framing == EDDY_HTTP_BY_CHUNKS ? EDDY_HTTP_IN_CHUNK_LINE
                        : reader->has_doubtful_length               ? EDDY_HTTP_BEFORE_CLOSE
                                                                    : EDDY_HTTP_AT_END;
    return EDDY_HTTP_GOT_BODY;
}

static void read_trailers(eddy_http_reader *reader, const char **at, const char *end)
{
    if (reader->section != &reader->trailers) {
        if (end - *at >= 2 && memcmp(*at, "\r\n", 2) == 0) {
            *at += 2;
            reader->stage = EDDY_HTTP_AT_END;
            return;
        }
        reader->section = &reader->trailers;
        rewind_parser(reader);
    }
    collect(reader, at, end);
}

/* Inlined, it would cost every plain head some registers. */
static NOINLINE eddy_http_event read_on(eddy_http_reader *reader, const char **at, const char *end)
{
    while (reader->stage < EDDY_HTTP_AT_END) {
        if (*at == end)
            return EDDY_HTTP_GOT_NOTHING;
        switch (reader->stage) {
        case EDDY_HTTP_BEFORE_HEAD:
            skip_blank_line(reader, at);
            break;
        case EDDY_HTTP_IN_HEAD:
            if (collect(reader, at, end))
                return EDDY_HTTP_GOT_HEAD;
            break;
        case EDDY_HTTP_IN_CHUNK_LINE:
            read_chunk_line(reader, at, end);
            break;
        case EDDY_HTTP_IN_DATA:
            return read_data(reader, at, end);
        case EDDY_HTTP_BEFORE_CLOSE:
            return fault(reader, 400, "Content-Length is malformed, and the body goes on past it");
        default:
            read_trailers(reader, at, end);
        }
    }
    return reader->stage == EDDY_HTTP_AT_END ? EDDY_HTTP_GOT_END : EDDY_HTTP_GOT_FAULT;
}

size_t eddy_http_read_spliced(eddy_http_reader *reader, eddy_stream *from)
{
    if (!reader->splice || reader->stage != EDDY_HTTP_IN_DATA ||
        reader->head.framing != EDDY_HTTP_BY_LENGTH || reader->has_doubtful_length)
        return 0;
    size_t size = reader->splice(from, reader->remaining, reader->splice_arg);
    reader->remaining -= size;
    if (!reader->remaining)
        reader->stage = EDDY_HTTP_AT_END;
    return size;
}

/* Tries the first input as a plain head. */
static NOINLINE __attribute__((flatten)) eddy_http_event
read_first(eddy_http_reader *reader, const char **at, const char *end)
{
    const char *rest = eddy_http_read_plain_head(reader, *at, within_limit(reader, 0, *at, end));
    if (!rest)
        return read_on(reader, at, end);
    *at = rest;
    return eddy_http_understand_fields(reader) ? EDDY_HTTP_GOT_HEAD : EDDY_HTTP_GOT_FAULT;
}

eddy_http_event eddy_http_read(eddy_http_reader *reader, const char **at, const char *end)
{
    bool is_first = reader->stage == EDDY_HTTP_BEFORE_HEAD && !reader->line_bytes;
    return is_first ? read_first(reader, at, end) : read_on(reader, at, end);
}

eddy_http_event eddy_http_read_end(eddy_http_reader *reader)
{
    if (reader->stage == EDDY_HTTP_BEFORE_CLOSE ||
        (reader->stage == EDDY_HTTP_IN_DATA && reader->head.framing == EDDY_HTTP_BY_CLOSE))
        reader->stage = EDDY_HTTP_AT_END;
    if (reader->stage == EDDY_HTTP_AT_END)
        return EDDY_HTTP_GOT_END;
    if (reader->stage == EDDY_HTTP_AT_FAULT)
        return EDDY_HTTP_GOT_FAULT;
    return fault(reader, 400,
                 reader->stage <= EDDY_HTTP_IN_HEAD ? "the connection ended before the whole head"
                                                    : "the connection ended before the whole body");
}
