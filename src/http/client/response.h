/* What a call has received. A call starts with one, so the program's questions need no more. */
#ifndef EDDY_HTTP_CLIENT_RESPONSE_H
#define EDDY_HTTP_CLIENT_RESPONSE_H

#include "../message/reader.h"

#include <eddy/http_client.h>

typedef struct client_response {
    eddy_http_reader reader;
    eddy_http_buffer body;
    /* The program may see the reader's head, and the collected body. */
    bool shows_head, shows_body;
} client_response;

static inline const client_response *eddy_client_response_of(const eddy_http_call *call)
{
    return (const client_response *)call;
}

static inline eddy_http_reader *eddy_client_reader_of(eddy_http_call *call)
{
    return &((client_response *)call)->reader;
}

/* Clearing keeps the memory that an ordinary response needs. */
void eddy_client_response_clear(client_response *response);
void eddy_client_response_free(client_response *response);

#endif
