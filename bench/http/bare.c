/* The floor: answers each read with the bytes of a file, and looks at none of what it has read. */
#include "listening.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MOST_EVENTS = 1024
};

static char answer[16384];
static size_t answer_size;
static bool closes;

static bool watch(int queue, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    return epoll_ctl(queue, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void accept_one(int queue, int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
    if (fd >= 0 && !watch(queue, fd))
        close(fd);
}

static void serve(int fd)
{
    static char input[65536];
    ssize_t size = recv(fd, input, sizeof input, 0);
    if (size < 0 && errno == EAGAIN)
        return;
    if (size <= 0 || send(fd, answer, answer_size, MSG_NOSIGNAL) != (ssize_t)answer_size || closes)
        close(fd);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: http-bare ANSWER_FILE keep|close\n", stderr);
        return 2;
    }
    closes = strcmp(argv[2], "close") == 0;
    bool is_loaded = load_file(argv[1], answer, sizeof answer, &answer_size);
    int queue = epoll_create1(0), listener = is_loaded ? listen_on_free_port() : -1;
    if (listener < 0 || !watch(queue, listener)) {
        perror("http-bare");
        return 1;
    }
    for (struct epoll_event events[MOST_EVENTS];;) {
        int count = epoll_wait(queue, events, MOST_EVENTS, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd == listener)
                accept_one(queue, listener);
            else
                serve(events[i].data.fd);
        }
    }
}
