/* A loop on $EDDY_BACKEND, under the virtual clock. */
#include "machine.h"

#include "support/test.h"

#include <fcntl.h>
#include <sys/socket.h>

/* Above every other descriptor, so that nothing else takes a slot's number while it is closed. */
enum {
    FIRST_SLOT_FD = 100,
    MOST_DUPLICATES = 4
};

static eddy_loop *loop;
static int peers[SLOTS];
static int old_files[2 * MOST_DUPLICATES];
static size_t old_file_count;
static eddy_timer timers[MOST_TIMERS];

static void start(void)
{
    CHECK(loop = eddy_loop_new(NULL));
    CHECK_OK(eddy_use_virtual_clock(loop));
}

static void finish(void)
{
    CHECK_OK(eddy_loop_free(loop));
    while (old_file_count)
        close(old_files[--old_file_count]);
}

static void open_file(int slot, file_kind kind)
{
    int ends[2] = {-1, -1};
    if (kind == SOCKET)
        CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    else
        ends[0] = open("/dev/null", O_RDWR);
    CHECK(ends[0] >= 0);
    CHECK_EQ(dup2(ends[0], FIRST_SLOT_FD + slot), FIRST_SLOT_FD + slot);
    close(ends[0]);
    peers[slot] = ends[1];
}

static void close_peer(int slot)
{
    if (peers[slot] >= 0)
        close(peers[slot]);
    peers[slot] = -1;
}

static void close_file(int slot, bool keep_duplicate)
{
    if (keep_duplicate && old_file_count < MOST_DUPLICATES)
        old_files[old_file_count++] = dup(FIRST_SLOT_FD + slot);
    CHECK_OK(close(FIRST_SLOT_FD + slot));
    /* This leaves a duplicate ready for ever, which is the worst that it can do. */
    close_peer(slot);
}

static void traffic(int slot, traffic_kind kind)
{
    char byte = 0;
    if (peers[slot] < 0)
        return;
    if (kind == SEND_BYTE)
        send(peers[slot], &byte, 1, MSG_NOSIGNAL);
    else if (kind == TAKE_BYTE)
        recv(FIRST_SLOT_FD + slot, &byte, 1, MSG_DONTWAIT);
    else if (kind == HALF_CLOSE)
        shutdown(peers[slot], SHUT_WR);
    else
        close_peer(slot);
}

static bool on_readable(eddy_loop *unused, int fd, void *tag)
{
    return program_on_io(fd - FIRST_SLOT_FD, READ_SIDE, (int)(intptr_t)tag);
}

static bool on_writable(eddy_loop *unused, int fd, void *tag)
{
    return program_on_io(fd - FIRST_SLOT_FD, WRITE_SIDE, (int)(intptr_t)tag);
}

static int add_listener(int slot, side which, int tag)
{
    void *arg = (void *)(intptr_t)tag;
    return which == READ_SIDE ? eddy_add_reader(loop, FIRST_SLOT_FD + slot, on_readable, arg)
                              : eddy_add_writer(loop, FIRST_SLOT_FD + slot, on_writable, arg);
}

static void unlisten(int slot, bool reader, bool writer)
{
    if (reader && writer)
        eddy_remove_fd(loop, FIRST_SLOT_FD + slot);
    else if (reader)
        eddy_remove_reader(loop, FIRST_SLOT_FD + slot);
    else
        eddy_remove_writer(loop, FIRST_SLOT_FD + slot);
}

static void on_timer(eddy_loop *unused, eddy_timer id, void *timer)
{
    CHECK(id == timers[(intptr_t)timer]);
    program_on_timer((int)(intptr_t)timer);
}

static void add_timer(int timer, eddy_ns delay, timer_kind kind)
{
    void *arg = (void *)(intptr_t)timer;
    eddy_timer (*const calls[TIMER_KINDS])(eddy_loop *, eddy_ns, eddy_timer_fn, void *) = {
        eddy_add_timer, eddy_add_periodic_timer, eddy_add_time_limit, eddy_add_timer_at};
    if (kind == WALL_CLOCK)
        delay += eddy_wall_time(loop);
    CHECK(timers[timer] = calls[kind](loop, delay, on_timer, arg));
}

static bool restart_timer(int timer, eddy_ns delay)
{
    return eddy_restart_timer(loop, timers[timer], delay);
}

static bool cancel_timer(int timer)
{
    return eddy_cancel_timer(loop, timers[timer]);
}

static eddy_ns timer_left(int timer)
{
    return eddy_timer_left(loop, timers[timer]);
}

static void on_call(eddy_loop *unused, void *tag)
{
    program_on_call((int)(intptr_t)tag);
}

static void enqueue(queue_kind queue, int tag)
{
    int (*const calls[QUEUES])(eddy_loop *, eddy_fn, void *) = {eddy_defer, eddy_post,
                                                                eddy_immediate};
    CHECK_OK(calls[queue](loop, on_call, (void *)(intptr_t)tag));
}

static void advance(eddy_ns time)
{
    CHECK_OK(eddy_advance_clock(loop, time));
}

static eddy_ns now(void)
{
    return eddy_now(loop);
}

static void stop(void)
{
    eddy_stop(loop);
}

static int tick_loop(eddy_ns max_wait)
{
    return eddy_tick(loop, max_wait);
}

static int run(void)
{
    return eddy_run(loop);
}

const machine real_machine = {start,        finish,   open_file, close_file,    traffic,
                              add_listener, unlisten, add_timer, restart_timer, cancel_timer,
                              timer_left,   enqueue,  advance,   now,           stop,
                              tick_loop,    run};
