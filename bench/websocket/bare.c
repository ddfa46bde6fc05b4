/*
 * The floor: sends what it reads back, or to every client, and looks at none of it.
 * Usage: ws-bare echo|broadcast
 */
#include "../http/listening.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MOST_FDS = 16384
};

static bool is_open[MOST_FDS];
static int highest;

static void admit(int queue, int listener)
{
    for (int fd; (fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0 && fd < MOST_FDS;) {
        struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
        is_open[fd] = epoll_ctl(queue, EPOLL_CTL_ADD, fd, &event) == 0;
        highest = fd > highest ? fd : highest;
    }
}

static void relay(int from, bool broadcasts)
{
    static char input[65536];
    ssize_t size = recv(from, input, sizeof input, 0);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        is_open[from] = false;
        close(from);
    }
    for (int to = broadcasts ? 0 : from; size > 0 && to <= (broadcasts ? highest : from); to++)
        if (is_open[to])
            send(to, input, (size_t)size, MSG_NOSIGNAL);
}

int main(int argc, char **argv)
{
    bool broadcasts = argc > 1 && strcmp(argv[1], "broadcast") == 0;
    int queue = epoll_create1(0), listener = listen_on_free_port();
    struct epoll_event events[1024] = {{.events = EPOLLIN, .data.fd = listener}};
    if (listener < 0 || epoll_ctl(queue, EPOLL_CTL_ADD, listener, events)) {
        perror("ws-bare");
        return 1;
    }
    for (;;) {
        int count = epoll_wait(queue, events, sizeof events / sizeof *events, -1);
        /* A broadcast must reach those that are still in the backlog. */
        if (broadcasts)
            admit(queue, listener);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == listener)
                admit(queue, listener);
            else
                relay(events[i].data.fd, broadcasts);
        }
    }
}
