/* What the library needs of addresses beyond the public calls. */
#ifndef EDDY_NET_ADDRESS_H
#define EDDY_NET_ADDRESS_H

#include <eddy/address.h>

enum {
    /* The longest DNS name, with a final dot and a terminator. */
    HOST_SIZE = 255,
    /* Enough for a host, a port and the punctuation. */
    ENDPOINT_SIZE = HOST_SIZE + 16,
};

/* An address as a person gave it. */
struct endpoint {
    /* Its length is 0 if the host is a name. */
    eddy_address address;
    in_port_t port;
    char host[HOST_SIZE];
    /* For messages. */
    char text[ENDPOINT_SIZE];
};

/*
 * Reads the address of a SOCK_STREAM or SOCK_DGRAM socket. With a `type` of 0 it may be either's,
 * and may lack a port. Fails with -EINVAL and a sentence that names `text`.
 */
int eddy_endpoint_parse_as(struct endpoint *endpoint, const char *text, int type);

static inline int eddy_endpoint_parse(struct endpoint *endpoint, const char *text)
{
    return eddy_endpoint_parse_as(endpoint, text, SOCK_STREAM);
}

/* Returns the descriptor that the endpoint names as "fd:3", or -1. */
int eddy_endpoint_descriptor(const struct endpoint *endpoint);

bool eddy_is_host_name(const char *text);

static inline bool eddy_address_is_ip(const eddy_address *address)
{
    return address && address->length &&
           (address->any.sa_family == AF_INET || address->any.sa_family == AF_INET6);
}

/* Is it a Unix address that names a file? */
bool eddy_address_is_path(const eddy_address *address);

/* Is it 0.0.0.0 or [::]? */
bool eddy_address_is_wildcard(const eddy_address *address);

/* Is it a multicast address, or the broadcast address that every network has? */
bool eddy_address_is_for_many(const eddy_address *address);

/* Turns an IPv4 address that is mapped into IPv6 into a plain one, and back. Others stay. */
void eddy_address_unmap(eddy_address *address);
void eddy_address_map(eddy_address *address);

/* Reads the address of one end of a socket. */
int eddy_address_read(eddy_address *address, int fd, bool peer);

/* The same as text, which is empty on failure. */
int eddy_address_of(int fd, bool peer, char *text, size_t size);

#endif
