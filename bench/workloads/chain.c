/* Bytes travel round a ring of socket pairs: each reader passes its byte to the next pair. */
#include "workloads.h"

#include "adapter.h"
#include "sockets.h"

#include <sys/socket.h>

struct link {
    struct watch watch;
    int next_fd;
};

static event_loop *loop;
static struct link *links;
static struct socket_pair *pairs;
static uint64_t hops, step;

static void begin_step(uint64_t done)
{
    /* Whole ticks, so that each step has its share of the waits. */
    step = (next_step(done) + job.active - 1) / job.active * job.active;
    hops = 0;
    if (!step)
        loop_stop(loop);
}

static inline void pass_on(struct watch *watch, int fd)
{
    char byte;
    if (recv(fd, &byte, 1, 0) != 1)
        fail_system("a reader was woken, but recv failed");
    if (send(((struct link *)watch)->next_fd, &byte, 1, 0) != 1)
        fail_system("send");
    if (++hops == step)
        begin_step(hops);
}

IO_CALLBACK(on_readable, pass_on)

static uint64_t collect_bytes(void)
{
    uint64_t total = 0;
    for (size_t i = 0; i < job.size; i++) {
        char bytes[256];
        ssize_t count;
        while ((count = recv(pairs[i].watched, bytes, sizeof bytes, 0)) > 0)
            total += (uint64_t)count;
    }
    return total;
}

WORKLOAD(chain)
{
    loop = loop_open();
    links = allocate(job.size, sizeof *links);
    pairs = allocate(job.size, sizeof *pairs);
    for (size_t i = 0; i < job.size; i++)
        pairs[i] = open_socket_pair();
    for (size_t i = 0; i < job.size; i++) {
        links[i].next_fd = pairs[(i + 1) % job.size].far;
        watch_init(loop, &links[i].watch, pairs[i].watched, on_readable);
        watch_start_reading(loop, &links[i].watch, on_readable);
    }
    loop_poll(loop);
    for (size_t i = 0; i < job.active; i++)
        send_byte(pairs[i * job.size / job.active]);

    begin_step(0);
    loop_run(loop);
    if (step)
        fail("the loop stopped with bytes still to pass on");
    check_count("bytes in the ring", collect_bytes(), job.active);
}
