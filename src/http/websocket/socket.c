/* A socket's state machine; docs/design-http.md draws it. */
#include "socket.h"

#include "../message/observed.h"
#include "mask.h"
#include "outgoing.h"

#include "base/compiler.h"

enum {
    /* A frame is queued in pieces that a stream has spare memory for. A multiple of a key's size.
     */
    LONGEST_PIECE = 64 * 1024 - 16,
    /* More than a control frame takes, also inside TLS. */
    CONTROL_ON_WIRE = 256,
};

/* How often the kernel is asked about a peer whose going no event would tell. */
#define LOOK_INTERVAL EDDY_MS(500)

/* A client passes through the first and the third before it has a stream, too. */
typedef enum socket_state {
    OPEN,
    /* Open, and waiting for any sign of life. */
    PINGED,
    CLOSE_SENT,
    /* From here on input is dropped. Both sides have sent their Close. */
    CLOSE_EXCHANGED,
    FAILED,
} socket_state;

/* What few sockets need. */
typedef struct ws_extras {
    ws_opening *opening;
    ws_deflater *deflater;
    list_link memberships;
    /* How much output was ahead of the ping or the Close, when the timer last looked. */
    uint64_t ahead;
    /* The pong that waits for room, after a byte for its size. */
    char *pong;
} ws_extras;

struct eddy_websocket {
    eddy_stream *stream;
    ws_profile *profile;
    void *arg;
    eddy_timer timer;
    ws_reader *reader;
    ws_extras *extras;
    list_link link;
    /* Bytes queued since the ping or the Close. */
    uint32_t behind;
    uint8_t state, fault;
    bool is_paused : 1, is_full : 1, owes_drain : 1;
    /* Messages were still queued when the peer's Close came, and are yet. */
    bool is_flushing : 1;
    /* The stream has failed, as the layer's `failure` says. */
    bool is_broken : 1;
};

_Static_assert(sizeof(eddy_websocket) <= 72, "the next size of malloc block costs 16 bytes more");

#define RAISE(socket, kind, event, ...)                                                            \
    do {                                                                                           \
        const ws_profile *raiser = (socket)->profile;                                              \
        if (raiser->settings.handlers.event)                                                       \
            CALL_OBSERVED(raiser->layer->loop, kind, NULL, 0, raiser->settings.handlers.event,     \
                          raiser->settings.handlers.event(socket, __VA_ARGS__));                   \
    } while (0)

static const eddy_websocket_options *options_of(const eddy_websocket *socket)
{
    return &socket->profile->settings.options;
}

static bool is_client(const eddy_websocket *socket)
{
    return !socket->profile->rules.masks;
}

static ws_opening *opening_of(const eddy_websocket *socket)
{
    return socket->extras ? socket->extras->opening : NULL;
}

static ws_extras *make_extras(eddy_websocket *socket)
{
    if (!socket->extras && (socket->extras = eddy_alloc(sizeof *socket->extras)))
        list_init(&socket->extras->memberships);
    return socket->extras;
}

/* States and their limits. */

static void set_timer(const eddy_websocket *socket)
{
    const eddy_websocket_options *options = options_of(socket);
    eddy_ns limit = !socket->stream                        ? EDDY_FOREVER
                    : socket->is_paused && socket->is_full ? LOOK_INTERVAL
                    : socket->state == OPEN                ? options->ping_interval
                    : socket->state == PINGED              ? options->pong_timeout
                                                           : options->close_timeout;
    eddy_restart_timer(socket->profile->layer->loop, socket->timer, limit);
}

static void enter(eddy_websocket *socket, socket_state state)
{
    socket->state = (uint8_t)state;
    socket->behind = 0;
    if (socket->extras)
        socket->extras->ahead = 0;
    if (state >= CLOSE_EXCHANGED && socket->is_paused) {
        socket->is_paused = false;
        eddy_stream_resume(socket->stream);
    }
    set_timer(socket);
}

static void note_life(eddy_websocket *socket)
{
    if (socket->state <= PINGED)
        enter(socket, OPEN);
}

