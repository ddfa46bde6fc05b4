#include "cache.h"

#include "config.h"
#include "disk.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* Where pages can't be counted, one byte in this many is tried. */
    SAMPLE_DISTANCE = 64 * 1024,
    MOST_PAGES = 1024,
    CACHESTAT_CALL = 451,
};

enum answer {
    CANNOT_TELL,
    IS_COLD,
    IS_CACHED,
};

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

enum cache_access eddy_cache_access_of(int fd)
{
#if EDDY_HAVE_F_GET_SEALS
    /* Only files in memory have seals, and unlike fstatfs() this asks no server. */
    if (fcntl(fd, F_GET_SEALS) >= 0)
        return CACHE_IS_THE_FILE;
#endif
#if EDDY_HAVE_O_DIRECT
    if (fcntl(fd, F_GETFL) & O_DIRECT)
        return CACHE_IS_BYPASSED;
#endif
    (void)fd;
    return CACHE_BY_NOWAIT;
}

static ssize_t read_nowait(int fd, void *buffer, size_t size, uint64_t offset)
{
#if EDDY_HAVE_RWF_NOWAIT
    ssize_t got = preadv2(fd, &(struct iovec){buffer, size}, 1,
                          offset == EDDY_FILE_NEXT ? -1 : (off_t)offset, RWF_NOWAIT);
    if (got >= 0)
        return got;
    return errno == EOPNOTSUPP || errno == ENOSYS ? -ENOTSUP : -EAGAIN;
#else
    (void)fd, (void)buffer, (void)size, (void)offset;
    return -ENOTSUP;
#endif
}

ssize_t eddy_cache_read(int fd, void *buffer, size_t size, uint64_t offset,
                        enum cache_access *access)
{
    if (*access == CACHE_BY_NOWAIT) {
        ssize_t got = read_nowait(fd, buffer, size, offset);
        /* Linux 5.9 and 5.10 can give a false end. Confirming a true one doesn't wait. */
        if (got != -ENOTSUP)
            return got ? got : eddy_disk_read(fd, buffer, size, offset);
        enum cache_access known = eddy_cache_access_of(fd);
        *access = known == CACHE_BY_NOWAIT ? CACHE_BY_LOOKING : known;
    }
    return *access == CACHE_IS_THE_FILE ? eddy_disk_read(fd, buffer, size, offset) : -EAGAIN;
}

/* It counts pages that are still on their way, and refuses a file that the process can't write. */
static enum answer count_pages(int fd, uint64_t offset, size_t size)
{
#if EDDY_HAVE_CACHESTAT
    uint64_t range[2] = {offset, size}, counts[5] = {0};
    if (syscall(CACHESTAT_CALL, fd, range, counts, 0) == 0)
        return counts[0] > (offset + size - 1) / page_size() - offset / page_size() ? IS_CACHED
                                                                                    : IS_COLD;
#else
    (void)fd, (void)offset, (void)size;
#endif
    return CANNOT_TELL;
}

static bool look_at_pages(int fd, uint64_t offset, size_t size)
{
    /* Linux tells anyone but the owner that every page is there. */
    struct stat status;
    uid_t user = geteuid();
    if (fstat(fd, &status) < 0 || !status.st_blocks || (user && user != status.st_uid))
        return false;
    if (offset >= (uint64_t)status.st_size)
        return true;
    if (size > (uint64_t)status.st_size - offset)
        size = (size_t)((uint64_t)status.st_size - offset);
    size_t page = page_size(), length = size + offset % page, count = (length + page - 1) / page;
    void *map = count > MOST_PAGES ? MAP_FAILED
                                   : mmap(NULL, length, PROT_READ, MAP_SHARED, fd,
                                          (off_t)(offset - offset % page));
    if (map == MAP_FAILED)
        return false;
    unsigned char pages[MOST_PAGES];
    bool cached = mincore(map, length, (void *)pages) == 0;
    munmap(map, length);
    for (size_t i = 0; cached && i < count; i++)
        cached = pages[i] & 1;
    return cached;
}

ssize_t eddy_cache_look_and_read(int fd, void *buffer, size_t size, uint64_t offset,
                                 enum cache_access *access)
{
    ssize_t got = eddy_cache_read(fd, buffer, size, offset, access);
    if (*access != CACHE_BY_LOOKING)
        return got;
    off_t at = offset == EDDY_FILE_NEXT ? lseek(fd, 0, SEEK_CUR) : (off_t)offset;
    return at >= 0 && look_at_pages(fd, (uint64_t)at, size)
               ? eddy_disk_read(fd, buffer, size, offset)
               : -EAGAIN;
}

static bool holds_byte(int fd, uint64_t offset, enum cache_access *access)
{
    char byte;
    return eddy_cache_read(fd, &byte, 1, offset, access) != -EAGAIN;
}

bool eddy_cache_holds(int fd, uint64_t offset, size_t size, enum cache_access *access)
{
    /* Pages are read in order, so the last one is the likeliest to be still on its way. */
    if (!holds_byte(fd, offset + size - 1, access))
        return *access == CACHE_BY_LOOKING && look_at_pages(fd, offset, size);
    enum answer answer = *access == CACHE_IS_THE_FILE ? IS_CACHED : count_pages(fd, offset, size);
    for (size_t at = 0; answer == CANNOT_TELL && at < size; at += SAMPLE_DISTANCE)
        if (!holds_byte(fd, offset + at, access))
            return false;
    return answer != IS_COLD;
}
