/* What the servers that stand on no HTTP library share. */
#ifndef BENCH_HTTP_LISTENING_H
#define BENCH_HTTP_LISTENING_H

#include "harness.h"
#include "sockets.h"

#include <stdio.h>

/* Returns the number of bytes. */
static inline size_t load_file(const char *path, char *bytes, size_t room)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        fail_system(path);
    size_t size = fread(bytes, 1, room, file);
    fclose(file);
    return size;
}

/* Returns a non-blocking socket. It prints the port, for bench/http/compare. */
static inline int listen_on_free_port(void)
{
    struct listener listener = open_listener();
    fprintf(stderr, "Listening on 127.0.0.1:%d\n", listener.port);
    return listener.fd;
}

#endif
