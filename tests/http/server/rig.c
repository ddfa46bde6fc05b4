#include "rig.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

struct rig rig;

static char heard[16 << 20];

/* Those that are connected to the server itself, even if a relay has them. */
static int latest_sockets[4];

static bool is_listening;

static void on_socket_close(eddy_server *socket, void *arg)
{
    is_listening = false;
}

void serve(eddy_loop *loop, eddy_http_request_fn fn, const eddy_http_server_options *options)
{
    rig.loop = loop;
    rig.socket = eddy_listen(loop, "0", NULL);
    CHECK_OK(add_test_filter(rig.socket));
    CHECK_OK(eddy_server_on_close(rig.socket, on_socket_close, NULL));
    is_listening = true;
    rig.http = eddy_http_server_new(rig.socket, options);
    CHECK(rig.http);
    if (fn)
        CHECK_OK(eddy_http_server_on_request(rig.http, fn, NULL));
}

void serve_virtually(eddy_loop *loop, eddy_http_request_fn fn,
                     const eddy_http_server_options *options)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    serve(loop, fn, options);
}

void answer_path(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    rig.requests++;
    eddy_http_end_text(response, eddy_http_path(request));
}

static void send_back(eddy_http_request *request, eddy_http_response *response, const char *body,
                      size_t size, void *arg)
{
    CHECK_EQ(eddy_http_end(response, body, size), body ? 0 : -EPIPE);
}

void echo_body(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    rig.requests++;
    CHECK_OK(eddy_http_read_body(request, send_back, NULL));
}

void keep(eddy_http_request *request, eddy_http_response *response, void *arg)
{
    rig.requests++;
    rig.request = request;
    rig.response = response;
}

static void trace_data(eddy_http_request *request, const char *data, size_t size, void *arg)
{
    trace("data:%.*s", (int)size, data);
}

static void trace_end(eddy_http_request *request, void *arg)
{
    trace("end");
}

static void trace_drain(eddy_http_request *request, void *arg)
{
    trace("drain");
}

static void trace_hangup(eddy_http_request *request, void *arg)
{
    trace("hangup");
}

static void trace_close(eddy_http_request *request, int error, void *arg)
{
    const char *name = error == -ETIMEDOUT                       ? ":timeout"
                       : error == -ECANCELED                     ? ":canceled"
                       : error == -ECONNRESET || error == -EPIPE ? ":gone"
                                                                 : ":failed";
    trace("close%s", error ? name : "");
}

const eddy_http_handlers tracing_body = {
    .size = sizeof tracing_body,
    .data = trace_data,
    .end = trace_end,
    .close = trace_close,
};

const eddy_http_handlers tracing_end = {
    .size = sizeof tracing_end,
    .end = trace_end,
    .close = trace_close,
};

const eddy_http_handlers tracing_fate = {
    .size = sizeof tracing_fate,
    .drain = trace_drain,
    .hangup = trace_hangup,
    .close = trace_close,
};

void settle(void)
{
    /* The relay and each filter take ticks of their own. */
    for (int left = is_filtered() ? 24 : 4; left; left--)
        tick_now(rig.loop);
}

/* A delayed acknowledgement takes real time, which is for ever on the virtual clock. */
static void acknowledge(int client)
{
#ifdef TCP_QUICKACK
    setsockopt(client, IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
#endif
}

static void acknowledge_relay(eddy_stream *stream, void *arg)
{
    acknowledge(eddy_stream_fd(stream));
}

void pass_time(eddy_ns time)
{
    settle();
    for (size_t i = 0; i < sizeof latest_sockets / sizeof *latest_sockets; i++)
        acknowledge(latest_sockets[i]);
    /* A relay passes a reset on only once the server has acknowledged the rest. */
    if (is_filtered() && is_listening)
        eddy_server_each_connection(rig.socket, acknowledge_relay, NULL);
    CHECK_OK(eddy_advance_clock(rig.loop, time));
    settle();
}

void pass_in_silence(int client, eddy_ns time)
{
    pass_time(time - 1);
    CHECK(is_silent(client));
    pass_time(1);
}

void say_unseen(int client, const char *text)
{
    CHECK_OK(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)));
    write_text(client, text);
}

