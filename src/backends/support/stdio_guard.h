/* Keeping another library's descriptors off 0 to 2, by filling those while it opens its own. */
#ifndef EDDY_BACKENDS_STDIO_GUARD_H
#define EDDY_BACKENDS_STDIO_GUARD_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Returns a bit for each descriptor that it filled. */
static inline unsigned stdio_guard_begin(void)
{
    unsigned filled = 0;
    int fd;
    while ((fd = open("/", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        filled |= 1U << fd;
    if (fd >= 0)
        close(fd);
    return filled;
}

static inline void stdio_guard_end(unsigned filled)
{
    int saved = errno;
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (filled & 1U << fd)
            close(fd);
    errno = saved;
}

#endif
