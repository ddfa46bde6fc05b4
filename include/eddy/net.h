/* Streams, the socket server, the connector, addresses, names and UDP. */
#ifndef EDDY_NET_H
#define EDDY_NET_H

#include <eddy/address.h>
#include <eddy/connector.h>
#include <eddy/resolver.h>
#include <eddy/server.h>
#include <eddy/stream.h>
#include <eddy/udp.h>

#endif
