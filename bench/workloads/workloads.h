/* The workloads, each written once over adapter.h. A catalog.c describes them. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

struct workload_entry {
    const char *name;
    void (*run)(void);
    const struct workload_entry *next;
};

/*
 * Heads the function that sets up for `job`, serves the runs and checks the work. Each helper that
 * is linked with it offers the workload. An underscore in `name` stands for a hyphen.
 */
#define WORKLOAD(name)                                                                             \
    static void workload_##name(void);                                                             \
    __attribute__((constructor)) static void offer_##name(void)                                    \
    {                                                                                              \
        static struct workload_entry entry = {#name, .run = workload_##name};                      \
        offer_workload(&entry);                                                                    \
    }                                                                                              \
    static void workload_##name(void)

void offer_workload(struct workload_entry *entry);

#endif
