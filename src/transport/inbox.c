/* Moving connections between loops. An inbox outlives its loop, so senders never race with a free.
 */
#include "handover.h"

#include <eddy/handover.h>

#include <pthread.h>

struct eddy_inbox {
    /* In its loop's list, which only that thread touches. */
    list_link link;
    pthread_mutex_t lock;
    /* NULL once the loop has let go. */
    eddy_loop *loop;
    list_link waiting;
    /* The program, the loop, and each stream that is still sending. */
    size_t references;
    bool is_freed;
};

static void unlock_and_release(eddy_inbox *inbox)
{
    bool is_last = !--inbox->references;
    pthread_mutex_unlock(&inbox->lock);
    if (is_last) {
        pthread_mutex_destroy(&inbox->lock);
        eddy_free(inbox);
    }
}

static void arrive(struct handover *handover, eddy_loop *loop, int error)
{
    eddy_stream *stream = error ? NULL : eddy_handover_reopen(handover, loop);
    bool timed = eddy_handler_begin(loop, "stream moved", NULL, 0, handover->fn);
    ((eddy_moved_fn)handover->fn)(stream, handover->arg);
    if (timed)
        eddy_handler_end(loop);
    eddy_free(handover);
}

static void depart(struct handover *handover, eddy_loop *loop, int error)
{
    eddy_inbox *inbox = handover->destination;
    pthread_mutex_lock(&inbox->lock);
    bool is_taken = !error && inbox->loop && !inbox->is_freed;
    if (is_taken) {
        list_append(&inbox->waiting, &handover->link);
        eddy_notify(inbox->loop);
    }
    unlock_and_release(inbox);
    if (!is_taken)
        arrive(handover, loop, error);
}

int eddy_stream_move(eddy_stream *stream, eddy_inbox *inbox, eddy_moved_fn fn, void *arg)
{
    if (!stream || !inbox)
        return eddy_fail_null(stream ? "inbox" : "stream");
    pthread_mutex_lock(&inbox->lock);
    struct handover *handover = NULL;
    if (inbox->loop)
        handover = eddy_handover_begin(stream, (eddy_any_fn)fn, arg);
    else
        eddy_fail(ECANCELED, "can't move the stream: the inbox's loop has been freed");
    int error = handover ? 0 : -errno;
    if (handover) {
        handover->done = depart;
        handover->destination = inbox;
        inbox->references++;
    }
    pthread_mutex_unlock(&inbox->lock);
    return error;
}

/* The inboxes' place in their loop. The layer's state is a list of them. */

static void empty(eddy_inbox *inbox, eddy_loop *loop, list_link *arrived)
{
    pthread_mutex_lock(&inbox->lock);
    while (!list_is_empty(&inbox->waiting))
        list_append(arrived, list_shift(&inbox->waiting));
    if (!inbox->is_freed && !eddy_loop_is_closing(loop)) {
        pthread_mutex_unlock(&inbox->lock);
        return;
    }
    inbox->loop = NULL;
    list_remove(&inbox->link);
    eddy_count_pending(loop, EDDY_PENDING_OBJECT, -1);
    unlock_and_release(inbox);
}

static void take_arrivals(eddy_loop *loop, void *state)
{
    list_link *inboxes = state, arrived;
    list_init(&arrived);
    for (list_link *link = inboxes->next, *next; link != inboxes; link = next) {
        next = link->next;
        empty(OWNER_OF(link, eddy_inbox, link), loop, &arrived);
    }
    while (!list_is_empty(&arrived))
        arrive(OWNER_OF(list_shift(&arrived), struct handover, link), loop, 0);
}

/* The parent has the same connections, and one of its other threads may have held a lock. */
static void restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    if (!forked)
        return;
    LIST_FOR_EACH (link, (list_link *)state) {
        eddy_inbox *inbox = OWNER_OF(link, eddy_inbox, link);
        pthread_mutex_init(&inbox->lock, NULL);
        LIST_FOR_EACH (each, &inbox->waiting)
            OWNER_OF(each, struct handover, link)->is_inherited = true;
    }
}

static void shut_down(eddy_loop *loop, void *state)
{
    restart(loop, state, eddy_loop_is_inherited(loop));
    take_arrivals(loop, state);
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    LIST_FOR_EACH (link, (list_link *)state)
        fputs("inbox for streams from other loops\n", out);
}

eddy_inbox *eddy_inbox_new(eddy_loop *loop)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(list_link),
        .notified = take_arrivals,
        .restarted = restart,
        .dump = dump,
        .shutdown = shut_down,
    };
    list_link *inboxes = eddy_stream_layer(loop) ? eddy_layer_state(loop, &operations) : NULL;
    if (inboxes && !inboxes->next)
        list_init(inboxes);
    eddy_inbox *inbox = inboxes ? eddy_alloc(sizeof *inbox) : NULL;
    if (!inbox)
        return eddy_fail_to_make("inbox");
    *inbox = (eddy_inbox){.lock = PTHREAD_MUTEX_INITIALIZER, .loop = loop, .references = 2};
    list_init(&inbox->waiting);
    list_append(inboxes, &inbox->link);
    eddy_count_pending(loop, EDDY_PENDING_OBJECT, 1);
    return inbox;
}

void eddy_inbox_free(eddy_inbox *inbox)
{
    if (!inbox)
        return;
    pthread_mutex_lock(&inbox->lock);
    inbox->is_freed = true;
    eddy_notify(inbox->loop);
    unlock_and_release(inbox);
}
