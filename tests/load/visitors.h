/* What the two processes of the services program share. */
#ifndef TESTS_LOAD_VISITORS_H
#define TESTS_LOAD_VISITORS_H

#include <eddy/eddy.h>

/* With a slow one as the system's choice, handshakes would take most of the time. */
#define QUICK_GROUP "X25519"

enum service {
    TLS,
    WEBSOCKET,
    UDP,
    SERVICES
};

enum {
    VISITORS = 600
};

struct visit_plan {
    eddy_ns duration;
    /* The servers give a silent peer up within twice this. */
    eddy_ns patience;
    const char *certificate;
    char addresses[SERVICES][EDDY_ADDRESS_SIZE];
};

/* Runs the clients, and returns how many of them vanished. */
size_t run_visitors(const struct visit_plan *given);

#endif
