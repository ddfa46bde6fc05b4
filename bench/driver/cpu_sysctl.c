#include "machine.h"

#include <sys/types.h>

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysctl.h>

void read_cpu_model(char *name, size_t size)
{
    char model[256] = "";
    size_t length = sizeof model - 1;
    if (sysctlbyname(CPU_MODEL_SYSCTL, model, &length, NULL, 0) == 0)
        (void)snprintf(name, size, "%s", model);
}

/* These systems share no counter of CPU time, so the load average stands in, a minute behind. */
double read_machine_cpu_time(double now)
{
    static double total, last_time;
    double load;
    if (getloadavg(&load, 1) != 1)
        return NAN;
    total += load * (now - last_time);
    last_time = now;
    return total;
}
