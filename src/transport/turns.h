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

#endif
