/* An established connection behaves as a plain stream does. */
#include "raw_peer.h"
#include "tls/wire.h"

#include <eddy/socket.h>

#include <openssl/err.h>

#include <signal.h>
#include <sys/socket.h>

static struct rig *connected_rig(eddy_loop *loop, const eddy_tls_options *client)
{
    struct rig *rig = set_rig(loop, NULL, client);
    rig->handlers = &checking;
    start_client(rig, NULL);
    RUN_UNTIL(loop, rig->at_server.connects && rig->at_client.connects);
    return rig;
}

static void check_clean_close(struct rig *rig)
{
    RUN_UNTIL(rig->loop, rig->at_client.closes && rig->at_server.closes);
    CHECK_STR(rig->at_client.message, "");
    CHECK_STR(rig->at_server.message, "");
}

TEST(streams, carry_every_kind_of_write_through_a_pipe)
{
    struct rig *rig = connected_rig(loop, NULL);
    CHECK_OK(eddy_stream_pipe(rig->server, rig->server, 0));
    int file = open_temporary_file("");
    CHECK_EQ(write(file, pattern(0), 2 * MB), 2 * MB);
    static const size_t sizes[] = {0, 1, 100, 16383, 16384, 16385, 40000, 150000};
    uint64_t seed = 1;
    size_t total = 0;
    while (total < MB) {
        size_t size = sizes[random_below(&seed, 8)];
        unsigned kind = random_below(&seed, 3);
        int result = kind == 0 ? eddy_stream_write(rig->client, pattern(total), size)
                     : kind == 1
                         ? eddy_stream_send_file(rig->client, file, total, size)
                         : eddy_stream_write_owned(rig->client, pattern(total), size, NULL, NULL);
        CHECK_GE(result, 0);
        total += size;
        if (!random_below(&seed, 8))
            tick_now(loop);
    }
    eddy_stream_end(rig->client);
    check_clean_close(rig);
    CHECK_EQ(rig->at_client.received, total);
    CHECK_EQ(rig->at_client.ends, 1);
}

TEST(streams, gather_small_writes_into_one_record)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    struct raw_peer *peer = raw_connect(rig, 0);
    for (size_t i = 0; i < 100; i++)
        CHECK_OK(i % 2 ? eddy_stream_write(rig->server, pattern(10 * i), 10)
                       : eddy_stream_write_owned(rig->server, pattern(10 * i), 10, NULL, NULL));
    char text[2000];
    CHECK_EQ(raw_read(peer, text, sizeof text), 1000);
    CHECK_OK(memcmp(text, pattern(0), 1000));
    raw_free(peer);
}

TEST(streams, encrypt_no_faster_than_the_peer_reads)
{
    struct rig *rig = connected_rig(loop, NULL);
    int small = 65536;
    CHECK_OK(setsockopt(eddy_stream_fd(rig->client), SOL_SOCKET, SO_SNDBUF, &small, sizeof small));
    eddy_stream_pause(rig->server);
    size_t before = live_bytes();
    CHECK_EQ(eddy_stream_write_owned(rig->client, pattern(0), 6 * MB, NULL, NULL),
             EDDY_STREAM_FULL);
    ticks_while_waiting(loop, EDDY_MS(5));
    CHECK_LE(live_bytes(), before + 2 * MB);
    CHECK_EQ(rig->at_client.drains, 0);
    eddy_stream_resume(rig->server);
    RUN_UNTIL(loop, rig->at_server.received == 6 * MB && rig->at_client.drains);
}

static void pause_in_the_last_record(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    struct record *seen = arg;
    size_t wanted = seen->received < 16400 ? 16400 - seen->received : size;
    checking.data(stream, data, size < wanted ? size : wanted, arg);
    if (size > wanted)
        CHECK_OK(eddy_stream_unread(stream, data + wanted, size - wanted));
}

