#include "clocks.h"

#include "harness.h"

#include <errno.h>

int64_t time_on_clock(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) < 0)
        fail_system("clock_gettime");
    return (now.tv_sec * SECOND) + now.tv_nsec;
}

int64_t wall_time(void)
{
    return time_on_clock(CLOCK_MONOTONIC);
}

int64_t process_cpu_time(void)
{
    return time_on_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t thread_cpu_time(void)
{
    return time_on_clock(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_for(int64_t time)
{
    struct timespec left = {.tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND)};
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}
