/*
 * TLS, WebSocket and UDP echoes on one loop, under slow, resetting and vanishing clients in a
 * second process. All of it is on 127.0.0.1, and $EDDY_BACKEND is the server's.
 *
 *     build/tests/load/services CERTIFICATE KEY SECONDS
 *
 * It fails if a byte or a close is lost, if just those clients that vanished aren't timed out, or
 * if the server's resident memory or descriptors grow.
 */
#include "resident.h"
#include "visitors.h"

#include <eddy/http.h>
#include <eddy/tls.h>

#include <errno.h>
#include <sys/wait.h>

enum {
    SAMPLES = 10,
    SPARE_FDS = 32,
    /* Buffers come and go with the traffic. */
    ALLOWANCE = 4 << 20,
};

static struct visit_plan plan;
static eddy_server *echo;
static eddy_http_server *http;
static eddy_udp *udp;
static size_t opened, closed, timed_out, vanished;
/* For each half of the run. */
static size_t samples, most_resident[2];

static void note_failure(int error, const char *message)
{
    timed_out += error == -ETIMEDOUT;
    require(!error || error == -ETIMEDOUT || error == -ECONNRESET || error == -EPIPE, message);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream, (void)arg;
    note_failure(error, message);
}

static void on_close(eddy_stream *stream, void *arg)
{
    (void)stream, (void)arg;
    closed++;
}

static void on_connection(eddy_stream *stream, void *arg)
{
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers, .error = on_error, .close = on_close};
    opened++;
    require(eddy_stream_set_handlers(stream, &handlers, arg) == 0 &&
                eddy_stream_set_timeout(stream, plan.patience) == 0 &&
                eddy_stream_pipe(stream, stream, 0) == 0,
            "can't serve a connection");
}

static void on_message(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                       size_t size, void *arg)
{
    (void)arg;
    if (eddy_websocket_send(socket, type, data, size) == EDDY_STREAM_FULL)
        eddy_websocket_pause(socket);
}

static void on_drain(eddy_websocket *socket, void *arg)
{
    (void)arg;
    eddy_websocket_resume(socket);
}

static void on_socket_close(eddy_websocket *socket, int error, int code, const char *reason,
                            void *arg)
{
    (void)socket, (void)code, (void)arg;
    note_failure(error, reason);
    closed++;
}

static void on_request(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    (void)response;
    static const eddy_websocket_handlers handlers = {.size = sizeof handlers,
                                                     .message = on_message,
                                                     .drain = on_drain,
                                                     .close = on_socket_close};
    eddy_websocket_options options = {.size = sizeof options,
                                      .ping_interval = plan.patience,
                                      .pong_timeout = plan.patience,
                                      .write_timeout = plan.patience};
    require(eddy_websocket_accept(request, &options, &handlers, arg), "can't accept a WebSocket");
    opened++;
}

static void on_datagram(eddy_udp *socket, const eddy_datagram *datagram, void *arg)
{
    (void)arg;
    require(eddy_udp_reply(socket, datagram, datagram->data, datagram->size) >= 0, "can't reply");
}

static void sample(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)arg;
    size_t fds = open_fds(4 * (size_t)VISITORS), resident = resident_bytes();
    size_t *most = &most_resident[2 * samples / SAMPLES];
    printf("%5zu connections, %5zu descriptors, %6.1f MB resident\n", opened - closed, fds,
           (double)resident / 1e6);
    require(fds <= VISITORS + SPARE_FDS, "descriptors leak");
    if (resident > *most)
        *most = resident;
    if (++samples == SAMPLES)
        eddy_cancel_timer(loop, timer);
}

static bool on_report(eddy_loop *loop, int fd, void *arg)
{
    (void)loop, (void)arg;
    require(read(fd, &vanished, sizeof vanished) == sizeof vanished, "the clients failed");
    eddy_server_close(echo);
    eddy_http_server_shutdown(http, plan.patience);
    eddy_udp_close(udp);
    return false;
}

