#include "outgoing.h"

#include "blocks.h"
#include "syntax.h"

#include "base/compiler.h"

#include <eddy/error.h>

typedef struct checked_field {
    const char *name, *value;
    size_t name_size, value_size;
} checked_field;

/* What was refused stays out of the message, which may well go to a log. */
static NOINLINE int check_each_byte(checked_field *field, const char *name, const char *value)
{
    size_t name_size = name ? eddy_http_span(name, EDDY_HTTP_TOKEN_CHAR) : 0;
    if (!name_size || name[name_size]) {
        eddy_fail(EINVAL, "a header's name is empty or has a character that names can't have");
        return -EINVAL;
    }
    while (value && eddy_http_is_blank(*value))
        value++;
    size_t value_size = value ? eddy_http_span(value, EDDY_HTTP_VALUE_CHAR) : 0;
    if (!value || value[value_size]) {
        eddy_fail(EINVAL, "the header %s has %s", name,
                  value ? "a line end or another control character in its value" : "no value");
        return -EINVAL;
    }
    while (value_size && eddy_http_is_blank(value[value_size - 1]))
        value_size--;
    *field = (checked_field){name, value, name_size, value_size};
    return 0;
}

static inline int check(checked_field *field, const char *name, const char *value)
{
    if (name && value) {
        size_t name_size = strlen(name), size = strlen(value);
        *field = (checked_field){name, value, name_size, size};
        if (is_usual(name, name_size, USUAL_IN_NAME) && is_usual(value, size, USUAL_IN_VALUE) &&
            *value != ' ' && value[size - 1] != ' ')
            return 0;
    }
    checked_field checked;
    int result = check_each_byte(&checked, name, value);
    if (!result)
        *field = checked;
    return result;
}

static inline bool is_named(const checked_field *field, const char *name)
{
    return eddy_http_equals(field->name, field->name_size, name);
}

static inline bool says(const checked_field *field, const char *value)
{
    return eddy_http_equals(field->value, field->value_size, value);
}

static inline int add_line(eddy_http_buffer *lines, const checked_field *field)
{
    size_t size = field->name_size + field->value_size + 4;
    char *out = eddy_http_buffer_room(lines, size);
    if (!out)
        return -ENOMEM;
    out = eddy_http_put(out, field->name, field->name_size);
    out = eddy_http_put_text(out, ": ");
    out = eddy_http_put(out, field->value, field->value_size);
    eddy_http_put_text(out, "\r\n");
    lines->size += size;
    return 0;
}

static int note_length(eddy_http_outgoing *fields, const checked_field *field)
{
    uint64_t length;
    if (!eddy_http_parse_number(field->value, field->value_size, &length))
        return eddy_fail(EINVAL, "Content-Length must be a number, not \"%.40s\"", field->value);
    if (fields->wants_chunks || (fields->has_length && fields->length != length))
        return eddy_fail(EINVAL, "Content-Length contradicts an earlier header");
    fields->has_length = true;
    fields->length = length;
    return 0;
}

static int note_coding(eddy_http_outgoing *fields, const checked_field *field)
{
    if (!says(field, "chunked"))
        return eddy_fail(EINVAL, "Transfer-Encoding can only be chunked, not \"%.40s\"",
                         field->value);
    if (fields->has_length)
        return eddy_fail(EINVAL, "Transfer-Encoding contradicts Content-Length");
    fields->wants_chunks = true;
    return 0;
}

static int note_connection(eddy_http_outgoing *fields, const checked_field *field)
{
    if (!says(field, "close") && !says(field, "keep-alive") && add_line(&fields->lines, field))
        return -ENOMEM;
    fields->wants_close |= eddy_http_list_has(field->value, "close");
    return 0;
}

static inline int add_field(eddy_http_outgoing *fields, const char *name, const char *value)
{
    checked_field field;
    if (check(&field, name, value))
        return -EINVAL;
    if (is_named(&field, "content-length"))
        return note_length(fields, &field);
    if (is_named(&field, "transfer-encoding"))
        return note_coding(fields, &field);
    if (is_named(&field, "connection"))
        return note_connection(fields, &field);
    if (add_line(&fields->lines, &field))
        return -ENOMEM;
    fields->has_date |= is_named(&field, "date");
    return 0;
}

int eddy_http_outgoing_add(eddy_http_outgoing *fields, const char *name, const char *value)
{
    /* A name of NULL would end the list, and be taken for success. */
    return eddy_http_outgoing_add_list(fields,
                                       (const char *const[]){name ? name : "", value, NULL});
}

int eddy_http_outgoing_add_list(eddy_http_outgoing *fields, const char *const *list)
{
    eddy_http_outgoing before = *fields;
    for (; list && *list; list += 2) {
        int result = add_field(fields, list[0], list[1]);
        if (result) {
            fields->lines.size = before.lines.size;
            before.lines = fields->lines;
            *fields = before;
            return result;
        }
    }
    return 0;
}

/* Returns the next value of that name from `*at` on, with its size, or NULL. */
static const char *next_value(const eddy_http_buffer *lines, size_t *at, const char *name,
                              size_t *size)
{
    while (*at < lines->size) {
        const char *line = lines->data + *at;
        size_t line_size = eddy_http_line_size(lines, *at);
        size_t name_size = eddy_http_span(line, EDDY_HTTP_TOKEN_CHAR);
        *at += line_size;
        *size = line_size - name_size - strlen(": \r\n");
        if (eddy_http_equals(line, name_size, name))
            return line + name_size + strlen(": ");
    }
    return NULL;
}

const char *eddy_http_outgoing_find(const eddy_http_outgoing *fields, const char *name,
                                    size_t *size)
{
    return next_value(&fields->lines, &(size_t){0}, name, size);
}

bool eddy_http_outgoing_has(const eddy_http_outgoing *fields, const char *name, const char *value)
{
    size_t at = 0, size;
    for (const char *found; (found = next_value(&fields->lines, &at, name, &size));)
        if (!value || (strlen(value) == size && memcmp(found, value, size) == 0))
            return true;
    return false;
}

int eddy_http_add_trailer_line(eddy_http_buffer *lines, const char *name, const char *value)
{
    checked_field field;
    if (check(&field, name, value))
        return -EINVAL;
    if (is_named(&field, "content-length") || is_named(&field, "transfer-encoding") ||
        is_named(&field, "connection") || is_named(&field, "host") || is_named(&field, "trailer"))
        return eddy_fail(EINVAL, "%s can't be a trailer", name);
    return add_line(lines, &field);
}
