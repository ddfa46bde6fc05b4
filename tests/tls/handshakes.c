/* Handshakes that fail, stall, come in bursts or start late. */
#include "raw_peer.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

static int send_to_server(struct rig *rig, const char *text)
{
    int fd = connect_to_loopback(eddy_server_port(rig->listener));
    int before = rig->handshake_errors;
    await_fd(fd, POLLOUT);
    write_text(fd, text);
    CHECK_OK(shutdown(fd, SHUT_WR));
    RUN_UNTIL(rig->loop, rig->handshake_errors > before && !eddy_server_connections(rig->listener));
    return fd;
}

TEST(handshakes, that_fail_are_heard_of)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    int fd = send_to_server(rig, "OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n");
    CHECK_EQ(rig->at_server.error, -EPROTO);
    CHECK_STR(rig->at_server.message, "the client sent plain HTTP to a TLS port");
    await_fd(fd, POLLIN);
    CHECK_CONTAINS(read_text(fd), "use https://");

    send_to_server(rig, "EHLO example.test\r\n");
    CHECK_CONTAINS(rig->at_server.message, "isn't TLS");
    send_to_server(rig, "\x16\x03\x01");
    CHECK_EQ(rig->at_server.error, -ECONNRESET);
    CHECK_CONTAINS(rig->at_server.message, "during the TLS handshake");
    CHECK_EQ(rig->connections, 0);
    CHECK_OK(try_connection(rig, NULL));
}

TEST(handshakes, name_a_server_that_speaks_plain_http)
{
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &seen);
    CHECK_OK(eddy_tls_start_client(stream, "a.test:443", client_context(loop, NULL), NULL));
    write_text(pair.far, "HTTP/1.1 400 Bad Request\r\n\r\n");
    RUN_UNTIL(loop, seen.closes);
    CHECK_EQ(seen.error, -EPROTO);
    CHECK_STR(seen.message, "a.test answered in plain HTTP, not TLS");
}

TEST(handshakes, end_at_a_close_notify)
{
    static const char alert[] = {21, 3, 3, 0, 2, 1, 0};
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &seen);
    CHECK_OK(eddy_tls_start_client(stream, "localhost",
                                   client_context(loop, OPTIONS(.handshake_timeout = EDDY_FOREVER)),
                                   NULL));
    RUN_UNTIL(loop, !SSL_in_before(eddy_tls_ssl(stream)));
    CHECK_EQ(write(pair.far, alert, sizeof alert), sizeof alert);
    RUN_UNTIL(loop, seen.closes);
    CHECK_EQ(seen.error, -ECONNRESET);
    CHECK_CONTAINS(seen.message, "during the TLS handshake");
}

TEST(handshakes, have_a_time_limit_on_both_sides)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct rig *rig = set_rig(loop, NULL, OPTIONS(.handshake_timeout = EDDY_SEC(5)));
    await_fd(connect_to_loopback(eddy_server_port(rig->listener)), POLLOUT);
    RUN_UNTIL(loop, eddy_server_connections(rig->listener));
    eddy_ns start = eddy_now(loop);
    struct record seen = {0};
    eddy_stream *stream = open_stream(loop, open_socket_pair().near, &recording, &seen);
    CHECK_OK(eddy_tls_start_client(stream, "localhost", rig->client_context, NULL));
    RUN_UNTIL(loop, seen.closes);
    CHECK_EQ(seen.error, -ETIMEDOUT);
    CHECK_EQ((eddy_now(loop) - start) / EDDY_SEC(1), 5);
    RUN_UNTIL(loop, rig->handshake_errors);
    CHECK_EQ(rig->at_server.error, -ETIMEDOUT);
    CHECK_LE(eddy_now(loop) - start, EDDY_SEC(31));
}

