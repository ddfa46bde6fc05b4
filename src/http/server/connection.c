/*
 * A connection's state machine; docs/design-http.md draws it. Handlers run only inside advance().
 * Everything else changes state and wakes the connection, which advances in the same tick.
 */
#include "connection.h"

#include "log.h"

#include <eddy/clock.h>
#include <eddy/layer.h>

enum {
    /* Reading stops when this much input waits. */
    MOST_BACKLOG = 64 * 1024
};

/* How often the kernel is asked about what no event would tell. */
#define LOOK_INTERVAL EDDY_MS(500)
/* What a shutdown gives a client to send its first request, or to show that it is reading. */
#define MOMENT EDDY_SEC(1)

/* What the connection waits for, which is also what its one timer stands for. */
typedef enum connection_state {
    /* For a request: */
    IDLE,
    LAST_CALL, /* the same, during a shutdown */
    READING_HEAD,
    READING_BODY,
    /* For the program, or for room to write: */
    BUSY,
    WATCHING,     /* the same, while the stream wouldn't report the client's going */
    AWAITING_END, /* the client has a whole response and has gone on, but it isn't ended */
    /* For the client's end, with the output ended and the input dropped: */
    CLOSING,
} connection_state;

typedef struct http_connection {
    http_channel channel;
    http_exchange *exchange;
    eddy_timer timer;
    /* While `is_sending`: the low bits of what had yet to reach the client, and since when. */
    eddy_ns moved_at;
    uint32_t in_flight;
    uint8_t state;
    bool is_paused : 1, has_served : 1;
    /* The last read was large, so another would fill the backlog. */
    bool is_flooded : 1;
    /* The program hears that the connection was cut, so eddy_loop_free() needn't say so. */
    bool is_cut_told : 1;
    /* The state's limit has passed, but waits for the output to arrive, or for input to be read. */
    bool is_sending : 1, is_catching_up : 1;
    /* Input that had to wait. If there is any, the channel's unread input is its tail. */
    eddy_http_buffer backlog;
    list_link link, woken_link;
} http_connection;

static http_connections *group_of(const http_connection *connection)
{
    return OWNER_OF(connection->channel.service, http_connections, service);
}

static void wake(http_channel *channel)
{
    http_connection *connection = OWNER_OF(channel, http_connection, channel);
    if (channel->is_advancing || !list_is_empty(&connection->woken_link))
        return;
    list_append(group_of(connection)->woken, &connection->woken_link);
    eddy_request_phases(channel->service->loop, EDDY_PHASE_CLOSE);
}

/* States and their limits. */

static eddy_ns program_limit(const http_connection *connection)
{
    return connection->exchange ? eddy_http_exchange_program_limit(connection->exchange)
                                : EDDY_FOREVER;
}

static eddy_ns limit_of(const http_connection *connection)
{
    const eddy_http_server_options *options = &connection->channel.service->options;
    switch (connection->state) {
    case IDLE:
        return options->idle_timeout;
    case LAST_CALL:
    case AWAITING_END:
        return MOMENT;
    case READING_HEAD:
        return options->header_timeout;
    case READING_BODY:
        return eddy_http_exchange_body_limit(connection->exchange);
    case BUSY:
        return program_limit(connection);
    case WATCHING: {
        eddy_ns left = program_limit(connection);
        return left < LOOK_INTERVAL ? left : LOOK_INTERVAL;
    }
    default:
        return options->linger_timeout;
    }
}

static void set_timer(const http_connection *connection, eddy_ns delay)
{
    eddy_restart_timer(connection->channel.service->loop, connection->timer, delay);
}

static void enter(http_connection *connection, connection_state state)
{
    connection->state = (uint8_t)state;
    connection->channel.has_moved = connection->is_sending = connection->is_catching_up = false;
    /* With no limit the timer is left alone: moving it later next time is the cheap way. */
    eddy_ns limit = limit_of(connection);
    if (state != BUSY || limit != EDDY_FOREVER)
        set_timer(connection, limit);
}

