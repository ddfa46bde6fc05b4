#include "lines.h"

#include <event2/buffer.h>

#include <stdlib.h>

static struct evbuffer *buffer;

void open_line_reader(void)
{
    if (!(buffer = evbuffer_new()))
        fail("out of memory");
}

void feed_lines(const char *block, size_t size)
{
    if (evbuffer_add(buffer, block, size) < 0)
        fail("out of memory");
    size_t length;
    for (char *line; (line = evbuffer_readln(buffer, &length, EVBUFFER_EOL_CRLF)); free(line)) {
        lines_seen++;
        line_bytes_seen += length;
    }
}