static void listen_for_all(eddy_loop *loop, const char *key)
{
    static const eddy_udp_handlers handlers = {.size = sizeof handlers, .datagram = on_datagram};
    eddy_udp_options roomy = {.size = sizeof roomy, .receive_buffer = 1 << 20};
    eddy_tls_options quick = {.size = sizeof quick, .groups = QUICK_GROUP};
    eddy_tls_context *tls = eddy_tls_server_context(plan.certificate, key, &quick);
    echo = eddy_tls_listen(loop, "127.0.0.1:0", tls, NULL);
    eddy_server *web = eddy_tls_listen(loop, "127.0.0.1:0", tls, NULL);
    eddy_tls_context_release(tls);
    http = eddy_http_server_new(web, NULL);
    udp = eddy_udp_bind(loop, "127.0.0.1:0", &roomy, &handlers, NULL);
    require(udp && eddy_server_on_connection(echo, on_connection, NULL) == 0 &&
                eddy_http_server_on_request(http, on_request, NULL) == 0,
            "can't listen");
    const char *addresses[] = {eddy_server_address(echo), eddy_server_address(web),
                               eddy_udp_address(udp)};
    for (size_t i = 0; i < SERVICES; i++)
        snprintf(plan.addresses[i], EDDY_ADDRESS_SIZE, "%s", addresses[i]);
}

static void serve(const char *key, int clients)
{
    eddy_loop *loop = eddy_loop_new(NULL);
    if (!loop) {
        printf("SKIP: %s\n", eddy_last_error());
        exit(EXIT_SKIPPED);
    }
    size_t fds_before = open_fds(4 * (size_t)VISITORS);
    listen_for_all(loop, key);
    printf("%s: TLS, WebSocket and UDP\n", eddy_loop_backend(loop));
    require(write(clients, plan.addresses, sizeof plan.addresses) == sizeof plan.addresses &&
                eddy_add_reader(loop, clients, on_report, NULL) == 0 &&
                eddy_add_periodic_timer(loop, plan.duration / SAMPLES, sample, NULL) &&
                eddy_run(loop) == 0,
            "the server failed");
    printf("server: %zu connections in all, of which %zu timed out\n", opened, timed_out);
    require(closed == opened, "a close is lost");
    require(timed_out == vanished, "the timeouts aren't those of the clients that vanished");
    require(most_resident[1] <= most_resident[0] + most_resident[0] / 10 + ALLOWANCE,
            "resident memory grows");
    require(open_fds(4 * (size_t)VISITORS) <= fds_before + 1, "descriptors aren't given back");
    require(eddy_loop_free(loop) == 0, "can't free the loop");
}

int main(int argc, char **argv)
{
    long seconds = argc == 4 ? strtol(argv[3], NULL, 10) : 0;
    if (seconds < 1 || seconds > 3600) {
        fputs("usage: services CERTIFICATE KEY 1..3600\n", stderr);
        return 2;
    }
    plan = (struct visit_plan){
        .duration = EDDY_SEC(seconds), .patience = EDDY_SEC(3), .certificate = argv[1]};
    setvbuf(stdout, NULL, _IOLBF, 0);
    int link[2], status;
    require(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, link) == 0, "can't make a pair of sockets");
    /* The child is made before any loop, since libkqueue doesn't survive a fork. */
    pid_t child = fork();
    require(child >= 0, "can't fork");
    /* A lost datagram or event leaves a client waiting. */
    alarm((unsigned)seconds + 60);
    close(link[!child]);
    if (!child) {
        if (read(link[0], plan.addresses, sizeof plan.addresses) > 0)
            vanished = run_visitors(&plan);
        return send(link[0], &vanished, sizeof vanished, MSG_NOSIGNAL) < 0;
    }
    serve(argv[2], link[1]);
    require(waitpid(child, &status, 0) == child && status == 0, "the clients failed");
    return 0;
}
