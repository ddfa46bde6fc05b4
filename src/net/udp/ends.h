/* A datagram socket's descriptor and its two ends: opening it, and which addresses it can reach. */
#ifndef EDDY_NET_UDP_ENDS_H
#define EDDY_NET_UDP_ENDS_H

#include "messages.h"

#include "net/binding.h"

enum {
    MOST_IPV4_BYTES = 65507
};

struct ends {
    /* As the program sees them, so never mapped. Either's length is 0 while there is none. */
    eddy_address local, peer;
    /* The Unix name that it was connected by, unless that depends on the working folder. */
    eddy_address dialled;
    /* It has many addresses, so a reply must say which one it leaves from. */
    bool wildcard;
    struct binding socket;
};

/* These three fail with a sentence, and then hold nothing. */
int eddy_ends_bind(struct ends *ends, const char *address, const eddy_udp_options *options);
int eddy_ends_adopt(struct ends *ends, int fd, const eddy_udp_options *options);
int eddy_ends_connect(struct ends *ends, const eddy_address *peer, const eddy_udp_options *options);

/* Undoes one of those, whose caller then failed with `error`. Returns that. */
int eddy_ends_undo(struct ends *ends, int error);

/* A socket that came unbound gets its port when it first sends. */
void eddy_ends_learn_port(struct ends *ends);

/* Gives `to` the form that the kernel wants for an unconnected socket, or says why it can't. */
int eddy_ends_aim(const struct ends *ends, const eddy_address *to, eddy_address *address);

/* Finds the address that a reply to `request` is to leave from. */
void eddy_ends_source(const struct ends *ends, const eddy_datagram *request, struct source *source);

/* Fails with -EMSGSIZE if no datagram to `peer` can have this size. */
int eddy_check_datagram_size(const eddy_address *peer, size_t size);

size_t eddy_ends_receive_buffer(const struct ends *ends);

#endif
