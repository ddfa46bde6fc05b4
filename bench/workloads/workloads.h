/* The workloads, each written once over adapter.h. driver/catalog.c describes them. */
#ifndef BENCH_WORKLOADS_H
#define BENCH_WORKLOADS_H

struct workload_entry {
    const char *name;
    /* Sets up for `job`, serves the runs, and checks the work. */
    void (*run)(void);
};

/* Lets this helper run the entries of an array, up to one without a name. */
#define OFFER_WORKLOADS(entries)                                                                   \
    __attribute__((constructor)) static void offer_##entries(void)                                 \
    {                                                                                              \
        offer_workloads(entries);                                                                  \
    }

void offer_workloads(const struct workload_entry *entries);

void run_chain(void);
void run_empty_tick(void);
void run_listener_add_remove(void);
void run_write_toggle(void);

void run_echo(void);
void run_echo_large(void);
void run_small_writes(void);
void run_connect(void);
void run_connection_memory(void);

void run_timer_cancel_add(void);
void run_timer_restart(void);
void run_timer_extend(void);
void run_timer_spread(void);
void run_timer_memory(void);

void run_timer_fire(void);
void run_timer_one_deadline(void);
void run_timer_zero(void);
void run_timer_periodic(void);

void run_timer_burst(void);
void run_timer_cascade(void);
void run_timer_miss(void);

void run_deferred(void);
void run_post(void);
void run_post_latency(void);
void run_signal(void);
void run_loop_new_free(void);

/* The entries that need only descriptors, which every helper has. */
#define DESCRIPTOR_WORKLOADS                                                                       \
    {"chain", run_chain}, {"empty-tick", run_empty_tick},                                          \
        {"listener-add-remove", run_listener_add_remove}, {"write-toggle", run_write_toggle},      \
        {"echo", run_echo}, {"echo-large", run_echo_large}, {"small-writes", run_small_writes},    \
        {"connect", run_connect},                                                                  \
    {                                                                                              \
        "connection-memory", run_connection_memory                                                 \
    }

#endif
