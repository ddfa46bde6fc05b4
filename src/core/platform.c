#include "platform.h"

#include "config.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#if EDDY_HAVE_EVENTFD
#include <sys/eventfd.h>

int eddy_open_wake_channel(int fds[2])
{
    fds[0] = fds[1] = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return fds[0] < 0 ? -1 : 0;
}
#elif EDDY_HAVE_PIPE2
int eddy_open_wake_channel(int fds[2])
{
    return pipe2(fds, O_CLOEXEC | O_NONBLOCK);
}
#else
int eddy_open_wake_channel(int fds[2])
{
    if (pipe(fds) < 0)
        return -1;
    for (int end = 0; end < 2; end++) {
        fcntl(fds[end], F_SETFD, FD_CLOEXEC);
        fcntl(fds[end], F_SETFL, O_NONBLOCK);
    }
    return 0;
}
#endif

const char *eddy_trusted_getenv(const char *name)
{
#if EDDY_HAVE_SECURE_GETENV
    return secure_getenv(name);
#else
    return issetugid() ? NULL : getenv(name);
#endif
}

#if EDDY_HAVE_TIMER_SLACK
#include <sys/prctl.h>

eddy_ns eddy_timer_slack(void)
{
    int slack = prctl(PR_GET_TIMERSLACK, 0, 0, 0, 0);
    return slack > 0 ? slack : 0;
}
#else
eddy_ns eddy_timer_slack(void)
{
    return 0;
}
#endif

void eddy_back_off(unsigned round)
{
    enum {
        SPINS = 16,
        YIELDS = 4
    };
    if (round < SPINS) {
        for (unsigned pause = 0; pause <= round; pause++)
            cpu_relax();
    } else if (round < SPINS + YIELDS) {
        sched_yield();
    } else {
        /* Yielding doesn't let a thread of lower priority run. */
        nanosleep(&(struct timespec){.tv_nsec = EDDY_US(20)}, NULL);
    }
}
