#include "form.h"

#include "../message/syntax.h"

#include <eddy/error.h>
#include <eddy/memory.h>

static const char *find_or_end(const char *at, const char *end, char mark)
{
    const char *found = memchr(at, mark, (size_t)(end - at));
    return found ? found : end;
}

static char *put_decoded(char *out, const char *at, const char *end)
{
    out += eddy_http_percent_decode(out, at, (size_t)(end - at), true);
    *out = '\0';
    return out + 1;
}

size_t eddy_http_form_fill(eddy_http_form *form, char *out, const char *text, size_t size)
{
    *form = (eddy_http_form){.strings = out, .at = out};
    for (const char *end = text + size; text < end;) {
        const char *stop = find_or_end(text, end, '&'), *equals = find_or_end(text, stop, '=');
        if (stop != text) {
            out = put_decoded(put_decoded(out, text, equals), equals + (equals < stop), stop);
            form->count++;
        }
        text = stop + (stop < end);
    }
    return (size_t)(out - form->strings);
}

eddy_http_form *eddy_http_form_decode(const char *text, size_t size)
{
    if (!text || memchr(text, '\0', size)) {
        eddy_fail(EINVAL, "can't decode a form: it %s", text ? "has a zero byte" : "is NULL");
        return eddy_fail_to_make("HTTP form");
    }
    while (size && (text[size - 1] == '\n' || text[size - 1] == '\r'))
        size--;
    eddy_http_form *form = eddy_resize(NULL, sizeof *form + form_room(size), 1);
    if (!form)
        return eddy_fail_to_make("HTTP form");
    eddy_http_form_fill(form, (char *)(form + 1), text, size);
    return form;
}

void eddy_http_form_free(eddy_http_form *form)
{
    eddy_free(form);
}

static const char *next_string(const char *text)
{
    return text + strlen(text) + 1;
}

bool eddy_http_form_at(eddy_http_form *form, size_t index, const char **name, const char **value)
{
    if (!form || index >= form->count)
        return false;
    if (index < form->index) {
        form->at = form->strings;
        form->index = 0;
    }
    for (; form->index < index; form->index++)
        form->at = next_string(next_string(form->at));
    if (name)
        *name = form->at;
    if (value)
        *value = next_string(form->at);
    return true;
}

const char *eddy_http_form_value(eddy_http_form *form, const char *name)
{
    const char *found;
    for (size_t i = 0; name && eddy_http_form_at(form, i, &found, NULL); i++) {
        if (strcmp(found, name) == 0)
            return next_string(found);
    }
    return NULL;
}
