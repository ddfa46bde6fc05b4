/*
 * The transport for pipes, terminals and other devices.
 *
 * O_NONBLOCK belongs to the open file, which a shell or a neighbour in a pipeline may share, so it
 * is never changed. Each device gets the first way of not waiting that works for it.
 */
#include "descriptor.h"
#include "system.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* What a terminal that polls as writable is sure to take. */
    TERMINAL_ROOM = 128,
    MOST_CAREFUL_BYTES = 64 * 1024,
};

enum method {
    /* A flag on each call says not to wait. */
    BY_FLAG,
    /* `own_fd` is another opening of the same pipe or terminal. */
    BY_OWN_FD,
    /* Unless the descriptor is non-blocking, ask poll() first, and write no more than must fit. */
    BY_POLLING,
};

struct device {
    struct descriptor descriptor;
    enum method method;
    int own_fd;
    bool is_pipe, is_terminal;
    /* No flag keeps a write from raising SIGPIPE, so the signal is blocked for each. */
    bool blocks_sigpipe;
    bool was_blocking;
};

static struct device *device_of(const eddy_stream *stream)
{
    return stream->transport.context;
}

/* Asking poll() first is right in either mode, so one that was found blocking isn't asked again. */
static bool must_poll(struct device *device)
{
    if (device->method == BY_POLLING && !device->was_blocking)
        device->was_blocking = !eddy_is_nonblocking(device->own_fd);
    return device->was_blocking;
}

static void choose_another_method(struct device *device)
{
    int fd = device->descriptor.fd, mode = fcntl(fd, F_GETFL);
    /* The mode of a standard descriptor may be changed at any time, by whoever shares it. */
    bool is_worth_it = mode >= 0 && (device->is_pipe || device->is_terminal) &&
                       (!(mode & O_NONBLOCK) || fd <= STDERR_FILENO);
    int own_fd = is_worth_it ? eddy_reopen_nonblocking(fd, mode & O_ACCMODE) : -1;
    device->method = own_fd < 0 ? BY_POLLING : BY_OWN_FD;
    if (own_fd >= 0)
        device->own_fd = own_fd;
}

static ssize_t read_once(struct device *device, char *buffer, size_t size)
{
    if (device->method == BY_FLAG) {
        ssize_t result = eddy_read_now(device->own_fd, buffer, size);
        if (result != -ENOTSUP)
            return result;
        choose_another_method(device);
    }
    if (must_poll(device) && !eddy_descriptor_events(device->own_fd, POLLIN))
        return -EAGAIN;
    ssize_t result = read(device->own_fd, buffer, size);
    return result < 0 ? -errno : result;
}

static bool stream_readable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    (void)fd;
    eddy_stream *stream = arg;
    if (!descriptor_may_read(stream, &device_of(stream)->descriptor))
        return true;
    struct chunk *chunk = descriptor_read_buffer(stream);
    if (chunk) {
        ssize_t result = read_once(device_of(stream), chunk->data, chunk->room);
        /* Linux's way of saying that the other side of a pseudo-terminal has closed. */
        descriptor_report_read(stream, chunk,
                               result == -EIO && device_of(stream)->is_terminal ? 0 : result);
    }
    return true;
}

static int set_reading(eddy_stream *stream, bool reading)
{
    return eddy_descriptor_set_reading(stream, &device_of(stream)->descriptor, reading,
                                       stream_readable);
}

static ssize_t write_quietly(struct device *device, const struct iovec *pieces, size_t count)
{
    int fd = device->own_fd;
    bool now = device->method == BY_FLAG;
    ssize_t result;
    /* A terminal raises no SIGPIPE. */
    if (device->is_terminal && !now) {
        result = count == 1 ? write(fd, pieces->iov_base, pieces->iov_len)
                            : writev(fd, pieces, (int)count);
        return result < 0 ? -errno : result;
    }
    result = device->blocks_sigpipe ? -ENOTSUP : eddy_writev_no_signal(fd, pieces, count, now);
    if (result != -ENOTSUP)
        return result;
    result = (now ? eddy_quiet_writev_now : eddy_quiet_writev)(fd, pieces, count);
    device->blocks_sigpipe = result != -ENOTSUP;
    return result;
}