/* Returns true if output is on its way and has moved within `patience`, and then looks again. */
static bool is_still_sending(http_connection *connection, uint64_t in_flight, eddy_ns patience)
{
    if (!in_flight)
        return false;
    eddy_ns now = eddy_now(connection->channel.service->loop);
    if (!connection->is_sending || (uint32_t)in_flight != connection->in_flight) {
        connection->is_sending = true;
        connection->in_flight = (uint32_t)in_flight;
        connection->moved_at = now;
    }
    eddy_ns left = patience - (now - connection->moved_at);
    if (left > 0)
        set_timer(connection, left < LOOK_INTERVAL ? left : LOOK_INTERVAL);
    return left > 0;
}

/* The ways to close. Any exchange must be over or have failed. */

static void begin_closing(http_connection *connection)
{
    connection->channel.at = connection->channel.end;
    enter(connection, CLOSING);
    wake(&connection->channel);
}

/*
 * Closing a socket that input still reaches resets it, and the client may lose the last response.
 * So if more may come, only the output is ended, and input is dropped for a while (RFC 9112, 9.6).
 */
static void close_gently(http_connection *connection, bool may_be_sending)
{
    http_channel *channel = &connection->channel;
    eddy_stream *stream = channel->stream;
    if (connection->state == CLOSING)
        return;
    bool lingers = may_be_sending || unread_size(channel) || channel->is_full;
    begin_closing(connection);
    if (!stream)
        return;
    if (channel->needs_reset) {
        eddy_stream_fail(stream, -ECANCELED, "the response was cut short");
    } else if (lingers && !channel->input_ended && !channel->is_gone) {
        eddy_stream_await_drain(stream);
        eddy_stream_end(stream);
    } else {
        eddy_stream_finish(stream);
    }
    if (channel->service->phase != PHASE_SERVING)
        is_still_sending(connection, eddy_stream_in_flight(stream), MOMENT);
}

static void report_lost_output(const http_connection *connection)
{
    eddy_loop *loop = connection->channel.service->loop;
    if (eddy_loop_is_closing(loop) && !connection->is_cut_told)
        eddy_report_loss(loop, eddy_fail(ECANCELED, "an HTTP response was dropped unsent"));
}

static void close_now(http_connection *connection, int error, const char *reason)
{
    http_channel *channel = &connection->channel;
    if (connection->exchange) {
        eddy_http_exchange_fail(connection->exchange, 0, error, reason);
        connection->is_cut_told = eddy_http_exchange_tells_failure(connection->exchange);
    }
    begin_closing(connection);
    if (!channel->needs_reset) {
        eddy_stream_close(channel->stream);
        return;
    }
    if (eddy_stream_queued(channel->stream))
        report_lost_output(connection);
    eddy_stream_abort(channel->stream);
}

static void refuse(http_connection *connection, int status, int error, const char *reason)
{
    if (connection->exchange)
        eddy_http_exchange_fail(connection->exchange, status, error, reason);
    close_gently(connection, true);
}

static void lose_client(http_connection *connection, int error, const char *reason)
{
    connection->channel.is_gone = true;
    if (connection->exchange)
        eddy_http_exchange_lose_client(connection->exchange, error, reason);
}

static void destroy(http_connection *connection)
{
    http_connections *group = group_of(connection);
    eddy_cancel_timer(group->service.loop, connection->timer);
    list_remove(&connection->link);
    list_remove(&connection->woken_link);
    eddy_http_buffer_free(&connection->backlog);
    eddy_free(connection->channel.log);
    eddy_free(connection);
    if (list_is_empty(&group->all))
        group->on_empty(group);
}

/* Input that has to wait. */

static void add_to_backlog(http_connection *connection, const char *data, size_t size)
{
    http_channel *channel = &connection->channel;
    eddy_http_buffer *backlog = &connection->backlog;
    if (backlog->data && channel->at != backlog->data) {
        backlog->size = unread_size(channel);
        memmove(backlog->data, channel->at, backlog->size);
    }
    if (eddy_http_buffer_add(backlog, data, size)) {
        refuse(connection, 503, ENOMEM, "out of memory");
        return;
    }
    channel->at = backlog->data;
    channel->end = backlog->data + backlog->size;
}

