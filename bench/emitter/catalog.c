#include "catalog.h"

#include "contenders.h"

static const struct workload emitter_workloads[] = {
    {
        .name = "emit",
        .description = "CPU for each listener, to emit an event that the program holds",
        .unit = "ns",
        .noun = "listener",
        .only_peer = "glib",
        .extra_roles = ROLE_EMITTER | ROLE_FLOOR,
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, 0}, {1000, 0, 0}},
    },
    {
        .name = "emit-name",
        .description = "CPU to emit an event by its name, to one listener",
        .unit = "ns",
        .noun = "event",
        .only_peer = "glib",
        .extra_roles = ROLE_EMITTER,
        .size_option = SIZE_FROM_SIZES,
        .cases = {{4, 0, 0}, {1000, 0, 0}},
    },
    {
        .name = "emit-on-off",
        .description = "CPU to add a listener to a named event and remove its oldest",
        .unit = "ns",
        .noun = "listener",
        .only_peer = "glib",
        .extra_roles = ROLE_EMITTER,
        .size_option = SIZE_FROM_SIZES,
        .cases = {{1, 0, 0}, {1000, 0, 0}},
    },
    {0},
};

ADD_TO_CATALOG(emitter_workloads)
