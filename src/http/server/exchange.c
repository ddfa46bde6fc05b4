#include "exchange.h"

#include "../message/observed.h"
#include "log.h"

#include "base/compiler.h"

#include <eddy/clock.h>

enum {
    /* Enough for a busy server to allocate nothing. */
    MOST_SPARES = 256,
    /* Times the bytes of a collected body that have come. */
    MOST_ROOM_AHEAD = 16,
    /* For a response whose bytes are dropped. Each stands for a high-water mark's worth. */
    MOST_EMPTY_DRAINS = 128,
};

/* How much further than `body_timeout` a body may fall behind its least rate. */
#define RATE_SLACK EDDY_SEC(60)

typedef enum exchange_state {
    IN_HEAD,
    EMITTED,
    /* It has left its connection, and lasts until the program ends the response. */
    ORPHANED,
} exchange_state;

struct http_exchange {
    /* First, so that a request is also its exchange. */
    eddy_http_request request;
    eddy_http_response response;
    /* This part starts as zero each time. */
    struct exchange_use {
        const eddy_http_handlers *handlers;
        /* NULL once it has been called. */
        eddy_http_body_fn body_fn;
        uint64_t body_size;
        /* How far the body is behind its least rate. */
        eddy_ns lag;
        /* Zero for the server's. */
        size_t min_rate;
        eddy_ns handler_timeout;
        exchange_state state;
        uint8_t empty_drains;
        bool is_paused, paused_late, told_hangup, has_peer, is_timed, has_head;
        /* The program's time is running, since `timed_since`. */
        bool is_program_timed;
        /* Its connection's log wants it, or has it. Nobody else needs it any more. */
        bool is_logged, is_released;
    } use;
    /* If `is_timed`, when the wait for more of the body began. */
    eddy_ns timed_since;
    http_pool *pool;
    void *arg, *body_arg;
    eddy_http_buffer body;
    list_link link;
    http_exchange *next_spare;
    char peer[EDDY_ADDRESS_SIZE];
};

#define CALL_HANDLER(exchange, kind, fn, ...)                                                      \
    CALL_OBSERVED((exchange)->pool->loop, kind, NULL, 0, fn,                                       \
                  (fn)(&(exchange)->request, __VA_ARGS__))

static http_exchange *exchange_of(eddy_http_request *request)
{
    return OWNER_OF(request, http_exchange, request);
}

static void wake(const http_exchange *exchange)
{
    http_channel *channel = exchange->response.channel;
    if (channel && !channel->is_advancing)
        channel->service->wake(channel);
}

static void on_response_changed(eddy_http_response *response)
{
    http_exchange *exchange = OWNER_OF(response, http_exchange, response);
    wake(exchange);
    if (exchange->use.state == ORPHANED && response->ended) {
        list_remove(&exchange->link);
        list_append(&exchange->pool->ended, &exchange->link);
        eddy_request_phases(exchange->pool->loop, EDDY_PHASE_CLOSE);
    }
}

/* The pool. */

static void free_exchange(http_exchange *exchange)
{
    eddy_http_request_free(&exchange->request);
    eddy_http_response_free(&exchange->response);
    eddy_http_buffer_free(&exchange->body);
    eddy_free(exchange);
}

static http_exchange *take_spare(http_pool *pool)
{
    http_exchange *exchange = pool->spares;
    pool->spares = exchange->next_spare;
    if (--pool->spare_count < pool->unneeded)
        pool->unneeded = pool->spare_count;
    return exchange;
}

static inline void recycle(http_exchange *exchange)
{
    http_pool *pool = exchange->pool;
    if (exchange->use.is_logged) {
        exchange->use.is_released = true;
        return;
    }
    if (pool->spare_count == MOST_SPARES) {
        free_exchange(exchange);
        return;
    }
    eddy_http_request_clear(&exchange->request);
    eddy_http_response_clear(&exchange->response);
    eddy_http_buffer_clear(&exchange->body);
    exchange->next_spare = pool->spares;
    pool->spares = exchange;
    pool->spare_count++;
    if (!pool->is_trimming) {
        pool->is_trimming = true;
        eddy_request_trim(pool->loop);
    }
}

