/* Calls to make when the process exits, but only if the exiting thread is the one that may. */
#ifndef EDDY_CORE_EXIT_HOOK_H
#define EDDY_CORE_EXIT_HOOK_H

#include "base/compiler.h"
#include "base/list.h"

#include <pthread.h>

typedef struct exit_hook {
    /* NULL while it isn't added. */
    void (*fn)(struct exit_hook *hook);
    pthread_t thread;
    list_link link;
} exit_hook;

/* Adds it for the calling thread. Each of these two may be called twice. */
void eddy_exit_hook_add(exit_hook *hook, void (*fn)(exit_hook *hook));
void eddy_exit_hook_remove(exit_hook *hook);

void eddy_exit_hook_move(exit_hook *hook);

/* Gives the hook, if it is added, to the calling thread. It waits if the old one is making the
 * call. */
static inline void exit_hook_claim(exit_hook *hook)
{
    if (unlikely(hook->fn))
        eddy_exit_hook_move(hook);
}

/* For pthread_atfork(). */
void eddy_exit_hooks_lock(void);
void eddy_exit_hooks_unlock(void);

#endif
