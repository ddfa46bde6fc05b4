/* A TCP server that sends back what it gets, under the load of another process. */
#include "workloads.h"

#include "clocks.h"
#include "load.h"
#include "resident.h"
#include "serving.h"

enum {
    LARGE_MESSAGE = 32 * 1024,
    PIECE_SIZE = 16,
    PIECES = 16,
    /* Enough for a library to have made whatever all connections share. */
    FIRST_CONNECTIONS = LOAD_OPENED_TOGETHER,
    FIRST_ROUNDS = 16,
    TOO_MANY_TO_CACHE = 2000,
};

static event_loop *loop;
static struct load_order order;
static size_t message_size;
static uint64_t bytes_served;
static bool order_is_done;
/* What the order at hand is for. The run of the loop ends with one that is ALONE. */
static enum {
    ALONE,
    OPENING,
    STARTING,
    WARMING,
    MEASURING
} stage;
static int64_t cpu_before;
static uint64_t last_result;

event_loop *serving_loop(void)
{
    return loop;
}

void echo(struct connection *connection, const char *data, size_t size)
{
    bytes_served += size;
    connection_write(connection, data, size, false);
}

static void echo_in_pieces(struct connection *connection, const char *data, size_t size)
{
    bytes_served += size;
    for (; size > PIECE_SIZE; data += PIECE_SIZE, size -= PIECE_SIZE)
        connection_write(connection, data, PIECE_SIZE, true);
    connection_write(connection, data, size, false);
}

static void echo_and_close(struct connection *connection, const char *data, size_t size)
{
    bytes_served += size;
    connection_finish(connection, data, size);
}

static void give_order(void)
{
    bytes_served = 0;
    order_is_done = false;
    cpu_before = process_cpu_time();
    load_give(&order);
}

/* Returns false if there is no further order. */
static bool plan_order(void)
{
    if (stage == OPENING) {
        stage = STARTING;
        order.task = LOAD_ECHO;
        return true;
    }
    if (stage == MEASURING)
        answer_request((double)(process_cpu_time() - cpu_before) / (double)last_result);
    if (stage == ALONE || (stage != WARMING && !await_request()))
        return false;
    /* The other contenders have had the caches, but thousands of sockets fit in none anyway. */
    stage = stage != WARMING && job.size < TOO_MANY_TO_CACHE ? WARMING : MEASURING;
    order.duration = stage == WARMING ? job.duration / 4 : job.duration;
    return true;
}

static inline void note_done(struct watch *watch, int fd)
{
    (void)watch;
    (void)fd;
    order_is_done = true;
    last_result = load_result();
    check_count("bytes served", bytes_served, last_result * message_size);
    if (plan_order())
        give_order();
    else
        loop_stop(loop);
}

IO_CALLBACK(on_done, note_done)

static void start(data_callback fn, size_t size)
{
    static struct watch watch;
    message_size = size;
    int done_fd = load_start(job.size + FIRST_CONNECTIONS, size);
    loop = loop_open();
    watch_init(loop, &watch, done_fd, on_done);
    watch_start_reading(loop, &watch, on_done);
    order.port = server_open(loop, fn);
}

/* Serves the load until it has carried out the order, and any that follow from the stage. */
static void serve_order(void)
{
    give_order();
    loop_run(loop);
    if (!order_is_done)
        fail("the loop stopped with the load still at work");
}

static void open_connections(size_t count)
{
    order.task = LOAD_OPEN;
    order.connections = count;
    serve_order();
}

static void serve_rounds(enum load_task task)
{
    order.task = task;
    order.connections = job.size;
    order.duration = job.duration;
    stage = task == LOAD_OPEN ? OPENING : STARTING;
    serve_order();
    load_end();
}

void run_on_open_connections(data_callback fn, size_t size)
{
    start(fn, size);
    serve_rounds(LOAD_OPEN);
}

WORKLOAD(echo)
{
    run_on_open_connections(echo, SMALL_MESSAGE);
}

WORKLOAD(echo_large)
{
    run_on_open_connections(echo, LARGE_MESSAGE);
}

WORKLOAD(small_writes)
{
    run_on_open_connections(echo_in_pieces, (size_t)PIECES * PIECE_SIZE);
}

WORKLOAD(connect)
{
    start(echo_and_close, SMALL_MESSAGE);
    serve_rounds(LOAD_VISIT);
}

static double measure_memory(void)
{
    open_connections(FIRST_CONNECTIONS);
    /* A ring of shared buffers is resident only once it has gone round. */
    order.task = LOAD_ECHO;
    for (int i = 0; i < FIRST_ROUNDS; i++)
        serve_order();
    (void)resident_bytes();

    int64_t before = resident_bytes();
    open_connections(job.size);
    return (double)(resident_bytes() - before) / (double)job.size;
}

WORKLOAD(connection_memory)
{
    start(echo, SMALL_MESSAGE);
    serve_runs(measure_memory);
    load_end();
}
