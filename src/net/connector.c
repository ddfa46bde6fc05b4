/* Outgoing connections: a race between a name's addresses, as RFC 8305 describes. */
#include "resolver.h"

#include "transport/descriptor.h"
#include "transport/system.h"

#include <eddy/connector.h>

#include <unistd.h>

#define DEFAULT_TIMEOUT       EDDY_SEC(30)
#define DEFAULT_ATTEMPT_DELAY EDDY_MS(250)
#define LEAST_ATTEMPT_DELAY   EDDY_MS(10)
/* How long an IPv4 answer waits for the IPv6 one. */
#define RESOLUTION_DELAY    EDDY_MS(50)
#define FIRST_BACKLOG_DELAY EDDY_MS(1)

enum {
    IPV6,
    IPV4,
    FAMILIES,
};

struct connector {
    eddy_loop *loop;
    eddy_stream *stream;
    eddy_connect_options options;
    struct endpoint endpoint;
    /* Where to connect from. Its length is 0 for anywhere. */
    eddy_address local;
    struct {
        eddy_lookup lookup;
        size_t tried;
        struct answer answer;
    } families[FAMILIES];
    unsigned next_family;
    /* `pace` is 0 when the next attempt may start at once. */
    eddy_timer deadline, pace;
    /* The last wait for room in a Unix socket's backlog. */
    eddy_ns backlog_delay;
    int attempts[FAMILIES * MOST_ADDRESSES];
    size_t attempt_count;
    /* Why the last attempt failed, or 0 if none has been made. */
    int error;
};

static void try_next(struct connector *connector);

/* While it connects, the connector is its stream's transport: one that moves no bytes. */

static struct connector *connector_of(const eddy_stream *stream)
{
    return stream->transport.context;
}

static void cancel(eddy_stream *stream)
{
    struct connector *connector = connector_of(stream);
    while (connector->attempt_count) {
        int fd = connector->attempts[--connector->attempt_count];
        eddy_remove_fd(connector->loop, fd);
        /* It may be up already, and its peer mustn't take it for one that had nothing to say. */
        if (stream_is_closing(stream) && (stream->output || stream->is_cut) &&
            !stream_is_inherited(stream))
            eddy_socket_reset(fd);
        close(fd);
    }
    for (unsigned i = 0; i < FAMILIES; i++)
        eddy_forget_lookup(connector->loop, connector->families[i].lookup);
    eddy_cancel_timer(connector->loop, connector->deadline);
    eddy_cancel_timer(connector->loop, connector->pace);
}

static void free_connector(eddy_stream *stream, bool is_cut)
{
    (void)is_cut;
    eddy_free(connector_of(stream));
}

static int wait_for_nothing(eddy_stream *stream, bool wanted)
{
    (void)stream;
    (void)wanted;
    return 0;
}

static uint64_t know_nothing(const eddy_stream *stream, enum question question)
{
    (void)stream;
    (void)question;
    return 0;
}

static int no_fd(const eddy_stream *stream)
{
    (void)stream;
    return -1;
}

static void moved(eddy_stream *stream)
{
    connector_of(stream)->stream = stream;
}

static void dump(const eddy_stream *stream, FILE *out)
{
    fprintf(out, "connecting to %s, ", connector_of(stream)->endpoint.text);
}

static const struct transport_ops connecting_transport = {
    .set_reading = wait_for_nothing,
    .await_room = wait_for_nothing,
    .ask = know_nothing,
    .close = free_connector,
    .fd = no_fd,
    .stop = cancel,
    .moved = moved,
    .dump = dump,
};

static void succeed(struct connector *connector, int fd)
{
    eddy_stream *stream = connector->stream;
    const eddy_address *target = &connector->endpoint.address;
    bool is_tcp = !target->length || eddy_address_is_ip(target);
    cancel(stream);
    eddy_free(connector);
    stream->ops = &eddy_socket_transport;
    stream->transport.descriptor = (struct descriptor){fd, is_tcp ? SOCKET_IS_TCP : 0U};
    eddy_stream_opened(stream);
}

static int give_up(const struct connector *connector)
{
    if (connector->error)
        return eddy_fail_system(-connector->error, "can't connect to %s", connector->endpoint.text);
    /* One family's having no address says less than the other's failure to answer. */
    const struct answer *answer = &connector->families[IPV4].answer;
    if (eddy_answer_is_denial(answer) && !eddy_answer_is_denial(&connector->families[IPV6].answer))
        answer = &connector->families[IPV6].answer;
    return eddy_answer_fail(answer, "connect to", &connector->endpoint);
}