TEST(handshakes, take_bytes_singly_or_with_data_and_the_end_behind)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    struct raw_peer *peer =
        raw_start(loop, connect_to_loopback(eddy_server_port(rig->listener)), 0);
    size_t size = raw_take_output(peer);
    for (size_t i = 0; i < size; i++) {
        raw_send(peer, peer->output + i, 1);
        tick_now(loop);
    }
    CHECK(raw_shake_hands(peer));
    CHECK(SSL_write(peer->ssl, "early", 5) == 5 && SSL_shutdown(peer->ssl) == 0);
    raw_flush(peer);
    CHECK_OK(shutdown(peer->fd, SHUT_WR));
    RUN_UNTIL(loop, rig->at_server.ends || rig->at_server.closes);
    CHECK_STR(rig->at_server.message, "");
    CHECK_STR(rig->at_server.text, "early");
    raw_free(peer);
}

TEST_ONCE(handshakes, leave_a_failure_to_connect_as_it_is)
{
    struct rig *rig = new_rig(NULL, NULL);
    struct record seen = {0};
    CHECK(eddy_tls_connect(rig->loop, "unix:/no/such", rig->client_context,
                           CONNECT(.server_name = "localhost"), &recording, &seen));
    RUN_UNTIL(rig->loop, seen.closes);
    CHECK_EQ(seen.error, -ENOENT);
    free_rig(rig);
}

static int hellos;

static int take_long(SSL *ssl, int *alert, void *arg) // NOLINT(readability-non-const-parameter)
{
    hellos++;
    work_for(EDDY_MS(1));
    return SSL_CLIENT_HELLO_SUCCESS;
}

TEST(handshakes, in_a_burst_leave_time_for_open_connections)
{
    enum {
        BURST = 24
    };
    struct rig *rig = set_rig(loop, OPTIONS(.groups = "X25519:P-256"), NULL);
    struct raw_peer *open = raw_connect(rig, 0);
    SSL_CTX_set_client_hello_cb(eddy_tls_ssl_ctx(rig->server_context), take_long, NULL);
    int fds[BURST];
    for (int i = 0; i < BURST; i++)
        fds[i] = connect_to_loopback(eddy_server_port(rig->listener));
    RUN_UNTIL(loop, eddy_server_connections(rig->listener) == BURST + 1);
    struct raw_peer *model = raw_start(loop, fds[0], 0);
    size_t size = raw_take_output(model);
    for (int i = 0; i < BURST; i++)
        CHECK_EQ(write(fds[i], model->output, size), size);
    RUN_UNTIL(loop, hellos);
    CHECK_LE(hellos, 1);
    CHECK_CONTAINS(dump_of(loop), "waiting for a turn");

    /* What the open connection sends is delivered in the first tick, before any more handshakes. */
    CHECK_EQ(SSL_write(open->ssl, "a", 1), 1);
    raw_flush(open);
    await_fd(eddy_stream_fd(rig->server), POLLIN);
    tick_now(loop);
    CHECK_EQ(rig->at_server.received, 1);

    /* Nor do busy ticks starve the handshakes. */
    int before = hellos;
    work_for(EDDY_MS(30));
    tick_now(loop);
    CHECK(hellos > before || hellos == BURST);
    RUN_UNTIL(loop, hellos == BURST);
    raw_free(model);
    raw_free(open);
}

static void count_answer(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    *(size_t *)arg += size;
}

static void echo(eddy_stream *stream, void *arg)
{
    CHECK_OK(eddy_stream_pipe(stream, stream, 0));
}

TEST(handshakes, that_wait_their_turn_keep_what_came_behind_them)
{
    static const eddy_stream_handlers counting = {.size = sizeof counting, .data = count_answer};
    eddy_tls_context *context = server_context(loop, NULL, OPTIONS(.groups = "X25519"));
    eddy_tls_context *client = client_context(loop, OPTIONS(.groups = "X25519"));
    SSL_CTX_set_client_hello_cb(eddy_tls_ssl_ctx(context), take_long, NULL);
    eddy_server *server = eddy_tls_listen(loop, "0", context, NULL);
    CHECK_OK(eddy_server_on_connection(server, echo, NULL));
    static size_t received;
    for (int i = 0; i < 12; i++) {
        eddy_stream *stream =
            eddy_tls_connect(loop, eddy_server_address(server), client, NULL, &counting, &received);
        CHECK_OK(eddy_stream_write(stream, pattern(0), i % 2 ? 70000 : 1));
        eddy_stream_end(stream);
    }
    RUN_UNTIL(loop, received == 6 * 70001 && !eddy_server_connections(server));
}

