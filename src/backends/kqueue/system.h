/* What differs between a kernel's kqueue (native.c) and libkqueue (emulated.c). */
#ifndef EDDY_BACKENDS_KQUEUE_SYSTEM_H
#define EDDY_BACKENDS_KQUEUE_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>

struct kqueue_handle {
    int fd;
    /* For libkqueue: the file that each descriptor had when it was registered. */
    struct kqueue_file *files;
    size_t capacity;
};

void eddy_kqueue_release(struct kqueue_handle *queue, bool forked);

/* Called before changing the filters of `fd`. Fails with -ESTALE if that wouldn't be safe. */
int eddy_kqueue_check_change(struct kqueue_handle *queue, int fd, bool registered);

/* Of a descriptor's earlier `interest`, returns the part that is sure to be registered still. */
unsigned eddy_kqueue_known_filters(unsigned interest);

/* Returns a descriptor that is readable when the queue has events, or -ENOTSUP. */
int eddy_kqueue_pollable_fd(const struct kqueue_handle *queue);

#endif
