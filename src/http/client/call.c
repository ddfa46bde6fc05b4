/*
 * A call, from its start to its `done`.
 *
 *     WAITING --turn--> ASKING --input--> HEARING --head--> RECEIVING --end--> SETTLED --> REPORTED
 *        ^                |                  |                  |                 ^
 *        +-----retry------+-----redirect-----+                  +--> ANSWERED ----+
 *
 * A failure settles it from any state. The request's body may be written all the while.
 */
#include "call.h"

#include "../message/observed.h"
#include "request.h"
#include "response.h"

#include <eddy/clock.h>

#include <inttypes.h>
#include <stdarg.h>

enum {
    MOST_INTERIM_RESPONSES = 100,
    MOST_SPARE_CALLS = 256,
};

/* A server that hangs up this soon after its answer has declined the rest of the request. */
#define PARTING_TIME EDDY_MS(250)

typedef enum call_state {
    WAITING,
    /* It has a connection, on which nothing has come. */
    ASKING,
    HEARING,
    RECEIVING,
    /* The response is whole, and only the rest of the request's body remains to be sent. */
    ANSWERED,
    SETTLED,
    REPORTED,
} call_state;

/* For reading, once the call's timeout has passed, what had arrived by then. */
typedef struct overtime {
    eddy_ns since;
    /* The end of the input counts as one. */
    uint64_t bytes_left;
    bool has_begun, is_moving;
} overtime;

struct eddy_http_call {
    client_response response;
    list_link link;
    client_request request;
    char message[512];

    /* From here on, zeroed for each use. */
    call_group *group;
    uint64_t id;
    eddy_http_call_handlers handlers;
    void *arg;
    call_state state;
    int error;
    pool_lease lease;
    /* The request's framing, as it stands on this connection. */
    eddy_http_writer writer;
    /* During `response` for an upgrade: the input that follows the head. */
    eddy_http_view early_input;
    eddy_timer deadline, queue_limit;
    overtime overtime;
    eddy_ns answered_at;
    size_t redirects;
    unsigned interim_responses;
    /* The program may still write. */
    bool is_body_open;
    bool wants_drain, is_paused, is_retry, ignores_redirects;
};

/* Runs one of a call's handlers, if it is set. */
#define CALL_HANDLER(call, name, ...)                                                              \
    do {                                                                                           \
        if ((call)->handlers.name)                                                                 \
            CALL_OBSERVED((call)->group->loop, "HTTP client " #name, "call", (call)->id,           \
                          (call)->handlers.name, (call)->handlers.name(__VA_ARGS__, (call)->arg)); \
    } while (0)

static eddy_http_call *call_at(list_link *link)
{
    return OWNER_OF(link, eddy_http_call, link);
}

static eddy_http_call *holder_of(pool_lease *lease)
{
    return OWNER_OF(lease, eddy_http_call, lease);
}

/* Outcomes. */

static void make_due(call_group *group)
{
    if (!list_is_empty(&group->due_link))
        return;
    list_append(&group->store->due, &group->due_link);
    eddy_request_phases(group->loop, EDDY_PHASE_CLOSE);
}

static bool is_sending(const eddy_http_call *call)
{
    return call->is_body_open || (call->lease.stream && eddy_stream_queued(call->lease.stream));
}

/*
 * `is_clean` says that the response is whole, and the connection open. Others' turns come in the
 * close phase, so that cancelling many calls doesn't connect each on the way.
 */
static void give_up_connection(eddy_http_call *call, bool is_clean)
{
    bool is_reusable =
        is_clean && call->response.reader.head.keep_alive && !call->request.headers.wants_close;
    eddy_pool_leave(&call->lease, is_sending(call) ? POOL_ABORT
                                  : is_reusable    ? POOL_KEEP
                                                   : POOL_CLOSE);
    make_due(call->group);
}