/* The first fault stands. None counts once the closing handshake has lost nothing. */
static void note_fault(eddy_websocket *socket, ws_fault fault)
{
    if (socket->state < CLOSE_EXCHANGED || (socket->is_flushing && !socket->fault))
        socket->fault = (uint8_t)fault;
    enter(socket, FAILED);
    if (opening_of(socket))
        eddy_http_call_cancel(opening_of(socket)->call);
}

/* Fails without a word to the peer, and returns the error. */
static EDDY_COLD int drop(eddy_websocket *socket, ws_fault fault)
{
    note_fault(socket, fault);
    eddy_stream_abort(socket->stream);
    return eddy_fail(-eddy_ws_faults[fault].error, "%s", eddy_ws_faults[fault].reason);
}

/* Writing frames. */

/* The limits on a full queue cost memory, so a stream gets them only once it needs them. */
static EDDY_COLD int note_full(eddy_websocket *socket)
{
    eddy_ns patience = options_of(socket)->write_timeout;
    socket->is_full = true;
    if (socket->is_paused)
        set_timer(socket);
    if (socket->stream &&
        (eddy_stream_set_limits(socket->stream, EDDY_STREAM_HIGH_WATER, SIZE_MAX) ||
         eddy_stream_set_write_timeout(socket->stream, patience == EDDY_FOREVER ? 0 : patience)))
        return drop(socket, FAULT_MEMORY);
    return EDDY_STREAM_FULL;
}

/* Takes the result of queueing `size` bytes. */
static inline int note_queued(eddy_websocket *socket, int result, size_t size)
{
    socket->behind += (uint32_t)size;
    return result == EDDY_STREAM_FULL && !socket->is_full ? note_full(socket) : result;
}

static EDDY_COLD int write_early(eddy_websocket *socket, unsigned first, const char *data,
                                 size_t size, const char *key)
{
    eddy_http_buffer *early = &opening_of(socket)->early;
    char *room = eddy_http_buffer_room(early, FRAME_LONGEST_HEADER + size);
    if (!room)
        return drop(socket, FAULT_MEMORY);
    room = frame_put_header(room, first, size, key);
    frame_mask(room, data, size, key);
    early->size = (size_t)(room + size - early->data);
    return note_queued(socket, early->size > EDDY_STREAM_HIGH_WATER ? EDDY_STREAM_FULL : 0, size);
}

/* A message has a copy of this to itself, and every other frame goes through write_other(). */
static ALWAYS_INLINE int write_frame(eddy_websocket *socket, unsigned first, const char *data,
                                     size_t size)
{
    const char *key = NULL;
    first |= FRAME_FINAL;
    if (is_client(socket)) {
        if (!(key = eddy_ws_next_key(socket->profile->layer)))
            return drop(socket, FAULT_RANDOM);
        if (!socket->stream)
            return write_early(socket, first, data, size, key);
    }
    for (size_t at = 0, ahead = layer_take_room_ahead(socket->profile->layer, socket);; ahead = 0) {
        size_t part = size - at < LONGEST_PIECE ? size - at : LONGEST_PIECE;
        char *room = eddy_stream_reserve(socket->stream, FRAME_LONGEST_HEADER + part + ahead);
        if (!room)
            return -errno;
        char *payload = at ? room : frame_put_header(room, first, size, key);
        if (key)
            frame_mask(payload, data + at, part, key);
        else
            eddy_http_put(payload, data + at, part);
        size_t used = (size_t)(payload - room) + part;
        int result = note_queued(socket, eddy_stream_commit(socket->stream, used), used);
        if ((at += part) == size || result < 0)
            return result;
    }
}

static NOINLINE int write_other(eddy_websocket *socket, unsigned first, const char *data,
                                size_t size)
{
    return write_frame(socket, first, data, size);
}

static void write_waiting_pong(eddy_websocket *socket)
{
    char *pong = socket->extras ? socket->extras->pong : NULL;
    if (!pong)
        return;
    socket->extras->pong = NULL;
    if (socket->state <= PINGED)
        write_other(socket, FRAME_PONG, pong + 1, (size_t)pong[0]);
    eddy_free(pong);
}

