/* The parameters of a query or a form, decoded. */
#ifndef EDDY_HTTP_SERVER_FORM_H
#define EDDY_HTTP_SERVER_FORM_H

#include <eddy/http_server.h>

struct eddy_http_form {
    /* Strings in a row: a name, its value, the next name and so on. */
    const char *strings;
    size_t count;
    /* Where the last look-up by index stopped, so that a walk takes linear time. */
    const char *at;
    size_t index;
};

/* The most is for text such as "a&b", which takes three bytes for two. */
static inline size_t form_room(size_t size)
{
    return size + size / 2 + 2;
}

/* Decodes text without zero bytes into form_room() bytes at `out`. Returns how many it used. */
size_t eddy_http_form_fill(eddy_http_form *form, char *out, const char *text, size_t size);

#endif
