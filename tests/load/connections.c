/*
 * An echo server under a crowd of clients, which are a second process. All of it is on 127.0.0.1.
 *
 *     build/tests/load/connections [-b BACKEND] [-n CONNECTIONS] [-t SECONDS]
 *
 * It fails if a byte or a close is lost, if the server's memory or descriptors grow during the run,
 * or if they aren't given back after it.
 */
#include "crowd.h"

#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    SAMPLES = 10,
    MEGABYTE = 1 << 20,
    /* Buffers come and go with the traffic. */
    ALLOWANCE = 4 * MEGABYTE,
    SPARE_FDS = 64,
    /* For connecting and for leaving. After that, something is stuck. */
    GRACE_SECONDS = 90,
};

static struct crowd_plan plan = {.count = 15000, .duration = EDDY_SEC(120)};
static eddy_server *servers[PORTS];
static size_t accepted, closed, live_bytes, fd_limit;
/* For each half of the run. Traffic makes peaks, but only a leak raises the least. */
static size_t samples, least_bytes[2] = {SIZE_MAX, SIZE_MAX};

union header {
    size_t size;
    max_align_t alignment;
};

static void *resize(void *context, void *block, size_t size)
{
    (void)context;
    union header *header = block ? (union header *)block - 1 : NULL;
    live_bytes += size - (header ? header->size : 0);
    union header *resized = realloc(header, sizeof *header + size);
    require(resized, "out of memory");
    resized->size = size;
    return resized + 1;
}

static void release(void *context, void *block)
{
    (void)context;
    union header *header = (union header *)block - 1;
    live_bytes -= header->size;
    free(header);
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *is_piped)
{
    if (!is_piped && eddy_stream_write(stream, data, size) == EDDY_STREAM_FULL)
        eddy_stream_pause(stream);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    (void)arg;
    eddy_stream_resume(stream);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream;
    (void)arg;
    require(error == -ECONNRESET || error == -EPIPE, message);
}

static void on_close(eddy_stream *stream, void *arg)
{
    (void)stream;
    (void)arg;
    closed++;
}

/* Half of the connections echo by hand, and half through a pipe. */
static void on_connection(eddy_stream *stream, void *arg)
{
    (void)arg;
    static const eddy_stream_handlers echo = {.size = sizeof echo,
                                              .data = on_data,
                                              .drain = on_drain,
                                              .error = on_error,
                                              .close = on_close};
    bool piped = accepted++ % 2;
    require(eddy_stream_set_handlers(stream, &echo, piped ? stream : NULL) == 0 &&
                (!piped || eddy_stream_pipe(stream, stream, 0) == 0),
            "can't serve a connection");
}

static void on_server_error(eddy_server *server, int error, const char *message, void *arg)
{
    (void)server;
    (void)error;
    (void)arg;
    require(false, message);
}

static void sample(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)arg;
    size_t fds = open_fds(fd_limit), *least = &least_bytes[2 * samples / SAMPLES];
    printf("%7zu connections, %7zu descriptors, %7.2f MB\n", accepted - closed, fds,
           (double)live_bytes / (double)MEGABYTE);
    require(fds <= accepted - closed + SPARE_FDS + plan.count / 10, "descriptors leak");
    require(accepted - closed <= plan.count + plan.count / 10 + SPARE_FDS, "connections linger");
    if (live_bytes < *least)
        *least = live_bytes;
    if (++samples == SAMPLES)
        eddy_cancel_timer(loop, timer);
}

static bool on_progress(eddy_loop *loop, int fd, void *arg)
{
    char byte;
    if (read(fd, &byte, 1) == 1) {
        require(eddy_add_periodic_timer(loop, plan.duration / (SAMPLES + 1), sample, arg),
                "can't take samples");
        return true;
    }
    for (size_t i = 0; i < PORTS; i++)
        eddy_server_close(servers[i]);
    return false;
}

