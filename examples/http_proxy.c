/* Forwards every request to another server. Usage: http_proxy PORT URL [ACCESS_LOG] */
#include <eddy/http.h>

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static const char *upstream;

static void on_request(eddy_http_request *request, eddy_http_response *response, void *client)
{
    (void)response;
    eddy_http_forward(request, client, upstream, NULL);
}

static const char *or_dash(const char *text)
{
    return *text ? text : "-";
}

/* A method and a target have no spaces or line ends, so a client can't forge a field or a line. */
static void on_finish(eddy_http_request *request, const eddy_http_summary *summary, void *log)
{
    char when[32];
    strftime(when, sizeof when, "%FT%TZ", gmtime(&(time_t){time(NULL)}));
    fprintf(log, "%s %s %s %s %d %" PRIu64 " %.3f %s\n", when,
            or_dash(eddy_http_peer_address(request)), or_dash(eddy_http_method(request)),
            or_dash(eddy_http_target(request)), summary->status, summary->body_bytes_sent,
            (double)summary->duration / 1e9, or_dash(summary->message));
    fflush(log);
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 4) {
        fputs("usage: http_proxy PORT URL [ACCESS_LOG]\n", stderr);
        return 2;
    }
    upstream = argv[2];
    static FILE *log;
    if (argc == 4 && !(log = fopen(argv[3], "a"))) {
        perror(argv[3]);
        return 1;
    }
    eddy_loop *loop = eddy_default_loop();
    eddy_http_client *client = eddy_http_client_new(loop, NULL);
    eddy_server *socket = eddy_listen(loop, argv[1], NULL);
    eddy_http_server *http = eddy_http_server_new(socket, NULL);
    if (!client || eddy_http_check_upstream(upstream) < 0 ||
        eddy_http_server_on_request(http, on_request, client) < 0 ||
        (log && eddy_http_server_on_finish(http, on_finish, log) < 0)) {
        fprintf(stderr, "%s\n", eddy_last_error());
        return 1;
    }
    fprintf(stderr, "Listening on http://%s\n", eddy_server_address(socket));
    return eddy_run(loop) < 0;
}
