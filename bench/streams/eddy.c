#include "streams.h"

#include <eddy/stream.h>

static void relay(eddy_stream *stream, const char *data, size_t size, void *output)
{
    (void)stream;
    bytes_relayed += size;
    checked(eddy_stream_write(output, data, size));
}

void start_relay(event_loop *loop, int from, int to)
{
    static const eddy_stream_handlers handlers = {.size = sizeof handlers, .data = relay};
    eddy_stream *output = eddy_stream_open(loop, to, EDDY_STREAM_WRITE, NULL, NULL);
    if (!output || !eddy_stream_open(loop, from, EDDY_STREAM_READ, &handlers, output))
        fail("%s", eddy_last_error());
}

void limit_idleness(event_loop *loop, struct connection *connection, int64_t limit)
{
    (void)loop;
    checked(eddy_stream_set_timeout((eddy_stream *)connection, limit));
}

void note_activity(struct connection *connection)
{
    (void)connection;
}
