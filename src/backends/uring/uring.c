/*
 * The io_uring backend. A ring that is bound to a thread is the faster kind, but no other thread
 * could cancel its requests to release a file. A loop can't move during eddy_run(), so a long run
 * takes the polls to a bound ring, and they leave it before the run returns.
 */
#include "backends/builtin.h"
#include "polls.h"

#include <errno.h>
#include <stdatomic.h>

/* The events on which the bound ring saves what it costs to open, and to move a poll in and out. */
enum {
    EVENTS_FOR_RING = 256,
    EVENTS_FOR_POLL = 4,
};

struct uring_state {
    struct uring_ring ring, bound_ring;
    struct uring_polls polls;
    /* The thread that armed the requests, and the bound ring's, which is 0 unless that is open. */
    unsigned long thread, bound_thread;
    /* The last run that could pay for the ring ended too soon to pay for moving the polls. */
    bool runs_are_short;
    /* This is a run that has yet to try the bound ring. */
    bool may_bind;
};

/* Unlike a pthread_t, it isn't used again when its thread ends. */
static unsigned long thread_number(void)
{
    static atomic_ulong threads_seen;
    static _Thread_local unsigned long number;
    if (!number)
        number = ++threads_seen;
    return number;
}

static int uring_open(eddy_loop *loop, void **state)
{
    struct uring_state *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    self->ring = self->bound_ring =
        (struct uring_ring){.complete = eddy_uring_polls_complete, .context = &self->polls};
    int error = eddy_uring_open(&self->ring);
    if (!error) {
        error = eddy_uring_polls_open(&self->polls, loop, &self->ring);
        if (error)
            eddy_uring_close(&self->ring);
    }
    if (error)
        eddy_free(self);
    else
        *state = self;
    return error;
}

static void close_bound_ring(struct uring_state *self)
{
    if (self->bound_thread)
        eddy_uring_close(&self->bound_ring);
    self->bound_thread = 0;
    self->polls.sweep_is_armed = false;
}

static void uring_close(void *state, bool forked)
{
    struct uring_state *self = state;
    eddy_uring_polls_close(&self->polls, forked);
    close_bound_ring(self);
    eddy_uring_close(&self->ring);
    eddy_free(self);
}

static int uring_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    struct uring_state *self = state;
    /* The caller's descriptor is gone if this instance has been given its number. */
    bool is_own = fd == self->ring.queues.ring_fd ||
                  (self->bound_thread && fd == self->bound_ring.queues.ring_fd);
    if (is_own && after)
        return -EBADF;
    return eddy_uring_polls_watch(&self->polls, fd, before, after, token);
}

/* A request completes on the thread that made it, which may now be busy or gone. */
static void follow_thread(struct uring_state *self)
{
    unsigned long thread = thread_number();
    if (self->thread == thread)
        return;
    self->thread = thread;
    eddy_uring_polls_renew(&self->polls);
}

static bool has_paid_for_move(const struct uring_state *self)
{
    return self->polls.events >= EVENTS_FOR_RING + (uint64_t)EVENTS_FOR_POLL * self->polls.watched;
}

static bool is_long_run(const struct uring_state *self)
{
    return self->runs_are_short ? has_paid_for_move(self) : self->polls.events >= EVENTS_FOR_RING;
}

/* Where there is no bound ring to be had, the run goes on without. */
static int bind_to_thread(struct uring_state *self)
{
    self->may_bind = false;
    if (self->bound_thread != thread_number()) {
        close_bound_ring(self);
        if (!eddy_uring_open_bound(&self->bound_ring))
            return 0;
        self->bound_thread = thread_number();
    }
    return eddy_uring_polls_move(&self->polls, &self->bound_ring);
}

static int uring_running(void *state, bool is_running)
{
    struct uring_state *self = state;
    self->may_bind = is_running;
    if (!is_running && self->polls.events >= EVENTS_FOR_RING)
        self->runs_are_short = !has_paid_for_move(self);
    self->polls.events = 0;
    if (self->polls.ring == &self->ring)
        return 0;
    return eddy_uring_polls_move(&self->polls, &self->ring) ? -ESTALE : 0;
}

static int uring_wait(void *state, eddy_ns timeout)
{
    struct uring_state *self = state;
    struct uring_polls *polls = &self->polls;
    if (self->may_bind && is_long_run(self) && bind_to_thread(self))
        return -ESTALE;
    follow_thread(self);
    polls->waiting = true;
    int error = eddy_uring_polls_arm(polls);
    /* Whatever has been reported is queued. With rechecks to make, it is too soon to sleep. */
    for (bool again = !error; again;) {
        bool sleeps = polls->first_queued < 0 && !polls->recheck_count;
        error = eddy_uring_submit(polls->ring, sleeps ? timeout : 0);
        eddy_uring_reap(polls->ring);
        eddy_uring_polls_settle(polls);
        again = !error && !sleeps && timeout && polls->first_queued < 0;
    }
    polls->waiting = false;
    /* A callback has carried the run to another thread after all, as a coroutine may. */
    return error == -EEXIST ? -ESTALE : error;
}

static int uring_embed(void *state)
{
    struct uring_state *self = state;
    follow_thread(self);
    int error = eddy_uring_polls_arm(&self->polls);
    if (!error)
        error = eddy_uring_submit(&self->ring, 0);
    return error ? error : self->ring.queues.ring_fd;
}

static void uring_drained(void *state, int fd)
{
    struct uring_state *self = state;
    eddy_uring_polls_drained(&self->polls, fd);
}

const eddy_backend eddy_io_uring_backend = {
    .size = sizeof(eddy_backend),
    .name = "io_uring",
    .open = uring_open,
    .close = uring_close,
    .watch = uring_watch,
    .wait = uring_wait,
    .embed = uring_embed,
    .running = uring_running,
    .drained = uring_drained,
};
