/*
 * The UDP workloads. Clients on another thread work in rounds: each sends, and then each checks
 * every byte of its answer. What counts is the CPU time of the server's thread.
 */
#include "offload.h"
#include "udp_server.h"

#include "clocks.h"
#include "placement.h"
#include "sockets.h"
#include "workloads.h"

#include <pthread.h>
#include <unistd.h>

enum {
    SMALL_SIZE = 64,
    BURST_SIZE = BURST * PACKET_SIZE,
};

struct traffic {
    /* What a client sends in a round, and what it gets. */
    size_t sent, received;
    /* The clients use GSO and GRO. */
    bool offload;
};

static struct traffic traffic;
static event_loop *loop;
static struct socket_pair done;
static int *clients;
static char pattern[BURST_SIZE];
static int64_t duration;
static uint64_t rounds;

static size_t datagram_size(size_t total)
{
    return total < PACKET_SIZE ? total : PACKET_SIZE;
}

static void send_request(int fd)
{
    size_t step = traffic.offload ? traffic.sent : datagram_size(traffic.sent);
    for (size_t at = 0; at < traffic.sent; at += step) {
        struct segment_control control = {0};
        struct msghdr message = {.msg_iov = &(struct iovec){pattern + at, step}, .msg_iovlen = 1};
        if (step > PACKET_SIZE)
            ask_to_segment(&message, &control, PACKET_SIZE);
        if (sendmsg(fd, &message, 0) < 0)
            fail_system("sending a datagram");
    }
}

static void check_answer(int fd)
{
    static char bytes[BURST_SIZE];
    size_t each = datagram_size(traffic.received);
    for (size_t at = 0; at < traffic.received;) {
        ssize_t size = recv(fd, bytes, sizeof bytes, MSG_TRUNC);
        if (size < 0)
            fail_system("receiving a datagram");
        if (size == 0 || (size_t)size % each || (size_t)size > traffic.received - at ||
            (!traffic.offload && (size_t)size != each) ||
            memcmp(bytes, pattern + at, (size_t)size) != 0)
            fail("a client got the wrong answer");
        at += (size_t)size;
    }
}

static void *run_clients(void *arg)
{
    move_to_load_cpus();
    rounds = 0;
    for (int64_t end = wall_time() + duration; !rounds || wall_time() < end; rounds++) {
        for (size_t i = 0; i < job.size; i++)
            send_request(clients[i]);
        for (size_t i = 0; i < job.size; i++)
            check_answer(clients[i]);
    }
    send_byte(done);
    return arg;
}

static inline void note_done(struct watch *watch, int fd)
{
    (void)watch;
    char byte;
    if (read(fd, &byte, 1) == 1)
        loop_stop(loop);
}

IO_CALLBACK(on_done, note_done)

/* Returns the server's CPU time for each datagram that it has sent. */
static double serve_for(int64_t time)
{
    pthread_t thread;
    duration = time;
    if (pthread_create(&thread, NULL, run_clients, NULL))
        fail("can't start the clients' thread");
    int64_t before = thread_cpu_time();
    loop_run(loop);
    int64_t spent = thread_cpu_time() - before;
    pthread_join(thread, NULL);
    size_t in_a_round = job.size * traffic.received / datagram_size(traffic.received);
    return (double)spent / (double)(rounds * in_a_round);
}

static double measure(void)
{
    /* The other contenders have had the caches. */
    serve_for(job.duration / 4);
    return serve_for(job.duration);
}

static void run(struct traffic wanted)
{
    static struct watch watch;
    traffic = wanted;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)(i % 251);
    loop = loop_open();
    done = open_socket_pair();
    watch_init(loop, &watch, done.watched, on_done);
    watch_start_reading(loop, &watch, on_done);
    uint16_t port = udp_server_open(loop, traffic.sent == traffic.received ? NULL : pattern);
    struct sockaddr_in server = loopback(port);
    clients = allocate(job.size, sizeof *clients);
    for (size_t i = 0; i < job.size; i++) {
        clients[i] = socket(AF_INET, SOCK_DGRAM, 0);
        if (clients[i] < 0 || connect(clients[i], (struct sockaddr *)&server, sizeof server) < 0)
            fail_system("opening a UDP client");
        if (traffic.offload)
            allow_joining(clients[i]);
    }
    serve_for(job.duration);
    serve_runs(measure);
}

WORKLOAD(udp_echo)
{
    run((struct traffic){SMALL_SIZE, SMALL_SIZE, false});
}

WORKLOAD(udp_echo_burst)
{
    run((struct traffic){BURST_SIZE, BURST_SIZE, true});
}

WORKLOAD(udp_echo_plain)
{
    run((struct traffic){BURST_SIZE, BURST_SIZE, false});
}

WORKLOAD(udp_send)
{
    run((struct traffic){SMALL_SIZE, BURST_SIZE, true});
}
