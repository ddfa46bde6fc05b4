#include "disk.h"

#include "base/descriptor.h"
#include "base/hash.h"
#include "base/spin.h"
#include "base/stamp.h"
#include "config.h"

#include <stdatomic.h>
#include <stdio.h>

#if EDDY_HAVE_ACL_XATTR
#include <sys/xattr.h>
#elif EDDY_HAVE_ACL_SET_FD_NP
#include <sys/acl.h>
#endif

enum {
    UNIQUE_TRIES = 100,
    /* Some systems refuse more than INT_MAX in one call. */
    LARGEST_WRITE = 1 << 30,
};

#define RETRY(result, call)                                                                        \
    do                                                                                             \
        (result) = (call);                                                                         \
    while ((result) < 0 && errno == EINTR)

ssize_t eddy_disk_read(int fd, void *buffer, size_t size, uint64_t offset)
{
    ssize_t got;
    RETRY(got, offset == EDDY_FILE_NEXT ? read(fd, buffer, size)
                                        : pread(fd, buffer, size, (off_t)offset));
    return got < 0 ? -errno : got;
}

static ssize_t write_once(int fd, const struct iovec *pieces, int count, uint64_t offset)
{
    if (count > 1)
        return offset == EDDY_FILE_NEXT ? writev(fd, pieces, count)
                                        : pwritev(fd, pieces, count, (off_t)offset);
    size_t size = pieces->iov_len < LARGEST_WRITE ? pieces->iov_len : LARGEST_WRITE;
    return offset == EDDY_FILE_NEXT ? write(fd, pieces->iov_base, size)
                                    : pwrite(fd, pieces->iov_base, size, (off_t)offset);
}

ssize_t eddy_disk_write(int fd, const struct iovec *pieces, int count, uint64_t offset)
{
    ssize_t written;
    RETRY(written, write_once(fd, pieces, count, offset));
    if (written < 0)
        return -errno;
    return written ? written : -ENOSPC;
}

int eddy_disk_write_all(int fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        struct iovec rest = {(void *)((uintptr_t)data + done), size - done};
        ssize_t written =
            eddy_disk_write(fd, &rest, 1, offset == EDDY_FILE_NEXT ? offset : offset + done);
        if (written < 0)
            return (int)written;
        done += (size_t)written;
    }
    return 0;
}

size_t eddy_disk_copy(int from, int to, size_t size, uint64_t offset)
{
#if EDDY_HAVE_COPY_FILE_RANGE
    off_t read_at = (off_t)offset, write_at = read_at;
    ssize_t copied = copy_file_range(from, &read_at, to, &write_at, size, 0);
    return copied > 0 ? (size_t)copied : 0;
#else
    (void)from, (void)to, (void)size, (void)offset;
    return 0;
#endif
}

void eddy_disk_find_data(int fd, uint64_t *start, uint64_t *end)
{
    *end = INT64_MAX;
#if EDDY_HAVE_SEEK_DATA
    off_t data = lseek(fd, (off_t)*start, SEEK_DATA);
    off_t hole = data >= 0 ? lseek(fd, data, SEEK_HOLE) : -1;
    if (data < 0 && errno == ENXIO)
        data = hole = lseek(fd, 0, SEEK_END);
    if (data >= (off_t)*start && hole >= data) {
        *start = (uint64_t)data;
        *end = (uint64_t)hole;
    }
#else
    (void)fd, (void)start;
#endif
}

static int open_once(const char *path, int flags, mode_t mode)
{
    int fd;
    RETRY(fd, open(path, flags | O_CLOEXEC | O_NOCTTY, mode));
    fd = fd_off_stdio(fd);
    return fd < 0 ? -errno : fd;
}

static int check_kind(int fd, int flags, struct stat *status)
{
    if (fstat(fd, status) < 0)
        return -errno;
    if (S_ISDIR(status->st_mode))
        return -EISDIR;
    if (S_ISFIFO(status->st_mode) || S_ISSOCK(status->st_mode))
        return -ESPIPE;
    return S_ISCHR(status->st_mode) ? 0 : DISK_RESULT(fcntl(fd, F_SETFL, flags & O_APPEND));
}

int eddy_disk_open(const char *path, int flags, mode_t mode, struct stat *status)
{
    int fd = open_once(path, flags | O_NONBLOCK, mode);
    if ((fd == -ENXIO || fd == -EAGAIN) && stat(path, status) == 0) {
        if (S_ISFIFO(status->st_mode))
            return -ESPIPE;
        /* Another process has a lease, which the kernel soon breaks. */
        if (S_ISREG(status->st_mode))
            fd = open_once(path, flags, mode);
    }
    int error = fd < 0 ? 0 : check_kind(fd, flags, status);
    if (error)
        close(fd);
    return error ? error : fd;
}

/* A name that is guessed only costs another try, since nothing that exists is ever opened. */
static void randomise(char *path)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz234567";
    static atomic_uint counter;
    uint64_t facts[] = {(uint64_t)real_now(), (uint64_t)getpid(), counter++};
    uint64_t bits = hash_bytes((uintptr_t)facts, facts, sizeof facts);
    for (char *at = path + strlen(path) - strlen(UNIQUE_PLACEHOLDER); *at; at++, bits /= 32)
        *at = letters[bits % 32];
}