void eddy_http_pool_init(http_pool *pool, eddy_loop *loop)
{
    pool->loop = loop;
    list_init(&pool->orphans);
    list_init(&pool->ended);
}

void eddy_http_pool_collect(http_pool *pool)
{
    while (!list_is_empty(&pool->ended))
        recycle(OWNER_OF(list_shift(&pool->ended), http_exchange, link));
}

bool eddy_http_pool_trim(http_pool *pool)
{
    for (size_t count = pool->unneeded; count; count--)
        free_exchange(take_spare(pool));
    pool->unneeded = pool->spare_count;
    return pool->is_trimming = pool->spare_count > 0;
}

void eddy_http_pool_free(http_pool *pool)
{
    while (!list_is_empty(&pool->orphans))
        free_exchange(OWNER_OF(list_shift(&pool->orphans), http_exchange, link));
    while (!list_is_empty(&pool->ended))
        free_exchange(OWNER_OF(list_shift(&pool->ended), http_exchange, link));
    while (pool->spares)
        free_exchange(take_spare(pool));
}

http_exchange *eddy_http_exchange_begin(http_channel *channel)
{
    const http_service *service = channel->service;
    http_exchange *exchange;
    if (service->logs && !eddy_http_log_of(channel))
        return NULL;
    if (service->pool->spares) {
        exchange = take_spare(service->pool);
    } else if ((exchange = eddy_alloc(sizeof *exchange))) {
        exchange->pool = service->pool;
        exchange->response.request = &exchange->request;
        exchange->response.changed = on_response_changed;
    } else {
        return NULL;
    }
    exchange->use = (struct exchange_use){0};
    if (service->logs) {
        exchange->use.is_logged = true;
        exchange->response.began = eddy_now(service->loop);
    }
    eddy_http_response_start(&exchange->response, channel);
    eddy_http_request_start(&exchange->request, &service->limits, service->options.max_body);
    return exchange;
}

/* The request's body: streamed to handlers, collected whole, or skipped. */

void eddy_http_exchange_fail(http_exchange *exchange, int status, int error, const char *reason)
{
    eddy_http_fail_response(&exchange->response, status, error, reason);
}

static void refuse_as_read(http_exchange *exchange)
{
    const eddy_http_fault *fault = &exchange->request.reader.fault;
    eddy_http_exchange_fail(exchange, fault->status, fault->error, fault->reason);
}

static void refuse_size(http_exchange *exchange)
{
    eddy_http_exchange_fail(exchange, 413, EMSGSIZE, "the body is too large");
}

static bool wants_body(const http_exchange *exchange)
{
    const eddy_http_response *response = &exchange->response;
    if (response->fate == FATE_FAILED || exchange->request.body_ended)
        return false;
    if (exchange->request.body_use == BODY_UNASKED)
        return response->ended && response->keeps_connection;
    /* The response's end undoes a pause from before it. */
    return !exchange->use.is_paused || (response->ended && !exchange->use.paused_late);
}

static size_t min_rate(const http_exchange *exchange)
{
    size_t own = exchange->use.min_rate;
    return own ? own : exchange->response.channel->service->options.min_body_rate;
}

static eddy_ns body_timeout(const http_exchange *exchange)
{
    return exchange->response.channel->service->options.body_timeout;
}

eddy_ns eddy_http_exchange_body_limit(const http_exchange *exchange)
{
    eddy_ns limit = body_timeout(exchange), excess = exchange->use.lag - RATE_SLACK;
    if (excess <= 0 || limit == EDDY_FOREVER || min_rate(exchange) == SIZE_MAX)
        return limit;
    return excess < limit ? limit - excess : 0;
}

