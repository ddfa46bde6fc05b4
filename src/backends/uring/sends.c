#include "sends.h"

#include <errno.h>
#include <unistd.h>

enum {
    ENTRIES = 64,
    BACKOFF_BATCHES = 1024,
    SEND_FLAGS = MSG_DONTWAIT | MSG_NOSIGNAL,
};

static bool open_ring(struct uring_sends *self)
{
    if (self->open)
        return true;
    if (self->backoff) {
        self->backoff--;
        return false;
    }
    self->open = io_uring_queue_init(ENTRIES, &self->queues, IORING_SETUP_SUBMIT_ALL) == 0;
    /* The ring's number can't be changed, and one of 0 to 2 is the program's to point elsewhere. */
    if (self->open && self->queues.ring_fd <= STDERR_FILENO)
        eddy_uring_sends_close(self);
    self->backoff = self->open ? 0 : BACKOFF_BATCHES;
    return self->open;
}

void eddy_uring_sends_close(struct uring_sends *self)
{
    if (self->open)
        io_uring_queue_exit(&self->queues);
    self->open = false;
}

static void prepare(struct io_uring_sqe *entry, eddy_send *send)
{
    const struct iovec *first = send->message.msg_iov;
    int flags = send->message.msg_flags | SEND_FLAGS;
    if (send->message.msg_iovlen == 1)
        io_uring_prep_send(entry, send->fd, first->iov_base, first->iov_len, flags);
    else
        io_uring_prep_sendmsg(entry, send->fd, &send->message, (unsigned)flags);
    io_uring_sqe_set_data(entry, send);
    /* What a send whose result never comes is taken to have done. */
    send->result = -EIO;
}

size_t eddy_uring_send(struct uring_sends *self, eddy_send *sends, size_t count)
{
    if (!open_ring(self))
        return 0;
    if (count > ENTRIES)
        count = ENTRIES;
    for (size_t i = 0; i < count; i++)
        prepare(io_uring_get_sqe(&self->queues), &sends[i]);
    io_uring_submit(&self->queues);
    size_t made = count - io_uring_sq_ready(&self->queues), reaped = 0;

    while (reaped < made) {
        struct io_uring_cqe *completion;
        int error = io_uring_wait_cqe(&self->queues, &completion);
        if (error == -EINTR)
            continue;
        if (error)
            break;
        eddy_send *send = io_uring_cqe_get_data(completion);
        send->result = completion->res == -EINTR ? -EAGAIN : completion->res;
        io_uring_cqe_seen(&self->queues, completion);
        reaped++;
    }
    /* Entries can't be taken back, and those that are left must never run. */
    if (reaped < count)
        eddy_uring_sends_close(self);
    return made;
}
