/* The socket server: accepting connections, backing off when that fails, and closing. */
#include "server.h"

#include "binding.h"

#include "base/array.h"
#include "transport/descriptor.h"
#include "transport/system.h"

#include <eddy/clock.h>
#include <eddy/embed.h>
#include <eddy/server.h>

#include <unistd.h>

#define RETRY_DELAY EDDY_MS(100)
/* At the limit, each connection that closes lets one in before accepting fails again. */
#define QUIET_TIME EDDY_SEC(1)

enum {
    LARGEST_BURST = 64,
    STEADY_TURNS = 16,
    /* More than any backlog, so that only connections that keep coming are left out. */
    LAST_BURST = 65536,
};

enum server_state {
    SERVER_LISTENING,
    /* It takes what is in the backlog in the next I/O phase, and then stops listening. */
    SERVER_TAKING_LAST,
    /* Its `close` waits for handshakes or, in a shutdown, for every connection. */
    SERVER_DRAINING,
    SERVER_CLOSING,
    /* Unseen, it stays while connections point to it. */
    SERVER_CLOSED,
};

struct added_filter {
    const eddy_filter_ops *ops;
    void *arg;
    void (*release)(void *arg);
};

struct server_layer {
    list_link servers;
    /* Those with something to do in the I/O phase, and in the close phase. */
    list_link due, closing;
};

struct eddy_server {
    struct stream_group group;
    struct server_layer *layer;
    list_link link, due_link;
    enum server_state state;
    /* NULL after the `close` event. */
    eddy_emitter *emitter;
    eddy_event *connection_event;
    struct {
        eddy_connection_fn on_connection;
        eddy_server_close_fn on_close;
        void *arg;
    } owner;
    struct added_filter *filters;
    size_t filter_count, filter_capacity;
    struct binding binding;
    eddy_server_options options;
    size_t handshakes;
    eddy_timer retry_timer, deadline_timer;
    eddy_ns deadline;
    /* A failure to watch the socket, to be handled in the I/O phase. */
    int noted_error;
    /* Until when another failure counts as part of the one that was reported. */
    eddy_ns quiet_until;
    /* How many connections to accept in one turn, and for how many turns to keep to that. */
    unsigned burst, steady_turns;
    bool is_paused, is_backing_off, is_shutting_down, is_forked, has_reader, error_reported,
        retry_is_work;
};

static bool listener_readable(eddy_loop *loop, int fd, void *arg);

static void make_due(eddy_server *server)
{
    bool is_closing = server->state >= SERVER_DRAINING;
    list_remove(&server->due_link);
    list_append(is_closing ? &server->layer->closing : &server->layer->due, &server->due_link);
    eddy_request_phases(server->group.loop, is_closing ? EDDY_PHASE_CLOSE : EDDY_PHASE_IO);
}

/* Accepting. */

static bool has_room(const eddy_server *server)
{
    size_t most = server->options.max_connections;
    /* What is left in the backlog then can't wait for a better time: it is reset. */
    if (server->state != SERVER_LISTENING)
        return server->state == SERVER_TAKING_LAST;
    return !server->is_paused && !server->is_backing_off && (!most || server->group.count < most);
}

/* Starts or stops accepting, to match the server's state. */
static int update(eddy_server *server)
{
    eddy_loop *loop = server->group.loop;
    bool retry_is_work =
        server->is_backing_off && !server->is_paused && server->state == SERVER_LISTENING;
    if (retry_is_work != server->retry_is_work)
        eddy_count_pending(loop, EDDY_PENDING_OBJECT, retry_is_work ? 1 : -1);
    server->retry_is_work = retry_is_work;

    bool wanted = has_room(server);
    if (wanted == server->has_reader)
        return 0;
    int error = 0;
    if (wanted)
        error = eddy_add_reader(loop, server->binding.fd, listener_readable, server);
    else
        eddy_remove_reader(loop, server->binding.fd);
    server->has_reader = wanted && !error;
    return error;
}

/* As update(), but a failure is emitted and retried later. */
static void adjust(eddy_server *server)
{
    int error = update(server);
    if (error) {
        server->noted_error = error;
        make_due(server);
    }
}

static void stop_backing_off(eddy_server *server)
{
    eddy_cancel_timer(server->group.loop, server->retry_timer);
    server->retry_timer = 0;
    server->is_backing_off = false;
    adjust(server);
}

static void retry(eddy_loop *loop, eddy_timer timer, void *server)
{
    (void)loop;
    (void)timer;
    stop_backing_off(server);
}