/* A wait can outlast `body_timeout` only by the program's doing, so no more than that counts. */
static void count_wait(http_exchange *exchange)
{
    eddy_ns waited = eddy_now(exchange->pool->loop) - exchange->timed_since;
    eddy_ns limit = body_timeout(exchange);
    exchange->use.lag += waited < limit ? waited : limit;
    exchange->use.is_timed = false;
}

/* The rate is also judged here, since a steady drip could keep putting the timer off. */
static void begin_wait(http_exchange *exchange)
{
    exchange->use.is_timed = true;
    exchange->use.is_program_timed = false;
    exchange->timed_since = eddy_now(exchange->pool->loop);
    const eddy_stream *stream = exchange->response.channel->stream;
    if (!eddy_http_exchange_body_limit(exchange) && !eddy_stream_arrived(stream) &&
        !eddy_stream_in_flight(stream))
        eddy_http_exchange_fail(exchange, 408, ETIMEDOUT, "the body is coming too slowly");
}

static void count_piece(http_exchange *exchange, size_t size)
{
    struct exchange_use *use = &exchange->use;
    exchange->response.channel->has_moved = true;
    use->body_size += size;
    use->empty_drains = 0;
    use->is_program_timed = false;
    eddy_ns earned = use->lag ? (eddy_ns)((uint64_t)size * EDDY_SEC(1) / min_rate(exchange)) : 0;
    use->lag = earned < use->lag ? use->lag - earned : 0;
}

/* A declared length is trusted only as far as the bytes that have come make it likely. */
static int collect_piece(http_exchange *exchange, const char *data, size_t size)
{
    const eddy_http_reader *reader = &exchange->request.reader;
    eddy_http_buffer *body = &exchange->body;
    uint64_t rest = reader->remaining;
    bool is_likely = reader->head.framing == EDDY_HTTP_BY_LENGTH &&
                     rest / MOST_ROOM_AHEAD <= body->size + size && rest < SIZE_MAX - size;
    if (is_likely && !eddy_http_buffer_room(body, size + (size_t)rest))
        return -ENOMEM;
    return eddy_http_buffer_add(body, data, size);
}

static void take_piece(http_exchange *exchange, const char *data, size_t size)
{
    const eddy_http_handlers *handlers = exchange->use.handlers;
    count_piece(exchange, size);
    if (exchange->request.body_use == BODY_STREAMED) {
        if (handlers->data)
            CALL_HANDLER(exchange, "request data", handlers->data, data, size, exchange->arg);
    } else if (exchange->use.body_size > exchange->request.max_body) {
        refuse_size(exchange);
    } else if (exchange->use.body_fn && collect_piece(exchange, data, size)) {
        eddy_http_exchange_fail(exchange, 503, ENOMEM, "out of memory");
    }
}

static void give_body(http_exchange *exchange, const char *body, size_t size)
{
    eddy_http_body_fn body_fn = exchange->use.body_fn;
    exchange->use.body_fn = NULL;
    CALL_HANDLER(exchange, "request body", body_fn, &exchange->response, body, size,
                 exchange->body_arg);
}

static void take_end(http_exchange *exchange)
{
    const eddy_http_handlers *handlers = exchange->use.handlers;
    exchange->request.body_ended = true;
    if (exchange->use.body_fn)
        give_body(exchange, exchange->body.size ? exchange->body.data : "", exchange->body.size);
    else if (exchange->request.body_use == BODY_STREAMED && handlers->end)
        CALL_HANDLER(exchange, "request end", handlers->end, exchange->arg);
}

