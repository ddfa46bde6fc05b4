#include "lines.h"

#include "adapter.h"

#include <eddy/stream.h>

static event_loop *loop;
static eddy_stream *ends[2];

static void on_line(eddy_stream *stream, const char *line, size_t size, void *arg)
{
    (void)stream, (void)line, (void)arg;
    lines_seen++;
    line_bytes_seen += size;
}

void open_line_reader(void)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .data = on_line};
    loop = loop_open();
    if (eddy_stream_pair(loop, ends) < 0 || eddy_stream_read_lines(ends[1], SIZE_MAX, 0) < 0 ||
        eddy_stream_set_handlers(ends[1], &handlers, NULL) < 0)
        fail("%s", eddy_last_error());
}

void feed_lines(const char *block, size_t size)
{
    if (eddy_stream_write_owned(ends[0], block, size, NULL, NULL) < 0 || eddy_run(loop) < 0)
        fail("%s", eddy_last_error());
}
