/*
 * Datagram sockets: UDP over IPv4 and IPv6, and Unix datagrams.
 *
 * Lifetime. The loop owns every socket, and frees it when its `close` handler returns. That comes
 * exactly once, in the close phase, and nothing follows it. Until then every call is safe, from any
 * handler; on a socket that is closing, calls fail with -EPIPE or do nothing. No call runs a
 * handler before it returns. A socket belongs to its loop's thread. A NULL socket keeps the error
 * of the call that returned it.
 *
 * Work. A socket keeps the loop alive while it is connecting, receiving or has datagrams queued.
 *
 * Fork. A child's copy of a socket forgets the datagrams that the parent has queued or received.
 */
#ifndef EDDY_UDP_H
#define EDDY_UDP_H

#include <eddy/address.h>

EDDY_BEGIN_DECLS

/** A datagram socket. */
typedef struct eddy_udp eddy_udp;

/** One whole datagram. To reply later, copy the struct; only `data` ends with the handler. */
typedef struct eddy_datagram {
    /** Its bytes, which aren't terminated. `size` may be 0. */
    const char *data;
    size_t size;
    /** Its sender, and the address that it was sent to. IPv4 is never shown mapped into IPv6. */
    eddy_address from, to;
    /** The index of the interface that it came by, on a wildcard or multicast address; else 0. */
    unsigned interface;
    /** `to` is a multicast or broadcast address. */
    bool to_many;
} eddy_datagram;

/** A socket's events, each of them optional. The table is copied. */
typedef struct eddy_udp_handlers {
    /** sizeof(eddy_udp_handlers). */
    size_t size;
    /**
     * A datagram has come. Without this handler the socket doesn't receive. A Unix datagram of more
     * than 2 MiB is dropped, and `error` gets -EMSGSIZE.
     */
    void (*datagram)(eddy_udp *udp, const eddy_datagram *datagram, void *arg);
    /** The send queue has emptied, after EDDY_UDP_FULL or -ENOBUFS. */
    void (*drain)(eddy_udp *udp, void *arg);
    /**
     * Datagrams were lost or refused: it gets a negative errno, a sentence, and the peer or NULL.
     * The socket goes on, unless it has failed to connect or the program has closed it.
     */
    void (*error)(eddy_udp *udp, int error, const char *message, const eddy_address *peer,
                  void *arg);
    /** The last event. Forget the socket and free `arg` here. */
    void (*close)(eddy_udp *udp, void *arg);
    /** The socket that eddy_udp_connect() made has its addresses. */
    void (*connect)(eddy_udp *udp, void *arg);
} eddy_udp_handlers;

/** Options for a new socket. Zero is the default for each. */
typedef struct eddy_udp_options {
    /** sizeof(eddy_udp_options). */
    size_t size;
    /** For eddy_udp_connect(): the address to bind to first. The default is the system's choice. */
    const char *local_address;
    /**
     * When the send queue says that it is full, and when it refuses more, in bytes. Each datagram
     * counts 256 beyond its size. The defaults are 1 MiB and 16 MiB, or `high_water` if that is
     * more.
     */
    size_t high_water, cap;
    /**
     * How long the kernel may refuse a datagram, as it does when a Unix peer doesn't read, before
     * those for that peer are dropped with -ETIMEDOUT. The default is 30 s; EDDY_FOREVER is none.
     * Other peers' datagrams go on meanwhile, unless more than 32 peers are full.
     */
    eddy_ns send_timeout;
    /**
     * The sizes of the kernel's buffers, which it may cut down. The defaults are the system's,
     * raised if need be so that any UDP datagram fits.
     */
    size_t send_buffer, receive_buffer;
    /** The mode of a Unix socket's file, such as 0660. The default follows the umask. */
    unsigned mode;
    /** Allows sending to a broadcast address. */
    bool broadcast;
    /** SO_REUSEPORT: several sockets bind to one port, and Linux and FreeBSD share out the load. */
    bool reuse_port;
    /** Several sockets bind to one port, and each gets its multicasts. SO_REUSEADDR, on Linux. */
    bool reuse_address;
    /** Keeps "[::]:port" from taking IPv4 too. */
    bool ipv6_only;
} eddy_udp_options;

/**
 * Makes a socket on any address that eddy_listen() takes, such as "0.0.0.0:53", a bare port (on
 * 127.0.0.1), "unix:path" or "fd:3". Port 0 takes a free one. A host name is resolved during this
 * call. A socket file is removed on close. `options` and `handlers` may be NULL.
 *
 * Fails with EINVAL, ENOMEM, ECANCELED while the loop is being freed, or the system's error, such
 * as EADDRINUSE. A NULL `loop` keeps the error of the call that returned it.
 */
EDDY_API eddy_udp *eddy_udp_bind(eddy_loop *loop, const char *address,
                                 const eddy_udp_options *options, const eddy_udp_handlers *handlers,
                                 void *arg);

/**
 * Makes a socket that talks to one peer only, and hears of its refusals as -ECONNREFUSED. It can
 * send straight away. It fails as eddy_udp_bind() does, and otherwise `connect` follows.
 *
 * A host name goes to the loop's resolver, and its IPv4 address is preferred. If that finds none
 * that can be used, `error` and `close` come in place of `connect`.
 */
EDDY_API eddy_udp *eddy_udp_connect(eddy_loop *loop, const char *address,
                                    const eddy_udp_options *options,
                                    const eddy_udp_handlers *handlers, void *arg);

/**
 * Takes over a datagram socket, connected or not, and closes it in the end. A blocking one stays
 * blocking for whoever shares it, and is never waited on. The options that concern binding are
 * ignored. Fails with EBADF, ENOTSOCK, EPROTOTYPE, or as above; `fd` is then still the caller's.
 */
