/*
 * A WebSocket peer's frames. However they are cut, the reader must give the same events, keep to
 * its limit, and pass exactly the text that is UTF-8.
 */
#include "fuzz.h"

#include "websocket/reader.h"
#include "websocket/utf8.h"

/* Decodes, where the library looks up. */
static bool is_utf8(const char *text, size_t size)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    for (size_t at = 0; at < size;) {
        uint32_t point = (unsigned char)text[at++];
        if (point < 0x80)
            continue;
        size_t more = point >= 0xf0 ? 3 : point >= 0xe0 ? 2 : 1;
        if (point < 0xc0 || point >= 0xf8 || more > size - at)
            return false;
        point &= 0x3fU >> more;
        for (size_t i = 0; i < more; i++, at++) {
            if ((text[at] & 0xc0) != 0x80)
                return false;
            point = point << 6 | (text[at] & 0x3f);
        }
        if (point < least[more] || point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
            return false;
    }
    return true;
}

static uint32_t note(uint32_t sum, const ws_reader *reader, const ws_rules *rules, ws_event event)
{
    const eddy_http_buffer *message = &reader->message;
    sum = add_to_sum(sum, (char[]){(char)event, (char)reader->fault}, 2);
    if (event == EVENT_MESSAGE) {
        REQUIRE(message->size <= rules->max_message && !message->data[message->size]);
        REQUIRE(reader->type == FRAME_BINARY || is_utf8(message->data, message->size));
        return add_to_sum(sum + reader->type, message->data, message->size);
    }
    if (event == EVENT_FAULT)
        return sum;
    REQUIRE(reader->control_size <= FRAME_LONGEST_CONTROL);
    if (event == EVENT_CLOSE)
        REQUIRE(is_utf8(reader_close_reason(reader), strlen(reader_close_reason(reader))));
    return add_to_sum(sum, reader->control, reader->control_size);
}

static uint32_t read_all(const char *text, size_t size, const ws_rules *rules, bool is_cut)
{
    ws_reader reader = {0};
    uint32_t sum = 0;
    ws_event event = EVENT_NONE;
    for (size_t part; size && event < EVENT_CLOSE; text += part, size -= part) {
        part = is_cut ? choose_split(size) : size;
        char *piece = memcpy(malloc(part), text, part);
        for (const char *at = piece; at != piece + part && event < EVENT_CLOSE;)
            if ((event = eddy_ws_read(&reader, rules, &at, piece + part)))
                sum = note(sum, &reader, rules, event);
        free(piece);
        REQUIRE(reader.message.capacity <= 2 * rules->max_message + 4096);
        eddy_ws_reader_shrink(&reader);
    }
    eddy_ws_reader_clear(&reader);
    return sum;
}

void try_input(const char *text, size_t size)
{
    take_choices(&text, &size);
    REQUIRE(is_utf8(text, size) == (eddy_ws_check_utf8(UTF8_WHOLE, text, size) == UTF8_WHOLE));
    ws_rules rules = {.compresses = true};
    rules.masks = choose(2);
    rules.keeps_context = choose(2);
    rules.max_message = choose(2) ? 100000 : 200;
    REQUIRE(read_all(text, size, &rules, false) == read_all(text, size, &rules, true));
}
