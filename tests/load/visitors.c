/* Clients that come and go for as long as the plan says, and check every byte of each echo. */
#include "visitors.h"

#include "resident.h"

#include <eddy/http.h>
#include <eddy/tls.h>

#include <linux/filter.h>
#include <string.h>

enum manner {
    BRISK,
    SLOW,
    RESETTING,
    VANISHING,
    MANNERS
};

enum {
    PATTERN_PERIOD = 251,
    MOST_PIECES = 4,
    LARGEST_PIECE = 100000,
    /* All that these have in flight must fit in the server's receive buffer. */
    UDP_VISITORS = 16,
    LARGEST_DATAGRAM = 1200,
};

struct visitor {
    enum service service;
    enum manner manner;
    eddy_stream *stream;
    eddy_websocket *socket;
    eddy_udp *udp;
    eddy_timer timer;
    size_t sent, received;
    bool has_left;
};

static const struct visit_plan *plan;
static eddy_loop *loop;
static eddy_tls_context *tls;
static eddy_http_client *client;
static eddy_ns deadline;
static char pattern[PATTERN_PERIOD + MOST_PIECES * LARGEST_PIECE];
static size_t visits[SERVICES][MANNERS];
static uint64_t echoed[SERVICES];

static size_t roll(size_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % limit;
}

static void set_paused(const struct visitor *visitor, bool paused)
{
    if (visitor->stream)
        (paused ? eddy_stream_pause : eddy_stream_resume)(visitor->stream);
    else if (visitor->socket)
        (paused ? eddy_websocket_pause : eddy_websocket_resume)(visitor->socket);
    else if (paused)
        eddy_udp_pause(visitor->udp);
    else
        require(eddy_udp_resume(visitor->udp) == 0, "can't resume");
}

static void leave(struct visitor *visitor)
{
    visitor->has_left = true;
    eddy_stream_abort(visitor->stream);
    eddy_websocket_abort(visitor->socket);
    eddy_udp_close(visitor->udp);
}

static void end_pause(eddy_loop *unused, eddy_timer timer, void *arg)
{
    (void)unused, (void)timer;
    struct visitor *visitor = arg;
    if (visitor->manner == VANISHING)
        leave(visitor);
    else
        set_paused(visitor, false);
}

static void pause_for(struct visitor *visitor, eddy_ns time)
{
    set_paused(visitor, true);
    visitor->timer = eddy_add_timer(loop, time, end_pause, visitor);
    require(visitor->timer, "can't pause");
}

/* Its kernel drops every packet from now on, as if the cable had been pulled. */
static void vanish(struct visitor *visitor)
{
    struct sock_filter drop = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog program = {1, &drop};
    int fd =
        eddy_stream_fd(visitor->stream ? visitor->stream : eddy_websocket_stream(visitor->socket));
    require(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0,
            "can't vanish");
    pause_for(visitor, 4 * plan->patience);
}

static void take(struct visitor *visitor, const char *data, size_t size)
{
    require(size <= visitor->sent - visitor->received &&
                memcmp(data, pattern + visitor->received % PATTERN_PERIOD, size) == 0,
            "an echo differs");
    visitor->received += size;
    echoed[visitor->service] += size;
    if (visitor->manner == VANISHING)
        vanish(visitor);
    else if (visitor->manner == RESETTING || (visitor->udp && visitor->received == visitor->sent))
        leave(visitor);
    else if (visitor->received < visitor->sent && visitor->manner == SLOW)
        pause_for(visitor, EDDY_MS(1 + roll(200)));
    else if (visitor->received == visitor->sent && visitor->stream)
        eddy_stream_end(visitor->stream);
    else if (visitor->received == visitor->sent)
        eddy_websocket_close(visitor->socket, EDDY_WEBSOCKET_NORMAL, NULL);
}

static void visit(eddy_loop *unused, eddy_timer timer, void *arg);

static void conclude(struct visitor *visitor)
{
    require(visitor->manner >= RESETTING ? visitor->has_left : visitor->received == visitor->sent,
            "an echo is cut short");
    visits[visitor->service][visitor->manner]++;
    eddy_cancel_timer(loop, visitor->timer);
    *visitor = (struct visitor){.service = visitor->service, .manner = visitor->manner};
    /* The rest keeps ports in TIME_WAIT, and the processors, from running out. */
    eddy_ns rest = EDDY_MS(roll(visitor->service == UDP ? 10 : 2000));
    if (eddy_now(loop) < deadline)
        require(eddy_add_timer(loop, rest, visit, visitor), "can't rest");
}

static void on_data(eddy_stream *stream, const char *data, size_t size, void *visitor)
{
    (void)stream;
    take(visitor, data, size);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *visitor)
{
    (void)stream, (void)error, (void)visitor;
    require(false, message);
}

