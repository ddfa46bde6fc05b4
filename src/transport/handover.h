/* A connection that has left its stream. */
#ifndef EDDY_TRANSPORT_HANDOVER_H
#define EDDY_TRANSPORT_HANDOVER_H

#include "descriptor.h"

struct handover {
    /* Its flags are those from before the handover. */
    struct descriptor descriptor;
    /* The old stream's own, while that lasts. */
    struct descriptor *in_stream;
    enum input_state input_state;
    bool is_writable, is_inherited;
    /* Owns the handover from then on. Unless `error` is 0, the descriptor has been closed. */
    void (*done)(struct handover *handover, eddy_loop *loop, int error);
    /* The rest is for whoever began it. */
    eddy_any_fn fn;
    void *arg, *destination;
    list_link link;
    size_t input_size;
    char input[];
};

/* Has the stream flush and close, and then call `done`, which the caller sets. Fails with NULL. */
struct handover *eddy_handover_begin(eddy_stream *stream, eddy_any_fn fn, void *arg);

/* Makes a stream of the connection. If it can't, it drops the connection and returns NULL. */
eddy_stream *eddy_handover_reopen(const struct handover *handover, eddy_loop *loop);

#endif
