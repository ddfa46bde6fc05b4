#include "catalog.h"

#include "contenders.h"

static const struct workload emitter_workloads[] = {
    {"emit", "CPU for each listener, to emit an event that the program holds", "ns", "listener",
     .only_peer = "glib", .extra_roles = ROLE_EMITTER | ROLE_FLOOR,
     .cases = {{1, 0, 0}, {1000, 0, 0}}},
    {"emit-name", "CPU to emit an event by its name, to one listener", "ns", "event",
     .only_peer = "glib", .extra_roles = ROLE_EMITTER, .cases = {{4, 0, 0}, {1000, 0, 0}}},
    {"emit-on-off", "CPU to add a listener to a named event and remove its oldest", "ns",
     "listener", .only_peer = "glib", .extra_roles = ROLE_EMITTER,
     .cases = {{1, 0, 0}, {1000, 0, 0}}},
    {0},
};

ADD_TO_CATALOG(emitter_workloads)
