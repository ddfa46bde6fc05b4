#include "load.h"

#include "clocks.h"
#include "harness.h"
#include "placement.h"
#include "rounds.h"
#include "sockets.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    /* A message starts at one of these places in the text, so that neighbours and rounds differ. */
    STARTS = 251,
    MOST_ECHOES = 4096,
    /* How much of a flood may wait in the kernel, on each side. */
    FLOOD_BUFFER = 128 * 1024,
};

static int control;
static pid_t child;

static uint16_t port;
static size_t message_size;
static char *text, *echo;
static int *fds;
static size_t open_count;
static size_t round_number;
static bool may_sleep;

static const char *message_for(size_t index)
{
    return text + ((index + round_number) % STARTS);
}

static void send_message(size_t index)
{
    if (send(fds[index], message_for(index), message_size, 0) != (ssize_t)message_size)
        fail_system("the load can't send");
}

/*
 * In a round it never sleeps, or the server would pay for waking it. Nor does it spin in recv(),
 * which locks the socket, and would take a part of the server's send over.
 */
static size_t receive(int fd, char *buffer, size_t size)
{
    ssize_t received;
    while ((received = recv(fd, buffer, size, MSG_DONTWAIT)) < 0) {
        if (errno != EAGAIN)
            fail_system("the load can't receive");
        while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, may_sleep ? -1 : 0) == 0)
            sched_yield();
    }
    return (size_t)received;
}

static void check_echo(size_t index)
{
    size_t have = 0;
    while (have < message_size) {
        size_t received = receive(fds[index], echo + have, message_size + 1 - have);
        if (received == 0)
            fail("the server closed a connection before its echo was whole");
        have += received;
    }
    if (have > message_size || memcmp(echo, message_for(index), message_size) != 0)
        fail("an echo differs from what was sent");
}

static void connect_client(size_t index)
{
    fds[index] = open_client(port);
}

static void await_close(size_t index)
{
    if (receive(fds[index], echo, 1) != 0)
        fail("the server sent more than the echo");
    close(fds[index]);
}

static const struct protocol echoes = {connect_client, send_message, check_echo, await_close};

static uint64_t open_more(const struct load_order *order)
{
    for (size_t end = open_count + order->connections; open_count < end;) {
        size_t first = open_count;
        open_count = end - first < LOAD_OPENED_TOGETHER ? end : first + LOAD_OPENED_TOGETHER;
        open_round(&echoes, first, open_count);
    }
    return order->connections;
}

static uint64_t flood(const struct load_order *order)
{
    static char zeros[2 * FLOOD_BUFFER];
    static int64_t times[MOST_ECHOES];
    for (size_t i = 1; i < open_count; i++)
        (void)setsockopt(fds[i], SOL_SOCKET, SO_SNDBUF, &(int){FLOOD_BUFFER}, sizeof(int));
    size_t count = 0;
    for (int64_t end = wall_time() + order->duration; count < MOST_ECHOES;) {
        for (size_t i = 1; i < open_count; i++)
            if (send(fds[i], zeros, sizeof zeros, MSG_DONTWAIT) < 0 && errno != EAGAIN)
                fail_system("the load can't send");
        int64_t start = wall_time();
        send_message(0);
        check_echo(0);
        times[count++] = wall_time() - start;
        if (start >= end)
            break;
    }
    for (size_t i = 1; i < open_count; i++) {
        if (send(fds[i], "x", 1, 0) != 1)
            fail_system("the load can't send");
        if (receive(fds[i], echo, message_size) != 1)
            fail("the server didn't answer the end of a flood");
    }
    (void)median_of(times, count);
    return (uint64_t)times[count * 99 / 100];
}

static uint64_t carry_out(const struct load_order *order)
{
    port = order->port;
    may_sleep = order->task == LOAD_OPEN;
    if (order->task == LOAD_OPEN)
        return open_more(order);
    if (order->task == LOAD_FLOOD)
        return flood(order);
    uint64_t messages = 0;
    int64_t end = wall_time() + order->duration;
    do {
        round_number++;
        if (order->task == LOAD_ECHO)
            exchange_round(&echoes, open_count, open_count);
        else
            visit_round(&echoes, order->connections);
        messages += order->task == LOAD_ECHO ? open_count : order->connections;
    } while (wall_time() < end);
    return messages;
}

static _Noreturn void take_orders(size_t most_connections)
{
    fds = allocate(most_connections, sizeof *fds);
    echo = allocate(message_size + 1, 1);
    text = allocate(message_size + STARTS, 1);
    uint32_t state = 1;
    for (size_t i = 0; i < message_size + STARTS; i++) {
        state = (uint32_t)((uint64_t)state * 48271 % INT32_MAX);
        text[i] = (char)(state | 1);
    }
    move_to_load_cpus();

    struct load_order order;
    while (recv(control, &order, sizeof order, MSG_WAITALL) == sizeof order) {
        uint64_t messages = carry_out(&order);
        if (send(control, &messages, sizeof messages, 0) != sizeof messages)
            _exit(EXIT_FAILURE);
    }
    _exit(EXIT_SUCCESS);
}

int load_start(size_t most_connections, size_t size)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        fail_system("socketpair");
    (void)signal(SIGPIPE, SIG_IGN);
    message_size = size;
    child = fork();
    if (child < 0)
        fail_system("fork");
    control = ends[child == 0];
    close(ends[child != 0]);
    if (child == 0)
        take_orders(most_connections);
    return control;
}

void load_give(const struct load_order *order)
{
    if (send(control, order, sizeof *order, 0) != sizeof *order)
        fail_system("the load takes no orders");
}

uint64_t load_result(void)
{
    uint64_t messages;
    if (recv(control, &messages, sizeof messages, MSG_WAITALL) != sizeof messages)
        fail("the load's process has ended");
    return messages;
}

void load_end(void)
{
    int status;
    if (shutdown(control, SHUT_WR) < 0 || waitpid(child, &status, 0) < 0)
        fail_system("can't end the load's process");
    if (status != 0)
        fail("the load's process has failed");
}
