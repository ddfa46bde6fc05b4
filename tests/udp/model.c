/*
 * Sockets that send to each other at random, also from their handlers, while the kernel misbehaves.
 * Between any two, what comes is what was sent, in order, less exactly what was reported lost.
 */
#include "failing_messages.h"
#include "rig.h"

#include "support/seeds.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    NODES = 3,
    STEPS = 120,
    MOST_SENT = 1024,
    /* So few that no receive buffer overflows. */
    MOST_IN_FLIGHT = 48,
    LONGEST = 1400,
};

struct path {
    uint16_t sizes[MOST_SENT];
    size_t sent, matched, received, lost;
};

struct node {
    eddy_udp *udp;
    eddy_address address;
    /* Keeps the port from others after the socket has closed. */
    int spare_fd;
    bool paused, closing, closed, was_full;
    struct path to[NODES];
};

static struct node nodes[NODES];
static uint64_t seed, state;
static bool acting, may_lose;
static int depth;
static size_t total_received, total_lost;

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : FAIL("seed %llu: %s is false", (unsigned long long)seed, #condition))

static uint32_t below(uint32_t limit)
{
    return random_below(&state, limit);
}

static const char *content(size_t serial)
{
    static char pattern[LONGEST + MOST_SENT];
    if (!*pattern)
        for (size_t i = 0; i < sizeof pattern; i++)
            pattern[i] = (char)(1 + i * i % 251);
    return pattern + serial;
}

static size_t index_of(const eddy_address *address)
{
    size_t i = 0;
    while (eddy_address_compare(address, &nodes[i].address) != 0)
        REQUIRE(++i < NODES);
    return i;
}

static size_t in_flight_to(size_t to)
{
    size_t count = 0;
    for (size_t i = 0; i < NODES; i++)
        count += nodes[i].to[to].sent - nodes[i].to[to].received - nodes[i].to[to].lost;
    return count;
}

static void send_some(struct node *node)
{
    static const uint16_t sizes[] = {0, 1, 64, 1200, LONGEST};
    size_t to = below(NODES);
    struct path *path = &node->to[to];
    uint16_t size = sizes[below(sizeof sizes / sizeof *sizes)];
    for (uint32_t left = 1 + below(20); left--;) {
        if (path->sent == MOST_SENT || in_flight_to(to) >= MOST_IN_FLIGHT)
            return;
        if (!below(6))
            size = (uint16_t)below(LONGEST);
        bool spoiled = !below(20);
        if (spoiled)
            fail_one_allocation(0);
        int result = eddy_udp_send_to(node->udp, &nodes[to].address, content(path->sent), size);
        spoiled = spoiled && stop_failing_allocations();
        REQUIRE(node->closing
                    ? result == -EPIPE
                    : result >= 0 || result == -ENOBUFS || (spoiled && result == -ENOMEM));
        node->was_full |= result == EDDY_UDP_FULL || result == -ENOBUFS;
        if (result >= 0)
            path->sizes[path->sent++] = size;
    }
}

static void act(void)
{
    struct node *node = &nodes[below(NODES)];
    uint32_t choice = below(200);
    if (!acting || node->closed)
        return;
    if (choice < 110) {
        send_some(node);
    } else if (choice < 140) {
        node->paused = true;
        eddy_udp_pause(node->udp);
    } else if (choice < 199) {
        node->paused = false;
        REQUIRE(eddy_udp_resume(node->udp) == 0);
    } else {
        node->closing = true;
        (below(2) ? eddy_udp_close : eddy_udp_finish)(node->udp);
    }
}

static void in_handler(const struct node *node)
{
    REQUIRE(!node->closed && depth++ == 0);
    if (!below(4))
        act();
    depth--;
}

static void on_datagram(eddy_udp *udp, const eddy_datagram *datagram, void *arg)
{
    struct node *node = arg;
    REQUIRE(udp == node->udp && !node->paused && !node->closing);
    REQUIRE(&nodes[index_of(&datagram->to)] == node);
    struct path *path = &nodes[index_of(&datagram->from)].to[node - nodes];
    for (bool same = false; !same; path->matched++) {
        REQUIRE(path->matched < path->sent);
        same = path->sizes[path->matched] == datagram->size &&
               memcmp(content(path->matched), datagram->data, datagram->size) == 0;
    }
    path->received++;
    total_received++;
    in_handler(node);
}

static void on_drain(eddy_udp *udp, void *arg)
{
    struct node *node = arg;
    REQUIRE(node->was_full && !node->closing && !eddy_udp_queued(udp));
    node->was_full = false;
    in_handler(node);
}

static void on_error(eddy_udp *udp, int error, const char *message, const eddy_address *peer,
                     void *arg)
{
    (void)udp;
    struct node *node = arg;
    if (peer) {
        size_t to = index_of(peer), count = strtoul(message + strlen("can't send "), NULL, 10);
        REQUIRE(count && ((error == -EPERM && may_lose) || error == -ENOMEM || nodes[to].closing ||
                          (error == -ECANCELED && node->closing)));
        node->to[to].lost += count;
        total_lost += count;
    } else {
        REQUIRE(error == -ENOMEM && strstr(message, "can't receive"));
    }
    in_handler(node);
}

static void on_close(eddy_udp *udp, void *arg)
{
    struct node *node = arg;
    REQUIRE(!eddy_udp_queued(udp) && (node->closing || !acting));
    in_handler(node);
    node->closed = true;
}

static int send_fault(bool segmented)
{
    static const int faults[] = {EAGAIN, EAGAIN, ENOBUFS, EINTR, EPERM};
    if (segmented && !below(60))
        return below(2) ? EIO : EMSGSIZE;
    return below(8) ? 0 : faults[below(may_lose ? 5 : 4)];
}

static int receive_fault(void)
{
    static const int faults[] = {EAGAIN, EINTR, ENOMEM};
    return below(10) ? 0 : faults[below(3)];
}

static void open_nodes(eddy_loop *loop, bool local)
{
    static const eddy_udp_handlers handlers = {sizeof handlers, on_datagram, on_drain,
                                               on_error,        on_close,    NULL};
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        size_t high_water = (size_t)1000 << below(6);
        memset(node, 0, sizeof *node);
        node->udp = eddy_udp_bind(loop, local ? new_unix_address() : "0",
                                  UDP_OPTIONS(.high_water = high_water, .cap = 4 * high_water,
                                              .send_timeout = EDDY_FOREVER),
                                  &handlers, node);
        REQUIRE(node->udp);
        node->address = *eddy_udp_local(node->udp);
        node->spare_fd = local ? -1 : dup(eddy_udp_fd(node->udp));
    }
}

