#include "polls.h"

#include "backends/builtin.h"
#include "backends/support/poll_call.h"
#include "base/array.h"

#include <errno.h>

/* user_data holds, from the top: 32 bits of descriptor, 16 unused, 8 of serial, 8 of kind. */
enum {
    FD_SHIFT = 32,
    SERIAL_SHIFT = 8,
    /* The kernel finds a request more slowly for each cancelled one that is yet to be reaped. */
    CANCELS_AT_ONCE = 128,
};

/*
 * A read also stops short at an urgent byte, and no event follows for what is behind that. So
 * drained descriptors are still looked at, but only this often. liburing won't take it as const.
 */
static struct __kernel_timespec sweep_period = {.tv_nsec = EDDY_MS(50)};

struct uring_poll {
    int next_queued, next_unswept;
    uint32_t token;
    /* Requests, cancelled ones too, that haven't completed. Each holds its file open. */
    uint16_t in_flight;
    /* Tells the latest request from those it replaced. */
    uint8_t serial;
    uint8_t interest;
    bool armed : 1, queued : 1, unswept : 1, in_epoll : 1;
    /* The interest, the file or the thread has changed since the arming. */
    bool outdated : 1;
    /* The reader has drained it since its last event; and has ever, so may be called in vain. */
    bool drained : 1, tolerant : 1;
    /* It has had an event. Many have only one, and a one-shot poll then leaves nothing to cancel.
     */
    bool fired : 1;
    /* An end or an error has shown, which no read drains. */
    bool ended : 1;
    /* poll() has failed, so the next completion must do without. */
    bool unchecked : 1;
};

static uint64_t user_data_of(const struct uring_polls *polls, int fd)
{
    return (uint64_t)fd << FD_SHIFT | (uint64_t)polls->table[fd].serial << SERIAL_SHIFT |
           URING_POLL;
}

static int make_room(struct uring_polls *polls, int fd)
{
    return ARRAY_RESERVE_ZEROED(polls->table, polls->capacity, (size_t)fd + 1) ? 0 : -ENOMEM;
}

static void enqueue(struct uring_polls *polls, int fd)
{
    struct uring_poll *poll = &polls->table[fd];
    if (poll->queued)
        return;
    poll->queued = true;
    if (polls->first_queued < 0)
        polls->first_queued = fd;
    else
        polls->table[polls->last_queued].next_queued = fd;
    polls->last_queued = fd;
}

static void renew(struct uring_polls *polls, int fd)
{
    polls->table[fd].outdated = true;
    enqueue(polls, fd);
}

static int cancel(struct uring_polls *polls, int fd)
{
    if (!polls->table[fd].armed)
        return 0;
    int error = eddy_uring_cancel(polls->ring, user_data_of(polls, fd));
    if (!error)
        polls->table[fd].armed = false;
    return error;
}

/* Returns once the kernel has let go of the file, so that closing it takes effect at once. */
static int release(struct uring_polls *polls, int fd)
{
    int error = cancel(polls, fd);
    while (!error && polls->table[fd].in_flight) {
        error = eddy_uring_submit(polls->ring, EDDY_FOREVER);
        eddy_uring_reap(polls->ring);
    }
    return error;
}

/* The highest first, which tends to be the newest, and so the first that the kernel finds. */
static int release_all(struct uring_polls *polls)
{
    int error = 0;
    for (size_t end = polls->capacity, start; end; end = start) {
        start = end > CANCELS_AT_ONCE ? end - CANCELS_AT_ONCE : 0;
        for (size_t fd = end; !error && fd > start; fd--)
            error = cancel(polls, (int)fd - 1);
        for (size_t fd = start; !error && fd < end; fd++)
            error = release(polls, (int)fd);
    }
    return error;
}

int eddy_uring_polls_open(struct uring_polls *polls, eddy_loop *loop, struct uring_ring *ring)
{
    *polls =
        (struct uring_polls){.loop = loop, .ring = ring, .first_queued = -1, .first_unswept = -1};
    int error = eddy_epoll_backend.open(loop, &polls->epoll);
    if (!error)
        polls->epoll_fd = eddy_epoll_backend.embed(polls->epoll);
    return error;
}

void eddy_uring_polls_close(struct uring_polls *polls, bool forked)
{
    /* Closing the ring would release the files too, but only some milliseconds later. */
    if (!forked)
        (void)release_all(polls);
    eddy_epoll_backend.close(polls->epoll, forked);
    eddy_free(polls->table);
}

