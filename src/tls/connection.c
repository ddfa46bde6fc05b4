#include "connection.h"

#include "context.h"
#include "failure.h"
#include "turns.h"

#include "base/spin.h"

#include <eddy/clock.h>

#include <openssl/err.h>

#include <string.h>

/* Servers send their tickets in a row, but not always in one packet. */
#define GAP_BETWEEN_TICKETS EDDY_SEC(1)

enum {
    RECORD_SIZE = SSL3_RT_MAX_PLAIN_LENGTH
};

struct connection {
    struct connection_facts facts;
    struct wire wire;
    eddy_filter *filter;
    eddy_tls_context *context;
    /* A client's. */
    struct session_slot *sessions;
    struct turn_queue *queue;
    list_link turn;
    /* A copy of the wire's input, while that waits for the turn. Meanwhile no more comes. */
    char *held;
    /* Until when the server's tickets may come. They come before its data. */
    eddy_ns tickets_due_until;
    /* The queue's count when the connection was made. */
    unsigned forks;
    bool has_begun, has_heard;
    /* Output, or its end, waits for the rest of a message. */
    bool owes_output, owes_end;
};

/* The queue is the thread's, and a stale entry would turn a wait for input into a failure. */
static void clear_errors(void)
{
    if (ERR_peek_error())
        ERR_clear_error();
}

static char *copy_text(const void *text, size_t size)
{
    char *copy = eddy_alloc(size + 1);
    return copy ? memcpy(copy, text, size) : NULL;
}

static const char *name_of_server(const struct connection *connection)
{
    return SSL_is_server(connection->facts.ssl) ? NULL : connection->facts.server_name;
}

static const char *name_of_peer(const struct connection *connection)
{
    const char *name = name_of_server(connection);
    return name ? name : "the client";
}

static int fail_in_openssl(const struct connection *connection)
{
    return eddy_tls_fail_connection(connection->facts.ssl, name_of_server(connection));
}

static bool is_inherited(const struct connection *connection)
{
    return connection->forks != connection->queue->forks ||
           eddy_loop_is_inherited(connection->queue->loop);
}

static int refuse_inherited(void)
{
    return eddy_fail(ECANCELED, "a TLS connection can't be used in a forked child");
}

/* Input. */

/* OpenSSL would refuse again and again, and a peer that doesn't read could pile the refusals up. */
static bool has_refused_to_renegotiate(const struct connection *connection)
{
    const SSL *ssl = connection->facts.ssl;
    return connection->wire.has_written && SSL_version(ssl) < TLS1_3_VERSION &&
           SSL_get_options(ssl) & SSL_OP_NO_RENEGOTIATION;
}

/*
 * OpenSSL does this by itself only after data, and not after a handshake or a ticket. Before 3.0.14
 * it would also free a buffer that holds the start of a record.
 */
static void release_buffers(SSL *ssl)
{
    if (!SSL_has_pending(ssl) && strcmp(SSL_rstate_string(ssl), "RH") == 0)
        SSL_free_buffers(ssl);
}

/* Takes all of the wire's input, so that nothing waits inside OpenSSL for more traffic. */
static int decrypt(struct connection *connection)
{
    SSL *ssl = connection->facts.ssl;
    char text[RECORD_SIZE];
    if (connection->tickets_due_until && connection->wire.input_size)
        connection->tickets_due_until = eddy_now(connection->queue->loop) + GAP_BETWEEN_TICKETS;
    while (connection->wire.input_size || SSL_has_pending(ssl)) {
        clear_errors();
        connection->wire.has_written = false;
        int size = SSL_read(ssl, text, sizeof text);
        int outcome = size > 0 ? SSL_ERROR_NONE : SSL_get_error(ssl, size);
        if (outcome == SSL_ERROR_ZERO_RETURN) {
            eddy_filter_deliver_end(connection->filter);
            return 0;
        }
        if (outcome != SSL_ERROR_NONE && outcome != SSL_ERROR_WANT_READ)
            return fail_in_openssl(connection);
        if (has_refused_to_renegotiate(connection))
            return eddy_fail(EPROTO, "%s asked to renegotiate TLS", name_of_peer(connection));
        if (size > 0)
            connection->tickets_due_until = 0;
        if (size > 0 && eddy_filter_deliver(connection->filter, text, (size_t)size) == -ENOMEM)
            return -ENOMEM;
        if (size <= 0 && !connection->wire.input_size) {
            release_buffers(ssl);
            break;
        }
    }
    return 0;
}

