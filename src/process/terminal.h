/* What a child on a pty needs from the stream on its master. */
#ifndef EDDY_PROCESS_TERMINAL_H
#define EDDY_PROCESS_TERMINAL_H

#include <eddy/stream.h>

/* Has `fn` called, if it isn't NULL, as the stream closes. Only a stream's first call can fail. */
int eddy_terminal_before_close(eddy_stream *stream, void (*fn)(void *arg), void *arg);

#endif