static void hold_input(http_connection *connection)
{
    http_channel *channel = &connection->channel;
    if (unread_size(channel) && !connection->backlog.data)
        add_to_backlog(connection, channel->at, unread_size(channel));
    size_t waiting = unread_size(channel);
    if (!waiting && connection->backlog.data)
        eddy_http_buffer_free(&connection->backlog);

    /*
     * What follows an offer to upgrade may go back to the stream, and its end must stay behind. A
     * client that has gone adds nothing, so the rest is taken, to let its socket go.
     */
    const http_exchange *exchange = connection->exchange;
    bool is_wasteful = connection->is_flooded && exchange && eddy_http_exchange_is_paused(exchange);
    bool must_pause =
        !channel->is_gone && (waiting >= MOST_BACKLOG || is_wasteful ||
                              (waiting && exchange && eddy_http_exchange_may_upgrade(exchange)));
    if (must_pause == connection->is_paused || !channel->stream)
        return;
    connection->is_paused = must_pause;
    if (must_pause)
        eddy_stream_pause(channel->stream);
    else
        eddy_stream_resume(channel->stream);
}

/* Advancing. */

static bool expects_no_request(const http_connection *connection)
{
    const http_channel *channel = &connection->channel;
    return channel->input_ended ||
           (channel->service->phase != PHASE_SERVING && connection->has_served &&
            !eddy_stream_arrived(channel->stream));
}

static bool begin_exchange(http_connection *connection)
{
    http_channel *channel = &connection->channel;
    if (connection->state == CLOSING || !channel->stream)
        return false;
    if (channel->is_gone || (!unread_size(channel) && expects_no_request(connection))) {
        close_gently(connection, false);
        return false;
    }
    if (!unread_size(channel) || channel->is_full)
        return false;
    if (!(connection->exchange = eddy_http_exchange_begin(channel)))
        close_gently(connection, true);
    return connection->exchange;
}

/* Returns what the exchange that is left, if any, is waiting for. */
static http_progress run_exchanges(http_connection *connection)
{
    while (connection->exchange || begin_exchange(connection)) {
        http_exchange *exchange = connection->exchange;
        http_progress progress = eddy_http_exchange_advance(exchange);
        if (progress < OVER_UNUSED)
            return progress;
        if (progress == OVER_REUSABLE)
            connection->has_served = true;
        else if (progress != OVER_UNUSED)
            close_gently(connection, progress == OVER_UNSETTLED);
        connection->exchange = NULL;
        eddy_http_exchange_retire(exchange);
    }
    return OVER_UNUSED;
}

static connection_state next_state(const http_connection *connection, http_progress progress)
{
    const http_channel *channel = &connection->channel;
    if (connection->state == CLOSING)
        return CLOSING;
    if (!connection->exchange && !channel->is_full)
        return channel->service->phase == PHASE_SERVING ? IDLE : LAST_CALL;
    if (progress == NEEDS_HEAD)
        return READING_HEAD;
    if (progress == NEEDS_BODY)
        return READING_BODY;
    if (progress == NEEDS_END && unread_size(channel))
        return AWAITING_END;
    return (connection->is_paused || channel->input_ended) && !channel->is_gone ? WATCHING : BUSY;
}

/* This may free the connection. */
static void advance(http_connection *connection)
{
    http_channel *channel = &connection->channel;
    channel->is_advancing = true;
    eddy_http_refresh_date(&channel->service->date);
    http_progress progress = run_exchanges(connection);
    channel->is_advancing = false;
    if (channel->log)
        eddy_http_report_finished(channel, connection->exchange);
    if (!channel->stream && !connection->exchange) {
        destroy(connection);
        return;
    }
    /* A paused request outlasts its socket, until it has had the input that came. */
    if (channel->is_gone && channel->input_ended && channel->stream)
        eddy_stream_finish(channel->stream);
    hold_input(connection);
    connection_state state = next_state(connection, progress);
    if (state != connection->state || (channel->has_moved && state != CLOSING))
        enter(connection, state);
}

void eddy_http_advance_woken(list_link *woken)
{
    list_link batch;
    list_move(&batch, woken);
    while (!list_is_empty(&batch))
        advance(OWNER_OF(list_shift(&batch), http_connection, woken_link));
}

