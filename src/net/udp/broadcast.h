/* Telling a network's broadcast address from our own, where the kernel doesn't say which came. */
#ifndef EDDY_NET_UDP_BROADCAST_H
#define EDDY_NET_UDP_BROADCAST_H

#include <netinet/in.h>
#include <stdbool.h>

/* Is it the last address of a network that this machine is on? */
bool eddy_is_broadcast(struct in_addr host);

#endif
