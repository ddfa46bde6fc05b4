/*
 * Reads one request or response within limits, with llhttp unless its head is plain. The caller
 * pulls events from it, so no handler ever runs inside the parser, and reading can stop after any
 * event.
 */
#ifndef EDDY_HTTP_READER_H
#define EDDY_HTTP_READER_H

#include "chunks.h"
#include "fields.h"

#include <eddy/stream.h>

#include "llhttp_names.h"
#include <llhttp.h>

/* Offsets into a head have 32 bits, and a repair may double it. */
#define EDDY_HTTP_LARGEST_HEAD ((size_t)1 << 30)

typedef struct eddy_http_limits {
    size_t target;
    /* For the head with its first line, and again for blank lines before it and the trailers. */
    size_t head_bytes, field_count;
    /* In all, of what chunk-size lines hold beyond 16 bytes each. */
    size_t chunk_extensions;
} eddy_http_limits;

typedef enum eddy_http_expected {
    EDDY_HTTP_A_REQUEST,
    EDDY_HTTP_A_RESPONSE,
    EDDY_HTTP_A_RESPONSE_TO_HEAD,
} eddy_http_expected;

typedef enum eddy_http_framing {
    EDDY_HTTP_NO_BODY,
    EDDY_HTTP_BY_LENGTH,
    EDDY_HTTP_BY_CHUNKS,
    EDDY_HTTP_BY_CLOSE,
} eddy_http_framing;

typedef enum eddy_http_event {
    /* The input is used up. */
    EDDY_HTTP_GOT_NOTHING,
    /* `head` and `headers` are set. */
    EDDY_HTTP_GOT_HEAD,
    /* `piece` and `piece_size`, which isn't 0, are a part of the input. */
    EDDY_HTTP_GOT_BODY,
    /* The message is whole, and `trailers` is set. This and the next repeat until a new start. */
    EDDY_HTTP_GOT_END,
    /* `fault` is set. */
    EDDY_HTTP_GOT_FAULT,
} eddy_http_event;

typedef enum eddy_http_stage {
    EDDY_HTTP_BEFORE_HEAD,
    EDDY_HTTP_IN_HEAD,
    EDDY_HTTP_IN_CHUNK_LINE,
    EDDY_HTTP_IN_DATA,
    EDDY_HTTP_IN_TRAILERS,
    /* The body has reached a doubtful length. Only the end of the input can confirm that. */
    EDDY_HTTP_BEFORE_CLOSE,
    EDDY_HTTP_AT_END,
    EDDY_HTTP_AT_FAULT,
} eddy_http_stage;

/* What a head says. The strings point into `headers`. */
typedef struct eddy_http_head {
    /* Of a request. `host` is NULL without a Host header. */
    const char *method, *target, *host;
    size_t target_size, host_size;
    /* Of a response. */
    const char *reason;
    int status;
    /* Content-Length, if `has_length`. It is there even when no body follows, as after HEAD. */
    uint64_t length;
    eddy_http_framing framing;
    /* 0, or 1 for HTTP/1.1 and later. */
    uint8_t minor_version;
    bool has_length, repeats_host, has_expect;
    /* `host` is known to be well-formed. */
    bool is_host_checked;
    /* Transfer-Encoding is there, and is more than "chunked". */
    bool has_other_codings;
    /* The sender and the framing, which odd chunks can still spoil, allow another message. */
    bool keep_alive;
    /* The sender itself says that it will close. */
    bool says_close;
    /* Connection lists "upgrade". */
    bool offers_upgrade;
} eddy_http_head;

typedef struct eddy_http_fault {
    /* EPROTO, EMSGSIZE past a limit, or ENOMEM. */
    int error;
    /* What a server answers. */
    int status;
    /* Static text. */
    const char *reason;
} eddy_http_fault;

/* Zero it, and then start it. */
typedef struct eddy_http_reader {
    /* After a plain head, only its `method` is set. */
    llhttp_t parser;
    const eddy_http_limits *limits;
    eddy_http_expected expected;
    eddy_http_stage stage;
    eddy_http_head head;
    eddy_http_fields headers, trailers;
    /* Whichever of those two is being read. */
    eddy_http_fields *section;
    eddy_http_fault fault;
    /* While llhttp runs on a head or trailers, this is what it was given. */
    const char *piece;
    size_t piece_size;
    /* Where their text would start, had it come in one piece with this. */
    uintptr_t text_origin;
    /* Or a plain response's reason. */
    eddy_http_slice target;
    /* Of the body or the chunk. */
    uint64_t remaining;
    eddy_http_chunk_line chunk;
    size_t line_bytes, extension_bytes;
    /* A response's section as it came, in case it needs repair. */
    eddy_http_buffer gathered;
    /* llhttp has refused a request's head, which gets a second reading once it is whole. */
    bool needs_mask;
    bool has_doubtful_length;
    /* Optional, for one message: passes on up to `most` bytes of its body, and returns how many. */
    size_t (*splice)(eddy_stream *from, uint64_t most, void *arg);
    void *splice_arg;
} eddy_http_reader;

/* Begins a message, and forgets the last. An interim response is a message of its own. */
void eddy_http_reader_start(eddy_http_reader *reader, eddy_http_expected expected,
                            const eddy_http_limits *limits);

/* Reads from `*at` up to the next event, and moves `*at` on. The input may be empty. */
eddy_http_event eddy_http_read(eddy_http_reader *reader, const char **at, const char *end);

/* With all input read, lets `splice` take more of a body of known length. Returns how much. */
size_t eddy_http_read_spliced(eddy_http_reader *reader, eddy_stream *from);

/* Says that the input has ended. Returns EDDY_HTTP_GOT_END, or a fault for a message cut short. */
eddy_http_event eddy_http_read_end(eddy_http_reader *reader);

void eddy_http_reader_free(eddy_http_reader *reader);

/* Sets a fault, and returns false. */
EDDY_COLD bool eddy_http_reader_refuse(eddy_http_reader *reader, int status, const char *reason);

/* For reader.c: judges a head that llhttp has accepted, and sets `head`. */
bool eddy_http_understand_head(eddy_http_reader *reader);

/*
 * Also for reader.c. The first sets `headers`, and what the first line and Content-Length say, and
 * returns where the head ends. After NULL, all that must be read anew. The second does the rest.
 */
const char *eddy_http_read_plain_head(eddy_http_reader *reader, const char *start, const char *end);
bool eddy_http_understand_fields(eddy_http_reader *reader);

#endif