TEST(streams, resume_inside_a_record_with_no_more_traffic)
{
    static const eddy_stream_handlers pausing = {.size = sizeof pausing,
                                                 .data = pause_in_the_last_record};
    struct rig *rig = set_rig(loop, NULL, NULL);
    rig->handlers = &pausing;
    for (int reads_ahead = 0; reads_ahead < 2; reads_ahead++) {
        struct raw_peer *peer = raw_connect(rig, 0);
        SSL_set_read_ahead(eddy_tls_ssl(rig->server), reads_ahead);
        CHECK_EQ(SSL_write(peer->ssl, pattern(0), 16384 + 576), 16384 + 576);
        raw_flush(peer);
        RUN_UNTIL(loop, rig->at_server.received == 16400);
        tick_now(loop);
        CHECK_EQ(rig->at_server.received, 16400);
        eddy_stream_resume(rig->server);
        RUN_UNTIL(loop, rig->at_server.received == 16384 + 576);
        raw_free(peer);
    }
}

TEST(streams, ignore_another_connections_error_in_openssl)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    struct raw_peer *peer = raw_connect(rig, 0);
    CHECK_EQ(SSL_write(peer->ssl, "hello", 5), 5);
    size_t size = raw_take_output(peer);
    for (size_t i = 0; i < size; i++) {
        ERR_raise(ERR_LIB_SSL, SSL_R_BAD_LENGTH);
        raw_send(peer, peer->output + i, 1);
        tick_now(loop);
    }
    RUN_UNTIL(loop, rig->at_server.received || rig->at_server.errors);
    CHECK_STR(rig->at_server.text, "hello");
    raw_free(peer);
}

static int enlarge_ticket(SSL *ssl, void *arg)
{
    return SSL_SESSION_set1_ticket_appdata(SSL_get_session(ssl), pattern(0), 20000);
}

TEST(streams, write_and_end_while_a_ticket_is_half_there)
{
    for (size_t size = 0; size < 2; size++) {
        struct rig *rig = set_rig(loop, NULL, NULL);
        SSL_CTX *ssl_ctx = eddy_tls_ssl_ctx(rig->server_context);
        CHECK(SSL_CTX_set_num_tickets(ssl_ctx, 0));
        CHECK(SSL_CTX_set_session_ticket_cb(ssl_ctx, enlarge_ticket, NULL, NULL));
        CHECK_OK(try_connection(rig, NULL));

        /* The server's ticket is caught, and sent by hand. */
        SSL *ssl = eddy_tls_ssl(rig->server);
        BIO *wire = SSL_get_wbio(ssl), *caught = BIO_new(BIO_s_mem());
        CHECK(caught && BIO_up_ref(wire) && BIO_up_ref(caught));
        SSL_set0_wbio(ssl, caught);
        CHECK(SSL_new_session_ticket(ssl) && SSL_do_handshake(ssl) == 1);
        SSL_set0_wbio(ssl, wire);
        char *ticket;
        int ticket_size = (int)BIO_get_mem_data(caught, &ticket), part = 17000;
        CHECK_EQ(BIO_write(wire, ticket, part), part);
        RUN_UNTIL(loop, SSL_in_init(eddy_tls_ssl(rig->client)));

        CHECK_OK(eddy_stream_write(rig->client, pattern(0), size));
        eddy_stream_end(rig->client);
        tick_now(loop);
        CHECK_EQ(BIO_write(wire, ticket + part, ticket_size - part), ticket_size - part);
        BIO_free(caught);
        RUN_UNTIL(loop, rig->at_server.ends || rig->at_server.closes);
        CHECK_STR(rig->at_client.message, "");
        CHECK_EQ(rig->at_server.received, size);
        eddy_stream_end(rig->server);
        check_clean_close(rig);
    }
}

TEST(streams, shake_hands_while_paused)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    start_client(rig, NULL);
    eddy_stream_pause(rig->client);
    RUN_UNTIL(loop, rig->at_server.connects && rig->at_client.connects);
    CHECK_OK(eddy_stream_write(rig->server, pattern(0), 1));
    RUN_UNTIL(loop, eddy_stream_poll(rig->client) & EDDY_STREAM_HAS_INPUT);
    CHECK_EQ(rig->at_client.received, 0);
    eddy_stream_resume(rig->client);
    RUN_UNTIL(loop, rig->at_client.received);
    eddy_stream_pause(rig->client);
    eddy_stream_resume(rig->client);
    CHECK_EQ(eddy_stream_poll(rig->client), 0);
}

