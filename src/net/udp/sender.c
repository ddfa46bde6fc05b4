#include "sender.h"

#include <eddy/layer.h>

#include <errno.h>

#define FIRST_RETRY_DELAY   EDDY_US(250)
#define LONGEST_RETRY_DELAY EDDY_MS(64)

static void flush(struct sender *sender, bool may_watch);

static bool writable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    (void)fd;
    struct sender *sender = arg;
    size_t before = sender->outbox.waiting;
    flush(sender, true);
    /* A socket that is ready and takes nothing would spin. */
    if (sender->outbox.waiting == before)
        flush(sender, false);
    return true;
}

static void retry(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    struct sender *sender = arg;
    sender->retry = 0;
    if (sender->retry_delay < LONGEST_RETRY_DELAY)
        sender->retry_delay *= 2;
    flush(sender, true);
}

static void cancel_retry(struct sender *sender)
{
    if (sender->retry)
        eddy_cancel_timer(sender->outbox.loop, sender->retry);
    sender->retry = 0;
}

/* Without memory for a writer the socket is left without one, and a timer does its job. */
static void set_writer(struct sender *sender, bool wanted)
{
    int fd = sender->fd;
    if (wanted == sender->has_writer)
        return;
    if (!wanted)
        eddy_remove_writer(sender->outbox.loop, fd);
    else if (eddy_add_writer(sender->outbox.loop, fd, writable, sender))
        return;
    sender->has_writer = wanted;
    cancel_retry(sender);
}

/* Arranges the next attempt. Beside a writer, the timer is only there to end the waiting. */
static void await_room(struct sender *sender, enum outbox_result result, bool moved)
{
    set_writer(sender, result == OUTBOX_BLOCKED);
    if (moved || !sender->retry_delay)
        sender->retry_delay = FIRST_RETRY_DELAY;
    if (result == OUTBOX_SENT || (moved && sender->has_writer))
        cancel_retry(sender);
    if (result == OUTBOX_SENT || sender->retry)
        return;
    eddy_ns delay = sender->has_writer ? sender->outbox.timeout : sender->retry_delay;
    if ((sender->retry = eddy_add_timer(sender->outbox.loop, delay, retry, sender)))
        return;
    eddy_outbox_fail_all(&sender->outbox, -ENOMEM);
    set_writer(sender, false);
}

static void flush(struct sender *sender, bool may_watch)
{
    struct outbox *outbox = &sender->outbox;
    if (sender->fd < 0 || eddy_loop_is_inherited(sender->outbox.loop))
        return;
    size_t before = outbox->waiting;
    enum outbox_result result = eddy_outbox_flush(outbox, sender->fd);
    if (result == OUTBOX_BLOCKED && !may_watch)
        result = OUTBOX_POSTPONED;
    await_room(sender, result, outbox->waiting < before);
    sender->tried(sender);
}

void eddy_sender_flush(struct sender *sender)
{
    flush(sender, true);
}

void eddy_sender_stop(struct sender *sender)
{
    if (sender->fd >= 0)
        eddy_outbox_flush(&sender->outbox, sender->fd);
    eddy_outbox_fail_all(&sender->outbox, -ECANCELED);
    set_writer(sender, false);
    cancel_retry(sender);
    sender->fd = -1;
}
