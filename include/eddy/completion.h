/* Many sends in one system call, which a backend may offer so that sockets need fewer of them. */
#ifndef EDDY_COMPLETION_H
#define EDDY_COMPLETION_H

#include <eddy/backend.h>

#include <sys/socket.h>

EDDY_BEGIN_DECLS

/** One send of a batch. */
typedef struct eddy_send {
    /** Its `msg_flags` are hints to pass to the send, such as MSG_MORE. */
    struct msghdr message;
    int fd;
    /** Filled in: the bytes taken, or a negative errno, which is -EAGAIN if there was no room. */
    int result;
} eddy_send;

/** Returns true if the loop's backend has a `send` operation. */
EDDY_API bool eddy_can_send_together(const eddy_loop *loop);

/**
 * Makes sends on different sockets together, without waiting or raising SIGPIPE. Each is over when
 * this returns. It returns how many it made, from the first on; the caller makes the rest itself.
 */
EDDY_API size_t eddy_send_together(eddy_loop *loop, eddy_send *sends, size_t count);

EDDY_END_DECLS

#endif
