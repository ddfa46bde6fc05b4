#include "reader.h"

#include "mask.h"
#include "utf8.h"

#include "base/compiler.h"

#include <eddy/http_websocket.h>

enum {
    /* Compressed input is unmasked in pieces of this size. */
    INFLATE_PIECE = 4096,
    /* Spare room that isn't worth giving back. */
    SLACK = 4096,
};

/* Headers. */

static inline size_t header_size(const unsigned char *header)
{
    unsigned length = header[1] & FRAME_LENGTH;
    size_t size = length < FRAME_LENGTH_16 ? 2 : length == FRAME_LENGTH_16 ? 4 : 10;
    return header[1] & FRAME_MASKED ? size + FRAME_KEY_SIZE : size;
}

/* Returns a whole header, or NULL once the input is used up. */
static inline const unsigned char *take_header(ws_reader *reader, const char **at, const char *end)
{
    const unsigned char *header = (const unsigned char *)*at;
    if (!reader->header_size && end - *at >= FRAME_LONGEST_HEADER) {
        *at += header_size(header);
        return header;
    }
    while (reader->header_size < 2 || reader->header_size < header_size(reader->header)) {
        if (*at == end)
            return NULL;
        reader->header[reader->header_size++] = (unsigned char)*(*at)++;
    }
    reader->header_size = 0;
    return reader->header;
}

static inline ws_fault read_length_and_key(ws_reader *reader, const unsigned char *header)
{
    uint64_t length = header[1] & FRAME_LENGTH;
    const unsigned char *rest = header + 2;
    if (length >= FRAME_LENGTH_16) {
        bool is_long = length == FRAME_LENGTH_64;
        length = 0;
        for (int i = is_long ? 8 : 2; i; i--)
            length = length << 8 | *rest++;
        if (length > INT64_MAX || length < (is_long ? UINT16_MAX + 1 : FRAME_LENGTH_16))
            return FAULT_LENGTH;
    }
    reader->left = length;
    if (header[1] & FRAME_MASKED)
        memcpy(reader->key, rest, FRAME_KEY_SIZE);
    else
        memset(reader->key, 0, FRAME_KEY_SIZE);
    return FAULT_NONE;
}

static inline ws_fault begin_data(ws_reader *reader, const ws_rules *rules, unsigned opcode)
{
    if (reader->is_in_message != (opcode == FRAME_CONTINUATION))
        return FAULT_SEQUENCE;
    if (!reader->is_in_message) {
        reader->is_in_message = true;
        reader->type = (uint8_t)opcode;
        reader->utf8 = UTF8_WHOLE;
        reader->message.size = 0;
        reader->is_compressed = reader->first & FRAME_COMPRESSED;
        if (reader->is_compressed)
            return eddy_ws_inflate_begin(&reader->inflater, rules->keeps_context);
    }
    bool fits = reader->is_compressed || reader->left <= rules->max_message - reader->message.size;
    return fits ? FAULT_NONE : FAULT_TOO_BIG;
}

static inline ws_fault begin_frame(ws_reader *reader, const ws_rules *rules,
                                   const unsigned char *header)
{
    unsigned first = reader->first = header[0], opcode = first & FRAME_OPCODE;
    bool starts_message = opcode == FRAME_TEXT || opcode == FRAME_BINARY;
    if ((first & FRAME_RESERVED) ||
        ((first & FRAME_COMPRESSED) && !(rules->compresses && starts_message)))
        return FAULT_RESERVED_BIT;
    if ((bool)(header[1] & FRAME_MASKED) != rules->masks)
        return rules->masks ? FAULT_UNMASKED : FAULT_MASKED;
    ws_fault fault = read_length_and_key(reader, header);
    if (fault)
        return fault;
    reader->is_in_frame = true;
    if (opcode <= FRAME_BINARY)
        return begin_data(reader, rules, opcode);
    if (opcode < FRAME_CLOSE || opcode > FRAME_PONG)
        return FAULT_OPCODE;
    reader->control_size = 0;
    return first & FRAME_FINAL && reader->left <= FRAME_LONGEST_CONTROL ? FAULT_NONE
                                                                        : FAULT_CONTROL;
}

/* Payloads. */

/* Checks what the message has gained since it had `from` bytes. */
static ws_fault check_text(ws_reader *reader, size_t from)
{
    const eddy_http_buffer *message = &reader->message;
    if (reader->type != FRAME_TEXT || from == message->size)
        return FAULT_NONE;
    reader->utf8 =
        (uint8_t)eddy_ws_check_utf8(reader->utf8, message->data + from, message->size - from);
    return reader->utf8 == UTF8_BROKEN ? FAULT_UTF8 : FAULT_NONE;
}

