/* Keeping the library's own descriptors off 0 to 2, which a program may point elsewhere at will. */
#ifndef EDDY_BASE_DESCRIPTOR_H
#define EDDY_BASE_DESCRIPTOR_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Returns a close-on-exec duplicate of `fd`, or -1 with errno set. */
static inline int fd_duplicate(int fd)
{
    return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

/* Takes the result of a call that opens a descriptor, and returns as that call does. */
static inline int fd_off_stdio(int fd)
{
    if (fd < 0 || fd > STDERR_FILENO)
        return fd;
    int moved = fd_duplicate(fd), error = errno;
    close(fd);
    errno = error;
    return moved;
}

/* Closes a descriptor. Were 0 to 2 left free, the next file opened would get what is printed. */
static inline void fd_close(int fd)
{
    int stand_in =
        fd <= STDERR_FILENO ? open("/dev/null", (fd ? O_RDONLY : O_WRONLY) | O_CLOEXEC) : -1;
    if (stand_in < 0 || dup2(stand_in, fd) < 0)
        close(fd);
    if (stand_in >= 0)
        close(stand_in);
}

#endif
