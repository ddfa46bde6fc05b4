/*
 * Stands in for getaddrinfo() and getnameinfo(). It knows "localhost", "unix", and "mock.test" and
 * the names under it as set here; only 127.0.0.1 has a name. Nothing reaches the system's resolver.
 */
#ifndef TESTS_NET_MOCK_RESOLVER_H
#define TESTS_NET_MOCK_RESOLVER_H

#include <stdatomic.h>

struct mock_family {
    /** Numeric addresses, up to a NULL. */
    const char *addresses[4];
    /** An EAI_* code to fail with. */
    int status;
    /** If not 0, the answer waits until this descriptor is readable. */
    int gate;
};

extern struct mock_family mock_ipv4, mock_ipv6;

/** How many look-ups of "mock.test" have begun. */
extern atomic_int mock_lookups;

#endif
