/* Socket addresses, to and from text. Any thread may make these calls, and none of them waits. */
#ifndef EDDY_ADDRESS_H
#define EDDY_ADDRESS_H

#include <eddy/stream.h>

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

EDDY_BEGIN_DECLS

/**
 * An IPv4, IPv6 or Unix address. It is a plain value: copy it by assignment, and give `&any` and
 * `length` to the system's calls. A zeroed one is no address.
 */
typedef struct eddy_address {
    /** How many bytes of the union are in use. */
    socklen_t length;
    /** `any.sa_family` says which member holds. */
    __extension__ union {
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
        struct sockaddr_un local;
    };
} eddy_address;

/**
 * Reads "1.2.3.4:80", "[::1]:80", "[fe80::1%eth0]:80", a bare port (on 127.0.0.1), an IP address
 * alone (with port 0), "unix:path" or, on Linux, the abstract name "unix:@name". Spaces round it
 * and a leading "tcp://" or "udp://" are ignored. Anything else fails with -EINVAL and zeroes
 * `address`; so does a host name, which is for eddy_lookup_addresses(). A Unix path or name must
 * fit a sockaddr_un, which on Linux means 107 bytes.
 */
EDDY_API int eddy_address_parse(eddy_address *address, const char *text);

/**
 * Writes the address in the form that every call takes. EDDY_ADDRESS_SIZE bytes are always enough.
 * An IPv4 address that is mapped into IPv6 is written as IPv4, a Unix socket without a name as
 * "unix:", and a zero byte in an abstract name as "@". Fails with -ENOSPC, or -EINVAL if there is
 * no address, and then `text` is empty.
 */
EDDY_API int eddy_address_format(const eddy_address *address, char *text, size_t size);

/** As eddy_address_format(), but writes only the IP address, with no brackets or port. */
EDDY_API int eddy_address_format_host(const eddy_address *address, char *text, size_t size);

/** Copies one of the system's addresses. Fails with -EINVAL if it is cut short or of another kind.
 */
EDDY_API int eddy_address_from_sockaddr(eddy_address *address, const struct sockaddr *from,
                                        size_t length);

/** Returns the port, or 0 if it isn't an IP address. */
EDDY_API int eddy_address_port(const eddy_address *address);

/** Sets the port. Fails with -EINVAL unless it is an IP address and `port` is from 0 to 65535. */
EDDY_API int eddy_address_set_port(eddy_address *address, int port);

/**
 * Orders addresses as strcmp() orders strings, so 0 means the same host and port. An IPv4 address
 * equals its form that is mapped into IPv6. NULL counts as no address.
 */
EDDY_API int eddy_address_compare(const eddy_address *a, const eddy_address *b);

EDDY_END_DECLS

#endif
