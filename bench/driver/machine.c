#include "machine.h"

#include "messages.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

/* Less is what a small machine spends on monitoring and on cleaning up after the helpers. */
static const double busy_share = 0.2;
/* The kernel counts CPU time in ticks, so a few of them prove nothing. */
static const double rounding_seconds = 0.04;

void describe_machine(struct machine *machine)
{
    struct utsname system;
    if (uname(&system) < 0)
        give_up("uname: %s", strerror(errno));
    (void)snprintf(machine->kernel, sizeof machine->kernel, "%s %s %s", system.sysname,
                   system.release, system.machine);
    (void)snprintf(machine->cpu, sizeof machine->cpu, "%s", system.machine);
    read_cpu_model(machine->cpu, sizeof machine->cpu);
    machine->cpu_count = sysconf(_SC_NPROCESSORS_ONLN);
}

static double cpu_time_of(int who)
{
    struct rusage used = {0};
    (void)getrusage(who, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           ((double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6);
}

struct usage read_usage(void)
{
    struct timespec time = {0};
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    double now = (double)time.tv_sec + ((double)time.tv_nsec / 1e9);
    double ours = cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN);
    return (struct usage){now * (double)sysconf(_SC_NPROCESSORS_ONLN),
                          read_machine_cpu_time(now) - ours};
}

struct usage usage_since(struct usage start)
{
    struct usage end = read_usage();
    return (struct usage){end.capacity - start.capacity, end.others - start.others};
}

void usage_add(struct usage *sum, struct usage more)
{
    sum->capacity += more.capacity;
    sum->others += more.others;
}

double others_share(struct usage usage)
{
    double share = usage.others / usage.capacity;
    return isnan(share) ? share : fmin(fmax(share, 0), 1);
}

bool is_busy(struct usage usage)
{
    return usage.others > (usage.capacity * busy_share) + rounding_seconds;
}