static int make_unique(char *path, mode_t mode, bool is_folder)
{
    int result = -EEXIST;
    for (int i = 0; i < UNIQUE_TRIES && result == -EEXIST; i++) {
        randomise(path);
        result = is_folder ? DISK_RESULT(mkdir(path, mode))
                           : open_once(path, O_RDWR | O_CREAT | O_EXCL, mode);
    }
    return result;
}

int eddy_disk_open_unique(char *path, mode_t mode)
{
    return make_unique(path, mode, false);
}

int eddy_disk_make_unique_folder(char *path)
{
    return make_unique(path, S_IRWXU, true);
}

static int rename_exclusively(const char *from, const char *to)
{
#if EDDY_HAVE_RENAMEAT2
    return DISK_RESULT(renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE));
#elif EDDY_HAVE_RENAMEX_NP
    return DISK_RESULT(renamex_np(from, to, RENAME_EXCL));
#else
    (void)from, (void)to;
    return -ENOTSUP;
#endif
}

/* FAT has no hard links, and NFS has no such rename. */
int eddy_disk_rename_to_new(const char *from, const char *to)
{
    int error = rename_exclusively(from, to);
    if (!error || error == -EEXIST)
        return error;
    if (link(from, to) < 0)
        return -errno;
    unlink(from);
    return 0;
}

int eddy_disk_sync(int fd)
{
#if EDDY_HAVE_F_FULLFSYNC
    /* There fsync() stops at the drive's cache. Not every file system has this. */
    if (fcntl(fd, F_FULLFSYNC) == 0)
        return 0;
    if (errno == EIO || errno == ENOSPC)
        return -errno;
#endif
    int result;
    RETRY(result, fsync(fd));
    return DISK_RESULT(result);
}

int eddy_disk_close(int fd)
{
    /* The descriptor is gone whatever the result, so this is never retried. */
    return close(fd) < 0 && errno != EINTR ? -errno : 0;
}

/* With an access list, the group's bits are its mask, and would give the group too much alone. */
static int keep_access_list(int fd, const char *path)
{
#if EDDY_HAVE_ACL_XATTR
    static const char name[] = "system.posix_acl_access";
    char list[64 * 1024];
    ssize_t size = getxattr(path, name, list, sizeof list);
    if (size > 0)
        return DISK_RESULT(fsetxattr(fd, name, list, (size_t)size, 0));
    /* The folder may have handed one down that the old file lacked. */
    fremovexattr(fd, name);
#elif EDDY_HAVE_ACL_SET_FD_NP
#ifdef __APPLE__
    acl_type_t type = ACL_TYPE_EXTENDED;
#else
    acl_type_t type = pathconf(path, _PC_ACL_NFS4) > 0 ? ACL_TYPE_NFS4 : ACL_TYPE_ACCESS;
#endif
    acl_t old = acl_get_file(path, type);
    /* macOS says ENOENT for a file without a list. An empty one replaces what was handed down. */
    acl_t list = !old && errno == ENOENT ? acl_init(0) : old;
    if (list) {
        int error = DISK_RESULT(acl_set_fd_np(fd, list, type));
        acl_free(list);
        return old ? error : 0;
    }
#else
    (void)fd, (void)path;
#endif
    return 0;
}

int eddy_disk_keep_access(int fd, const char *path, const struct stat *status)
{
    mode_t mode = status->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    /* Another group must get no more than everybody had. */
    if (fchown(fd, status->st_uid, status->st_gid) < 0 && fchown(fd, (uid_t)-1, status->st_gid) < 0)
        mode &= (mode_t)(~(mode_t)S_IRWXG | (mode_t)(mode << 3));
    int error = keep_access_list(fd, path);
    /* On ZFS, even setting the same mode again drops the list. */
    struct stat now;
    if (error || (fstat(fd, &now) == 0 && (now.st_mode & ~(mode_t)S_IFMT) == mode))
        return error;
    /* Some file systems have no permissions to set. */
    return fchmod(fd, mode) < 0 && errno != EPERM && errno != ENOTSUP ? -errno : 0;
}

eddy_file_kind eddy_disk_kind(mode_t mode)
{
    if (S_ISREG(mode))
        return EDDY_FILE_REGULAR;
    if (S_ISDIR(mode))
        return EDDY_FILE_FOLDER;
    return S_ISLNK(mode) ? EDDY_FILE_LINK : EDDY_FILE_OTHER;
}

static int64_t nanoseconds(struct timespec time)
{
    int64_t total;
    if (__builtin_mul_overflow(time.tv_sec, EDDY_SEC(1), &total) ||
        __builtin_add_overflow(total, time.tv_nsec, &total))
        return time.tv_sec < 0 ? INT64_MIN : INT64_MAX;
    return total;
}

void eddy_disk_describe(const struct stat *status, eddy_file_info *info)
{
    *info = (eddy_file_info){
        .kind = eddy_disk_kind(status->st_mode),
        .mode = status->st_mode & 07777U,
        .user = status->st_uid,
        .group = status->st_gid,
        .size = (uint64_t)status->st_size,
        .allocated = (uint64_t)status->st_blocks * 512,
        .device = (uint64_t)status->st_dev,
        .inode = status->st_ino,
        .links = status->st_nlink,
        .accessed = nanoseconds(STAT_TIME(status, a)),
        .modified = nanoseconds(STAT_TIME(status, m)),
        .changed = nanoseconds(STAT_TIME(status, c)),
    };
}