static bool is_settled(void)
{
    for (size_t i = 0; i < NODES; i++)
        if (nodes[i].closing ? !nodes[i].closed : in_flight_to(i) || nodes[i].was_full)
            return false;
    return true;
}

static void run_once(eddy_loop *loop)
{
    state = seed;
    may_lose = below(2);
    open_nodes(loop, !below(3));
    acting = true;
    for (int step = 0; step < STEPS; step++) {
        depth++;
        act();
        depth--;
        if (!below(3))
            REQUIRE(eddy_tick(loop, below(4) ? 0 : EDDY_MS(1)) >= 0);
    }
    acting = false;
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        node->paused = false;
        /* A Unix socket that finishes reads no more, so two that are full would wait for ever. */
        if (node->closing && !node->closed)
            eddy_udp_close(node->udp);
        REQUIRE(node->closed || eddy_udp_resume(node->udp) == 0);
    }
    for (eddy_ns end = real_now() + EDDY_SEC(20); !is_settled();)
        REQUIRE(eddy_tick(loop, EDDY_MS(100)) >= 0 && real_now() < end);
    for (struct node *node = nodes; node < nodes + NODES; node++) {
        node->closing = true;
        if (!node->closed)
            eddy_udp_close(node->udp);
    }
    REQUIRE(eddy_run(loop) == 0);
    for (struct node *node = nodes; node < nodes + NODES; node++)
        REQUIRE(node->closed && (node->spare_fd < 0 || close(node->spare_fd) == 0));
}

TEST(model, datagrams_come_in_order_or_are_reported_lost)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    message_calls.send_fault = send_fault;
    message_calls.receive_fault = receive_fault;
    for (seed = first_seed(); seed < end_seed(40); seed++)
        run_once(loop);
    CHECK(total_received > total_lost);
}