/* Writes a Close, unless one has been sent. */
static void write_close(eddy_websocket *socket, int code, const char *reason)
{
    write_waiting_pong(socket);
    char payload[FRAME_LONGEST_CONTROL];
    if (socket->state <= PINGED)
        write_other(socket, FRAME_CLOSE, payload, eddy_ws_put_close(payload, code, reason));
}

/* Closing. */

static void begin_closing(eddy_websocket *socket, int code, const char *reason)
{
    write_close(socket, code, reason);
    if (socket->state <= PINGED)
        enter(socket, CLOSE_SENT);
}

/* Tells the peer why. Its input is dropped until it ends, so that no reset overtakes the Close. */
static EDDY_COLD int fail(eddy_websocket *socket, ws_fault fault)
{
    const ws_outcome *outcome = &eddy_ws_faults[fault];
    write_close(socket, outcome->code, outcome->reason);
    note_fault(socket, fault);
    eddy_stream_end(socket->stream);
    return eddy_fail(-outcome->error, "%s", outcome->reason);
}

/* The server ends the connection, so that it is the one to keep TCP's state afterwards. */
static void finish_if_flushed(eddy_websocket *socket)
{
    if (socket->is_flushing)
        eddy_stream_await_drain(socket->stream);
    else if (!is_client(socket))
        eddy_stream_finish(socket->stream);
}

static void answer_close(eddy_websocket *socket)
{
    bool has_messages = socket->state <= PINGED && eddy_stream_queued(socket->stream) > 0;
    write_close(socket, socket->reader->close_code, "");
    if (socket->state == FAILED)
        return;
    socket->is_flushing = has_messages;
    enter(socket, CLOSE_EXCHANGED);
    finish_if_flushed(socket);
}

void eddy_ws_member_free(ws_member *member)
{
    list_remove(&member->in_socket);
    list_remove(&member->in_group);
    --*member->count;
    eddy_free(member);
}

void eddy_ws_discard(eddy_websocket *socket)
{
    ws_profile *profile = socket->profile;
    eddy_cancel_timer(profile->layer->loop, socket->timer);
    eddy_ws_reader_free(socket->reader);
    if (socket->extras) {
        eddy_ws_deflater_free(socket->extras->deflater);
        eddy_free(socket->extras->pong);
        eddy_free(socket->extras);
    }
    list_remove(&socket->link);
    eddy_free(socket);
    eddy_ws_profile_release(profile);
}

void eddy_ws_conclude(eddy_websocket *socket, ws_outcome outcome)
{
    if (socket->fault)
        outcome = eddy_ws_faults[socket->fault];
    socket->state = FAILED;
    socket->is_flushing = false;
    if (socket->extras) {
        socket->extras->opening = NULL;
        for (list_link *members = &socket->extras->memberships; !list_is_empty(members);)
            eddy_ws_member_free(OWNER_OF(list_shift(members), ws_member, in_socket));
    }
    RAISE(socket, "websocket close", close, outcome.error, outcome.code, outcome.reason,
          socket->arg);
    eddy_ws_discard(socket);
}

void eddy_ws_stop(ws_profile *profile, bool is_overdue)
{
    eddy_loop *loop = profile->layer->loop;
    ws_fault fault = eddy_loop_is_closing(loop) ? FAULT_LOOP_FREED : FAULT_SHUT_DOWN;
    bool is_shared = profile->is_inherited || eddy_loop_is_inherited(loop);
    LIST_FOR_EACH (link, &profile->sockets) {
        eddy_websocket *socket = OWNER_OF(link, eddy_websocket, link);
        if (!is_overdue || !is_shared)
            begin_closing(socket, EDDY_WEBSOCKET_GOING_AWAY, "");
        if (is_overdue) {
            note_fault(socket, fault);
            eddy_stream_close(socket->stream);
        }
    }
}

/* The stream's events. */

/* Only the latest ping needs a pong, so a peer that pings and never reads can't fill the queue. */
static void answer_ping(eddy_websocket *socket, const char *data, size_t size)
{
    if (socket->state > PINGED)
        return;
    if (!socket->is_full) {
        write_other(socket, FRAME_PONG, data, size);
        return;
    }
    ws_extras *extras = make_extras(socket);
    if (!extras || (!extras->pong && !(extras->pong = eddy_alloc(1 + FRAME_LONGEST_CONTROL)))) {
        fail(socket, FAULT_MEMORY);
        return;
    }
    extras->pong[0] = (char)size;
    memcpy(extras->pong + 1, data, size);
}