static void settle(eddy_http_call *call, bool is_clean)
{
    if (call->state >= SETTLED)
        return;
    give_up_connection(call, is_clean);
    call->state = SETTLED;
    call->is_body_open = false;
    call->response.shows_body = !call->error;
    if (call->queue_limit)
        eddy_cancel_timer(call->group->loop, call->queue_limit);
    if (call->deadline)
        eddy_cancel_timer(call->group->loop, call->deadline);
    list_remove(&call->link);
    list_append(&call->group->settled, &call->link);
}

static void set_error(eddy_http_call *call, int error, const char *cause)
{
    call->error = error;
    call->response.shows_body = false;
    snprintf(call->message, sizeof call->message, "%.32s %.200s: %.256s", call->request.method.data,
             call->request.url.text.data, cause);
}

static EDDY_PRINTF(3, 4) void fail(eddy_http_call *call, int error, const char *format, ...)
{
    if (call->state >= SETTLED)
        return;
    char cause[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    set_error(call, error, cause);
    settle(call, false);
}

static void fail_if(eddy_http_call *call, int result)
{
    if (result < 0)
        fail(call, result, "%s", eddy_last_error());
}

void eddy_http_call_cancel(eddy_http_call *call)
{
    if (!call || call->state == REPORTED)
        return;
    set_error(call, -ECANCELED, "the call was cancelled");
    settle(call, false);
}

/* Sending. */

static void expect_response(eddy_http_call *call)
{
    bool is_head = request_method_is(&call->request, "HEAD");
    eddy_http_reader_start(&call->response.reader,
                           is_head ? EDDY_HTTP_A_RESPONSE_TO_HEAD : EDDY_HTTP_A_RESPONSE,
                           &call->group->limits);
}

static pool_reuse reuse_for(const eddy_http_call *call)
{
    if (call->is_retry)
        return POOL_NEW_CONNECTION;
    return !call->is_body_open && eddy_client_request_is_repeatable(&call->request)
               ? POOL_ANY_CONNECTION
               : POOL_CHECKED_CONNECTION;
}

/* Sends the request, as far as it has been written. */
static int send_request(eddy_http_call *call)
{
    const client_request *request = &call->request;
    int result = eddy_pool_connect(&call->lease, reuse_for(call));
    if (result < 0)
        return result;
    eddy_stream *stream = call->lease.stream;
    call->state = ASKING;
    call->writer = request->framing;
    call->interim_responses = 0;
    expect_response(call);

    result = eddy_client_request_write_head(request, stream);
    if (result >= 0 && request->body.size)
        result =
            eddy_http_writer_write(&call->writer, stream, request->body.data, request->body.size);
    if (result >= 0 && !call->is_body_open)
        result = eddy_http_writer_end(&call->writer, stream, &request->trailers);
    if (call->wants_drain)
        eddy_stream_await_drain(stream);
    /* A stream that has failed already says why in its own time. */
    return result < 0 && result != -EPIPE ? result : 0;
}

static void on_queue_limit(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop, (void)timer;
    eddy_http_call *call = arg;
    if (call->state == WAITING)
        fail(call, -EBUSY, "no connection came free within queue_timeout");
}

static int send_in_turn(eddy_http_call *call, bool has_been_sent)
{
    const pool_wishes *wishes = &call->request.wishes;
    call->state = WAITING;
    int result = eddy_pool_join(call->group->pool, &call->lease, wishes, has_been_sent);
    if (result || !call->request.queue_timeout)
        return result > 0 ? send_request(call) : result;
    eddy_loop *loop = call->group->loop;
    eddy_cancel_timer(loop, call->queue_limit);
    call->queue_limit =
        eddy_add_time_limit(loop, call->request.queue_timeout, on_queue_limit, call);
    return call->queue_limit ? 0 : -ENOMEM;
}

static int check_body_is_open(const eddy_http_call *call)
{
    if (!call)
        return eddy_fail_null("HTTP call");
    return call->is_body_open ? 0 : eddy_fail(EPIPE, "the request takes no more of a body");
}

/* Until there is a connection the call holds the body, within the limits that a stream has. */
static int hold_piece(eddy_http_call *call, const void *data, size_t size)
{
    eddy_http_buffer *held = &call->request.body;
    if (!size)
        return 0;
    if (held->size > EDDY_STREAM_HIGH_WATER &&
        (held->size > EDDY_STREAM_CAP || size > EDDY_STREAM_CAP - held->size))
        return eddy_fail(ENOBUFS, "too much of the body is queued: wait for drain");
    return eddy_http_buffer_add(held, data, size) ? -ENOMEM : EDDY_STREAM_FULL;
}

/* On a dead connection the writer waits too: a retry brings `drain`, and else `done` comes. */
static int judge_write(eddy_http_call *call, int result)
{
    if (result == -EPIPE || result == EDDY_STREAM_FULL) {
        call->wants_drain = true;
        return EDDY_STREAM_FULL;
    }
    fail_if(call, result);
    return result;
}

int eddy_http_call_write(eddy_http_call *call, const void *data, size_t size)
{
    int error = check_body_is_open(call);
    if (error)
        return error;
    if (size && !data)
        return judge_write(call, eddy_fail(EINVAL, "a piece of the body is NULL"));
    if (call->state == WAITING)
        return judge_write(call, hold_piece(call, data, size));
    eddy_client_request_keep(&call->request, data, size);
    return judge_write(call, eddy_http_writer_write(&call->writer, call->lease.stream, data, size));
}

size_t eddy_http_call_splice(eddy_http_call *call, eddy_stream *from, uint64_t most)
{
    eddy_stream *to = call->is_body_open && call->state != WAITING ? call->lease.stream : NULL;
    size_t size = eddy_http_writer_splice(&call->writer, to, from, most);
    call->request.is_body_lost |= size > 0;
    return size;
}

int eddy_http_call_add_trailer(eddy_http_call *call, const char *name, const char *value)
{
    int result = check_body_is_open(call);
    return result ? result : eddy_client_request_add_trailer(&call->request, name, value);
}

int eddy_http_call_end(eddy_http_call *call)
{
    int result = check_body_is_open(call);
    if (result)
        return result;
    if (call->state != WAITING)
        result = judge_write(
            call, eddy_http_writer_end(&call->writer, call->lease.stream, &call->request.trailers));
    if (result < 0)
        return result;
    call->is_body_open = false;
    /* The server's time starts now, also when the end of the body adds no bytes. */
    eddy_pool_restart_silence(&call->lease);
    if (call->state == ANSWERED)
        eddy_stream_await_drain(call->lease.stream);
    return 0;
}

/* Receiving. */

static void fail_on_fault(eddy_http_call *call)
{
    eddy_http_fault fault = call->response.reader.fault;
    fail(call, -fault.error, "can't read the response: %s", fault.reason);
}

static void fail_on_size(eddy_http_call *call)
{
    fail(call, -EMSGSIZE, "the response's body is larger than max_body, %zu bytes",
         call->group->options.max_body);
}

/* Returns where the head that was just read leads, if it is a redirect to follow. */
static const char *redirect_location(const eddy_http_call *call)
{
    if (call->ignores_redirects ||
        !eddy_client_request_can_follow(&call->request, call->response.reader.head.status))
        return NULL;
    return eddy_http_fields_find(&call->response.reader.headers, "location");
}

/* Its body isn't waited for: the connection is kept only if all of it is here already. */
static void follow_redirect(eddy_http_call *call, const char *location, const char *at,
                            const char *end)
{
    eddy_http_event event;
    do
        event = eddy_http_read(&call->response.reader, &at, end);
    while (event == EDDY_HTTP_GOT_BODY);
    give_up_connection(call, event == EDDY_HTTP_GOT_END && at == end);

    size_t limit = call->group->options.max_redirects;
    if (++call->redirects > limit) {
        fail(call, -ELOOP, "there are more than %zu redirects", limit);
        return;
    }
    int error =
        eddy_client_request_follow(&call->request, call->response.reader.head.status, location);
    if (error) {
        fail(call, error == -EINVAL ? -EPROTO : error, "can't follow the redirect: %s",
             eddy_last_error());
        return;
    }
    call->is_body_open &= call->request.framing.framing != EDDY_HTTP_NO_BODY;
    call->is_retry = false;
    fail_if(call, send_in_turn(call, true));
}

static void take_interim_head(eddy_http_call *call)
{
    if (++call->interim_responses > MOST_INTERIM_RESPONSES) {
        fail(call, -EMSGSIZE, "there are more than %d interim responses", MOST_INTERIM_RESPONSES);
        return;
    }
    call->response.shows_head = true;
    CALL_HANDLER(call, interim, call);
    call->response.shows_head = false;
    expect_response(call);
}

eddy_stream *eddy_http_call_upgrade(eddy_http_call *call, const eddy_stream_handlers *handlers,
                                    void *arg)
{
    eddy_stream *stream = NULL;
    if (!call)
        eddy_fail_null("HTTP call");
    else if (!call->early_input.data || call->state != RECEIVING)
        eddy_fail(EINVAL, "can't upgrade: only `response` can, after a 101 or a 2xx to CONNECT");
    else if (call->response.reader.head.status == 101 &&
             !eddy_client_request_offers_upgrade(&call->request))
        eddy_fail(EPROTO, "can't upgrade: the request didn't ask for it");
    else if (call->is_body_open)
        eddy_fail(EBUSY, "can't upgrade before the request's body has ended");
    else if ((stream = eddy_pool_hand_over(&call->lease, call->early_input, handlers, arg)))
        settle(call, false);
    return stream ? stream : eddy_fail_to_make("stream");
}

static void take_head(eddy_http_call *call, eddy_http_view rest)
{
    const eddy_http_head *head = &call->response.reader.head;
    bool leaves_http = head->status == 101 ||
                       (head->status / 100 == 2 && request_method_is(&call->request, "CONNECT"));
    if (head->status < 200 && !leaves_http) {
        take_interim_head(call);
        return;
    }
    if (head->has_other_codings && head->framing != EDDY_HTTP_NO_BODY) {
        fail(call, -ENOTSUP, "the response's transfer coding is not supported");
        return;
    }
    call->state = RECEIVING;
    call->response.shows_head = true;
    if (leaves_http)
        call->early_input = rest;
    CALL_HANDLER(call, response, call);
    if (leaves_http)
        settle(call, false);
    else if (!call->handlers.data && head->framing == EDDY_HTTP_BY_LENGTH &&
             head->length > call->group->options.max_body)
        fail_on_size(call);
}

static void take_piece(eddy_http_call *call, const char *data, size_t size)
{
    if (call->handlers.data)
        CALL_HANDLER(call, data, call, data, size);
    else if (size > call->group->options.max_body - call->response.body.size)
        fail_on_size(call);
    else
        fail_if(call, eddy_http_buffer_add(&call->response.body, data, size));
}

static void tell_end(eddy_http_call *call)
{
    if (call->state == RECEIVING)
        CALL_HANDLER(call, end, call);
}

/* A server that says yes early, and doesn't close, still wants the body (RFC 9112, section 9.5). */
static void take_end(eddy_http_call *call, bool has_surplus)
{
    eddy_http_head *head = &call->response.reader.head;
    head->keep_alive &= !has_surplus;
    tell_end(call);
    if (call->state >= SETTLED || head->status / 100 != 2 || !is_sending(call) ||
        (head->says_close && !call->request.headers.wants_close)) {
        settle(call, true);
        return;
    }
    if (call->state != ANSWERED)
        call->answered_at = eddy_now(call->group->loop);
    call->state = ANSWERED;
    eddy_stream_await_drain(call->lease.stream);
}

static void on_drain(pool_lease *lease)
{
    eddy_http_call *call = holder_of(lease);
    if (call->state == ANSWERED && !call->is_body_open && eddy_stream_is_writable(lease->stream))
        take_end(call, false);
    if (!call->wants_drain || !call->is_body_open)
        return;
    call->wants_drain = false;
    CALL_HANDLER(call, drain, call);
}

static void count_overtime(overtime *late, size_t size)
{
    late->bytes_left -= size < late->bytes_left ? size : late->bytes_left;
    late->is_moving = true;
}

static void on_data(pool_lease *lease, const char *data, size_t size)
{
    eddy_http_call *call = holder_of(lease);
    eddy_http_reader *reader = &call->response.reader;
    const char *at = data, *end = data + size, *location;
    if (call->state == ASKING)
        call->state = HEARING;
    while (call->state < SETTLED) {
        if (call->is_paused && at != end) {
            eddy_stream_unread(lease->stream, at, (size_t)(end - at));
            return;
        }
        const char *before = at;
        eddy_http_event event = eddy_http_read(reader, &at, end);
        count_overtime(&call->overtime, (size_t)(at - before));
        switch (event) {
        case EDDY_HTTP_GOT_NOTHING:
            /* A server that would keep the connection ends its side once ours has ended. */
            if (reader->stage == EDDY_HTTP_BEFORE_CLOSE && !call->is_body_open)
                eddy_stream_end(lease->stream);
            return;
        case EDDY_HTTP_GOT_HEAD:
            if ((location = redirect_location(call))) {
                follow_redirect(call, location, at, end);
                return;
            }
            take_head(call, (eddy_http_view){at, (size_t)(end - at)});
            break;
        case EDDY_HTTP_GOT_BODY:
            take_piece(call, reader->piece, reader->piece_size);
            break;
        case EDDY_HTTP_GOT_END:
            take_end(call, at != end);
            return;
        case EDDY_HTTP_GOT_FAULT:
            fail_on_fault(call);
            break;
        }
    }
}

static void on_bulk(pool_lease *lease)
{
    eddy_http_call *call = holder_of(lease);
    size_t size = eddy_http_read_spliced(&call->response.reader, lease->stream);
    count_overtime(&call->overtime, size);
    if (size && call->response.reader.stage == EDDY_HTTP_AT_END)
        take_end(call, eddy_stream_arrived(lease->stream) > 0);
}

/* -ENOMSG is an end without TLS's close_notify. */
static bool is_hangup(int error)
{
    return !error || error == -ECONNRESET || error == -EPIPE || error == -ENOMSG;
}

static void end_unanswered(eddy_http_call *call, int error, const char *message)
{
    /* The retry's connection is a new one, so there is never a second. */
    if (call->lease.is_reused && eddy_client_request_is_repeatable(&call->request)) {
        give_up_connection(call, false);
        call->is_retry = true;
        fail_if(call, send_in_turn(call, true));
    } else if (error && error != -ENOMSG) {
        fail(call, -ECONNRESET, "%s", message);
    } else {
        fail(call, -ECONNRESET, "the server closed the connection without answering");
    }
}

static void on_end(pool_lease *lease, int error, const char *message)
{
    eddy_http_call *call = holder_of(lease);
    if (!is_hangup(error))
        fail(call, error, "%s", message);
    else if (call->state == ASKING)
        end_unanswered(call, error, message);
    else if (call->state == ANSWERED &&
             eddy_now(call->group->loop) - call->answered_at > PARTING_TIME)
        fail(call, -ECONNRESET, "the server answered, but went before it had the whole request");
    else if (call->state != ANSWERED && error &&
             call->response.reader.stage != EDDY_HTTP_BEFORE_CLOSE)
        fail(call, error == -ENOMSG ? -EPROTO : -ECONNRESET, "%s", message);
    else if (eddy_http_read_end(&call->response.reader) != EDDY_HTTP_GOT_END)
        fail_on_fault(call);
    else
        tell_end(call);
    /* Unless it has failed, or is being sent again. */
    if (call->state > ASKING)
        settle(call, false);
}

/* Time limits, and pauses. */

static void on_silence(pool_lease *lease)
{
    eddy_http_call *call = holder_of(lease);
    /* What the program has only just written hasn't been offered to the server yet. */
    if (call->is_paused || (call->is_body_open && !eddy_stream_stalled_for(lease->stream)))
        return;
    fail(call, -ETIMEDOUT, "the server has been silent for %g s",
         (double)call->request.wishes.silence_timeout / 1e9);
}

/* What has arrived is read first, however many ticks and pauses that takes, but nothing later. */
static void on_deadline(eddy_loop *loop, eddy_timer timer, void *arg)
{
    eddy_http_call *call = arg;
    overtime *late = &call->overtime;
    const eddy_stream *stream = call->lease.stream;
    eddy_ns now = eddy_now(loop);
    if (!late->has_begun)
        *late = (overtime){now, eddy_stream_arrived(stream) + 1, true, true};
    /* While a virtual clock stands still, nothing is later. */
    bool is_owed = stream && eddy_stream_poll(stream) && (late->bytes_left || now == late->since);
    if (!is_owed || !(late->is_moving || call->is_paused)) {
        fail(call, -ETIMEDOUT, "the call's timeout has passed");
        return;
    }
    late->is_moving = false;
    eddy_restart_timer(loop, timer, call->is_paused ? EDDY_FOREVER : 0);
}

void eddy_http_call_pause(eddy_http_call *call)
{
    if (!call)
        return;
    call->is_paused = true;
    /* Until the response begins, which pauses the stream itself, a handshake may need input. */
    if (call->state > ASKING && call->lease.stream)
        eddy_stream_pause(call->lease.stream);
}

void eddy_http_call_resume(eddy_http_call *call)
{
    if (!call || !call->is_paused)
        return;
    call->is_paused = false;
    if (call->overtime.has_begun) {
        call->overtime.is_moving = true;
        eddy_restart_timer(call->group->loop, call->deadline, 0);
    }
    if (!call->lease.stream)
        return;
    eddy_stream_resume(call->lease.stream);
    /* The pause doesn't count as the server's silence. */
    eddy_pool_restart_silence(&call->lease);
}

/* Making and freeing. */

static eddy_http_call *take_call(call_store *store)
{
    if (list_is_empty(&store->spare))
        return eddy_alloc(sizeof(eddy_http_call));
    eddy_http_call *call = call_at(store->spare.previous);
    list_remove(&call->link);
    if (--store->spare_count < store->unneeded_count)
        store->unneeded_count = store->spare_count;
    memset((char *)call + offsetof(eddy_http_call, group), 0,
           sizeof *call - offsetof(eddy_http_call, group));
    return call;
}

void eddy_calls_free_spare(call_store *store, size_t count)
{
    for (; count; count--, store->spare_count--) {
        eddy_http_call *call = call_at(list_shift(&store->spare));
        eddy_client_request_free(&call->request);
        eddy_client_response_free(&call->response);
        eddy_free(call);
    }
    store->unneeded_count = 0;
}

static void recycle(eddy_http_call *call)
{
    call_store *store = call->group->store;
    eddy_client_request_clear(&call->request);
    eddy_client_response_clear(&call->response);
    list_append(&store->spare, &call->link);
    if (!store->spare_count++)
        eddy_request_trim(call->group->loop);
    if (store->spare_count > MOST_SPARE_CALLS)
        eddy_calls_free_spare(store, 1);
}

static int begin(eddy_http_call *call, const char *url, const eddy_http_call_options *given,
                 const eddy_http_call_handlers *handlers)
{
    eddy_http_call_options options;
    if (eddy_copy_sized(&options, sizeof options, given, "eddy_http_call_options") ||
        eddy_copy_sized(&call->handlers, sizeof call->handlers, handlers,
                        "eddy_http_call_handlers"))
        return -EINVAL;
    if (!url)
        return eddy_fail(EINVAL, "can't start an HTTP call: the URL is NULL");
    call->ignores_redirects = options.ignores_redirects;
    call->is_body_open = options.streams_body;
    int error = eddy_client_request_set(&call->request, url, &options, &call->group->options);
    if (error)
        return error;
    if (options.timeout && !(call->deadline = eddy_add_time_limit(
                                 call->group->loop, options.timeout, on_deadline, call)))
        return -ENOMEM;
    return send_in_turn(call, false);
}

eddy_http_call *eddy_calls_start(call_group *group, const char *url,
                                 const eddy_http_call_options *options,
                                 const eddy_http_call_handlers *handlers, void *arg)
{
    eddy_http_call *call = take_call(group->store);
    if (!call)
        return NULL;
    call->group = group;
    call->id = ++group->store->last_id;
    call->arg = arg;
    int error = begin(call, url, options, handlers);
    if (!error) {
        list_append(&group->running, &call->link);
        return call;
    }
    eddy_pool_leave(&call->lease, POOL_ABORT);
    eddy_cancel_timer(group->loop, call->deadline);
    recycle(call);
    errno = -error;
    return NULL;
}

/* Groups. */

int eddy_calls_init(call_group *group, eddy_loop *loop, call_store *store,
                    const eddy_http_client_options *options)
{
    static const pool_events events = {on_data, on_drain, on_silence, on_end, on_bulk};
    *group = (call_group){.loop = loop, .store = store, .options = *options};
    group->limits = (eddy_http_limits){.head_bytes = options->max_header_bytes,
                                       .field_count = options->max_headers,
                                       .chunk_extensions = options->max_header_bytes};
    list_init(&group->due_link);
    list_init(&group->running);
    list_init(&group->settled);
    group->pool = eddy_pool_new(loop, &group->options, &events);
    return group->pool ? 0 : -ENOMEM;
}

void eddy_calls_abandon(call_group *group, const char *reason)
{
    while (!list_is_empty(&group->running))
        fail(call_at(group->running.next), -ECANCELED, "%s", reason);
    eddy_pool_close_idle(group->pool);
    make_due(group);
}

void eddy_calls_advance(call_group *group)
{
    for (pool_lease *lease; (lease = eddy_pool_next_turn(group->pool));)
        fail_if(holder_of(lease), send_request(holder_of(lease)));
    list_link settled;
    list_move(&settled, &group->settled);
    while (!list_is_empty(&settled)) {
        eddy_http_call *call = call_at(list_shift(&settled));
        call->state = REPORTED;
        CALL_HANDLER(call, done, call, call->error, call->error ? call->message : "");
        recycle(call);
    }
    eddy_pool_end_tick(group->pool);
}

static const char *describe_state(const eddy_http_call *call)
{
    if (call->state >= SETTLED)
        return "over";
    if (call->is_paused)
        return "paused";
    if (call->state == WAITING)
        return "waiting for a free connection";
    if (!call->lease.is_connected)
        return "connecting";
    if (call->is_body_open)
        return "waiting for more of its body";
    if (call->state == ANSWERED)
        return "sending the rest of its body";
    return call->state == RECEIVING ? "receiving the body" : "waiting for the response";
}

static void dump_calls(const list_link *calls, FILE *out)
{
    char name[512];
    LIST_FOR_EACH (link, calls) {
        const eddy_http_call *call = call_at(link);
        fprintf(out, "HTTP call %" PRIu64 ", %s %s, %s: %s\n", call->id, call->request.method.data,
                call->request.url.text.data, describe_state(call),
                eddy_function_name((eddy_any_fn)call->handlers.done, name, sizeof name));
    }
}

void eddy_calls_dump(const call_group *group, FILE *out)
{
    dump_calls(&group->running, out);
    dump_calls(&group->settled, out);
}

const char *eddy_http_call_url(const eddy_http_call *call)
{
    return call ? call->request.url.text.data : "";
}

eddy_loop *eddy_http_call_loop(const eddy_http_call *call)
{
    if (call)
        return call->group->loop;
    eddy_fail_null("HTTP call");
    return eddy_fail_to_make("loop");
}
