#include "unfold.h"

#include "syntax.h"

static bool ends_with(const eddy_http_buffer *text, const char *ending)
{
    size_t size = strlen(ending);
    return text->size >= size && memcmp(text->data + text->size - size, ending, size) == 0;
}

/* A bare LF counts, so that such a head is refused and not waited on. */
static bool is_over(const eddy_http_buffer *text)
{
    return ends_with(text, "\n\r\n") || ends_with(text, "\n\n") ||
           (text->size <= 2 && ends_with(text, "\n"));
}

int eddy_http_gather_unfolded(eddy_http_buffer *text, const char **at, const char *end)
{
    while (*at != end) {
        if (eddy_http_is_blank(**at) && ends_with(text, "\r\n"))
            memset(text->data + text->size - 2, ' ', 2);
        const char *line_end = memchr(*at, '\n', (size_t)(end - *at));
        const char *next = line_end ? line_end + 1 : end;
        if (eddy_http_buffer_add(text, *at, (size_t)(next - *at)))
            return -ENOMEM;
        *at = next;
        if (is_over(text))
            return 1;
    }
    return 0;
}

size_t eddy_http_settled_size(const eddy_http_buffer *text)
{
    return text->size - (ends_with(text, "\r\n") ? 2 : ends_with(text, "\r"));
}
