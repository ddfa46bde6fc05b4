/* The kqueue backend. Reading and writing are separate filters, and changes apply at once. */
#include "backends/builtin.h"
#include "backends/support/timeout.h"
#include "base/array.h"
#include "config.h"
#include "system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/types.h>

#include <sys/event.h>

enum {
    FILTERS_PER_FD = 2,
    /* The most events that one call returns. */
    LARGEST_BATCH = EDDY_KQUEUE_EMULATED ? 512 : INT_MAX,
};

struct kqueue_state {
    eddy_loop *loop;
    struct kqueue_handle queue;
    struct kevent *events;
    size_t capacity, watched;
};

static const struct timespec no_wait;

#if EDDY_HAVE_KQUEUE1
static int open_queue(void)
{
    return kqueue1(O_CLOEXEC);
}
#else
/* No race with another thread's fork() and exec(): a child never inherits a queue. */
static int open_queue(void)
{
    int fd = kqueue();
    if (fd >= 0)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    return fd;
}
#endif

static int make_room(struct kqueue_state *self)
{
    size_t needed = (self->watched + 1) * FILTERS_PER_FD;
    return ARRAY_RESERVE(self->events, self->capacity, needed) ? 0 : -ENOMEM;
}

static void kqueue_close(void *state, bool forked)
{
    struct kqueue_state *self = state;
    if (self->queue.fd >= 0)
        eddy_kqueue_release(&self->queue, forked);
    eddy_free(self->events);
    eddy_free(self);
}

static int kqueue_open(eddy_loop *loop, void **state)
{
    struct kqueue_state *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    self->loop = loop;
    self->queue.fd = open_queue();
    int error = self->queue.fd < 0 ? eddy_fail_system(errno, "refused by the kernel: kqueue")
                                   : make_room(self);
    if (error) {
        kqueue_close(self, false);
        return error;
    }
    *state = self;
    return 0;
}

/* With no room for events, kevent() neither waits nor fetches, and a failure is in errno. */
static int submit(const struct kqueue_state *self, const struct kevent *change)
{
    /* Changes are applied even when the call is interrupted. */
    return kevent(self->queue.fd, change, 1, NULL, 0, &no_wait) < 0 && errno != EINTR ? -errno : 0;
}

static int change(const struct kqueue_state *self, int fd, unsigned direction, unsigned short flags)
{
    struct kevent event = {
        .ident = (uintptr_t)fd,
        .filter = direction == EDDY_READABLE ? EVFILT_READ : EVFILT_WRITE,
        .flags = flags,
    };
    int error = submit(self, &event);
    if (error != -EINVAL || flags != EV_ADD)
        return error;
    /* macOS takes a device that can't count its bytes only with a low-water mark of one. */
    event.fflags = NOTE_LOWAT;
    event.data = 1;
    return submit(self, &event);
}

/* Every failure means that the filter went with its descriptor. */
static void delete_filters(const struct kqueue_state *self, int fd, unsigned interest)
{
    for (unsigned direction = EDDY_READABLE; direction <= EDDY_WRITABLE; direction <<= 1)
        if (interest & direction)
            change(self, fd, direction, EV_DELETE);
}

/* Systems differ in how they refuse a device that has no filter, or a pipe whose peer has gone. */
static bool means_always_ready(int error, int fd)
{
    return error == -EPERM || error == -EPIPE || error == -EINVAL || error == -ENODEV ||
           error == -ENXIO || error == -EOPNOTSUPP || (error == -EBADF && fcntl(fd, F_GETFD) >= 0);
}

static int add_filters(const struct kqueue_state *self, int fd, unsigned before, unsigned after)
{
    unsigned missing = after & ~eddy_kqueue_known_filters(before);
    for (unsigned direction = EDDY_READABLE; direction <= EDDY_WRITABLE; direction <<= 1) {
        int error = missing & direction ? change(self, fd, direction, EV_ADD) : 0;
        if (error) {
            delete_filters(self, fd, after & ~before);
            return means_always_ready(error, fd) ? -EPERM : error;
        }
    }
    return 0;
}

static int kqueue_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    (void)token;
    struct kqueue_state *self = state;
    /* The caller's descriptor is gone if this instance has been given its number. */
    if (fd == self->queue.fd)
        return -EBADF;
    int error = before ? 0 : make_room(self);
    if (!error)
        error = eddy_kqueue_check_change(&self->queue, fd, before);
    bool removing = before & ~after && !(after & ~before);
    if (!error && !removing)
        error = add_filters(self, fd, before, after);
    if (error)
        return error;
    delete_filters(self, fd, before & ~after);
    self->watched += !before;
    self->watched -= !after;
    return 0;
}

/* Each filter fires by itself on an error or a hang-up, so EV_EOF needs no handling. */
static int report_batch(const struct kqueue_state *self, eddy_ns timeout)
{
    struct timespec storage;
    int count = kevent(self->queue.fd, NULL, 0, self->events, (EDDY_KEVENT_COUNT)self->capacity,
                       timeout_as_timespec(timeout, &storage));
    if (count < 0)
        return -errno;
    for (const struct kevent *event = self->events; event < self->events + count; event++)
        eddy_backend_ready(self->loop, (int)event->ident, 0,
                           event->filter == EVFILT_READ ? EDDY_READABLE : EDDY_WRITABLE);
    return count;
}

static int kqueue_wait(void *state, eddy_ns timeout)
{
    const struct kqueue_state *self = state;
    size_t reported = 0;
    int count = report_batch(self, timeout);
    while (count == LARGEST_BATCH && (reported += (size_t)count) < self->watched * FILTERS_PER_FD)
        count = report_batch(self, 0);
    return count < 0 ? count : 0;
}

static int kqueue_embed(void *state)
{
    const struct kqueue_state *self = state;
    return eddy_kqueue_pollable_fd(&self->queue);
}

const eddy_backend eddy_kqueue_backend = {
    .size = sizeof(eddy_backend),
    .name = "kqueue",
    .flags = EDDY_KQUEUE_EMULATED ? EDDY_BACKEND_HAS_SLACK : 0,
    .open = kqueue_open,
    .close = kqueue_close,
    .watch = kqueue_watch,
    .wait = kqueue_wait,
    .embed = kqueue_embed,
};
