#include "loop_state.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* Some kernels refuse very long timeouts. */
#define LONGEST_TIMEOUT EDDY_SEC(24 * 60 * 60)
/* The default. More may not hold for the loop's next thread, which would then spin for as long. */
#define MOST_SLACK EDDY_US(50)
/* epoll doesn't sleep at all if the timeout has passed by the time it looks, slack or no slack. */
#define SHORTEST_SLEEP EDDY_US(5)

/* Takes those of descriptors 0 to 2 that are free. Returns a bit for each. */
static unsigned fill_stdio(void)
{
    unsigned filled = 0;
    int fd;
    while ((fd = open("/", O_RDONLY | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        filled |= 1U << fd;
    if (fd >= 0)
        close(fd);
    return filled;
}

static int open_backend(eddy_loop *loop)
{
    backend_instance *instance = &loop->instance;
    unsigned failures = eddy_failure_count();
    int error = instance->backend.open(loop, &instance->state);
    instance->is_open = !error;
    bool is_explained = failures != eddy_failure_count();
    return !error || is_explained ? error : eddy_fail_system(-error, "failed to open");
}

int eddy_instance_open(eddy_loop *loop)
{
    /* Opened now, so that no later post or signal can fail for want of a descriptor. */
    loop_waker *waker = &loop->waker;
    if (waker->read_fd < 0) {
        int error = eddy_waker_open(waker);
        /* It has the lowest number that was free, which shows whether 0 to 2 are all in use. */
        if (error || waker->read_fd > STDERR_FILENO)
            return error ? error : open_backend(loop);
        eddy_waker_close(waker);
    }

    /* A program may point those elsewhere at any time, and other libraries' can't be moved off. */
    unsigned filled = fill_stdio();
    int error = waker->read_fd < 0 ? eddy_waker_open(waker) : 0;
    if (!error)
        error = open_backend(loop);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (filled & 1U << fd)
            close(fd);
    return error;
}

void eddy_instance_close(eddy_loop *loop)
{
    backend_instance *instance = &loop->instance;
    bool forked = loop_is_inherited(loop);
    if (instance->is_open)
        instance->backend.close(instance->state, forked);
    instance->is_open = false;
    instance->stale = true;
    loop->waker.watched = false;
    if (forked) {
        eddy_waker_close(&loop->waker);
        eddy_posts_after_fork(&loop->posts);
        instance->forked = true;
        instance->fork_generation = fork_generation();
    }
}

static int reopen(eddy_loop *loop)
{
    int error = eddy_instance_open(loop);
    if (error)
        return eddy_fail(-error, "can't restart the %s backend: %s", loop->instance.backend.name,
                         eddy_last_error());
    if (loop->in_run && loop->instance.backend.running)
        (void)loop->instance.backend.running(loop->instance.state, true);
    return eddy_fd_watch_all(loop);
}

int eddy_instance_replace(eddy_loop *loop)
{
    backend_instance *instance = &loop->instance;
    if (loop->is_dismantled)
        return eddy_fail(ECANCELED, "the loop is being freed");
    loop_end_orphaned_tick(loop);
    bool was_open = instance->is_open;
    eddy_fd_find_closed(loop);
    /* The old one goes first, so that a process that is out of descriptors can do this. */
    eddy_instance_close(loop);
    int error = reopen(loop);
    if (error)
        eddy_instance_close(loop);
    instance->stale = error != 0;

    /* Even with no successor, the layers must let go of the old instance. */
    if (!error || was_open) {
        bool forked = instance->forked;
        instance->forked = false;
        eddy_layers_restarted(loop, forked);
    }
    if (error)
        errno = -error;
    return error;
}

/* Turns a backend's result into the loop's. A request for a new instance is met by the next use. */
static int conclude(eddy_loop *loop, int result, const char *action)
{
    if (result == -ESTALE)
        loop->instance.stale = true;
    if (result >= 0 || result == -EINTR || result == -ESTALE)
        return 0;
    return eddy_fail_system(-result, "the %s backend can't %s", loop->instance.backend.name,
                            action);
}

/* Makes sure that other threads can end a sleep. Sets `*timeout` to 0 if one has tried already. */
static int prepare_to_sleep(eddy_loop *loop, eddy_ns *timeout)
{
    loop_waker *waker = &loop->waker;
    backend_instance *instance = &loop->instance;
    /* Left until now, so that it doesn't delay the callback that the loop was woken for. */
    if (waker->needs_drain)
        eddy_waker_drain(waker);
    if (!waker->watched) {
        int error =
            instance->backend.watch(instance->state, waker->read_fd, 0, EDDY_READABLE, WAKER_TOKEN);
        if (error) {
            *timeout = 0;
            return conclude(loop, error, "watch the wake-up descriptor");
        }
        waker->watched = true;
    }
    if (!waker_fall_asleep(waker))
        *timeout = 0;
    return 0;
}

static eddy_ns kernel_timeout(backend_instance *instance, eddy_ns timeout)
{
    if (timeout == EDDY_FOREVER)
        return timeout;
    if (timeout > LONGEST_TIMEOUT)
        return LONGEST_TIMEOUT;
    if (!(instance->backend.flags & EDDY_BACKEND_HAS_SLACK))
        return timeout;
    if (instance->slack < 0) {
        eddy_ns slack = eddy_timer_slack();
        instance->slack = slack < MOST_SLACK ? slack : MOST_SLACK;
    }
    if (timeout - instance->slack > SHORTEST_SLEEP)
        return timeout - instance->slack;
    return timeout < SHORTEST_SLEEP ? timeout : SHORTEST_SLEEP;
}

int eddy_instance_before_sleep(eddy_loop *loop, eddy_ns *timeout)
{
    int error = prepare_to_sleep(loop, timeout);
    if (*timeout)
        *timeout = kernel_timeout(&loop->instance, *timeout);
    return error;
}

int eddy_instance_recover(eddy_loop *loop, int result)
{
    backend_instance *instance = &loop->instance;
    int error = conclude(loop, result, "wait");
    if (error || !instance->stale)
        return error;
    /* A stale instance may have missed events, and its successor must not make them a tick late. */
    error = instance_prepare(loop);
    return error ? error : conclude(loop, instance->backend.wait(instance->state, 0), "wait");
}

int eddy_instance_embed(eddy_loop *loop, eddy_ns *timeout)
{
    backend_instance *instance = &loop->instance;
    int fd = -ESTALE;
    for (int attempt = 0; attempt < 2 && (fd == -ESTALE || fd == -EINTR); attempt++) {
        int error = instance_prepare(loop);
        if (!error)
            error = prepare_to_sleep(loop, timeout);
        if (error)
            return error;
        fd = instance->stale ? -ESTALE : instance->backend.embed(instance->state);
        instance->stale |= fd == -ESTALE;
    }
    if (fd < 0)
        return eddy_fail_system(-fd, "the %s backend can't be embedded", instance->backend.name);
    return fd;
}

void eddy_instance_set_running(eddy_loop *loop, bool is_running)
{
    backend_instance *instance = &loop->instance;
    if (!instance->is_open || loop_is_inherited(loop))
        return;
    instance->stale |= instance->backend.running(instance->state, is_running) != 0;
    /* The old instance may hold files. If no new one starts, the next tick says so. */
    if (instance->stale && !is_running)
        (void)instance_prepare(loop);
}

void eddy_reader_drained(eddy_loop *loop, int fd)
{
    /* The virtual clock would jump past whatever was put off. */
    if (!loop || !loop->instance.backend.drained || loop->clock.is_virtual)
        return;
    if ((size_t)(unsigned)fd < loop->fds.length && loop->fds.entries[fd].watched &&
        loop->instance.is_open && !loop_is_inherited(loop))
        loop->instance.backend.drained(loop->instance.state, fd);
}
