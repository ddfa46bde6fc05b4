#include "outgoing.h"

#include "utf8.h"

int eddy_ws_check_message(const ws_layer *layer, eddy_websocket_type type, const void *data,
                          size_t size)
{
    if (size && !data)
        return eddy_fail(EINVAL, "can't send: the data is NULL");
    if (type == EDDY_WEBSOCKET_BINARY)
        return 0;
    if (type != EDDY_WEBSOCKET_TEXT)
        return eddy_fail(EINVAL, "can't send: a message's type is text or binary, not %d", type);
    const eddy_http_buffer *checked = layer->checked;
    if ((checked && checked->data == data && checked->size == size) ||
        eddy_ws_check_utf8(UTF8_WHOLE, data, size) == UTF8_WHOLE)
        return 0;
    return eddy_fail(EILSEQ, "can't send text that isn't UTF-8; send it as binary");
}

int eddy_ws_pack(ws_layer *layer, unsigned window, ws_deflater **own, ws_outgoing *message)
{
    ws_deflater **deflater = own ? own : &layer->deflaters[window];
    eddy_http_buffer *packed = &layer->packed;
    layer_note_use(layer);
    if ((!*deflater && !(*deflater = eddy_ws_deflater_new(window, own != NULL))) ||
        eddy_ws_deflate(*deflater, message->data, message->size, packed))
        return -ENOMEM;
    /* What has entered a context must reach the peer's, even if it has grown. */
    if (own || packed->size < message->size)
        *message = (ws_outgoing){message->first | FRAME_COMPRESSED, packed->data, packed->size};
    return 0;
}

size_t eddy_ws_put_close(char payload[FRAME_LONGEST_CONTROL], int code, const char *reason)
{
    if (code == EDDY_WEBSOCKET_NO_CODE)
        return 0;
    payload[0] = (char)(code >> 8);
    payload[1] = (char)code;
    size_t size = 2;
    unsigned utf8 = UTF8_WHOLE;
    for (size_t at = size; at < FRAME_LONGEST_CONTROL && *reason; reason++) {
        payload[at++] = *reason;
        if ((utf8 = eddy_ws_check_utf8(utf8, reason, 1)) == UTF8_WHOLE)
            size = at;
    }
    return size;
}