/* Reads as much of the body as is wanted and has come. */
static void feed_body(http_exchange *exchange, http_channel *channel)
{
    eddy_http_reader *reader = &exchange->request.reader;
    if (exchange->use.is_timed)
        count_wait(exchange);
    if (!wants_body(exchange))
        return;
    if (exchange->request.body_use == BODY_COLLECTED && is_declared_too_large(&exchange->request))
        refuse_size(exchange);
    eddy_http_send_continue(&exchange->response);
    while (wants_body(exchange)) {
        eddy_http_event event = eddy_http_read(reader, &channel->at, channel->end);
        if (event == EDDY_HTTP_GOT_NOTHING && !channel->input_ended) {
            begin_wait(exchange);
            return;
        }
        if (event == EDDY_HTTP_GOT_NOTHING)
            event = eddy_http_read_end(reader);
        if (event == EDDY_HTTP_GOT_BODY)
            take_piece(exchange, reader->piece, reader->piece_size);
        else if (event == EDDY_HTTP_GOT_END)
            take_end(exchange);
        else
            refuse_as_read(exchange);
    }
}

size_t eddy_http_exchange_splice(http_exchange *exchange)
{
    if (exchange->request.body_use != BODY_STREAMED || !wants_body(exchange))
        return 0;
    size_t size =
        eddy_http_read_spliced(&exchange->request.reader, exchange->response.channel->stream);
    if (size && exchange->use.is_timed)
        count_wait(exchange);
    if (size)
        count_piece(exchange, size);
    return size;
}

/* The way from the head to the close notice. */

void eddy_http_exchange_lose_client(http_exchange *exchange, int error, const char *reason)
{
    eddy_http_seal_fate(&exchange->response, FATE_GONE, error, reason);
}

void eddy_http_exchange_dismiss(http_exchange *exchange)
{
    exchange->response.keeps_connection &= is_read(&exchange->request);
    eddy_http_seal_fate(&exchange->response, FATE_FAILED, EPIPE,
                        "the client has all of a response that has no body");
}

eddy_ns eddy_http_exchange_program_limit(http_exchange *exchange)
{
    struct exchange_use *use = &exchange->use;
    const eddy_http_response *response = &exchange->response;
    eddy_ns limit = use->handler_timeout ? use->handler_timeout
                                         : response->channel->service->options.handler_timeout;
    if (limit == EDDY_FOREVER || response->head_sent || response->fate != FATE_WELL ||
        use->is_timed)
        return EDDY_FOREVER;
    eddy_ns now = eddy_now(exchange->pool->loop);
    if (!use->is_program_timed)
        exchange->timed_since = now;
    use->is_program_timed = true;
    eddy_ns left = limit - (now - exchange->timed_since);
    return left > 0 ? left : 0;
}

static bool needs_only_end(const http_exchange *exchange)
{
    return is_bodiless(&exchange->response) && !awaits_body(&exchange->request);
}

static void tell_drain(http_exchange *exchange)
{
    exchange->response.wants_drain = false;
    /* Nothing else would ever hold an endless writer back. */
    if (is_bodiless(&exchange->response) && exchange->use.empty_drains++ == MOST_EMPTY_DRAINS)
        eddy_http_exchange_dismiss(exchange);
    else
        CALL_HANDLER(exchange, "request drain", exchange->use.handlers->drain, exchange->arg);
}

/* Returns true if there was any. */
static bool tell_news(http_exchange *exchange, const http_channel *channel)
{
    const eddy_http_handlers *handlers = exchange->use.handlers;
    /* A request that has paused until `drain` gets one when the client goes, too. */
    if (handlers && handlers->drain && exchange->response.wants_drain &&
        (!channel->is_full || channel->is_gone)) {
        tell_drain(exchange);
        return true;
    }
    if (!channel->peer_ended && !channel->is_gone)
        return false;
    if (handlers && handlers->hangup && !exchange->use.told_hangup) {
        exchange->use.told_hangup = true;
        CALL_HANDLER(exchange, "request hangup", handlers->hangup, exchange->arg);
        return true;
    }
    if (!needs_only_end(exchange) || unread_size(channel))
        return false;
    /* No write would show whether the client has gone. */
    eddy_http_exchange_dismiss(exchange);
    return true;
}

