#include "disk_calls.h"

#include "support/real_call.h"
#include "support/test.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/uio.h>

/* What a call can do besides failing outright. */
enum {
    INTERRUPTS = 1,
    SHORTENS = 2,
    TRANSFER = INTERRUPTS | SHORTENS,
};

static atomic_int planned_fault, nowait_error, held_calls;
static atomic_long countdown;
static atomic_bool spoil_all, spoiled, disk_is_held, looks_cold, repeats_renames;
static _Thread_local bool must_not_wait;
static char durable_calls[256];
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

void spoil_disk_call(int fault, size_t successes)
{
    countdown = (long)successes;
    planned_fault = fault;
}

void spoil_disk_calls(int fault)
{
    spoil_all = true;
    planned_fault = fault;
}

bool stop_spoiling(void)
{
    planned_fault = 0;
    spoil_all = false;
    return atomic_exchange(&spoiled, false);
}

void seem_cold(void)
{
    nowait_error = EAGAIN;
    looks_cold = true;
}

void refuse_nowait(void)
{
    nowait_error = EOPNOTSUPP;
}

void forbid_waiting(bool forbidden)
{
    must_not_wait = forbidden;
}

void repeat_renames(void)
{
    repeats_renames = true;
}

void hold_disk(bool held)
{
    disk_is_held = held;
}

void await_held_calls(int count)
{
    while (held_calls < count)
        work_for(EDDY_US(100));
}

const char *take_durable_calls(void)
{
    static char taken[sizeof durable_calls];
    memcpy(taken, durable_calls, sizeof taken);
    durable_calls[0] = '\0';
    return taken;
}

static void log_call(const char *name)
{
    pthread_mutex_lock(&log_lock);
    size_t length = strlen(durable_calls);
    snprintf(durable_calls + length, sizeof durable_calls - length, "%s%s", length ? " " : "",
             name);
    pthread_mutex_unlock(&log_lock);
}

static bool is_in_library(const void *code)
{
    Dl_info caller, library;
    return dladdr(code, &caller) && dladdr(eddy_version(), &library) &&
           caller.dli_fbase == library.dli_fbase;
}

static mode_t type_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) < 0 ? 0 : status.st_mode & S_IFMT;
}

/* Returns the fault for this call, which is in errno too, or 0. `fd` is -1 for a path. */
static int draw(const char *name, int fd, unsigned abilities, const void *caller)
{
    if (!is_in_library(caller) || (fd >= 0 && type_of(fd) != S_IFREG && type_of(fd) != S_IFDIR))
        return 0;
    if (must_not_wait)
        FAIL("%s() was called on the loop's thread", name);
    for (held_calls++; disk_is_held;)
        work_for(EDDY_US(100));
    held_calls--;
    int fault = planned_fault;
    if (!fault || (fault == EINTR && !(abilities & INTERRUPTS)) ||
        (fault == SHORT_TRANSFER && !(abilities & SHORTENS)) || (!spoil_all && countdown-- != 0))
        return 0;
    spoiled = true;
    return errno = fault;
}

#define DRAW(fd, abilities) draw(__func__, fd, abilities, __builtin_return_address(0))

static size_t cut(size_t size, int fault)
{
    return fault == SHORT_TRANSFER ? (size + 1) / 2 : size;
}

/* Unless TSan sees each descriptor opened and closed, it takes a reused number for a race. */
#if SANITIZE_THREAD
#define SEEN(name) (__extension__(__typeof__(&(name))) dlsym(RTLD_DEFAULT, "__interceptor_" #name))
#else
#define SEEN(name) REAL(name)
#endif

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return DRAW(-1, 0) ? -1 : SEEN(open)(path, flags, mode);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    int fault = DRAW(fd, TRANSFER);
    return fault > 0 ? -1 : REAL(read)(fd, buffer, cut(size, fault));
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    int fault = DRAW(fd, TRANSFER);
    return fault > 0 ? -1 : REAL(pread)(fd, buffer, cut(size, fault), offset);
}

int mincore(void *start, size_t size, unsigned char *pages)
{
    memset(pages, 0, 1);
    return looks_cold ? 0 : REAL(mincore)(start, size, pages);
}

#ifdef RWF_NOWAIT
ssize_t preadv2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    if (!nowait_error || type_of(fd) != S_IFREG)
        return REAL(preadv2)(fd, pieces, count, offset, flags);
    errno = nowait_error;
    return -1;
}
#endif

ssize_t write(int fd, const void *data, size_t size)
{
    int fault = DRAW(fd, TRANSFER);
    return fault > 0 ? -1 : REAL(write)(fd, data, cut(size, fault));
}

ssize_t pwrite(int fd, const void *data, size_t size, off_t offset)
{
    int fault = DRAW(fd, TRANSFER);
    return fault > 0 ? -1 : REAL(pwrite)(fd, data, cut(size, fault), offset);
}

/* A short one ends in the middle of its last piece. */
static const struct iovec *cut_pieces(struct iovec *room, const struct iovec *pieces, int count,
                                      int fault)
{
    memcpy(room, pieces, (size_t)count * sizeof *room);
    room[count - 1].iov_len = cut(room[count - 1].iov_len, fault);
    return room;
}

ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    struct iovec room[1024];
    int fault = DRAW(fd, TRANSFER);
    return fault > 0 ? -1 : REAL(writev)(fd, cut_pieces(room, pieces, count, fault), count);
}

ssize_t pwritev(int fd, const struct iovec *pieces, int count, off_t offset)
{
    struct iovec room[1024];
    int fault = DRAW(fd, TRANSFER);
    return fault > 0 ? -1
                     : REAL(pwritev)(fd, cut_pieces(room, pieces, count, fault), count, offset);
}

ssize_t copy_file_range(int from, off_t *read_at, int to, off_t *write_at, size_t size,
                        unsigned flags)
{
    return DRAW(from, INTERRUPTS) ? -1
                                  : REAL(copy_file_range)(from, read_at, to, write_at, size, flags);
}

ssize_t sendfile(int to, int from, off_t *offset, size_t size)
{
    int fault = DRAW(from, TRANSFER);
    return fault > 0 ? -1 : REAL(sendfile)(to, from, offset, cut(size, fault));
}

int fsync(int fd)
{
    log_call(type_of(fd) == S_IFDIR ? "sync-folder" : "sync");
    return DRAW(fd, INTERRUPTS) ? -1 : REAL(fsync)(fd);
}

int rename(const char *from, const char *to)
{
    log_call("rename");
    if (repeats_renames)
        REAL(rename)(from, to);
    return DRAW(-1, 0) ? -1 : REAL(rename)(from, to);
}

/* As on FAT. */
int link(const char *from, const char *to)
{
    (void)from, (void)to;
    errno = EPERM;
    return -1;
}

int fchmod(int fd, mode_t mode)
{
    return DRAW(fd, 0) ? -1 : REAL(fchmod)(fd, mode);
}

/* Only closing a file that was written can wait or fail. */
int close(int fd)
{
    int fault = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY ? 0 : DRAW(fd, 0);
    int result = SEEN(close)(fd);
    if (fault)
        errno = fault;
    return fault ? -1 : result;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