static void check_drained(eddy_stream *stream, void *arg)
{
    CHECK_EQ(eddy_stream_queued(stream), 0);
    recording.drain(stream, arg);
}

TEST(streams, drain_only_once_later_writes_have_left_too)
{
    struct socket_pair pair = open_socket_pair();
    CHECK_OK(setsockopt(pair.near, SOL_SOCKET, SO_SNDBUF, &(int){8192}, sizeof(int)));
    struct record at_writer = {0}, at_reader = {0};
    eddy_stream_handlers writing = recording;
    writing.drain = check_drained;
    eddy_stream *writer = open_stream(loop, pair.near, &writing, &at_writer);
    eddy_stream *reader = open_stream(loop, hand_over(pair.far), &checking, &at_reader);
    CHECK_OK(eddy_tls_start_server(writer, server_context(loop, NULL, NULL)));
    CHECK_OK(eddy_tls_start_client(reader, "localhost", client_context(loop, NULL), NULL));
    RUN_UNTIL(loop, at_writer.connects && at_reader.connects);
    eddy_stream_pause(reader);

    /* Two writes fill the stream below, so the third waits above it. */
    const size_t size = EDDY_STREAM_HIGH_WATER - 1;
    for (size_t i = 0; i < 3; i++) {
        CHECK_OK(eddy_stream_write(writer, pattern(i * size), size));
        tick_now(loop);
        if (i == 1)
            eddy_stream_await_drain(writer);
    }
    eddy_stream_resume(reader);
    RUN_UNTIL(loop, at_reader.received == 3 * size && at_writer.drains);
    eddy_stream_abort(writer);
    RUN_UNTIL(loop, at_writer.closes && at_reader.closes);
}

TEST(streams, follow_a_change_of_keys)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    struct raw_peer *peer = raw_connect(rig, 0);
    CHECK(SSL_key_update(peer->ssl, SSL_KEY_UPDATE_REQUESTED));
    CHECK_EQ(SSL_write(peer->ssl, "ping", 4), 4);
    raw_flush(peer);
    RUN_UNTIL(loop, rig->at_server.received == 4);
    CHECK_OK(eddy_stream_printf(rig->server, "pong"));
    char text[8] = "";
    CHECK_EQ(raw_read(peer, text, sizeof text), 4);
    CHECK_STR(text, "pong");
    raw_free(peer);
}

static void count_key_update(int is_sent, int version, int type, const void *message, size_t size,
                             SSL *ssl, void *count)
{
    *(int *)count += !is_sent && type == SSL3_RT_HANDSHAKE &&
                     *(const unsigned char *)message == SSL3_MT_KEY_UPDATE;
}

/* Returns how many key updates come with four records, two on each side of the limit. */
static int updates_at_limit(struct rig *rig, int version, bool has_peer_ended)
{
    struct raw_peer *peer = raw_connect(rig, version);
    int updates = 0;
    SSL_set_msg_callback(peer->ssl, count_key_update);
    SSL_set_msg_callback_arg(peer->ssl, &updates);
    if (has_peer_ended) {
        CHECK_GE(SSL_shutdown(peer->ssl), 0);
        raw_flush(peer);
        RUN_UNTIL(rig->loop, SSL_get_shutdown(eddy_tls_ssl(rig->server)) & SSL_RECEIVED_SHUTDOWN);
    }
    struct wire *wire = BIO_get_data(SSL_get_wbio(eddy_tls_ssl(rig->server)));
    wire->records = RECORDS_PER_KEY - 2;
    for (int i = 0; i < 4; i++) {
        char text[8] = "";
        CHECK_OK(eddy_stream_printf(rig->server, "%d", i));
        CHECK(raw_read(peer, text, sizeof text) == 1 && *text == '0' + i);
        CHECK(i >= 2 || !updates);
    }
    raw_free(peer);
    return updates;
}

TEST_ONCE(streams, change_a_key_before_it_wears_out)
{
    for (int i = 0; i < 3; i++) {
        struct rig *rig = new_rig(NULL, NULL);
        CHECK_EQ(updates_at_limit(rig, i ? TLS1_3_VERSION : TLS1_2_VERSION, i == 2), i > 0);
        free_rig(rig);
    }
}

