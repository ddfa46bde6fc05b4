#include "fields.h"

#include "syntax.h"

#include <eddy/memory.h>

int eddy_http_fields_grow(eddy_http_fields *fields)
{
    uint32_t capacity = fields->capacity ? fields->capacity * 2 : 16;
    eddy_http_field *items = eddy_resize(fields->items, capacity, sizeof *items);
    if (!items)
        return -ENOMEM;
    fields->items = items;
    fields->capacity = capacity;
    return 0;
}

/* The text is terminated, so neither this nor the search for a value can run off its end. */
static bool is_line_end(const char *text)
{
    return text[0] == '\r' && text[1] == '\n';
}

bool eddy_http_fields_seal(eddy_http_fields *fields, size_t at)
{
    char *text = fields->text.data;
    for (uint32_t i = 0; i < fields->count; i++) {
        eddy_http_slice name = fields->items[i].name, value = fields->items[i].value;
        uint32_t colon = name.at + name.size, start = colon + 1;
        if (name.at != at || text[colon] != ':')
            return false;
        while (eddy_http_is_blank(text[start]))
            start++;
        if ((value.size && value.at != start) || !is_line_end(text + start + value.size))
            return false;
        at = start + value.size + 2;
        while (value.size && eddy_http_is_blank(text[start + value.size - 1]))
            value.size--;
        text[colon] = text[start + value.size] = '\0';
        fields->items[i].value = (eddy_http_slice){start, value.size};
    }
    return at + 2 == fields->text.size && is_line_end(text + at);
}

const char *eddy_http_fields_find(const eddy_http_fields *fields, const char *name)
{
    size_t size = name ? strlen(name) : 0;
    for (uint32_t i = 0; i < fields->count; i++) {
        const eddy_http_field *field = &fields->items[i];
        if (field->name.size == size &&
            eddy_http_equals(name, size, eddy_http_fields_text(fields, field->name)))
            return eddy_http_fields_text(fields, field->value);
    }
    return NULL;
}

bool eddy_http_fields_at(const eddy_http_fields *fields, size_t index, const char **name,
                         const char **value)
{
    if (index >= fields->count)
        return false;
    if (name)
        *name = eddy_http_fields_text(fields, fields->items[index].name);
    if (value)
        *value = eddy_http_fields_text(fields, fields->items[index].value);
    return true;
}

void eddy_http_fields_free(eddy_http_fields *fields)
{
    eddy_http_buffer_free(&fields->text);
    eddy_free(fields->items);
    *fields = (eddy_http_fields){0};
}
