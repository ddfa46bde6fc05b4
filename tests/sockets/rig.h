/* What the tests of sockets share. */
#ifndef TESTS_SOCKETS_RIG_H
#define TESTS_SOCKETS_RIG_H

#include "../net/peer.h"

#include <eddy/handover.h>
#include <eddy/socket.h>
#include <eddy/threads.h>

/** A new descriptor that holds a number, and that number. The caller closes it. */
int numbered_fd(int number);
int number_of(int fd);

/** Sends `text` with one numbered descriptor, as a program without eddy would. */
void send_with_fd(int socket, const char *text, int number);

/** These trace each message, `fdN` for each descriptor, which they leave, and `error` and `close`.
 */
extern const eddy_stream_handlers tracing;

int socket_option(int fd, int level, int name);

/** A blocking socket that is connected to `address`. */
int connect_plainly(const char *address);

/** Runs the loop until `fd` can be read, and reads it. */
const char *next_text(eddy_loop *loop, int fd);

/** A `connection` listener. */
void echo_back(eddy_stream *stream, void *arg);

#endif