static ssize_t write_carefully(struct device *device, const struct iovec *pieces, size_t count)
{
    size_t room = device->is_pipe ? PIPE_BUF : TERMINAL_ROOM, done = 0, offset = 0;
    for (size_t i = 0; i < count && done < MOST_CAREFUL_BYTES;) {
        int events = eddy_descriptor_events(device->own_fd, POLLOUT);
        size_t rest = pieces[i].iov_len - offset;
        struct iovec part = {(char *)pieces[i].iov_base + offset, rest < room ? rest : room};
        ssize_t result = events & (POLLHUP | POLLERR) ? -EPIPE
                         : events                     ? write_quietly(device, &part, 1)
                                                      : -EAGAIN;
        if (result <= 0)
            return done ? (ssize_t)done : result;
        done += (size_t)result;
        offset += (size_t)result;
        if (offset == pieces[i].iov_len) {
            offset = 0;
            i++;
        }
    }
    return (ssize_t)done;
}

static ssize_t write_once(struct device *device, const struct iovec *pieces, size_t count)
{
    if (device->method == BY_FLAG) {
        ssize_t result = write_quietly(device, pieces, count);
        if (result != -ENOTSUP)
            return result;
        choose_another_method(device);
    }
    if (device->method == BY_POLLING && !eddy_is_nonblocking(device->own_fd))
        return write_carefully(device, pieces, count);
    return write_quietly(device, pieces, count);
}

static ssize_t send_pieces(eddy_stream *stream, const struct iovec *pieces, size_t count,
                           enum send_sequel sequel)
{
    (void)sequel;
    struct device *device = device_of(stream);
    ssize_t result;
    do
        result = write_once(device, pieces, count);
    while (result == -EINTR);
    /* A pseudo-terminal whose other side has closed stays full, and says that it is ready. */
    if (result == -EAGAIN && device->is_terminal &&
        eddy_descriptor_events(device->descriptor.fd, POLLOUT) & POLLHUP)
        return -EPIPE;
    return result ? result : -EAGAIN;
}

static int await_room(eddy_stream *stream, bool waiting)
{
    return eddy_descriptor_await_room(stream, &device_of(stream)->descriptor, waiting);
}

static int end_output(eddy_stream *stream)
{
    (void)stream;
    return END_BY_CLOSING;
}

static uint64_t ask(const eddy_stream *stream, enum question question)
{
    const struct device *device = device_of(stream);
    int fd = device->descriptor.fd;
    switch (question) {
    case ASK_POLL:
        return eddy_descriptor_poll(fd);
    case ASK_ARRIVED:
        return eddy_bytes_arrived(fd);
    case ASK_IN_FLIGHT:
        /* Both ends of a pipe can ask how much it holds. */
        return device->is_pipe && stream->output_state != OUTPUT_OVER ? eddy_bytes_arrived(fd) : 0;
    default:
        return 0;
    }
}

static int fd_of(const eddy_stream *stream)
{
    return device_of(stream)->descriptor.fd;
}

static struct descriptor *descriptor_of(eddy_stream *stream)
{
    return &device_of(stream)->descriptor;
}

static bool flush(eddy_stream *stream)
{
    return eddy_descriptor_flush(stream, &device_of(stream)->descriptor);
}

static void update(eddy_stream *stream)
{
    eddy_descriptor_update(stream, &device_of(stream)->descriptor);
}

static void close_device(eddy_stream *stream, bool is_cut)
{
    (void)is_cut;
    struct device *device = device_of(stream);
    if (device->own_fd != device->descriptor.fd)
        close(device->own_fd);
    eddy_descriptor_close(stream, &device->descriptor);
    eddy_free(device);
}

eddy_stream *eddy_device_stream(struct stream_group *group, struct descriptor descriptor,
                                mode_t mode)
{
    static const struct transport_ops device_transport = {
        .set_reading = set_reading,
        .send = send_pieces,
        .await_room = await_room,
        .end_output = end_output,
        .ask = ask,
        .close = close_device,
        .fd = fd_of,
        .descriptor = descriptor_of,
        .flush = flush,
        .update = update,
    };
    struct device *device = eddy_alloc(sizeof *device);
    if (!device)
        return NULL;
    *device = (struct device){.descriptor = descriptor,
                              .own_fd = descriptor.fd,
                              .is_pipe = S_ISFIFO(mode),
                              .is_terminal = S_ISCHR(mode) && isatty(descriptor.fd),
                              .method = BY_FLAG};
    eddy_stream *stream =
        eddy_stream_new(group, &device_transport, (union transport){.context = device});
    if (!stream)
        eddy_free(device);
    return stream;
}
