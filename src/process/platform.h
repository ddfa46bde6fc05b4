/* How systems differ over child processes. Calls fail with -1 and errno, and ENOSYS if missing. */
#ifndef EDDY_PROCESS_PLATFORM_H
#define EDDY_PROCESS_PLATFORM_H

#include <signal.h>
#include <stdbool.h>
#include <sys/types.h>

/* FreeBSD's NSIG leaves out the real-time signals. */
#ifdef _SIG_MAXSIG
#define LAST_SIGNAL _SIG_MAXSIG
#else
#define LAST_SIGNAL (NSIG - 1)
#endif

/* A leader's exit drops its terminal's unread output, unless its own close was the last. */
#ifdef __FreeBSD__
#define EXIT_DROPS_PTY_OUTPUT true
#else
#define EXIT_DROPS_PTY_OUTPUT false
#endif

/* Opens a blocking, close-on-exec pipe. */
int eddy_open_child_pipe(int ends[2]);

/* Opens the pipe or terminal at `fd` again, as a file with flags of its own. */
int eddy_reopen(int fd, int flags);

int eddy_pidfd_open(pid_t pid);

/* Before Linux 6.9, `whole_group` gives EINVAL. */
int eddy_pidfd_signal(int pidfd, int signo, bool whole_group);

bool eddy_has_death_signal(void);

/* Sets the supplementary groups of a process whose own group is to be `group`. */
int eddy_set_groups(gid_t group, const gid_t *groups, size_t count);

/* The rest are safe between vfork() and exec. */

int eddy_sigaction(int signo, const struct sigaction *action, struct sigaction *previous);

/* Asks for a signal when the parent ends. On Linux that means the parent's thread. */
int eddy_set_death_signal(int signo);

/* Linux keeps these through a change between users other than root, and through an exec. */
void eddy_drop_ambient_capabilities(void);

/* Closes the descriptors from `first` to `last`, which is INT_MAX for all the rest. */
void eddy_close_range(int first, int last);

#endif