/* Lasts until the descriptor's next `watch`. */
static bool hand_to_epoll(struct uring_polls *polls, int fd)
{
    if (make_room(polls, polls->epoll_fd))
        return false;
    struct uring_poll *poll = &polls->table[fd];
    if (eddy_epoll_backend.watch(polls->epoll, fd, 0, poll->interest, poll->token))
        return false;
    poll->in_epoll = true;
    if (!polls->table[polls->epoll_fd].interest) {
        polls->table[polls->epoll_fd].interest = EDDY_READABLE;
        enqueue(polls, polls->epoll_fd);
    }
    return true;
}

/* A listening socket, or a datagram socket that anybody may send to. */
static bool holds_port(int fd)
{
    struct sockaddr_storage peer;
    socklen_t size = sizeof peer;
    return getpeername(fd, (struct sockaddr *)&peer, &size) < 0 && errno == ENOTCONN;
}

int eddy_uring_polls_watch(struct uring_polls *polls, int fd, unsigned before, unsigned interest,
                           uint32_t token)
{
    /* The caller's descriptor is gone if this instance has been given its number. */
    if (fd == polls->epoll_fd)
        return -EBADF;
    if (make_room(polls, fd))
        return -ENOMEM;

    struct uring_poll *poll = &polls->table[fd];
    if (poll->in_epoll)
        eddy_epoll_backend.watch(polls->epoll, fd, poll->interest, 0, poll->token);
    bool was_in_epoll = poll->in_epoll;
    poll->in_epoll = poll->drained = poll->tolerant = poll->fired = poll->ended = false;
    polls->watched += (size_t)(!!interest - !!poll->interest);
    poll->interest = (uint8_t)interest;
    poll->token = token;
    if (!interest)
        return release(polls, fd) ? -ESTALE : 0;
    bool may_hold_port = interest & EDDY_READABLE && (was_in_epoll || !(before & EDDY_READABLE));
    if (!may_hold_port || !holds_port(fd) || release(polls, fd) || !hand_to_epoll(polls, fd))
        renew(polls, fd);
    return 0;
}

void eddy_uring_polls_drained(struct uring_polls *polls, int fd)
{
    struct uring_poll *poll = &polls->table[fd];
    poll->tolerant = poll->interest == EDDY_READABLE;
    if (!poll->tolerant || poll->ended || !uring_is_bound(polls->ring))
        return;
    poll->drained = true;
    if (poll->unswept)
        return;
    poll->unswept = true;
    poll->next_unswept = polls->first_unswept;
    polls->first_unswept = fd;
}

static void sweep(struct uring_polls *polls)
{
    for (int fd; (fd = polls->first_unswept) >= 0;) {
        struct uring_poll *poll = &polls->table[fd];
        polls->first_unswept = poll->next_unswept;
        poll->unswept = poll->drained = false;
        enqueue(polls, fd);
    }
}

static int arm_sweep(struct uring_polls *polls)
{
    struct io_uring_sqe *entry = eddy_uring_entry(polls->ring);
    if (!entry)
        return -errno;
    io_uring_prep_timeout(entry, &sweep_period, 0, 0);
    io_uring_sqe_set_data64(entry, URING_SWEEP);
    polls->sweep_is_armed = true;
    return 0;
}

static void note_ready(struct uring_polls *polls, int fd, unsigned events)
{
    polls->events++;
    eddy_backend_ready(polls->loop, fd, 0, events);
}

void eddy_uring_polls_settle(struct uring_polls *polls)
{
    size_t count = polls->recheck_count;
    polls->recheck_count = 0;
    int result = count ? eddy_poll_for(polls->rechecks, count, 0) : 0;
    for (size_t i = 0; result && i < count; i++) {
        const struct pollfd *entry = &polls->rechecks[i];
        if (result < 0) {
            polls->table[entry->fd].unchecked = true;
            renew(polls, entry->fd);
        } else if (entry->revents) {
            enqueue(polls, entry->fd);
            note_ready(polls, entry->fd, poll_bits_as_events(entry->revents));
        }
    }
}

static void recheck(struct uring_polls *polls, int fd)
{
    if (polls->recheck_count == URING_RECHECKS)
        eddy_uring_polls_settle(polls);
    polls->rechecks[polls->recheck_count++] =
        (struct pollfd){.fd = fd, .events = interest_as_poll_bits(polls->table[fd].interest)};
}

