/* What the servers that stand on no HTTP library share. */
#ifndef BENCH_HTTP_LISTENING_H
#define BENCH_HTTP_LISTENING_H

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>

static inline bool load_file(const char *path, char *bytes, size_t room, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    *size = fread(bytes, 1, room, file);
    return fclose(file) == 0;
}

/* Returns a non-blocking socket, or -1. It prints the port, for bench/http/compare. */
static inline int listen_on_free_port(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int on = 1, fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) ||
        bind(fd, (struct sockaddr *)&address, size) || listen(fd, 65535) ||
        getsockname(fd, (struct sockaddr *)&address, &size))
        return -1;
    fprintf(stderr, "Listening on 127.0.0.1:%d\n", ntohs(address.sin_port));
    return fd;
}

#endif
