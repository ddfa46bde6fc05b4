/* Moving a socket's input to another socket inside the kernel. */
#ifndef EDDY_TRANSPORT_SPLICE_H
#define EDDY_TRANSPORT_SPLICE_H

#include "descriptor.h"

/*
 * For a socket that is readable, and whose last read was a large one. Returns false if the input is
 * still to be read in the usual way. A pipe splices only if it `takes_bulk`.
 */
bool eddy_splice_input(eddy_stream *from, bool takes_bulk);

#endif