static int arm(struct uring_polls *polls, int fd)
{
    struct uring_poll *poll = &polls->table[fd];
    if (!poll->interest || poll->in_epoll)
        return 0;
    if (poll->armed && !poll->outdated) {
        if (!poll->drained)
            recheck(polls, fd);
        return 0;
    }
    int error = cancel(polls, fd);
    if (error)
        return error;
    struct io_uring_sqe *entry = eddy_uring_entry(polls->ring);
    if (!entry)
        return -errno;
    poll->serial++;
    poll->in_flight++;
    poll->armed = true;
    poll->outdated = false;
    io_uring_prep_poll_add(entry, fd, (unsigned)interest_as_poll_bits(poll->interest));
    if (poll->fired && uring_is_bound(polls->ring) && fd != polls->epoll_fd)
        entry->len = IORING_POLL_ADD_MULTI;
    io_uring_sqe_set_data64(entry, user_data_of(polls, fd));
    return 0;
}

int eddy_uring_polls_arm(struct uring_polls *polls)
{
    /* Descriptors may be reported meanwhile, and are then queued for next time. */
    int last = polls->last_queued;
    for (bool done = polls->first_queued < 0; !done;) {
        int fd = polls->first_queued;
        int error = arm(polls, fd);
        if (error)
            return error;
        polls->table[fd].queued = false;
        polls->first_queued = fd == polls->last_queued ? -1 : polls->table[fd].next_queued;
        done = fd == last;
    }
    return polls->first_unswept < 0 || polls->sweep_is_armed ? 0 : arm_sweep(polls);
}

void eddy_uring_polls_renew(struct uring_polls *polls)
{
    for (size_t fd = 0; fd < polls->capacity; fd++)
        if (polls->table[fd].armed)
            renew(polls, (int)fd);
}

int eddy_uring_polls_move(struct uring_polls *polls, struct uring_ring *ring)
{
    sweep(polls);
    eddy_uring_polls_renew(polls);
    int error = release_all(polls);
    if (!error)
        polls->ring = ring;
    return error;
}

/* Any other failure than these two is passed on as readiness, for a read or write to name. */
static unsigned events_of(int result, unsigned interest)
{
    if (result >= 0)
        return poll_bits_as_events(result);
    if (result == -ECANCELED) /* The thread that armed it has ended. */
        return 0;
    return result == -EBADF ? EDDY_NOT_OPEN : interest;
}

static void report(struct uring_polls *polls, int fd, int result)
{
    struct uring_poll *poll = &polls->table[fd];
    unsigned interest = poll->interest, events = events_of(result, interest);
    if (fd == polls->epoll_fd) {
        polls->events++;
        eddy_epoll_backend.wait(polls->epoll, 0);
    } else if (!events) {
        if (result > 0 && !poll->armed && !hand_to_epoll(polls, fd))
            note_ready(polls, fd, interest);
    } else if (result < 0 || poll->tolerant || poll->unchecked) {
        poll->unchecked = false;
        note_ready(polls, fd, events);
    } else {
        recheck(polls, fd);
    }
}

static void complete_poll(struct uring_polls *polls, const struct io_uring_cqe *completion)
{
    int fd = (int)(completion->user_data >> FD_SHIFT), result = completion->res;
    struct uring_poll *poll = &polls->table[fd];
    bool is_last = !(completion->flags & IORING_CQE_F_MORE);
    poll->in_flight -= is_last;
    if (!poll->armed || completion->user_data != user_data_of(polls, fd))
        return;
    poll->armed = !is_last;
    if (poll->outdated)
        return;
    poll->fired = true;
    poll->drained = false;
    poll->ended |= result < 0 || result & (POLLRDHUP | POLLHUP | POLLERR);
    enqueue(polls, fd);
    if (polls->waiting)
        report(polls, fd, result);
}

void eddy_uring_polls_complete(void *context, const struct io_uring_cqe *completion)
{
    struct uring_polls *polls = context;
    unsigned kind = completion->user_data & URING_KIND_MASK;
    if (kind == URING_POLL) {
        complete_poll(polls, completion);
    } else if (kind == URING_SWEEP) {
        polls->sweep_is_armed = false;
        sweep(polls);
    }
}
