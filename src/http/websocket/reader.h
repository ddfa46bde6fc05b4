/* Turns input into messages and control frames. Its caller asks for one event at a time. */
#ifndef EDDY_HTTP_WEBSOCKET_READER_H
#define EDDY_HTTP_WEBSOCKET_READER_H

#include "deflate.h"
#include "frame.h"

/* What the peer may send. */
typedef struct ws_rules {
    size_t max_message;
    bool masks, compresses, keeps_context;
} ws_rules;

typedef enum ws_event {
    /* The input is used up. */
    EVENT_NONE,
    /* See `message` and `type`. */
    EVENT_MESSAGE,
    /* See `control`. */
    EVENT_PING,
    EVENT_PONG,
    /* See `close_code` and reader_close_reason(). Nothing may be read after this or the next. */
    EVENT_CLOSE,
    /* See `fault`. */
    EVENT_FAULT,
} ws_event;

/* Zeroed, it is ready. Both of its buffers are terminated at an event. */
typedef struct ws_reader {
    eddy_http_buffer message;
    ws_inflater *inflater;
    /* Of the frame's payload. */
    uint64_t left;
    /* Turned, so that it starts with the byte for the next of the payload. */
    char key[FRAME_KEY_SIZE];
    /* The first byte of the frame. */
    uint8_t first;
    uint8_t type, utf8, fault, header_size, control_size;
    bool is_in_frame, is_in_message, is_compressed;
    uint16_t close_code;
    /* A header that has come in pieces. */
    unsigned char header[FRAME_LONGEST_HEADER];
    char control[FRAME_LONGEST_CONTROL + 1];
} ws_reader;

/* Reads from `*at` until it has an event, and moves `*at` on. */
ws_event eddy_ws_read(ws_reader *reader, const ws_rules *rules, const char **at, const char *end);

/* Returns true if the reader holds nothing of its peer's, so that it can serve another. */
static inline bool reader_is_free(const ws_reader *reader, const ws_rules *rules)
{
    return !reader->is_in_frame && !reader->is_in_message && !reader->header_size &&
           !reader->close_code && !reader->fault && !rules->keeps_context;
}

static inline const char *reader_close_reason(const ws_reader *reader)
{
    return reader->control_size ? reader->control + 2 : "";
}

/* Gives back the memory that the message under way, if any, has no use for. */
void eddy_ws_reader_shrink(ws_reader *reader);

/* Frees what a reader points to. */
void eddy_ws_reader_clear(ws_reader *reader);

#endif