TEST(streams, fail_on_a_damaged_record_after_the_good_ones)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    struct raw_peer *peer = raw_connect(rig, 0);
    CHECK(SSL_write(peer->ssl, "good", 4) == 4 && SSL_write(peer->ssl, "bad", 3) == 3);
    size_t size = raw_take_output(peer);
    peer->output[size - 1] ^= 1;
    raw_send(peer, peer->output, size);
    RUN_UNTIL(loop, rig->at_server.closes);
    CHECK_STR(rig->at_server.text, "good");
    CHECK_EQ(rig->at_server.error, -EPROTO);
    CHECK_EQ(raw_read(peer, peer->output, 8), -1);
    raw_free(peer);
}

TEST(closing, without_close_notify_is_an_error_after_the_input)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    for (size_t missing = 0; missing < 2; missing++) {
        struct raw_peer *peer = raw_connect(rig, 0);
        CHECK(SSL_write(peer->ssl, "one ", 4) == 4 && SSL_write(peer->ssl, "two", 3) == 3);
        raw_send(peer, peer->output, raw_take_output(peer) - missing);
        CHECK_OK(shutdown(peer->fd, SHUT_WR));
        RUN_UNTIL(loop, rig->at_server.closes);
        CHECK_STR(rig->at_server.text, missing ? "one " : "one two");
        CHECK_EQ(rig->at_server.ends, 0);
        CHECK_EQ(rig->at_server.error, -ENOMSG);
        CHECK_CONTAINS(rig->at_server.message, "close_notify");
        raw_free(peer);
    }

    struct raw_peer *peer = raw_connect(rig, 0);
    SSL_set_options(eddy_tls_ssl(rig->server), SSL_OP_IGNORE_UNEXPECTED_EOF);
    CHECK_OK(shutdown(peer->fd, SHUT_WR));
    RUN_UNTIL(loop, rig->at_server.ends);
    raw_free(peer);
}

TEST(closing, says_close_notify_only_if_the_output_is_whole)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    void (*const endings[])(eddy_stream *) = {eddy_stream_end, eddy_stream_finish,
                                              eddy_stream_close, eddy_stream_abort, NULL};
    for (size_t i = 0; i < 5; i++) {
        struct raw_peer *peer = raw_connect(rig, TLS1_2_VERSION);
        char text[8];
        CHECK_OK(eddy_stream_printf(rig->server, "last"));
        if (endings[i])
            endings[i](rig->server);
        else
            eddy_stream_fail(rig->server, -EIO, "the source failed");
        int size, total = 0;
        while ((size = raw_read(peer, text, sizeof text)) > 0)
            total += size;
        trace("%d:%s", total, size ? "cut" : "whole");
        CHECK_OK(close(hand_over(peer->fd)));
        raw_free(peer);
        RUN_UNTIL(loop, rig->at_server.closes);
    }
    CHECK_TRACE("4:whole 4:whole 4:whole 0:cut 4:cut");
}

static void answer_at_the_end(eddy_stream *stream, void *arg)
{
    checking.end(stream, arg);
    eddy_stream_write(stream, pattern(0), 100000);
    eddy_stream_end(stream);
}

TEST(closing, one_half_leaves_the_other_open)
{
    eddy_stream_handlers answering = checking;
    answering.end = answer_at_the_end;
    struct rig *rig = set_rig(loop, OPTIONS(.never_resumes = true), NULL);
    for (int i = 0; i < 2; i++) {
        rig->handlers = &checking;
        start_client(rig, NULL);
        rig->handlers = &answering;
        eddy_stream_end(rig->client);
        check_clean_close(rig);
        CHECK_EQ(rig->at_client.received, 100000);
        use_tls12(rig->client_context);
    }
}

static void read_slowly(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    checking.data(stream, data, size, arg);
    eddy_stream_pause(stream);
}

