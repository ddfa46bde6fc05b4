/* What the calls that set TTL and multicast options need of a socket. */
#ifndef EDDY_NET_UDP_SETTINGS_H
#define EDDY_NET_UDP_SETTINGS_H

#include "net/binding.h"

#include <eddy/udp.h>

/*
 * Sends what is queued, which was meant for the old settings, and returns the IP socket. Fails with
 * NULL, errno and a sentence.
 */
const struct binding *eddy_udp_prepare_to_set(eddy_udp *udp);

#endif
