#include "system.h"

#include "base/array.h"
#include "config.h"

#include <eddy/memory.h>

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

struct kqueue_file {
    dev_t device;
    ino_t inode;
};

/* libkqueue notices a close on a thread of its own, and only then closes what lies behind. */
#if EDDY_HAVE_LIBKQUEUE_DRAIN
void libkqueue_drain_pending_close(void); /* Exported, but in no installed header. */

static void await_teardown(void)
{
    libkqueue_drain_pending_close();
}
#else
static void await_teardown(void)
{
}
#endif

void eddy_kqueue_release(struct kqueue_handle *queue, bool forked)
{
    /* In a child, libkqueue's fork handler has closed it already. */
    if (!forked) {
        close(queue->fd);
        await_teardown();
    }
    eddy_free(queue->files);
}

/*
 * Deleting the filter of a closed descriptor frees memory that libkqueue's epoll registration goes
 * on pointing to if a duplicate lives. Only a new queue is safe then.
 */
int eddy_kqueue_check_change(struct kqueue_handle *queue, int fd, bool registered)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return registered ? -ESTALE : -errno;
    if (!ARRAY_RESERVE_ZEROED(queue->files, queue->capacity, (size_t)fd + 1))
        return -ENOMEM;
    struct kqueue_file *files = queue->files;
    if (registered && (files[fd].device != status.st_dev || files[fd].inode != status.st_ino))
        return -ESTALE;
    files[fd] = (struct kqueue_file){status.st_dev, status.st_ino};
    return 0;
}

unsigned eddy_kqueue_known_filters(unsigned interest)
{
    /* It is the same file, by the check above, and libkqueue refuses to add a filter twice. */
    return interest;
}

int eddy_kqueue_pollable_fd(const struct kqueue_handle *queue)
{
    /* Its descriptor is the write end of a pipe, which only serves to detect the close. */
    (void)queue;
    return -ENOTSUP;
}