/* The listener stays readable, so trying again at once would spin. */
static void back_off(eddy_server *server, int error)
{
    eddy_loop *loop = server->group.loop;
    eddy_ns now = eddy_now(loop);
    server->is_backing_off = true;
    if (!server->retry_timer)
        server->retry_timer = eddy_add_timer(loop, RETRY_DELAY, retry, server);
    /* With no memory even for a timer, the next trim is the time to try. */
    if (!eddy_reference_timer(loop, server->retry_timer, false))
        eddy_request_trim(loop);
    update(server);
    bool is_news = !server->error_reported && now >= server->quiet_until;
    server->error_reported = true;
    server->quiet_until = now + QUIET_TIME;
    if (!is_news)
        return;
    eddy_fail_system(-error, "can't accept on %s", server->binding.text);
    char message[2 * EDDY_ADDRESS_SIZE];
    snprintf(message, sizeof message, "%s", eddy_last_error());
    eddy_server_error payload = {sizeof payload, server, error, message, NULL};
    eddy_emit(server->emitter, "error", &payload);
}

static void emit_connection(eddy_server *server, eddy_stream *stream)
{
    if (server->owner.on_connection)
        server->owner.on_connection(stream, server->owner.arg);
    if (!eddy_event_emit(server->connection_event, stream) && !server->owner.on_connection)
        eddy_stream_close(stream);
}

static void end_handshake(eddy_server *server)
{
    if (!--server->handshakes && server->state >= SERVER_DRAINING)
        make_due(server);
}

static void on_handshake_done(eddy_stream *stream, void *server)
{
    end_handshake(server);
    eddy_stream_clear_handlers(stream);
    emit_connection(server, stream);
}

static void on_handshake_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    eddy_server *server = arg;
    eddy_server_error payload = {sizeof payload, server, error, message, stream};
    if (server->state < SERVER_CLOSING)
        eddy_emit(server->emitter, "handshake_error", &payload);
}

static void on_handshake_close(eddy_stream *stream, void *server)
{
    (void)stream;
    end_handshake(server);
}

static const eddy_stream_handlers handshake_handlers = {
    .size = sizeof handshake_handlers,
    .connect = on_handshake_done,
    .error = on_handshake_error,
    .close = on_handshake_close,
};

/* On macOS, a connection doesn't get its keep-alive times from the listening socket. */
#ifdef __APPLE__
#define ACCEPT_KEEPS_OPTIONS false
#else
#define ACCEPT_KEEPS_OPTIONS true
#endif

/* An inherited socket hasn't been given the options that its connections would inherit. */
static void configure_connection(const eddy_server *server, int fd)
{
    if (eddy_address_is_ip(&server->binding.address) && !server->options.nagle)
        eddy_socket_no_delay(fd);
    eddy_socket_configure(fd, server->binding.address.any.sa_family, server->options.keep_alive,
                          server->options.send_buffer, server->options.receive_buffer);
}

static void take_connection(eddy_server *server, int fd)
{
    struct descriptor descriptor = {fd, eddy_address_is_ip(&server->binding.address) ? SOCKET_IS_TCP
                                                                                     : 0U};
    eddy_stream *stream = eddy_stream_new(&server->group, &eddy_socket_transport,
                                          (union transport){.descriptor = descriptor});
    if (!stream) {
        eddy_socket_reset(fd);
        close(fd);
        back_off(server, -ENOMEM);
        return;
    }
    server->error_reported = false;
    if (server->binding.inherited || !ACCEPT_KEEPS_OPTIONS)
        configure_connection(server, fd);
    for (size_t i = 0; i < server->filter_count && !stream_is_closing(stream); i++)
        eddy_stream_push_filter(stream, server->filters[i].ops, server->filters[i].arg);
    if (stream->phase == PHASE_OPEN) {
        emit_connection(server, stream);
    } else {
        server->handshakes++;
        eddy_stream_claim(stream, &handshake_handlers, server);
    }
}

/* The failures that belong to one connection, which Linux's accept() passes on. */
static bool is_passing(int error)
{
    static const int passing[] = {EINTR,    ECONNABORTED, ECONNRESET,   EPROTO,    ENOPROTOOPT,
                                  ENETDOWN, ENETUNREACH,  EHOSTUNREACH, EHOSTDOWN, ETIMEDOUT};
    for (size_t i = 0; i < sizeof passing / sizeof *passing; i++)
        if (error == -passing[i])
            return true;
    return false;
}

