/* Making loops: on a backend chosen by name, and each thread's default one. */
#ifndef EDDY_CORE_FACTORY_H
#define EDDY_CORE_FACTORY_H

#include <eddy/backend.h>

enum {
    LONGEST_BACKEND_NAME = 31
};

/* Returns the backend at `index` in the default order, or NULL. One that wasn't built can't open.
 */
const eddy_backend *eddy_backend_at(size_t index);

/* Makes a loop on one backend. On failure, eddy_last_error() is the reason alone. */
eddy_loop *eddy_loop_new_on(const eddy_backend *backend);

/* Empties the slot of a default loop that is being freed, on any thread. */
void eddy_default_loop_forget(eddy_loop **slot);

#endif