static void leave_with_tickets_unread(eddy_loop *loop, void (*leave)(eddy_stream *stream))
{
    eddy_stream_handlers slow = checking;
    slow.data = read_slowly;
    struct rig *rig = set_rig(loop, NULL, NULL);
    start_client(rig, NULL);
    rig->handlers = &slow;
    eddy_stream_pause(rig->client);
    CHECK_GE(eddy_stream_write(rig->client, pattern(0), MB / 2), 0);
    leave(rig->client);
    RUN_UNTIL(loop, rig->connections);
    while (!rig->at_server.ends && !rig->at_server.closes) {
        tick_now(loop);
        tick_now(loop);
        if (!rig->at_server.closes)
            eddy_stream_resume(rig->server);
    }
    CHECK_EQ(rig->at_server.received, MB / 2);
    CHECK_EQ(rig->at_server.ends, 1);
    CHECK_OK(eddy_loop_free(loop));
}

TEST(closing, by_end_with_tickets_unread_loses_nothing)
{
    leave_with_tickets_unread(loop, eddy_stream_end);
}

TEST(closing, by_finish_with_tickets_unread_loses_nothing)
{
    leave_with_tickets_unread(loop, eddy_stream_finish);
}

/* The kernel takes all that this writes, and the server's window only a part. */
static struct rig *rig_with_tickets_to_come(eddy_loop *loop, eddy_loop *client_loop)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    rig->handlers = &checking;
    CHECK_OK(setsockopt(eddy_server_fd(rig->listener), SOL_SOCKET, SO_RCVBUF, &(int){8192},
                        sizeof(int)));
    rig->client = eddy_tls_connect(client_loop, eddy_server_address(rig->listener),
                                   rig->client_context, NULL, &recording, &rig->at_client);
    while (!rig->at_client.connects) {
        tick_now(loop);
        tick_now(client_loop);
    }
    CHECK_OK(setsockopt(eddy_stream_fd(rig->client), SOL_SOCKET, SO_SNDBUF, &(int){200000},
                        sizeof(int)));
    CHECK_GE(eddy_stream_write(rig->client, pattern(0), 100000), 0);
    return rig;
}

TEST(closing, by_close_with_tickets_to_come_loses_nothing)
{
    for (int has_ended = 0; has_ended < 2; has_ended++) {
        eddy_loop *client_loop = eddy_loop_new(NULL);
        struct rig *rig = rig_with_tickets_to_come(loop, client_loop);
        if (has_ended) {
            eddy_stream_end(rig->client);
            tick_now(client_loop);
        }
        eddy_stream_close(rig->client);
        RUN_UNTIL(client_loop, rig->at_client.closes);
        while (!rig->at_server.ends && !rig->at_server.closes) {
            tick_now(loop);
            tick_now(client_loop);
        }
        CHECK_EQ(rig->at_server.received, 100000);
        eddy_stream_end(rig->server);
        check_clean_close(rig);
        CHECK_OK(eddy_run(client_loop));
        CHECK_OK(eddy_loop_free(client_loop));
    }
}

TEST(closing, by_freeing_the_loop_with_tickets_to_come_reports_the_loss)
{
    for (int has_closed = 0; has_closed < 2; has_closed++) {
        eddy_loop *client_loop = eddy_loop_new(NULL);
        struct rig *rig = rig_with_tickets_to_come(loop, client_loop);
        if (has_closed) {
            eddy_stream_close(rig->client);
            RUN_UNTIL(client_loop, rig->at_client.closes);
        }
        CHECK_EQ(eddy_loop_free(client_loop), has_closed ? -ECANCELED : 0);
        CHECK_EQ(rig->at_client.error, has_closed ? 0 : -ECANCELED);
        RUN_UNTIL(loop, rig->at_server.closes);
    }
}

TEST(closing, is_clean_if_the_peer_has_said_all_and_gone)
{
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    eddy_stream_handlers ending = recording;
    ending.end = NULL;
    CHECK_OK(eddy_tls_start_server(open_stream(loop, pair.near, &ending, &seen),
                                   server_context(loop, NULL, NULL)));
    struct raw_peer *peer = raw_start(loop, pair.far, 0);
    CHECK(raw_shake_hands(peer));
    CHECK(SSL_write(peer->ssl, "all", 3) == 3 && SSL_shutdown(peer->ssl) == 0);
    raw_flush(peer);
    CHECK_OK(close(hand_over(pair.far)));
    raw_free(peer);
    /* Neither the tickets nor the close_notify can be sent. */
    RUN_UNTIL(loop, seen.closes);
    CHECK_STR(seen.text, "all");
    CHECK_STR(seen.message, "");
}