/* Returns how many turns it had before the backlog was empty, or `most`. */
static unsigned accept_some(eddy_server *server, unsigned most)
{
    for (unsigned turn = 0; turn < most && has_room(server); turn++) {
        int result = eddy_socket_accept(server->binding.fd);
        if (result >= 0) {
            take_connection(server, result);
        } else if (!is_passing(result)) {
            if (result != -EAGAIN)
                back_off(server, result);
            return turn;
        }
    }
    return most;
}

/*
 * An accept() that finds nothing costs nearly as much as one that succeeds. So the burst grows only
 * while the backlog keeps up with it, and after a miss it stays put for some turns.
 */
static bool listener_readable(eddy_loop *loop, int fd, void *arg)
{
    (void)loop;
    (void)fd;
    eddy_server *server = arg;
    unsigned taken = accept_some(server, server->burst);
    if (taken < server->burst) {
        server->burst = taken ? taken : 1;
        server->steady_turns = STEADY_TURNS;
    } else if (server->steady_turns) {
        server->steady_turns--;
    } else if (server->burst < LARGEST_BURST) {
        server->burst *= 2;
    }
    adjust(server);
    return true;
}

void eddy_server_pause(eddy_server *server)
{
    if (!server)
        return;
    server->is_paused = true;
    adjust(server);
}

void eddy_server_resume(eddy_server *server)
{
    if (!server)
        return;
    server->is_paused = false;
    adjust(server);
}

/* Closing. */

static void on_leave(struct stream_group *group)
{
    eddy_server *server = OWNER_OF(group, eddy_server, group);
    if (server->state <= SERVER_TAKING_LAST)
        stop_backing_off(server);
    else if (!group->count)
        make_due(server);
}

static void stop_listening(eddy_server *server, enum server_state next)
{
    server->state = next;
    stop_backing_off(server);
    eddy_binding_close(&server->binding);
    make_due(server);
}

static void for_each_stream(eddy_server *server, eddy_connection_fn fn, void *arg,
                            bool in_handshake)
{
    list_link *head = &server->group.streams;
    for (list_link *link = head->previous; link != head; link = link->previous) {
        eddy_stream *stream = OWNER_OF(link, eddy_stream, link);
        if (!stream_is_closing(stream) && (stream->handlers == &handshake_handlers) == in_handshake)
            fn(stream, arg);
    }
}

static void cut_off(eddy_stream *stream, void *arg)
{
    (void)arg;
    eddy_stream_break(stream, eddy_fail(ECANCELED, "the server has shut down"));
}

void eddy_server_close(eddy_server *server)
{
    if (!server || server->state >= SERVER_CLOSING)
        return;
    stop_listening(server, SERVER_CLOSING);
    if (server->handshakes)
        for_each_stream(server, cut_off, NULL, true);
    if (server->is_shutting_down)
        for_each_stream(server, cut_off, NULL, false);
}

void eddy_server_close_when_accepted(eddy_server *server)
{
    if (!server || server->state != SERVER_LISTENING)
        return;
    /* What waits on a socket that another process has too is that one's to take. */
    if (server->binding.inherited || server->is_forked ||
        eddy_loop_is_inherited(server->group.loop)) {
        stop_listening(server, SERVER_DRAINING);
        return;
    }
    server->state = SERVER_TAKING_LAST;
    make_due(server);
}

static void deadline_passed(eddy_loop *loop, eddy_timer timer, void *server)
{
    (void)loop;
    (void)timer;
    eddy_server_close(server);
}

void eddy_server_shutdown(eddy_server *server, eddy_ns grace)
{
    if (!server || server->state >= SERVER_CLOSING)
        return;
    eddy_loop *loop = server->group.loop;
    eddy_ns now = eddy_now(loop);
    server->is_shutting_down = true;
    eddy_server_close_when_accepted(server);
    if (grace >= server->deadline - now)
        return;
    server->deadline = now + grace;
    if (grace <= 0 ||
        (!eddy_restart_timer(loop, server->deadline_timer, grace) &&
         !(server->deadline_timer = eddy_add_time_limit(loop, grace, deadline_passed, server))))
        eddy_server_close(server);
}

static void let_go(eddy_server *server)
{
    eddy_emitter_free(server->emitter);
    server->emitter = NULL;
    server->connection_event = NULL;
    for (size_t i = 0; i < server->filter_count; i++)
        if (server->filters[i].release)
            server->filters[i].release(server->filters[i].arg);
    server->filter_count = 0;
}

static void free_server(eddy_server *server)
{
    list_remove(&server->group.link);
    list_remove(&server->link);
    list_remove(&server->due_link);
    eddy_free(server->filters);
    eddy_free(server);
}