static bool is_over(const http_exchange *exchange, const http_channel *channel)
{
    const eddy_http_request *request = &exchange->request;
    const eddy_http_response *response = &exchange->response;
    if (response->fate == FATE_WELL && request->body_use == BODY_UNASKED)
        return response->ended && (is_read(request) || !response->keeps_connection);
    if (response->fate == FATE_WELL)
        return response->ended && request->body_ended;
    bool has_more = !channel->input_ended || unread_size(channel) || is_read(request);
    return response->fate == FATE_FAILED || !awaits_body(request) || !has_more;
}

static http_progress outcome(const http_exchange *exchange)
{
    const eddy_http_request *request = &exchange->request;
    if (exchange->response.keeps_connection)
        return OVER_REUSABLE;
    return is_read(request) && !request->reader.head.keep_alive ? OVER_LAST : OVER_UNSETTLED;
}

/* Returns false while the head isn't whole. */
static bool read_head(http_exchange *exchange, http_channel *channel)
{
    eddy_http_reader *reader = &exchange->request.reader;
    eddy_http_event event = eddy_http_read(reader, &channel->at, channel->end);
    if (event == EDDY_HTTP_GOT_HEAD && eddy_http_request_admit(&exchange->request)) {
        channel->has_moved = true;
        exchange->use.state = EMITTED;
        if (!eddy_event_emit(channel->service->request_event, &exchange->request)) {
            eddy_http_exchange_fail(exchange, 501, ENOSYS, "nothing listens for requests");
            exchange->response.ended = true;
        }
        return true;
    }
    exchange->use.has_head = event == EDDY_HTTP_GOT_HEAD;
    if (event == EDDY_HTTP_GOT_NOTHING) {
        if (!channel->input_ended || reader->stage == EDDY_HTTP_BEFORE_HEAD)
            return false;
        eddy_http_read_end(reader);
    }
    refuse_as_read(exchange);
    return true;
}

http_progress eddy_http_exchange_advance(http_exchange *exchange)
{
    const eddy_http_request *request = &exchange->request;
    const eddy_http_response *response = &exchange->response;
    http_channel *channel = response->channel;
    if (exchange->use.state == IN_HEAD && response->fate == FATE_WELL &&
        !read_head(exchange, channel))
        return request->reader.stage == EDDY_HTTP_BEFORE_HEAD ? OVER_UNUSED : NEEDS_HEAD;
    do {
        if (request->body_use != BODY_UNASKED || !is_read(request))
            feed_body(exchange, channel);
        if (response->chunk.size)
            eddy_http_send_chunk(&exchange->response);
        if (is_over(exchange, channel))
            return outcome(exchange);
    } while (!response->ended && tell_news(exchange, channel));
    if (wants_body(exchange))
        return NEEDS_BODY;
    return needs_only_end(exchange) ? NEEDS_END : NEEDS_PROGRAM;
}

/* Sets eddy_last_error() for a handler that is about to hear of a failure. */
static void recall_failure(const eddy_http_response *response)
{
    if (response->error)
        eddy_fail(-response->error, "%s", response->failure);
}

static NOINLINE void enter_in_log(http_exchange *exchange)
{
    eddy_http_request *request = &exchange->request;
    if (request->reader.stage == EDDY_HTTP_BEFORE_HEAD) {
        exchange->use.is_logged = false;
        return;
    }
    if (exchange->use.state == IN_HEAD)
        eddy_http_request_blank(request, exchange->use.has_head);
    eddy_http_peer_address(request);
    eddy_http_log_add(exchange->response.channel, &exchange->response);
}

