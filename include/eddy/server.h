/*
 * The socket server: it listens, and emits a stream for each connection.
 *
 * The loop owns a server, and frees it after its `close` event. It belongs to the loop's thread,
 * and keeps the loop alive unless it is paused or at its connection limit.
 */
#ifndef EDDY_SERVER_H
#define EDDY_SERVER_H

#include <eddy/emitter.h>
#include <eddy/filter.h>

EDDY_BEGIN_DECLS

/** A listening socket. */
typedef struct eddy_server eddy_server;

/** Options for eddy_listen(). Zero is the default for each. */
typedef struct eddy_server_options {
    /** sizeof(eddy_server_options). */
    size_t size;
    /** With this many connections open, new ones wait in the backlog. The default is no limit. */
    size_t max_connections;
    /** How many connections the kernel lets wait. The default is the system's most. */
    size_t backlog;
    /** SO_REUSEPORT: several loops listen on one port, and Linux and FreeBSD share out the load. */
    bool reuse_port;
    /** Leaves Nagle's algorithm on, instead of setting TCP_NODELAY. */
    bool nagle;
    /** Keeps "[::]:port" from taking IPv4 connections too. */
    bool ipv6_only;
    /** Leave these zero. */
    bool reserved[5];
    /**
     * After this much silence TCP probes the peer, and after as much again without an answer the
     * stream fails with -ETIMEDOUT. The default is 60 s, the most 32,767 s; EDDY_FOREVER is never.
     */
    eddy_ns keep_alive;
    /** Each connection's buffers in the kernel, in bytes. By default the kernel sizes them itself.
     */
    size_t send_buffer, receive_buffer;
    /** The permissions of a Unix socket's file, such as 0660. By default the umask decides. */
    unsigned mode;
    /** Leave this zero. */
    unsigned padding;
} eddy_server_options;

/**
 * Listens on "host:port", "[::1]:port", a bare port (on 127.0.0.1) or "unix:path". Port 0 takes a
 * free one. A host name is resolved during this call, and its IPv4 address is preferred. A socket
 * file is removed on close, and one that a dead server left is replaced. `options` may be NULL.
 *
 * Fails with EINVAL for a bad address, or the system's error, such as EADDRINUSE. Either way
 * eddy_last_error() names the address. A NULL `loop` fails too, and keeps the error of the call
 * that returned it.
 */
EDDY_API eddy_server *eddy_listen(eddy_loop *loop, const char *address,
                                  const eddy_server_options *options);

/**
 * As eddy_listen(), on a socket that is listening already, such as one from systemd or from the
 * process that this one replaces. The address "fd:3" does the same. The server closes `fd` when it
 * closes, but never shuts the socket down or removes its file. It makes `fd` close-on-exec,
 * unless it is 0 to 2, and the socket non-blocking, since no system can accept on a blocking one
 * without the risk of waiting.
 *
 * Fails with EBADF, ENOTSOCK, or EINVAL if it isn't listening; `fd` is then still the caller's.
 */
EDDY_API eddy_server *eddy_listen_fd(eddy_loop *loop, int fd, const eddy_server_options *options);

/** Gets a new connection, and should give it handlers. With no listener, it is closed. */
typedef void (*eddy_connection_fn)(eddy_stream *stream, void *arg);

/**
 * Hears that accepting failed, with a negative errno and a sentence. The server goes on: out of
 * descriptors or memory, it retries when a connection closes and every 100 ms. It speaks again only
 * after it has accepted a connection and gone a second without failing.
 */
typedef void (*eddy_server_error_fn)(eddy_server *server, int error, const char *message,
                                     void *arg);

/** Hears the server's last event. */
typedef void (*eddy_server_close_fn)(eddy_server *server, void *arg);

/**
 * Adds a listener for `connection`. Fails with -EINVAL or -ENOMEM, as do the next two. A NULL
 * `server` keeps the error of the call that returned it.
 */
EDDY_API int eddy_server_on_connection(eddy_server *server, eddy_connection_fn fn, void *arg);

/** Adds a listener for `error`. */
EDDY_API int eddy_server_on_error(eddy_server *server, eddy_server_error_fn fn, void *arg);

