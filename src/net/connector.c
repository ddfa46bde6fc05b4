/* Outgoing connections: a race between a name's addresses, as RFC 8305 describes. */
#include "resolver.h"
#include "stream_state.h"
#include "system.h"

#include <eddy/connector.h>

#include <errno.h>
#include <netinet/tcp.h>
#include <unistd.h>

#define DEFAULT_TIMEOUT       EDDY_SEC(30)
#define DEFAULT_ATTEMPT_DELAY EDDY_MS(250)
#define LEAST_ATTEMPT_DELAY   EDDY_MS(10)
/* How long an IPv4 answer waits for the IPv6 one. */
#define RESOLUTION_DELAY EDDY_MS(50)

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
    struct {
        eddy_lookup lookup;
        size_t tried;
        struct answer answer;
    } families[FAMILIES];
    unsigned next_family;
    /* `pace` is 0 when the next attempt may start at once. */
    eddy_timer deadline, pace;
    int attempts[FAMILIES * MOST_ADDRESSES];
    size_t attempt_count;
    /* Why the last attempt failed, or 0 if none has been made. */
    int error;
};

static void try_next(struct connector *connector);

const char *eddy_connector_target(const struct connector *connector)
{
    return connector->endpoint.text;
}

void eddy_connector_cancel(eddy_stream *stream)
{
    struct connector *connector = stream->extras->connector;
    if (!connector)
        return;
    stream->extras->connector = NULL;
    for (size_t i = 0; i < connector->attempt_count; i++) {
        eddy_remove_fd(connector->loop, connector->attempts[i]);
        close(connector->attempts[i]);
    }
    for (unsigned i = 0; i < FAMILIES; i++)
        eddy_forget_lookup(connector->loop, connector->families[i].lookup);
    eddy_cancel_timer(connector->loop, connector->deadline);
    eddy_cancel_timer(connector->loop, connector->pace);
    eddy_free(connector);
}

static void succeed(eddy_stream *stream, int fd)
{
    eddy_connector_cancel(stream);
    stream->fd = fd;
    if (stream->output)
        eddy_output_list(stream);
    eddy_stream_touch(stream);
    eddy_stream_raise(stream, "stream connect", stream->handlers->connect);
    eddy_input_update(stream);
    eddy_stream_advance(stream);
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
        close(fd);
        connector->error = error;
        try_next(connector);
    } else {
        succeed(connector->stream, fd);
    }
    return true;
}

static int attempt(struct connector *connector, const eddy_address *address)
{
    int fd = eddy_socket_open(address->any.sa_family, SOCK_STREAM);
    if (fd < 0)
        return fd;
    int on = 1, error = 0;
    if (address->any.sa_family != AF_UNIX && !connector->options.nagle)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    /* An interrupted connect() goes on in the background. */
    if (connect(fd, &address->any, address->length) < 0 && errno != EINPROGRESS && errno != EINTR)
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

static void try_next(struct connector *connector)
{
    eddy_cancel_timer(connector->loop, connector->pace);
    connector->pace = 0;
    for (const eddy_address *address; (address = next_address(connector));) {
        int error = attempt(connector, address);
        if (!error) {
            if (!connector->endpoint.address.length)
                try_next_after(connector, connector->options.attempt_delay);
            return;
        }
        /* That this machine lacks a family says less than an earlier refusal. */
        if (!connector->error || (error != -ENETUNREACH && error != -EADDRNOTAVAIL))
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
    if (connector->attempt_count && connector->pace)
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

/* Returns false, with errno set, if it can't begin. Otherwise `connector` may be gone already. */
static bool start(struct connector *connector)
{
    eddy_loop *loop = connector->loop;
    if (connector->options.timeout != EDDY_FOREVER &&
        !(connector->deadline =
              eddy_add_timer(loop, connector->options.timeout, deadline_passed, connector)))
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
    return error ? error : eddy_endpoint_parse(&connector->endpoint, address);
}

eddy_stream *eddy_connect(eddy_loop *loop, const char *address, const eddy_connect_options *options,
                          const eddy_stream_handlers *handlers, void *arg)
{
    struct hub *hub = eddy_hub(loop);
    if (!hub || eddy_stream_check_handlers(handlers))
        return NULL;
    struct connector *connector = eddy_alloc(sizeof *connector);
    eddy_stream *stream = NULL;
    if (connector && configure(connector, address, options) == 0)
        stream = eddy_stream_new(&hub->own, -1, STREAM_SOCKET);
    if (!stream || !eddy_stream_extras(stream)) {
        if (stream)
            eddy_stream_free(stream);
        eddy_free(connector);
        return NULL;
    }
    connector->loop = loop;
    connector->stream = stream;
    stream->extras->connector = connector;
    stream->arg = arg;
    if (handlers)
        eddy_stream_set_handlers(stream, handlers, arg);
    if (!start(connector))
        eddy_stream_break(stream, -errno);
    return stream;
}
