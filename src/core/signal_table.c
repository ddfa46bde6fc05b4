#include "signal_table.h"

#include "platform.h"

#include <eddy/error.h>

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(signal_subscriber *) subscribers;
static atomic_uint running_handlers;
static _Atomic pid_t forking_process;

static struct {
    unsigned subscribers;
    struct sigaction previous;
} table[SIGNAL_LIMIT];

void eddy_signal_table_before_fork(void)
{
    pthread_mutex_lock(&mutex);
    atomic_store(&forking_process, getpid());
}

void eddy_signal_table_in_parent(void)
{
    atomic_store(&forking_process, 0);
    pthread_mutex_unlock(&mutex);
}

/* A child starts with no signal pending. This does its work once for each fork. */
static void forget_parents_signals(void)
{
    /* A signal of the child's own that came half way through would be forgotten too. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    signal_subscriber *each =
        atomic_exchange(&forking_process, 0) ? atomic_load(&subscribers) : NULL;
    for (; each; each = atomic_load(&each->next))
        for (size_t word = 0; word < SIGNAL_WORDS; word++)
            atomic_store(&each->raised[word], 0);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void eddy_signal_table_in_child(void)
{
    forget_parents_signals();
    atomic_store(&running_handlers, 0);
    pthread_mutex_unlock(&mutex);
}

static bool wants(signal_subscriber *subscriber, int signo)
{
    return atomic_load(&subscriber->wanted[signo / SIGNAL_WORD_BITS]) & signal_bit(signo);
}

static void on_signal(int signo)
{
    int saved = errno;
    atomic_fetch_add(&running_handlers, 1);
    /* A new child's own first signal can come before its fork handlers have run. */
    pid_t parent = atomic_load(&forking_process);
    if (parent && parent != getpid())
        forget_parents_signals();
    for (signal_subscriber *each = atomic_load(&subscribers); each;
         each = atomic_load(&each->next)) {
        if (!wants(each, signo))
            continue;
        atomic_fetch_or(&each->raised[signo / SIGNAL_WORD_BITS], signal_bit(signo));
        waker_wake(each->waker, WAKE_SIGNALS);
    }
    atomic_fetch_sub(&running_handlers, 1);
    errno = saved;
}

static void add_interest(signal_subscriber *subscriber, int signo)
{
    atomic_fetch_and(&subscriber->raised[signo / SIGNAL_WORD_BITS], ~signal_bit(signo));
    atomic_fetch_or(&subscriber->wanted[signo / SIGNAL_WORD_BITS], signal_bit(signo));
    if (subscriber->wanted_count++ == 0) {
        signal_subscriber *next = atomic_load(&subscribers);
        if (next)
            next->link = &subscriber->next;
        subscriber->link = &subscribers;
        atomic_store(&subscriber->next, next);
        atomic_store(&subscribers, subscriber);
    }
}

static void remove_interest(signal_subscriber *subscriber, int signo)
{
    atomic_fetch_and(&subscriber->wanted[signo / SIGNAL_WORD_BITS], ~signal_bit(signo));
    if (--subscriber->wanted_count > 0)
        return;
    signal_subscriber *next = atomic_load(&subscriber->next);
    if (next)
        next->link = subscriber->link;
    atomic_store(subscriber->link, next);
    for (unsigned round = 0; atomic_load(&running_handlers); round++)
        eddy_back_off(round);
}

int eddy_signal_subscribe(signal_subscriber *subscriber, int signo)
{
    if (subscriber->subscriptions[signo]++)
        return 0;
    /* Other signals wait, so that no handler of the program's can leave ours half done. */
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);

    int error = 0;
    pthread_mutex_lock(&mutex);
    add_interest(subscriber, signo);
    if (table[signo].subscribers > 0 || sigaction(signo, &action, &table[signo].previous) == 0) {
        table[signo].subscribers++;
    } else {
        error = eddy_fail_system(errno, "signal %d can't be caught", signo);
        remove_interest(subscriber, signo);
        subscriber->subscriptions[signo] = 0;
    }
    pthread_mutex_unlock(&mutex);
    return error;
}

void eddy_signal_unsubscribe(signal_subscriber *subscriber, int signo)
{
    if (--subscriber->subscriptions[signo])
        return;
    pthread_mutex_lock(&mutex);
    if (--table[signo].subscribers == 0)
        sigaction(signo, &table[signo].previous, NULL);
    remove_interest(subscriber, signo);
    pthread_mutex_unlock(&mutex);
}
