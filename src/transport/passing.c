/*
 * Passing descriptors. Those that arrive are never queued: a socket is read only when all earlier
 * input has been delivered, so until their turn they stay in the kernel, in their place.
 */
#include "passing.h"

#include "descriptor.h"
#include "system.h"

#include "base/descriptor.h"

#include <eddy/socket.h>

#include <sys/ioctl.h>

enum {
    /* A write up to this size leaves in one piece, for peers that expect it in one read. */
    LARGEST_PARCEL = 32 * 1024,
    /* Well below the usual limit of 1,024 open descriptors. */
    HIGH_WATER_FDS = 128,
    /* Some systems allow more than we send, and lose track of those that don't fit. */
    MOST_RECEIVED = 512,
};

union control {
    struct cmsghdr header;
    char bytes[MOST_RECEIVED * sizeof(int) + 256];
};

static void close_all(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fds[i] >= 0)
            close(fds[i]);
}

/* Sending. */

/* The descriptors of a write, followed by its first bytes. */
struct parcel {
    struct file_part part;
    const char *data;
    size_t count;
    int fds[];
};

static void free_parcel(void *part)
{
    struct parcel *parcel = part;
    close_all(parcel->fds, parcel->count);
    eddy_free(parcel);
}

static bool can_pass(const eddy_stream *stream)
{
    return stream->ops->is_socket && !(stream->transport.descriptor.flags & SOCKET_IS_TCP);
}

#ifdef __NetBSD__
/*
 * How many of `size` bytes fit beside `count` descriptors, which become pointers in the kernel.
 * NetBSD checks for room before that, and then drops a write that has outgrown it, with no error.
 */
static size_t room_beside(int fd, size_t count, size_t size)
{
    int room;
    if (ioctl(fd, FIONSPACE, &room) < 0)
        return size;
    int left = room - (int)CMSG_SPACE(count * sizeof(void *));
    return left <= 0 ? 0 : (size_t)left < size ? (size_t)left : size;
}
#else
static size_t room_beside(int fd, size_t count, size_t size)
{
    (void)fd, (void)count;
    return size;
}
#endif

static bool means_no_room_for_fds(ssize_t result)
{
#ifdef __FreeBSD__
    /* From version 15 on, the socket counts as writable meanwhile. */
    return result == -EMSGSIZE || result == -EAGAIN;
#else
    /* macOS says this while the peer's buffer is too full. */
    return result == -EMSGSIZE;
#endif
}

/* No event follows -ENOBUFS, so the stream tries again after a while. */
static ssize_t send_parcel(eddy_stream *stream, struct file_part *part, size_t size)
{
    struct parcel *parcel = OWNER_OF(part, struct parcel, part);
    if (!can_pass(stream))
        return -ENOTSUP;
    if (parcel->count && !(size = room_beside(stream_fd(stream), parcel->count, size)))
        return -ENOBUFS;
    struct iovec piece = {(char *)(uintptr_t)parcel->data + part->offset, size};
    struct msghdr message = {.msg_iov = &piece, .msg_iovlen = 1};
    union control control;
    if (parcel->count) {
        unsigned length = (unsigned)(parcel->count * sizeof(int));
        message.msg_control = memset(&control, 0, CMSG_SPACE(length));
        message.msg_controllen = (socklen_t)CMSG_SPACE(length);
        control.header.cmsg_len = (socklen_t)CMSG_LEN(length);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(control.bytes + CMSG_LEN(0), parcel->fds, length);
    }
    ssize_t result;
    do
        result = eddy_socket_send(stream_fd(stream), &message, false);
    while (result == -EINTR);
    if (parcel->count && means_no_room_for_fds(result))
        return -ENOBUFS;
    /* They went with the first byte, however few followed it. */
    if (result > 0) {
        close_all(parcel->fds, parcel->count);
        parcel->count = 0;
    }
    return result;
}

