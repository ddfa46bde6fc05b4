/* Sends back whatever it receives, over TLS. Usage: tls_echo PORT CERT KEY */
#include <eddy/tls.h>

#include <stdio.h>

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)arg;
    if (eddy_stream_write(stream, data, size) == EDDY_STREAM_FULL)
        eddy_stream_pause(stream);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    (void)arg;
    eddy_stream_resume(stream);
}

static void on_connection(eddy_stream *stream, void *arg)
{
    static const eddy_stream_handlers echo = {
        .size = sizeof echo, .data = on_data, .drain = on_drain};
    eddy_stream_set_handlers(stream, &echo, arg);
}

static void on_handshake_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)error, (void)arg;
    char peer[EDDY_ADDRESS_SIZE];
    eddy_stream_peer_address(stream, peer, sizeof peer);
    fprintf(stderr, "%s: %s\n", *peer ? peer : "a client", message);
}

int main(int argc, char **argv)
{
    if (argc != 4) {
        fputs("usage: tls_echo PORT CERT KEY\n", stderr);
        return 2;
    }
    eddy_loop *loop = eddy_default_loop();
    eddy_tls_context *tls = eddy_tls_server_context(argv[2], argv[3], NULL);
    eddy_server *server = eddy_tls_listen(loop, argv[1], tls, NULL);
    eddy_tls_context_release(tls);
    if (eddy_server_on_connection(server, on_connection, NULL) == 0 &&
        eddy_server_on_handshake_error(server, on_handshake_error, NULL) == 0) {
        fprintf(stderr, "listening on %s\n", eddy_server_address(server));
        if (eddy_run(loop) == 0)
            return 0;
    }
    fprintf(stderr, "tls_echo: %s\n", eddy_last_error());
    return 1;
}