/* The child is made before any loop, since libkqueue doesn't survive a fork. */
static pid_t start_crowd(int ports[2], int progress[2])
{
    require(pipe(ports) == 0 && pipe(progress) == 0, "can't make pipes");
    pid_t child = fork();
    require(child >= 0, "can't fork");
    alarm((unsigned)(plan.duration / EDDY_SEC(1)) + GRACE_SECONDS);
    close(ports[!child]);
    close(progress[child > 0]);
    if (child)
        return child;
    if (read(ports[0], plan.ports, sizeof plan.ports) == sizeof plan.ports)
        run_crowd(&plan, progress[1]);
    exit(EXIT_SUCCESS);
}

static void serve(const char *backend, int ports, int progress)
{
    eddy_allocator counting = {sizeof counting, resize, release, NULL};
    require(eddy_set_allocator(&counting) == 0, "can't count memory");
    eddy_loop *loop = eddy_loop_new(backend);
    if (!loop) {
        printf("SKIP: %s\n", eddy_last_error());
        exit(EXIT_SKIPPED);
    }
    size_t fds_before = open_fds(fd_limit);
    for (size_t i = 0; i < PORTS; i++) {
        servers[i] = eddy_listen(loop, "127.0.0.1:0", NULL);
        require(servers[i] && eddy_server_on_connection(servers[i], on_connection, NULL) == 0 &&
                    eddy_server_on_error(servers[i], on_server_error, NULL) == 0,
                "can't listen");
        plan.ports[i] = eddy_server_port(servers[i]);
    }
    size_t bytes_before = live_bytes;
    printf("%s: %zu connections\n", eddy_loop_backend(loop), plan.count);
    require(write(ports, plan.ports, sizeof plan.ports) == sizeof plan.ports &&
                eddy_add_reader(loop, progress, on_progress, NULL) == 0 && eddy_run(loop) == 0,
            "the server failed");

    printf("server: %zu connections in all; %.2f MB before, %.2f MB after\n", accepted,
           (double)bytes_before / (double)MEGABYTE, (double)live_bytes / (double)MEGABYTE);
    require(accepted >= plan.count && closed == accepted, "a connection or its close is lost");
    require(samples <= SAMPLES / 2 ||
                least_bytes[1] <= least_bytes[0] + least_bytes[0] / 4 + ALLOWANCE,
            "memory grows");
    /* Tables by descriptor stay, of which libevent's is the largest. So may a ring for sending. */
    require(live_bytes <= bytes_before + ALLOWANCE + 384 * plan.count, "memory isn't given back");
    require(open_fds(fd_limit) <= fds_before + 1, "descriptors aren't given back");
    require(eddy_loop_free(loop) == 0, "can't free the loop");
}

static void raise_fd_limit(void)
{
    struct rlimit limit;
    fd_limit = plan.count + plan.count / 5 + 4 * SPARE_FDS;
    require(getrlimit(RLIMIT_NOFILE, &limit) == 0, "can't read the limit on descriptors");
    limit.rlim_cur = (rlim_t)fd_limit;
    if (setrlimit(RLIMIT_NOFILE, &limit) < 0) {
        printf("SKIP: a process can't have %zu descriptors\n", fd_limit);
        exit(EXIT_SKIPPED);
    }
}

static double positive(const char *text, double most)
{
    char *rest;
    double number = strtod(text, &rest);
    return *rest || !(number > 0 && number <= most) ? 0 : number;
}

int main(int argc, char **argv)
{
    const char *backend = NULL;
    int option;
    while ((option = getopt(argc, argv, "b:n:t:")) != -1 && option != '?') {
        if (option == 'b')
            backend = optarg;
        else if (option == 'n')
            plan.count = (size_t)positive(optarg, 100000);
        else
            plan.duration = EDDY_SEC(positive(optarg, 3600));
    }
    if (option == '?' || optind < argc || plan.count < 2 || !plan.duration) {
        fputs("usage: connections [-b BACKEND] [-n 2..100000] [-t SECONDS, up to 3600]\n", stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    raise_fd_limit();
    int ports[2], progress[2], status;
    pid_t child = start_crowd(ports, progress);
    serve(backend, ports[1], progress[0]);
    require(waitpid(child, &status, 0) == child && status == 0, "the clients failed");
    return 0;
}
