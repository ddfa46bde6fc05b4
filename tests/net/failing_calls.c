#include "failing_calls.h"

#include "support/real_call.h"
#include "support/test.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* What a call can do besides failing outright. */
enum {
    INTERRUPTS = 1,
    BLOCKS = 2,
    SHORTENS = 4,
    TRANSFER = INTERRUPTS | BLOCKS | SHORTENS,
};

/* For each thread, so that the pool's and libkqueue's are left alone. */
static _Thread_local struct {
    int fault;
    size_t countdown, period;
    bool spared, to_self;
    const char *spoiled, *only;
} plan;

void spoil_calls(int fault, size_t successes, size_t period)
{
    plan.fault = fault;
    plan.countdown = successes;
    plan.period = period;
    plan.spoiled = plan.only = NULL;
}

void spoil_every(const char *name, int fault)
{
    spoil_calls(fault, 0, 1);
    plan.only = name;
}

void spare_calls(bool spared)
{
    plan.spared = spared;
}

const char *spoiled_call(void)
{
    return plan.spoiled;
}

void connect_to_self(void)
{
    plan.to_self = true;
}

/* libev and the like make the same calls. */
static bool is_in_library(const void *code)
{
    Dl_info caller, library;
    return dladdr(code, &caller) && dladdr(eddy_version(), &library) &&
           caller.dli_fbase == library.dli_fbase;
}

/* Returns the fault for this call, which is in errno too, or 0. */
static int draw(const char *name, unsigned abilities, const void *caller)
{
    int fault = plan.fault;
    if (!fault || plan.spared || (plan.only && strcmp(name, plan.only) != 0) ||
        (fault == EINTR && !(abilities & INTERRUPTS)) ||
        (fault == EAGAIN && !(abilities & BLOCKS)) ||
        (fault == SHORT_TRANSFER && !(abilities & SHORTENS)) || !is_in_library(caller) ||
        plan.countdown-- != 0)
        return 0;
    if (plan.period)
        plan.countdown = plan.period - 1;
    plan.spoiled = name;
    return errno = fault;
}

#define DRAW(abilities) draw(__func__, abilities, __builtin_return_address(0))

static size_t cut(size_t size, int fault)
{
    return fault == SHORT_TRANSFER ? (size + 1) / 2 : size;
}

/* glibc gives the addresses of these calls a union type of its own. */
#ifdef __GLIBC__
#define ADDRESS       __SOCKADDR_ARG
#define CONST_ADDRESS __CONST_SOCKADDR_ARG
#else
#define ADDRESS       struct sockaddr *
#define CONST_ADDRESS const struct sockaddr *
#endif

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's are reserved. */

int socket(int family, int type, int protocol)
{
    return DRAW(0) ? -1 : REAL(socket)(family, type, protocol);
}

int bind(int fd, CONST_ADDRESS address, socklen_t size)
{
    return DRAW(0) ? -1 : REAL(bind)(fd, address, size);
}

int listen(int fd, int backlog)
{
    return DRAW(0) ? -1 : REAL(listen)(fd, backlog);
}

int connect(int fd, CONST_ADDRESS address, socklen_t size)
{
    if (plan.to_self)
        CHECK_OK(REAL(bind)(fd, address, size));
    int fault = DRAW(INTERRUPTS);
    if (!fault)
        return REAL(connect)(fd, address, size);
    if (fault == EINTR)
        (void)REAL(connect)(fd, address, size);
    errno = fault;
    return -1;
}

int shutdown(int fd, int how)
{
    return DRAW(0) ? -1 : REAL(shutdown)(fd, how);
}

int setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
    return DRAW(0) ? -1 : REAL(setsockopt)(fd, level, name, value, size);
}

int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
    return DRAW(0) ? -1 : REAL(getsockopt)(fd, level, name, value, size);
}

int getsockname(int fd, ADDRESS address, socklen_t *size)
{
    return DRAW(0) ? -1 : REAL(getsockname)(fd, address, size);
}

int getpeername(int fd, ADDRESS address, socklen_t *size)
{
    return DRAW(0) ? -1 : REAL(getpeername)(fd, address, size);
}

int fstat(int fd, struct stat *status)
{
    return DRAW(0) ? -1 : REAL(fstat)(fd, status);
}

int fcntl(int fd, int command, ...)
{
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    /* That one is how the loop asks whether a descriptor is open. */
    return command != F_GETFD && DRAW(0) ? -1 : REAL(fcntl)(fd, command, argument);
}

