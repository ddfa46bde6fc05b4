/*
 * WebSocket (RFC 6455), for servers and clients, with compression (RFC 7692).
 *
 * Lifetime. The loop owns every socket, and frees it when its `close` handler returns. That comes
 * exactly once, and until then every call is safe, from any handler. No call runs a handler before
 * it returns. Sockets and groups belong to their loop's thread, and a socket keeps the loop alive.
 * Given a NULL socket or group, a call repeats the error that made it, or does nothing.
 *
 * Fork. A child that frees its copy of the loop sends nothing on the parent's sockets.
 */
#ifndef EDDY_HTTP_WEBSOCKET_H
#define EDDY_HTTP_WEBSOCKET_H

#include <eddy/http_client.h>
#include <eddy/http_server.h>

EDDY_BEGIN_DECLS

/** One end of a WebSocket connection. */
typedef struct eddy_websocket eddy_websocket;

/** What a message holds. */
typedef enum eddy_websocket_type {
    /** UTF-8, which is checked in both directions. */
    EDDY_WEBSOCKET_TEXT = 1,
    EDDY_WEBSOCKET_BINARY = 2,
} eddy_websocket_type;

/** Close codes. Those from 4000 to 4999 are free for a program's own use. */
enum {
    EDDY_WEBSOCKET_NORMAL = 1000,
    EDDY_WEBSOCKET_GOING_AWAY = 1001,
    EDDY_WEBSOCKET_PROTOCOL_ERROR = 1002,
    EDDY_WEBSOCKET_UNSUPPORTED_DATA = 1003,
    /** The peer closed without giving a code. It can't be sent. */
    EDDY_WEBSOCKET_NO_CODE = 1005,
    /** The connection ended without a closing handshake. It can't be sent. */
    EDDY_WEBSOCKET_ABNORMAL = 1006,
    EDDY_WEBSOCKET_INVALID_DATA = 1007,
    EDDY_WEBSOCKET_POLICY_VIOLATION = 1008,
    EDDY_WEBSOCKET_TOO_BIG = 1009,
    EDDY_WEBSOCKET_INTERNAL_ERROR = 1011,
};

/** A socket's events, each of them optional. The table is copied. */
typedef struct eddy_websocket_handlers {
    /** sizeof(eddy_websocket_handlers). */
    size_t size;
    /** A whole message, which may be empty. A zero byte follows it. It lasts for this call only. */
    void (*message)(eddy_websocket *socket, eddy_websocket_type type, const char *data, size_t size,
                    void *arg);
    /** The sender needn't wait any more, after a send returned EDDY_STREAM_FULL. */
    void (*drain)(eddy_websocket *socket, void *arg);
    /**
     * The last event. Forget the socket and free `arg` here. After a closing handshake `error` is
     * 0, and `code` and `reason` are the peer's. Otherwise `code` is the one that the peer was told
     * or EDDY_WEBSOCKET_ABNORMAL, `reason` names the cause, and `error` is a negative errno:
     *
     *     -EPROTO      the peer broke the protocol
     *     -EILSEQ      it sent text that isn't UTF-8
     *     -EMSGSIZE    it sent a message past `max_message`
     *     -ENOBUFS     it fell behind by more than `max_queued`
     *     -ETIMEDOUT   one of the time limits passed
     *     -ECONNRESET  it went without a closing handshake
     *     -EPERM       the server answered the opening handshake with a status other than 101
     *     -ECANCELED   the socket was aborted, a shutdown's grace ran out, or the loop was freed
     *
     * The errors of streams and of HTTP calls come here too.
     */
    void (*close)(eddy_websocket *socket, int error, int code, const char *reason, void *arg);
    /** The handshake that eddy_websocket_connect() began has succeeded. */
    void (*connect)(eddy_websocket *socket, void *arg);
    /** The server has answered that handshake, with any status. `call` lasts for this call only. */
    void (*response)(eddy_websocket *socket, const eddy_http_call *call, void *arg);
    /** A pong has come. Those that answer the library's own pings are empty. */
    void (*pong)(eddy_websocket *socket, const char *data, size_t size, void *arg);
} eddy_websocket_handlers;

