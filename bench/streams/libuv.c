/* A terminal is opened as a pipe, since a uv_tty_t may write in blocking mode. */
#include "streams.h"

#include "gather.h"

static uv_pipe_t input, output;
static uint64_t longest;

/* Noting the time is cheaper than moving the timer. */
struct idleness {
    uv_timer_t timer;
    uint64_t since;
};

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    static char bytes[READ_SIZE];
    (void)handle, (void)suggested;
    *buffer = (uv_buf_t){.base = bytes, .len = sizeof bytes};
}

static void relay(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer)
{
    (void)stream;
    checked((int)size);
    bytes_relayed += (uint64_t)size;
    connection_write((struct connection *)&output, buffer->base, (size_t)size, false);
}

void start_relay(event_loop *loop, int from, int to)
{
    checked(uv_pipe_init(loop, &input, 0));
    checked(uv_pipe_init(loop, &output, 0));
    checked(uv_pipe_open(&input, from));
    checked(uv_pipe_open(&output, to));
    checked(uv_read_start((uv_stream_t *)&input, lend_buffer, relay));
}

static void check(uv_timer_t *timer)
{
    uint64_t idle = uv_now(timer->loop) - ((struct idleness *)timer)->since;
    uv_timer_start(timer, check, idle < longest ? longest - idle : longest, 0);
}

void limit_idleness(event_loop *loop, struct connection *connection, int64_t limit)
{
    struct idleness *idleness = allocate(1, sizeof *idleness);
    longest = delay_once(limit);
    ((uv_handle_t *)connection)->data = idleness;
    uv_timer_init(loop, &idleness->timer);
    uv_timer_start(&idleness->timer, check, longest, 0);
}

void note_activity(struct connection *connection)
{
    uv_handle_t *handle = (uv_handle_t *)connection;
    ((struct idleness *)handle->data)->since = uv_now(handle->loop);
}