static int fail_unfinished(const struct connection *connection)
{
    return eddy_fail(ECONNRESET, "%s closed the connection during the TLS handshake",
                     name_of_peer(connection));
}

static int receive_end(eddy_filter *filter, void *state)
{
    const struct connection *connection = state;
    const SSL *ssl = connection->facts.ssl;
    if (!connection->facts.is_established)
        return fail_unfinished(connection);
    if (SSL_get_shutdown(ssl) & SSL_RECEIVED_SHUTDOWN)
        return 0;
    if (!(SSL_get_options(ssl) & SSL_OP_IGNORE_UNEXPECTED_EOF))
        return eddy_fail(ENOMSG, "%s closed the connection without TLS's close_notify",
                         name_of_peer(connection));
    eddy_filter_deliver_end(filter);
    return 0;
}

/* The handshake. */

/* An http:// URL for an https:// port is a common slip, and a person is there to read the answer.
 */
static int refuse_http(struct connection *connection)
{
    static const char answer[] = "HTTP/1.1 400 Bad Request\r\nContent-Type: text/plain\r\n"
                                 "Content-Length: 37\r\nConnection: close\r\n\r\n"
                                 "This port speaks TLS: use https://.\r\n";
    const struct wire *wire = &connection->wire;
    if (*wire->input < 'A' || *wire->input > 'Z' ||
        !memmem(wire->input, wire->input_size, "HTTP/1.", strlen("HTTP/1.")))
        return 0;
    if (name_of_server(connection))
        return eddy_fail(EPROTO, "%s answered in plain HTTP, not TLS", name_of_server(connection));
    eddy_stream_write(wire->below, answer, sizeof answer - 1);
    return eddy_fail(EPROTO, "the client sent plain HTTP to a TLS port");
}

static int note_facts(struct connection_facts *facts)
{
    const unsigned char *protocol;
    unsigned size;
    SSL_get0_alpn_selected(facts->ssl, &protocol, &size);
    if (size && !(facts->protocol = copy_text(protocol, size)))
        return -ENOMEM;
    char name[NAME_SIZE];
    const char *asked = SSL_get_servername(facts->ssl, TLSEXT_NAMETYPE_host_name);
    if (!facts->server_name && asked && eddy_tls_normalize_name(name, asked, strlen(asked)) &&
        !(facts->server_name = copy_text(name, strlen(name))))
        return -ENOMEM;
    facts->is_established = true;
    return 0;
}

static int take_step(struct connection *connection)
{
    eddy_loop *loop = connection->queue->loop;
    int fd = eddy_stream_fd(connection->wire.below);
    bool is_timed = eddy_handler_begin(loop, "TLS handshake", fd < 0 ? NULL : "fd", (uint64_t)fd,
                                       (eddy_any_fn)SSL_do_handshake);
    eddy_ns start = real_now();
    clear_errors();
    int result = SSL_do_handshake(connection->facts.ssl);
    eddy_tls_count_step(connection->queue, real_now() - start);
    int outcome = SSL_get_error(connection->facts.ssl, result);
    if (is_timed)
        eddy_handler_end(loop);
    return outcome;
}

static int shake_hands(struct connection *connection)
{
    SSL *ssl = connection->facts.ssl;
    struct session_slot *sessions = connection->sessions;
    if (!connection->has_heard && connection->wire.input_size) {
        connection->has_heard = true;
        if (refuse_http(connection))
            return -EPROTO;
    }
    if (!connection->has_begun && sessions &&
        !eddy_tls_context_resume(connection->context, ssl, sessions))
        return eddy_tls_fail_memory();
    connection->has_begun = true;

    int outcome = take_step(connection);
    if (outcome == SSL_ERROR_WANT_READ)
        return 0;
    if (outcome != SSL_ERROR_NONE) {
        if (sessions)
            eddy_tls_context_forget_sessions(connection->context, sessions);
        return outcome == SSL_ERROR_ZERO_RETURN ? fail_unfinished(connection)
                                                : fail_in_openssl(connection);
    }
    if (note_facts(&connection->facts))
        return -ENOMEM;
    if (!SSL_is_server(ssl) && SSL_version(ssl) >= TLS1_3_VERSION)
        connection->tickets_due_until = EDDY_FOREVER;
    release_buffers(ssl);
    eddy_filter_ready(connection->filter);
    return decrypt(connection);
}

