/* In a build without zlib no socket agrees to compression, so only the first of these matters. */
#include "deflate.h"

#include <eddy/error.h>

int eddy_ws_check_zlib(void)
{
    return eddy_fail(ENOTSUP, "can't compress WebSocket messages: eddy was built without zlib");
}

ws_deflater *eddy_ws_deflater_new(unsigned window, bool keeps_context)
{
    (void)window, (void)keeps_context;
    return NULL;
}

void eddy_ws_deflater_forget(ws_deflater *deflater)
{
    (void)deflater;
}

void eddy_ws_deflater_free(ws_deflater *deflater)
{
    (void)deflater;
}

int eddy_ws_deflate(ws_deflater *deflater, const char *data, size_t size, eddy_http_buffer *out)
{
    (void)deflater, (void)data, (void)size, (void)out;
    return eddy_ws_check_zlib();
}

ws_fault eddy_ws_inflate_begin(ws_inflater **inflater, bool keeps_context)
{
    (void)inflater, (void)keeps_context;
    return FAULT_DEFLATE;
}

ws_fault eddy_ws_inflate(ws_inflater *inflater, const char *data, size_t size,
                         eddy_http_buffer *out, size_t limit)
{
    (void)inflater, (void)data, (void)size, (void)out, (void)limit;
    return FAULT_DEFLATE;
}

ws_fault eddy_ws_inflate_end(ws_inflater *inflater, eddy_http_buffer *out, size_t limit)
{
    (void)inflater, (void)out, (void)limit;
    return FAULT_DEFLATE;
}

void eddy_ws_inflater_free(ws_inflater *inflater)
{
    (void)inflater;
}
