/* Servers with neighbours: loops on other threads, or connections that never let up. */
#include "clocks.h"
#include "load.h"
#include "placement.h"
#include "serving.h"
#include "sockets.h"
#include "workloads.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    OPEN_CONNECTIONS = 256,
    VISITORS = 64,
};

static struct load_order order;
static data_callback on_data;
static atomic_size_t listening;

/* The load checks every byte, so these count nothing that threads would share. */
static void answer(struct connection *connection, const char *data, size_t size)
{
    connection_write(connection, data, size, false);
}

/* A flood's zeros get no answer, and cost about a nanosecond each, as parsing would. */
static void answer_or_digest(struct connection *connection, const char *data, size_t size)
{
    static volatile uint32_t digest;
    uint32_t hash = digest;
    for (; size && !*data; data++, size--)
        hash = (hash ^ (uint32_t)size) * 16777619;
    digest = hash;
    if (size)
        answer(connection, data, size);
}

static void *run_loop(void *arg)
{
    event_loop *loop = loop_open();
    server_open(loop, on_data);
    move_to_measuring_cpu();
    listening++;
    loop_run(loop);
    return arg;
}

static uint64_t carry_out(enum load_task task, size_t connections)
{
    order.task = task;
    order.connections = connections;
    load_give(&order);
    return load_result();
}

/* The threads run until the process ends. */
static void start(size_t threads, data_callback fn, size_t connections)
{
    load_start(connections, SMALL_MESSAGE);
    order = (struct load_order){.port = share_a_port(), .duration = job.duration};
    on_data = fn;
    for (size_t i = 0; i < threads; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run_loop, NULL) || pthread_detach(thread))
            skip("it can't start that many threads");
        while (listening <= i)
            sleep_for(50 * MICROSECOND);
    }
}

static double measure_cost(enum load_task task)
{
    carry_out(task, VISITORS);
    int64_t before = process_cpu_time();
    uint64_t messages = carry_out(task, VISITORS);
    return (double)(process_cpu_time() - before) / (double)messages;
}

static double measure_echo(void)
{
    return measure_cost(LOAD_ECHO);
}

static double measure_connect(void)
{
    return measure_cost(LOAD_VISIT);
}

static double measure_latency(void)
{
    return (double)carry_out(LOAD_FLOOD, 0);
}

WORKLOAD(threads_echo)
{
    start(job.size, answer, OPEN_CONNECTIONS);
    carry_out(LOAD_OPEN, OPEN_CONNECTIONS);
    serve_runs(measure_echo);
    load_end();
}

WORKLOAD(threads_connect)
{
    start(job.size, connection_finish, VISITORS);
    serve_runs(measure_connect);
    load_end();
}

WORKLOAD(quiet_latency)
{
    start(1, answer_or_digest, job.size + 1);
    carry_out(LOAD_OPEN, job.size + 1);
    measure_latency();
    serve_runs(measure_latency);
    load_end();
}