/** Whether messages are compressed, if the peer agrees. */
typedef enum eddy_websocket_compression {
    EDDY_WEBSOCKET_UNCOMPRESSED,
    /** Each on its own. Sockets share one compressor, so they need no memory for it. */
    EDDY_WEBSOCKET_COMPRESS_EACH,
    /** With the help of earlier ones, which suits short messages. A socket needs 80 KB for it. */
    EDDY_WEBSOCKET_COMPRESS_WITH_CONTEXT,
} eddy_websocket_compression;

/** Zero is the default for each; SIZE_MAX or EDDY_FOREVER lifts a limit. Everything is copied. */
typedef struct eddy_websocket_options {
    /** sizeof(eddy_websocket_options). */
    size_t size;
    /**
     * Subprotocols, separated by commas, the favourite first. If the two sides have none in common,
     * the socket opens without one.
     */
    const char *protocols;
    /**
     * For a server: the other origins whose pages may connect, separated by commas, such as
     * "https://app.example.org". "*" allows every page on the web, with its visitor's cookies.
     */
    const char *origins;
    /** More headers for this side's handshake: see EDDY_HTTP_HEADERS(). */
    const char *const *headers;
    /** Bytes of a message that is received, once it is inflated: 16 MiB. */
    size_t max_message;
    /** A send that finds the queue full and longer than this fails the socket: 16 MiB. */
    size_t max_queued;
    /** The silence after which the peer is pinged: 20 s. */
    eddy_ns ping_interval;
    /** For any input after that ping, not counting the time that it waits behind output: 20 s. */
    eddy_ns pong_timeout;
    /** While the queue is full and the peer takes none of it: 60 s. */
    eddy_ns write_timeout;
    /** For the closing handshake, again not counting the time behind output: 5 s. */
    eddy_ns close_timeout;
    /** For a client, from eddy_websocket_connect() to the server's answer: 30 s. */
    eddy_ns open_timeout;
    /** It is off by default. */
    eddy_websocket_compression compression;
    /** Leave this zero. */
    int reserved;
} eddy_websocket_options;

/* Opening. `options` and `handlers` may be NULL. */

/** Returns true if the request asks for a WebSocket, whether or not it does so correctly. */
EDDY_API bool eddy_websocket_is_requested(const eddy_http_request *request);

/**
 * Answers a request with a WebSocket, which is open at once. It always ends the response. If it
 * fails, no handler runs, and the client is told why:
 *
 *     EPROTO     426 if it isn't a request for WebSocket version 13; 400 if it is a malformed one
 *     EACCES     403: its Origin names another host or port than its Host, and isn't in `origins`
 *     ECANCELED  503: the server is shutting down
 *     EINVAL     500, for bad options; likewise ENOMEM, and ENOTSUP in a build that lacks a library
 *     EPIPE      the client has gone, or the response had been ended
 */
EDDY_API eddy_websocket *eddy_websocket_accept(eddy_http_request *request,
                                               const eddy_websocket_options *options,
                                               const eddy_websocket_handlers *handlers, void *arg);

/**
 * Connects to a ws:// or wss:// URL, with the settings and the TLS context of `client`. Any URL
 * that eddy_http_call_start() takes will do too. Redirects aren't followed. What is sent before
 * `connect` waits for it. Once open, the socket no longer needs `client`.
 *
 * Fails as eddy_http_call_start() does, also with ENOTSUP in a build that lacks a library. No
 * handler runs then. Later failures go to `close`.
 */
EDDY_API eddy_websocket *eddy_websocket_connect(eddy_http_client *client, const char *url,
                                                const eddy_websocket_options *options,
                                                const eddy_websocket_handlers *handlers, void *arg);

/* Sending. What one tick has sent leaves in one system call. */

/**
 * Queues a copy of a message. Returns 0, or EDDY_STREAM_FULL to ask for a wait until `drain`.
 *
 * Fails with -EILSEQ for text that isn't UTF-8, -EINVAL, or -EPIPE once the socket is closing. It
 * fails with -ENOBUFS past `max_queued`, or with -ENOMEM; those two also fail the socket, so that
 * the peer never misses a message unawares.
 */
EDDY_API int eddy_websocket_send(eddy_websocket *socket, eddy_websocket_type type, const void *data,
                                 size_t size);

/** As eddy_websocket_send(), for a string. */
EDDY_API int eddy_websocket_send_text(eddy_websocket *socket, const char *text);

