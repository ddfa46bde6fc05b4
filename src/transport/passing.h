/* Descriptors that travel with the bytes of a Unix socket. */
#ifndef EDDY_TRANSPORT_PASSING_H
#define EDDY_TRANSPORT_PASSING_H

#include "stream/stream.h"

/* Reads once, into `chunk`, for a stream that has an `fds` handler. */
void eddy_passing_read(eddy_stream *stream, struct chunk *chunk);

#endif
