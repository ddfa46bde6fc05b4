#include "polls.h"

#include "backends/builtin.h"
#include "backends/support/poll_call.h"
#include "base/array.h"

#include <errno.h>

/* user_data holds, from the top: 32 bits of descriptor, 16 unused, 8 of serial, 8 of kind. */
enum {
    FD_SHIFT = 32,
    SERIAL_SHIFT = 8,
};

struct uring_poll {
    int next_queued;
    uint32_t token;
    /* Requests, cancelled ones too, that haven't completed. Each holds its file open. */
    uint16_t in_flight;
    /* Tells the latest request from those it replaced. */
    uint8_t serial;
    uint8_t interest;
    bool armed, queued, in_epoll;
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

int eddy_uring_polls_open(struct uring_polls *polls, eddy_loop *loop, struct uring_ring *ring)
{
    *polls = (struct uring_polls){.loop = loop, .ring = ring, .first_queued = -1};
    int error = eddy_epoll_backend.open(loop, &polls->epoll);
    if (!error)
        polls->epoll_fd = eddy_epoll_backend.embed(polls->epoll);
    return error;
}

void eddy_uring_polls_close(struct uring_polls *polls, bool forked)
{
    /* Closing the ring would release the files too, but only some milliseconds later. */
    int error = 0;
    for (size_t fd = 0; !forked && !error && fd < polls->capacity; fd++)
        error = cancel(polls, (int)fd);
    for (size_t fd = 0; !forked && !error && fd < polls->capacity; fd++)
        error = release(polls, (int)fd);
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
    if (fd == polls->epoll_fd || fd == polls->ring->queues.ring_fd)
        return -EBADF;
    if (make_room(polls, fd))
        return -ENOMEM;

    struct uring_poll *poll = &polls->table[fd];
    if (poll->in_epoll)
        eddy_epoll_backend.watch(polls->epoll, fd, poll->interest, 0, poll->token);
    bool was_in_epoll = poll->in_epoll;
    poll->in_epoll = false;
    poll->interest = (uint8_t)interest;
    poll->token = token;
    if (!interest)
        return release(polls, fd) ? -ESTALE : 0;
    bool may_hold_port = interest & EDDY_READABLE && (was_in_epoll || !(before & EDDY_READABLE));
    if (!may_hold_port || !holds_port(fd) || release(polls, fd) || !hand_to_epoll(polls, fd))
        enqueue(polls, fd);
    return 0;
}

static int arm(struct uring_polls *polls, int fd)
{
    struct uring_poll *poll = &polls->table[fd];
    if (!poll->interest || poll->in_epoll)
        return 0;
    int error = cancel(polls, fd);
    if (error)
        return error;
    struct io_uring_sqe *entry = eddy_uring_entry(polls->ring);
    if (!entry)
        return -errno;
    poll->serial++;
    poll->in_flight++;
    poll->armed = true;
    io_uring_prep_poll_add(entry, fd, (unsigned)interest_as_poll_bits(poll->interest));
    io_uring_sqe_set_data64(entry, user_data_of(polls, fd));
    return 0;
}

int eddy_uring_polls_arm(struct uring_polls *polls)
{
    /* Arming may reap completions, and those that they queue are for next time. */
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
    return 0;
}

void eddy_uring_polls_renew(struct uring_polls *polls)
{
    for (size_t fd = 0; fd < polls->capacity; fd++)
        if (polls->table[fd].armed)
            enqueue(polls, (int)fd);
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

void eddy_uring_polls_settle(struct uring_polls *polls)
{
    size_t count = polls->recheck_count;
    polls->recheck_count = 0;
    /* After a failure, the next arming finds out instead. */
    if (!count || eddy_poll_for(polls->rechecks, count, 0) <= 0)
        return;
    for (const struct pollfd *entry = polls->rechecks; entry < polls->rechecks + count; entry++)
        if (entry->revents)
            eddy_backend_ready(polls->loop, entry->fd, 0, poll_bits_as_events(entry->revents));
}

static void recheck(struct uring_polls *polls, int fd)
{
    if (polls->recheck_count == URING_RECHECKS)
        eddy_uring_polls_settle(polls);
    polls->rechecks[polls->recheck_count++] =
        (struct pollfd){.fd = fd, .events = interest_as_poll_bits(polls->table[fd].interest)};
}

static void report(struct uring_polls *polls, int fd, int result, enum uring_trust trust)
{
    if (fd == polls->epoll_fd) {
        eddy_epoll_backend.wait(polls->epoll, 0);
        return;
    }
    if (trust == URING_RECHECK) {
        recheck(polls, fd);
        return;
    }
    unsigned interest = polls->table[fd].interest;
    unsigned events = events_of(result, interest);
    if (!events && result > 0 && !hand_to_epoll(polls, fd))
        events = interest;
    if (events)
        eddy_backend_ready(polls->loop, fd, 0, events);
}

void eddy_uring_polls_complete(struct uring_polls *polls, const struct io_uring_cqe *completion,
                               enum uring_trust trust)
{
    int fd = (int)(completion->user_data >> FD_SHIFT);
    struct uring_poll *poll = &polls->table[fd];
    poll->in_flight--;
    if (!poll->armed || completion->user_data != user_data_of(polls, fd))
        return;
    poll->armed = false;
    /* Already queued means that the interest, or even the file, has changed since the arming. */
    if (poll->queued)
        return;
    enqueue(polls, fd);
    if (trust != URING_IGNORE)
        report(polls, fd, completion->res, trust);
}