void eddy_http_report_finished(http_channel *channel, const http_exchange *current)
{
    eddy_http_response *response;
    while ((response = eddy_http_log_report(channel, current ? current->response.size : 0))) {
        http_exchange *exchange = OWNER_OF(response, http_exchange, response);
        exchange->use.is_logged = false;
        if (exchange->use.is_released)
            recycle(exchange);
    }
}

void eddy_http_exchange_forget_output(http_exchange *exchange)
{
    exchange->response.chunk.size = 0;
}

void eddy_http_exchange_retire(http_exchange *exchange)
{
    eddy_http_response *response = &exchange->response;
    if (exchange->use.is_logged)
        enter_in_log(exchange);
    response->channel = NULL;
    if (exchange->use.body_fn) {
        recall_failure(response);
        give_body(exchange, NULL, 0);
    }
    if (exchange->use.handlers) {
        recall_failure(response);
        CALL_HANDLER(exchange, "request close", exchange->use.handlers->close, response->error,
                     exchange->arg);
    }
    if (response->ended || exchange->use.state == IN_HEAD) {
        recycle(exchange);
    } else {
        response->fate = FATE_FAILED;
        exchange->use.state = ORPHANED;
        list_append(&exchange->pool->orphans, &exchange->link);
    }
}

bool eddy_http_exchange_is_paused(const http_exchange *exchange)
{
    return awaits_body(&exchange->request) && !is_read(&exchange->request) && !wants_body(exchange);
}

bool eddy_http_exchange_may_upgrade(const http_exchange *exchange)
{
    const eddy_http_request *request = &exchange->request;
    return is_read(request) &&
           (request->reader.head.offers_upgrade || has_method(request, HTTP_CONNECT));
}

bool eddy_http_exchange_tells_failure(const http_exchange *exchange)
{
    return exchange->response.error && (exchange->use.handlers || exchange->use.body_fn);
}

void eddy_http_exchange_dump(const http_exchange *exchange, FILE *out)
{
    const struct exchange_use *use = &exchange->use;
    if (use->state == IN_HEAD) {
        fputs("reading a head\n", out);
        return;
    }
    const eddy_http_head *head = &exchange->request.reader.head;
    fprintf(out, "%s %.200s, %s", head->method, head->target,
            use->state == ORPHANED                 ? "closed but not ended"
            : wants_body(exchange)                 ? "reading the body"
            : exchange->response.fate == FATE_GONE ? "paused, and its client has gone"
            : exchange->response.head_sent         ? "being answered"
                                                   : "not yet answered");
    char name[512];
    if (use->body_fn || use->handlers) {
        eddy_any_fn fn =
            use->body_fn ? (eddy_any_fn)use->body_fn : (eddy_any_fn)use->handlers->close;
        fprintf(out, ": %s", eddy_function_name(fn, name, sizeof name));
    }
    fputc('\n', out);
}

void eddy_http_pool_dump(const http_pool *pool, FILE *out)
{
    LIST_FOR_EACH (link, &pool->orphans) {
        fputs("http request ", out);
        eddy_http_exchange_dump(OWNER_OF(link, http_exchange, link), out);
    }
}

/* The program's calls. */

static int refuse_second_reader(void)
{
    return eddy_fail(EBUSY, "the request's body has been asked for already");
}

int eddy_http_set_handlers(eddy_http_request *request, const eddy_http_handlers *handlers,
                           void *arg)
{
    if (!request)
        return eddy_fail_null("HTTP request");
    http_exchange *exchange = exchange_of(request);
    eddy_http_handlers known;
    int result = eddy_copy_sized(&known, sizeof known, handlers, "eddy_http_handlers");
    /* So each table has the handlers up to `close`. Any later one needs SIZED_FUNCTION(). */
    if (!result && !known.close)
        result = eddy_fail(EINVAL, "a request's handlers must include close");
    if (result || (result = eddy_http_check_open(&exchange->response)))
        return result;
    if (known.data || known.end) {
        if (request->body_use == BODY_COLLECTED)
            return refuse_second_reader();
        request->body_use = BODY_STREAMED;
    }
    exchange->use.handlers = handlers;
    exchange->arg = arg;
    wake(exchange);
    return 0;
}

