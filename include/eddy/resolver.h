/*
 * Name look-ups, forward and reverse, and the resolver that answers them. Everything here belongs
 * to the loop's thread.
 */
#ifndef EDDY_RESOLVER_H
#define EDDY_RESOLVER_H

#include <eddy/address.h>

EDDY_BEGIN_DECLS

/** Names a look-up of one loop. 0 is never a look-up, and a dead id is harmless. */
typedef uint64_t eddy_lookup;

/** Options for a look-up. Zero is the default for each. */
typedef struct eddy_lookup_options {
    /** sizeof(eddy_lookup_options). */
    size_t size;
    /** How long to wait for the answer. The default is 30 s; EDDY_FOREVER is none. */
    eddy_ns timeout;
    /** AF_INET or AF_INET6, for the addresses of one family. The default is both. */
    int family;
    /** Leave this zero. */
    int reserved;
} eddy_lookup_options;

/** The outcome of a look-up. It lasts until the callback returns. */
typedef struct eddy_lookup_result {
    /** sizeof(eddy_lookup_result) in the library. */
    size_t size;
    /**
     * 0, or -ENOENT if there is no such name, -EAGAIN if the resolver failed for now, -ETIMEDOUT,
     * -ECANCELED or another negative errno.
     */
    int error;
    /** A sentence about the error, or "". */
    const char *message;
    /** After eddy_lookup_addresses() without an error: at least one address, IPv4 before IPv6. */
    const eddy_address *addresses;
    size_t count;
    /** After eddy_lookup_name() without an error: the name. Otherwise "". */
    const char *name;
} eddy_lookup_result;

/** Hears the outcome of a look-up. */
typedef void (*eddy_lookup_fn)(eddy_loop *loop, const eddy_lookup_result *result, void *arg);

/**
 * Finds the addresses of "host" or "host:port", each with that port. Text that eddy_address_parse()
 * takes is its own answer. If one family fails or is too slow, the other's addresses are the
 * answer. `options` may be NULL. A host may have 254 bytes, and an answer 4,096 addresses of each
 * family. The default resolver runs 32 look-ups at once, or 512 with the cancelled ones.
 *
 * `fn` runs exactly once, never before this returns, and the look-up is work until then. It gets
 * -ECANCELED from eddy_cancel_lookup() and eddy_loop_free(), and in a forked child. The call itself
 * fails with EINVAL, ENOMEM, or ECANCELED while the loop is being freed.
 */
EDDY_API eddy_lookup eddy_lookup_addresses(eddy_loop *loop, const char *host,
                                           const eddy_lookup_options *options, eddy_lookup_fn fn,
                                           void *arg);

/** The reverse: finds the name of an IP address, whose port is ignored. Otherwise as above. */
EDDY_API eddy_lookup eddy_lookup_name(eddy_loop *loop, const eddy_address *address,
                                      const eddy_lookup_options *options, eddy_lookup_fn fn,
                                      void *arg);

/**
 * Has the look-up end with -ECANCELED, without waiting for the resolver. Returns false if its
 * callback has run already, or it was cancelled before.
 */
EDDY_API bool eddy_cancel_lookup(eddy_loop *loop, eddy_lookup lookup);

/**
 * One question to a resolver. Equal look-ups share it for as long as it is open. The resolver ends
 * it exactly once, with eddy_query_end(), at once or later.
 */
typedef struct eddy_query eddy_query;

/** A resolver's operations. Each is optional. */
typedef struct eddy_resolver {
    /** sizeof(eddy_resolver). */
    size_t size;
    /**
     * Starts to find the addresses of one family, AF_INET or AF_INET6. `name` is in lower case, is
     * never an IP address, and lasts until the query ends. The default is getaddrinfo().
     */
    void (*find_addresses)(eddy_query *query, const char *name, int family, void *arg);
    /** Starts to find the name of `address`, which lasts as long. The default is getnameinfo(). */
    void (*find_name)(eddy_query *query, const eddy_address *address, void *arg);
    /** Nobody waits for the query now. End it, or let it go on for whoever asks the same next. */
    void (*abandoned)(eddy_query *query, void *arg);
    /**
     * The resolver was replaced, or the loop is being freed. It may end its open queries here, and
     * must not touch them afterwards: the rest end with -ECANCELED.
     */
    void (*release)(void *arg);
} eddy_resolver;

/**
 * Has `resolver`, which is copied, answer the loop's look-ups, including those of eddy_connect()
 * and the HTTP client. NULL brings the default back. Fails with -EINVAL, -ENOMEM, -EBUSY inside one
 * of a resolver's operations, or -ECANCELED while the loop is being freed; then `release` isn't
 * called.
 */
EDDY_API int eddy_set_resolver(eddy_loop *loop, const eddy_resolver *resolver, void *arg);

/**
 * Adds an address to the answer, best first. Its port is ignored, and so is one that is of the
 * wrong family or there already. If memory runs out, the query ends with -ENOMEM.
 */
EDDY_API void eddy_query_add_address(eddy_query *query, const struct sockaddr *address,
                                     size_t length);

/** Gives the answer to `find_name`, which is copied. What can't be a host's name is ignored. */
EDDY_API void eddy_query_set_name(eddy_query *query, const char *name);

/**
 * Ends the query, with 0 or a negative errno and a few words, which may be NULL. Ending it with 0
 * and no answer means -ENOENT. It runs no callback before it returns.
 */
EDDY_API void eddy_query_end(eddy_query *query, int error, const char *reason);

EDDY_END_DECLS

#endif
