/*
 * The clients of a server: a child process on the load CPUs, which checks every byte that comes
 * back. It takes orders over a socket, and leaves nothing in flight between them.
 */
#ifndef BENCH_LOAD_H
#define BENCH_LOAD_H

#include <stddef.h>
#include <stdint.h>

enum {
    /* Few enough for any system's backlog, and for the spare descriptors of a helper. */
    LOAD_OPENED_TOGETHER = 16
};

enum load_task {
    /* Opens `connections` more that stay open, with a message on each. */
    LOAD_OPEN,
    /* In each round, sends a message on every open connection and then reads the echoes. */
    LOAD_ECHO,
    /* The same on `connections` new ones for each round, which the server closes. */
    LOAD_VISIT,
    /*
     * In each round, fills every open connection but the first with zeros, and times an echo on the
     * first. The result is the 99th percentile, and comes once the server has echoed a last byte
     * that follows each flood.
     */
    LOAD_FLOOD,
};

struct load_order {
    enum load_task task;
    uint16_t port;
    size_t connections;
    /* Rounds go on until this has passed. There is at least one. */
    int64_t duration;
};

/*
 * Starts the process, before the loop is made. Returns a descriptor that is readable when an order
 * has been carried out.
 */
int load_start(size_t most_connections, size_t message_size);

void load_give(const struct load_order *order);

/* Waits for the order's end, and returns how many messages were echoed. */
uint64_t load_result(void);

/* Resets the open connections, and waits for the process. */
void load_end(void);

#endif
