#include "fork.h"

#include "exit_hook.h"
#include "signal_table.h"

#include <eddy/error.h>

#include <pthread.h>

atomic_uint eddy_forks;

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int registration_error;

static void in_child(void)
{
    atomic_fetch_add(&eddy_forks, 1);
    eddy_signal_table_in_child();
}

static void register_handlers(void)
{
    registration_error =
        pthread_atfork(eddy_signal_table_before_fork, eddy_signal_table_in_parent, in_child);
    if (!registration_error)
        registration_error =
            pthread_atfork(eddy_exit_hooks_lock, eddy_exit_hooks_unlock, eddy_exit_hooks_unlock);
}

int eddy_watch_forks(void)
{
    pthread_once(&once, register_handlers);
    return registration_error ? eddy_fail_system(registration_error, "pthread_atfork") : 0;
}