static inline void take_event(eddy_websocket *socket, const ws_reader *reader, ws_event event)
{
    if (event == EVENT_MESSAGE) {
        ws_layer *layer = socket->profile->layer;
        layer->checked = reader->type == FRAME_TEXT ? &reader->message : NULL;
        RAISE(socket, "websocket message", message, reader->type, reader->message.data,
              reader->message.size, socket->arg);
        layer->checked = NULL;
    } else if (event == EVENT_PING) {
        answer_ping(socket, reader->control, reader->control_size);
    } else if (event == EVENT_PONG) {
        RAISE(socket, "websocket pong", pong, reader->control, reader->control_size, socket->arg);
    } else if (event == EVENT_CLOSE) {
        answer_close(socket);
    } else if (event == EVENT_FAULT) {
        fail(socket, reader->fault);
    }
}

static ws_reader *borrow_reader(eddy_websocket *socket)
{
    ws_layer *layer = socket->profile->layer;
    layer_note_use(layer);
    if (socket->reader)
        return socket->reader;
    /* A context must start empty, and the spare reader has seen others' messages. */
    if (!layer->spare || socket->profile->rules.keeps_context)
        return socket->reader = eddy_alloc(sizeof *socket->reader);
    socket->reader = layer->spare;
    layer->spare = NULL;
    return socket->reader;
}

static void return_reader(eddy_websocket *socket)
{
    ws_layer *layer = socket->profile->layer;
    if (!reader_is_free(socket->reader, &socket->profile->rules)) {
        eddy_ws_reader_shrink(socket->reader);
        return;
    }
    if (layer->spare)
        eddy_ws_reader_free(layer->spare);
    layer->spare = socket->reader;
    socket->reader = NULL;
}

static void on_data(eddy_stream *stream, const char *at, size_t size, void *arg)
{
    eddy_websocket *socket = arg;
    if (socket->state >= CLOSE_EXCHANGED)
        return;
    note_life(socket);
    ws_reader *reader = borrow_reader(socket);
    if (!reader) {
        fail(socket, FAULT_MEMORY);
        return;
    }
    const char *end = at + size;
    ws_layer *layer = socket->profile->layer;
    layer->replier = socket;
    do {
        ws_event event = eddy_ws_read(reader, &socket->profile->rules, &at, end);
        layer->input_left = (size_t)(end - at);
        take_event(socket, reader, event);
    } while (at != end && socket->state < CLOSE_EXCHANGED && !socket->is_paused);
    layer->replier = NULL;
    if (socket->is_paused && at != end)
        eddy_stream_unread(stream, at, (size_t)(end - at));
    return_reader(socket);
}

static void on_end(eddy_stream *stream, void *arg)
{
    eddy_websocket *socket = arg;
    if (socket->state < CLOSE_EXCHANGED)
        note_fault(socket, FAULT_CUT);
    if (!socket->is_flushing)
        eddy_stream_finish(stream);
    else
        eddy_stream_end(stream);
}

static void release_sender(eddy_websocket *socket)
{
    bool owes_drain = socket->owes_drain;
    socket->is_full = socket->owes_drain = false;
    write_waiting_pong(socket);
    if (owes_drain && socket->state < CLOSE_EXCHANGED)
        RAISE(socket, "websocket drain", drain, socket->arg);
}

static void on_drain(eddy_stream *stream, void *arg)
{
    eddy_websocket *socket = arg;
    if (socket->state == CLOSE_EXCHANGED) {
        socket->is_flushing &= eddy_stream_queued(stream) > 0;
        finish_if_flushed(socket);
    }
    /* A peer that has gone would soon let the kernel's buffer fill. */
    note_life(socket);
    release_sender(socket);
}

