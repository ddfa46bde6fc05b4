#include "rig.h"

#include <poll.h>

int numbered_fd(int number)
{
    int ends[2];
    CHECK_OK(pipe(ends));
    CHECK_EQ(write(ends[1], &number, sizeof number), sizeof number);
    close(ends[1]);
    return ends[0];
}

int number_of(int fd)
{
    int number;
    CHECK_EQ(read(fd, &number, sizeof number), sizeof number);
    return number;
}

void send_with_fd(int socket, const char *text, int number)
{
    int fd = numbered_fd(number);
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fd)];
    } control;
    memset(&control, 0, sizeof control);
    control.header.cmsg_len = CMSG_LEN(sizeof fd);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof fd);
    struct msghdr message = {.msg_iov = &(struct iovec){label(text), strlen(text)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    CHECK_EQ(sendmsg(socket, &message, 0), strlen(text));
    close(fd);
}

static void trace_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream, (void)arg;
    trace("%.*s", (int)size, data);
}

static void trace_fds(eddy_stream *stream, int *fds, size_t count, void *arg)
{
    (void)stream, (void)arg;
    for (size_t i = 0; i < count; i++)
        trace("fd%d", number_of(fds[i]));
}

static void trace_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream, (void)error, (void)message, (void)arg;
    trace("error");
}

static void trace_close(eddy_stream *stream, void *arg)
{
    (void)stream, (void)arg;
    trace("close");
}

const eddy_stream_handlers tracing = {.size = sizeof tracing,
                                      .data = trace_data,
                                      .fds = trace_fds,
                                      .error = trace_error,
                                      .close = trace_close};

int socket_option(int fd, int level, int name)
{
    int value;
    socklen_t size = sizeof value;
    CHECK_OK(getsockopt(fd, level, name, &value, &size));
    return value;
}

int connect_plainly(const char *address)
{
    eddy_address target;
    CHECK_OK(eddy_address_parse(&target, address));
    int fd = socket(target.any.sa_family, SOCK_STREAM, 0);
    CHECK_OK(connect(fd, &target.any, target.length));
    return fd;
}

const char *next_text(eddy_loop *loop, int fd)
{
    while (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) != 1)
        CHECK_GE(eddy_tick(loop, EDDY_MS(1)), 0);
    static char text[4096];
    ssize_t size = read(fd, text, sizeof text - 1);
    CHECK_GE(size, 0);
    text[size] = '\0';
    return text;
}

void echo_back(eddy_stream *stream, void *arg)
{
    (void)arg;
    CHECK_OK(eddy_stream_pipe(stream, stream, 0));
}