static void note_stall(eddy_loop *loop, const eddy_stall *stall, void *arg)
{
    if (strcmp(stall->kind, "TLS handshake") == 0)
        *(bool *)arg = true;
}

TEST_ONCE(handshakes, show_in_stall_reports_and_dumps)
{
    struct rig *rig = new_rig(NULL, NULL);
    bool is_reported = false;
    SSL_CTX_set_client_hello_cb(eddy_tls_ssl_ctx(rig->server_context), take_long, NULL);
    CHECK_OK(eddy_report_stalls(rig->loop, EDDY_US(900), note_stall, &is_reported));
    CHECK_OK(try_connection(rig, NULL));
    CHECK(is_reported);
    CHECK_CONTAINS(dump_of(rig->loop), "TLS");
    free_rig(rig);
}

TEST(handshakes, end_with_the_stream_or_the_loop_at_any_point)
{
    eddy_tls_context *server = server_context(loop, NULL, OPTIONS(.groups = "X25519"));
    eddy_tls_context *client = client_context(loop, OPTIONS(.groups = "X25519"));
    for (int i = 0; i < 16; i++) {
        eddy_loop *own = eddy_loop_new(NULL);
        struct record seen = {0};
        eddy_server *listener = eddy_tls_listen(own, "0", server, NULL);
        eddy_stream *stream =
            eddy_tls_connect(own, eddy_server_address(listener), client, NULL, &recording, &seen);
        CHECK(stream);
        for (int ticks = 0; ticks < i / 2; ticks++)
            tick_now(own);
        if (i % 2 && !seen.closes) {
            eddy_stream_close(stream);
            RUN_UNTIL(own, seen.closes);
        }
        eddy_loop_free(own);
        CHECK_EQ(seen.closes, 1);
    }
}

/* STARTTLS. */

static eddy_tls_context *late_context;

static void start_after_the_line(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    const char *rest = (const char *)memchr(data, '\n', size) + 1;
    bool is_server = *data == 'S';
    CHECK_OK(eddy_stream_unread(stream, rest, (size_t)(data + size - rest)));
    if (is_server)
        CHECK_OK(eddy_stream_printf(stream, "OK\n"));
    CHECK_OK(is_server ? eddy_tls_start_server(stream, late_context)
                       : eddy_tls_start_client(stream, "localhost:25", late_context, NULL));
    CHECK_OK(eddy_stream_set_handlers(stream, &recording, arg));
    CHECK_OK(eddy_stream_printf(stream, "protected"));
    eddy_stream_resume(stream);
}

static const eddy_stream_handlers plain = {.size = sizeof plain, .data = start_after_the_line};

TEST(starttls, takes_a_hello_that_came_with_the_line)
{
    struct socket_pair pair = open_tcp_pair();
    static struct record seen;
    late_context = server_context(loop, NULL, NULL);
    open_stream(loop, pair.near, &plain, &seen);
    struct raw_peer *peer = raw_start(loop, pair.far, 0);
    char text[2048] = "STARTTLS\n";
    size_t size = raw_take_output(peer);
    memcpy(text + 9, peer->output, size);
    raw_send(peer, text, 9 + size);
    while (read(pair.far, text, 3) != 3)
        tick_now(loop);
    CHECK_OK(memcmp(text, "OK\n", 3));

    CHECK(raw_shake_hands(peer));
    CHECK_EQ(SSL_write(peer->ssl, "inside", 6), 6);
    raw_flush(peer);
    CHECK_EQ(raw_read(peer, text, sizeof text), 9);
    RUN_UNTIL(loop, seen.received);
    CHECK_EQ(seen.connects, 1);
    CHECK_STR(seen.text, "inside");
    raw_free(peer);
}

