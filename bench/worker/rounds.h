/* The rounds in which the clients of a server work, whatever they speak. */
#ifndef BENCH_ROUNDS_H
#define BENCH_ROUNDS_H

#include <stddef.h>

/* What one client does. Each fails the program if it can't. */
struct protocol {
    void (*open)(size_t client);
    void (*ask)(size_t client);
    /* Waits for the answer, and checks every byte. */
    void (*check)(size_t client);
    /* Only visits need it. */
    void (*close)(size_t client);
};

/* Opens the clients from `first` to before `end`, with an exchange on each. */
void open_round(const struct protocol *protocol, size_t first, size_t end);

/* The first `askers` send, and then all `count` read. */
void exchange_round(const struct protocol *protocol, size_t askers, size_t count);

/* An exchange on each of `count` new connections, which are then closed. */
void visit_round(const struct protocol *protocol, size_t count);

#endif
