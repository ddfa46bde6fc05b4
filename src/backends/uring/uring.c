/* The io_uring backend: polls on one ring, and batches of sends on another. */
#include "backends/builtin.h"
#include "polls.h"
#include "sends.h"

#include <errno.h>
#include <stdatomic.h>

struct uring_state {
    struct uring_sends sends;
    struct uring_ring ring;
    struct uring_polls polls;
    /* The thread that armed the requests. */
    unsigned long thread;
    bool waiting;
    /* How many of the completions still to be reaped came before this wait. */
    size_t early;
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

static void complete(void *context, const struct io_uring_cqe *completion)
{
    struct uring_state *self = context;
    enum uring_trust trust = self->waiting ? URING_BELIEVE : URING_IGNORE;
    if (self->waiting && self->early) {
        self->early--;
        trust = URING_RECHECK;
    }
    if ((completion->user_data & URING_KIND_MASK) == URING_POLL)
        eddy_uring_polls_complete(&self->polls, completion, trust);
}

static int uring_open(eddy_loop *loop, void **state)
{
    struct uring_state *self = eddy_alloc(sizeof *self);
    if (!self)
        return -ENOMEM;
    int error = eddy_uring_open(&self->ring, complete, self);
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

static void uring_close(void *state, bool forked)
{
    struct uring_state *self = state;
    eddy_uring_sends_close(&self->sends);
    eddy_uring_polls_close(&self->polls, forked);
    eddy_uring_close(&self->ring);
    eddy_free(self);
}

static int uring_watch(void *state, int fd, unsigned before, unsigned after, uint32_t token)
{
    struct uring_state *self = state;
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

static int submit(struct uring_state *self, eddy_ns timeout)
{
    follow_thread(self);
    int error = eddy_uring_polls_arm(&self->polls);
    /* Descriptors are left to arm only if making room has reaped events, which mustn't wait. */
    return error ? error
                 : eddy_uring_submit(&self->ring, self->polls.first_queued < 0 ? timeout : 0);
}

static int uring_wait(void *state, eddy_ns timeout)
{
    struct uring_state *self = state;
    self->early = eddy_uring_backlog(&self->ring);
    self->waiting = true;
    int error = submit(self, timeout);
    eddy_uring_reap(&self->ring);
    eddy_uring_polls_settle(&self->polls);
    self->waiting = false;
    return error;
}

static int uring_embed(void *state)
{
    struct uring_state *self = state;
    int error = submit(self, 0);
    return error ? error : self->ring.queues.ring_fd;
}

static size_t uring_send(void *state, eddy_send *sends, size_t count)
{
    return eddy_uring_send(&((struct uring_state *)state)->sends, sends, count);
}

const eddy_backend eddy_io_uring_backend = {
    .size = sizeof(eddy_backend),
    .name = "io_uring",
    .open = uring_open,
    .close = uring_close,
    .watch = uring_watch,
    .wait = uring_wait,
    .embed = uring_embed,
    .send = uring_send,
};
