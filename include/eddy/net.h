/* Streams, the socket server and the connector, without the names that <sys/socket.h> takes. */
#ifndef EDDY_NET_H
#define EDDY_NET_H

#include <eddy/connector.h>
#include <eddy/handover.h>
#include <eddy/server.h>
#include <eddy/stream.h>

#endif
