#include "system.h"

#include <unistd.h>

void eddy_kqueue_release(struct kqueue_handle *queue, bool forked)
{
    /* A child doesn't inherit the queue, and may have given its number to another file. */
    if (!forked)
        close(queue->fd);
}

int eddy_kqueue_check_change(struct kqueue_handle *queue, int fd, bool registered)
{
    /* The kernel drops a descriptor's filters when it is closed. */
    (void)queue;
    (void)fd;
    (void)registered;
    return 0;
}

unsigned eddy_kqueue_known_filters(unsigned interest)
{
    /* The number may have been closed and given to another file. */
    (void)interest;
    return 0;
}

int eddy_kqueue_pollable_fd(const struct kqueue_handle *queue)
{
    return queue->fd;
}
