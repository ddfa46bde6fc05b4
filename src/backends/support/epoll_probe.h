/* Asking an epoll instance about a registration, for the backends that run on one. */
#ifndef EDDY_BACKENDS_EPOLL_PROBE_H
#define EDDY_BACKENDS_EPOLL_PROBE_H

#include <errno.h>
#include <stdbool.h>
#include <sys/epoll.h>

/* Registrations belong to a file and a number together, so adding succeeds only for a new file. */
static inline bool epoll_has_lost(int epoll, int fd)
{
    struct epoll_event nothing = {0};
    if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &nothing) < 0)
        return errno == EBADF || errno == EPERM;
    epoll_ctl(epoll, EPOLL_CTL_DEL, fd, &nothing);
    return true;
}

#endif
