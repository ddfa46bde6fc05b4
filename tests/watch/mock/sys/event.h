/* As much of kqueue as watching uses, for running that source on Linux. */
#ifndef TESTS_WATCH_MOCK_SYS_EVENT_H
#define TESTS_WATCH_MOCK_SYS_EVENT_H

#include <stdint.h>
#include <time.h>
#include <unistd.h>

/* The names are kept apart from libkqueue's, and closing a file drops its filter. */
#define kqueue mock_kqueue
#define kevent mock_kevent
#define close  mock_close

enum {
    EVFILT_VNODE = -4,
    EV_ADD = 0x01,
    EV_CLEAR = 0x20,
    NOTE_DELETE = 0x01,
    NOTE_WRITE = 0x02,
    NOTE_EXTEND = 0x04,
    NOTE_ATTRIB = 0x08,
    NOTE_RENAME = 0x20,
    NOTE_REVOKE = 0x40,
};

struct kevent {
    uintptr_t ident;
    short filter;
    unsigned short flags;
    unsigned fflags;
    int64_t data;
    void *udata;
};

#define EV_SET(event, ...) (*(event) = (struct kevent){__VA_ARGS__})

int kqueue(void);
int kevent(int queue, const struct kevent *changes, int change_count, struct kevent *events,
           int room, const struct timespec *timeout);
int mock_close(int fd);

#endif