int eddy_http_read_body(eddy_http_request *request, eddy_http_body_fn fn, void *arg)
{
    if (!request)
        return eddy_fail_null("HTTP request");
    if (!fn)
        return eddy_fail(EINVAL, "can't read a body: the callback is NULL");
    http_exchange *exchange = exchange_of(request);
    int result = eddy_http_check_open(&exchange->response);
    if (result)
        return result;
    if (request->body_use != BODY_UNASKED)
        return refuse_second_reader();
    request->body_use = BODY_COLLECTED;
    exchange->use.body_fn = fn;
    exchange->body_arg = arg;
    wake(exchange);
    return 0;
}

bool eddy_http_is_attended(eddy_http_request *request)
{
    return exchange_of(request)->use.handlers || request->body_use != BODY_UNASKED;
}

void eddy_http_give_up_body(eddy_http_request *request)
{
    if (request->body_use != BODY_STREAMED || request->body_ended)
        return;
    request->body_use = BODY_UNASKED;
    wake(exchange_of(request));
}

void eddy_http_set_min_body_rate(eddy_http_request *request, size_t bytes_per_second)
{
    if (!request)
        return;
    http_exchange *exchange = exchange_of(request);
    exchange->use.min_rate = bytes_per_second ? bytes_per_second : SIZE_MAX;
    exchange->use.lag = 0;
    if (exchange->response.channel)
        exchange->response.channel->has_moved = true;
    wake(exchange);
}

void eddy_http_set_handler_timeout(eddy_http_request *request, eddy_ns limit)
{
    if (!request)
        return;
    http_exchange *exchange = exchange_of(request);
    exchange->use.handler_timeout = limit > 0 ? limit : EDDY_FOREVER;
    exchange->use.is_program_timed = false;
    if (exchange->response.channel)
        exchange->response.channel->has_moved = true;
    wake(exchange);
}

static void set_paused(eddy_http_request *request, bool is_paused)
{
    if (!request)
        return;
    http_exchange *exchange = exchange_of(request);
    exchange->use.is_paused = is_paused;
    exchange->use.paused_late = exchange->response.ended;
    wake(exchange);
}

void eddy_http_pause(eddy_http_request *request)
{
    set_paused(request, true);
}

void eddy_http_resume(eddy_http_request *request)
{
    set_paused(request, false);
}

const eddy_stream *eddy_http_stream(const eddy_http_request *request)
{
    const http_channel *channel =
        request ? ((const http_exchange *)request)->response.channel : NULL;
    if (channel && channel->stream)
        return channel->stream;
    if (request)
        eddy_fail(ENOTCONN, "the request has no connection any more");
    else
        eddy_fail_null("HTTP request");
    return eddy_fail_to_make("stream");
}

const char *eddy_http_peer_address(eddy_http_request *request)
{
    if (!request)
        return "";
    http_exchange *exchange = exchange_of(request);
    http_channel *channel = exchange->response.channel;
    if (exchange->use.has_peer)
        return exchange->peer;
    exchange->use.has_peer = true;
    exchange->peer[0] = '\0';
    const http_log *log = channel ? eddy_http_log_of(channel) : NULL;
    if (log)
        memcpy(exchange->peer, log->peer, strlen(log->peer) + 1);
    else if (channel && channel->stream)
        eddy_stream_peer_address(channel->stream, exchange->peer, sizeof exchange->peer);
    return exchange->peer;
}

eddy_http_response *eddy_http_response_of(eddy_http_request *request)
{
    return request ? &exchange_of(request)->response : NULL;
}

eddy_loop *eddy_http_loop(const eddy_http_request *request)
{
    return request ? ((const http_exchange *)request)->pool->loop : NULL;
}
