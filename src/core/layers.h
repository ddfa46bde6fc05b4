/* The layers that have state on one loop. */
#ifndef EDDY_CORE_LAYERS_H
#define EDDY_CORE_LAYERS_H

#include "exit_hook.h"

#include <eddy/layer.h>

enum {
    PENDING_KINDS = EDDY_PENDING_JOB + 1
};

typedef struct layer_set {
    struct attached_layer *newest;
    unsigned requested;
    size_t pending[PENDING_KINDS];
    /* Added only if a layer has `exiting`. */
    exit_hook at_exit;
} layer_set;

/* Runs one of the EDDY_PHASE_* phases, which must have been requested. */
void eddy_layers_run(eddy_loop *loop, unsigned phase);

/* Returns true if a layer wants to be trimmed again. */
bool eddy_layers_trim(eddy_loop *loop);

void eddy_layers_notified(eddy_loop *loop);
void eddy_layers_restarted(eddy_loop *loop, bool forked);
void eddy_layers_dump(eddy_loop *loop, FILE *out);

/* Shuts the layers down, delivers their last callbacks and frees them. */
void eddy_layers_destroy(eddy_loop *loop);

#endif
