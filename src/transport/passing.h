/* Descriptors that travel with the bytes of a Unix socket. */
#ifndef EDDY_TRANSPORT_PASSING_H
#define EDDY_TRANSPORT_PASSING_H

#include "stream/stream.h"

#include <sys/socket.h>

/* macOS opens the descriptors that a peer sends even for a read that has no room to be told them.
 */
#ifdef __APPLE__
#define UNWANTED_FDS_LEAK true
#else
#define UNWANTED_FDS_LEAK false
#endif

/* Reads once, into `chunk`. Descriptors go to the stream's `fds` handler, or else are closed. */
void eddy_passing_read(eddy_stream *stream, struct chunk *chunk);

/* A recvmsg() that doesn't wait, and closes any descriptors. It fails with a negative errno. */
ssize_t eddy_passing_receive_data(int fd, struct msghdr *message);

#endif
