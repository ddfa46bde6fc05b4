/* Streams that flood the loop with input take turns, so that the others hardly wait for them. */
#ifndef EDDY_TRANSPORT_TURNS_H
#define EDDY_TRANSPORT_TURNS_H

#include "stream/stream.h"

/* A read of this much is part of a flood. */
#define FLOOD_READ (CHUNK_MAX / 2)

/* As eddy_stream_received_chunk(), for such a read. */
void eddy_turn_deliver(eddy_stream *stream, struct chunk *chunk);

/* For a descriptor with IS_FLOODING. If it may not read now, the next tick asks again. */
bool eddy_turn_is_due(eddy_stream *stream, struct descriptor *descriptor);

/* The same around other work on a flood's input. The first returns the `start` for the second. */
eddy_ns eddy_turn_begin(eddy_stream *stream);
void eddy_turn_end(struct stream_layer *layer, eddy_ns start);

#endif
