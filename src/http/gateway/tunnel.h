/* Two upgraded connections, piped into each other. A server's shutdown gives them its grace, and
 * tells a WebSocket to close. */
#ifndef EDDY_HTTP_GATEWAY_TUNNEL_H
#define EDDY_HTTP_GATEWAY_TUNNEL_H

#include <eddy/http_client.h>
#include <eddy/http_server.h>

/*
 * For the call's `response` handler. Upgrades both sides, which ends the request's response, or
 * fails as those upgrades do. `limit` is on their silence.
 */
int eddy_gateway_open_tunnel(eddy_http_request *request, eddy_http_call *call, eddy_ns limit);

#endif
