#ifndef BENCH_SOCKETS_H
#define BENCH_SOCKETS_H

#include <netinet/in.h>
#include <stdint.h>

/* A connected pair of non-blocking Unix sockets. */
struct socket_pair {
    int watched;
    int far;
};

struct socket_pair open_socket_pair(void);

/* Makes the watched end readable. */
void send_byte(struct socket_pair pair);

/* A non-blocking socket that listens on 127.0.0.1. Its connections inherit TCP_NODELAY. */
struct listener {
    int fd;
    uint16_t port;
};

struct listener open_listener(void);

/* The port that all listeners share with SO_REUSEPORT, or 0 if each has its own. */
extern uint16_t shared_port;

/* Picks that port, and returns it. */
uint16_t share_a_port(void);

struct sockaddr_in loopback(uint16_t port);

/* Has closing reset the connection, so that no port is left in TIME_WAIT. */
void reset_on_close(int fd);

/* Connects to 127.0.0.1. Closing the socket resets it. */
int open_client(uint16_t port);

#endif
