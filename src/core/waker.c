#include "waker.h"

#include "fork.h"
#include "platform.h"

#include <eddy/error.h>

#include <errno.h>
#include <stdint.h>
#include <unistd.h>

int eddy_waker_open(loop_waker *waker)
{
    int fds[2];
    if (eddy_open_wake_channel(fds) < 0)
        return eddy_fail_system(errno, "can't open the loop's wake-up descriptor");
    waker->read_fd = fds[0];
    waker->write_fd = fds[1];
    waker->watched = false;
    waker->needs_drain = false;
    waker->fork_generation = fork_generation();
    return 0;
}

void eddy_waker_close(loop_waker *waker)
{
    if (waker->read_fd < 0)
        return;
    /* Nobody starts to wake a loop that is awake. In a child, the threads that were are gone. */
    atomic_fetch_and(&waker->state, WAKE_REASONS);
    if (waker->fork_generation != fork_generation())
        atomic_store(&waker->writers, 0);
    for (unsigned round = 0; atomic_load(&waker->writers); round++)
        eddy_back_off(round);

    close(waker->read_fd);
    if (waker->write_fd != waker->read_fd)
        close(waker->write_fd);
    waker->read_fd = waker->write_fd = -1;
}

void eddy_waker_write(loop_waker *waker)
{
    /* If the channel is full, it is readable already. */
    const uint64_t one = 1;
    int saved = errno;
    if (waker->fork_generation == fork_generation())
        while (write(waker->write_fd, &one, sizeof one) < 0 && errno == EINTR)
            continue;
    errno = saved;
    atomic_fetch_sub(&waker->writers, 1);
}

void eddy_waker_drain(loop_waker *waker)
{
    uint64_t wakeups[16];
    waker->needs_drain = read(waker->read_fd, wakeups, sizeof wakeups) < 0 && errno == EINTR;
}
