/*
 * The workloads and their default sizes. A new one needs an entry in a catalog.c, and a WORKLOAD()
 * of the same name in the helpers. Names that start with the same word are summed up together.
 */
#ifndef BENCH_CATALOG_H
#define BENCH_CATALOG_H

#include <stdbool.h>
#include <stddef.h>

enum case_flags {
    /* Part of --quick too. */
    QUICK = 1 << 0,
    /* Run by all of eddy's backends, and not only the default one. */
    EVERY = 1 << 1,
    /* A run takes so long that there are fewer, unless --repeats is given. */
    SLOW = 1 << 2,
    /* Every run gives the same figure, so there is one, unless --repeats is given. */
    ONCE = 1 << 3,
    /* It takes seconds, so it runs only if --workloads is given. */
    LARGE = 1 << 4,
};

struct workload_case {
    size_t size;
    size_t active;
    unsigned flags;
};

/* Which option sets a workload's size. */
enum size_option {
    SIZE_FROM_SIZES,
    SIZE_FROM_THREADS,
    SIZE_FIXED,
};

enum {
    MAX_CASES = 8
};

struct workload {
    const char *name;
    const char *description;
    /* Less is better in every unit. */
    const char *unit;
    /* What the size counts, in the singular. NULL if the workload has no size. */
    const char *noun;
    enum size_option size_option;
    /* ROLE_* bits of those who run it beside eddy and the plain peers. */
    unsigned extra_roles;
    /* The one peer library that has the feature, or NULL if they all do. */
    const char *only_peer;
    /* The descriptors that a helper needs for each of `size`. */
    size_t fds_each;
    /* Has a number of active ones among `size`. */
    bool has_active;
    /* A run can't be repeated in the same process. */
    bool needs_fresh_process;
    /* Moves data as a server does, and so counts when the backends are ranked. */
    bool ranks_backends;
    /* Up to the first of size 0. */
    struct workload_case cases[MAX_CASES + 1];
};

/* Up to an entry without a name. */
extern struct workload catalog[];

/* Appends workloads, up to an entry without a name, to the catalog before main() runs. */
#define ADD_TO_CATALOG(workloads)                                                                  \
    __attribute__((constructor)) static void add_##workloads(void)                                 \
    {                                                                                              \
        catalog_add(workloads);                                                                    \
    }

void catalog_add(const struct workload *workloads);

/* The workload that --svg draws. */
#define CHART_WORKLOAD "chain"

#endif
