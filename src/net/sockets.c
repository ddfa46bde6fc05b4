/* What can be asked of, and set on, the socket under a stream. */
#include "address.h"

#include "transport/system.h"

#include <eddy/error.h>

#include <errno.h>

static int address_of(const eddy_stream *stream, bool peer, char *text, size_t size)
{
    if (stream)
        return eddy_address_of(eddy_stream_fd(stream), peer, text, size);
    if (text && size)
        *text = '\0';
    return eddy_fail_null("stream");
}

int eddy_stream_peer_address(const eddy_stream *stream, char *text, size_t size)
{
    return address_of(stream, true, text, size);
}

int eddy_stream_local_address(const eddy_stream *stream, char *text, size_t size)
{
    return address_of(stream, false, text, size);
}
