/*
 * Gives the scripts of bench/http/compare what eddy-bench's helpers measure with.
 *
 *   cores       the CPU for the load, and the one for the server
 *   cpu PID     the nanoseconds of CPU that all the threads of a process have used
 *   memory PID  its resident bytes
 */
#include "clocks.h"
#include "harness.h"
#include "placement.h"
#include "resident.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int cpu_after(void (*move)(void))
{
    move();
    return sched_getcpu();
}

int main(int argc, char **argv)
{
    pid_t pid = argc == 3 ? (pid_t)strtol(argv[2], NULL, 10) : 0;
    clockid_t clock;
    find_cpus();
    if (argc == 2 && strcmp(argv[1], "cores") == 0)
        printf("%d %d\n", cpu_after(move_to_load_cpus), cpu_after(move_to_measuring_cpu));
    else if (pid > 0 && strcmp(argv[1], "cpu") == 0 && clock_getcpuclockid(pid, &clock) == 0)
        printf("%" PRId64 "\n", time_on_clock(clock));
    else if (pid > 0 && strcmp(argv[1], "memory") == 0)
        printf("%" PRId64 "\n", resident_bytes_of(pid));
    else
        fail("usage: http-gauge cores|cpu PID|memory PID, of a live process");
    return 0;
}
