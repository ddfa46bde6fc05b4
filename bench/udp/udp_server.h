/* A UDP server on each library's own sockets. A helper has one. */
#ifndef BENCH_UDP_SERVER_H
#define BENCH_UDP_SERVER_H

#include "adapter.h"

enum {
    BURST = 16,
    PACKET_SIZE = 1200,
};

/*
 * Binds to 127.0.0.1, and returns the port. It answers each datagram with the BURST packets of
 * `burst`, or if that is NULL with the datagram itself.
 */
uint16_t udp_server_open(event_loop *loop, char *burst);

#endif
