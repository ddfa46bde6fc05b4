/*
 * Writes the body at an http:// or https:// URL to standard output, and downloads no faster than
 * that is read. A failure, or a status of 400 or more, is reported on standard error.
 *
 *     http_get URL
 */
#include <eddy/eddy.h>
#include <eddy/http.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct download {
    eddy_http_call *call;
    eddy_stream *output;
    bool failed;
};

static void fail(struct download *download, const char *message)
{
    if (!download->failed)
        fprintf(stderr, "http_get: %s\n", message);
    download->failed = true;
}

static void on_data(eddy_http_call *call, const char *data, size_t size, void *arg)
{
    struct download *download = arg;
    if (eddy_stream_write(download->output, data, size) == EDDY_STREAM_FULL)
        eddy_http_call_pause(call);
}

static void on_done(eddy_http_call *call, int error, const char *message, void *arg)
{
    struct download *download = arg;
    download->call = NULL;
    if (error) {
        fail(download, message);
    } else if (eddy_http_call_status(call) >= 400) {
        fprintf(stderr, "http_get: %s: %d %s\n", eddy_http_call_url(call),
                eddy_http_call_status(call), eddy_http_call_reason(call));
        download->failed = true;
    }
}

static void on_output_drain(eddy_stream *stream, void *arg)
{
    (void)stream;
    struct download *download = arg;
    eddy_http_call_resume(download->call);
}

static void on_output_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream, (void)error;
    struct download *download = arg;
    fail(download, message);
    eddy_http_call_cancel(download->call);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: http_get URL\n", stderr);
        return 2;
    }
    static const eddy_http_call_handlers on_call = {
        .size = sizeof on_call, .data = on_data, .done = on_done};
    static const eddy_stream_handlers on_output = {
        .size = sizeof on_output, .drain = on_output_drain, .error = on_output_error};

    struct download download = {0};
    eddy_loop *loop = eddy_loop_new(NULL);
    eddy_http_client *client = eddy_http_client_new(loop, NULL);
    if (client)
        download.output =
            eddy_stream_open(loop, STDOUT_FILENO, EDDY_STREAM_WRITE, &on_output, &download);
    if (download.output)
        download.call = eddy_http_call_start(client, argv[1], NULL, &on_call, &download);
    if (!download.call || eddy_run(loop) < 0)
        fail(&download, eddy_last_error());
    eddy_loop_free(loop);
    return download.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
