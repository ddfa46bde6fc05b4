/* Who can be measured: eddy on each backend, the peers in each form, and the floor. */
#ifndef BENCH_CONTENDERS_H
#define BENCH_CONTENDERS_H

#include "messages.h"

#include <stdbool.h>

/* A role decides which rows a contender runs when it wasn't asked for by name. */
enum role {
    ROLE_DEFAULT_BACKEND = 1 << 0,
    ROLE_OTHER_BACKEND = 1 << 1,
    ROLE_PEER = 1 << 2,
    ROLE_PEER_BACKEND = 1 << 3,
    ROLE_COMMON_TIMEOUTS = 1 << 4,
    ROLE_PRECISE_TIMER = 1 << 5,
    ROLE_SIGNALFD = 1 << 6,
    ROLE_WRITE_EACH = 1 << 7,
    ROLE_FLOOR = 1 << 8,
    ROLE_EMITTER = 1 << 9,

    ROLES_EDDY = ROLE_DEFAULT_BACKEND | ROLE_OTHER_BACKEND,
    ROLES_PEERS = ROLE_PEER | ROLE_PEER_BACKEND | ROLE_COMMON_TIMEOUTS | ROLE_PRECISE_TIMER |
                  ROLE_SIGNALFD | ROLE_WRITE_EACH | ROLE_EMITTER,
};

enum choice {
    NOT_CHOSEN,
    /* As part of a group: it runs the rows that suit its role. */
    CHOSEN_IN_GROUP,
    /* It runs every row, and must be available. */
    CHOSEN_BY_NAME,
};

struct contender {
    const char *name;
    /* The helper is eddy-bench-LIBRARY, and `variant` is its first argument. */
    const char *library;
    const char *variant;
    /* The eddy backend that is of the same kind as this peer, or NULL. */
    const char *counterpart;
    enum role role;
    enum choice choice;
    bool available;
    /* The library's version if it is available, and else the reason. */
    char status[MESSAGE_SIZE];
};

enum {
    MAX_CONTENDERS = 48
};

struct contenders {
    struct contender items[MAX_CONTENDERS];
    size_t count;
};

/* Lists them all, with none chosen. */
void contenders_list(struct contenders *contenders);

/* Chooses by the lists of --backends and --peers, either of which may be NULL. */
void contenders_choose(struct contenders *contenders, const char *backends, const char *peers);

/* Asks the helper of each chosen contender whether it can run. */
void contenders_probe(struct contenders *contenders);

#endif
