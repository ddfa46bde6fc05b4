/* Using what the page cache holds of a file, without waiting for the disk. */
#ifndef EDDY_FS_CACHE_H
#define EDDY_FS_CACHE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* What is known of one file. Start with zero, and the calls below find out. */
enum cache_access {
    CACHE_BY_NOWAIT,
    /* The file has no disk, as on tmpfs. */
    CACHE_IS_THE_FILE,
    /* No read can be told not to wait. */
    CACHE_BY_LOOKING,
    /* Every read goes to the disk, and waits for it even if told not to. */
    CACHE_IS_BYPASSED,
};

/* Tells a file that has no disk, or no cache, from the rest, without reading it. */
enum cache_access eddy_cache_access_of(int fd);

/*
 * One read, which may be short. It gives 0 at the end, or -EAGAIN if a thread has to try. `offset`
 * may be EDDY_FILE_NEXT.
 */
ssize_t eddy_cache_read(int fd, void *buffer, size_t size, uint64_t offset,
                        enum cache_access *access);

/* These two may ask for the file's attributes, which a network file system may have to fetch. */

/* As eddy_cache_read(), but where a read can't be told not to wait, it looks first. */
ssize_t eddy_cache_look_and_read(int fd, void *buffer, size_t size, uint64_t offset,
                                 enum cache_access *access);

/* Whether a range, which isn't empty, is in memory. In doubt it isn't. */
bool eddy_cache_holds(int fd, uint64_t offset, size_t size, enum cache_access *access);

#endif
