/*
 * The libev backend. libev aborts when it registers a closed descriptor, which it does at the start
 * of a run, so changed descriptors are checked just before.
 */
#include "builtin.h"
#include "config.h"
#include "support/inner_queue.h"
#include "support/loader.h"
#include "support/slots.h"
#include "support/timeout.h"

#include <errno.h>
#include <ev.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(ev_supported_backends) \
    X(ev_loop_new) \
    X(ev_loop_destroy) \
    X(ev_run) \
    X(ev_break) \
    X(ev_now_update) \
    X(ev_io_start) \
    X(ev_io_stop) \
    X(ev_timer_start) \
    X(ev_timer_stop) \
    X(ev_fork_start)
/* clang-format on */

struct libev_functions {
    FUNCTIONS(LOADER_POINTER)
};

struct libev_slot {
    /* First, so that a callback can get from it to the slot. */
    ev_io io;
    struct libev_slot *next_changed;
    bool changed;
    /* The number of the first run that can have told the kernel of its last change. */
    uint64_t first_run;
};

struct libev_state {
    eddy_loop *loop;
    struct ev_loop *inner;
    struct inner_queue queue;
    struct slots slots;
    struct libev_slot *changed;
    size_t watched;
    uint64_t finished_runs;
    /* Events may be reported only from inside `wait`. */
    bool muted;
    bool stale;
    ev_timer timer;
    ev_fork rebuild;
    struct libev_functions call;
};

static int open_library(void **handle)
{
    return eddy_open_library(EDDY_LIBEV_FILE, handle);
}

static struct libev_functions cache;
static const char *const names[] = {FUNCTIONS(LOADER_NAME)};
static struct loader loader = {
    .open = open_library, .cache = &cache, .names = names, .count = sizeof names / sizeof *names};

static void report(const struct libev_state *self, int fd, unsigned events)
{
    if (!self->muted)
        eddy_backend_ready(self->loop, fd, 0, events);
}

static void on_io(struct ev_loop *inner, ev_io *io, int events)
{
    (void)inner;
    struct libev_state *self = io->data;
    unsigned ready =
        (events & EV_READ ? EDDY_READABLE : 0U) | (events & EV_WRITE ? EDDY_WRITABLE : 0U);
    self->queue.reported++;
    report(self, io->fd, events & EV_ERROR ? EDDY_NOT_OPEN : ready);
}

static void on_timeout(struct ev_loop *inner, ev_timer *timer, int events)
{
    (void)inner;
    (void)timer;
    (void)events;
}

/*
 * libev has met a registration that outlived its descriptor, and is about to register everything
 * again unchecked. The core does that safely.
 */
static void on_rebuild(struct ev_loop *inner, ev_fork *rebuild, int events)
{
    (void)events;
    struct libev_state *self = rebuild->data;
    self->stale = true;
    self->call.ev_break(inner, EVBREAK_ONE);
}

static void start(struct libev_state *self, ev_io *io, int fd, unsigned interest)
{
    /* Setting the descriptor anew tells libev that it may be another file. */
    ev_io_init(io, on_io, fd,
               (interest & EDDY_READABLE ? EV_READ : 0) |
                   (interest & EDDY_WRITABLE ? EV_WRITE : 0));
    io->data = self;
    self->call.ev_io_start(self->inner, io);
}

static void find_queue(struct libev_state *self)
{
    ev_io marker;
    start(self, &marker, self->queue.probe, EDDY_READABLE);
    self->call.ev_run(self->inner, EVRUN_NOWAIT);
    eddy_inner_find(&self->queue);
    self->call.ev_io_stop(self->inner, &marker);
}

static int make_inner_loop(struct libev_state *self)
{
    /* libev's poll aborts on a closed descriptor, and its kqueue is unsafe to free after a fork. */
    bool epoll = self->queue.probe >= 0 && self->call.ev_supported_backends() & EVBACKEND_EPOLL;
    errno = ENOSYS;
    self->inner = self->call.ev_loop_new((epoll ? EVBACKEND_EPOLL : EVBACKEND_SELECT) |
                                         EVFLAG_NOENV | EVFLAG_NOSIGMASK);
    if (!self->inner)
        return eddy_fail_system(errno, "refused by the kernel: ev_loop_new");
    ev_timer_init(&self->timer, on_timeout, 0, 0);
    ev_fork_init(&self->rebuild, on_rebuild);
    self->rebuild.data = self;
    self->call.ev_fork_start(self->inner, &self->rebuild);
    if (epoll)
        find_queue(self);
    return 0;
}

