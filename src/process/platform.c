#include "platform.h"

#include "base/descriptor.h"
#include "config.h"

#include <grp.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#if EDDY_HAVE_PIDFD || EDDY_HAVE_CLOSE_RANGE || EDDY_HAVE_GETDENTS64 || defined(__FreeBSD__)
#include <sys/syscall.h>
#endif

#if EDDY_HAVE_PIPE2
static int open_pipe(int ends[2])
{
    return pipe2(ends, O_CLOEXEC);
}
#else
static int open_pipe(int ends[2])
{
    if (pipe(ends) < 0)
        return -1;
    fcntl(ends[0], F_SETFD, FD_CLOEXEC);
    fcntl(ends[1], F_SETFD, FD_CLOEXEC);
    return 0;
}
#endif

int eddy_open_child_pipe(int ends[2])
{
    if (open_pipe(ends) < 0)
        return -1;
    for (int i = 0; i < 2; i++) {
        ends[i] = fd_off_stdio(ends[i]);
        if (ends[i] < 0) {
            int error = errno;
            close(ends[!i]);
            errno = error;
            return -1;
        }
    }
    return 0;
}

#if EDDY_HAVE_PROC_FD
int eddy_reopen(int fd, int flags)
{
    char path[sizeof "/proc/thread-self/fd/-2147483648"];
    snprintf(path, sizeof path, "/proc/thread-self/fd/%d", fd);
    return fd_off_stdio(open(path, flags | O_CLOEXEC | O_NOCTTY));
}
#else
int eddy_reopen(int fd, int flags)
{
    char path[PATH_MAX];
    int error = ttyname_r(fd, path, sizeof path);
    if (!error)
        return fd_off_stdio(open(path, flags | O_CLOEXEC | O_NOCTTY));
    errno = error;
    return -1;
}
#endif

#if EDDY_HAVE_PIDFD
int eddy_pidfd_open(pid_t pid)
{
    return fd_off_stdio((int)syscall(SYS_pidfd_open, pid, 0));
}

int eddy_pidfd_signal(int pidfd, int signo, bool whole_group)
{
    const unsigned signal_process_group = 4;
    return (int)syscall(SYS_pidfd_send_signal, pidfd, signo, NULL,
                        whole_group ? signal_process_group : 0);
}
#else
int eddy_pidfd_open(pid_t pid)
{
    (void)pid;
    errno = ENOSYS;
    return -1;
}

int eddy_pidfd_signal(int pidfd, int signo, bool whole_group)
{
    (void)pidfd, (void)signo, (void)whole_group;
    errno = ENOSYS;
    return -1;
}
#endif

int eddy_set_groups(gid_t group, const gid_t *groups, size_t count)
{
#ifdef __linux__
    (void)group;
    return setgroups(count, groups);
#else
    /* macOS, and FreeBSD before 15, take the first entry for the effective group. */
    gid_t all[NGROUPS_MAX + 1] = {group};
    if (count > NGROUPS_MAX) {
        errno = EINVAL;
        return -1;
    }
    for (size_t i = 0; i < count; i++)
        all[i + 1] = groups[i];
    return setgroups((int)count + 1, all);
#endif
}

int eddy_sigaction(int signo, const struct sigaction *action, struct sigaction *previous)
{
#ifdef __FreeBSD__
    /* libthr's keeps the handlers in a table, which a vfork() child shares with its parent. */
    return syscall(SYS_sigaction, signo, action, previous);
#else
    return sigaction(signo, action, previous);
#endif
}

bool eddy_has_death_signal(void)
{
    return EDDY_HAVE_PR_SET_PDEATHSIG + EDDY_HAVE_PROC_PDEATHSIG;
}

#if EDDY_HAVE_PR_SET_PDEATHSIG
#include <sys/prctl.h>

int eddy_set_death_signal(int signo)
{
    return prctl(PR_SET_PDEATHSIG, (unsigned long)signo, 0UL, 0UL, 0UL);
}
#elif EDDY_HAVE_PROC_PDEATHSIG
#include <sys/procctl.h>

int eddy_set_death_signal(int signo)
{
    return procctl(P_PID, 0, PROC_PDEATHSIG_CTL, &signo);
}
#else
int eddy_set_death_signal(int signo)
{
    (void)signo;
    errno = ENOSYS;
    return -1;
}
#endif

void eddy_drop_ambient_capabilities(void)
{
#ifdef PR_CAP_AMBIENT
    /* It fails only on a kernel that has none. */
    prctl(PR_CAP_AMBIENT, (unsigned long)PR_CAP_AMBIENT_CLEAR_ALL, 0UL, 0UL, 0UL);
#endif
}

#if EDDY_HAVE_CLOSE_RANGE
static bool close_at_once(int first, int last)
{
    return syscall(SYS_close_range, (unsigned)first, (unsigned)last, 0) == 0;
}
#else
static bool close_at_once(int first, int last)
{
    (void)first, (void)last;
    return false;
}
#endif

#if EDDY_HAVE_GETDENTS64
#include <stdint.h>
#include <string.h>

/* opendir() allocates, and glibc's closefrom() aborts without /proc. */
static bool close_all_from(int first)
{
    enum {
        LENGTH_AT = 16,
        NAME_AT = 19
    };
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return false;
    _Alignas(uint64_t) char entries[2048];
    long size;
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        uint16_t length;
        for (long at = 0; at < size; at += length) {
            memcpy(&length, entries + at + LENGTH_AT, sizeof length);
            int fd = 0;
            for (const char *digit = entries + at + NAME_AT; *digit >= '0'; digit++)
                fd = fd * 10 + (*digit - '0');
            if (fd >= first && fd != folder)
                close(fd);
        }
    }
    close(folder);
    return size == 0;
}
#elif EDDY_HAVE_CLOSEFROM
static bool close_all_from(int first)
{
    closefrom(first);
    return true;
}
#else
static bool close_all_from(int first)
{
    (void)first;
    return false;
}
#endif

void eddy_close_range(int first, int last)
{
    if (first > last || close_at_once(first, last) || (last == INT_MAX && close_all_from(first)))
        return;
    for (int fd = last == INT_MAX ? getdtablesize() - 1 : last; fd >= first; fd--)
        close(fd);
}
