/* Everything in libeddy-http. */
#ifndef EDDY_HTTP_H
#define EDDY_HTTP_H

#include <eddy/http_client.h>
#include <eddy/http_files.h>
#include <eddy/http_gateway.h>
#include <eddy/http_headers.h>
#include <eddy/http_server.h>
#include <eddy/http_websocket.h>

#endif
