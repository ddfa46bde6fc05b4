/* Handing a connection over to another protocol. */
#include "response.h"

#include <eddy/layer.h>

enum {
    /* Each costs a search, and a gateway's upstream chooses how many there are. */
    MOST_LAYERS = 16
};

const char *eddy_http_offered_upgrade(const eddy_http_request *request)
{
    if (!request || !request->reader.head.offers_upgrade || !request->reader.head.minor_version)
        return NULL;
    const char *protocols = eddy_http_header(request, "upgrade");
    return protocols && *protocols ? protocols : NULL;
}

static bool offers_layer(const eddy_http_request *request, const char *layer, size_t layer_size)
{
    const char *name, *value, *item;
    for (size_t i = 0, size; eddy_http_header_at(request, i, &name, &value); i++) {
        if (!eddy_http_equals(name, strlen(name), "upgrade"))
            continue;
        while ((item = eddy_http_take_item(&value, &size)))
            if (size == layer_size && eddy_http_same_letters(item, layer, size))
                return true;
    }
    return false;
}

/* RFC 9110, section 7.8: a switch may be to several layers, but to none that wasn't offered. */
static bool is_offered(const eddy_http_request *request, const char *protocol)
{
    if (!protocol || !eddy_http_offered_upgrade(request))
        return false;
    size_t count = 0, size;
    for (const char *layer; (layer = eddy_http_take_item(&protocol, &size));)
        if (++count > MOST_LAYERS || !offers_layer(request, layer, size))
            return false;
    return count > 0;
}

static int check_upgrade(const eddy_http_response *response, const char *protocol,
                         const eddy_stream_handlers *handlers)
{
    int result = eddy_http_check_head_open(response);
    if (result)
        return result;
    const eddy_http_request *request = response->request;
    if (!has_method(request, HTTP_CONNECT) && !is_offered(request, protocol))
        return eddy_fail(EINVAL, "can't upgrade: the client hasn't offered that protocol");
    if (!is_read(request) || awaits_body(request))
        return eddy_fail(EBUSY, "can't upgrade before the request's body has been read");
    if (response->channel->input_ended)
        return eddy_fail(EPIPE, "can't upgrade: the client has gone");
    if (!handlers)
        return eddy_fail(EINVAL, "can't upgrade: the handlers are NULL");
    eddy_stream_handlers known;
    return eddy_copy_sized(&known, sizeof known, handlers, "eddy_stream_handlers");
}

static int send_switch(eddy_http_response *response, const char *protocol,
                       const char *const *headers)
{
    bool is_tunnel = has_method(response->request, HTTP_CONNECT);
    const eddy_http_buffer *added = &response->headers.lines;
    eddy_http_outgoing fields = {0};
    int result = added->size ? eddy_http_buffer_add(&fields.lines, added->data, added->size) : 0;
    if (!result && !is_tunnel)
        result = eddy_http_outgoing_add_list(
            &fields, EDDY_HTTP_HEADERS("Connection", "Upgrade", "Upgrade", protocol));
    if (!result)
        result = eddy_http_outgoing_add_list(&fields, headers);
    if (!result && is_tunnel && !fields.has_date && !response->headers.has_date) {
        http_date *date = &response->channel->service->date;
        eddy_http_refresh_date(date);
        result = eddy_http_buffer_add(&fields.lines, date->line, sizeof date->line);
    }
    if (!result)
        result = eddy_http_send_bare_head(response, is_tunnel ? 200 : 101, &fields.lines);
    eddy_http_buffer_free(&fields.lines);
    return result;
}

eddy_stream *eddy_http_upgrade(eddy_http_response *response, const char *protocol,
                               const char *const *headers, const eddy_stream_handlers *handlers,
                               void *arg)
{
    if (check_upgrade(response, protocol, handlers) || send_switch(response, protocol, headers) < 0)
        return eddy_fail_to_make("stream");
    http_channel *channel = response->channel;
    eddy_stream *stream = channel->stream;
    response->head_sent = true;
    response->status = has_method(response->request, HTTP_CONNECT) ? 200 : 101;
    size_t early = unread_size(channel);
    int result = early ? eddy_stream_unread(stream, channel->at, early) : 0;
    if (result) {
        eddy_http_fail_response(response, 0, -result, eddy_last_error());
        return eddy_fail_to_make("stream");
    }
    eddy_stream_set_write_timeout(stream, 0);
    eddy_stream_unclaim(stream, channel);
    eddy_stream_set_handlers(stream, handlers, arg);
    eddy_stream_resume(stream);
    channel->stream = NULL;
    channel->at = channel->end;
    eddy_http_mark_ended(response);
    return stream;
}
