#include "machine.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char field[] = "model name";

void read_cpu_model(char *name, size_t size)
{
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0) {
            const char *value = line + strlen(field);
            value += strspn(value, " \t:");
            (void)snprintf(name, size, "%.*s", (int)strcspn(value, "\n"), value);
            break;
        }
    }
    (void)fclose(file);
}

double read_machine_cpu_time(double now)
{
    (void)now;
    /* Interrupts are left out, as ours cause most of them. What a hypervisor took counts. */
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        IRQ,
        SOFT_IRQ,
        STOLEN,
        COLUMNS
    };
    FILE *file = fopen("/proc/stat", "re");
    if (!file)
        return NAN;
    char line[256];
    bool is_total = fgets(line, sizeof line, file) && strncmp(line, "cpu ", 4) == 0;
    (void)fclose(file);
    if (!is_total)
        return NAN;
    double ticks[COLUMNS];
    char *next = line + 4;
    for (int i = 0; i < COLUMNS; i++)
        ticks[i] = strtod(next, &next);
    return (ticks[USER] + ticks[NICE] + ticks[SYSTEM] + ticks[STOLEN]) /
           (double)sysconf(_SC_CLK_TCK);
}