static void on_error(eddy_stream *stream, int error, const char *message, void *arg)
{
    eddy_websocket *socket = arg;
    ws_layer *layer = socket->profile->layer;
    if (error == -ECANCELED && !socket->profile->settings.handlers.close)
        eddy_report_loss(layer->loop, eddy_fail(ECANCELED, "a WebSocket's output was dropped"));
    /* The peer's Close may have been read only after the stream had dropped messages. */
    if (socket->state >= CLOSE_EXCHANGED && !socket->is_flushing &&
        eddy_stream_dropped(stream) <= CONTROL_ON_WIRE)
        return;
    socket->is_broken = true;
    snprintf(layer->failure_text, sizeof layer->failure_text, "%s", message);
    /* A write and TLS have names of their own for a peer that has gone. */
    bool has_gone = error == -EPIPE || error == -ENOMSG;
    layer->failure =
        (ws_outcome){has_gone ? -ECONNRESET : error, EDDY_WEBSOCKET_ABNORMAL, layer->failure_text};
}

static void on_close(eddy_stream *stream, void *arg)
{
    (void)stream;
    eddy_websocket *socket = arg;
    const ws_reader *reader = socket->reader;
    if (socket->is_broken)
        eddy_ws_conclude(socket, socket->profile->layer->failure);
    else if (reader && reader->close_code)
        eddy_ws_conclude(socket, (ws_outcome){0, reader->close_code, reader_close_reason(reader)});
    else
        eddy_ws_conclude(socket, eddy_ws_faults[FAULT_LOOP_FREED]);
}

const eddy_stream_handlers eddy_ws_stream_handlers = {
    .size = sizeof eddy_ws_stream_handlers,
    .data = on_data,
    .end = on_end,
    .drain = on_drain,
    .error = on_error,
    .close = on_close,
};

/* The timer. */

/* Returns true if the ping or the Close is behind output that moves, or has only just arrived. */
static bool is_on_its_way(eddy_websocket *socket)
{
    uint64_t in_flight = eddy_stream_in_flight(socket->stream);
    uint64_t ahead = in_flight > socket->behind + CONTROL_ON_WIRE ? in_flight - socket->behind : 0;
    uint64_t before = socket->extras ? socket->extras->ahead : 0;
    if ((before ? ahead >= before : !ahead) || !make_extras(socket))
        return false;
    socket->extras->ahead = ahead;
    return true;
}

/*
 * A stream that has failed keeps that to itself until it is resumed, which a sender may do only at
 * `drain`. A peer whose pings go unread gets a pong now and then, as a sign of life.
 */
static void watch_while_paused(eddy_websocket *socket)
{
    if (!socket->is_full && socket->state <= PINGED)
        write_other(socket, FRAME_PONG, "", 0);
    else if (socket->is_full && (eddy_stream_poll(socket->stream) & EDDY_STREAM_PEER_GONE))
        release_sender(socket);
}

static void on_timer(eddy_loop *loop, eddy_timer timer, void *arg)
{
    (void)loop, (void)timer;
    eddy_websocket *socket = arg;
    set_timer(socket);
    if (socket->is_paused) {
        watch_while_paused(socket);
    } else if (socket->state == OPEN) {
        write_other(socket, FRAME_PING, "", 0);
        if (socket->state == OPEN)
            enter(socket, PINGED);
    } else if (!is_on_its_way(socket)) {
        if (socket->state == CLOSE_EXCHANGED && !socket->is_flushing)
            eddy_stream_close(socket->stream);
        else
            drop(socket, socket->state == PINGED ? FAULT_SILENT : FAULT_SLOW_CLOSE);
    }
}

/* Opening. */

eddy_websocket *eddy_ws_new(ws_layer *layer, const ws_settings *settings, ws_word protocol,
                            ws_opening *opening, void *arg)
{
    eddy_websocket *socket = eddy_alloc(sizeof *socket);
    if (!socket || !(socket->profile = eddy_ws_profile(layer, settings, protocol))) {
        eddy_free(socket);
        return NULL;
    }
    list_append(&socket->profile->sockets, &socket->link);
    socket->arg = arg;
    socket->timer = eddy_add_time_limit(layer->loop, EDDY_FOREVER, on_timer, socket);
    if (!socket->timer || (opening && !make_extras(socket))) {
        eddy_ws_discard(socket);
        return NULL;
    }
    if (opening)
        socket->extras->opening = opening;
    return socket;
}

