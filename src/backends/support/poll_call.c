#include "poll_call.h"

#include "config.h"
#include "timeout.h"

#include <errno.h>

#if EDDY_HAVE_PPOLL
static int poll_timed(struct pollfd *fds, nfds_t count, eddy_ns timeout)
{
    struct timespec storage;
    return ppoll(fds, count, timeout_as_timespec(timeout, &storage), NULL);
}
#else
static int poll_timed(struct pollfd *fds, nfds_t count, eddy_ns timeout)
{
    return poll(fds, count, timeout_in_ms(timeout));
}
#endif

int eddy_poll_for(struct pollfd *fds, size_t count, eddy_ns timeout)
{
    int ready = timeout == 0 || timeout == EDDY_FOREVER
                    ? poll(fds, (nfds_t)count, timeout_in_ms(timeout))
                    : poll_timed(fds, (nfds_t)count, timeout);
    return ready < 0 ? -errno : ready;
}

unsigned eddy_poll_now(int fd, unsigned interest)
{
    struct pollfd entry = {.fd = fd, .events = interest_as_poll_bits(interest)};
    return eddy_poll_for(&entry, 1, 0) < 0 ? interest : poll_bits_as_events(entry.revents);
}