/* The timer. */

static void look_for_client(http_connection *connection)
{
    http_channel *channel = &connection->channel;
    unsigned news = eddy_stream_poll(channel->stream);
    set_timer(connection, limit_of(connection));
    if (news & EDDY_STREAM_PEER_GONE)
        lose_client(connection, ECONNRESET, "the client has gone");
    else if ((news & EDDY_STREAM_PEER_ENDED) && !channel->peer_ended)
        channel->peer_ended = true;
    else
        return;
    wake(channel);
}

/* A client isn't late while it is still taking our output, or while its input waits for us. */
static void judge_delay(http_connection *connection)
{
    const http_service *service = connection->channel.service;
    eddy_stream *stream = connection->channel.stream;
    bool is_overdue = service->phase == PHASE_OVERDUE;
    uint64_t in_flight = eddy_stream_in_flight(stream);
    if (is_still_sending(connection, in_flight,
                         is_overdue ? MOMENT : service->options.write_timeout))
        return;
    if (in_flight || is_overdue) {
        close_now(connection, ETIMEDOUT, "the client has stopped reading");
    } else if (connection->is_sending) {
        enter(connection, connection->state);
    } else if (!connection->is_catching_up && eddy_stream_arrived(stream)) {
        connection->is_catching_up = true;
        set_timer(connection, LOOK_INTERVAL);
    } else if (connection->state == READING_HEAD) {
        refuse(connection, 408, ETIMEDOUT, "the head took too long");
    } else if (connection->state == READING_BODY) {
        bool has_stopped = limit_of(connection) == service->options.body_timeout;
        refuse(connection, 408, ETIMEDOUT,
               has_stopped ? "the body has stopped coming" : "the body is coming too slowly");
    } else {
        close_now(connection, ETIMEDOUT, "the connection was idle");
    }
}

static void on_timer(eddy_loop *loop, eddy_timer timer, void *arg)
{
    http_connection *connection = arg;
    eddy_restart_timer(loop, timer, EDDY_FOREVER);
    if (!connection->channel.stream)
        return;
    bool needs_program = connection->state == BUSY || connection->state == WATCHING;
    /* The program has just acted, so the state may be about to change. */
    if (!list_is_empty(&connection->woken_link))
        set_timer(connection, 0);
    else if (needs_program && !program_limit(connection))
        refuse(connection, 503, ETIMEDOUT, "the handler took too long");
    else if (connection->state == BUSY)
        set_timer(connection, limit_of(connection));
    else if (connection->state == WATCHING)
        look_for_client(connection);
    else if (connection->state == AWAITING_END)
        eddy_http_exchange_dismiss(connection->exchange);
    else
        judge_delay(connection);
}

/* The stream's events. Their `arg` is the channel, which is also the connection. */

static void on_data(eddy_stream *stream, const char *data, size_t size, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    http_channel *channel = arg;
    if (connection->state == CLOSING)
        return;
    channel->has_answered = false;
    connection->is_flooded = size >= MOST_BACKLOG / 2;
    channel->owed -= (int64_t)size;
    if (connection->backlog.data) {
        add_to_backlog(connection, data, size);
    } else {
        channel->at = data;
        channel->end = data + size;
    }
    advance(connection);
}

static void on_bulk(eddy_stream *stream, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    http_channel *channel = arg;
    if (connection->state != READING_BODY || unread_size(channel))
        return;
    size_t size = eddy_http_exchange_splice(connection->exchange);
    if (!size)
        return;
    channel->has_answered = false;
    channel->owed -= (int64_t)size;
    advance(connection);
}

static void on_end(eddy_stream *stream, void *arg)
{
    (void)stream;
    http_channel *channel = arg;
    channel->input_ended = channel->peer_ended = true;
    advance(arg);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    (void)stream;
    http_connection *connection = arg;
    connection->channel.is_full = false;
    if (connection->state == CLOSING && !connection->is_sending)
        enter(connection, CLOSING);
    advance(connection);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    (void)stream;
    http_channel *channel = arg;
    if (channel->log)
        eddy_http_log_fail(channel, error, message);
    lose_client(arg, -error, message);
    if (error == -ECANCELED)
        report_lost_output(arg);
}

