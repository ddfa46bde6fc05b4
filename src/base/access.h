/* Asking whether the process may use a file. */
#ifndef EDDY_BASE_ACCESS_H
#define EDDY_BASE_ACCESS_H

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* As access(), but for the effective user and group. */
static inline int effective_access(const char *path, int mode)
{
    int result = faccessat(AT_FDCWD, path, mode, AT_EACCESS);
    /* Old seccomp profiles answer faccessat2 with EPERM, which the C library passes on. */
    if (result < 0 && errno == EPERM && getuid() == geteuid() && getgid() == getegid())
        return access(path, mode);
    return result;
}

#endif