static struct parcel *make_parcel(const void *data, size_t size, const int *fds, size_t count)
{
    struct parcel *parcel = eddy_alloc(sizeof *parcel + count * sizeof *fds + size);
    if (!parcel)
        return NULL;
    parcel->part = (struct file_part){.send = send_parcel, .fd = -1};
    parcel->data = memcpy(parcel->fds + count, data, size);
    for (; parcel->count < count; parcel->count++)
        if ((parcel->fds[parcel->count] = fd_duplicate(fds[parcel->count])) < 0) {
            int error = errno, fd = fds[parcel->count];
            free_parcel(parcel);
            eddy_fail_system(error, "can't pass fd %d", fd);
            return NULL;
        }
    return parcel;
}

static int check_write(const eddy_stream *stream, const int *fds, size_t count)
{
    if (!fds)
        return eddy_fail(EINVAL, "can't pass descriptors: the array is NULL");
    if (count > EDDY_MOST_FDS)
        return eddy_fail(EINVAL, "can't pass %zu descriptors: one write carries at most %d", count,
                         EDDY_MOST_FDS);
    bool is_connecting = stream->phase == PHASE_OPENING && !stream->ops->queued;
    if (!is_connecting && !can_pass(stream))
        return eddy_fail(ENOTSUP, "only a Unix socket without a filter can pass descriptors");
    /* Otherwise one that is closed could pass for the duplicate of another. */
    for (size_t i = 0; i < count; i++)
        if (fcntl(fds[i], F_GETFD) < 0)
            return eddy_fail_system(errno, "can't pass fd %d", fds[i]);
    return 0;
}

int eddy_stream_write_fds(eddy_stream *stream, const void *data, size_t size, const int *fds,
                          size_t count)
{
    if (!count)
        return eddy_stream_write(stream, data, size);
    int error = eddy_output_check(stream);
    if (error || (error = check_write(stream, fds, count)))
        return error;
    if (!data || !size)
        return eddy_fail(EINVAL, "can't pass descriptors: they need a byte of data to go with");
    size_t first = size < LARGEST_PARCEL ? size : LARGEST_PARCEL;
    struct parcel *parcel = make_parcel(data, first, fds, count);
    if (!parcel)
        return errno == ENOMEM ? eddy_stream_break(stream, -ENOMEM) : -errno;
    struct chunk *chunk =
        eddy_output_admit(stream, size) ? eddy_output_refer(stream, CHUNK_FILE, first) : NULL;
    if (!chunk) {
        error = -errno;
        free_parcel(parcel);
        return error;
    }
    chunk->owner = &parcel->part;
    chunk->release = free_parcel;
    if (size > first && eddy_output_copy(stream, (const char *)data + first, size - first))
        return -ENOMEM;
    if (stream->output->references * count < HIGH_WATER_FDS)
        return eddy_output_fullness(stream);
    stream->drain = DRAIN_OWED;
    return EDDY_STREAM_FULL;
}

/* Receiving. */

#ifdef __linux__
/*
 * How much to read so that any descriptors belong to the first byte. Linux ends a read after the
 * write that carries them, but joins earlier writes to it, and doesn't say where that one starts.
 * It does copy a write whole or not at all, so a peek whose last byte can't be stored stops there.
 * A kernel that did otherwise would only give the descriptors early.
 */
static ssize_t next_read_size(int fd, void *buffer, size_t room)
{
    static const char unwritable = 1;
    struct iovec pieces[] = {{buffer, room}, {(void *)(uintptr_t)&unwritable, 1}};
    struct msghdr message = {.msg_iov = pieces, .msg_iovlen = 1};
    ssize_t size = recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT);
    if (size <= 1 || !(message.msg_flags & MSG_CTRUNC))
        return size < 0 ? -errno : size;
    pieces[0].iov_len = (size_t)size - 1;
    message.msg_iovlen = 2;
    ssize_t earlier = recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT);
    if (earlier < 0 && errno != EFAULT)
        return -errno;
    return earlier > 0 ? earlier : size;
}
#else
/* The BSDs end a read before the next descriptors. */
static ssize_t next_read_size(int fd, void *buffer, size_t room)
{
    (void)fd, (void)buffer;
    return (ssize_t)room;
}
#endif