/* It stands for pthread_create(), which the sanitizers must see for themselves. */
int pthread_attr_init(pthread_attr_t *attributes)
{
    return DRAW(0) ? EAGAIN : REAL(pthread_attr_init)(attributes);
}

ssize_t recv(int fd, void *buffer, size_t size, int flags)
{
    int fault = DRAW(TRANSFER);
    return fault > 0 ? -1 : REAL(recv)(fd, buffer, cut(size, fault), flags);
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    return DRAW(INTERRUPTS | BLOCKS) ? -1 : REAL(recvmsg)(fd, message, flags);
}

ssize_t read(int fd, void *buffer, size_t size)
{
    /* The small reads are the loop's own. */
    int fault = size > 4096 ? DRAW(TRANSFER) : 0;
    return fault > 0 ? -1 : REAL(read)(fd, buffer, cut(size, fault));
}

ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    int fault = DRAW(INTERRUPTS | SHORTENS);
    return fault > 0 ? -1 : REAL(pread)(fd, buffer, cut(size, fault), offset);
}

ssize_t send(int fd, const void *data, size_t size, int flags)
{
    int fault = DRAW(TRANSFER);
    return fault > 0 ? -1 : REAL(send)(fd, data, cut(size, fault), flags);
}

/* Keeps the first half of the pieces, or of the only one. */
static const struct iovec *cut_pieces(const struct iovec *pieces, size_t *count, struct iovec *only)
{
    *only = (struct iovec){pieces->iov_base, cut(pieces->iov_len, SHORT_TRANSFER)};
    *count = cut(*count, SHORT_TRANSFER);
    return *count == 1 ? only : pieces;
}

ssize_t writev(int fd, const struct iovec *pieces, int count)
{
    int fault = DRAW(TRANSFER);
    size_t kept = (size_t)count;
    struct iovec only;
    if (fault == SHORT_TRANSFER)
        pieces = cut_pieces(pieces, &kept, &only);
    return fault > 0 ? -1 : REAL(writev)(fd, pieces, (int)kept);
}

ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    int fault = DRAW(TRANSFER);
    struct msghdr sent = *message;
    size_t kept = (size_t)sent.msg_iovlen;
    struct iovec only;
    if (fault == SHORT_TRANSFER && cut_pieces(sent.msg_iov, &kept, &only) == &only)
        sent.msg_iov = &only;
    sent.msg_iovlen = (unsigned short)kept;
    return fault > 0 ? -1 : REAL(sendmsg)(fd, &sent, flags);
}

#ifdef __linux__
#include <sys/sendfile.h>

int accept4(int fd, ADDRESS address, socklen_t *size, int flags)
{
    return DRAW(INTERRUPTS | BLOCKS) ? -1 : REAL(accept4)(fd, address, size, flags);
}

int pipe2(int ends[2], int flags)
{
    return DRAW(0) ? -1 : REAL(pipe2)(ends, flags);
}

ssize_t splice(int from, off_t *from_offset, int to, off_t *to_offset, size_t size, unsigned flags)
{
    int fault = DRAW(TRANSFER);
    return fault > 0 ? -1 : REAL(splice)(from, from_offset, to, to_offset, cut(size, fault), flags);
}

#ifdef RWF_NOWAIT
ssize_t preadv2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    int fault = DRAW(TRANSFER);
    struct iovec only = {pieces->iov_base, cut(pieces->iov_len, fault)};
    return fault > 0 ? -1 : REAL(preadv2)(fd, &only, 1, offset, flags);
}

ssize_t pwritev2(int fd, const struct iovec *pieces, int count, off_t offset, int flags)
{
    int fault = DRAW(TRANSFER);
    size_t kept = (size_t)count;
    struct iovec only;
    if (fault == SHORT_TRANSFER)
        pieces = cut_pieces(pieces, &kept, &only);
    return fault > 0 ? -1 : REAL(pwritev2)(fd, pieces, (int)kept, offset, flags);
}
#endif

/* It refuses every other file, so that the way round it gets its share of the faults. */
ssize_t sendfile(int fd, int file, off_t *offset, size_t size)
{
    int fault = DRAW(TRANSFER);
    if (!fault && *offset % 2)
        errno = fault = EINVAL;
    return fault > 0 ? -1 : REAL(sendfile)(fd, file, offset, cut(size, fault));
}
#endif

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
