/* The epoll backend. Each registration carries its token, which exposes those that outlive an fd.
 */
#include "base/descriptor.h"
#include "builtin.h"
#include "config.h"
#include "support/epoll_probe.h"
#include "support/poll_call.h"
#include "support/timeout.h"

#include <errno.h>
#include <limits.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

_Static_assert((int)EPOLLIN == POLLIN && (int)EPOLLOUT == POLLOUT && (int)EPOLLERR == POLLERR &&
                   (int)EPOLLHUP == POLLHUP,
               "epoll shares poll's event bits");

enum {
    TOKEN_SHIFT = 32,
    /* Room for registrations that have outlived their descriptors. */
    SPARE_EVENTS = 8
};

struct epoll_state {
    eddy_loop *loop;
    int fd;
    bool lacks_pwait2;
    struct epoll_event *events;
    size_t capacity, watched;
};

static int make_room(struct epoll_state *self)
{
    size_t needed = self->watched + SPARE_EVENTS;
    if (needed <= self->capacity)
        return 0;
    /* Not resized, since a copy would touch pages that the kernel may never fill. */
    struct epoll_event *events = eddy_resize(NULL, 2 * needed, sizeof *events);
    if (!events)
        return -ENOMEM;
    eddy_free(self->events);
    self->events = events;
    self->capacity = 2 * needed;
    return 0;
}

static void epoll_close(void *state, bool forked)
{
    (void)forked;
    struct epoll_state *self = state;
    if (self->fd >= 0)
        close(self->fd);
    eddy_free(self->events);
    eddy_free(self);
}

static int epoll_open(eddy_loop *loop, void **state)
{
    struct epoll_state *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    self->loop = loop;
    /* io_uring opens one later, when the core no longer fills 0 to 2. */
    self->fd = fd_off_stdio(epoll_create1(EPOLL_CLOEXEC));
    int error = self->fd < 0 ? eddy_fail_system(errno, "refused by the kernel: epoll_create1")
                             : make_room(self);
    if (error) {
        epoll_close(self, false);
        return error;
    }
    *state = self;
    return 0;
}

static int control(const struct epoll_state *self, int operation, int fd, struct epoll_event *event)
{
    return epoll_ctl(self->fd, operation, fd, event) < 0 ? -errno : 0;
}

static int epoll_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    struct epoll_state *self = state;
    struct epoll_event event = {
        .events = (uint32_t)interest_as_poll_bits(after),
        .data.u64 = (uint64_t)token << TOKEN_SHIFT | (uint32_t)fd,
    };
    if (!after) {
        self->watched--;
        return control(self, EPOLL_CTL_DEL, fd, &event);
    }
    /* The caller's descriptor is gone if this instance has been given its number. */
    if (fd == self->fd)
        return -EBADF;
    if (before) {
        int error = control(self, EPOLL_CTL_MOD, fd, &event);
        return error == -ENOENT ? control(self, EPOLL_CTL_ADD, fd, &event) : error;
    }

    int error = make_room(self);
    if (!error)
        error = control(self, EPOLL_CTL_ADD, fd, &event);
    /* A file that was closed before its removal has come back to the same number. */
    if (error == -EEXIST)
        error = control(self, EPOLL_CTL_MOD, fd, &event);
    if (!error)
        self->watched++;
    return error;
}

static int fetch_ms(const struct epoll_state *self, int timeout)
{
    int count = epoll_wait(self->fd, self->events, (int)self->capacity, timeout);
    return count < 0 ? -errno : count;
}

#if EDDY_HAVE_EPOLL_PWAIT2
/* Called by number, since musl and glibc before 2.35 have no wrapper. */
static int fetch_ns(const struct epoll_state *self, eddy_ns timeout)
{
    const int64_t kernel_timespec[] = {timeout / NS_PER_SECOND, timeout % NS_PER_SECOND};
    long count = syscall(SYS_epoll_pwait2, self->fd, self->events, (int)self->capacity,
                         kernel_timespec, NULL, (size_t)0);
    return count < 0 ? -errno : (int)count;
}
#else
static int fetch_ns(const struct epoll_state *self, eddy_ns timeout)
{
    (void)self;
    (void)timeout;
    return -ENOSYS;
}
#endif

/* Keeps timers precise without epoll_pwait2, at no cost while the loop is busy. */
static int fetch_after_ppoll(const struct epoll_state *self, eddy_ns timeout)
{
    int count = fetch_ms(self, 0);
    if (count)
        return count;
    count = eddy_poll_for(&(struct pollfd){.fd = self->fd, .events = POLLIN}, 1, timeout);
    return count > 0 ? fetch_ms(self, 0) : count;
}

static int fetch(struct epoll_state *self, eddy_ns timeout)
{
    if (timeout == 0 || timeout == EDDY_FOREVER)
        return fetch_ms(self, timeout ? -1 : 0);
    if (!self->lacks_pwait2) {
        int count = fetch_ns(self, timeout);
        /* Old seccomp profiles answer calls they don't know with EPERM. */
        if (count != -ENOSYS && count != -EPERM)
            return count;
        self->lacks_pwait2 = true;
    }
    return fetch_after_ppoll(self, timeout);
}

static int epoll_report(void *state, eddy_ns timeout)
{
    struct epoll_state *self = state;
    int count = fetch(self, timeout);
    for (int i = 0; i < count; i++) {
        uint64_t data = self->events[i].data.u64;
        eddy_backend_ready(self->loop, (int)(data & INT_MAX), (uint32_t)(data >> TOKEN_SHIFT),
                           poll_bits_as_events((int)self->events[i].events));
    }
    return count < 0 ? count : 0;
}

static int epoll_embed(void *state)
{
    const struct epoll_state *self = state;
    return self->fd;
}

static bool has_lost(void *state, int fd)
{
    const struct epoll_state *self = state;
    return epoll_has_lost(self->fd, fd);
}

const eddy_backend eddy_epoll_backend = {
    .size = sizeof(eddy_backend),
    .name = "epoll",
    .flags = EDDY_BACKEND_CHECKS_FDS | EDDY_BACKEND_HAS_SLACK,
    .open = epoll_open,
    .close = epoll_close,
    .watch = epoll_watch,
    .wait = epoll_report,
    .embed = epoll_embed,
    .has_lost = has_lost,
};
