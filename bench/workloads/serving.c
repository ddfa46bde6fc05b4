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

static inline void note_done(struct watch *watch, int fd)
{
    (void)watch;
    (void)fd;
    order_is_done = true;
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

/* Serves the load until it has carried the order out. Returns the number of messages. */
static uint64_t serve_order(void)
{
    bytes_served = 0;
    order_is_done = false;
    load_give(&order);
    loop_run(loop);
    if (!order_is_done)
        fail("the loop stopped with the load still at work");
    uint64_t messages = load_result();
    check_count("bytes served", bytes_served, messages * message_size);
    return messages;
}

static void open_connections(size_t count)
{
    order.task = LOAD_OPEN;
    order.connections = count;
    serve_order();
}

static double measure_messages(void)
{
    /* The other contenders have had the caches, but thousands of sockets fit in none anyway. */
    order.duration = job.duration / 4;
    if (job.size < TOO_MANY_TO_CACHE)
        serve_order();
    order.duration = job.duration;
    int64_t before = process_cpu_time();
    uint64_t messages = serve_order();
    return (double)(process_cpu_time() - before) / (double)messages;
}

static void serve_rounds(enum load_task task)
{
    order.task = task;
    order.connections = job.size;
    order.duration = job.duration;
    serve_order();
    serve_runs(measure_messages);
    load_end();
}

void run_on_open_connections(data_callback fn, size_t size)
{
    start(fn, size);
    open_connections(job.size);
    serve_rounds(LOAD_ECHO);
}

void run_echo(void)
{
    run_on_open_connections(echo, SMALL_MESSAGE);
}

void run_echo_large(void)
{
    run_on_open_connections(echo, LARGE_MESSAGE);
}

void run_small_writes(void)
{
    run_on_open_connections(echo_in_pieces, (size_t)PIECES * PIECE_SIZE);
}

void run_connect(void)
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

void run_connection_memory(void)
{
    start(echo, SMALL_MESSAGE);
    serve_runs(measure_memory);
    load_end();
}
