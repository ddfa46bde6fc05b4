#include "inner_queue.h"

#include "epoll_probe.h"
#include "poll_call.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    /* The libraries fetch at least this many events at a time, and libevent at most that many. */
    SMALLEST_BATCH = 32,
    LARGEST_BATCH = 4096,
    /* One empty wake-up may be another process draining a shared file. */
    MOST_EMPTY_WAKEUPS = 3,
};

int eddy_inner_open(struct inner_queue *queue)
{
    *queue = (struct inner_queue){.fd = -ENOTSUP, .probe = epoll_create1(EPOLL_CLOEXEC)};
    return queue->probe < 0 ? eddy_fail_system(errno, "refused by the kernel: epoll_create1") : 0;
}

void eddy_inner_close(struct inner_queue *queue)
{
    if (queue->probe >= 0)
        close(queue->probe);
}

/* By number, or ThreadSanitizer takes the harmless try at another thread's fd for a race. */
static int delete_from(int epoll, int fd)
{
    return syscall(SYS_epoll_ctl, epoll, EPOLL_CTL_DEL, fd, NULL) < 0 ? -errno : 0;
}

/* Neither library tells, but only its queue holds the probe, which was opened just before it. */
void eddy_inner_find(struct inner_queue *queue)
{
    int limit = getdtablesize();
    for (int distance = 1; queue->fd < 0 && distance < limit; distance++) {
        if (!delete_from(queue->probe + distance, queue->probe))
            queue->fd = queue->probe + distance;
        else if (distance <= queue->probe && !delete_from(queue->probe - distance, queue->probe))
            queue->fd = queue->probe - distance;
    }
}

void eddy_inner_detach(struct inner_queue *queue)
{
    /* The probe is shared too, but stays empty: deleting from it does nothing. */
    if (queue->fd >= 0 && dup3(queue->probe, queue->fd, O_CLOEXEC) < 0)
        close(queue->fd);
}

int eddy_inner_check(const struct inner_queue *queue, int fd)
{
    /* The caller's descriptor is gone if this instance has been given its number. */
    if (fd == queue->fd || fd == queue->probe)
        return -EBADF;
    /* The kernel vets the descriptor as for an add before it finds nothing to delete. */
    int error = delete_from(queue->probe, fd);
    return error == -ENOENT ? 0 : error;
}

void eddy_inner_remove(const struct inner_queue *queue, int fd)
{
    if (queue->fd >= 0)
        (void)delete_from(queue->fd, fd);
}

bool eddy_inner_has_lost(const struct inner_queue *queue, int fd, bool registered)
{
    return registered && queue->fd >= 0 ? epoll_has_lost(queue->fd, fd) : fcntl(fd, F_GETFD) < 0;
}

/* A library enlarges its batch only after filling it, so a record count may not be everything. */
static int run_until_all_reported(struct inner_queue *queue, size_t watched, inner_run_fn run,
                                  void *context)
{
    size_t in_largest_batches = 0;
    for (;;) {
        size_t before = queue->reported;
        int error = run(context, 0);
        size_t count = queue->reported - before;
        if (error || count < SMALLEST_BATCH)
            return error;
        if (count > queue->most_reported)
            queue->most_reported = count;
        else if (count != LARGEST_BATCH || (in_largest_batches += count) >= watched)
            return 0;
    }
}

int eddy_inner_wait(struct inner_queue *queue, eddy_ns timeout, size_t watched, inner_run_fn run,
                    void *context)
{
    if (queue->fd < 0)
        return run(context, timeout);

    queue->reported = 0;
    int error = run_until_all_reported(queue, watched, run, context);
    if (error || queue->reported || (timeout == 0 && !queue->suspect)) {
        queue->empty_wakeups = 0;
        return error;
    }
    int ready = eddy_poll_for(&(struct pollfd){.fd = queue->fd, .events = POLLIN}, 1, timeout);
    error = ready > 0 ? run_until_all_reported(queue, watched, run, context) : ready;
    queue->empty_wakeups = ready > 0 && !queue->reported ? queue->empty_wakeups + 1 : 0;
    return queue->suspect && queue->empty_wakeups >= MOST_EMPTY_WAKEUPS ? -ESTALE : error;
}
