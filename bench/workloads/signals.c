/* A signal listener that sends the process its next signal. */
#include "workloads.h"

#include "adapter.h"

#include <signal.h>
#include <unistd.h>

static event_loop *loop;
static struct signal_watch listener;
static pid_t self;
static uint64_t signals_left;

static void send_signal(void)
{
    if (kill(self, SIGUSR1) < 0)
        fail_system("kill");
}

static inline void send_next(void)
{
    if (--signals_left == 0)
        loop_stop(loop);
    else
        send_signal();
}

SIGNAL_CALLBACK(on_signal, send_next)

static uint64_t deliver_signals(uint64_t wanted)
{
    signals_left = wanted;
    send_signal();
    loop_run(loop);
    check_count("signals", wanted - signals_left, wanted);
    return wanted;
}

WORKLOAD(signal)
{
    self = getpid();
    loop = loop_open();
    signal_start(loop, &listener, SIGUSR1, on_signal);
    serve_cost(deliver_signals);
}