static bool attempt_is_over(eddy_loop *loop, int fd, void *arg)
{
    struct connector *connector = arg;
    size_t at = 0;
    while (connector->attempts[at] != fd)
        at++;
    connector->attempts[at] = connector->attempts[--connector->attempt_count];
    eddy_remove_fd(loop, fd);

    int error = eddy_socket_connect_result(fd);
    if (error) {
        /* One that has connected to itself would otherwise keep the server's port in TIME_WAIT. */
        eddy_socket_reset(fd);
        close(fd);
        connector->error = error;
        try_next(connector);
    } else {
        succeed(connector, fd);
    }
    return true;
}

/* bind() alone picks a port that no other connection has, to whatever peer, and soon runs out. */
static void leave_port_to_connect(int fd)
{
#ifdef IP_BIND_ADDRESS_NO_PORT
    eddy_socket_set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
#else
    (void)fd;
#endif
}

static int prepare_socket(const struct connector *connector, int fd, int family)
{
    const eddy_connect_options *options = &connector->options;
    const eddy_address *local = &connector->local;
    if (family != AF_UNIX && !options->nagle)
        eddy_socket_no_delay(fd);
    int error = eddy_socket_configure(fd, family, options->keep_alive, options->send_buffer,
                                      options->receive_buffer);
    if (error || !local->length)
        return error;
    /* A given port can then be used again while its last connection is in TIME_WAIT. */
    if (family != AF_UNIX && eddy_address_port(local))
        eddy_socket_set(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    else if (family != AF_UNIX)
        leave_port_to_connect(fd);
    return bind(fd, &local->any, local->length) < 0 ? -errno : 0;
}

static int attempt(struct connector *connector, const eddy_address *address)
{
    int family = address->any.sa_family;
    if (connector->local.length && connector->local.any.sa_family != family)
        return -EAFNOSUPPORT;
    int fd = eddy_socket_open(family, SOCK_STREAM);
    if (fd < 0)
        return fd;
    int error = prepare_socket(connector, fd, family);
    /* An interrupted connect() goes on in the background. */
    if (!error && connect(fd, &address->any, address->length) < 0 && errno != EINPROGRESS &&
        errno != EINTR)
        error = -errno;
    if (error || (error = eddy_add_writer(connector->loop, fd, attempt_is_over, connector))) {
        close(fd);
        return error;
    }
    connector->attempts[connector->attempt_count++] = fd;
    return 0;
}

/* The families take turns, for as long as both have addresses left. */
static const eddy_address *next_address(struct connector *connector)
{
    for (unsigned turn = 0; turn < FAMILIES; turn++) {
        unsigned family = (connector->next_family + turn) % FAMILIES;
        if (connector->families[family].tried < connector->families[family].answer.count) {
            connector->next_family = family + 1;
            return &connector->families[family]
                        .answer.addresses[connector->families[family].tried++];
        }
    }
    return NULL;
}

static void pace_expired(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    try_next(arg);
}

static void try_next_after(struct connector *connector, eddy_ns delay)
{
    connector->pace = eddy_add_timer(connector->loop, delay, pace_expired, connector);
    if (!connector->pace)
        eddy_stream_break(connector->stream, -errno);
}

/* Linux turns away a Unix socket whose server's backlog is full, and never says when it has room.
 */
static bool await_backlog(struct connector *connector)
{
    if (connector->endpoint.address.any.sa_family != AF_UNIX)
        return false;
    eddy_ns delay = connector->backlog_delay ? 2 * connector->backlog_delay : FIRST_BACKLOG_DELAY;
    connector->backlog_delay = delay < DEFAULT_ATTEMPT_DELAY ? delay : DEFAULT_ATTEMPT_DELAY;
    connector->families[0].tried = 0;
    try_next_after(connector, connector->backlog_delay);
    return true;
}

/* That this machine lacks a family or a route says less than a refusal. */
static int weight_of(int error)
{
    if (!error || error == -EAFNOSUPPORT)
        return 0;
    return error == -ENETUNREACH || error == -EADDRNOTAVAIL ? 1 : 2;
}

static bool may_have_more_addresses(const struct connector *connector)
{
    for (unsigned i = 0; i < FAMILIES; i++)
        if (connector->families[i].lookup ||
            connector->families[i].tried < connector->families[i].answer.count)
            return true;
    return false;
}

static void try_next(struct connector *connector)
{
    eddy_cancel_timer(connector->loop, connector->pace);
    connector->pace = 0;
    for (const eddy_address *address; (address = next_address(connector));) {
        int error = attempt(connector, address);
        if (!error) {
            if (may_have_more_addresses(connector))
                try_next_after(connector, connector->options.attempt_delay);
            return;
        }
        if (error == -EAGAIN && await_backlog(connector))
            return;
        if (weight_of(error) >= weight_of(connector->error))
            connector->error = error;
    }
    if (!connector->attempt_count && !connector->families[IPV6].lookup &&
        !connector->families[IPV4].lookup)
        eddy_stream_break(connector->stream, give_up(connector));
}

static void answered(int family, const struct answer *answer, void *arg)
{
    struct connector *connector = arg;
    unsigned index = family == AF_INET6 ? IPV6 : IPV4;
    connector->families[index].lookup = 0;
    connector->families[index].answer = *answer;
    /* Below a filter, the stream is still opening when freeing the loop cancels its look-ups. */
    if (eddy_loop_is_closing(connector->loop) || (connector->attempt_count && connector->pace))
        return;
    if (answer->count && connector->families[IPV6].lookup)
        try_next_after(connector, RESOLUTION_DELAY);
    else
        try_next(connector);
}

static void deadline_passed(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop;
    (void)timer;
    struct connector *connector = arg;
    eddy_stream_break(connector->stream,
                      eddy_fail(ETIMEDOUT, "can't connect to %s: timed out after %g s",
                                connector->endpoint.text,
                                (double)connector->options.timeout / (double)EDDY_SEC(1)));
}

/* Returns false, with errno set, if it can't begin. */
static bool start(struct connector *connector)
{
    eddy_loop *loop = connector->loop;
    if (connector->options.timeout != EDDY_FOREVER &&
        !(connector->deadline =
              eddy_add_time_limit(loop, connector->options.timeout, deadline_passed, connector)))
        return false;
    if (connector->endpoint.address.length) {
        connector->families[0].answer.addresses[0] = connector->endpoint.address;
        connector->families[0].answer.count = 1;
        try_next(connector);
        return true;
    }
    for (unsigned i = 0; i < FAMILIES; i++) {
        connector->families[i].lookup = eddy_resolve(
            loop, &connector->endpoint, i == IPV6 ? AF_INET6 : AF_INET, answered, connector);
        if (!connector->families[i].lookup)
            return false;
    }
    return true;
}

static int configure(struct connector *connector, const char *address,
                     const eddy_connect_options *given)
{
    eddy_connect_options *options = &connector->options;
    int error = eddy_copy_sized(options, sizeof *options, given, "eddy_connect_options");
    if (options->timeout <= 0)
        options->timeout = DEFAULT_TIMEOUT;
    if (options->attempt_delay <= 0)
        options->attempt_delay = DEFAULT_ATTEMPT_DELAY;
    if (options->attempt_delay < LEAST_ATTEMPT_DELAY)
        options->attempt_delay = LEAST_ATTEMPT_DELAY;
    if (!error && options->local_address)
        error = eddy_address_parse(&connector->local, options->local_address);
    if (!error && eddy_address_is_path(&connector->local))
        error = eddy_fail(EINVAL,
                          "can't connect from %s: nothing could reach its file, so use an "
                          "abstract name, or none",
                          options->local_address);
    if (!error && options->filter)
        error = eddy_filter_check_ops(options->filter);
    return error ? error : eddy_endpoint_parse(&connector->endpoint, address);
}

eddy_stream *eddy_connect(eddy_loop *loop, const char *address, const eddy_connect_options *options,
                          const eddy_stream_handlers *handlers, void *arg)
{
    struct stream_layer *layer = eddy_stream_layer(loop);
    if (!layer || eddy_stream_check_handlers(handlers))
        return eddy_fail_to_make("stream");
    struct connector *connector = eddy_alloc(sizeof *connector);
    eddy_stream *stream = NULL;
    if (connector && configure(connector, address, options) == 0)
        stream = eddy_stream_new(&layer->own, &connecting_transport,
                                 (union transport){.context = connector});
    if (!stream) {
        eddy_free(connector);
        return eddy_fail_to_make("stream");
    }
    connector->loop = loop;
    connector->stream = stream;
    stream->phase = PHASE_OPENING;
    stream->arg = arg;
    if (handlers)
        eddy_stream_set_handlers(stream, handlers, arg);
    if (connector->options.filter)
        eddy_stream_push_filter(stream, connector->options.filter, connector->options.filter_arg);
    if (!stream_is_closing(stream) && !stream_is_closing(connector->stream) && !start(connector))
        eddy_stream_break(connector->stream, -errno);
    return stream;
}