int eddy_ws_agree(eddy_websocket *socket, ws_compression compression, ws_word protocol)
{
    ws_profile *offered = socket->profile;
    ws_settings settings;
    memcpy(&settings, &offered->settings, sizeof settings);
    settings.compression = compression;
    ws_profile *agreed = eddy_ws_profile(offered->layer, &settings, protocol);
    if (!agreed)
        return -ENOMEM;
    list_remove(&socket->link);
    list_append(&agreed->sockets, &socket->link);
    socket->profile = agreed;
    eddy_ws_profile_release(offered);
    return 0;
}

void eddy_ws_open(eddy_websocket *socket, eddy_stream *stream)
{
    const ws_opening *opening = opening_of(socket);
    socket->stream = stream;
    eddy_stream_claim(stream, &eddy_ws_stream_handlers, socket);
    if (socket->is_paused)
        eddy_stream_pause(stream);
    enter(socket, socket->state);
    if (!opening)
        return;
    socket->extras->opening = NULL;
    if (list_is_empty(&socket->extras->memberships)) {
        eddy_free(socket->extras);
        socket->extras = NULL;
    }
    if (socket->is_full && note_full(socket) < 0)
        return;
    eddy_stream_write(stream, opening->early.data, opening->early.size);
    RAISE(socket, "websocket connect", connect, socket->arg);
}

/* Sending. */

bool eddy_ws_is_open(const eddy_websocket *socket)
{
    return socket->state <= PINGED;
}

static inline int admit(eddy_websocket *socket)
{
    if (!eddy_ws_is_open(socket))
        return eddy_fail(EPIPE, "can't send: the WebSocket is closing");
    if (socket->is_full && eddy_websocket_queued(socket) > options_of(socket)->max_queued)
        return drop(socket, FAULT_BEHIND);
    return 0;
}

static inline int tell_sender(eddy_websocket *socket, int result)
{
    if (result == EDDY_STREAM_FULL)
        socket->owes_drain = true;
    return result;
}

static NOINLINE int write_packed(eddy_websocket *socket, unsigned window, ws_outgoing message)
{
    bool keeps_context = socket->profile->settings.compression.keeps_context;
    if ((keeps_context && !make_extras(socket)) ||
        eddy_ws_pack(socket->profile->layer, window,
                     keeps_context ? &socket->extras->deflater : NULL, &message))
        return fail(socket, FAULT_MEMORY);
    return write_other(socket, message.first, message.data, message.size);
}

int eddy_ws_send(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size)
{
    int result = admit(socket);
    if (result)
        return result;
    unsigned window = window_for(&socket->profile->settings.compression, size);
    return tell_sender(socket, window
                                   ? write_packed(socket, window, (ws_outgoing){type, data, size})
                                   : write_frame(socket, type, size ? data : "", size));
}

void eddy_ws_send_frame(eddy_websocket *socket, const char *frame, size_t size,
                        void (*release)(void *owner), void *owner)
{
    if (admit(socket)) {
        if (release)
            release(owner);
        return;
    }
    /* The peer's context gains a message that ours lacks, so ours starts again. */
    if ((frame[0] & FRAME_COMPRESSED) && socket->extras->deflater)
        eddy_ws_deflater_forget(socket->extras->deflater);
    note_queued(socket,
                release ? eddy_stream_write_owned(socket->stream, frame, size, release, owner)
                        : eddy_stream_write(socket->stream, frame, size),
                size);
}

int eddy_websocket_send(eddy_websocket *socket, eddy_websocket_type type, const void *data,
                        size_t size)
{
    if (!socket)
        return eddy_fail_null("WebSocket");
    int result = eddy_ws_check_message(socket->profile->layer, type, data, size);
    return result ? result : eddy_ws_send(socket, type, data, size);
}

int eddy_websocket_send_text(eddy_websocket *socket, const char *text)
{
    if (socket && !text)
        return eddy_fail(EINVAL, "can't send: the data is NULL");
    return eddy_websocket_send(socket, EDDY_WEBSOCKET_TEXT, text, text ? strlen(text) : 0);
}