static int send_end(eddy_filter *filter, void *state);

static int take_input(struct connection *connection)
{
    int error = is_inherited(connection)           ? refuse_inherited()
                : connection->facts.is_established ? decrypt(connection)
                                                   : shake_hands(connection);
    connection->wire.input_size = 0;
    if (connection->owes_output)
        eddy_filter_resume_output(connection->filter);
    return !error && connection->owes_end ? send_end(connection->filter, connection) : error;
}

static void take_turn(list_link *link)
{
    struct connection *connection = OWNER_OF(link, struct connection, turn);
    int error = take_input(connection);
    eddy_free(connection->held);
    connection->held = NULL;
    if (error)
        eddy_filter_fail(connection->filter, error);
    else
        eddy_filter_resume_input(connection->filter);
}

static int receive(eddy_filter *filter, void *state, const char *data, size_t size)
{
    struct connection *connection = state;
    connection->wire.input = data;
    connection->wire.input_size = size;
    if (connection->facts.is_established || eddy_tls_has_turn(connection->queue))
        return take_input(connection);
    if (!(connection->wire.input = connection->held = copy_text(data, size))) {
        list_remove(&connection->turn);
        return -ENOMEM;
    }
    eddy_tls_await_turn(connection->queue, &connection->turn);
    return eddy_filter_pause_input(filter, 0);
}

/* Output. */

/* A ticket may span records, and OpenSSL sends nothing while it has only a part of one. */
static bool is_inside_message(const struct connection *connection)
{
    SSL *ssl = connection->facts.ssl;
    if (!SSL_in_init(ssl) || !connection->facts.is_established || is_inherited(connection))
        return false;
    clear_errors();
    return SSL_get_error(ssl, SSL_do_handshake(ssl)) == SSL_ERROR_WANT_READ;
}

/* Copies pieces into `record` until it is full, and moves `*piece` and `*offset` past them. */
static size_t gather(char record[RECORD_SIZE], const struct iovec **piece, size_t *offset,
                     const struct iovec *end)
{
    size_t size = 0;
    for (; *piece < end; ++*piece, *offset = 0) {
        size_t left = (*piece)->iov_len - *offset;
        size_t part = left < RECORD_SIZE - size ? left : RECORD_SIZE - size;
        if (part)
            memcpy(record + size, (const char *)(*piece)->iov_base + *offset, part);
        size += part;
        *offset += part;
        if (part < left)
            break;
    }
    return size;
}

/* A key update leaves with the record. TLS 1.2 has none. */
static bool send_record(struct connection *connection, const char *text, int size)
{
    SSL *ssl = connection->facts.ssl;
    if (++connection->wire.records > RECORDS_PER_KEY) {
        connection->wire.records = 1;
        if (SSL_version(ssl) >= TLS1_3_VERSION &&
            !SSL_key_update(ssl, SSL_KEY_UPDATE_NOT_REQUESTED))
            return false;
    }
    return SSL_write(ssl, text, size) == size;
}

/* Every record but the last is full, since each has a fixed cost. */
static ssize_t encrypt_pieces(eddy_filter *filter, void *state, const struct iovec *piece,
                              size_t count)
{
    (void)filter;
    struct connection *connection = state;
    if (is_inherited(connection))
        return refuse_inherited();
    if ((connection->owes_output = is_inside_message(connection)))
        return 0;
    char record[RECORD_SIZE];
    size_t taken = 0, offset = 0;
    clear_errors();
    for (const struct iovec *end = piece + count; piece < end;) {
        const char *text = record;
        size_t size = piece->iov_len - offset;
        if (size >= RECORD_SIZE || (size && piece + 1 == end)) {
            text = (const char *)piece->iov_base + offset;
            size = size < RECORD_SIZE ? size : RECORD_SIZE;
            if ((offset += size) == piece->iov_len)
                piece++, offset = 0;
        } else {
            size = gather(record, &piece, &offset, end);
        }
        if (size && !send_record(connection, text, (int)size))
            return fail_in_openssl(connection);
        taken += size;
    }
    return (ssize_t)taken;
}