/** As eddy_websocket_send(), for a ping. It fails with -EMSGSIZE past 125 bytes. */
EDDY_API int eddy_websocket_ping(eddy_websocket *socket, const void *data, size_t size);

/** Returns how many bytes the kernel has yet to take. */
EDDY_API uint64_t eddy_websocket_queued(const eddy_websocket *socket);

/* Receiving. */

/**
 * Holds back messages, and so the peer, until eddy_websocket_resume(). Pauses don't nest. The
 * peer's pings and its closing wait their turn too, and its silence isn't held against it.
 */
EDDY_API void eddy_websocket_pause(eddy_websocket *socket);

/** Undoes eddy_websocket_pause(). */
EDDY_API void eddy_websocket_resume(eddy_websocket *socket);

/* Closing. */

/**
 * Begins the closing handshake, behind what is queued, and ends any pause. Messages that the peer
 * has sent meanwhile still come. `reason` may be NULL, and is cut to 123 bytes, or before a byte
 * that isn't UTF-8. On a socket that is closing already, it only ends the pause.
 *
 * Fails with -EINVAL unless `code` is 1000 to 1003, 1007 to 1014 or 3000 to 4999. The socket then
 * closes all the same, with 1011.
 */
EDDY_API int eddy_websocket_close(eddy_websocket *socket, int code, const char *reason);

/** Drops the connection and its queue, or gives up connecting. Only `close` follows. */
EDDY_API void eddy_websocket_abort(eddy_websocket *socket);

/* Facts. */

/** Returns the subprotocol that was agreed, or an empty string. It lasts as long as the socket. */
EDDY_API const char *eddy_websocket_protocol(const eddy_websocket *socket);

/** Returns true if compression was agreed. */
EDDY_API bool eddy_websocket_is_compressed(const eddy_websocket *socket);

/**
 * Returns the connection, for facts such as the peer's address. Ask anew in each callback. Fails
 * with ENOTCONN until a client's handshake has succeeded.
 */
EDDY_API const eddy_stream *eddy_websocket_stream(const eddy_websocket *socket);

/** Returns the socket's loop. */
EDDY_API eddy_loop *eddy_websocket_loop(const eddy_websocket *socket);

/** Returns the `arg` that the handlers get. */
EDDY_API void *eddy_websocket_arg(const eddy_websocket *socket);

/** Replaces that `arg`, so that state needn't be made before the socket is. */
EDDY_API void eddy_websocket_set_arg(eddy_websocket *socket, void *arg);

/* Sending one message to many. */

/** A set of sockets. A socket may be in many groups, and leaves them all before its `close`. */
typedef struct eddy_websocket_group eddy_websocket_group;

/**
 * Makes an empty group, which lasts until it or the loop is freed. Fails with ENOMEM, or ECANCELED
 * while the loop is being freed. A NULL `loop` keeps the error that made it.
 */
EDDY_API eddy_websocket_group *eddy_websocket_group_new(eddy_loop *loop);

/** Frees a group, and leaves its sockets open. */
EDDY_API void eddy_websocket_group_free(eddy_websocket_group *group);

/**
 * Adds a socket, unless it is there already. Fails with -EINVAL if it is on another loop, -EPIPE if
 * it is closing, or -ENOMEM, which also fails the socket.
 */
EDDY_API int eddy_websocket_group_add(eddy_websocket_group *group, eddy_websocket *socket);

/** Takes a socket out, if it is there. */
EDDY_API void eddy_websocket_group_remove(eddy_websocket_group *group, eddy_websocket *socket);

/** Returns how many sockets the group has. */
EDDY_API size_t eddy_websocket_group_size(const eddy_websocket_group *group);

/**
 * Sends a message to every open socket of the group but `except`, which may be NULL. It is framed
 * and compressed once, and the queues share a long one. It waits for nobody: a socket that falls
 * behind by its `max_queued`, or for which there is no memory, fails alone.
 *
 * Returns 0, or fails with -EILSEQ or -EINVAL and sends nothing.
 */
EDDY_API int eddy_websocket_group_send(eddy_websocket_group *group, const eddy_websocket *except,
                                       eddy_websocket_type type, const void *data, size_t size);

EDDY_END_DECLS

#endif
