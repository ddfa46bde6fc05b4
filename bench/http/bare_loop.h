/* The loop of every floor of bench/http/compare: epoll, and no memory for a connection. */
#ifndef BENCH_HTTP_BARE_LOOP_H
#define BENCH_HTTP_BARE_LOOP_H

#include "listening.h"

#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    MOST_EVENTS = 1024,
    MOST_FDS = 16384,
};

/* The program defines these two. Closing a descriptor takes it out of the loop. */
static void on_open(int fd);
static void on_readable(int fd);

static int queue, listener;

static void watch(int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    if (fd >= MOST_FDS || epoll_ctl(queue, EPOLL_CTL_ADD, fd, &event) < 0)
        fail("can't watch descriptor %d", fd);
}

static bool accept_one(void)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd < 0)
        return false;
    watch(fd);
    on_open(fd);
    return true;
}

/* With `admits_first`, it empties the backlog before it serves anybody. */
static _Noreturn void serve_forever(bool admits_first)
{
    queue = epoll_create1(0);
    listener = listen_on_free_port();
    watch(listener);
    for (struct epoll_event events[MOST_EVENTS];;) {
        int count = epoll_wait(queue, events, MOST_EVENTS, -1);
        while (admits_first && accept_one())
            continue;
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == listener)
                accept_one();
            else
                on_readable(events[i].data.fd);
        }
    }
}

#endif
