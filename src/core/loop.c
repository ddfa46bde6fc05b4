/* A loop's life: making it, holding it, freeing it. */
#include "config.h"
#include "factory.h"
#include "loop_state.h"

#include <errno.h>

const char *eddy_version(void)
{
    return EDDY_VERSION;
}

eddy_loop *eddy_loop_new_on(const eddy_backend *backend)
{
    eddy_loop *loop = eddy_watch_forks() ? NULL : eddy_alloc(sizeof *loop);
    if (!loop)
        return NULL;
    eddy_timers_init(&loop->timers);
    loop->waker.read_fd = loop->waker.write_fd = -1;
    loop->instance =
        (backend_instance){.backend = *backend, .fork_generation = fork_generation(), .slack = -1};

    int error = eddy_instance_open(loop);
    if (!error)
        return loop;
    eddy_loop_free(loop);
    errno = -error;
    return NULL;
}

const char *eddy_loop_backend(const eddy_loop *loop)
{
    if (loop)
        return loop->instance.backend.name;
    eddy_reject_null(loop, "name the backend");
    return NULL;
}

bool eddy_loop_is_inherited(const eddy_loop *loop)
{
    return loop && loop_is_inherited(loop);
}

int eddy_loop_after_fork(eddy_loop *loop)
{
    if (!loop)
        return eddy_reject_null(loop, "take over a loop");
    return instance_prepare(loop);
}

void eddy_loop_set_data(eddy_loop *loop, void *data)
{
    if (loop)
        loop->data = data;
}

void *eddy_loop_data(const eddy_loop *loop)
{
    return loop ? loop->data : NULL;
}

void eddy_wake(eddy_loop *loop)
{
    if (!loop)
        return;
    /* Counted beforehand, since a hook that hears of this may have the loop freed at once. */
    atomic_fetch_add(&loop->waker.writers, 1);
    waker_wake(&loop->waker, WAKE_PROGRAM);
    atomic_fetch_sub(&loop->waker.writers, 1);
}

void eddy_hold(eddy_loop *loop)
{
    if (loop)
        loop->holds++;
}

void eddy_release(eddy_loop *loop)
{
    if (loop && loop->holds)
        loop->holds--;
}

/* Leaves the loop empty but usable, because an eddy_on_free() callback may still call it. */
static void drop_callbacks(eddy_loop *loop)
{
    eddy_signals_destroy(&loop->signals);
    eddy_timers_destroy(&loop->timers);
    eddy_fd_table_destroy(&loop->fds);
    eddy_queue_destroy(&loop->deferred);
    eddy_queue_destroy(&loop->immediates);
    for (size_t when = 0; when < HOOK_KINDS; when++)
        eddy_listeners_destroy(&loop->hooks[when]);
}

int eddy_loop_free(eddy_loop *loop)
{
    if (!loop)
        return 0;
    loop_end_orphaned_tick(loop);
    if (loop->in_tick)
        return eddy_fail(EBUSY, "can't free the loop from one of its own callbacks");
    exit_hook_claim(&loop->layers.at_exit);
    loop->in_tick = loop->is_closing = true;

    eddy_layers_destroy(loop);
    eddy_instance_close(loop);
    loop->is_dismantled = true;
    drop_callbacks(loop);

    if (!buffer_is_empty(&loop->on_free)) {
        while (!buffer_is_empty(&loop->on_free)) {
            queued_call call = *--loop->on_free.end;
            call.fn(loop, call.arg);
        }
        drop_callbacks(loop);
    }

    if (loop->default_slot)
        eddy_default_loop_forget(loop->default_slot);
    /* Posts go last, because an eddy_on_free() callback may be what joins the posting threads. */
    eddy_waker_close(&loop->waker);
    eddy_queue_destroy(&loop->posts.queue);
    eddy_free(loop->on_free.start);
    eddy_free(loop->observer);
    int loss = loop->loss.error ? eddy_fail(-loop->loss.error, "%s", loop->loss.message) : 0;
    eddy_free(loop);
    return loss;
}
