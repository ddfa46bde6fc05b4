/*
 * The libevent backend. libevent logs every registration that fails, and its log callback is the
 * program's, so descriptors are checked before it sees them.
 */
#include "backends/builtin.h"
#include "backends/support/inner_queue.h"
#include "backends/support/poll_call.h"
#include "backends/support/slots.h"
#include "backends/support/timeout.h"
#include "library.h"

#include <event2/event_struct.h>

#include <errno.h>
#include <string.h>

struct libevent_slot {
    struct libevent_state *owner;
    /* One of `events`, or NULL. It has both directions: dropping one of a closed fd would log. */
    struct event *added;
    /*
     * The number was closed while registered. If that file has a duplicate, its events keep coming,
     * and libevent takes them for those of the number's next file.
     */
    bool suspect;
    struct event events[2];
};

struct libevent_state {
    eddy_loop *loop;
    struct event_base *base;
    struct inner_queue queue;
    struct slots slots;
    size_t watched;
    bool stale;
    struct libevent_functions call;
    struct event timer;
};

static void on_io(evutil_socket_t fd, short what, void *arg)
{
    const struct libevent_slot *slot = arg;
    struct libevent_state *self = slot->owner;
    unsigned events =
        (what & EV_READ ? EDDY_READABLE : 0U) | (what & EV_WRITE ? EDDY_WRITABLE : 0U);
    self->queue.reported++;
    if (slot->suspect && events & ~eddy_poll_now(fd, events))
        self->stale = true;
    else
        eddy_backend_ready(self->loop, fd, 0, events);
}

static void on_timeout(evutil_socket_t fd, short what, void *arg)
{
    (void)fd;
    (void)what;
    (void)arg;
}

/* libevent passes over epoll's not knowing a descriptor, but errno shows it. */
static void note_unknown_fd(struct libevent_state *self, struct libevent_slot *slot)
{
    if (errno && self->queue.fd >= 0)
        slot->suspect = self->queue.suspect = true;
}

static void delete_event(void *context, void *record)
{
    struct libevent_state *self = context;
    struct libevent_slot *slot = record;
    if (!slot->added)
        return;
    errno = 0;
    self->call.event_del(slot->added);
    note_unknown_fd(self, slot);
    self->call.event_debug_unassign(slot->added);
    slot->added = NULL;
    self->watched--;
}

/* Adds a new event before deleting the old, which libevent turns into one change in the kernel. */
static int replace_event(struct libevent_state *self, struct libevent_slot *slot, int fd,
                         unsigned interest)
{
    struct event *event = &slot->events[slot->added == &slot->events[0]];
    int what = (interest & EDDY_READABLE ? EV_READ : 0) | (interest & EDDY_WRITABLE ? EV_WRITE : 0);
    /* In a program that has turned on libevent's debug mode, assigning a blocking fd aborts. */
    self->call.event_assign(event, self->base, -1, (short)(what | EV_PERSIST), on_io, slot);
    event->ev_fd = fd;
    errno = 0;
    if (self->call.event_add(event, NULL) < 0) {
        int error = errno ? errno : ENOMEM;
        self->call.event_debug_unassign(event);
        return -error;
    }
    note_unknown_fd(self, slot);
    delete_event(self, slot);
    slot->owner = self;
    slot->added = event;
    self->watched++;
    return 0;
}

static int find_queue(struct libevent_state *self)
{
    struct libevent_slot marker = {0};
    int error = replace_event(self, &marker, self->queue.probe, EDDY_READABLE);
    if (error)
        return eddy_fail_system(-error, "refused by the kernel: event_add");
    eddy_inner_find(&self->queue);
    delete_event(self, &marker);
    self->queue.suspect = false;
    return 0;
}

static int make_base(struct libevent_state *self)
{
    /* On epoll, libevent's timers aren't used, and precise ones cost a system call a run. */
    int error = eddy_make_event_base(&self->call, self->queue.probe < 0, &self->base);
    if (error)
        return error;
    self->call.event_assign(&self->timer, self->base, -1, 0, on_timeout, NULL);
    bool epoll = self->queue.probe >= 0 &&
                 strcmp(self->call.event_base_get_method(self->base), "epoll") == 0;
    return epoll ? find_queue(self) : 0;
}

static void libevent_close(void *state, bool forked)
{
    struct libevent_state *self = state;
    if (forked)
        eddy_inner_detach(&self->queue);
    int saved = errno;
    eddy_free_slots(&self->slots, delete_event, self);
    errno = saved;
    if (self->base) {
        self->call.event_debug_unassign(&self->timer);
        self->call.event_base_free(self->base);
    }
    eddy_inner_close(&self->queue);
    eddy_free(self);
}

static int libevent_open(eddy_loop *loop, void **state)
{
    struct libevent_state *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    self->loop = loop;
    self->slots.slot_size = sizeof(struct libevent_slot);
    int error = eddy_inner_open(&self->queue);
    if (!error)
        error = eddy_load_libevent(&self->call);
    if (!error)
        error = make_base(self);
    if (error)
        libevent_close(self, false);
    else
        *state = self;
    return error;
}

static int libevent_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    (void)token;
    struct libevent_state *self = state;
    struct libevent_slot *slot = NULL;
    int error = after ? eddy_inner_check(&self->queue, fd) : 0;
    if (!error && !(slot = eddy_slot(&self->slots, fd)))
        error = -ENOMEM;
    if (error)
        return error;

    int saved = errno;
    /* The number may have a new file, which libevent finds out only from a change on epoll. */
    if (!after || after == before || self->queue.fd < 0)
        delete_event(self, slot);
    error = after ? replace_event(self, slot, fd, after) : 0;
    errno = saved;
    return error && before && !slot->added ? -ESTALE : error;
}

static int run(void *context, eddy_ns timeout)
{
    struct libevent_state *self = context;
    bool timed = timeout != 0 && timeout != EDDY_FOREVER;
    if (timed) {
        eddy_ns rounded = timeout + NS_PER_US - 1;
        struct timeval time = {(time_t)(rounded / NS_PER_SECOND),
                               (suseconds_t)(rounded % NS_PER_SECOND / NS_PER_US)};
        if (self->call.event_add(&self->timer, &time) < 0)
            return -ENOMEM;
    }
    /* EVLOOP_NONBLOCK alone would go round for as long as anything stays ready. */
    int result =
        self->call.event_base_loop(self->base, EVLOOP_ONCE | (timeout ? 0 : EVLOOP_NONBLOCK));
    int error = result < 0 ? -errno : 0;
    if (timed)
        self->call.event_del(&self->timer);
    return self->stale ? -ESTALE : error;
}

static int libevent_wait(void *state, eddy_ns timeout)
{
    struct libevent_state *self = state;
    return eddy_inner_wait(&self->queue, timeout, self->watched, run, self);
}

static int libevent_embed(void *state)
{
    const struct libevent_state *self = state;
    return self->queue.fd;
}

static bool libevent_has_lost(void *state, int fd)
{
    struct libevent_state *self = state;
    const struct libevent_slot *slot = eddy_slot(&self->slots, fd);
    return eddy_inner_has_lost(&self->queue, fd, slot && slot->added);
}

const eddy_backend eddy_libevent_backend = {
    .size = sizeof(eddy_backend),
    .name = "libevent",
    .flags = EDDY_BACKEND_CHECKS_FDS | EDDY_BACKEND_HAS_SLACK,
    .open = libevent_open,
    .close = libevent_close,
    .watch = libevent_watch,
    .wait = libevent_wait,
    .embed = libevent_embed,
    .has_lost = libevent_has_lost,
};