#ifndef MSG_CMSG_CLOEXEC
#define MSG_CMSG_CLOEXEC 0
#endif

struct arrival {
    size_t count;
    bool is_cut_short;
    int fds[sizeof(union control) / sizeof(int)];
};

static void unpack(const char *at, const char *end, struct arrival *arrival)
{
    for (int fd; at + sizeof fd <= end; at += sizeof fd) {
        memcpy(&fd, at, sizeof fd);
        if (!MSG_CMSG_CLOEXEC)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
        arrival->fds[arrival->count++] = fd = fd_off_stdio(fd);
        arrival->is_cut_short |= fd < 0;
    }
}

static ssize_t receive(int fd, struct msghdr *message, struct arrival *arrival)
{
    union control control;
    message->msg_control = &control;
    message->msg_controllen = sizeof control;
    ssize_t size = recvmsg(fd, message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    const char *end = control.bytes + message->msg_controllen;
    message->msg_control = NULL;
    message->msg_controllen = 0;
    if (size < 0) {
        /* With too many open, the BSDs drop the descriptors, and keep the bytes for the next read.
         */
        arrival->is_cut_short = errno == EMSGSIZE || errno == EMFILE;
        return arrival->is_cut_short ? -EAGAIN : -errno;
    }
    arrival->is_cut_short = message->msg_flags & MSG_CTRUNC;
    for (const char *at = control.bytes; at + CMSG_LEN(0) <= end;) {
        struct cmsghdr header;
        memcpy(&header, at, sizeof header);
        if (header.cmsg_len < CMSG_LEN(0))
            break;
        if (header.cmsg_level == SOL_SOCKET && header.cmsg_type == SCM_RIGHTS)
            unpack(at + CMSG_LEN(0),
                   header.cmsg_len < (size_t)(end - at) ? at + header.cmsg_len : end, arrival);
        at += CMSG_SPACE(header.cmsg_len - CMSG_LEN(0));
    }
    return size;
}

ssize_t eddy_passing_receive_data(int fd, struct msghdr *message)
{
    struct arrival arrival;
    arrival.count = 0;
    ssize_t size = receive(fd, message, &arrival);
    close_all(arrival.fds, arrival.count);
    return size;
}

static void raise_fds(eddy_stream *stream, struct arrival *arrival)
{
    bool timed = stream_handler_begin(stream, "stream fds", (eddy_any_fn)stream->handlers->fds);
    stream->handlers->fds(stream, arrival->fds, arrival->count, stream->arg);
    if (timed)
        eddy_handler_end(stream->group->loop);
}

void eddy_passing_read(eddy_stream *stream, struct chunk *chunk)
{
    struct arrival arrival;
    arrival.count = 0;
    arrival.is_cut_short = false;
    int fd = stream_fd(stream);
    struct iovec room = {chunk->data, chunk->room};
    struct msghdr message = {.msg_iov = &room, .msg_iovlen = 1};
    ssize_t size;
    if (!SIZED_FUNCTION(stream->handlers, fds)) {
        size = eddy_passing_receive_data(fd, &message);
    } else if ((size = next_read_size(fd, chunk->data, chunk->room)) > 0) {
        room.iov_len = (size_t)size;
        size = receive(fd, &message, &arrival);
    }
    if (!arrival.count && !arrival.is_cut_short) {
        descriptor_report_read(stream, chunk, size);
        return;
    }
    /* The bytes are the stream's first, so that they go along if the handler hands it over. */
    int error = arrival.is_cut_short
                    ? eddy_fail(EMFILE, "descriptors from the peer were lost: too many are open")
                    : eddy_stream_received_later(stream, chunk->data, (size_t)size);
    eddy_chunk_give(stream_cache(stream), chunk);
    if (error)
        eddy_stream_break(stream, error);
    else if (stream->input == INPUT_OPEN)
        raise_fds(stream, &arrival);
    close_all(arrival.fds, arrival.count);
}
