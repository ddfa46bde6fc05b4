/*
 * Copies standard input to a connection, and the connection to standard output. It exits with 0
 * only if both directions ended cleanly.
 */
#include <eddy/eddy.h>

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_TLS
#include <eddy/tls.h>
#endif

static int status;

/* A failure travels along the pipes, so the first to be reported is the cause. */
static void complain(const char *message)
{
    if (!status)
        fprintf(stderr, "netcat: %s\n", message);
    status = 1;
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream, (void)error, (void)arg;
    complain(message);
}

static const eddy_stream_handlers handlers = {.size = sizeof handlers, .error = on_error};

static eddy_stream *connect_with_tls(eddy_loop *loop, const char *address)
{
#ifdef WITH_TLS
    return eddy_tls_connect(loop, address, eddy_tls_default_context(), NULL, &handlers, NULL);
#else
    (void)loop;
    eddy_fail(ENOTSUP, "can't connect to %s: this program was built without TLS", address);
    return NULL;
#endif
}

static bool start(eddy_loop *loop, const char *address, bool tls)
{
    eddy_stream *peer =
        tls ? connect_with_tls(loop, address) : eddy_connect(loop, address, NULL, &handlers, NULL);
    eddy_stream *in =
        peer ? eddy_stream_open(loop, STDIN_FILENO, EDDY_STREAM_READ, &handlers, NULL) : NULL;
    eddy_stream *out =
        in ? eddy_stream_open(loop, STDOUT_FILENO, EDDY_STREAM_WRITE, &handlers, NULL) : NULL;
    return out && eddy_stream_pipe(in, peer, 0) == 0 && eddy_stream_pipe(peer, out, 0) == 0;
}

int main(int argc, char **argv)
{
    const char *address = NULL;
    bool tls = false;
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "--tls") == 0)
            tls = true;
        else
            address = argv[i];
    if (!address || *address == '-' || argc != 2 + tls) {
        fputs("usage: netcat [--tls] HOST:PORT\n", stderr);
        return 2;
    }
    eddy_loop *loop = eddy_loop_new(NULL);
    if (!start(loop, address, tls) || eddy_run(loop) < 0)
        complain(eddy_last_error());
    if (eddy_loop_free(loop) < 0)
        complain(eddy_last_error());
    return status;
}