static int send_close_notify(struct connection *connection)
{
    SSL *ssl = connection->facts.ssl;
    if (!connection->facts.is_established || SSL_get_shutdown(ssl) & SSL_SENT_SHUTDOWN ||
        is_inherited(connection))
        return 0;
    clear_errors();
    return SSL_shutdown(ssl) < 0 ? fail_in_openssl(connection) : 0;
}

static int send_end(eddy_filter *filter, void *state)
{
    struct connection *connection = state;
    eddy_ns limit = eddy_tls_context_shutdown_timeout(connection->context);
    connection->owes_end = is_inside_message(connection);
    int error = connection->owes_end ? 0 : send_close_notify(connection);
    /* A client that has ended is usually waiting for its answer, however long that takes. */
    if (!error && limit != EDDY_FOREVER)
        error = SSL_is_server(connection->facts.ssl)
                    ? eddy_stream_set_timeout(eddy_filter_below(filter), limit)
                    : eddy_stream_set_write_timeout(eddy_filter_below(filter), limit);
    if (!error && !connection->owes_end)
        eddy_stream_end(eddy_filter_below(filter));
    return error;
}

/* Opening and closing. */

static bool expects_tickets(eddy_filter *filter, void *state)
{
    (void)filter;
    const struct connection *connection = state;
    return connection->tickets_due_until > eddy_now(connection->queue->loop);
}

static void close_connection(eddy_filter *filter, void *state, bool is_whole)
{
    (void)filter;
    struct connection *connection = state;
    if (is_whole)
        send_close_notify(connection);
    list_remove(&connection->turn);
    SSL_free(connection->facts.ssl);
    eddy_tls_context_release(connection->context);
    eddy_free(connection->facts.server_name);
    eddy_free(connection->facts.protocol);
    eddy_free(connection->sessions);
    eddy_free(connection->held);
    connection->facts = (struct connection_facts){0};
}

static int address_to(struct connection *connection, const struct connection_plan *plan)
{
    const struct destination *to = plan->destination;
    SSL *ssl = connection->facts.ssl;
    char *name = connection->facts.server_name = copy_text(to->name, strlen(to->name));
    size_t key_size = strlen(to->session_key) + 1;
    if (!name || !(connection->sessions = eddy_alloc(sizeof(struct session_slot) + key_size)))
        return -ENOMEM;
    memcpy(connection->sessions->key, to->session_key, key_size);
    connection->facts.is_for_ip_address = to->is_ip_address;
    /* RFC 6066 allows no IP address in the server_name extension. */
    X509_VERIFY_PARAM *checks = SSL_get0_param(ssl);
    bool is_set = to->is_ip_address ? X509_VERIFY_PARAM_set1_ip_asc(checks, name)
                                    : X509_VERIFY_PARAM_set1_host(checks, name, 0) &&
                                          SSL_set_tlsext_host_name(ssl, name);
    if (!is_set || (plan->protocols &&
                    SSL_set_alpn_protos(ssl, plan->protocols->bytes, plan->protocols->size)))
        return eddy_tls_fail_memory();
    eddy_tls_await_turn(connection->queue, &connection->turn);
    return 0;
}

static int open_connection(eddy_filter *filter, void *state, void *arg)
{
    struct connection *connection = state;
    const struct connection_plan *plan = arg;
    if (plan->error)
        return plan->error;
    connection->filter = filter;
    connection->wire.below = eddy_filter_below(filter);
    connection->queue = eddy_tls_turn_queue(eddy_stream_loop(connection->wire.below), take_turn);
    if (!connection->queue)
        return -errno;
    connection->forks = connection->queue->forks;
    list_init(&connection->turn);
    if (!(connection->facts.ssl = eddy_tls_context_new_ssl(plan->context, &connection->wire)))
        return eddy_tls_fail_memory();
    connection->context = eddy_tls_context_retain(plan->context);
    int error = plan->destination ? address_to(connection, plan) : 0;
    if (error) {
        close_connection(filter, connection, false);
        return error;
    }
    eddy_filter_set_handshake_timeout(filter, eddy_tls_context_handshake_timeout(plan->context));
    return EDDY_FILTER_HANDSHAKE;
}

const eddy_filter_ops eddy_tls_filter = {
    .size = sizeof eddy_tls_filter,
    .name = "TLS",
    .state_size = sizeof(struct connection),
    .open = open_connection,
    .receive = receive,
    .receive_end = receive_end,
    .send = encrypt_pieces,
    .send_end = send_end,
    .close = close_connection,
    .expects_input = expects_tickets,
};
