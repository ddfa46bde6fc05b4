#include "response.h"

void eddy_client_response_clear(client_response *response)
{
    eddy_http_fields_clear(&response->reader.headers);
    eddy_http_fields_clear(&response->reader.trailers);
    eddy_http_buffer_clear(&response->body);
    response->shows_head = response->shows_body = false;
}

void eddy_client_response_free(client_response *response)
{
    eddy_http_reader_free(&response->reader);
    eddy_http_buffer_free(&response->body);
}

/* Returns NULL while there is no response. */
static const eddy_http_reader *reader_of(const eddy_http_call *call)
{
    return call && eddy_client_response_of(call)->shows_head
               ? &eddy_client_response_of(call)->reader
               : NULL;
}

int eddy_http_call_status(const eddy_http_call *call)
{
    return reader_of(call) ? reader_of(call)->head.status : 0;
}

const char *eddy_http_call_reason(const eddy_http_call *call)
{
    return reader_of(call) ? reader_of(call)->head.reason : "";
}

const char *eddy_http_call_header(const eddy_http_call *call, const char *name)
{
    return reader_of(call) ? eddy_http_fields_find(&reader_of(call)->headers, name) : NULL;
}

bool eddy_http_call_header_at(const eddy_http_call *call, size_t index, const char **name,
                              const char **value)
{
    return reader_of(call) && eddy_http_fields_at(&reader_of(call)->headers, index, name, value);
}

static bool is_whole(const eddy_http_call *call)
{
    return reader_of(call) && reader_of(call)->stage == EDDY_HTTP_AT_END;
}

const char *eddy_http_call_trailer(const eddy_http_call *call, const char *name)
{
    return is_whole(call) ? eddy_http_fields_find(&reader_of(call)->trailers, name) : NULL;
}

bool eddy_http_call_trailer_at(const eddy_http_call *call, size_t index, const char **name,
                               const char **value)
{
    return is_whole(call) && eddy_http_fields_at(&reader_of(call)->trailers, index, name, value);
}

const char *eddy_http_call_body(const eddy_http_call *call, size_t *size)
{
    size_t collected = call && eddy_client_response_of(call)->shows_body
                           ? eddy_client_response_of(call)->body.size
                           : 0;
    if (size)
        *size = collected;
    return collected ? eddy_client_response_of(call)->body.data : "";
}
