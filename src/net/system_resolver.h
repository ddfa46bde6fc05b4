/* The default resolver: getaddrinfo() and getnameinfo() on other threads. */
#ifndef EDDY_NET_SYSTEM_RESOLVER_H
#define EDDY_NET_SYSTEM_RESOLVER_H

#include "address.h"

#include <eddy/resolver.h>

/* What to find: the addresses of `name` in `family` or, if `family` is 0, the name of `address`. */
struct question {
    int family;
    char name[HOST_SIZE];
    eddy_address address;
};

struct system_query;

/* Starts to answer `query`. Returns NULL, with errno and a sentence, if it can't. */
struct system_query *eddy_system_query_start(eddy_loop *loop, eddy_query *query,
                                             const struct question *question);

/* Lets the query hold up neither the loop nor other queries. It ends here if it hasn't begun. */
void eddy_system_query_abandon(struct system_query *task);

/* Blocks until the endpoint has an address, IPv4 if it can. Fails with "can't `action` ...". */
int eddy_resolve_now(struct endpoint *endpoint, const char *action);

#endif