int eddy_websocket_ping(eddy_websocket *socket, const void *data, size_t size)
{
    if (!socket)
        return eddy_fail_null("WebSocket");
    if (size > FRAME_LONGEST_CONTROL)
        return eddy_fail(EMSGSIZE, "a ping can't have more than %d bytes", FRAME_LONGEST_CONTROL);
    int result = eddy_ws_check_message(socket->profile->layer, EDDY_WEBSOCKET_BINARY, data, size);
    if (result || (result = admit(socket)))
        return result;
    return tell_sender(socket, write_other(socket, FRAME_PING, size ? data : "", size));
}

/* The program's other calls. */

void eddy_websocket_pause(eddy_websocket *socket)
{
    if (!socket || socket->is_paused || socket->state >= CLOSE_EXCHANGED)
        return;
    socket->is_paused = true;
    eddy_stream_pause(socket->stream);
    enter(socket, socket->state == PINGED ? OPEN : socket->state);
}

void eddy_websocket_resume(eddy_websocket *socket)
{
    if (!socket || !socket->is_paused)
        return;
    socket->is_paused = false;
    eddy_stream_resume(socket->stream);
    set_timer(socket);
}

int eddy_websocket_close(eddy_websocket *socket, int code, const char *reason)
{
    if (!socket)
        return eddy_fail_null("WebSocket");
    bool is_valid = frame_is_close_code(code);
    begin_closing(socket, is_valid ? code : EDDY_WEBSOCKET_INTERNAL_ERROR, reason ? reason : "");
    eddy_websocket_resume(socket);
    return is_valid ? 0 : eddy_fail(EINVAL, "%d isn't a close code that may be sent", code);
}

void eddy_websocket_abort(eddy_websocket *socket)
{
    if (!socket)
        return;
    note_fault(socket, FAULT_ABORTED);
    eddy_stream_abort(socket->stream);
}

list_link *eddy_ws_memberships(const eddy_websocket *socket)
{
    return socket->extras ? &socket->extras->memberships : NULL;
}

ws_member *eddy_ws_member_new(eddy_websocket *socket)
{
    ws_member *member = make_extras(socket) ? eddy_alloc(sizeof *member) : NULL;
    if (!member) {
        fail(socket, FAULT_MEMORY);
        return NULL;
    }
    member->socket = socket;
    list_append(&socket->extras->memberships, &member->in_socket);
    return member;
}

/* Facts. */

const ws_profile *eddy_ws_profile_of(const eddy_websocket *socket)
{
    return socket->profile;
}

uint64_t eddy_websocket_queued(const eddy_websocket *socket)
{
    if (!socket)
        return 0;
    return opening_of(socket) ? opening_of(socket)->early.size : eddy_stream_queued(socket->stream);
}

const eddy_stream *eddy_websocket_stream(const eddy_websocket *socket)
{
    if (socket && socket->stream)
        return socket->stream;
    if (socket)
        eddy_fail(ENOTCONN, "the WebSocket isn't connected");
    else
        eddy_fail_null("WebSocket");
    return eddy_fail_to_make("stream");
}

void *eddy_websocket_arg(const eddy_websocket *socket)
{
    return socket ? socket->arg : NULL;
}

void eddy_websocket_set_arg(eddy_websocket *socket, void *arg)
{
    if (socket)
        socket->arg = arg;
}

void eddy_ws_dump(const ws_profile *profile, FILE *out)
{
    static const char *const states[] = {"open", "pinged", "closing", "closed", "failed"};
    char name[512];
    eddy_function_name((eddy_any_fn)profile->settings.handlers.message, name, sizeof name);
    LIST_FOR_EACH (link, &profile->sockets) {
        const eddy_websocket *socket = OWNER_OF(link, eddy_websocket, link);
        if (socket->stream)
            fprintf(out, "websocket on fd %d, %s%s: %s\n", eddy_stream_fd(socket->stream),
                    states[socket->state], socket->is_paused ? ", paused" : "", name);
        else
            fprintf(out, "websocket, connecting: %s\n", name);
    }
}