EDDY_API eddy_udp *eddy_udp_open(eddy_loop *loop, int fd, const eddy_udp_options *options,
                                 const eddy_udp_handlers *handlers, void *arg);

/* Sending. What one tick has queued leaves together, and each peer's datagrams keep their order. */

enum {
    /** The datagram was taken, but the queue is past its high-water mark: wait for `drain`. */
    EDDY_UDP_FULL = 1
};

/**
 * Queues a copy of one datagram for `to`, which may be NULL on a connected socket. It never blocks,
 * and returns 0 or EDDY_UDP_FULL. If the kernel then turns it down, `error` says so.
 *
 * A failure takes nothing, and leaves the socket as it was: -ENOBUFS at the queue's cap, -EMSGSIZE
 * past 65,507 bytes on IPv4 or 65,527 on IPv6, -EDESTADDRREQ if there is no address or port to send
 * to, -EAFNOSUPPORT or -EISCONN for an address that this socket can't reach, -ENOMEM or -EPIPE.
 */
EDDY_API int eddy_udp_send_to(eddy_udp *udp, const eddy_address *to, const void *data, size_t size);

/** As eddy_udp_send_to(), for the peer of a connected socket. */
EDDY_API int eddy_udp_send(eddy_udp *udp, const void *data, size_t size);

/**
 * As eddy_udp_send_to(), for the sender of `request`. The reply leaves from the address that the
 * request came to, unless that was a multicast or broadcast address.
 */
EDDY_API int eddy_udp_reply(eddy_udp *udp, const eddy_datagram *request, const void *data,
                            size_t size);

/** Returns how many datagrams the kernel has yet to take. */
EDDY_API size_t eddy_udp_queued(const eddy_udp *udp);

/* Receiving. */

/** Leaves datagrams with the kernel, which drops what it has no room for. Pauses don't nest. */
EDDY_API void eddy_udp_pause(eddy_udp *udp);

/** Undoes eddy_udp_pause(). Fails with -ENOMEM, and then the socket is still paused. */
EDDY_API int eddy_udp_resume(eddy_udp *udp);

/** Says whether receiving counts as work, as it does at first. Queued datagrams always do. */
EDDY_API void eddy_udp_reference(eddy_udp *udp, bool referenced);

/* Closing. */

/** Stops receiving, waits until the queue is empty, and then closes. */
EDDY_API void eddy_udp_finish(eddy_udp *udp);

/**
 * Closes the socket and frees its address now. NULL is harmless. Queued datagrams that the kernel
 * won't take at once are lost, and `error` says so, with -ECANCELED. When eddy_loop_free() closes a
 * socket that has no `error` handler, its result says so instead.
 */
EDDY_API void eddy_udp_close(eddy_udp *udp);

/*
 * TTL and multicast. These calls first send what is queued, as far as the kernel takes it. They
 * fail with -EINVAL, -ENOTCONN before a name has been resolved, or the system's error.
 *
 * An `interface` is a name such as "eth0", an index, or one of its IP addresses. NULL leaves the
 * choice to the system, and an unknown one fails with -ENODEV.
 */

/** Sets how many routers a datagram for one host may pass, from 1 to 255. */
EDDY_API int eddy_udp_set_ttl(eddy_udp *udp, int ttl);

/** The same for multicasts, from 0 to 255. It is 1 at first, which keeps them to the local link. */
EDDY_API int eddy_udp_set_multicast_ttl(eddy_udp *udp, int ttl);

/** Says whether this machine's own sockets get the multicasts, as they do at first. */
EDDY_API int eddy_udp_set_multicast_loop(eddy_udp *udp, bool loop);

/** Sets the interface that multicasts leave by. */
EDDY_API int eddy_udp_set_multicast_interface(eddy_udp *udp, const char *interface);

/**
 * Joins a multicast group, such as "239.1.2.3" or "ff02::fb". With a `source`, which may be NULL,
 * only that host's datagrams come. A socket gets the datagrams of no group that it hasn't joined.
 */
EDDY_API int eddy_udp_join(eddy_udp *udp, const char *group, const char *interface,
                           const char *source);

/** Undoes an eddy_udp_join() that had the same arguments. */
EDDY_API int eddy_udp_leave(eddy_udp *udp, const char *group, const char *interface,
                            const char *source);

/* Facts. What they point to lasts as long as the socket. */

/** Returns the socket's own address as text, with the port that it got; "" while it has none. */
EDDY_API const char *eddy_udp_address(const eddy_udp *udp);

/** Returns the same as an address, or NULL. */
EDDY_API const eddy_address *eddy_udp_local(const eddy_udp *udp);

/** Returns the address that the socket is connected to, or NULL. */
EDDY_API const eddy_address *eddy_udp_peer(const eddy_udp *udp);

/** Returns the size of the receive buffer that the kernel really gave, or 0 if there is none. */
EDDY_API size_t eddy_udp_receive_buffer(const eddy_udp *udp);

/** Returns the socket's loop. */
EDDY_API eddy_loop *eddy_udp_loop(const eddy_udp *udp);

/** Returns the `arg` that the handlers get. */
EDDY_API void *eddy_udp_arg(const eddy_udp *udp);

/**
 * Returns the descriptor, or -1. It is for socket options, and for handing on to eddy_udp_open() in
 * another process. Other code that reads it must first turn UDP_GRO off. After this call, closing
 * removes a Unix socket's file only if nobody else has the socket.
 */
EDDY_API int eddy_udp_fd(const eddy_udp *udp);

EDDY_END_DECLS

#endif
