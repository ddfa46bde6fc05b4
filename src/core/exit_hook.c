#include "exit_hook.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static list_link hooks = {&hooks, &hooks};

void eddy_exit_hooks_lock(void)
{
    pthread_mutex_lock(&lock);
}

void eddy_exit_hooks_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

void eddy_exit_hook_add(exit_hook *hook, void (*fn)(exit_hook *hook))
{
    if (hook->fn)
        return;
    eddy_exit_hooks_lock();
    *hook = (exit_hook){.fn = fn, .thread = pthread_self()};
    list_append(&hooks, &hook->link);
    eddy_exit_hooks_unlock();
}

void eddy_exit_hook_remove(exit_hook *hook)
{
    if (!hook->fn)
        return;
    eddy_exit_hooks_lock();
    list_remove(&hook->link);
    hook->fn = NULL;
    eddy_exit_hooks_unlock();
}

void eddy_exit_hook_move(exit_hook *hook)
{
    if (pthread_equal(hook->thread, pthread_self()))
        return;
    eddy_exit_hooks_lock();
    hook->thread = pthread_self();
    eddy_exit_hooks_unlock();
}

/* A destructor runs after the program's own atexit() functions, which may still write. */
static __attribute__((destructor)) void run_hooks(void)
{
    eddy_exit_hooks_lock();
    LIST_FOR_EACH (link, &hooks) {
        exit_hook *hook = OWNER_OF(link, exit_hook, link);
        if (pthread_equal(hook->thread, pthread_self()))
            hook->fn(hook);
    }
    eddy_exit_hooks_unlock();
}
