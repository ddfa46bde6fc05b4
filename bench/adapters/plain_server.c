/* The least that a server can do with only readiness: one recv() and one send() for a message. */
#include "gather.h"
#include "server.h"
#include "sockets.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

/* It lets the last bytes share a packet with the close. */
#ifdef MSG_MORE
#define AWAIT_CLOSE MSG_MORE
#else
#define AWAIT_CLOSE 0
#endif

/* Output that the kernel had no room for. */
struct unsent {
    size_t start, end;
    char bytes[];
};

struct connection {
    struct watch watch;
    struct unsent *unsent;
    int fd;
    bool finished;
};

static _Thread_local event_loop *loop;
static _Thread_local data_callback on_data;

static void serve(struct watch *watch, int fd);

IO_CALLBACK(on_ready, serve)

static size_t send_some(const struct connection *connection, const char *data, size_t size)
{
    int flags = MSG_DONTWAIT | (connection->finished ? AWAIT_CLOSE : 0);
    ssize_t sent = send(connection->fd, data, size, flags);
    if (sent < 0 && errno != EAGAIN)
        fail_system("send");
    return sent < 0 ? 0 : (size_t)sent;
}

static void keep(struct connection *connection, const char *data, size_t size)
{
    struct unsent kept = connection->unsent ? *connection->unsent : (struct unsent){0};
    if (!connection->unsent)
        watch_start_writing(loop, &connection->watch, on_ready);
    struct unsent *unsent = realloc(connection->unsent, sizeof kept + kept.end + size);
    if (!unsent)
        fail("out of memory");
    memcpy(unsent->bytes + kept.end, data, size);
    unsent->start = kept.start;
    unsent->end = kept.end + size;
    connection->unsent = unsent;
}

static void send_kept(struct connection *connection)
{
    struct unsent *unsent = connection->unsent;
    unsent->start +=
        send_some(connection, unsent->bytes + unsent->start, unsent->end - unsent->start);
    if (unsent->start < unsent->end)
        return;
    free(unsent);
    connection->unsent = NULL;
    watch_stop_writing(loop, &connection->watch, on_ready);
}

void connection_write(struct connection *connection, const char *data, size_t size, bool more)
{
    if (!gather(&data, &size, more))
        return;
    size_t sent = connection->unsent ? 0 : send_some(connection, data, size);
    if (sent < size)
        keep(connection, data + sent, size - sent);
}

void connection_finish(struct connection *connection, const char *data, size_t size)
{
    connection->finished = true;
    connection_write(connection, data, size, false);
}

static void serve(struct watch *watch, int fd)
{
    static _Thread_local char input[READ_SIZE];
    struct connection *connection = (struct connection *)watch;
    if (connection->unsent)
        send_kept(connection);
    ssize_t size = recv(fd, input, sizeof input, MSG_DONTWAIT);
    if (size > 0)
        on_data(connection, input, (size_t)size);
    else if (size == 0 || errno != EAGAIN)
        connection->finished = true;
    if (connection->finished && !connection->unsent) {
        watch_close(loop, watch);
        free(connection);
    }
}

static void take_connection(struct watch *listener, int listener_fd)
{
    (void)listener;
    int fd = accept(listener_fd, NULL, NULL);
    if (fd < 0)
        fail_system("accept");
    struct connection *connection = allocate(1, sizeof *connection);
    connection->fd = fd;
    watch_init(loop, &connection->watch, fd, on_ready);
    watch_start_reading(loop, &connection->watch, on_ready);
}

IO_CALLBACK(on_connection, take_connection)

uint16_t server_open(event_loop *server_loop, data_callback fn)
{
    static _Thread_local struct watch watch;
    loop = server_loop;
    on_data = fn;
    struct listener listener = open_listener();
    watch_init(loop, &watch, listener.fd, on_connection);
    watch_start_reading(loop, &watch, on_connection);
    return listener.port;
}

/* Connections may be open at exit, known only to epoll, where LeakSanitizer can't look. */
const char *__lsan_default_suppressions(void);

const char *__lsan_default_suppressions(void)
{
    return "leak:take_connection";
}

const char *__lsan_default_options(void);

const char *__lsan_default_options(void)
{
    return "print_suppressions=0";
}