static void on_close(eddy_stream *stream, void *visitor)
{
    (void)stream;
    conclude(visitor);
}

static void on_message(eddy_websocket *socket, eddy_websocket_type type, const char *data,
                       size_t size, void *visitor)
{
    (void)socket, (void)type;
    take(visitor, data, size);
}

static void on_socket_close(eddy_websocket *socket, int error, int code, const char *reason,
                            void *visitor)
{
    (void)socket, (void)code;
    require(!error || ((struct visitor *)visitor)->has_left, reason);
    conclude(visitor);
}

static void on_datagram(eddy_udp *udp, const eddy_datagram *datagram, void *visitor)
{
    (void)udp;
    take(visitor, datagram->data, datagram->size);
}

static void on_udp_close(eddy_udp *udp, void *visitor)
{
    (void)udp;
    conclude(visitor);
}

static void dial(struct visitor *visitor)
{
    static const eddy_stream_handlers on_stream = {
        .size = sizeof on_stream, .data = on_data, .error = on_error, .close = on_close};
    static const eddy_websocket_handlers on_socket = {
        .size = sizeof on_socket, .message = on_message, .close = on_socket_close};
    static const eddy_udp_handlers on_udp = {
        .size = sizeof on_udp, .datagram = on_datagram, .close = on_udp_close};
    const char *address = plan->addresses[visitor->service];
    if (visitor->service == TLS) {
        visitor->stream = eddy_tls_connect(loop, address, tls, NULL, &on_stream, visitor);
    } else if (visitor->service == UDP) {
        visitor->udp = eddy_udp_connect(loop, address, NULL, &on_udp, visitor);
    } else {
        char url[EDDY_ADDRESS_SIZE + 8];
        snprintf(url, sizeof url, "wss://%s/", address);
        eddy_websocket_options options = {.size = sizeof options, .ping_interval = EDDY_FOREVER};
        visitor->socket = eddy_websocket_connect(client, url, &options, &on_socket, visitor);
    }
}

static void visit(eddy_loop *unused, eddy_timer timer, void *arg)
{
    (void)unused, (void)timer;
    struct visitor *visitor = arg;
    dial(visitor);
    for (size_t pieces = 1 + roll(MOST_PIECES); pieces; pieces--) {
        const char *data = pattern + visitor->sent % PATTERN_PERIOD;
        size_t size =
            1 + roll(visitor->service == UDP || roll(2) ? LARGEST_DATAGRAM : LARGEST_PIECE);
        int result = visitor->service == TLS ? eddy_stream_write(visitor->stream, data, size)
                     : visitor->service == UDP
                         ? eddy_udp_send(visitor->udp, data, size)
                         : eddy_websocket_send(visitor->socket, EDDY_WEBSOCKET_BINARY, data, size);
        require(result >= 0, "can't send");
        visitor->sent += size;
    }
}

size_t run_visitors(const struct visit_plan *given)
{
    static const char *const names[] = {"TLS", "WebSocket", "UDP"};
    static struct visitor visitors[VISITORS];
    plan = given;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = (char)(i % PATTERN_PERIOD);
    loop = eddy_loop_new("epoll");
    tls = eddy_tls_client_context(&(eddy_tls_options){
        .size = sizeof(eddy_tls_options), .trust_path = plan->certificate, .groups = QUICK_GROUP});
    client = eddy_http_client_new(loop, NULL);
    require(eddy_http_client_use_tls(client, tls) == 0, "can't make a client");
    deadline = eddy_now(loop) + plan->duration;
    for (size_t i = 0; i < VISITORS; i++) {
        bool is_udp = i < UDP_VISITORS;
        visitors[i].service = is_udp ? UDP : i % 2 ? TLS : WEBSOCKET;
        visitors[i].manner = (enum manner)(i / 2 % (is_udp ? VANISHING : MANNERS));
        require(eddy_add_timer(loop, EDDY_MS(roll(1000)), visit, &visitors[i]), "can't start");
    }
    require(eddy_run(loop) == 0 && eddy_loop_free(loop) == 0, "the clients' loop failed");
    eddy_tls_context_release(tls);
    for (size_t i = 0; i < SERVICES; i++)
        printf(
            "%s: %.0f MB echoed and checked; %zu brisk, %zu slow, %zu resetting, %zu vanishing\n",
            names[i], (double)echoed[i] / 1e6, visits[i][BRISK], visits[i][SLOW],
            visits[i][RESETTING], visits[i][VANISHING]);
    return visits[TLS][VANISHING] + visits[WEBSOCKET][VANISHING];
}
