/* Making a stream of a descriptor that the program has. */
#include "descriptor.h"
#include "system.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same_file(const struct stat *status, int fd)
{
    struct stat other;
    return fstat(fd, &other) == 0 && other.st_dev == status->st_dev &&
           other.st_ino == status->st_ino;
}

static int check_access(int fd, unsigned directions, struct stat *status)
{
    if (!(directions & EDDY_STREAM_DUPLEX) ||
        directions & ~(unsigned)(EDDY_STREAM_DUPLEX | EDDY_STREAM_BORROW))
        return eddy_fail(EINVAL, "a stream's directions can't be %u", directions);
    int mode = fcntl(fd, F_GETFL);
    if (mode < 0 || fstat(fd, status) < 0)
        return eddy_fail_system(errno, "can't make a stream of fd %d", fd);
    if (directions & EDDY_STREAM_READ && (mode & O_ACCMODE) == O_WRONLY)
        return eddy_fail(EBADF, "fd %d isn't open for reading", fd);
    if (directions & EDDY_STREAM_WRITE && (mode & O_ACCMODE) == O_RDONLY)
        return eddy_fail(EBADF, "fd %d isn't open for writing", fd);
    return 0;
}

static int socket_option(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    return getsockopt(fd, SOL_SOCKET, name, &value, &size) < 0 ? -errno : value;
}

static eddy_stream *socket_stream(struct stream_group *group, struct descriptor descriptor)
{
    int fd = descriptor.fd, type = socket_option(fd, SO_TYPE);
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    if (type < 0 || getsockname(fd, (struct sockaddr *)&address, &size) < 0) {
        eddy_fail_system(errno, "can't make a stream of fd %d", fd);
        return NULL;
    }
    if (type != SOCK_STREAM) {
        eddy_fail(EPROTOTYPE,
                  "can't make a stream of fd %d: it is a socket for messages, whose boundaries a "
                  "stream would lose",
                  fd);
        return NULL;
    }
    if (address.ss_family == AF_INET || address.ss_family == AF_INET6)
        descriptor.flags |= SOCKET_IS_TCP;
    eddy_stream *stream =
        eddy_stream_new(group, &eddy_socket_transport, (union transport){.descriptor = descriptor});
    if (stream && descriptor.flags == (IS_ADOPTED | SOCKET_IS_TCP) &&
        !socket_option(fd, SO_KEEPALIVE))
        eddy_socket_keep_alive(fd, 0);
    return stream;
}

/* Filters are left out: they are the program's code, and what they use may have been cleaned up. */
static void send_at_exit(eddy_loop *loop, void *state)
{
    (void)loop;
    LIST_FOR_EACH (link, &(*(struct stream_group **)state)->streams) {
        eddy_stream *stream = OWNER_OF(link, eddy_stream, link);
        if (stream->ops->descriptor)
            eddy_output_send_last(stream);
    }
}

/* It is a layer of its own so that only the loops that print, or write files, pay for it. */
static bool write_out_at_exit(struct stream_group *group)
{
    static const eddy_layer layer = {
        .size = sizeof layer, .state_size = sizeof(struct stream_group *), .exiting = send_at_exit};
    struct stream_group **state = eddy_layer_state(group->loop, &layer);
    if (state)
        *state = group;
    return state != NULL;
}

eddy_stream *eddy_stream_open(eddy_loop *loop, int fd, unsigned directions,
                              const eddy_stream_handlers *handlers, void *arg)
{
    struct stream_layer *layer = eddy_stream_layer(loop);
    struct stat status = {0};
    if (!layer || eddy_stream_check_handlers(handlers) || check_access(fd, directions, &status))
        return eddy_fail_to_make("stream");
    struct descriptor descriptor = {fd, IS_ADOPTED |
                                            (directions & EDDY_STREAM_BORROW ? IS_BORROWED : 0U)};
    if (is_same_file(&status, STDOUT_FILENO) || is_same_file(&status, STDERR_FILENO))
        descriptor.flags |= IS_STANDARD_OUTPUT;
    bool is_file = S_ISREG(status.st_mode) || S_ISBLK(status.st_mode);
    if (directions & EDDY_STREAM_WRITE && (is_file || descriptor.flags & IS_STANDARD_OUTPUT) &&
        !write_out_at_exit(&layer->own))
        return eddy_fail_to_make("stream");
    eddy_stream *stream;
    if (S_ISSOCK(status.st_mode))
        stream = socket_stream(&layer->own, descriptor);
    else if (is_file)
        stream = eddy_file_stream(&layer->own, descriptor, &status);
    else
        stream = eddy_device_stream(&layer->own, descriptor, status.st_mode);
    if (!stream)
        return eddy_fail_to_make("stream");
    if (!(directions & EDDY_STREAM_READ))
        stream->input = INPUT_OVER;
    if (!(directions & EDDY_STREAM_WRITE))
        stream->output_state = OUTPUT_OVER;
    stream->arg = arg;
    if (handlers)
        eddy_stream_set_handlers(stream, handlers, arg);
    return stream;
}
