/* A filter that limits each connection's speed, under an echo server. Usage: rate_limit PORT
 * [BYTES_PER_SECOND] */
#include <eddy/eddy.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    TURNS_PER_SECOND = 20
};

/* What may still pass in this turn, each way. */
struct allowance {
    eddy_filter *filter;
    eddy_loop *loop;
    size_t each_turn, input, output;
    eddy_timer turn;
};

static void next_turn(eddy_loop *loop, eddy_timer timer, void *state)
{
    (void)loop, (void)timer;
    struct allowance *allowance = state;
    allowance->input = allowance->output = allowance->each_turn;
    allowance->turn = 0;
    eddy_filter_resume_input(allowance->filter);
    eddy_filter_resume_output(allowance->filter);
}

/* A turn begins with its first byte, so an idle connection has no timer. */
static int begin_turn(struct allowance *allowance)
{
    if (!allowance->turn)
        allowance->turn =
            eddy_add_timer(allowance->loop, EDDY_SEC(1) / TURNS_PER_SECOND, next_turn, allowance);
    return allowance->turn ? 0 : -errno;
}

static int limit_input(eddy_filter *filter, void *state, const char *data, size_t size)
{
    struct allowance *allowance = state;
    size_t part = size < allowance->input ? size : allowance->input;
    allowance->input -= part;
    if (begin_turn(allowance) < 0 ||
        (part < size && eddy_filter_pause_input(filter, size - part) < 0))
        return -errno;
    eddy_filter_deliver(filter, data, part);
    return 0;
}

static ssize_t limit_output(eddy_filter *filter, void *state, const struct iovec *pieces,
                            size_t count)
{
    struct allowance *allowance = state;
    size_t before = allowance->output;
    for (size_t i = 0; i < count && allowance->output; i++) {
        size_t part = pieces[i].iov_len < allowance->output ? pieces[i].iov_len : allowance->output;
        eddy_stream_write(eddy_filter_below(filter), pieces[i].iov_base, part);
        allowance->output -= part;
    }
    return begin_turn(allowance) < 0 ? -errno : (ssize_t)(before - allowance->output);
}

static int open_limit(eddy_filter *filter, void *state, void *bytes_per_second)
{
    size_t each_turn = (*(size_t *)bytes_per_second - 1) / TURNS_PER_SECOND + 1;
    *(struct allowance *)state = (struct allowance){
        filter, eddy_stream_loop(eddy_filter_below(filter)), each_turn, each_turn, each_turn, 0};
    return 0;
}

static void close_limit(eddy_filter *filter, void *state, bool is_whole)
{
    (void)filter, (void)is_whole;
    const struct allowance *allowance = state;
    eddy_cancel_timer(allowance->loop, allowance->turn);
}

static const eddy_filter_ops rate_limit = {
    .size = sizeof rate_limit,
    .name = "rate limit",
    .state_size = sizeof(struct allowance),
    .open = open_limit,
    .receive = limit_input,
    .send = limit_output,
    .close = close_limit,
};

static void echo(eddy_stream *stream, void *arg)
{
    (void)arg;
    if (eddy_stream_pipe(stream, stream, 0) < 0)
        eddy_stream_abort(stream);
}

int main(int argc, char **argv)
{
    size_t rate = argc == 3 ? strtoul(argv[2], NULL, 10) : 100000;
    if (argc < 2 || argc > 3 || !rate) {
        fputs("usage: rate_limit PORT [BYTES_PER_SECOND]\n", stderr);
        return 2;
    }
    eddy_server *server = eddy_listen(eddy_default_loop(), argv[1], NULL);
    if (eddy_server_add_filter(server, &rate_limit, &rate, NULL) == 0 &&
        eddy_server_on_connection(server, echo, NULL) == 0) {
        fprintf(stderr, "listening on %s\n", eddy_server_address(server));
        if (eddy_run(eddy_default_loop()) == 0)
            return 0;
    }
    fprintf(stderr, "rate_limit: %s\n", eddy_last_error());
    return 1;
}
