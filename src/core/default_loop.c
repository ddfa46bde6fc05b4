/* Each thread's own loop. */
#include "factory.h"
#include "loop_state.h"

#include <pthread.h>

/* The key holds a slot and not the loop itself, so that another thread can empty it. */
static pthread_key_t key;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static int key_error;

static void on_thread_end(void *value)
{
    eddy_loop **slot = value;
    if (!*slot) {
        eddy_free(value);
        return;
    }
    /* Its last callbacks may ask for it, and the thread may have ended inside a tick. */
    pthread_setspecific(key, value);
    loop_leave_tick(*slot);
    eddy_loop_free(*slot);
}

static void make_key(void)
{
    key_error = pthread_key_create(&key, on_thread_end);
}

void eddy_default_loop_forget(eddy_loop **slot)
{
    *slot = NULL;
    if (pthread_getspecific(key) != (void *)slot)
        return;
    pthread_setspecific(key, NULL);
    eddy_free((void *)slot);
}

static eddy_loop **make_slot(void)
{
    void *slot = eddy_alloc(sizeof(eddy_loop *));
    int error = slot ? pthread_setspecific(key, slot) : 0;
    if (!error)
        return slot;
    eddy_free(slot);
    eddy_fail_system(error, "can't keep this thread's loop");
    return NULL;
}

eddy_loop *eddy_default_loop(void)
{
    pthread_once(&once, make_key);
    if (key_error) {
        eddy_fail_system(key_error, "can't keep a loop for each thread");
        return eddy_fail_to_make("loop");
    }
    eddy_loop **slot = pthread_getspecific(key);
    if (slot && *slot)
        return *slot;
    if (!slot && !(slot = make_slot()))
        return eddy_fail_to_make("loop");

    eddy_loop *loop = eddy_loop_new(NULL);
    if (!loop) {
        eddy_default_loop_forget(slot);
        return NULL;
    }
    loop->default_slot = slot;
    *slot = loop;
    return loop;
}
