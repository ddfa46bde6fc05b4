/* Finding a peer's address by its name. UDP has no handshake to race, so the first that suits wins.
 */
#ifndef EDDY_NET_UDP_DIAL_H
#define EDDY_NET_UDP_DIAL_H

#include "net/address.h"

#include <eddy/udp.h>

struct dial;

struct dial_events {
    /* Tries an address. It returns 0, and may have freed the dial, or fails with a sentence. */
    int (*found)(void *arg, const eddy_address *address, const eddy_udp_options *options);
    /* None would do, and the thread's last failure says why. */
    void (*failed)(void *arg, int error);
};

/* Copies the options. Fails with NULL, errno and a sentence. */
struct dial *eddy_dial_start(eddy_loop *loop, const struct endpoint *target,
                             const eddy_udp_options *options, const struct dial_events *events,
                             void *arg);

const char *eddy_dial_target(const struct dial *dial);

/* After either of these no event comes. NULL is harmless. */
void eddy_dial_stop(struct dial *dial);
void eddy_dial_free(struct dial *dial);

#endif
