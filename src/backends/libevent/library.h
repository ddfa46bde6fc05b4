/* libevent's functions, and a base made without the exits and warnings that libevent is prone to.
 */
#ifndef EDDY_BACKENDS_LIBEVENT_LIBRARY_H
#define EDDY_BACKENDS_LIBEVENT_LIBRARY_H

#include "backends/support/loader.h"

#include <event2/event.h>

#include <stdbool.h>

/* clang-format off */
#define LIBEVENT_FUNCTIONS(X) \
    X(event_base_loop) \
    X(event_assign) \
    X(event_add) \
    X(event_del) \
    X(event_debug_unassign) \
    X(event_config_new) \
    X(event_config_free) \
    X(event_config_set_flag) \
    X(event_config_avoid_method) \
    X(event_base_new_with_config) \
    X(event_base_free) \
    X(event_base_get_method) \
    X(event_get_struct_event_size)
/* clang-format on */

struct libevent_functions {
    LIBEVENT_FUNCTIONS(LOADER_POINTER)
};

/* Both fail with a negative errno, and set eddy_last_error(). */
int eddy_load_libevent(struct libevent_functions *call);
int eddy_make_event_base(const struct libevent_functions *call, bool precise_timer,
                         struct event_base **base);

#endif