TEST(closing, has_a_time_limit)
{
    struct rig *rig = set_rig(loop, NULL, NULL);
    struct raw_peer *peer = raw_connect(rig, 0);
    CHECK_OK(eddy_use_virtual_clock(loop));
    eddy_stream_end(rig->server);
    CHECK_EQ(raw_read(peer, peer->output, 8), 0);
    eddy_ns start = eddy_now(loop);
    RUN_UNTIL(loop, rig->at_server.closes);
    CHECK_EQ(rig->at_server.error, -ETIMEDOUT);
    CHECK_GE(eddy_now(loop) - start, EDDY_SEC(30));
    CHECK_LE(eddy_now(loop) - start, EDDY_SEC(61));
    raw_free(peer);
}

TEST(closing, lets_a_client_that_has_ended_wait_for_its_answer)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct rig *rig = connected_rig(loop, NULL);
    eddy_stream_pause(rig->server);
    eddy_stream_end(rig->client);
    ticks_while_waiting(loop, EDDY_SEC(100));
    CHECK_GE(eddy_stream_write(rig->server, pattern(0), 10), 0);
    eddy_stream_resume(rig->server);
    eddy_stream_end(rig->server);
    check_clean_close(rig);
    CHECK_EQ(rig->at_client.received, 10);
}

TEST(closing, has_a_time_limit_for_a_client_whose_last_output_is_not_taken)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct rig *rig = connected_rig(loop, NULL);
    CHECK_OK(eddy_stream_set_buffers(rig->client, 4096, 0));
    CHECK_OK(eddy_stream_set_buffers(rig->server, 0, 4096));
    eddy_stream_pause(rig->server);
    CHECK_GE(eddy_stream_write(rig->client, pattern(0), 250000), 0);
    eddy_stream_end(rig->client);
    RUN_UNTIL(loop, rig->at_client.closes);
    CHECK_EQ(rig->at_client.error, -ETIMEDOUT);
}

TEST(closing, waits_for_a_program_that_has_paused)
{
    CHECK_OK(eddy_use_virtual_clock(loop));
    struct rig *rig = connected_rig(loop, NULL);
    eddy_stream_pause(rig->client);
    eddy_stream_end(rig->client);
    CHECK_GE(eddy_stream_write(rig->server, pattern(0), 20000), 0);
    eddy_stream_end(rig->server);
    RUN_UNTIL(loop, rig->at_server.closes);
    ticks_while_waiting(loop, EDDY_SEC(100));
    CHECK_STR(rig->at_client.message, "");
    eddy_stream_resume(rig->client);
    check_clean_close(rig);
    CHECK_EQ(rig->at_client.received, 20000);
}

TEST(closing, by_the_peer_raises_no_sigpipe)
{
    struct socket_pair pair = open_socket_pair();
    struct record seen = {0};
    eddy_stream *stream = open_stream(loop, pair.near, &recording, &seen);
    CHECK_OK(eddy_tls_start_client(stream, "localhost", client_context(loop, NULL), NULL));
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    CHECK_OK(close(hand_over(pair.far)));
    RUN_UNTIL(loop, seen.closes);
    CHECK_EQ(seen.errors, 1);
}

TEST(fork, leaves_the_connection_to_the_parent)
{
    require_fork(loop);
    struct rig *rig = set_rig(loop, NULL, NULL);
    struct raw_peer *peer = raw_connect(rig, 0);
    for (int writes = 0; writes < 2; writes++) {
        pid_t child = fork_child();
        if (child == 0) {
            CHECK_OK(eddy_loop_after_fork(loop));
            if (writes)
                eddy_stream_printf(rig->server, "child");
            else
                eddy_stream_close(rig->server);
            RUN_UNTIL(loop, rig->at_server.closes);
            CHECK_EQ(rig->at_server.error, writes ? -ECANCELED : 0);
            _exit(0);
        }
        CHECK_EQ(wait_for_child(child), 0);
    }
    CHECK_OK(eddy_stream_printf(rig->server, "parent"));
    char text[8] = "";
    CHECK_EQ(raw_read(peer, text, sizeof text), 6);
    CHECK_STR(text, "parent");
    raw_free(peer);
}