void say(int client, const char *text)
{
    for (size_t left = strlen(text); left; settle()) {
        ssize_t sent = send(client, text, left, MSG_NOSIGNAL);
        CHECK(sent > 0 || errno == EAGAIN);
        text += sent > 0 ? sent : 0;
        left -= sent > 0 ? (size_t)sent : 0;
    }
}

int client_saying(const char *text)
{
    int client = connect_to_loopback(eddy_server_port(rig.socket)), on = 1;
    await_fd(client, POLLOUT);
    static size_t count;
    latest_sockets[count++ % (sizeof latest_sockets / sizeof *latest_sockets)] = client;
    client = relay_through_test_filter(rig.loop, client, AS_CLIENT);
    CHECK_OK(setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on));
    settle();
    say(client, text);
    return client;
}

static size_t drop_dates(size_t size)
{
    size_t line = sizeof "\r\nDate: Sun, 06 Nov 1994 08:49:37 GMT" - 1;
    char *out = heard;
    for (const char *at = heard, *end = heard + size; at < end;) {
        if (*at == '\r' && (size_t)(end - at) >= line && memcmp(at, "\r\nDate: ", 8) == 0)
            at += line;
        else
            *out++ = *at++;
    }
    *out = '\0';
    return (size_t)(out - heard);
}

const char *hear_until(int client, const char *last)
{
    size_t size = 0, wanted = last ? strlen(last) : 0;
    for (;; tick_now(rig.loop)) {
        /* valgrind checks all of a buffer on each call. */
        size_t room = sizeof heard - 1 - size, most = 256 << 10;
        ssize_t got = read(client, heard + size, room < most ? room : most);
        if (got < 0) {
            CHECK_EQ(errno, EAGAIN);
            continue;
        }
        acknowledge(client);
        size += (size_t)got;
        if (last || !got)
            size = drop_dates(size);
        /* An answer that is long enough but wrong fails at once, in the caller's check. */
        bool is_wrong = last && size >= wanted && strncmp(last, "HTTP/", 5) == 0;
        if (!got || is_wrong || (last && size >= wanted && !strcmp(heard + size - wanted, last)))
            return heard;
    }
}

const char *hear_all(int client)
{
    return hear_until(client, NULL);
}

const char *answer_to(const char *text)
{
    int client = client_saying(text);
    shutdown(client, SHUT_WR);
    hear_all(client);
    close(client);
    return heard;
}

bool is_silent(int client)
{
    char byte;
    settle();
    return recv(client, &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

bool sip(int client, const eddy_stream *stream)
{
    uint64_t before = eddy_stream_in_flight(stream);
    while (before && eddy_stream_in_flight(stream) == before) {
        static char ignored[1 << 16];
        (void)!read(client, ignored, sizeof ignored);
        acknowledge(client);
        settle();
    }
    return eddy_stream_in_flight(stream);
}

size_t count_until_reset(int client)
{
    for (size_t size = 0;; settle()) {
        ssize_t got = read(client, heard, sizeof heard);
        if (got < 0 && errno == ECONNRESET)
            return size;
        CHECK(got > 0 || (got < 0 && errno == EAGAIN));
        size += got > 0 ? (size_t)got : 0;
        acknowledge(client);
    }
}

void reset(int client)
{
    struct linger none = {.l_onoff = 1};
    CHECK_OK(setsockopt(client, SOL_SOCKET, SO_LINGER, &none, sizeof none));
    close(client);
}

const char *repeated(const char *before, const char *part, size_t count, const char *after)
{
    static char text[16 << 20];
    size_t size = strlen(part);
    CHECK_LE(strlen(before) + size * count + strlen(after), sizeof text - 1);
    char *out = stpcpy(text, before);
    for (size_t i = 0; i < count; i++, out += size)
        memcpy(out, part, size);
    stpcpy(out, after);
    return text;
}