/** Adds a listener for `close`. */
EDDY_API int eddy_server_on_close(eddy_server *server, eddy_server_close_fn fn, void *arg);

/** Hears that a filter's handshake failed. The stream is about to close, and still has addresses.
 */
typedef void (*eddy_handshake_error_fn)(eddy_stream *stream, int error, const char *message,
                                        void *arg);

/** Adds a listener for `handshake_error`. */
EDDY_API int eddy_server_on_handshake_error(eddy_server *server, eddy_handshake_error_fn fn,
                                            void *arg);

/**
 * Makes a protocol the server's one owner, as eddy_http_server_new() does. It gets each connection
 * before the listeners do, and `close` after them, and it can't be removed. Fails with -EINVAL,
 * -EBUSY if the server has an owner, or -EPIPE if it is closed.
 */
EDDY_API int eddy_server_claim(eddy_server *server, eddy_connection_fn on_connection,
                               eddy_server_close_fn on_close, void *arg);

/**
 * Pushes a filter onto each connection from now on, above those added before. `connection` comes
 * once their handshakes are over. `release`, which may be NULL, gets `arg` exactly once: after the
 * server's `close`, or at once if this fails, with -EINVAL, -EPIPE or -ENOMEM.
 */
EDDY_API int eddy_server_add_filter(eddy_server *server, const eddy_filter_ops *ops, void *arg,
                                    void (*release)(void *arg));

/** The payload of the `error` and `handshake_error` events. */
typedef struct eddy_server_error {
    /** sizeof(eddy_server_error) in the library. */
    size_t size;
    eddy_server *server;
    int error;
    const char *message;
    /** The connection whose handshake failed, or NULL. */
    eddy_stream *stream;
} eddy_server_error;

/**
 * Returns the server's emitter, which the server frees. The payloads are the stream for
 * "connection", an eddy_server_error for "error" and the server for "close".
 */
EDDY_API eddy_emitter *eddy_server_emitter(eddy_server *server);

/** Stops accepting, so that new connections wait in the backlog. Pauses don't nest. */
EDDY_API void eddy_server_pause(eddy_server *server);

/** Undoes eddy_server_pause(). */
EDDY_API void eddy_server_resume(eddy_server *server);

/**
 * Stops listening and frees the address at once. `close` follows in the close phase. Open
 * connections live on, but those in a handshake are dropped. NULL, or a second call before `close`,
 * is harmless.
 */
EDDY_API void eddy_server_close(eddy_server *server);

/**
 * As eddy_server_close(), but turns nobody away who has connected already: it first accepts and
 * emits what waits in the backlog, in the next I/O phase and despite a pause or `max_connections`,
 * and lets handshakes finish. The backlog of an inherited socket is left to the other processes.
 * eddy_server_close() cuts this short.
 */
EDDY_API void eddy_server_close_when_accepted(eddy_server *server);

/**
 * As eddy_server_close_when_accepted(), but `close` also waits for the last connection to close.
 * Those left after `grace` fail with -ECANCELED; with a `grace` of zero or less, that is now. To
 * ask them to finish, use eddy_server_each_connection(). A second call can only bring the deadline
 * forward.
 */
EDDY_API void eddy_server_shutdown(eddy_server *server, eddy_ns grace);

/** Returns how many of the server's connections have yet to get their `close`. */
EDDY_API size_t eddy_server_connections(const eddy_server *server);

/** Calls `fn` for each connection that isn't closing, newest first. It may make any call. */
EDDY_API void eddy_server_each_connection(eddy_server *server, eddy_connection_fn fn, void *arg);

/** Returns the address, with the port that it got, in a form that eddy_connect() takes. */
EDDY_API const char *eddy_server_address(const eddy_server *server);

/** Returns the port, or 0 for a Unix socket. */
EDDY_API int eddy_server_port(const eddy_server *server);

/**
 * Returns the listening socket, to hand on to another process, or -1 once it is closed. After this
 * call, closing removes a Unix socket's file only if nobody else has the socket.
 */
EDDY_API int eddy_server_fd(const eddy_server *server);

/** Returns the server's loop. */
EDDY_API eddy_loop *eddy_server_loop(const eddy_server *server);

EDDY_END_DECLS

#endif
