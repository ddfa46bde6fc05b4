#include "tunnel.h"

#include "../message/syntax.h"
#include "../server/guest.h"
#include "../websocket/frame.h"

#include <eddy/memory.h>

#include <errno.h>

/* How far the upstream has come in a WebSocket's frames. */
typedef struct frame_place {
    /* Of the frame's payload. */
    uint64_t remaining;
    unsigned char header[FRAME_LONGEST_HEADER];
    uint8_t header_size;
    bool is_in_message, has_closed;
} frame_place;

typedef struct tunnel {
    http_guest guest;
    /* NULL until it is a guest. */
    eddy_http_server *server;
    /* Each is NULL once it has closed. */
    eddy_stream *upstream, *downstream;
    frame_place place;
    bool is_websocket;
    /* Shutdown has begun, and the upstream's input passes through here instead of a pipe. */
    bool is_leaving;
} tunnel;

/* Following frames, to find the place where a Close can go. */

static bool is_between_messages(const frame_place *place)
{
    return !place->remaining && !place->header_size && !place->is_in_message;
}

static void take_header_byte(frame_place *place, unsigned char byte)
{
    const unsigned char *header = place->header;
    place->header[place->header_size++] = byte;
    unsigned length = header[1] & FRAME_LENGTH;
    size_t digits = length == FRAME_LENGTH_64 ? 8 : length == FRAME_LENGTH_16 ? 2 : 0;
    if (place->header_size < 2 + digits + (header[1] & FRAME_MASKED ? FRAME_KEY_SIZE : 0))
        return;
    place->header_size = 0;
    place->remaining = digits ? 0 : length;
    for (size_t i = 0; i < digits; i++)
        place->remaining = place->remaining << 8 | header[2 + i];
    place->has_closed |= (header[0] & FRAME_OPCODE) == FRAME_CLOSE;
    if (!(header[0] & FRAME_IS_CONTROL))
        place->is_in_message = !(header[0] & FRAME_FINAL);
}

/* Returns how many bytes it has passed: all, or with `stops` those up to a message's end. */
static size_t follow_frames(frame_place *place, const char *data, size_t size, bool stops)
{
    size_t at = 0;
    while (at < size && !(stops && is_between_messages(place))) {
        size_t payload = place->remaining < size - at ? (size_t)place->remaining : size - at;
        place->remaining -= payload;
        at += payload;
        if (!payload)
            take_header_byte(place, (unsigned char)data[at++]);
    }
    return at;
}

/* Shutdown. The client answers the Close with its own, which is how the upstream hears of it. */

static void close_between_messages(tunnel *self)
{
    static const unsigned char going_away[] = {FRAME_FINAL | FRAME_CLOSE, 2, 1001 >> 8, 1001 & 255};
    if (self->place.has_closed || !is_between_messages(&self->place))
        return;
    self->place.has_closed = true;
    eddy_stream_write(self->downstream, going_away, sizeof going_away);
}

static void leave(tunnel *self)
{
    if (!self->is_websocket || self->is_leaving || self->place.has_closed || !self->upstream ||
        !eddy_stream_is_writable(self->downstream))
        return;
    self->is_leaving = true;
    eddy_stream_unpipe(self->upstream);
    eddy_stream_resume(self->upstream);
    close_between_messages(self);
}

static void cut(const tunnel *self)
{
    eddy_stream_abort(self->upstream);
    eddy_stream_abort(self->downstream);
}

static void on_stop(http_guest *guest, bool is_overdue)
{
    if (is_overdue)
        cut(OWNER_OF(guest, tunnel, guest));
    else
        leave(OWNER_OF(guest, tunnel, guest));
}

/* The streams' events. */

static void on_frames(eddy_stream *upstream, const char *data, size_t size, void *arg)
{
    tunnel *self = arg;
    size = follow_frames(&self->place, data, size, self->is_leaving);
    if (!self->is_leaving || !size)
        return;
    if (eddy_stream_write(self->downstream, data, size) == EDDY_STREAM_FULL)
        eddy_stream_pause(upstream);
    close_between_messages(self);
}

static void on_frames_end(eddy_stream *upstream, void *arg)
{
    (void)upstream;
    tunnel *self = arg;
    if (self->is_leaving)
        eddy_stream_end(self->downstream);
}

static void on_client_drain(eddy_stream *downstream, void *arg)
{
    (void)downstream;
    tunnel *self = arg;
    if (self->is_leaving)
        eddy_stream_resume(self->upstream);
}

static void on_close(eddy_stream *stream, void *arg)
{
    tunnel *self = arg;
    *(stream == self->upstream ? &self->upstream : &self->downstream) = NULL;
    eddy_stream *other = self->upstream ? self->upstream : self->downstream;
    if (other && self->is_leaving)
        eddy_stream_finish(other);
    if (other)
        return;
    if (self->server)
        eddy_http_server_remove_guest(self->server, &self->guest);
    eddy_free(self);
}

static const eddy_stream_handlers handlers = {.size = sizeof handlers, .close = on_close};
static const eddy_stream_handlers frame_handlers = {
    .size = sizeof frame_handlers, .data = on_frames, .end = on_frames_end, .close = on_close};
static const eddy_stream_handlers client_handlers = {
    .size = sizeof client_handlers, .drain = on_client_drain, .close = on_close};

static bool join(eddy_stream *from, eddy_stream *to, eddy_ns limit)
{
    return eddy_stream_pipe(from, to, 0) == 0 && eddy_stream_set_timeout(from, limit) == 0;
}

static int open_tunnel(eddy_http_request *request, eddy_http_call *call, const char *protocol,
                       eddy_ns limit)
{
    bool is_websocket = eddy_http_call_status(call) == 101 && protocol &&
                        eddy_http_equals(protocol, strlen(protocol), "websocket");
    tunnel *self = eddy_alloc(sizeof *self);
    if (!self || !(self->upstream = eddy_http_call_upgrade(
                       call, is_websocket ? &frame_handlers : &handlers, self))) {
        int error = -errno;
        eddy_free(self);
        return error;
    }
    eddy_http_server *server = eddy_http_server_of(request);
    self->downstream =
        eddy_http_upgrade(eddy_http_response_of(request), protocol, NULL, &client_handlers, self);
    if (!self->downstream || !join(self->upstream, self->downstream, limit) ||
        !join(self->downstream, self->upstream, limit)) {
        int error = -errno;
        cut(self);
        return error;
    }
    self->server = server;
    self->guest.stop = on_stop;
    self->is_websocket = is_websocket;
    eddy_http_server_add_guest(server, &self->guest);
    if (eddy_http_server_is_stopping(server))
        leave(self);
    return 0;
}

/* Makes one list of all the Upgrade lines. */
static int list_protocols(eddy_http_buffer *list, const eddy_http_call *call)
{
    const char *name, *value;
    for (size_t i = 0; eddy_http_call_header_at(call, i, &name, &value); i++) {
        if (*value && eddy_http_equals(name, strlen(name), "upgrade") &&
            ((list->size && eddy_http_buffer_add(list, ", ", 2)) ||
             eddy_http_buffer_add(list, value, strlen(value))))
            return -ENOMEM;
    }
    return 0;
}

int eddy_gateway_open_tunnel(eddy_http_request *request, eddy_http_call *call, eddy_ns limit)
{
    eddy_http_buffer protocols = {0};
    int result = list_protocols(&protocols, call);
    if (!result)
        result = open_tunnel(request, call, protocols.data, limit);
    eddy_http_buffer_free(&protocols);
    return result;
}