static NOINLINE ws_fault take_compressed(ws_reader *reader, const ws_rules *rules, const char *data,
                                         size_t size)
{
    ws_fault fault = FAULT_NONE;
    for (size_t at = 0; at < size && !fault; at += INFLATE_PIECE) {
        char piece[INFLATE_PIECE];
        size_t part = size - at < sizeof piece ? size - at : sizeof piece;
        size_t from = reader->message.size;
        frame_mask(piece, data + at, part, reader->key);
        fault =
            eddy_ws_inflate(reader->inflater, piece, part, &reader->message, rules->max_message);
        /* The earlier of two faults is reported, however the input was cut. */
        if (reader->message.size > rules->max_message)
            reader->message.size = rules->max_message;
        if (check_text(reader, from))
            return FAULT_UTF8;
    }
    return fault;
}

static inline ws_fault take_payload(ws_reader *reader, const ws_rules *rules, const char *data,
                                    size_t size)
{
    if (reader->first & FRAME_IS_CONTROL) {
        frame_mask(reader->control + reader->control_size, data, size, reader->key);
        reader->control_size = (uint8_t)(reader->control_size + size);
        return FAULT_NONE;
    }
    if (reader->is_compressed)
        return take_compressed(reader, rules, data, size);
    size_t from = reader->message.size;
    char *room = eddy_http_buffer_room(&reader->message, size);
    if (!room)
        return FAULT_MEMORY;
    reader->message.size += size;
    bool is_ascii = frame_mask(room, data, size, reader->key);
    return is_ascii && reader->utf8 == UTF8_WHOLE ? FAULT_NONE : check_text(reader, from);
}

static void turn_key(ws_reader *reader, size_t count)
{
    char key[FRAME_KEY_SIZE];
    for (size_t i = 0; i < sizeof key; i++)
        key[i] = reader->key[(i + count) % sizeof key];
    memcpy(reader->key, key, sizeof key);
}

/* The ends of frames. */

static ws_event refuse(ws_reader *reader, ws_fault fault)
{
    reader->fault = (uint8_t)fault;
    return EVENT_FAULT;
}

static ws_event end_close(ws_reader *reader)
{
    size_t size = reader->control_size;
    int code = EDDY_WEBSOCKET_NO_CODE;
    if (size) {
        code = (unsigned char)reader->control[0] << 8 | (unsigned char)reader->control[1];
        if (size < 2 || !frame_is_close_code(code))
            return refuse(reader, FAULT_CLOSE_CODE);
        if (eddy_ws_check_utf8(UTF8_WHOLE, reader->control + 2, size - 2) != UTF8_WHOLE)
            return refuse(reader, FAULT_UTF8);
    }
    reader->close_code = (uint16_t)code;
    return EVENT_CLOSE;
}

static ws_event end_control(ws_reader *reader)
{
    unsigned opcode = reader->first & FRAME_OPCODE;
    reader->control[reader->control_size] = '\0';
    return opcode == FRAME_PING   ? EVENT_PING
           : opcode == FRAME_PONG ? EVENT_PONG
                                  : end_close(reader);
}

static inline ws_event end_message(ws_reader *reader, const ws_rules *rules)
{
    eddy_http_buffer *message = &reader->message;
    if (reader->is_compressed) {
        ws_fault fault = eddy_ws_inflate_end(reader->inflater, message, rules->max_message);
        if (fault || !eddy_http_buffer_room(message, 0))
            return refuse(reader, fault ? fault : FAULT_MEMORY);
    }
    if (reader->utf8 != UTF8_WHOLE)
        return refuse(reader, FAULT_UTF8);
    message->data[message->size] = '\0';
    reader->is_in_message = false;
    return EVENT_MESSAGE;
}

ws_event eddy_ws_read(ws_reader *reader, const ws_rules *rules, const char **at, const char *end)
{
    for (;;) {
        ws_fault fault;
        if (!reader->is_in_frame) {
            const unsigned char *header = take_header(reader, at, end);
            if (!header)
                return EVENT_NONE;
            if ((fault = begin_frame(reader, rules, header)))
                return refuse(reader, fault);
        }
        size_t size = (size_t)(end - *at);
        if (size > reader->left)
            size = (size_t)reader->left;
        if ((fault = take_payload(reader, rules, *at, size)))
            return refuse(reader, fault);
        *at += size;
        if ((reader->left -= size)) {
            turn_key(reader, size);
            return EVENT_NONE;
        }
        reader->is_in_frame = false;
        if (reader->first & FRAME_IS_CONTROL)
            return end_control(reader);
        if (reader->first & FRAME_FINAL)
            return end_message(reader, rules);
    }
}

void eddy_ws_reader_shrink(ws_reader *reader)
{
    eddy_http_buffer *message = &reader->message;
    if (!reader->is_in_message)
        message->size = 0;
    /* A buffer doubles as it grows, so four times what is expected means an earlier message. */
    if (message->capacity <= SLACK || message->capacity / 4 <= message->size + reader->left)
        return;
    eddy_http_buffer smaller = {0};
    if (message->size && eddy_http_buffer_add(&smaller, message->data, message->size))
        return;
    eddy_http_buffer_free(message);
    *message = smaller;
}

void eddy_ws_reader_clear(ws_reader *reader)
{
    eddy_http_buffer_free(&reader->message);
    eddy_ws_inflater_free(reader->inflater);
}
