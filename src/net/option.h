/* Setting socket options. Both calls fail with a negative errno and no sentence. */
#ifndef EDDY_NET_OPTION_H
#define EDDY_NET_OPTION_H

#include <errno.h>
#include <sys/socket.h>

static inline int set_option_bytes(int fd, int level, int name, const void *value, socklen_t size)
{
    return setsockopt(fd, level, name, value, size) < 0 ? -errno : 0;
}

static inline int set_option(int fd, int level, int name, int value)
{
    return set_option_bytes(fd, level, name, &value, sizeof value);
}

#endif