static void libev_close(void *state, bool forked)
{
    /* libev only closes its descriptor, which is as safe in a child. */
    (void)forked;
    struct libev_state *self = state;
    if (self->inner)
        self->call.ev_loop_destroy(self->inner);
    eddy_inner_close(&self->queue);
    eddy_free_slots(&self->slots, NULL, NULL);
    eddy_free(self);
}

static int libev_open(eddy_loop *loop, void **state)
{
    struct libev_state *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    self->loop = loop;
    self->slots.slot_size = sizeof(struct libev_slot);
    int error = eddy_inner_open(&self->queue);
    if (!error)
        error = eddy_load_functions(&loader, &self->call);
    if (!error)
        error = make_inner_loop(self);
    if (error)
        libev_close(self, false);
    else
        *state = self;
    return error;
}

static int libev_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    (void)token;
    struct libev_state *self = state;
    bool removing = before & ~after && !(after & ~before);
    int error = removing ? 0 : eddy_inner_check(&self->queue, fd);
    if (error)
        return error;
    struct libev_slot *slot = eddy_slot(&self->slots, fd);
    if (!slot)
        return -ENOMEM;

    self->call.ev_io_stop(self->inner, &slot->io);
    self->watched += !before;
    self->watched -= !after;
    if (after)
        start(self, &slot->io, fd, after);
    else
        eddy_inner_remove(&self->queue, fd);
    slot->first_run = self->finished_runs + 1;
    if (!slot->changed) {
        slot->changed = true;
        slot->next_changed = self->changed;
        self->changed = slot;
    }
    return 0;
}

/* Returns true if it has reported a descriptor that was closed since its change. */
static bool check_changes(struct libev_state *self)
{
    bool found = false;
    for (struct libev_slot *slot = self->changed; slot; slot = slot->next_changed) {
        slot->changed = false;
        if (ev_is_active(&slot->io) && eddy_inner_check(&self->queue, slot->io.fd) == -EBADF) {
            self->call.ev_io_stop(self->inner, &slot->io);
            report(self, slot->io.fd, EDDY_NOT_OPEN);
            found = true;
        }
    }
    self->changed = NULL;
    return found;
}

static int run(void *context, eddy_ns timeout)
{
    struct libev_state *self = context;
    bool timed = timeout != 0 && timeout != EDDY_FOREVER;
    if (timed) {
        self->call.ev_now_update(self->inner);
        ev_timer_set(&self->timer, (ev_tstamp)timeout / (ev_tstamp)NS_PER_SECOND, 0);
        self->call.ev_timer_start(self->inner, &self->timer);
    }
    self->call.ev_run(self->inner, timeout ? EVRUN_ONCE : EVRUN_NOWAIT);
    if (timed)
        self->call.ev_timer_stop(self->inner, &self->timer);
    self->finished_runs += !self->stale;
    return self->stale ? -ESTALE : 0;
}

static int libev_wait(void *state, eddy_ns timeout)
{
    struct libev_state *self = state;
    if (check_changes(self))
        timeout = 0;
    return eddy_inner_wait(&self->queue, timeout, self->watched, run, self);
}

static int libev_embed(void *state)
{
    struct libev_state *self = state;
    if (self->queue.fd < 0 || !self->changed)
        return self->queue.fd;
    /* Only a run hands changes to the kernel. What it fetches is still ready at the next wait. */
    self->muted = true;
    int error = libev_wait(self, 0);
    self->muted = false;
    return error ? error : self->queue.fd;
}

static bool libev_has_lost(void *state, int fd)
{
    struct libev_state *self = state;
    const struct libev_slot *slot = eddy_slot(&self->slots, fd);
    return eddy_inner_has_lost(&self->queue, fd, slot && slot->first_run <= self->finished_runs);
}

const eddy_backend eddy_libev_backend = {
    .size = sizeof(eddy_backend),
    .name = "libev",
    .flags = EDDY_BACKEND_CHECKS_FDS | EDDY_BACKEND_HAS_SLACK,
    .open = libev_open,
    .close = libev_close,
    .watch = libev_watch,
    .wait = libev_wait,
    .embed = libev_embed,
    .has_lost = libev_has_lost,
};
