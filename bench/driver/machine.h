/* What the figures were measured on, and what else it was doing. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include <stdbool.h>
#include <stddef.h>

struct machine {
    char kernel[800];
    char cpu[300];
    long cpu_count;
};

void describe_machine(struct machine *machine);

/* Seconds of CPU time: all that the machine had, and what went to other programs. */
struct usage {
    double capacity;
    /* NAN if the system doesn't tell. */
    double others;
};

/* Only a difference has a meaning. A helper counts as another program until it is waited for. */
struct usage read_usage(void);
struct usage usage_since(struct usage start);
void usage_add(struct usage *sum, struct usage more);

/* The other programs' share of the machine, from 0 to 1, or NAN. */
double others_share(struct usage usage);

bool is_busy(struct usage usage);

/* The CPU seconds of all programs since some earlier moment, or NAN. `now` is a steady clock. */
double read_machine_cpu_time(double now);

/* Overwrites `name` with the CPU's model, if the system tells. */
void read_cpu_model(char *name, size_t size);

#endif