TEST(starttls, works_as_the_client)
{
    struct socket_pair pair = open_tcp_pair();
    static struct record at_client, at_server;
    late_context = client_context(loop, NULL);
    eddy_stream *client = open_stream(loop, pair.near, &plain, &at_client);
    eddy_stream *server = open_stream(loop, pair.far, &recording, &at_server);
    CHECK_OK(eddy_stream_printf(server, "OK\n"));
    CHECK(!eddy_tls_ssl(server));
    CHECK_OK(eddy_tls_start_server(server, server_context(loop, NULL, NULL)));
    RUN_UNTIL(loop, at_server.received);
    CHECK_STR(at_server.text, "protected");
    CHECK_EQ(at_client.connects, 1);
    CHECK_STR(eddy_tls_server_name(server), "localhost");
    CHECK_STR(subject_of_peer(client), "CN=localhost");
}

TEST(starttls, never_passes_earlier_input_off_as_protected)
{
    for (int is_server = 0; is_server < 2; is_server++) {
        struct socket_pair pair = open_socket_pair();
        struct record seen = {0};
        late_context = is_server ? server_context(loop, NULL, NULL) : client_context(loop, NULL);
        open_stream(loop, pair.near, &plain, &seen);
        write_text(pair.far, is_server ? "STARTTLS\nslipped in\n" : "OK\nslipped in\n");
        RUN_UNTIL(loop, seen.closes);
        CHECK_EQ(seen.error, -EPROTO);
        CHECK(!seen.received && !seen.connects);
    }
}

TEST(starttls, that_cannot_start_fails_the_stream)
{
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &seen);
    eddy_tls_context *none = eddy_tls_client_context(OPTIONS(.trust_path = "/no/such.pem"));
    CHECK_EQ(eddy_tls_start_client(stream, "localhost", none, NULL), -ENOENT);
    CHECK_EQ(eddy_stream_printf(stream, "secret"), -EPIPE);
    RUN_UNTIL(loop, seen.closes);
    CHECK_CONTAINS(seen.message, "/no/such.pem");
    char byte;
    CHECK_LE(read(pair.far, &byte, 1), 0);
}

TEST(starttls, can_stand_on_tls)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    CHECK_OK(try_connection(rig, NULL));
    eddy_tls_context *inner = server_context(loop, CERTIFICATE(.names = "DNS:inner.test"), NULL);
    rig->at_server.connects = rig->at_client.connects = 0;
    CHECK_OK(eddy_tls_start_server(rig->server, inner));
    CHECK_OK(eddy_tls_start_client(rig->client, "inner.test", rig->client_context, NULL));
    CHECK_OK(eddy_stream_printf(rig->client, "twice"));
    eddy_stream_end(rig->client);
    RUN_UNTIL(loop, rig->at_server.ends);
    CHECK_STR(rig->at_server.text, "twice");
}

static void check_cut_off(struct rig *rig, int fd, const char *record, size_t size)
{
    forget_peak();
    /* The kernel's buffers take some before the reset comes back. */
    CHECK_LE(flood_socket(rig->loop, fd, record, size, 1024 * MB), 16 * MB);
    CHECK_LE(peak_growth(), MB);
    RUN_UNTIL(rig->loop, rig->at_server.closes);
    CHECK_EQ(rig->at_server.error, -EPROTO);
    rig->at_server = (struct record){0};
}

TEST_ONCE(excess, an_endless_handshake_or_an_oversized_record_is_cut_off)
{
    /* Each is a record of 16 KiB, but for the length that the last two declare. */
    static const char records[][5 + 16384] = {
        "\x16\x03\x01\x40\x00\x01\xff\xff\xff", /* A ClientHello of 16 MiB. */
        "GET /",
        "\x16\x03\x01\xff\xff",
        "\x17\x03\x03\xff\xff",
    };
    struct rig *rig = new_rig(NULL, NULL);
    for (size_t i = 0; i < 3; i++) {
        int fd = connect_to_loopback(eddy_server_port(rig->listener));
        await_fd(fd, POLLOUT);
        check_cut_off(rig, fd, records[i], sizeof *records);
    }
    struct raw_peer *peer = raw_connect(rig, TLS1_3_VERSION);
    check_cut_off(rig, peer->fd, records[3], sizeof *records);
    raw_free(peer);
    free_rig(rig);
}