static void finish_closing(eddy_server *server)
{
    if (server->handshakes || (server->is_shutting_down && server->group.count))
        return;
    if (server->state != SERVER_CLOSED) {
        server->state = SERVER_CLOSED;
        eddy_cancel_timer(server->group.loop, server->deadline_timer);
        eddy_emit(server->emitter, "close", server);
        if (server->owner.on_close)
            server->owner.on_close(server, server->owner.arg);
        let_go(server);
    }
    if (!server->group.count)
        free_server(server);
}

static void serve(eddy_server *server)
{
    int error = server->noted_error;
    server->noted_error = 0;
    if (server->state == SERVER_TAKING_LAST)
        accept_some(server, LAST_BURST);
    if (server->state == SERVER_TAKING_LAST)
        stop_listening(server, SERVER_DRAINING);
    else if (error && server->state == SERVER_LISTENING)
        back_off(server, error);
}

/* The servers' place in their loop. */

static void run_due(list_link *list, void (*act)(eddy_server *server))
{
    list_link due;
    list_move(&due, list);
    while (!list_is_empty(&due))
        act(OWNER_OF(list_shift(&due), eddy_server, due_link));
}

static void io_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    run_due(&((struct server_layer *)state)->due, serve);
}

static void close_phase(eddy_loop *loop, void *state)
{
    (void)loop;
    run_due(&((struct server_layer *)state)->closing, finish_closing);
}

#define FOR_EACH_SERVER(link, state)                                                               \
    LIST_FOR_EACH (link, &((struct server_layer *)(state))->servers)

static void restart(eddy_loop *loop, void *state, bool forked)
{
    (void)loop;
    if (forked)
        FOR_EACH_SERVER (link, state)
            OWNER_OF(link, eddy_server, link)->is_forked = true;
}

static bool trim(eddy_loop *loop, void *state)
{
    (void)loop;
    FOR_EACH_SERVER (link, state) {
        eddy_server *server = OWNER_OF(link, eddy_server, link);
        if (server->is_backing_off && !server->retry_timer)
            stop_backing_off(server);
    }
    return false;
}

static void shut_down(eddy_loop *loop, void *state)
{
    (void)loop;
    FOR_EACH_SERVER (link, state)
        eddy_server_close(OWNER_OF(link, eddy_server, link));
}

static void dump(eddy_loop *loop, void *state, FILE *out)
{
    (void)loop;
    FOR_EACH_SERVER (link, state) {
        const eddy_server *server = OWNER_OF(link, eddy_server, link);
        if (server->state >= SERVER_CLOSING)
            continue;
        char name[256];
        eddy_any_fn fn = eddy_first_listener(server->emitter, "connection");
        fn = fn ? fn : (eddy_any_fn)server->owner.on_connection;
        const char *doing = server->state != SERVER_LISTENING ? "closing"
                            : server->is_paused               ? "paused"
                                                              : "listening";
        fprintf(out, "server fd %d (%s on %s, %zu connections): %s\n", server->binding.fd, doing,
                server->binding.text, server->group.count,
                fn ? eddy_function_name(fn, name, sizeof name) : "no listener");
    }
}

static struct server_layer *server_layer(eddy_loop *loop)
{
    static const eddy_layer operations = {
        .size = sizeof operations,
        .state_size = sizeof(struct server_layer),
        .io = io_phase,
        .close = close_phase,
        .restarted = restart,
        .dump = dump,
        .shutdown = shut_down,
        .trim = trim,
    };
    struct server_layer *layer = eddy_layer_state(loop, &operations);
    if (layer && !layer->servers.next) {
        list_init(&layer->servers);
        list_init(&layer->due);
        list_init(&layer->closing);
    }
    return layer;
}

/* Making a server. */

/* Accepted sockets inherit these, which saves calls for each. */
static int prepare_socket(int fd, int family, const void *arg)
{
    const eddy_server_options *options = arg;
    return eddy_socket_configure(fd, family, options->keep_alive, options->send_buffer,
                                 options->receive_buffer);
}

static int start(eddy_server *server, const char *address, int fd)
{
    const eddy_server_options *options = &server->options;
    struct binding_options binding = {
        .type = SOCK_STREAM,
        .backlog = options->backlog,
        .mode = options->mode,
        .reuse_port = options->reuse_port,
        .ipv6_only = options->ipv6_only,
        .nagle = options->nagle,
        .prepare = prepare_socket,
        .arg = options,
    };
    int error = fd == -1 ? eddy_binding_open(&server->binding, address, &binding)
                         : eddy_binding_adopt(&server->binding, fd, SOCK_STREAM);
    if (error)
        return error;
    /* accept() has no flag against waiting, and another process may take the connection first. */
    if (server->binding.inherited && (error = eddy_set_nonblocking(server->binding.fd)))
        eddy_fail_system(-error, "can't make it non-blocking");
    if (!error && !(error = update(server)))
        return 0;
    eddy_binding_undo(&server->binding);
    return eddy_fail(-error, "can't listen on %s: %s", server->binding.text, eddy_last_error());
}