static void on_close(eddy_stream *stream, void *arg)
{
    (void)stream;
    http_channel *channel = arg;
    if (channel->log)
        eddy_http_log_close(channel);
    channel->stream = NULL;
    channel->input_ended = true;
    lose_client(arg, ECANCELED, "the connection was closed");
    advance(arg);
}

/* All of a server's connections. */

void eddy_http_connections_init(http_connections *connections)
{
    connections->service.wake = wake;
    list_init(&connections->all);
}

int eddy_http_connections_add(http_connections *connections, eddy_stream *stream)
{
    static const eddy_stream_handlers handlers = {
        .size = sizeof handlers,
        .data = on_data,
        .end = on_end,
        .drain = on_drain,
        .error = on_error,
        .close = on_close,
        .bulk = on_bulk,
    };
    http_service *service = &connections->service;
    http_connection *connection = eddy_alloc(sizeof *connection);
    int error = connection ? eddy_stream_claim(stream, &handlers, &connection->channel) : -ENOMEM;
    if (error) {
        eddy_free(connection);
        return error;
    }
    connection->channel = (http_channel){.service = service, .stream = stream};
    list_init(&connection->woken_link);
    list_append(&connections->all, &connection->link);
    if (service->phase != PHASE_SERVING) {
        connection->state = LAST_CALL;
        connection->channel.owed = (int64_t)eddy_stream_arrived(stream);
    }
    connection->timer =
        eddy_add_time_limit(service->loop, limit_of(connection), on_timer, connection);
    if (!connection->timer || service->phase == PHASE_OVERDUE ||
        eddy_stream_set_write_timeout(stream, service->options.write_timeout))
        close_now(connection, ECANCELED, "the connection was refused");
    return 0;
}

static void for_each(http_connections *connections, http_phase phase,
                     void (*act)(http_connection *connection))
{
    connections->service.phase = phase;
    LIST_FOR_EACH (link, &connections->all) {
        act(OWNER_OF(link, http_connection, link));
    }
}

static void stop(http_connection *connection)
{
    http_channel *channel = &connection->channel;
    if (channel->stream)
        channel->owed = (int64_t)eddy_stream_arrived(channel->stream);
    wake(channel);
}

static void cancel(http_connection *connection)
{
    close_now(connection, ECANCELED, "the server has shut down");
}

/* Output that is all in the kernel may still arrive: closing now could reset it. */
static void end_grace(http_connection *connection)
{
    eddy_stream *stream = connection->channel.stream;
    if (!stream || eddy_stream_queued(stream) || !eddy_stream_in_flight(stream)) {
        cancel(connection);
        return;
    }
    refuse(connection, 0, ECANCELED, "the server has shut down");
    judge_delay(connection);
}

void eddy_http_connections_stop(http_connections *connections)
{
    if (connections->service.phase == PHASE_SERVING)
        for_each(connections, PHASE_STOPPING, stop);
}

void eddy_http_connections_end_grace(http_connections *connections)
{
    for_each(connections, PHASE_OVERDUE, end_grace);
}

void eddy_http_connections_close(http_connections *connections)
{
    for_each(connections, PHASE_OVERDUE, cancel);
}

static void forget_output(http_connection *connection)
{
    if (connection->exchange)
        eddy_http_exchange_forget_output(connection->exchange);
}

void eddy_http_connections_inherit(http_connections *connections)
{
    for_each(connections, connections->service.phase, forget_output);
}

void eddy_http_connections_dump(const http_connections *connections, FILE *out)
{
    LIST_FOR_EACH (link, &connections->all) {
        const http_connection *connection = OWNER_OF(link, http_connection, link);
        if (connection->channel.stream)
            fprintf(out, "http connection on fd %d, ", eddy_stream_fd(connection->channel.stream));
        else if (connection->exchange)
            fputs("http request ", out);
        if (connection->exchange)
            eddy_http_exchange_dump(connection->exchange, out);
        else if (connection->channel.stream)
            fputs(connection->state == CLOSING  ? "closing\n"
                  : connection->channel.is_full ? "waiting for the client to read\n"
                                                : "idle\n",
                  out);
    }
}
