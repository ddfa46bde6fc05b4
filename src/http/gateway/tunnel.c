#include "tunnel.h"

#include "../server/guest.h"

#include <eddy/memory.h>

#include <errno.h>

typedef struct tunnel {
    http_guest guest;
    /* NULL until it is a guest. */
    eddy_http_server *server;
    /* Each is NULL once it has closed. */
    eddy_stream *upstream, *downstream;
} tunnel;

static void cut(const tunnel *self)
{
    eddy_stream_abort(self->upstream);
    eddy_stream_abort(self->downstream);
}

static void on_stop(http_guest *guest, bool is_overdue)
{
    if (is_overdue)
        cut(OWNER_OF(guest, tunnel, guest));
}

static void on_close(eddy_stream *stream, void *arg)
{
    tunnel *self = arg;
    *(stream == self->upstream ? &self->upstream : &self->downstream) = NULL;
    if (self->upstream || self->downstream)
        return;
    if (self->server)
        eddy_http_server_remove_guest(self->server, &self->guest);
    eddy_free(self);
}

static const eddy_stream_handlers handlers = {.size = sizeof handlers, .close = on_close};

static bool join(eddy_stream *from, eddy_stream *to, eddy_ns limit)
{
    return eddy_stream_pipe(from, to, 0) == 0 && eddy_stream_set_timeout(from, limit) == 0;
}

int eddy_gateway_open_tunnel(eddy_http_request *request, eddy_http_call *call, eddy_ns limit)
{
    tunnel *self = eddy_alloc(sizeof *self);
    if (!self || !(self->upstream = eddy_http_call_upgrade(call, &handlers, self))) {
        int error = -errno;
        eddy_free(self);
        return error;
    }
    eddy_http_server *server = eddy_http_server_of(request);
    self->downstream =
        eddy_http_upgrade(eddy_http_response_of(request), eddy_http_call_header(call, "upgrade"),
                          NULL, &handlers, self);
    if (!self->downstream || !join(self->upstream, self->downstream, limit) ||
        !join(self->downstream, self->upstream, limit)) {
        int error = -errno;
        cut(self);
        return error;
    }
    self->server = server;
    self->guest.stop = on_stop;
    eddy_http_server_add_guest(server, &self->guest);
    return 0;
}
