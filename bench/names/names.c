/* Connecting to names that all differ. This file's getaddrinfo() replaces the system's. */
#include "names.h"

#include "clocks.h"
#include "placement.h"
#include "sockets.h"
#include "workloads.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

uint64_t connections_made;

static event_loop *loop;
static struct listener listener;
static atomic_bool mock_was_asked;

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

/* Every name has one address, the listener's. */
EXPORTED int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                         struct addrinfo **found)
{
    (void)name, (void)service;
    atomic_store_explicit(&mock_was_asked, true, memory_order_relaxed);
    if (hints && hints->ai_family == AF_INET6)
        return EAI_NONAME;
    struct answer {
        struct addrinfo info;
        struct sockaddr_in address;
    } *answer = allocate(1, sizeof *answer);
    answer->address = loopback(listener.port);
    answer->info = (struct addrinfo){.ai_family = AF_INET,
                                     .ai_socktype = SOCK_STREAM,
                                     .ai_addr = (struct sockaddr *)&answer->address,
                                     .ai_addrlen = sizeof answer->address};
    *found = &answer->info;
    return 0;
}

EXPORTED void freeaddrinfo(struct addrinfo *found)
{
    free(found);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* Returns the time for `job.size` connections at once, without the server's part. */
static int64_t connect_all(const char *only_name)
{
    connections_made = 0;
    int64_t start = wall_time();
    for (size_t i = 0; i < job.size; i++) {
        char name[64];
        (void)snprintf(name, sizeof name, "host%zu.localhost", i);
        connect_by_name(loop, only_name ? only_name : name, listener.port);
    }
    loop_run(loop);
    int64_t time = wall_time() - start;
    check_count("connections", connections_made, job.size);
    for (int fd; (fd = accept(listener.fd, NULL, NULL)) >= 0;)
        close(fd);
    return time;
}

static double measure(void)
{
    move_to_any_cpu();
    connect_all(NULL);
    int64_t time = 0, end = wall_time() + job.duration;
    uint64_t count = 0;
    do {
        time += connect_all(NULL);
        count += job.size;
    } while (wall_time() < end);
    return (double)time / (double)count;
}

static void serve(bool on_threads)
{
    if (job.size > SOMAXCONN)
        skip("that many connections wouldn't fit in a backlog");
    listener = open_listener();
    /* Its connections inherit this. */
    reset_on_close(listener.fd);
    loop = loop_open();
    choose_resolver(loop, on_threads);
    /* This is the one name that the system answers by itself. */
    connect_all("localhost");
    if (!mock_was_asked)
        skip("a program can't replace getaddrinfo() here");
    serve_runs(measure);
}

WORKLOAD(name_connect)
{
    serve(true);
}

WORKLOAD(name_connect_known)
{
    serve(false);
}
