/* Ticks and changes of interest on sockets that have nothing to read. */
#include "workloads.h"

#include "adapter.h"
#include "sockets.h"

static event_loop *loop;
static struct watch *watches;
static struct socket_pair *pairs;
static uint64_t calls;

static inline void count_call(struct watch *watch, int fd)
{
    (void)watch;
    (void)fd;
    calls++;
}

IO_CALLBACK(on_ready, count_call)

/* One more socket than the job's is always watched, so that no library can skip its poll. */
static void open_sockets(size_t count)
{
    loop = loop_open();
    watches = allocate(count + 1, sizeof *watches);
    pairs = allocate(count + 1, sizeof *pairs);
    for (size_t i = 0; i <= count; i++) {
        pairs[i] = open_socket_pair();
        watch_init(loop, &watches[i], pairs[i].watched, on_ready);
    }
    watch_start_reading(loop, &watches[count], on_ready);
}

static void start_reading(size_t count)
{
    for (size_t i = 0; i < count; i++)
        watch_start_reading(loop, &watches[i], on_ready);
}

static void stop_reading(size_t count)
{
    for (size_t i = 0; i < count; i++)
        watch_stop_reading(loop, &watches[i]);
}

static void tick_until(uint64_t wanted_calls)
{
    while (calls < wanted_calls)
        loop_wait(loop);
}

static uint64_t make_empty_ticks(uint64_t wanted)
{
    for (uint64_t i = 0; i < wanted; i++)
        loop_poll(loop);
    return wanted;
}

WORKLOAD(empty_tick)
{
    open_sockets(job.size - 1);
    start_reading(job.size - 1);
    serve_cost(make_empty_ticks);

    check_count("calls on quiet sockets", calls, 0);
    send_byte(pairs[0]);
    loop_poll(loop);
    check_count("calls in the tick after a byte came", calls, 1);
}

static uint64_t add_and_remove(uint64_t wanted)
{
    uint64_t done = 0;
    for (; done < wanted; done += job.size) {
        start_reading(job.size);
        loop_poll(loop);
        stop_reading(job.size);
        loop_poll(loop);
    }
    return done;
}

WORKLOAD(listener_add_remove)
{
    open_sockets(job.size);
    serve_cost(add_and_remove);

    send_byte(pairs[0]);
    loop_poll(loop);
    check_count("calls of removed listeners", calls, 0);
    start_reading(job.size);
    loop_wait(loop);
    check_count("calls of a listener that was added again", calls, 1);
}

static uint64_t toggle_writing(uint64_t wanted)
{
    uint64_t done = 0;
    for (; done < wanted; done += job.size) {
        for (size_t i = 0; i < job.size; i++)
            watch_start_writing(loop, &watches[i], on_ready);
        tick_until(calls + job.size);

        uint64_t calls_while_on = calls;
        for (size_t i = 0; i < job.size; i++)
            watch_stop_writing(loop, &watches[i], on_ready);
        loop_poll(loop);
        if (calls != calls_while_on)
            fail("a writer ran after it was switched off");
    }
    return done;
}

WORKLOAD(write_toggle)
{
    open_sockets(job.size);
    start_reading(job.size);
    serve_cost(toggle_writing);
}
