/* poll() in eddy's terms, for the backends that use it or its event bits. */
#ifndef EDDY_BACKENDS_POLL_CALL_H
#define EDDY_BACKENDS_POLL_CALL_H

#include <eddy/backend.h>

#include <poll.h>

static inline short interest_as_poll_bits(unsigned interest)
{
    return (short)((interest & EDDY_READABLE ? POLLIN : 0) |
                   (interest & EDDY_WRITABLE ? POLLOUT : 0));
}

static inline unsigned poll_bits_as_events(int bits)
{
    if (bits & POLLNVAL)
        return EDDY_NOT_OPEN;
    return (bits & (POLLIN | POLLERR | POLLHUP) ? EDDY_READABLE : 0U) |
           (bits & (POLLOUT | POLLERR | POLLHUP) ? EDDY_WRITABLE : 0U);
}

/* Polls as precisely as the system can. Returns how many are ready, or a negative errno. */
int eddy_poll_for(struct pollfd *fds, size_t count, eddy_ns timeout);

/* Returns the events that `fd` has right now, or all of `interest` if the kernel can't tell. */
unsigned eddy_poll_now(int fd, unsigned interest);

#endif
