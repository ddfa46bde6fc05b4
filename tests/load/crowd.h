/* What the two processes of the connections program share. */
#ifndef TESTS_LOAD_CROWD_H
#define TESTS_LOAD_CROWD_H

#include "resident.h"

#include <eddy/eddy.h>

enum {
    /* Several, because the clients of one port would use up most of the system's local ports. */
    PORTS = 4
};

struct crowd_plan {
    size_t count;
    eddy_ns duration;
    int ports[PORTS];
};

/* Runs the clients. It writes a byte to `progress` once all are connected. */
void run_crowd(const struct crowd_plan *plan, int progress);

#endif
