/* An echo server with one loop on each core. */
#include <eddy/threads.h>

#include <stdio.h>

static void on_connection(eddy_stream *stream, void *arg)
{
    (void)arg;
    if (eddy_stream_pipe(stream, stream, 0) < 0)
        eddy_stream_close(stream);
}

static int set_up(eddy_thread *thread, void *address)
{
    eddy_server *server = eddy_thread_listen(thread, address, NULL);
    if (server && eddy_thread_index(thread) == eddy_thread_count(thread) - 1)
        fprintf(stderr, "listening on %s\n", eddy_server_address(server));
    return eddy_server_on_connection(server, on_connection, NULL);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: multicore_server ADDRESS\n", stderr);
        return 2;
    }
    if (eddy_run_threads(0, set_up, argv[1]) == 0)
        return 0;
    fprintf(stderr, "multicore_server: %s\n", eddy_last_error());
    return 1;
}