static eddy_server *make_server(eddy_loop *loop, const char *address, int fd,
                                const eddy_server_options *options)
{
    struct stream_layer *streams = eddy_stream_layer(loop);
    struct server_layer *layer = streams ? server_layer(loop) : NULL;
    eddy_server *server = layer ? eddy_alloc(sizeof *server) : NULL;
    if (!server)
        return eddy_fail_to_make("socket server");
    *server = (eddy_server){
        .layer = layer, .burst = 1, .deadline = EDDY_FOREVER, .emitter = eddy_emitter_new()};
    eddy_stream_group_init(&server->group, streams);
    server->group.on_leave = on_leave;
    list_init(&server->due_link);
    list_append(&layer->servers, &server->link);
    eddy_emitter_set_loop(server->emitter, loop);
    if (server->emitter &&
        (server->connection_event = eddy_emitter_event(server->emitter, "connection")) &&
        !eddy_copy_sized(&server->options, sizeof server->options, options,
                         "eddy_server_options") &&
        !start(server, address, fd))
        return server;
    let_go(server);
    free_server(server);
    return eddy_fail_to_make("socket server");
}

eddy_server *eddy_listen(eddy_loop *loop, const char *address, const eddy_server_options *options)
{
    return make_server(loop, address, -1, options);
}

eddy_server *eddy_listen_fd(eddy_loop *loop, int fd, const eddy_server_options *options)
{
    if (!loop || fd >= 0)
        return make_server(loop, NULL, fd, options);
    eddy_fail(EBADF, "can't listen on fd %d: no descriptor is negative", fd);
    return eddy_fail_to_make("socket server");
}

static int check_open(const eddy_server *server)
{
    if (!server)
        return eddy_fail_null("socket server");
    return server->state >= SERVER_DRAINING ? eddy_fail(EPIPE, "the socket server is closed") : 0;
}

int eddy_server_claim(eddy_server *server, eddy_connection_fn on_connection,
                      eddy_server_close_fn on_close, void *arg)
{
    int error = check_open(server);
    if (error)
        return error;
    if (!on_connection)
        return eddy_fail(EINVAL, "a server's owner needs a function for its connections");
    if (server->owner.on_connection)
        return eddy_fail(EBUSY, "the socket server on %s has an owner already",
                         server->binding.text);
    server->owner.on_connection = on_connection;
    server->owner.on_close = on_close;
    server->owner.arg = arg;
    return 0;
}

int eddy_server_add_filter(eddy_server *server, const eddy_filter_ops *ops, void *arg,
                           void (*release)(void *arg))
{
    int error = check_open(server);
    if (!error)
        error = eddy_filter_check_ops(ops);
    if (!error &&
        !ARRAY_RESERVE(server->filters, server->filter_capacity, server->filter_count + 1))
        error = -ENOMEM;
    if (!error)
        server->filters[server->filter_count++] = (struct added_filter){ops, arg, release};
    else if (release)
        release(arg);
    return error;
}

/* Facts. */

eddy_emitter *eddy_server_emitter(eddy_server *server)
{
    if (server)
        return server->emitter;
    eddy_fail_null("socket server");
    return eddy_fail_to_make("emitter");
}

size_t eddy_server_connections(const eddy_server *server)
{
    return server ? server->group.count : 0;
}

void eddy_server_each_connection(eddy_server *server, eddy_connection_fn fn, void *arg)
{
    if (server && fn)
        for_each_stream(server, fn, arg, false);
}

const char *eddy_server_address(const eddy_server *server)
{
    return server ? server->binding.text : "";
}

int eddy_server_port(const eddy_server *server)
{
    return server ? eddy_address_port(&server->binding.address) : 0;
}

int eddy_server_fd(const eddy_server *server)
{
    return server ? eddy_binding_expose(&server->binding) : -1;
}

int eddy_server_socket(const eddy_server *server)
{
    return server->binding.fd;
}

eddy_loop *eddy_server_loop(const eddy_server *server)
{
    if (server)
        return server->group.loop;
    eddy_fail_null("socket server");
    return eddy_fail_to_make("loop");
}
