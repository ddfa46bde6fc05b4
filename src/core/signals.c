#include "loop_state.h"

#include <errno.h>
#include <signal.h>

static listener *find(eddy_loop *loop, int signo, eddy_signal_fn fn, void *arg)
{
    return loop ? eddy_listeners_find(&loop->signals.listeners, (eddy_any_fn)fn, arg, signo) : NULL;
}

/* A handler that returns from a fault runs the instruction again, or goes on as if it had worked.
 */
static bool comes_from_fault(int signo)
{
    return signo == SIGSEGV || signo == SIGBUS || signo == SIGFPE || signo == SIGILL ||
           signo == SIGTRAP || signo == SIGSYS;
}

int eddy_add_signal(eddy_loop *loop, int signo, eddy_signal_fn fn, void *arg)
{
    if (!loop || !fn)
        return eddy_reject_null(loop, "add a signal listener");
    if (signo <= 0 || signo >= SIGNAL_LIMIT)
        return eddy_fail(EINVAL, "%d is not a signal number", signo);
    if (comes_from_fault(signo))
        return eddy_fail(
            EINVAL,
            "signal %d comes from a fault, and can't wait for the loop: catch it with sigaction()",
            signo);
    if (find(loop, signo, fn, arg))
        return 0;

    signal_set *signals = &loop->signals;
    listener_array *list = &signals->listeners;
    if (eddy_listeners_add(list,
                           (listener){.fn = (eddy_any_fn)fn, .arg = arg, .signo = (uint8_t)signo}))
        return -ENOMEM;
    signals->subscriber.waker = &loop->waker;
    int error = eddy_signal_subscribe(&signals->subscriber, signo);
    if (error)
        listeners_remove(list, &list->items[list->length - 1]);
    else
        signals->referenced++;
    return error;
}

void eddy_remove_signal(eddy_loop *loop, int signo, eddy_signal_fn fn, void *arg)
{
    listener *item = find(loop, signo, fn, arg);
    if (!item)
        return;
    loop->signals.referenced -= !item->unreferenced;
    listeners_remove(&loop->signals.listeners, item);
    eddy_signal_unsubscribe(&loop->signals.subscriber, signo);
}

bool eddy_reference_signal(eddy_loop *loop, int signo, eddy_signal_fn fn, void *arg,
                           bool referenced)
{
    listener *item = find(loop, signo, fn, arg);
    if (!item)
        return false;
    loop->signals.referenced -= !item->unreferenced;
    loop->signals.referenced += referenced;
    item->unreferenced = !referenced;
    return true;
}

void eddy_copy_signals(eddy_loop *to, const eddy_loop *from)
{
    for (size_t word = 0; to && from && word < SIGNAL_WORDS; word++) {
        uint32_t raised = atomic_load(&from->signals.subscriber.raised[word]);
        if (raised) {
            atomic_fetch_or(&to->signals.subscriber.raised[word], raised);
            waker_wake(&to->waker, WAKE_SIGNALS);
        }
    }
}

void eddy_signals_take(signal_set *signals)
{
    for (size_t word = 0; word < SIGNAL_WORDS; word++) {
        _Atomic uint32_t *raised = &signals->subscriber.raised[word];
        signals->due[word] = atomic_load(raised) ? atomic_exchange(raised, 0) : 0;
    }
    signals->due_length = listeners_begin_run(&signals->listeners);
}

void eddy_signals_run(eddy_loop *loop)
{
    signal_set *signals = &loop->signals;
    for (size_t i = 0; i < signals->due_length; i++) {
        listener item = signals->listeners.items[i];
        if (!item.fn || !(signals->due[item.signo / SIGNAL_WORD_BITS] & signal_bit(item.signo)))
            continue;
        loop->ran_callback = true;
        bool observed = observe(loop, CALL_SIGNAL, (uint64_t)item.signo, item.fn);
        ((eddy_signal_fn)item.fn)(loop, item.signo, item.arg);
        if (observed)
            eddy_handler_end(loop);
    }
    listeners_end_run(&signals->listeners);
}

void eddy_signals_destroy(signal_set *signals)
{
    for (size_t i = 0; i < signals->listeners.length; i++)
        if (signals->listeners.items[i].fn)
            eddy_signal_unsubscribe(&signals->subscriber, signals->listeners.items[i].signo);
    eddy_listeners_destroy(&signals->listeners);
    signals->referenced = 0;
}
