#include "inner_queue.h"

#include <errno.h>
#include <sys/stat.h>

int eddy_inner_open(struct inner_queue *queue)
{
    *queue = (struct inner_queue){.fd = -ENOTSUP, .probe = -1};
    return 0;
}

void eddy_inner_close(struct inner_queue *queue)
{
    (void)queue;
}

void eddy_inner_find(struct inner_queue *queue)
{
    (void)queue;
}

void eddy_inner_detach(struct inner_queue *queue)
{
    (void)queue;
}

int eddy_inner_check(const struct inner_queue *queue, int fd)
{
    (void)queue;
    struct stat status;
    if (fstat(fd, &status) < 0)
        return -errno;
    mode_t mode = status.st_mode;
    return S_ISREG(mode) || S_ISDIR(mode) || S_ISBLK(mode) ? -EPERM : 0;
}

void eddy_inner_remove(const struct inner_queue *queue, int fd)
{
    (void)queue;
    (void)fd;
}

bool eddy_inner_has_lost(const struct inner_queue *queue, int fd, bool registered)
{
    (void)registered;
    return eddy_inner_check(queue, fd) != 0;
}

int eddy_inner_wait(struct inner_queue *queue, eddy_ns timeout, size_t watched, inner_run_fn run,
                    void *context)
{
    (void)queue;
    (void)watched;
    return run(context, timeout);
}
