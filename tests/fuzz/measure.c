/* Written apart from the library's reader, so that the two can disagree. */
#include "wire.h"

#include <ctype.h>
#include <strings.h>

struct cursor {
    const char *at, *end;
    enum verdict verdict;
    /* Responses may bend the rules, where that leaves one meaning. */
    bool is_lenient;
};

struct line {
    const char *at, *end;
};

struct framing {
    int lengths, codings;
    uint64_t length;
    bool is_chunked, is_unclear;
};

static bool stop(struct cursor *cursor, enum verdict verdict)
{
    cursor->verdict = verdict;
    return false;
}

/* It is empty, or has a second CR as the line before has. */
static bool is_last_line(struct line line)
{
    return line.at == line.end || (line.end - line.at == 1 && *line.at == '\r' &&
                                   memcmp(line.at - 3, "\r\r\n\r\r\n", 6) == 0);
}

static bool take_line(struct cursor *cursor, struct line *line, bool unfolds)
{
    for (const char *at = line->at = cursor->at; at < cursor->end; at++) {
        bool is_crlf = *at == '\r' && (at + 1 == cursor->end || at[1] == '\n');
        if (!cursor->is_lenient && !is_crlf && (*at == '\r' || *at == '\n' || !*at))
            return stop(cursor, IS_BROKEN);
        if (is_crlf ? at + 1 == cursor->end : *at != '\n')
            continue;
        line->end = at;
        at += is_crlf;
        cursor->at = at + 1;
        if (!unfolds || is_last_line(*line) || cursor->at == cursor->end || !isblank(at[1]))
            return true;
    }
    return stop(cursor, IS_CUT);
}

static bool equals(struct line line, const char *word)
{
    size_t size = strlen(word);
    return (size_t)(line.end - line.at) == size && strncasecmp(line.at, word, size) == 0;
}

static struct line trimmed(struct line line)
{
    while (line.at < line.end && strchr(" \t\r\n", *line.at))
        line.at++;
    while (line.at < line.end && strchr(" \t\r\n", line.end[-1]))
        line.end--;
    return line;
}

/* Reads at least one digit, and returns false on overflow. */
static bool take_number(struct line *line, unsigned base, uint64_t *number)
{
    const char *start = line->at;
    for (*number = 0; line->at < line->end; line->at++) {
        int c = tolower((unsigned char)*line->at);
        if (!(base == 16 ? isxdigit(c) : isdigit(c)))
            break;
        if (__builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, isdigit(c) ? c - '0' : c - 'a' + 10, number))
            return false;
    }
    return line->at != start;
}

static void note_item(struct framing *framing, bool is_length, struct line item, bool is_lenient)
{
    if (!is_length) {
        bool is_idle = equals(item, "identity") || (framing->is_chunked && equals(item, "chunked"));
        if (item.at != item.end && !(is_lenient && is_idle))
            framing->is_chunked = !framing->codings++ && equals(item, "chunked");
        return;
    }
    /* A length that doesn't end with a digit is none, so the body runs to the close. */
    if (is_lenient && (item.at == item.end || !isdigit((unsigned char)item.end[-1])))
        return;
    uint64_t before = framing->length;
    item.at += is_lenient && item.at != item.end && *item.at == '+';
    framing->is_unclear |= !take_number(&item, 10, &framing->length) || item.at != item.end;
    framing->is_unclear |= framing->lengths++ && framing->length != before;
}

static void note_field(struct framing *framing, struct line name, struct line list, bool is_lenient)
{
    bool is_length = equals(name, "content-length");
    if (!is_length && !equals(name, "transfer-encoding"))
        return;
    for (const char *at = list.at; at <= list.end; at++) {
        if (at == list.end || *at == ',') {
            note_item(framing, is_length, trimmed((struct line){list.at, at}), is_lenient);
            list.at = at + 1;
        }
    }
}

static bool take_fields(struct cursor *cursor, struct framing *framing)
{
    struct line line;
    while (take_line(cursor, &line, cursor->is_lenient)) {
        if (is_last_line(line))
            return true;
        struct line name = {line.at, line.at};
        while (isalnum((unsigned char)*name.end) ||
               (*name.end && strchr("!#$%&'*+-.^_`|~", *name.end)))
            name.end++;
        bool has_name = name.at != name.end && *name.end == ':';
        if (!has_name && !cursor->is_lenient)
            return stop(cursor, IS_BROKEN);
        if (has_name && framing)
            note_field(framing, name, (struct line){name.end + 1, line.end}, cursor->is_lenient);
    }
    return false;
}

static bool take_data(struct cursor *cursor, struct message *message, uint64_t size)
{
    size_t left = (size_t)(cursor->end - cursor->at), taken = size < left ? (size_t)size : left;
    message->body_sum = add_to_sum(message->body_sum, cursor->at, taken);
    message->body_size += taken;
    cursor->at += taken;
    return taken == size || stop(cursor, IS_CUT);
}

static bool take_chunks(struct cursor *cursor, struct message *message)
{
    struct line line;
    for (uint64_t size; take_line(cursor, &line, false);) {
        if (!take_number(&line, 16, &size))
            return stop(cursor, IS_BROKEN);
        line = trimmed(line);
        if (line.at != line.end && *line.at != ';')
            return stop(cursor, IS_BROKEN);
        if (!size)
            return take_fields(cursor, NULL);
        if (!take_data(cursor, message, size) || !take_line(cursor, &line, false))
            return false;
        if (line.at != line.end)
            return stop(cursor, IS_BROKEN);
    }
    return false;
}

static bool take_message(struct cursor *cursor, struct message *message, enum message_kind kind)
{
    struct line first;
    struct framing framing = {0};
    if (!take_line(cursor, &first, cursor->is_lenient) || !take_fields(cursor, &framing))
        return false;
    if (kind != A_REQUEST) {
        if (first.end - first.at < 10 || strncasecmp(first.at, "HTTP/", 5) != 0)
            return stop(cursor, IS_BROKEN);
        message->status = (int)strtol(first.at + (first.at[6] == '.' ? 8 : 6), NULL, 10);
    }
    message->head_size = (size_t)(cursor->at - message->head);
    int status = message->status;
    if (kind == A_RESPONSE_TO_HEAD || status / 100 == 1 || status == 204 || status == 304)
        return true;
    if (framing.is_unclear || (framing.lengths && framing.codings))
        return stop(cursor, IS_BROKEN);
    if (framing.codings)
        return framing.is_chunked ? take_chunks(cursor, message) : stop(cursor, IS_BROKEN);
    message->runs_to_close = !framing.lengths && kind != A_REQUEST;
    size_t rest = (size_t)(cursor->end - cursor->at);
    return take_data(cursor, message, message->runs_to_close ? rest : framing.length);
}

struct message measure(const char *at, const char *end, enum message_kind kind)
{
    while (at < end && (*at == '\r' || *at == '\n'))
        at++;
    struct cursor cursor = {at, end, IS_WHOLE, kind != A_REQUEST};
    struct message message = {.head = at};
    take_message(&cursor, &message, kind);
    message.verdict = cursor.verdict;
    message.end = cursor.at;
    return message;
}

bool head_has(const struct message *message, const char *text)
{
    return memmem(message->head, message->head_size, text, strlen(text)) != NULL;
}
